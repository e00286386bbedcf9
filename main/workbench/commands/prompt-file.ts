import { columnOf, possibleHeaders, refuseTotals, withColumn } from '../../common/csv';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { tooManyRows, unfenced } from '../../common/lines';
import { isRecord, tryData } from '../../common/parse';
import { clip, formatCount } from '../../common/text';
import { linesOf } from '../../common/records/pieces';
import { type PlacedRecord, readRecords } from '../../common/records/read';
import { openSource } from '../../common/records/source';

const MAX_BYTES = 64e6;
const MAX_PROMPTS = 100_000;
const MAX_CHARACTERS = 1_000_000;

const COLUMNS = [['prompt', 'prompts'], ['text'], ['question', 'query']];

const TABLE = {
  isHeader: withColumn(COLUMNS.flat()),
  expected: 'the column prompt. Add one, or give a file of one prompt a line a name that ends in .txt',
};

function promptOf({ place, value: entry, fields }: PlacedRecord): string {
  const given = isRecord(entry) ? columnOf({ place, fields: fields ?? Object.entries(entry) }, COLUMNS)?.[1] : entry;
  const prompt = isRecord(entry) && typeof given === 'number' ? String(given) : given;
  if (fields && String(prompt ?? '').trim() === '')
    throw new UserError(`${place} has no prompt. Type one, or delete the row.`);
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

/** The content decides, and a JSON name or opening rules out plain text. */
async function recordsOf(content: string, name: string): Promise<PlacedRecord[]> {
  const [input, maxRows] = [{ name, content }, MAX_PROMPTS];
  if (!/^\s*[[{]/.test(content) && isTable(content, name)) {
    const rows = await readRecords(input, { table: TABLE, maxRows });
    refuseTotals(rows.map(({ place, fields = [] }) => ({ place, fields })));
    return rows;
  }
  if (/\.(jsonl?|ndjson)$/i.test(name) || /^\s*(\[\s*["{]|\{\s*")/.test(content) || Array.isArray(tryData(content)))
    return readRecords(input, { maxRows });
  const lines: { place: string; value: string }[] = [];
  for await (const { place, text } of linesOf(await openSource(input, {})))
    if (lines.push({ place, value: text.replace(/\n$/, '') }) > maxRows) throw tooManyRows(name, maxRows);
  const isJson = lines.every(({ value }) => /^\s*["{]/.test(value) && tryData(value) !== undefined);
  return isJson ? readRecords(input, { maxRows }) : lines;
}

/** A JSON list, JSON Lines, a table, or a prompt a line. */
export async function parsePrompts(text: string, name: string): Promise<string[]> {
  const prompts = (await recordsOf(unfenced(text), name)).map(promptOf);
  if (prompts.length > 0) return prompts;
  throw new UserError(
    `${name} has no prompts; expected a JSON list of strings, JSON Lines, CSV, or one prompt a line.`,
  );
}

export const readPrompts = async (path: string): Promise<string[]> =>
  parsePrompts(await readText(path, 'prompts file', MAX_BYTES), path);
