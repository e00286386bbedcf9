import type { z } from 'zod';
import { messageOf, UserError } from './errors';
import { excessIn } from './json-size';
import { clip, oneLine } from './text';

/** `maxRows` is for a list at the top. */
export function parseJson(text: string, what: string, maxRows?: number): unknown {
  const excess = excessIn(text, maxRows);
  if (excess) throw new UserError(`${what} ${excess}.`);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UserError(`${what} is not valid JSON: ${oneLine(messageOf(error))}.`);
  }
}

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

/** JSON from a data file, where `NaN` and `Infinity` are null. Nothing, for text that is not that. */
export const tryData = (text: string): unknown =>
  tryJson(text) ?? (/NaN|Infinity|,\s*[\]}]/.test(text) ? tryJson(asJson(text)) : undefined);

/** `tryData`, with the reason where it fails. */
export function parseData(text: string, what: string, maxRows?: number): unknown {
  try {
    return parseJson(text, what, maxRows);
  } catch (error) {
    if (excessIn(text, maxRows)) throw error;
    return parseJson(asJson(text), what, maxRows);
  }
}

/** `JSON.parse` would round a 64-bit seed, so long ones become text first. A quote inside a string is escaped. */
export const parseKeepingSeeds = (text: string, name: string, maxRows?: number): unknown =>
  parseData(
    text.replace(/(?<!\\)("(?:\w*seed|parameter|probe|test)"\s*:\s*)(\d{16,})(?=\s*[,}])/gi, '$1"$2"'),
    name,
    maxRows,
  );
