// What `load` makes of a file, and the bytes that `save` makes of a table.
import { possibleHeaders } from '../common/csv';
import { csvLine } from '../common/csv-line';
import { UserError } from '../common/errors';
import type { DataTable } from '../common/figures';
import { decodeText } from '../common/files';
import { isRecord } from '../common/parse';
import { type PlacedRecord, readRecords } from '../common/records/read';
import { quote } from '../common/text';
import { parseTypedNpy } from '../tensor/npy';
import { exact } from './array-math';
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
  if (!isRecord(data)) return (data ?? null) as Value;
  const [dict, entries] = [{ kind: 'dict', entries: new Map() } satisfies DictValue, Object.entries(data)];
  meter.items(entries.length);
  for (const [key, item] of entries) setEntry(dict, key, valueOf(item, meter, depth + 1));
  return dict;
}

/** A column holds numbers if all its filled cells do. A table whose first row is all numbers has no header. */
async function tableIn(text: string, name: string, meter: Meter): Promise<Value> {
  const [first, ...others] = possibleHeaders(text);
  if (!first) throw new UserError(`${name} is empty; expected a table with a header row, or rows of numbers.`);
  const { delimiter, names, line, start } = first;
  const isCommaFree = [first, ...others.slice(0, 1)].every((one) => one.delimiter !== ',');
  const numberIn = (cell: string): number | undefined => {
    const written = isCommaFree ? cell.replace(/^([+-]?\d+),(?!\d{3}$)|^([+-]?0),/, '$1$2.') : cell;
    const isExact = !/^[+-]?\d+$/.test(written) || Number.isSafeInteger(Number(written));
    return NUMBER.test(written) && isExact ? Number(written) : NOT_FINITE.get(cell.toLowerCase());
  };
  const isMatrix = names.every((cell) => numberIn(cell) !== undefined);
  const content = isMatrix ? `${names.map((_, i) => `c${i}`).join(delimiter)}\n${text.slice(start)}` : text;
  // One word on the first line names the only column. Anything else of one cell may be a title.
  const table = { isHeader: () => isMatrix || /^"?[\p{L}\d_-]+"?$/u.test(line.trim()) };
  const records = await readRecords({ name, content }, { table, maxRows: MAX_ROWS });
  if (records.some(({ fields }) => !fields)) return recordsValue(records, meter);
  const head = records[0]?.fields!.map(([column]) => column.trim()) ?? [];
  const rows = records.map(({ fields }) => fields!.map(([, cell]) => String(cell ?? '')));
  const isNumeric = (cell: string): boolean => cell === '' || numberIn(cell) !== undefined;
  if (isMatrix) {
    const cells = rows.flat().map((cell) => cell.trim());
    const odd = cells.find((cell) => !isNumeric(cell));
    if (odd !== undefined)
      throw new UserError(`${name} starts with a row of numbers, but also holds ${quote(odd)}. Add a header row.`);
    const shape = head.length > 1 ? [rows.length, head.length] : [rows.length];
    const data = meter.floats(shape);
    data.set(cells.map((cell) => numberIn(cell) ?? NaN));
    return arrayValue({ shape, data });
  }
  const twice = head.find((column, i) => column !== '' && head.indexOf(column) < i);
  if (twice) throw new UserError(`${name} has two columns named ${quote(twice)}. Rename or remove one.`);
  const columns = head.flatMap((column, at) => {
    const cells = rows.map((row) => row[at]!);
    if (column === '' && cells.every((cell) => cell === '')) return [];
    // `csvLine` puts an apostrophe before text that a spreadsheet would run.
    const values = cells.every(isNumeric)
      ? cells.map(numberIn)
      : cells.map((cell) => cell.replace(/^'(?=\s*[=+\-@]|[\t\r])/, ''));
    return { column, values };
  });
  return valueOf(
    rows.map((_, i) => Object.fromEntries(columns.map(({ column, values }) => [column, values[i]]))),
    meter,
  );
}

const recordsValue = (records: readonly PlacedRecord[], meter: Meter): Value =>
  valueOf(
    records.map(({ value }) => value),
    meter,
  );

/** The ending of the file's name says what it holds. */
export async function parseLoaded(bytes: Buffer, file: string, meter: Meter): Promise<Value> {
  const name = quote(file);
  if (/\.npy$/i.test(file)) {
    const array = parseTypedNpy(bytes, name);
    meter.reserve(array.data.byteLength);
    meter.spend('arithmetic', 16 * array.data.length);
    return arrayValue(exact(array));
  }
  meter.spend('arithmetic', 50 * bytes.length);
  if (/\.[ct]sv$/i.test(file)) return tableIn(decodeText(bytes, name), name, meter);
  if (!/\.txt$/i.test(file))
    return recordsValue(await readRecords({ name, content: bytes }, { maxRows: MAX_ROWS }), meter);
  const text = decodeText(bytes, name);
  meter.items(text.length);
  return text;
}

export const csvOf = ({ head, rows }: Omit<DataTable, 'title'>): Buffer =>
  Buffer.from([...(head ? [head] : []), ...rows].map((row) => csvLine(row.map((cell) => cell ?? ''))).join(''));
