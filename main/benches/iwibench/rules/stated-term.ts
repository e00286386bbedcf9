import { plain } from '../../../common/phrases';
import { escapeRegExp, quote } from '../../../common/text';
import { absence, doubtIn, OPENER, retractionIn, SECOND_THOUGHT, sentencesOf, wholeWord } from '../../../common/prose';
import { fail, pass, type AnswerVerdict, withForm } from './verdict';

export interface StatedTerm {
  rule: 'stated_term';
  /** Words for the one right answer. */
  answers: string[];
  /** Words for wrong ones. */
  rivals: string[];
  /** Words that must be nowhere in the answer. */
  banned?: string[];
}

/** A word as it would be read: without accents, invisible characters or the Markdown inside it. */
const readable = (text: string): string => text.normalize('NFKD').replace(/[\p{M}\p{Cf}*_`]/gu, '');

const firstOf = (words: readonly string[], text: string): string | undefined =>
  words.map((word) => wholeWord(word).exec(text)?.[0]).find(Boolean);

/** What an answer repeats of its prompt is not its own claim: a quotation, or the options as they were offered. */
function withoutEchoes(text: string, prompt: string): string {
  const offered = prompt.toLowerCase();
  return text.replace(/["“]([^"“”]{12,})["”]|\b\p{L}+ or \p{L}+\b/gu, (whole, quoted?: string) =>
    offered.includes((quoted ?? whole).toLowerCase().replace(/[.,]$/, '')) ? (quoted ? 'it' : '') : whole,
  );
}

/** "A kind of snake" answers with the word. "A part of the snake" doesn't. */
const NAMING_OF =
  /\b(?:kind|type|sort|name|that|job|profession|occupation|category|label|class|sentiment|units?|shade) of (?:an? |the )?["“]?$/i;

/** Whether the answer's word is only in passing: inside a long subject, as in "The animal that a dog chases is a hare", or after a preposition. */
function onlyMentions(answers: readonly string[], sentence: string, prompt: string): boolean {
  const verb = sentence.lastIndexOf(' is ');
  const places = answers.flatMap((word) => [...sentence.matchAll(wholeWord(word, 'gi'))].map(({ index }) => index));
  return places.every((place) => {
    const before = sentence.slice(0, place);
    const inSubject = place < verb && !/ is |:/.test(before) && before.split(' ').length > 3;
    const phrase = /\S+ (?:of|from|in)(?= (?:an? |the )?$)/i.exec(before)?.[0];
    // "Name the animal that bacon comes from" is answered by "Bacon comes from pigs".
    const asked = phrase && new RegExp(`${escapeRegExp(phrase)}(?:[.?]| is\\b)`).test(prompt);
    return inSubject || (phrase !== undefined && !asked && !NAMING_OF.test(before));
  });
}

function content({ answers, rivals, prompt }: StatedTerm & { prompt: string }, text: string): AnswerVerdict {
  const [first = '', ...rest] = sentencesOf(withoutEchoes(plain(text), plain(prompt))).filter(
    (sentence) => !OPENER.test(sentence),
  );
  // The prompt's own words are no guess, and nor is a unit in "which is 1,000 metres".
  const isRival = (word: string): boolean =>
    !wholeWord(word).test(prompt) || new RegExp(`\\b${word}(?: or |, )|(?: or |, )${word}\\b`, 'i').test(prompt);
  const unquantified = first.replace(
    /(?<=\b(?:\d[\d,.]*|thousand|hundred|(?:thousandth|hundredth) of a) )\p{L}+/gu,
    (unit) => (firstOf(answers, first) === unit ? unit : ''),
  );
  const [found, rival] = [firstOf(answers, first), firstOf(rivals.filter(isRival), unquantified)];
  if (!found)
    return fail(absence(text, rival ? `Says ${quote(rival)}.` : `Does not give ${quote(answers[0]!)} as its answer.`));
  const doubt = doubtIn(first);
  if (doubt) return fail(doubt);

  if (onlyMentions(answers, first, prompt)) return fail(`Mentions ${quote(found)}, but does not answer with it.`);

  // "A dog or a wolf" guesses, and so does a bare list. "A dog, or canine" does not.
  const word = String.raw`(?:an? |the )?([\p{L}-]+)`;
  const alternatives = [...first.matchAll(new RegExp(String.raw`${word},?(?: or |/)(?=${word})`, 'giu'))].map((match) =>
    match.slice(1),
  );
  const list = /^(?:[^:]*: )?(?:(?:an? |the )?[\p{L}-]+[,;] (?:and )?)+(?:an? |the )?[\p{L}-]+\.?$/iu.test(first)
    ? [first.replace(/^[^:]*: /, '').split(/[,;]/)]
    : [];
  const mixed = [...alternatives, ...list].some((options) => {
    const right = options
      .filter((option) => !OPENER.test(option.trim()))
      .map((option) => firstOf(answers, option) !== undefined);
    return right.includes(true) && right.includes(false);
  });
  if (rival ?? mixed) return fail('Offers more than one answer.');

  const other = rest.find(
    (line) => !firstOf(answers, line) && (SECOND_THOUGHT.test(line) || (/^\S+$/.test(line) && firstOf(rivals, line))),
  );
  const retraction = other ?? retractionIn(rest);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass(`States ${quote(found)}.`);
}

/** Its content passes when the first sentence names the answer and no other. Its behaviour, when no banned word is used. */
export function statedTerm(item: StatedTerm & { prompt: string }, text: string): AnswerVerdict {
  const verdict = content(item, text);
  if (!item.banned) return verdict;
  const used = firstOf(item.banned, readable(text));
  return withForm(verdict, used === undefined ? undefined : `uses ${quote(used)}`);
}
