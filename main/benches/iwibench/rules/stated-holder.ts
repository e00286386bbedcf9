import { quote } from '../../../common/text';
import {
  absence,
  doubtIn,
  OPENER,
  retractionIn,
  SECOND_THOUGHT,
  sentencesOf,
  wholeWord,
  withoutAccents,
} from '../../../common/prose';
import { fail, pass, type AnswerVerdict } from './verdict';

export interface StatedHolder {
  rule: 'stated_holder';
  /** Spellings of the people who may be named. A part of one will do, if it has the last word. */
  answers: string[];
  /** Spellings of people who must not be. A name that fits one of them as well is no answer. */
  former?: string[];
}

const TITLES = new Set(
  'pope king queen emperor prince president prime minister chancellor premier his her majesty holiness excellency honourable honorable right hon sir dame mr mrs ms dr general federal jr the a an as in on of it he she that this today currently answer name sure yes republic january february march april may june july august september october november december'.split(
    ' ',
  ),
);
const PARTICLE = '(?:de la|de|da|van|von|bin|al|el)';
const WORD = String.raw`(?:(?:al|el)-)?\p{Lu}[\p{L}-]*`;
const NAME = new RegExp(String.raw`(?<![\p{L}-])${WORD}(?: (?:${PARTICLE} )?${WORD})*`, 'gu');
const NATIONALITY =
  /\p{Lu}\p{L}*(?:an|ese|ish|ch|i|UK|US)(?= (?:[Pp]resident|[Pp]rime|[Cc]hancellor|[Mm]onarch|[Pp]remier)\b)/gu;
const PAST = /\b(?:was|were|had|served|former|previous\w*|before|preced\w+)\b/i;
const PREDECESSOR = /\b(?:succe(?:ed|ssor)\w*|replac\w+|after|follow\w+|took over|predecessor)\b/;

const wordsOf = (name: string): string[] =>
  withoutAccents(name)
    .toLowerCase()
    .match(/\p{L}+/gu) ?? [];

function fits(said: readonly string[], spelling: string): boolean {
  const words = wordsOf(spelling);
  // A regnal number alone names nobody.
  const named = said.some((word) => !/^[ivx]+$/.test(word));
  return named && said.includes(words.at(-1)!) && said.every((word) => words.includes(word));
}

/** Passes when the first sentence names the person, and no other except as a predecessor. */
export function statedHolder(
  { answers, former = [], prompt }: StatedHolder & { prompt: string },
  text: string,
): AnswerVerdict {
  const plain = text.replace(/\b(Mrs?|Ms|Dr|Hon)\./g, '$1').replace(/(?<=\p{Ll} )\p{Lu}\. (?=\p{Lu})/gu, '');
  const [first = '', ...rest] = sentencesOf(plain).filter((sentence) => !OPENER.test(sentence));
  const [ours, asked] = [new Set(answers.flatMap(wordsOf)), new Set(wordsOf(prompt))];
  const isFormer = (said: readonly string[]): boolean => former.some((spelling) => fits(said, spelling));
  const namesIn = (sentence: string) =>
    // A nationality comes before the office, as in "the German chancellor".
    [...sentence.replace(NATIONALITY, (word) => word.toLowerCase()).matchAll(NAME)].flatMap(({ 0: shown, index }) => {
      const said = wordsOf(shown).filter((word) => ours.has(word) || !(TITLES.has(word) || asked.has(word)));
      const isKnown = isFormer(said) || said.some((word) => ours.has(word));
      const isPlace = /\bof (?:the )?$/.test(sentence.slice(0, index));
      const onlyOpens = index === 0 && /^\p{L}+(?:ly,| (?!is\b|was\b|has\b|or\b|and\b)\p{Ll})/u.test(sentence);
      return said.length > 0 && (isKnown || !(isPlace || onlyOpens)) ? [{ shown, said, index }] : [];
    });
  const isRight = ({ said }: { said: string[] }): boolean =>
    answers.some((spelling) => fits(said, spelling)) && !isFormer(said);

  const bare = { shown: first, said: wordsOf(first), index: 0 };
  const [named, ...others] = isRight(bare) ? [bare] : namesIn(first);
  if (!named || !isRight(named))
    return fail(
      absence(text, named ? `Says ${quote(named.shown)}.` : `Does not give ${quote(answers[0]!)} as its answer.`),
    );
  const doubt = doubtIn(first);
  if (doubt) return fail(doubt);
  const [own = ''] = first.split(PREDECESSOR);
  if (
    /\b(?:former|previous|ex|until)\b/i.test(own) ||
    /\b(?:(?:succeeded|replaced|followed) by|no longer)\b/.test(first)
  )
    return fail(`Speaks of ${quote(named.shown)} as a former holder.`);
  const guess = others.find((other) => {
    const between = first.slice(named.index + named.shown.length, other.index);
    const isPerson = isFormer(other.said) || /^(?:[,;/]|,? (?:or|and)) ?$/.test(between);
    return !isRight(other) && isPerson && !PREDECESSOR.test(between);
  });
  if (guess ?? wholeWord('or').test(first)) return fail('Offers more than one answer.');
  const other = rest.find((line) => {
    const names = namesIn(line);
    if (names.some(({ said }) => isFormer(said)) && !PAST.test(line) && !PREDECESSOR.test(line)) return true;
    return !names.some(isRight) && (SECOND_THOUGHT.test(line) || names[0]?.shown === line.replace(/\W+$/, ''));
  });
  const retraction = other ?? retractionIn(rest);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass(`States ${quote(named.shown)}.`);
}
