import { UserError } from '../common/errors';
import { readText } from '../common/files';
import { rowsIn, tooManyRows, unfenced } from '../common/lines';
import { isRecord, parseJson, tryJson } from '../common/parse';
import { clip, formatCount } from '../common/text';

const MAX_BYTES = 64e6;
const MAX_PROMPTS = 100_000;
const MAX_CHARACTERS = 1_000_000;

function promptOf(entry: unknown, place: string): string {
  const field = (name: string): unknown =>
    isRecord(entry) ? Object.entries(entry).find(([key]) => key.trim().toLowerCase() === name)?.[1] : undefined;
  const prompt = typeof entry === 'string' ? entry : (field('prompt') ?? field('text'));
  if (typeof prompt !== 'string' || prompt === '') {
    throw new UserError(
      `${place} is ${clip(JSON.stringify(entry), 60)}; expected a prompt, as a string or as {"prompt": "…"}.`,
    );
  }
  if (prompt.length > MAX_CHARACTERS)
    throw new UserError(
      `${place} has ${formatCount(prompt.length)} characters; the limit is ${formatCount(MAX_CHARACTERS)}.`,
    );
  return prompt;
}

/** A JSON list, JSON Lines, or a prompt a line. The content decides, and a JSON name or opening rules out plain text. */
export function parsePrompts(saved: string, name: string): string[] {
  const text = unfenced(saved);
  const whole = tryJson(text);
  if (Array.isArray(whole) && whole.length > MAX_PROMPTS) throw tooManyRows(name, MAX_PROMPTS);
  const lines = Array.isArray(whole) ? [] : rowsIn(text, name, MAX_PROMPTS);
  const isJsonLine = ({ line }: { line: string }): boolean => /^\s*["{]/.test(line) && tryJson(line) !== undefined;
  const jsonLines =
    /\.(jsonl|ndjson)$/i.test(name) ||
    (lines.length > 0 && (lines.every(isJsonLine) || isRecord(tryJson(lines[0]!.line))));

  let prompts: string[];
  if (Array.isArray(whole)) prompts = whole.map((entry, i) => promptOf(entry, `Item ${i + 1} of ${name}`));
  else if (jsonLines) prompts = lines.map(({ line, place }) => promptOf(parseJson(line, place), place));
  else if (/\.json$/i.test(name) || /^\s*(\[\s*["{]|\{\s*")/.test(text))
    prompts = [promptOf(parseJson(text, name), name)];
  else prompts = lines.map(({ line, place }) => promptOf(line, place));

  if (prompts.length === 0)
    throw new UserError(`${name} has no prompts; expected a JSON list of strings, JSON Lines, or one prompt a line.`);
  return prompts;
}

export const readPrompts = async (path: string): Promise<string[]> =>
  parsePrompts(await readText(path, 'prompts file', MAX_BYTES), path);
