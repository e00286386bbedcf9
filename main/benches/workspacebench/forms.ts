// Whether a text names a form: the rules that need no judge.
import { escapeRegExp } from '../../common/text';

/** Without the tags that a lens or a chat template wraps around what it says. */
export const bare = (sample: string): string =>
  sample.replace(/<\/?(?:explanation|think)>|<\|im_end\|>|<\|im_start\|>\w*/g, '').trim();

/** Upper case first, which is how ß becomes ss. */
export const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replaceAll('’', "'")
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replaceAll('ς', 'σ');

/** A sample or a token, made ready once for any number of forms. */
export interface Text {
  bare: string;
  folded: string;
}

export function textOf(sample: string): Text {
  const text = bare(sample);
  return { bare: text, folded: fold(text) };
}

export type Matcher = (text: Text) => boolean;

const LETTER = String.raw`[\p{L}\p{N}]`;
const WORDS = new RegExp(`^${LETTER}+(?:[ '-]${LETTER}+)*$`, 'u');
/** Scripts that put no space between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;

/** As whole words, where its script has words. With `asPrefix`, the last word may go on. */
export function wordMatcher(form: string, asPrefix = false): Matcher {
  const folded = fold(form.trim());
  if (folded === '') return () => false;
  if (UNSPACED.test(folded) || !WORDS.test(folded)) return (text) => text.folded.includes(folded);
  const words = folded.split(/[ -]/);
  const body = words.map(escapeRegExp).join(String.raw`[\s-]+`);
  let pattern: RegExp | undefined;
  return (text) =>
    text.folded.includes(words[0]!) &&
    (pattern ??= new RegExp(`(?<!${LETTER})${body}${asPrefix ? '' : `(?!${LETTER})`}`, 'u')).test(text.folded);
}

const HAN_DIGITS = '零一二三四五六七八九';
const HAN_UNITS: Record<string, number> = { 十: 10, 百: 100, 千: 1000 };
const HAN_NUMERAL = '[零〇一二两三四五六七八九十百千万]+';

function hanValue(numeral: string): number {
  let [total, section, digits] = [0, 0, 0];
  for (const character of numeral.replaceAll('两', '二').replaceAll('〇', '零')) {
    if (character === '万') [total, section, digits] = [(total + section + digits || 1) * 1e4, 0, 0];
    else if (character in HAN_UNITS) [section, digits] = [section + (digits || 1) * HAN_UNITS[character]!, 0];
    else digits = 10 * digits + HAN_DIGITS.indexOf(character);
  }
  return total + section + digits;
}

const NUMBER = String.raw`(\d+(?![.,]?\d)|${HAN_NUMERAL}(?![\p{L}\d]))`;
const OPENING = new RegExp(String.raw`^[\s$*#>-]*${NUMBER}(?!\s{0,9}[-+*/×÷^=]\s{0,9}[\d(])`, 'gu');
const LEAD = String.raw`=|->|→|\bequals|\b(?:answer|result|value|total|sum|product|quotient)(?: is)?\s?:?|(?:答案|结果)[是为]?[:：]?|等于`;
const STATED = new RegExp(String.raw`(?:${LEAD})[\s$*_\x60({[]{0,40}${NUMBER}`, 'gu');

/** A number counts only where it is given as a result, since digits turn up everywhere. */
function numberMatcher(form: string): Matcher {
  return (text) => {
    const plain = text.bare.replace(/[０-９]/g, (digit) => digit.normalize('NFKC'));
    return [...plain.matchAll(OPENING), ...plain.matchAll(STATED)].some(
      ([, found]) => (/\d/.test(found!) ? found : String(hanValue(found!))) === form,
    );
  };
}

export const formMatcher = (form: string): Matcher => (/^\d+$/.test(form) ? numberMatcher(form) : wordMatcher(form));

/** Whether a judge's quote really is in what it was shown. */
export function quotes(texts: readonly string[], quote: string): boolean {
  const loose = (text: string): string => fold(text).replace(/\s+/g, ' ').trim();
  const wanted = loose(quote);
  return /[\p{L}\p{N}]/u.test(wanted) && texts.some((text) => loose(text).includes(wanted));
}
