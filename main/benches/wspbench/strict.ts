// The checks that every part of an answer shares. `where` is its place, as in `patch[2].index`.
import { UserError } from '../../common/errors';
import { isRecord } from '../../common/parse';
import { quote } from '../../common/text';
import { Float } from './python-json';

export const MAX_MAGNITUDE = 1e6;

/** An answer, or a tool's request, that breaks the rules. */
export class Refusal extends UserError {
  override name = 'Refusal';
}

function describe(value: unknown): string {
  if (value instanceof Float) return Number.isInteger(value.value) ? `${value.value}.0` : String(value.value);
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (isRecord(value)) return `an object with ${quote(Object.keys(value).join(', ') || 'no keys')}`;
  return typeof value === 'string' ? quote(value) : value === undefined ? 'missing' : JSON.stringify(value);
}

export const refusal = (where: string, value: unknown, expected: string): Refusal =>
  new Refusal(`${where} is ${describe(value)}; expected ${expected}.`);

export const isObject = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && !(value instanceof Float);

/** An object with exactly one of these sets of keys. */
export function objectWith(value: unknown, where: string, ...forms: string[][]): Record<string, unknown> {
  const keys = isObject(value) ? Object.keys(value) : undefined;
  if (forms.some((form) => keys?.length === form.length && form.every((key) => keys.includes(key))))
    return value as Record<string, unknown>;
  throw refusal(where, value, `exactly the keys ${forms.map((form) => `{${form.join(', ')}}`).join(' or ')}`);
}

/** Written without a point or an exponent. */
export function integerBelow(value: unknown, where: string, limit: number): number {
  if (Number.isInteger(value) && (value as number) >= 0 && (value as number) < limit) return value as number;
  throw refusal(where, value, `an integer from 0 to ${limit - 1}`);
}

export function numberIn(value: unknown, where: string, low = -MAX_MAGNITUDE, high = MAX_MAGNITUDE): number {
  const number = value instanceof Float ? value.value : value;
  if (typeof number === 'number' && number >= low && number <= high) return number;
  throw refusal(where, value, `a number from ${low} to ${high}`);
}

export function listOf(value: unknown, where: string, least: number, most = least): unknown[] {
  if (Array.isArray(value) && value.length >= least && value.length <= most) return value;
  throw refusal(where, value, `a list of ${least === most ? least : `${least} to ${most}`}`);
}

export function distinctIndices(value: unknown, where: string, limit: number): number[] {
  const indices = listOf(value, where, 1, limit).map((item, i) => integerBelow(item, `${where}[${i}]`, limit));
  if (new Set(indices).size < indices.length) throw new Refusal(`${where} repeats an index; expected each once.`);
  return indices;
}

/** Nested lists of this shape, flattened. As in NumPy, booleans pass as 0 and 1 among numbers, but not alone. */
export function numbersOf(
  value: unknown,
  where: string,
  shape: readonly number[],
  low?: number,
  high?: number,
): number[] {
  const items = shape.reduce<unknown[]>(
    (level, length) => level.flatMap((item) => listOf(item, `A part of ${where}`, length)),
    [value],
  );
  const isMixed = items.some((item) => typeof item !== 'boolean');
  return items.map((item) =>
    numberIn(isMixed && typeof item === 'boolean' ? Number(item) : item, `A value in ${where}`, low, high),
  );
}
