// Targets and controls from a spreadsheet or from JSON Lines.
import { parse } from 'csv-parse/sync';
import { messageOf, UserError } from '../../common/errors';
import { isRecord, parseJson, parseWith } from '../../common/parse';
import { formatCount, oneLine, quote } from '../../common/text';
import { MAX_OWN_ITEMS, type OwnGroup, type OwnItem, ownItemSchema, problemOf } from './own-task';
import { CHECKS } from './rules/checks';

const COLUMNS = {
  group: ['group', 'kind', 'type', 'role'],
  prompt: ['prompt', 'question', 'input'],
  check: ['check', 'rule'],
  value: ['value', 'expected', 'answer'],
  case_sensitive: ['case_sensitive'],
};

interface Row {
  place: string;
  fields: [name: string, value: unknown][];
}

const plain = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

function jsonRows(text: string, name: string): Row[] {
  const entries: [string, unknown][] = /^\s*\[/.test(text)
    ? (parseJson(text, name) as unknown[]).map((entry, i) => [`Item ${i + 1} of ${name}`, entry])
    : text.split('\n').flatMap((line, i) => {
        const place = `Line ${i + 1} of ${name}`;
        return line.trim() ? [[place, parseJson(line, place)] as [string, unknown]] : [];
      });
  return entries.map(([place, entry]) => {
    if (!isRecord(entry))
      throw new UserError(`${place} is not an object; expected {"prompt": …, "check": …, "value": …}.`);
    return { place, fields: Object.entries(entry) };
  });
}

function csvRows(text: string, name: string): Row[] {
  // Excel may name the separator in a line of its own.
  const declared = /^"?sep=(.)"?\n/i.exec(text);
  const body = text.slice(declared?.[0].length ?? 0);
  const header = /^.*\w.*$/m.exec(body)?.[0] ?? '';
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
  if (!names.some((column) => COLUMNS.prompt.includes(plain(column)))) {
    throw new UserError(
      `${name} starts with ${quote(header, 60)}; expected a header row with prompt, and perhaps group, check and value.`,
    );
  }
  return records.map(({ record, info }) => {
    const place = `Line ${info.lines + (declared ? 1 : 0)} of ${name}`;
    if (record.slice(names.length).some((cell) => cell.trim() !== '')) {
      throw new UserError(
        `${place} has ${record.length} cells; the header has ${names.length}. Put quotes around text that holds ${quote(delimiter!)}.`,
      );
    }
    return { place, fields: names.map((column, i) => [column, record[i]]) };
  });
}

function itemOf({ place, fields }: Row): { group: OwnGroup; item: OwnItem } {
  const field = (column: keyof typeof COLUMNS): string => {
    const found = COLUMNS[column]
      .map((alias) => fields.filter(([name]) => plain(name) === alias))
      .find(({ length }) => length);
    if (found && found.length > 1)
      throw new UserError(`${place} has ${found.length} columns named ${column}; expected one.`);
    const value = found?.[0]![1] ?? '';
    if (typeof value === 'object')
      throw new UserError(`${place} has a list or an object as its ${column}; expected text.`);
    return String(value).trim();
  };
  const choice = <T extends string>(column: keyof typeof COLUMNS, options: readonly T[], fallback: T): T => {
    const text = field(column).toLowerCase();
    const found = text ? options.find((option) => [text, `${text}s`].includes(option)) : fallback;
    if (found) return found;
    throw new UserError(`${place} has the ${column} ${quote(field(column))}; expected ${options.join(', ')}.`);
  };
  const value = field('value');
  const check = choice('check', CHECKS, value ? 'contains' : 'unchanged');
  const group = choice('group', ['targets', 'controls'], check === 'unchanged' ? 'controls' : 'targets');
  const exact = ['true', 'yes', '1'].includes(choice('case_sensitive', ['true', 'false', 'yes', 'no', '1', '0'], 'no'));
  const item = parseWith(
    ownItemSchema,
    { prompt: field('prompt'), check, value, ...(exact && { case_sensitive: true }) },
    place,
  );
  const problem = problemOf(item, group);
  if (problem) throw new UserError(`${place} ${problem}.`);
  return { group, item };
}

/** A file with any bad row is refused whole. A row with no check means `contains` its value, or else `unchanged`. */
export function parseItems(text: string, name: string): Record<OwnGroup, OwnItem[]> {
  const rows = /^\s*[[{]/.test(text) ? jsonRows(text, name) : csvRows(text, name);
  if (rows.length === 0) throw new UserError(`${name} has no items; expected a row for each target and control.`);
  const groups: Record<OwnGroup, OwnItem[]> = { targets: [], controls: [] };
  for (const row of rows) {
    const { group, item } = itemOf(row);
    if (groups[group].push(item) > MAX_OWN_ITEMS)
      throw new UserError(
        `${name} has more than ${formatCount(MAX_OWN_ITEMS)} ${group}, which is the limit. Split it.`,
      );
  }
  return groups;
}
