// Targets and controls from a spreadsheet or from JSON Lines.
import { columnKey, csvRows, type Row, withColumn } from '../../common/csv';
import { UserError } from '../../common/errors';
import { linesIn, unfenced } from '../../common/lines';
import { isRecord, parseJson, parseWith } from '../../common/parse';
import { formatCount, quote } from '../../common/text';
import { MAX_OWN_ITEMS, type OwnGroup, type OwnItem, ownItemSchema, problemOf } from './own-task';
import { CHECKS } from './rules/checks';

const COLUMNS = {
  group: ['group', 'kind', 'type', 'role'],
  prompt: ['prompt', 'question', 'input'],
  check: ['check', 'rule'],
  value: ['value', 'expected', 'answer'],
  case_sensitive: ['case_sensitive'],
};

function jsonRows(text: string, name: string): Row[] {
  const entries: [string, unknown][] = /^\s*\[/.test(text)
    ? (parseJson(text, name) as unknown[]).map((entry, i) => [`Item ${i + 1} of ${name}`, entry])
    : Array.from(linesIn(text, name), ({ line, place }) => [place, parseJson(line, place)]);
  return entries.map(([place, entry]) => {
    if (!isRecord(entry))
      throw new UserError(`${place} is not an object; expected {"prompt": …, "check": …, "value": …}.`);
    return { place, fields: Object.entries(entry) };
  });
}

function itemOf({ place, fields }: Row): { group: OwnGroup; item: OwnItem } {
  const field = (column: keyof typeof COLUMNS): string => {
    const found = COLUMNS[column]
      .map((alias) => fields.filter(([name]) => columnKey(name) === alias))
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
export function parseItems(saved: string, name: string): Record<OwnGroup, OwnItem[]> {
  const text = unfenced(saved);
  const rows =
    /^\s*[[{]/.test(text) || /\.(jsonl?|ndjson)$/i.test(name)
      ? jsonRows(text, name)
      : csvRows(text, name, {
          isHeader: withColumn(COLUMNS.prompt),
          expected: 'prompt, and perhaps group, check and value',
        });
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
