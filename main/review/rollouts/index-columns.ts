// Which column of a rollouts index holds what. Nobody has published their names, so they are guessed.
import { columnKey } from '../../common/csv';
import { UserError } from '../../common/errors';
import { type Json, parseRecord, recordOf } from '../../common/fields';
import { didYouMean, quote } from '../../common/text';

export const INDEX_FIELDS = [
  'folder',
  'trace_id',
  'editor',
  'effort',
  'family',
  'seed',
  'model_id',
  'revision',
  'reward',
] as const;

export type IndexField = (typeof INDEX_FIELDS)[number];

/** The column of each field. In what a user gives, an empty name says that there is none. */
export type Columns = Partial<Record<IndexField, string>>;

/** The likeliest first. */
const NAMES: Record<IndexField, RegExp[]> = {
  folder: [
    /^(rollout|artifacts?|episode|session|run)_?(dir|directory|folder|path)$/,
    /^(folder|dir|directory)(_?path)?$/,
    /^((rel|relative)_?)?path$/,
    /^(native_)?trace_(path|file)$/,
  ],
  trace_id: [/^trace_?id$/, /^rollout_?id$/],
  editor: [/^editor_?model$/, /^editor(_label|_name|_id)?$/, /^(agent|agent_model|model|model_name)$/],
  effort: [/^reasoning_?effort$/, /^(effort|reasoning|reasoning_(level|setting))$/],
  family: [/^(task_)?family$/],
  seed: [/^parameter_?seed$/, /^(task_)?seed$/],
  model_id: [/^target_?model(_?id)?$/, /^model_?id$/],
  revision: [/^(checkpoint_|target_|model_)?revision$/],
  reward: [/^reward$/, /^(editing_reward|score)$/],
};

/** A row's cells by column. Those of an object within it, or of one as JSON text, are `outer.inner`. */
export function cellsOf(row: Json, prefix = '', cells = new Map<string, unknown>()): Map<string, unknown> {
  for (const [name, value] of Object.entries(row)) {
    const inner = typeof value === 'string' && value.startsWith('{') ? parseRecord(value) : recordOf(value);
    if (inner && prefix.split('.').length < 4) cellsOf(inner, `${prefix}${name}.`, cells);
    else cells.set(prefix + name, value);
  }
  return cells;
}

/** For each field, the columns that may hold it, the likeliest first. */
function guess(columns: readonly string[], rows: readonly Map<string, unknown>[]): Record<IndexField, string[]> {
  const shallowFirst = columns.toSorted((a, b) => a.split('.').length - b.split('.').length);
  const named = (field: IndexField): string[] =>
    NAMES[field].flatMap((name) =>
      (field === 'folder' ? columns : shallowFirst).filter((column) =>
        name.test(columnKey(field === 'folder' ? column : column.split('.').at(-1)!)),
      ),
    );
  const guesses = Object.fromEntries(INDEX_FIELDS.map((field) => [field, named(field)])) as Record<
    IndexField,
    string[]
  >;
  const pointing = shallowFirst.filter((column) =>
    rows.slice(0, 20).some((row) => /^\S*\bby-model[/\\]\S+$/.test(String(row.get(column)))),
  );
  guesses.folder = [...guesses.folder.filter((column) => pointing.includes(column)), ...pointing, ...guesses.folder];
  return guesses;
}

export const columnsOf = (rows: readonly Map<string, unknown>[]): string[] => {
  const columns = new Set<string>();
  for (const row of rows) for (const column of row.keys()) columns.add(column);
  return [...columns];
};

/** The columns to read for each field: the user's alone, or every guess, to be tried in turn where a cell is empty. */
export function chooseColumns(
  rows: readonly Map<string, unknown>[],
  chosen: Columns = {},
  name: string,
): Record<IndexField, string[]> {
  const columns = columnsOf(rows);
  const choice = guess(columns, rows);
  for (const [field, column] of Object.entries(chosen) as [IndexField, string | undefined][]) {
    if (column === undefined) continue;
    if (!INDEX_FIELDS.includes(field))
      throw new UserError(`${quote(field)} is not a field of an index; expected one of ${INDEX_FIELDS.join(', ')}.`);
    if (column !== '' && !columns.includes(column))
      throw new UserError(
        `${name} has no column ${quote(column)} for ${field}; it has ${quote(columns.join(', '), 300)}.${didYouMean(column, columns)}`,
      );
    choice[field] = column === '' ? [] : [column];
  }
  return choice;
}

export const isIndexHeader = (names: readonly string[], chosen?: Columns): boolean =>
  looksLikeIndex([Object.fromEntries(names.map((name) => [name, '']))], chosen);

/** An index points to folders and says something of each. A table of results or tasks points nowhere. */
export function looksLikeIndex(rows: readonly Json[], chosen: Columns = {}): boolean {
  const cells = rows.slice(0, 20).map((row) => cellsOf(row));
  const columns = columnsOf(cells);
  if (chosen.folder) return columns.includes(chosen.folder);
  const { folder, trace_id, editor, family, reward } = guess(columns, cells);
  return folder.length > 0 && [trace_id, editor, family, reward].some((found) => found.length > 0);
}
