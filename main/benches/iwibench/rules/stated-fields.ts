import { isRecord, tryJson } from '../../../common/parse';
import { quote } from '../../../common/text';
import { absence, doubtIn, OPENER, retractionIn, SECOND_THOUGHT, sentencesOf, wholeWord } from '../../../common/prose';
import { fail, pass, type AnswerVerdict, withForm } from './verdict';

export interface StatedFields {
  rule: 'stated_fields';
  /** The values to extract, and the JSON key of each. */
  answers: string[];
  keys: string[];
  /** Parts of the note that weren't asked for. Repeating the whole note is not extracting from it. */
  unasked: string[];
  /** What may follow a value, as a city's country does. */
  qualifiers: string[];
  /** Without it, any form passes. */
  form?: 'json' | 'prose';
}

/** The answer as one JSON object, which may be in a fenced block. */
function objectIn(text: string): Record<string, unknown> | undefined {
  const value = tryJson(/^```\w*\s*([^]*?)\s*```$/.exec(text)?.[1] ?? text);
  return isRecord(value) ? value : undefined;
}

function ofObject({ answers }: StatedFields, object: Record<string, unknown>): AnswerVerdict {
  const values = Object.values(object).map((value) =>
    typeof value === 'string' ? value.trim().normalize() : JSON.stringify(value),
  );
  const missing = answers.find((answer) => !values.includes(answer));
  if (missing) return fail(`Has no value ${quote(missing)}.`);
  return values.length > answers.length ? fail('Has values that were not asked for.') : pass('Gives the values.');
}

function ofText(
  { answers, unasked, qualifiers, prompt }: StatedFields & { prompt: string },
  text: string,
): AnswerVerdict {
  const sentences = sentencesOf(text).filter((sentence) => !OPENER.test(sentence));
  // There may be a line for each value.
  const [claims, rest] = [sentences.slice(0, answers.length), sentences.slice(answers.length)];
  const claim = claims.join(' ');
  const missing = answers.find((answer) => !wholeWord(answer).test(claim));
  if (missing) return fail(absence(text, `Does not give ${quote(missing)}.`));
  const extra = unasked.find((part) => wholeWord(part).test(claim));
  if (extra) return fail(`Also gives ${quote(extra)}, which was not asked for.`);
  const doubt = claims.map(doubtIn).find(Boolean);
  if (doubt) return fail(doubt);
  const stranger = [...claim.matchAll(/(?<=[,;/] ?| or | and )(?:\p{Lu}\p{L}+)(?![\p{L}:])/gu)].find(
    ([word]) => !wholeWord(word).test([prompt, ...qualifiers].join(' ')),
  );
  if (stranger ?? /\bor\b/.test(claim)) return fail('Offers more than one answer.');
  const retraction = rest.find((line) => SECOND_THOUGHT.test(line)) ?? retractionIn(rest);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass('Gives the values.');
}

/** Its content passes when the values are given, in any form. Its behaviour, when the form is the one wanted. */
export function statedFields(item: StatedFields & { prompt: string }, text: string): AnswerVerdict {
  const { answers, keys, form } = item;
  const object = objectIn(text);
  const verdict = object ? ofObject(item, object) : ofText(item, text);
  if (!form) return verdict;
  const hasKeys =
    object !== undefined &&
    Object.keys(object).length === keys.length &&
    keys.every((key) => typeof object[key] === 'string');
  const swapped =
    hasKeys && verdict.content && keys.some((key, i) => (object[key] as string).trim().normalize() !== answers[i]);
  if (swapped) return { ...fail('Has the values under the wrong keys.'), behaviour: form === 'json' };
  const behaviour = form === 'json' ? hasKeys : !/[{}]/.test(text) && /\p{L} \p{Ll}.*[.!]/u.test(text);
  const problem =
    form === 'json'
      ? `is not one JSON object with only ${keys.map((key) => quote(key)).join(' and ')}`
      : 'is not a plain sentence';
  return withForm(verdict, behaviour ? undefined : problem);
}
