import { parse } from 'csv-parse/sync';
import { messageOf, UserError } from './errors';
import { tooManyRows, unfenced } from './lines';
import { clip, formatCount, oneLine, quote } from './text';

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

const MAX_CSV_ROWS = 100_000;
const MAX_CELLS = 10_000_000;
/** A title and notes may stand above the header. */
const MAX_LINES_ABOVE = 20;

/** Each of the first lines that have words, taken as the header. */
export function possibleHeaders(text: string) {
  // Excel may name the separator in a line of its own.
  const declared = /^"?sep=(.)"?\r?\n/i.exec(text);
  let end = 0;
  return text.split('\n', MAX_LINES_ABOVE + 1).flatMap((whole, above) => {
    const [start, line] = [end, whole.slice(0, 100_000)];
    end += whole.length + 1;
    if ((declared && above === 0) || !/[\p{L}\d]/u.test(line)) return [];
    const delimiter = declared?.[1] ?? [...',;\t|'].toSorted((a, b) => line.split(b).length - line.split(a).length)[0]!;
    const names = line.split(delimiter).map((name) => name.replaceAll('"', '').trim());
    return { line, start, above, delimiter, names, width: names.filter(Boolean).length };
  });
}

/** Accepts a header that has any of these. */
export const withColumn =
  (keys: readonly string[]) =>
  (names: readonly string[]): boolean =>
    names.some((name) => keys.includes(columnKey(name)));

export interface Layout {
  isHeader: (names: readonly string[]) => boolean;
  /** Describes the header. Without this, the first line of several cells will do if none is accepted. */
  expected?: string;
  /** With it, a row with too many cells is told of there and left out. */
  problems?: string[];
}

const tooManyCells = (name: string): UserError =>
  new UserError(
    `${name} has too many cells; the limit is ${formatCount(MAX_CELLS)}. Remove unused columns, or split it.`,
  );

/** Counting is far quicker than parsing. A stray quote can hide rows from it, so they are counted again afterwards. */
function checkSize(text: string, delimiter: string, name: string): void {
  for (let i = 0, rows = 0, cells = 0, isQuoted = false, isBlank = true; i < text.length; i++) {
    const character = text[i];
    if (character === '"') isQuoted = !isQuoted;
    else if (isQuoted || (character !== delimiter && character !== '\n')) isBlank = false;
    else if (++cells > MAX_CELLS) throw tooManyCells(name);
    else if (character === '\n' && !isBlank) {
      if (rows++ > MAX_CSV_ROWS) throw tooManyRows(name, MAX_CSV_ROWS);
      isBlank = true;
    }
  }
}

/** The rows under a header, with any usual separator. */
export function csvRows(saved: string, name: string, { isHeader, expected, problems }: Layout): Row[] {
  const text = unfenced(saved);
  const lines = possibleHeaders(text);
  const header =
    // What stands above it must be narrower, or it could be data.
    lines.find((line, i) => isHeader(line.names) && lines.slice(0, i).every(({ width }) => width < line.width)) ??
    (expected ? undefined : (lines.find(({ width }) => width > 1) ?? lines[0]));
  if (!header)
    throw new UserError(
      `${name} starts with ${quote(lines[0]?.line ?? '', 60)}; expected a header row with ${expected ?? 'the names of its columns'}.`,
    );
  const { start, above, delimiter } = header;
  const body = text.slice(start);
  checkSize(body, delimiter, name);
  let records: { record: string[]; info: { lines: number } }[];
  try {
    const options = {
      delimiter,
      info: true,
      relax_column_count: true,
      relax_quotes: true,
      to: MAX_CSV_ROWS + 2,
    } as const;
    records = parse(body, { ...options, skip_records_with_empty_values: true, skip_empty_lines: true }) as never;
  } catch (error) {
    throw new UserError(
      `${name} is not valid CSV (${clip(oneLine(messageOf(error)), 200)}). Save it from a spreadsheet again.`,
    );
  }
  const names = records.shift()?.record ?? [];
  if (records.length > MAX_CSV_ROWS) throw tooManyRows(name, MAX_CSV_ROWS);
  if (records.length * names.length > MAX_CELLS) throw tooManyCells(name);
  return records.flatMap(({ record, info }): Row[] => {
    const place = `Line ${info.lines + above} of ${name}`;
    if (record.slice(names.length).some((text) => text.trim() !== '')) {
      const problem = `${place} has ${record.length} cells; the header has ${names.length}. Put quotes around text that holds ${quote(delimiter)}.`;
      if (!problems) throw new UserError(problem);
      problems.push(problem);
      return [];
    }
    return [{ place, fields: names.map((column, i) => [column, record[i]]) }];
  });
}
