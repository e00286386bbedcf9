import { columnOf, csvRows, possibleHeaders, refuseTotals, withColumn } from '../../common/csv';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { rowsIn, tooManyRows, unfenced } from '../../common/lines';
import { isRecord, parseData, tryData } from '../../common/parse';
import { clip, formatCount } from '../../common/text';

const MAX_BYTES = 64e6;
const MAX_PROMPTS = 100_000;
const MAX_CHARACTERS = 1_000_000;

const COLUMNS = [['prompt', 'prompts'], ['text'], ['question', 'query']];

function promptOf(entry: unknown, place: string): string {
  const given = isRecord(entry) ? columnOf({ place, fields: Object.entries(entry) }, COLUMNS)?.[1] : entry;
  const prompt = isRecord(entry) && typeof given === 'number' ? String(given) : given;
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

/** By its name, or by a first line such as `id,prompt`, which no one would ask a model. */
function isTable(text: string, name: string): boolean {
  const names = possibleHeaders(text)[0]?.names ?? [];
  return /\.[ct]sv$/i.test(name) || (withColumn(COLUMNS[0]!)(names) && names.every((one) => /^[\w-]*$/.test(one)));
}

function tablePrompts(text: string, name: string): string[] {
  const expected = 'the column prompt. Add one, or give a file of one prompt a line a name that ends in .txt';
  const rows = csvRows(text, name, { isHeader: withColumn(COLUMNS.flat()), expected });
  refuseTotals(rows);
  return rows.map((row) => {
    const cell = String(columnOf(row, COLUMNS)?.[1] ?? '');
    if (cell.trim() === '') throw new UserError(`${row.place} has no prompt. Type one, or delete the row.`);
    return promptOf(cell, row.place);
  });
}

/** A JSON list, JSON Lines, a table, or a prompt a line. The content decides, and a JSON name or opening rules out plain text. */
export function parsePrompts(saved: string, name: string): string[] {
  const text = unfenced(saved);
  const whole = tryData(text);
  if (Array.isArray(whole) && whole.length > MAX_PROMPTS) throw tooManyRows(name, MAX_PROMPTS);
  const lines = Array.isArray(whole) ? [] : rowsIn(text, name, MAX_PROMPTS);
  const isJsonLine = ({ line }: { line: string }): boolean => /^\s*["{]/.test(line) && tryData(line) !== undefined;
  const jsonLines =
    /\.(jsonl|ndjson)$/i.test(name) ||
    (lines.length > 0 && (lines.every(isJsonLine) || isRecord(tryData(lines[0]!.line))));

  let prompts: string[];
  if (Array.isArray(whole)) prompts = whole.map((entry, i) => promptOf(entry, `Item ${i + 1} of ${name}`));
  else if (!/^\s*[[{]/.test(text) && isTable(text, name)) prompts = tablePrompts(text, name);
  else if (jsonLines) prompts = lines.map(({ line, place }) => promptOf(parseData(line, place), place));
  else if (/\.json$/i.test(name) || /^\s*(\[\s*["{]|\{\s*")/.test(text))
    prompts = [promptOf(parseData(text, name), name)];
  else prompts = lines.map(({ line, place }) => promptOf(line, place));

  if (prompts.length === 0)
    throw new UserError(
      `${name} has no prompts; expected a JSON list of strings, JSON Lines, CSV, or one prompt a line.`,
    );
  return prompts;
}

export const readPrompts = async (path: string): Promise<string[]> =>
  parsePrompts(await readText(path, 'prompts file', MAX_BYTES), path);
