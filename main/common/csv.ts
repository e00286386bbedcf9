import { parse } from 'csv-parse/sync';
import { messageOf, UserError } from './errors';
import { oneLine, quote } from './text';

/** A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe. */
function cell(value: string | number): string {
  if (typeof value === 'number') return String(value);
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** One line of CSV, with its line ending. */
export const csvLine = (values: readonly (string | number)[]): string => `${values.map(cell).join(',')}\r\n`;

export interface Row {
  /** Where it is, for messages. */
  place: string;
  fields: [name: string, value: unknown][];
}

/** A column's name, however it is spaced and capitalised. */
export const columnKey = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/**
 * The rows under a header that has one of the `keys` (or any header, without them), with any usual separator. `expected`
 * describes that header. Given `problems`, a row with too many cells is told of there and left out.
 */
export function csvRows(
  text: string,
  name: string,
  keys: readonly string[] | undefined,
  expected: string,
  problems?: string[],
): Row[] {
  // Excel may name the separator in a line of its own.
  const declared = /^"?sep=(.)"?\n/i.exec(text);
  const body = text.slice(declared?.[0].length ?? 0);
  const header = body.split('\n', 1000).find((line) => /\w/.test(line)) ?? '';
  const delimiter =
    declared?.[1] ?? [...',;\t|'].toSorted((a, b) => header.split(b).length - header.split(a).length)[0];
  let records: { record: string[]; info: { lines: number } }[];
  try {
    const options = { delimiter, info: true, relax_column_count: true, relax_quotes: true } as const;
    records = parse(body, { ...options, skip_records_with_empty_values: true, skip_empty_lines: true }) as never;
  } catch (error) {
    throw new UserError(`${name} is not valid CSV (${oneLine(messageOf(error))}). Save it from a spreadsheet again.`);
  }
  const names = records.shift()?.record ?? [];
  if (!names.some((column) => keys?.includes(columnKey(column)) ?? true))
    throw new UserError(`${name} starts with ${quote(header, 60)}; expected a header row with ${expected}.`);
  return records.flatMap(({ record, info }): Row[] => {
    const place = `Line ${info.lines + (declared ? 1 : 0)} of ${name}`;
    if (record.slice(names.length).some((text) => text.trim() !== '')) {
      const problem = `${place} has ${record.length} cells; the header has ${names.length}. Put quotes around text that holds ${quote(delimiter!)}.`;
      if (!problems) throw new UserError(problem);
      problems.push(problem);
      return [];
    }
    return [{ place, fields: names.map((column, i) => [column, record[i]]) }];
  });
}
