// Records as people and spreadsheets write them: keys and choices in any case, and numbers and booleans as text.
import { z } from 'zod';
import { isRecord, parseWith } from './parse';

/** What a name or a choice has in common with its other spellings: `Max new tokens` is `max_new_tokens`. */
export const spellingKey = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]+/g, '');

const BOOLEANS = new Map([
  ...['true', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'n', '0'].map((word) => [word, false] as const),
]);

/** With a comma it could be a thousand or a fraction, so it stays text. */
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

type Schema = z.core.$ZodType;

const fits = (schema: Schema, value: unknown): boolean => z.safeParse(schema, value).success;

function tidyRecord({ shape }: z.ZodObject, record: Record<string, unknown>): Record<string, unknown> {
  const names = Object.keys(shape);
  const tidied = new Map<string, unknown>();
  for (const [given, value] of Object.entries(record)) {
    const twin = Object.hasOwn(shape, given) ? given : names.find((name) => spellingKey(name) === spellingKey(given));
    // A key that is spelled exactly keeps its place.
    const name = twin === given || (twin && !Object.hasOwn(record, twin) && !tidied.has(twin)) ? twin : undefined;
    tidied.set(name ?? given, name === undefined ? value : tidy(shape[name] as Schema, value));
  }
  return Object.fromEntries(tidied);
}

/** The value in the form that the schema wants, where it plainly means that. Anything else is left for the schema to refuse. */
export function tidy(schema: Schema, value: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodNullable) {
    const inner = schema.unwrap();
    const isBlank = value === null || (value === '' && !fits(inner, value));
    if (isBlank) return fits(schema, null) ? null : undefined;
    return tidy(inner, value);
  }
  if (schema instanceof z.ZodPipe) return tidy(schema.in, value);
  if (schema instanceof z.ZodUnion && !fits(schema, value))
    return schema.options.map((option) => tidy(option, value)).find((one) => fits(schema, one)) ?? value;
  if (schema instanceof z.ZodObject && isRecord(value)) return tidyRecord(schema, value);
  if (schema instanceof z.ZodArray && Array.isArray(value)) return value.map((item) => tidy(schema.element, item));
  if (schema instanceof z.ZodRecord && isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, tidy(schema.valueType, item)]));
  if (!['string', 'number', 'boolean'].includes(typeof value)) return value;

  // A whole number beyond 2 ** 53 has lost digits already.
  if (schema instanceof z.ZodString) return Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER ? value : String(value);
  const text = String(value).normalize('NFKC').trim();
  if (schema instanceof z.ZodNumber) return NUMBER.test(text) ? Number(text) : value;
  if (schema instanceof z.ZodBoolean) return BOOLEANS.get(text.toLowerCase()) ?? value;
  const choices =
    schema instanceof z.ZodEnum ? schema.options : schema instanceof z.ZodLiteral ? [...schema.values] : [];
  return choices.find((choice) => typeof choice === 'string' && spellingKey(choice) === spellingKey(text)) ?? value;
}

/** `parseWith`, for a file that a person may have written. A model's answer or a request is held to its exact form. */
export const parseLoosely = <Wanted extends z.ZodType>(
  schema: Wanted,
  input: unknown,
  what: string,
): z.output<Wanted> => parseWith(schema, tidy(schema, input), what);
