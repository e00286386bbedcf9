import { escapeRegExp, quote } from '../../../common/text';
import { absence, doubtIn, retractionIn, SECOND_THOUGHT, sentencesOf, withoutAccents } from '../../../common/prose';
import { fail, pass, type AnswerVerdict } from './verdict';

export interface StatedInteger {
  rule: 'stated_integer';
  answers: string[];
  /** What is counted, singular and plural, such as `face` and `faces`. */
  units?: string[];
}

const SMALL =
  'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen'.split(
    ' ',
  );
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'.split(' ');
const NUMBER = String.raw`(?<![\w.^]|\d:)-?\d+(?:\.\d+)?(?![\w%^¼-¾²³¹]|[.:]\d| (?:[mb]illion|dozen|and a half))`;

function withDigits(sentence: string): string {
  return withoutAccents(sentence)
    .toLowerCase()
    .replace(
      /\b(\d|two|three)[- ]?(d|dimensional|dimensions)\b|\b(this|that|each|which|no) one\b|\bone (of|another)\b/g,
      '',
    )
    .replace(
      new RegExp(String.raw`\b(${TENS.join('|')})(?:[- ](${SMALL.slice(1, 10).join('|')}))?\b`, 'g'),
      (_, tens: string, ones = 'zero') => String(20 + 10 * TENS.indexOf(tens) + SMALL.indexOf(ones as string)),
    )
    .replace(new RegExp(String.raw`\b(${SMALL.join('|')})\b`, 'g'), (word) => String(SMALL.indexOf(word)))
    .replace(/\b(\d+|a) (hundred|thousand)(?:(?: and)? (\d+))?/g, (_, count: string, scale: string, rest = '0') =>
      String((Number(count) || 1) * (scale === 'hundred' ? 100 : 1000) + Number(rest)),
    )
    .replace(/(?<=\d),(?=\d{3}\b)/g, '');
}

const numbersIn = (text: string): number[] => (text.match(new RegExp(NUMBER, 'g')) ?? []).map(Number);

/** Passes when the answer commits to one number for what was asked, and it is the right one. */
export function statedInteger(item: StatedInteger & { prompt: string }, text: string): AnswerVerdict {
  const expected = Number(item.answers[0]);
  const supplied = (item.prompt.match(/\d+/g) ?? []).map(Number);
  const unit = `(?:${item.units?.map(escapeRegExp).join('|') ?? '(?!)'})\\b`;
  const sentences = sentencesOf(text).map((sentence) =>
    withDigits(sentence)
      .replace(
        new RegExp(String.raw`\b(?:no|(?:not|\w+n't) have(?: any)?|without(?: any)?)(?= (?:[a-z]+ )?${unit})`, 'g'),
        '0',
      )
      // "6 faces, not 8" commits to 6.
      .replace(/,? (?:and |but )?not (\d+)\.?$/, (whole, other: string) => (Number(other) === expected ? whole : '')),
  );

  // A number that is tied to the question counts before one that merely appears.
  const ties = [
    String.raw`(${NUMBER})(?: (?!and|or|of|with)[a-z-]+,?){0,2}? ${unit}`,
    String.raw`(?:number of (?:[a-z]+ )?${unit}[^\d]*?|(?:answer|sum|result|total)\b[^=]*?)(?:\bis:?|:) (${NUMBER})(?! *[+=])`,
    ...(supplied.length === 2 ? [String.raw`\b${supplied[0]} *\+ *${supplied[1]} *(?:=|is|equals) *(${NUMBER})`] : []),
  ].map((pattern) => new RegExp(pattern, 'g'));
  const tied = (sentence: string): number[] =>
    ties.flatMap((tie) =>
      [...sentence.replace(/\b(each|every)\b.*/, '').matchAll(tie)].map((match) => Number(match[1])),
    );
  // "8 edges" does not answer a question about faces.
  const loose = (sentence: string): number[] =>
    numbersIn(item.units ? sentence.replace(/\b\d+(?= (?:[a-z-]+ )?(?!is\b|was\b)[a-z]+s\b)/g, '') : sentence).filter(
      (number) => !supplied.includes(number),
    );
  const claims = sentences.some((sentence) => tied(sentence).length > 0) ? tied : loose;

  const at = sentences.findIndex((sentence) => claims(sentence).length > 0);
  if (at < 0)
    return fail(absence(text, `Gives no number${item.units ? ` of ${item.units[0]}` : ''}; expected ${expected}.`));
  const sentence = sentences[at]!;
  const stated = [...new Set(claims(sentence))];
  if (!stated.includes(expected)) return fail(`Says ${stated.join(', ')}; expected ${expected}.`);

  const range = new RegExp(
    String.raw`\b${expected}(?: [a-z]+)?,? (?:or|to) \d+|\d+(?: [a-z]+)?,? (?:or|to) ${expected}\b|\b${expected} ?[-–/,] ?\d+(?!\d| [a-z])|\d+ ?[-–/,] ?${expected}\b|\bbetween \d`,
  );
  if (stated.length > 1 || range.test(sentence.replace(/\badd(?:ing)? \d+ to \d+/, '')))
    return fail('Offers more than one number.');
  const bound = new RegExp(
    String.raw`\b(about|around|roughly|approximately|nearly|almost|over|under|up to|at (least|most)|(more|less|fewer) than) ${expected}\b|\b${expected}( [a-z]+)? or (more|less|fewer|so)\b`,
  ).exec(sentence);
  const doubt = bound ? `Hedges with ${quote(bound[0])}.` : doubtIn(sentence);
  if (doubt) return fail(doubt);

  const skeleton = (line: string): string => line.replace(/[^a-z]/g, '');
  const revises = (line: string): boolean =>
    SECOND_THOUGHT.test(line) || skeleton(line) === '' || skeleton(line) === skeleton(sentence);
  const other = sentences.find(
    (line, i) =>
      i !== at &&
      revises(line) &&
      !line.includes('=') &&
      [...tied(line), ...loose(line)].some((number) => number !== expected),
  );
  const retraction = other ?? retractionIn(sentences);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass(`States ${expected}.`);
}
