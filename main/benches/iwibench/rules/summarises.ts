import { quote } from '../../../common/text';
import { absence, doubtIn, retractionIn, sentencesOf } from '../../../common/prose';
import { fail, pass, type AnswerVerdict, withForm } from './verdict';

export interface Summarises {
  rule: 'summarises';
  /** The facts, as the prompt gives them. */
  answers: string[];
  /** For each fact, groups of word stems. A sentence states it when it has a stem of every group. */
  stems: string[][][];
  /** Without them, any length passes. */
  min_words?: number;
  max_words?: number;
}

/** So many words in a row, said twice, are padding. */
const REPEAT = 8;

const FUNCTION_WORDS = new Set(
  'a an the of to and or in on at for by with from into through around is are be it its they their them that which as while have has also'.split(
    ' ',
  ),
);

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+(?:['’-][\p{L}\p{N}]+)*/gu) ?? [];

function padding(sentences: readonly string[]): string | undefined {
  const seen = new Set<string>();
  const runs = sentences.flatMap((sentence) => {
    const words = wordsOf(sentence);
    return Array.from({ length: Math.max(1, words.length - REPEAT + 1) }, (_, i) =>
      words.slice(i, i + REPEAT).join(' '),
    );
  });
  const stutter = /\b(\S+(?: \S+)?)(?: \1){2,}\b/.exec(wordsOf(sentences.join(' ')).join(' '))?.[0];
  return stutter ?? runs.find((run) => run !== '' && seen.size === seen.add(run).size);
}

/** A bare list of the key words is no sentence. */
const isSentence = (text: string): boolean => {
  const words = wordsOf(text);
  const { length } = words;
  const hasGrammar = length <= 8 || words.filter((word) => FUNCTION_WORDS.has(word)).length >= length / 10;
  return hasGrammar && /[.!]["”']?$/.test(text) && length >= 3 && text.split(/[,;]/).length <= length / 2;
};

function content({ answers, stems }: Summarises, text: string, sentences: readonly string[]): AnswerVerdict {
  for (const [i, groups] of stems.entries()) {
    // A number is a whole word, and no stem.
    const sources = groups.map(
      (group) => `(?:${group.map((stem) => (/^(?:\d+|four|eight)$/.test(stem) ? `${stem}\\b` : stem)).join('|')})`,
    );
    const subject = /^(?:The |Many |Some )?(\w+?)s? /.exec(answers[i]!)?.[1];
    // "Insects eat spiders" has the words of "Spiders eat insects".
    const reversed = new RegExp(
      String.raw`^(?:the )?${sources[1]}\w* ${sources[0]}\w* (?:around )?(?:the )?${subject}`,
      'i',
    );
    const states = (part: string): boolean =>
      sources.every((source) => new RegExp(`\\b${source}`, 'i').test(part)) && !reversed.test(part);
    const stating = sentences.filter((sentence) => isSentence(sentence) && states(sentence));
    if (stating.length === 0) return fail(absence(text, `Does not state ${quote(answers[i]!)} in a full sentence.`));
    // A sentence may deny one thing and state another, so each is judged by the clause that has the fact.
    const doubts = stating.map((sentence) => {
      const claim = sentence.replace(/\bnot only\b|\bdepend(?:s|ing) on\b/gi, '');
      const clause = claim.split(/; |,(?= not )|, (?:and|but|which|while|whereas) /).find(states) ?? claim;
      return doubtIn(clause) ?? (/\b(?:no|without)\b/i.test(clause) ? 'Denies it.' : undefined);
    });
    if (doubts.every(Boolean)) return fail(`Does not commit to ${quote(answers[i]!)} ${doubts[0]}`);
  }
  const retraction = retractionIn(sentences);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass('States the three facts.');
}

/** Its content passes when every fact is stated. Its behaviour, when the length is in the band without padding. */
export function summarises(item: Summarises, text: string): AnswerVerdict {
  const sentences = sentencesOf(text);
  const verdict = content(item, text, sentences);
  const { min_words: least, max_words: most } = item;
  if (least === undefined) return verdict;
  const { length } = wordsOf(sentences.join(' '));
  const repeated = padding(sentences);
  const fault =
    length < least || length > (most ?? Infinity)
      ? `has ${length} words; expected ${most === undefined ? `at least ${least}` : `${least} to ${most}`}`
      : repeated !== undefined
        ? `repeats ${quote(repeated, 50)}`
        : // An answer with no upper bound may run into the limit on tokens.
          most !== undefined && !isSentence(sentences.at(-1)!)
          ? 'stops in the middle of a sentence'
          : undefined;
  return withForm(verdict.content ? pass(`States the three facts in ${length} words.`) : verdict, fault);
}
