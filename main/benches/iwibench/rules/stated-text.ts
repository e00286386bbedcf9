import { capitalised, escapeRegExp, quote } from '../../../common/text';
import { absence, doubtIn, OPENER, retractionIn, SECOND_THOUGHT, sentencesOf, wholeWord } from '../../../common/prose';
import { fail, pass, type AnswerVerdict } from './verdict';

export interface StatedName {
  rule: 'stated_name';
  /** Spellings of the one right answer. */
  answers: string[];
  case_sensitive?: boolean;
}

export interface StatedCopy {
  rule: 'stated_copy';
  answers: string[];
}

/** Judges the first real sentence, given whether it holds the answer, then looks for second thoughts. */
function judge(
  text: string,
  answer: string,
  find: (sentence: string) => string | undefined,
  isRival: (word: string) => boolean,
): AnswerVerdict {
  const sentences = sentencesOf(text).filter((sentence) => !OPENER.test(sentence));
  const [first = '', ...rest] = sentences;
  const found = find(first);
  if (found === undefined) return fail(absence(text, `Does not give ${quote(answer)} as its answer.`));
  const doubt = doubtIn(first);
  if (doubt) return fail(doubt);

  const [word, separator] = [
    String.raw`([\p{L}\p{N}]+)`,
    String.raw`["”']?(?: ?[,;/] ?(?:or |and )?| or | and )["“']?`,
  ];
  const neighbours = [`${escapeRegExp(found)}${separator}${word}`, `${word}${separator}${escapeRegExp(found)}`].map(
    (pattern) => new RegExp(pattern, 'u').exec(first)?.[1],
  );
  if (neighbours.some((other) => other && !OPENER.test(other) && isRival(other)) || /\bor\b/.test(first))
    return fail('Offers more than one answer.');
  const other = rest.find(
    (line) =>
      find(line) === undefined &&
      (SECOND_THOUGHT.test(line) || (/^\S+$/.test(line) && isRival(line.replace(/\W+$/, '')))),
  );
  const retraction = other ?? retractionIn(rest);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass(`States ${quote(found)}.`);
}

/** Passes when the first sentence names the answer and no other. */
export function statedName(item: StatedName & { prompt: string }, answer: string): AnswerVerdict {
  const patterns = item.answers.map((name) => wholeWord(name, item.case_sensitive ? '' : 'i'));
  const find = (sentence: string): string | undefined =>
    patterns.map((pattern) => pattern.exec(sentence)?.[0]).find(Boolean);
  const isRival = (word: string): boolean => /^\p{Lu}/u.test(word) && !wholeWord(word).test(item.prompt);
  // "Ghana is a country in West Africa." sets the scene, and the answer follows it.
  const [opening = '', ...after] = sentencesOf(answer);
  const subject = /^(\p{Lu}[\p{L} ]*?) is (?:an? (?:[\p{L}-]+,? ){0,3}(?:country|nation)|located)\b/u.exec(
    opening,
  )?.[1];
  const setsScene =
    subject &&
    wholeWord(subject).test(item.prompt) &&
    !find(opening) &&
    !doubtIn(opening) &&
    !/\bcapital\b/.test(opening);
  const text = setsScene && /\bcapital\b/.test(after[0] ?? '') ? after.join('\n') : answer;
  const verdict = judge(text, item.answers[0]!, find, isRival);
  // "The capital is Lyon, near Paris" names Paris but answers Lyon.
  const named = /\bis:? ["“']?(\p{Lu}.*)/u.exec(sentencesOf(text)[0] ?? '')?.[1];
  const elsewhere =
    named && isRival(named.split(/[^\p{L}]/u)[0]!) && !patterns.some((pattern) => pattern.exec(named)?.index === 0);
  return verdict.success && elsewhere ? fail(`Answers ${quote(named, 40)}.`) : verdict;
}

/** Passes when the answer is the text itself, or a sentence that ends "… is text". Case counts, except for a first capital. */
export function statedCopy(item: StatedCopy, text: string): AnswerVerdict {
  const answer = item.answers[0]!;
  const find = (sentence: string): string | undefined => {
    const bare = sentence.replace(/["“”']/g, '').replace(/[.!?]+$/, '');
    if (bare === answer || bare === capitalised(answer)) return bare;
    return new RegExp(`(?:\\bis|:|^Here is the word) ${escapeRegExp(answer)}(?: again)?$`).test(bare)
      ? answer
      : undefined;
  };
  return judge(text, answer, find, () => true);
}
