import { columnKey, columnOf, possibleHeaders, refuseTotals, withColumn } from '../../common/csv';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { tooManyRows, unfenced } from '../../common/lines';
import { isRecord, tryData } from '../../common/parse';
import { clip, formatCount } from '../../common/text';
import { linesOf } from '../../common/records/pieces';
import { type PlacedRecord, readRecords } from '../../common/records/read';
import { openSource } from '../../common/records/source';
import { isMessage, parseMessages } from '../../model/conversation';
import { messagesOf } from '../../model/frames';
import type { ChatMessage } from '../../model/tokenizer';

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

/** A row's prompt or its list of messages, under the row's system prompt or else `fallback`. */
function conversationOf(record: PlacedRecord, fallback?: string): ChatMessage[] {
  const { place, value, fields = isRecord(value) ? Object.entries(value) : [] } = record;
  const cell = (names: string[][]): unknown => columnOf({ place, fields }, names)?.[1] ?? undefined;
  const listed = Array.isArray(value) ? value : cell([...COLUMNS, ['messages', 'conversation']]);
  const own = cell([['system', 'system_prompt'].map(columnKey)]);
  if (own !== undefined && typeof own !== 'string')
    throw new UserError(`${place} has the system prompt ${clip(JSON.stringify(own), 60)}; expected text.`);
  const system = own || fallback;
  if (!Array.isArray(listed)) return messagesOf({ prompt: promptOf(record), system });
  const messages = parseMessages(listed, place);
  const hasSystem = messages.some(({ role }) => role === 'system');
  if (own && hasSystem)
    throw new UserError(`${place} has a system prompt both in its messages and beside them. Take one out.`);
  return system === undefined || hasSystem ? messages : [{ role: 'system', content: system }, ...messages];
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
async function someRecordsOf(text: string, name: string): Promise<PlacedRecord[]> {
  const records = await recordsOf(unfenced(text), name);
  if (records.length > 0) return records;
  throw new UserError(
    `${name} has no prompts; expected a JSON list of strings, JSON Lines, CSV, or one prompt a line.`,
  );
}

export const parsePrompts = async (text: string, name: string): Promise<string[]> =>
  (await someRecordsOf(text, name)).map(promptOf);

/** The same files, where a prompt may be a conversation. A file of nothing but messages is one conversation. */
export async function readConversations(path: string, system?: string): Promise<ChatMessage[][]> {
  const records = await someRecordsOf(await readText(path, 'prompts file', MAX_BYTES), path);
  const values = records.map(({ value }) => value);
  const rows = values.every(isMessage) ? [{ place: path, value: values }] : records;
  return rows.map((row) => conversationOf(row, system));
}

export const readPrompts = async (path: string): Promise<string[]> =>
  parsePrompts(await readText(path, 'prompts file', MAX_BYTES), path);
