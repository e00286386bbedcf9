// A rollouts index: its rows, the folders that they point to, and what they add to those folders' entries.
import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { firstFilled, isTotalLabel } from '../../common/csv';
import { type Json, known, recordsOf, rewardOf, textOf } from '../../common/fields';
import { isInside } from '../../common/files';
import { groupBy } from '../../common/lists';
import { plural, quote } from '../../common/text';
import { pacer } from '../../common/work';
import { readRecords } from '../../common/records/read';
import { markOf } from './fingerprint';
import { NO_FACTS } from './group';
import {
  cellsOf,
  chooseColumns,
  type Columns,
  columnsOf,
  INDEX_FIELDS,
  type IndexField,
  isIndexHeader,
} from './index-columns';
import { summarise } from './objects';
import type { Entry } from './rollout';
import type { Facts } from './traces';
import type { Walk } from './walk';

const MAX_ROWS = 100_000;
const MAX_BYTES = 256e6;

export interface IndexInfo {
  columns: string[];
  mapping: Columns;
}

export interface IndexRow {
  row: Json;
  facts: Facts;
  pointer?: string;
  /** Where the pointer leads, if that exists and may be read. */
  target?: { path: string; isFolder: boolean };
}

export interface Index extends IndexInfo {
  path: string;
  rows: IndexRow[];
}

export async function readTable(path: string, problems: string[], columns?: Columns): Promise<Json[]> {
  const damage: string[] = [];
  const layout = { isHeader: (names: readonly string[]) => isIndexHeader(names, columns), problems };
  const records = await readRecords(path, {
    maxBytes: MAX_BYTES,
    maxRows: MAX_ROWS,
    table: /\.(jsonl|ndjson)$/i.test(path) ? undefined : layout,
    onDamage: ({ message }) => damage.push(`${message} It was left out; copy the file again.`),
  });
  problems.push(...summarise(damage));
  return recordsOf(records.map(({ value }) => value));
}

/** A pointer starts at the index's folder or the one above. Of another machine's path, only the end can hold. */
async function follow(pointer: string, folder: string, within: string): Promise<IndexRow['target']> {
  const route = pointer.trim().replaceAll('\\', '/');
  const tail = /(?:^|\/)(by-model\/.*)/.exec(route)?.[1];
  const places = /^(\/|[a-z]:\/)/i.test(route) ? [route] : [join(folder, route), join(dirname(folder), route)];
  if (tail) places.push(join(folder, tail), join(folder, 'rollouts', tail));
  for (const place of places.filter((one) => isInside(within, one))) {
    const path = await realpath(place).catch(() => undefined);
    if (!path || !isInside(within, path) || isInside(path, folder)) continue;
    const stats = await stat(path);
    if (stats.isDirectory() || stats.isFile()) return { path, isFolder: stats.isDirectory() };
  }
  return undefined;
}

const NO_VALUE = /^(nan|none|null|n\/?a)$/i;

type Cells = Partial<Record<IndexField, string>>;

/** Whether a row with no files is a rollout's, and not one of totals, of units or of notes. */
function namesRollout(row: Json, cells: Cells, choice: Record<IndexField, string[]>, isFirst: boolean): boolean {
  const { folder, trace_id, editor, family, seed, reward } = cells;
  if (folder && /\w[/\\]\w/.test(folder)) return true;
  if ([firstFilled(Object.values(row)), folder, trace_id].some(isTotalLabel)) return false;
  if (trace_id && /\d/.test(trace_id)) return true;
  // Units stand under the header, with words where the numbers belong.
  const numbers = [seed, reward].filter((cell) => cell !== undefined && !NO_VALUE.test(cell));
  if (isFirst && numbers.length > 0 && !numbers.some((cell) => Number.isFinite(Number(cell!.replace(/,|%$/g, '')))))
    return false;
  if (trace_id ?? (family && seed)) return true;
  return (
    folder !== undefined && (choice.editor.length + choice.family.length === 0 || (editor ?? family) !== undefined)
  );
}

