// Targets and controls from a spreadsheet or from JSON Lines.
import { z } from 'zod';
import { columnKey, columnOf, refuseTotals, type Row, withColumn } from '../../common/csv';
import { UserError } from '../../common/errors';
import { unfenced } from '../../common/lines';
import { parseLoosely, spellingKey } from '../../common/loose';
import { isRecord, tryData } from '../../common/parse';
import { formatCount, quote } from '../../common/text';
import { type PlacedRecord, readRecords } from '../../common/records/read';
import {
  MAX_OWN_ITEMS,
  OWN_TASK_FORMAT,
  type OwnGroup,
  type OwnItem,
  ownItemSchema,
  type OwnTask,
  ownTaskSchema,
  parseOwnTask,
  problemOf,
} from './own-task';
import { CHECKS } from './rules/checks';

const MAX_ROWS = 100_000;
const GROUPS = ['targets', 'controls'] as const;

/** In data sets of edits, `target_new` is what is wanted, and an `answer` beside it is what held before. */
const COLUMNS = {
  group: [['group'], ['kind'], ['type'], ['role']],
  prompt: [['prompt', 'prompts'], ['question'], ['input', 'instruction'], ['query', 'text']],
  check: [['check'], ['rule']],
  value: [
    ['value'],
    ['target_new', 'new_target', 'new_answer', 'new_value'],
    ['expected', 'expected_answer', 'expected_output', 'expected_response', 'expected_value'],
    ['answer', 'target', 'target_answer', 'correct_answer', 'gold'],
    ['output', 'completion', 'response'],
  ],
  case_sensitive: [['case_sensitive']],
  over: [['over', 'rival', 'versus']],
  group_name: [['group_name']],
};

type Column = keyof typeof COLUMNS;

/** Columns that hold no answer. pandas gives its index no name. */
const REMARK = /^(|unnamed:_\d+|#|n|no\.?|(\w+_)?id|index|row|notes?|comments?|source|category|topic|subject|tags?)$/;

const isKnown = (name: string): boolean => Object.values(COLUMNS).flat(2).includes(columnKey(name));
const isFilled = (value: unknown): boolean => String(value ?? '').trim() !== '';
const choiceIn = <T extends string>(options: readonly T[], text: unknown): T | undefined =>
  options.find((option) => [option, option.replace(/s$/, '')].includes(spellingKey(String(text))));

function rowOf({ place, value, fields }: PlacedRecord): Row {
  if (isRecord(value)) return { place, fields: fields ?? Object.entries(value) };
  throw new UserError(`${place} is not an object; expected {"prompt": …, "check": …, "value": …}.`);
}

/** The columns that we have no name for, each with its cells that aren't blank. */
function strangeColumns(rows: readonly Row[]): Map<string, { value: unknown; row: Row }[]> {
  const columns = new Map<string, { value: unknown; row: Row }[]>();
  for (const row of rows)
    for (const [name, value] of row.fields) {
      if (!isFilled(value) || isKnown(name)) continue;
      if (!columns.has(name)) columns.set(name, []);
      columns.get(name)!.push({ value, row });
    }
  return columns;
}

/** Passing over such a column would turn targets into controls, or controls into targets. */
function refuseStrangeColumns(rows: readonly Row[]): void {
  const has = (row: Row, column: Column): boolean => columnOf(row, COLUMNS[column]) !== undefined;
  for (const [name, cells] of strangeColumns(rows)) {
    const holds = (column: Column, options: readonly string[]): boolean =>
      cells.every(({ value, row }) => choiceIn(options, value) && !has(row, column));
    const mayBeValue =
      !REMARK.test(columnKey(name)) &&
      cells.every(({ row }) => !has(row, 'value')) &&
      cells.some(({ row }) => !isFilled(columnOf(row, COLUMNS.check)?.[1]));
    const meant = holds('group', GROUPS) ? 'group' : holds('check', CHECKS) ? 'check' : mayBeValue && 'value';
    if (meant)
      throw new UserError(
        `${cells[0]!.row.place} has the column ${quote(name)} and no ${meant}; expected prompt, value, check, group or case_sensitive. If it holds the ${meant}, name it so. If not, remove it or name it notes.`,
      );
  }
}

function itemOf(row: Row): { group: OwnGroup; item: OwnItem } {
  const { place } = row;
  const field = (column: Column): string => {
    const value = columnOf(row, COLUMNS[column])?.[1] ?? '';
    if (typeof value === 'object')
      throw new UserError(`${place} has a list or an object as its ${column}; expected text.`);
    return String(value).trim();
  };
  const choice = <T extends string>(column: Column, options: readonly T[], fallback: T): T => {
    const found = field(column) ? choiceIn(options, field(column)) : fallback;
    if (found) return found;
    throw new UserError(
      `${place} has the ${column} ${quote(field(column))}; expected ${options.join(', ')}.${column === 'group' ? ' A name of your own goes under group_name.' : ''}`,
    );
  };
  const value = field('value');
  const check = choice('check', CHECKS, field('over') ? 'prefers' : value ? 'contains' : 'unchanged');
  const group = choice('group', GROUPS, check === 'unchanged' ? 'controls' : 'targets');
  const exact = parseLoosely(z.boolean().optional(), field('case_sensitive'), `${place}: case_sensitive`);
  const item = parseLoosely(
    ownItemSchema,
    {
      prompt: field('prompt'),
      check,
      value,
      ...(exact && { case_sensitive: true }),
      ...(field('over') && { over: field('over') }),
      ...(field('group_name') && { group_name: field('group_name') }),
    },
    place,
  );
  const problem = problemOf(item, group);
  if (problem) throw new UserError(`${place} ${problem}.`);
  return { group, item };
}

/** A file with any bad row is refused whole. A row with no check means `contains` its value, or else `unchanged`. */
export async function parseItems(content: string, name: string): Promise<Record<OwnGroup, OwnItem[]>> {
  const layout = {
    isHeader: withColumn(COLUMNS.prompt.flat()),
    expected: 'prompt, and perhaps group, check and value',
  };
  const table = /\.(jsonl?|ndjson)$/i.test(name) ? undefined : layout;
  const records = await readRecords({ name, content }, { table, maxRows: MAX_ROWS });
  const rows = records.map(rowOf);
  if (records[0]?.fields) refuseTotals(rows);
  refuseStrangeColumns(rows);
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

/** By its name, its format or its lists. */
function isTaskFile(saved: string, name: string): boolean {
  const text = unfenced(saved);
  if (/\.task\.json$/i.test(name) || /^\s*\{[^]*"intraweight\.task\./i.test(text)) return true;
  const whole = tryData(text);
  return isRecord(whole) && Object.keys(whole).some((key) => GROUPS.some((group) => group === spellingKey(key)));
}

/** A task file, or a file of items, which takes the defaults for the rest. */
export const parseTaskOrItems = async (text: string, name: string): Promise<OwnTask> =>
  isTaskFile(text, name) || /^\s*\{\s*\n/.test(text)
    ? parseOwnTask(text, name)
    : ownTaskSchema.parse({ format: OWN_TASK_FORMAT, ...(await parseItems(text, name)) });
