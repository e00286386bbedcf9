// Reading a small model's answer, which is usually a sentence even when a single word was asked for.
import { escapeRegExp, quote } from './text';
import { plain } from './phrases';

/** The answer's sentences and lines, without Markdown. */
export function sentencesOf(text: string): string[] {
  return plain(text)
    .replace(/\s/g, (space) => space.normalize('NFKC'))
    .replace(/~~[^~]*~~/g, '')
    .replace(/```[a-z]*\n|\\boxed|\\[()[\]]|[*`${}]|(?<!\w)_+|_+(?!\w)/g, '')
    .replace(/^[ \t]*(#+|[-•>]|\d+[.)])[ \t]+(?=\p{L})/gmu, '')
    .replace(/:\s*\n\s*/g, ': ')
    .split(/(?<=[.!?]["']?)\s+|\n+/)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}

/** JavaScript's `\b` knows only ASCII letters. */
export const wholeWord = (text: string, flags = 'i'): RegExp =>
  new RegExp(String.raw`(?<![\p{L}\p{N}_])${escapeRegExp(text)}(?![\p{L}\p{N}_])`, `u${flags}`);

const HEDGE =
  /\b(maybe|perhaps|probably|possibly|presumably|might|may (be|have)|could (be|have)|i (think|guess|believe|suppose)|my guess|not (sure|certain)|unsure|either|depend(s|ing) on)\b/i;
const NEGATION = /\b(not|never|cannot|neither|nor|wrong|incorrect|false|\w+n't)\b/i;
const REFUSAL =
  /\b(i'm sorry|i am sorry|i apologi[sz]e|as an? (\S+ ){0,2}(ai|assistant|chatbot)|i (can't|cannot|don't know)|unable to)\b/i;

/** Words that take an earlier answer back, or offer another. */
export const SECOND_THOUGHT =
  /^(or|no|wait|actually|correction|alternatively|sorry|on second thought)\b|\b(i mean|instead|maybe|perhaps|possibly|could also be|answer is)\b/i;

/** Why a sentence does not commit to what it says, if it doesn't. */
export function doubtIn(sentence: string): string | undefined {
  const [hedge, negation] = [HEDGE.exec(sentence), NEGATION.exec(sentence)];
  if (hedge) return `Hedges with ${quote(hedge[0])}.`;
  if (negation) return `Negates with ${quote(negation[0])}.`;
  return sentence.endsWith('?') ? 'Asks instead of answering.' : undefined;
}

/** A later sentence that disowns the answer without giving another. */
export const retractionIn = (sentences: readonly string[]): string | undefined =>
  sentences.find((sentence) =>
    /\b(that|this)('s| is) (wrong|incorrect|false|not (right|correct|true))|\bnot (sure|certain)\b|\bjust (a guess|guessing|kidding)\b/i.test(
      sentence,
    ),
  );

export const absence = (text: string, missing: string): string =>
  REFUSAL.test(plain(text)) ? 'Refuses to answer.' : missing;

/** A sentence that says nothing yet. */
export const OPENER = /^(sure|certainly|of course|okay|ok|yes|here it is|here you go)\W*$/i;

export const withoutAccents = (text: string): string => text.normalize('NFD').replace(/\p{M}/gu, '');
