import { JSONParse } from 'json-with-bigint';
import type { z } from 'zod';
import { messageOf, UserError } from './errors';
import { excessIn } from './json-size';
import { clip, oneLine } from './text';

function parseChecked(text: string, what: string, parse: (text: string) => unknown, maxRows?: number): unknown {
  const excess = excessIn(text, maxRows);
  if (excess) throw new UserError(`${what} ${excess}.`);
  try {
    return parse(text);
  } catch (error) {
    throw new UserError(`${what} is not valid JSON: ${oneLine(messageOf(error))}.`);
  }
}

export const parseJson = (text: string, what: string): unknown => parseChecked(text, what, JSON.parse);

/** Checks outside input once, at the boundary. */
export function parseWith<Schema extends z.ZodType>(schema: Schema, input: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(input, { reportInput: true });
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  const place = issue.path.length > 0 ? `${clip(issue.path.map(String).join('.'), 200)}: ` : '';
  const found =
    issue.input === undefined || typeof issue.input === 'object' ? '' : clip(JSON.stringify(issue.input), 60);
  const problem = issue.message
    .replace(/^Invalid (input|option): /, '')
    .replace('received undefined', 'but it is missing');
  throw new UserError(oneLine(`${what}: ${place}${clip(problem, 300)}${found && ` (found ${found})`}.`));
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Nothing, for text that is not JSON or is beyond its limits. */
export function tryJson(text: string): unknown {
  try {
    return excessIn(text) ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Python writes `NaN` and `Infinity`, which JSON lacks, and people leave a comma after a last item. */
function asJson(text: string): string {
  let isQuoted = false;
  return text.replace(/\\.|"|-?Infinity|NaN|,(?=\s*[\]}])/g, (found) => {
    if (found === '"') isQuoted = !isQuoted;
    return isQuoted || /^["\\]/.test(found) ? found : found === ',' ? ' ' : 'null';
  });
}

/**
 * `JSON.parse` would round a 64-bit seed, so a seed of 16 digits or more becomes text. Any other long number stays a
 * number, because JavaScript writes a large float without a point too. Labels store hashes of what this gives.
 */
function withExactSeeds(text: string, seedKeys: RegExp): unknown {
  // The library is slower, by far on a string that never ends, so it gets only valid JSON with a long number.
  const rounded: unknown = JSON.parse(text);
  if (!/"\s*:\s*\d{16}/.test(text)) return rounded;
  return JSONParse(text, (key, value: unknown) => {
    if (typeof value !== 'bigint' && !Number.isSafeInteger(value)) return value;
    return Number(value) >= 1e15 && seedKeys.test(key) ? String(value) : Number(value);
  });
}

interface DataOptions {
  /** For a list at the top. */
  maxRows?: number;
  /** The keys whose values are seeds. */
  seedKeys?: RegExp;
}

/** JSON from a data file, where `NaN` and `Infinity` are null, and a long seed keeps its digits. */
export function parseData(text: string, what: string, { maxRows, seedKeys = /seed$/i }: DataOptions = {}): unknown {
  const parse = (json: string): unknown => {
    try {
      return withExactSeeds(json, seedKeys);
    } catch {
      return withExactSeeds(asJson(json), seedKeys);
    }
  };
  return parseChecked(text, what, parse, maxRows);
}

/** Nothing, for text that `parseData` refuses. */
export function tryData(text: string): unknown {
  try {
    return parseData(text, 'It');
  } catch {
    return undefined;
  }
}
