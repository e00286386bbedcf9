// What `load` makes of a file, and the bytes that `save` makes of a table.
import { firstFilled, isTotalLabel, possibleHeaders } from '../common/csv';
import { csvLine } from '../common/csv-line';
import { UserError } from '../common/errors';
import type { DataTable } from '../common/figures';
import { decodeText } from '../common/files';
import { unfenced } from '../common/lines';
import { isRecord } from '../common/parse';
import { type PlacedRecord, readRecords } from '../common/records/read';
import { quote } from '../common/text';
import { parseTypedNpy } from '../tensor/npy';
import { exact } from './array-math';
import type { Context } from './context';
import type { Meter } from './meter';
import { arrayValue, type DictValue, list, setEntry, type Value } from './values';

const MAX_ROWS = 100_000;
const MAX_DEPTH = 32;

/** A leading zero marks a code, such as 007, which stays text. */
const NUMBER = /^[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const NOT_FINITE = new Map(Object.entries({ nan: NaN, inf: Infinity, '-inf': -Infinity }));

function valueOf(data: unknown, meter: Meter, depth = 0): Value {
  if (depth > MAX_DEPTH) throw new UserError(`The file's values are nested over ${MAX_DEPTH} deep. Flatten them.`);
  if (typeof data === 'number') return Number.isSafeInteger(data) ? BigInt(data) : data;
  if (typeof data === 'string') meter.reserve(data.length);
  if (Array.isArray(data)) {
    meter.items(data.length);
    return list(data.map((item) => valueOf(item, meter, depth + 1)));
  }
  if (!(data instanceof Map) && !isRecord(data)) return (data ?? null) as Value;
  const [dict, entries] = [
    { kind: 'dict', entries: new Map() } satisfies DictValue,
    data instanceof Map ? [...(data as Map<string, unknown>)] : Object.entries(data),
  ];
  meter.items(entries.length);
  for (const [key, item] of entries) setEntry(dict, key, valueOf(item, meter, depth + 1));
  return dict;
}

/** Where a comma is the decimal mark, a point may group thousands, so a cell with one is no number. */
function numberIn(cell: string, hasDecimalCommas: boolean): number | undefined {
  if (hasDecimalCommas && cell.includes('.')) return undefined;
  const written = hasDecimalCommas ? cell.replace(',', '.') : cell;
  const isExact = !/^[+-]?\d+$/.test(written) || Number.isSafeInteger(Number(written));
  return NUMBER.test(written) && isExact ? Number(written) : NOT_FINITE.get(cell.toLowerCase());
}

/** 1,200 and 1.200 could each be a thousand and more, so it takes another cell to tell which mark is the decimal one. */
const showsDecimal = (mark: ',' | '.', rows: readonly string[][]): boolean =>
  rows.some((row) =>
    row.some((cell) => cell.includes(mark) && /^[+-]?(0[,.]|\d+[,.](?!\d{3}$))\d+(e[+-]?\d+)?$/i.test(cell)),
  );

/** If a table opens with a row of numbers, perhaps under a title: those rows, under a header that the reader can find. */
function withHeaderAdded(text: string): string | undefined {
  const lines = possibleHeaders(text).map(({ line, start }) => {
    const delimiter = /[;\t|]/.exec(line)?.[0] ?? ',';
    const cells = line.split(delimiter).map((cell) => cell.replaceAll('"', '').trim());
    return { start, delimiter, cells, filled: cells.filter(Boolean) };
  });
  const at = lines.findIndex(({ filled }) =>
    filled.every((cell) => numberIn(cell.replace(',', '.'), false) !== undefined),
  );
  const first = lines[at];
  // An empty corner before whole numbers is how pandas and a heatmap's CSV head their columns.
  if (!first || /^[,;\t|][\d,;\t|]+$/.test(first.cells.join(first.delimiter))) return undefined;
  if (lines.slice(0, at).some(({ filled }) => filled.length > 1 || first.cells.length === 1)) return undefined;
  return `${first.cells.map((_, i) => `c${i}`).join(first.delimiter)}\n${text.slice(first.start)}`;
}

/** A column holds numbers if all its filled cells do. A table whose first row is all numbers is an array. */
async function tableIn(text: string, name: string, { meter, warn }: Context): Promise<Value> {
  const [first] = possibleHeaders(text);
  if (!first) throw new UserError(`${name} is empty; expected a table with a header row, or rows of numbers.`);
  const numbers = withHeaderAdded(text);
  // One word on the first line names the only column. Anything else of one cell may be a title.
  const table = { isHeader: () => numbers !== undefined || /^"?[\p{L}\d_-]+"?$/u.test(first.line.trim()) };
  const records = await readRecords({ name, content: numbers ?? text }, { table, maxRows: MAX_ROWS });
  if (records.some(({ fields }) => !fields)) return recordsValue(records, meter);
  const rows = records.map(({ fields }) =>
    fields!.map(([, cell]) => (numbers ? String(cell ?? '').trim() : String(cell ?? ''))),
  );
  const columns = (records[0]?.fields ?? []).map(([title], at) => ({
    title: title.trim(),
    cells: rows.map((row) => row[at]!),
  }));
  const isBlank = ({ cells }: (typeof columns)[number]): boolean => cells.every((cell) => cell === '');
  const hasDecimalCommas = showsDecimal(',', rows) && !showsDecimal('.', rows);
  const read = (cell: string): number | undefined => numberIn(cell, hasDecimalCommas);
  const isText = (cell: string): boolean => cell !== '' && read(cell) === undefined;

  if (numbers) {
    const width = columns.findLastIndex((column) => !isBlank(column)) + 1;
    const cells = rows.flatMap((row) => row.slice(0, width));
    const odd = cells.find(isText);
    if (odd !== undefined)
      throw new UserError(
        `${name} starts with a row of numbers, but also holds ${quote(odd)}. Mend it, or add a header row.`,
      );
    const shape = width > 1 ? [rows.length, width] : [rows.length];
    const data = meter.floats(shape);
    data.set(cells.map((cell) => read(cell) ?? NaN));
    return arrayValue({ shape, data });
  }

  const last = firstFilled(rows.at(-1) ?? []);
  if (isTotalLabel(last))
    warn(`The last row of ${name} starts with ${quote(last)}. If it sums up the others, leave it out with [:-1].`);
  const values = new Map<string, unknown[]>();
  for (const { title, cells } of columns.filter((column) => column.title !== '' || !isBlank(column))) {
    if (values.has(title))
      throw new UserError(
        `${name} has two columns ${title ? `named ${quote(title)}` : 'with no name'}. Give each its own name, in one header row.`,
      );
    const texts = cells.filter(isText);
    if (texts.length > 0 && texts.length < cells.filter(Boolean).length / 2)
      warn(`The column ${quote(title)} of ${name} is read as text, because it holds ${quote(texts[0]!)}.`);
    // `csvLine` puts an apostrophe before text that a spreadsheet would run.
    values.set(
      title,
      texts.length === 0 ? cells.map(read) : cells.map((cell) => cell.replace(/^'(?=\s*[=+\-@]|[\t\r])/, '')),
    );
  }
  return valueOf(
    rows.map((_, i) => new Map([...values].map(([title, cells]) => [title, cells[i]]))),
    meter,
  );
}

const recordsValue = (records: readonly PlacedRecord[], meter: Meter): Value =>
  valueOf(
    records.map(({ value }) => value),
    meter,
  );

/** The ending of the file's name says what it holds. */
export async function parseLoaded(bytes: Buffer, file: string, context: Context): Promise<Value> {
  const [name, { meter }] = [quote(file), context];
  if (/\.npy$/i.test(file)) {
    const array = parseTypedNpy(bytes, name);
    meter.reserve(array.data.byteLength);
    meter.spend('arithmetic', 16 * array.data.length);
    return arrayValue(exact(array));
  }
  meter.spend('arithmetic', 50 * bytes.length);
  if (/\.[ct]sv$/i.test(file)) return tableIn(unfenced(decodeText(bytes, name)), name, context);
  if (!/\.txt$/i.test(file))
    return recordsValue(await readRecords({ name, content: bytes }, { maxRows: MAX_ROWS }), meter);
  const text = decodeText(bytes, name);
  meter.items(text.length);
  return text;
}

export const csvOf = ({ head, rows }: Omit<DataTable, 'title'>): Buffer =>
  Buffer.from([...(head ? [head] : []), ...rows].map((row) => csvLine(row.map((cell) => cell ?? ''))).join(''));
