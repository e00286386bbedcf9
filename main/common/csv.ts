import { parse } from 'csv-parse/sync';
import Papa from 'papaparse';
import { messageOf, UserError } from './errors';
import { tooManyRows, unfenced } from './lines';
import { clip, formatCount, oneLine, quote } from './text';

export interface Row {
  /** Where it is, for messages. */
  place: string;
  fields: [name: string, value: unknown][];
}

/** A column's name, however it is spaced and capitalised. */
export const columnKey = (name: string): string =>
  name
    .normalize('NFKC')
    .trim()
    .replace(/(?<=[a-z])(?=[A-Z][a-z])/g, '_')
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/**
 * The column that a row has for one purpose. `names` holds groups of keys, the likeliest first.
 * Two columns of one group are refused, since either could be meant.
 */
export function columnOf(
  { place, fields }: Row,
  names: readonly (readonly string[])[],
): Row['fields'][number] | undefined {
  const found = names
    .map((keys) => fields.filter(([name]) => keys.includes(columnKey(name))))
    .find(({ length }) => length);
  if (!found || found.length === 1) return found?.[0];
  const listed = [...new Set(found.map(([name]) => clip(oneLine(name.trim()), 40)))].slice(0, 3).join(' and ');
  throw new UserError(
    `${place} has ${found.length} columns named ${listed}; expected one ${names[0]![0]}. Rename or remove the others.`,
  );
}

const TOTALS =
  /^(?:[^/\\]* )?(?:(?:sub-?)?totals?|sum|average|avg|mean|median|overall|gesamt|summe|mittelwert|moyenne|totale|promedio|итого|合计|总计|合計|平均)(?: ?\(.*\))?[:.]?$/i;

/** Whether a cell labels a row that sums up others, as `Total`, `Mean:` or a spreadsheet's `gpt Average` do. */
export const isTotalLabel = (cell: unknown): boolean =>
  typeof cell === 'string' && cell.length < 200 && TOTALS.test(cell.trim());

export const firstFilled = (cells: readonly unknown[]): string =>
  String(cells.find((one) => String(one ?? '').trim() !== '') ?? '').trim();

/** For a table of free text, where only its writer knows whether "Total" is one more row. */
export function refuseTotals(rows: readonly Row[]): void {
  const label = firstFilled(rows.at(-1)?.fields.map(([, value]) => value) ?? []);
  if (rows.length > 1 && isTotalLabel(label.replace(/^grand /i, '').replaceAll(' ', '_')))
    throw new UserError(
      `${rows.at(-1)!.place} starts with ${quote(label)}, like a row of totals. Delete it, or move it up if it is meant as it is.`,
    );
}

const MAX_CSV_ROWS = 100_000;
const MAX_CELLS = 10_000_000;
/** A title and notes may stand above the header. */
const MAX_LINES_ABOVE = 20;
const SEPARATORS = [...',;\t|'];

/** Each of the first lines that have words, taken as the header. */
export function possibleHeaders(text: string) {
  // Excel may name the separator in a line of its own.
  const declared = /^"?sep=(.)"?\r?\n/i.exec(text);
  let end = 0;
  return text.split('\n', MAX_LINES_ABOVE + 1).flatMap((whole, above) => {
    const [start, line] = [end, whole.slice(0, 100_000)];
    end += whole.length + 1;
    if ((declared && above === 0) || !/[\p{L}\d]/u.test(line)) return [];
    const { data, meta } = Papa.parse<string[]>(line, { delimiter: declared?.[1], delimitersToGuess: SEPARATORS });
    const names = data.flat().map((name) => name.replaceAll('"', '').trim());
    return { line, start, above, delimiter: meta.delimiter, names, width: names.filter(Boolean).length };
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

/**
 * The rows under a header, with any usual separator. Papa Parse finds that, but csv-parse reads the rows, because it
 * accepts quotes as people type them: after a space, or around only the first words of a cell.
 */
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
      // A quote after a space would not open a quoted cell.
      ltrim: delimiter !== '\t' && header.line.includes(`${delimiter} `),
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
    // Files that were joined repeat their header.
    if (names.length > 1 && names.every((column, i) => column.trim() === record[i]?.trim())) return [];
    if (record.slice(names.length).some((text) => text.trim() !== '')) {
      const problem = `${place} has ${record.length} cells; the header has ${names.length}. Put quotes around text that holds ${quote(delimiter)}.`;
      if (!problems) throw new UserError(problem);
      problems.push(problem);
      return [];
    }
    return [{ place, fields: names.map((column, i) => [column, record[i]]) }];
  });
}