/** Pointers are followed only as far as they stay `within`. */
export async function readIndex(
  path: string,
  table: readonly Json[],
  { within, columns: chosen, problems, signal }: Walk & { columns?: Columns },
): Promise<Index> {
  const breathe = pacer(signal);
  const cells: Map<string, unknown>[] = [];
  for (const row of table) {
    cells.push(cellsOf(row));
    await breathe();
  }
  const choice = chooseColumns(cells, chosen, path);
  const [rows, unread, others]: [IndexRow[], string[], Json[]] = [[], [], []];
  for (const [i, row] of table.entries()) {
    await breathe();
    const cell = (field: IndexField): string | undefined =>
      textOf(...choice[field].map((column) => cells[i]!.get(column)))?.trim();
    const given: Cells = Object.fromEntries(INDEX_FIELDS.map((field) => [field, cell(field)]));
    const { folder: pointer, reward, ...rest } = given;
    const target = pointer ? await follow(pointer, dirname(path), within) : undefined;
    if (!target && choice.folder.length + choice.trace_id.length > 0 && !namesRollout(row, given, choice, i === 0)) {
      others.push(row);
      continue;
    }
    // pandas writes whole numbers with a point when their column has a gap.
    const facts = known({ ...rest, seed: rest.seed?.replace(/^(\d+)[.,]0+$/, '$1'), reward: rewardOf(reward) });
    if (reward && facts.reward === undefined && !NO_VALUE.test(reward)) unread.push(reward);
    rows.push({ row, facts, pointer, target });
  }
  if (others.length > 0)
    problems.push(
      `Left out ${plural(others.length, 'row')} of ${path} with no rollout, such as the one that starts with ${quote(firstFilled(Object.values(others[0]!)))}.`,
    );
  if (unread.length > 0)
    problems.push(
      `${path} has ${plural(unread.length, 'reward')} such as ${quote(unread[0]!)}; expected a number from 0 to 1. Mend the cells, or choose another column.`,
    );
  const mapping = known(Object.fromEntries(INDEX_FIELDS.map((field) => [field, choice[field][0]])));
  return { path, rows, columns: columnsOf(cells), mapping };
}

/** An index names the editor and effort. For the rest, a rollout's own records know better. */
function withRow(entry: Entry, { row, facts }: IndexRow): Entry {
  const hasScore = entry.parts.trace ?? entry.parts.results;
  return {
    ...entry,
    ...facts,
    ...known(entry),
    ...known({ editor: facts.editor, effort: facts.effort }),
    reward: hasScore ? entry.reward : (facts.reward ?? null),
    index_row: row,
  };
}

/** The entries with their rows, and an entry for each row that has no files. */
export function applyIndex(
  entries: readonly Entry[],
  { path, rows, columns, mapping }: Index,
  problems: string[],
): Entry[] {
  if (!mapping.folder && !mapping.trace_id) {
    problems.push(
      `No column of ${path} is named like a rollout's folder or trace id: it has ${quote(columns.join(', '), 200)}. Choose its columns under Sources, or with --columns folder=NAME.`,
    );
    return [...entries];
  }
  const byPath = groupBy(entries, (entry) => entry.path);
  const byFolder = groupBy(entries, (entry) => dirname(entry.path));
  const byTrace = groupBy(entries, (entry) => entry.trace_id ?? '');
  const rowOf = new Map<Entry, IndexRow>();
  const missing: IndexRow[] = [];
  for (const row of rows) {
    const { target, facts } = row;
    const there =
      target &&
      (byPath.get(target.path) ?? (target.isFolder ? byFolder.get(target.path) : byPath.get(dirname(target.path))));
    const named = facts.trace_id ? byTrace.get(facts.trace_id) : undefined;
    const matches =
      there && there.length > 1 && named ? there.filter((entry) => named.includes(entry)) : (there ?? named);
    if (matches?.length) for (const entry of matches) rowOf.set(entry, row);
    else missing.push(row);
  }
  if (missing.length > 0) {
    const first = missing[0]!.pointer;
    problems.push(
      `No files were found for ${plural(missing.length, 'row')} of ${path}${first ? `, such as ${quote(first, 160)}` : ''}. They are listed from the index alone. Put their folders beside it, or choose another column for the folder.`,
    );
  }
  return [
    ...entries.map((entry) => (rowOf.has(entry) ? withRow(entry, rowOf.get(entry)!) : entry)),
    ...missing.map(({ row, facts, pointer }): Entry => {
      // The cells that were read, as text, are the same in Parquet and in CSV.
      const held = markOf([pointer, facts]);
      const fingerprint = { only: pointer ? markOf(pointer) : held, holds: { row: held } };
      const name = basename(pointer?.replaceAll('\\', '/') ?? '') || (facts.trace_id ?? held);
      const placed = { ...NO_FACTS, ...placeFacts(pointer ?? ''), ...facts };
      return { id: '', fingerprint, name, path, ...placed, parts: {}, index_row: row };
    }),
  ];
}

/** What `by-model/<model>/<reasoning>/<rollout>` says. */
export function placeFacts(path: string): Facts {
  const [, editor, effort] = /^(?:.*[/\\])?by-model[/\\]([^/\\]+)[/\\]([^/\\]+)[/\\][^/\\]/.exec(path) ?? [];
  return known({ editor, effort });
}
