// Reads single values out of records that nobody has checked.
import { isRecord, tryData } from './parse';

export type Json = Record<string, unknown>;

export const at = (value: unknown, ...path: string[]): unknown =>
  path.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);

export const recordOf = (value: unknown): Json | undefined => (isRecord(value) ? value : undefined);

export const recordsOf = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isRecord) : []);

export const numberOf = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isFinite(value) ? value : undefined;

/** The first that is text or a number, and not blank. */
export function textOf(...values: unknown[]): string | undefined {
  const found = values.find((value) => (typeof value === 'string' ? value.trim() : numberOf(value) !== undefined));
  return found === undefined ? undefined : String(found);
}

export function rewardOf(value: unknown): number | undefined {
  const reward = numberOf(typeof value === 'string' && value.trim() ? Number(value.replace(',', '.')) : value);
  return reward !== undefined && reward >= 0 && reward <= 1 ? reward : undefined;
}

/** So that spreading it overwrites nothing with nothing. */
export const known = <T extends object>(value: T): { [Key in keyof T]?: NonNullable<T[Key]> } =>
  Object.fromEntries(Object.entries(value).filter(([, item]) => item !== undefined && item !== null)) as never;

export const parseRecord = (text: string): Json | undefined => recordOf(tryData(text));
