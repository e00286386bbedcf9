// Bundles rollouts with the pristine rows that they need, for a reviewer who has no checkpoint.
import { existsSync } from 'node:fs';
import { open, readdir, readFile, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { avoidingDevices } from '../../common/file-names';
import { isInside, realPlace } from '../../common/files';
import { plural } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import type { OpenModel } from '../../model/open';
import { checkOutside } from '../../patch/output-path';
import { namesLoadedBy } from '../../script/loaded-names';
import { loadRollout } from '../rollouts/load';
import { type Entry, fileOf, filesOf, type Line, type Rollout } from '../rollouts/rollout';
import { type AddFile, bytesIn, isZipName, writeArchive } from '../rows/archive';
import { keyOf, MissingRows } from '../rows/model-rows';
import { RecordedRows } from '../rows/recorded-rows';
import type { RowSources } from '../rows/row-sources';
import { auditRollout } from './audit';
import { callsOf, spansOf } from './calls';

/** A call on more rows than this shows none of them by name. */
const MAX_SPAN = 64;
/** Its first file, by which a zip is known to be a bundle that may be replaced. */
const MARK = 'intraweight-bundle.txt';
const NOTICE = `Rollouts exported by Intraweight. Open this bundle in its review view, or with \`intraweight audit\`.
The patches and the files under rows/ hold values of a model's weights, and stay under that model's licence.
`;

export interface Exported {
  path: string;
  rollouts: number;
  /** Those whose rows it holds. */
  models: string[];
  /** What it lacks. */
  warnings: string[];
}

export interface ExportWork extends Work {
  open?: OpenModel;
  /** What the user opened, beyond the rollouts' own files. Nothing is written in or over it. */
  sources?: readonly string[];
}

const partsOf = ({ parts }: Entry): (string | Line)[] => Object.values(parts).filter(Boolean) as (string | Line)[];

const safeName = (name: string): string =>
  avoidingDevices(
    name
      .replace(/[^\p{L}\p{N}_.@+-]+/gu, '_')
      .replace(/^\.+/, '')
      .slice(0, 80)
      .replace(/\.+$/, '') || 'rollout',
  );

async function isBundleZip(path: string): Promise<boolean> {
  const file = await open(path);
  try {
    const { buffer } = await file.read(Buffer.alloc(30 + MARK.length), 0, 30 + MARK.length, 0);
    return buffer.toString('latin1', 30) === MARK;
  } finally {
    await file.close();
  }
}

/** Refuses a place that is a source, lies in one, or holds anything but an earlier bundle. */
export async function checkBundleOutput(out: string, sources: readonly string[]): Promise<void> {
  await checkOutside(resolve(out), out);
  const place = await realPlace(resolve(out));
  for (const source of new Set(sources))
    if (isInside(await realPlace(resolve(source)), place))
      throw new UserError(
        `${out} is in or over ${source}, which is a source and is never written to. Choose another place.`,
      );
  if (!existsSync(place)) return;
  const isFree = isZipName(out)
    ? await isBundleZip(place).catch(() => false)
    : (await readdir(place).catch(() => ['a file'])).length === 0;
  if (!isFree)
    throw new UserError(
      `${out} exists and is not ${isZipName(out) ? 'an earlier bundle' : 'an empty folder'}, so it was left alone. Choose another name.`,
    );
}

/** The names of the tokens in its calls, and the rows that those name, as a timeline shows them. */
function noteCalls(rollout: Rollout, rows: RecordedRows): void {
  const calls = callsOf(rollout) ?? [];
  for (const {
    request: { token_ids: ids },
  } of calls)
    if (Array.isArray(ids)) for (const id of ids.slice(0, MAX_SPAN)) if (Number.isInteger(id)) rows.token(id as number);
  for (const { tensor: name, from, to } of Object.values(spansOf(calls)).flat()) {
    const tensor = rows.tensors.find(({ aliases, spellings }) => aliases.includes(name) || spellings?.includes(name));
    if (!tensor?.tokens || !Number.isInteger(from) || from < 0 || to > tensor.shape[0]! || to - from > MAX_SPAN)
      continue;
    for (let row = from; row < to; row++) {
      rows.token(row);
      try {
        rows.readRows(tensor, row, 1);
      } catch (error) {
        if (!(error instanceof MissingRows)) throw error;
      }
    }
  }
}

async function addFiles(entry: Entry, folder: string, add: AddFile): Promise<void> {
  const { script, trace } = entry.parts;
  const beside = script ? await readdir(dirname(script), { withFileTypes: true }) : [];
  const loaded = namesLoadedBy(script ? await readFile(script, 'utf8') : '');
  const data = beside
    .filter((file) => file.isFile() && (file.name.endsWith('.npy') || loaded.has(file.name)))
    .map(({ name }) => join(dirname(script!), name));
  const parts = [...partsOf(entry), ...data];
  // A trace from another folder may have the name of one of the rollout's own files.
  const isApart =
    parts.length > 1 && parts.every((part) => part === trace || dirname(fileOf(part)) !== dirname(trace?.path ?? ''));
  const names = new Set<string>();
  for (const part of new Set(parts)) {
    let name = basename(fileOf(part)).replaceAll('\\', '_');
    while (names.has(name.toLowerCase())) name = `_${name}`;
    names.add(name.toLowerCase());
    const isWhole = typeof part === 'string' || (await stat(part.path)).size <= part.length + 2;
    const content = isWhole ? bytesIn(fileOf(part)) : bytesIn(part.path, part.offset, part.length);
    await add(`${part === trace && isApart ? 'traces' : 'rollouts'}/${folder}/${name}`, content);
  }
}

/** What an index, a protocol or a folder's name said of it, which its own files may not. */
const indexRow = (
  { trace_id, editor, effort, family, seed, model_id, revision, reward, index_row }: Entry,
  folder: string,
) => ({
  rollout_dir: `rollouts/${folder}`,
  trace_id,
  editor_model: editor,
  reasoning_effort: effort,
  family,
  parameter_seed: seed,
  target_model_id: model_id,
  revision,
  reward,
  source_row: index_row,
});

export async function exportBundle(
  entries: readonly Entry[],
  rowSources: RowSources,
  out: string,
  work: ExportWork = {},
): Promise<Exported> {
  const { signal, onProgress, open: model, sources = [] } = work;
  const held = entries.filter((entry) => partsOf(entry).length > 0 && filesOf(entry).every(existsSync));
  if (held.length === 0) throw new UserError('There is no rollout with files to export. Import some first.');
  const own = held.flatMap((entry) => [entry.path, ...filesOf(entry)]);
  await checkBundleOutput(out, [...sources, ...own, ...(model ? [model.checkpoint.folder] : [])]);

  const [breathe, models, folders] = [pacer(signal), new Map<string, RecordedRows>(), new Map<string, object>()];
  let bare = 0;
  await writeArchive(resolve(out), breathe, async (add) => {
    await add(MARK, [Buffer.from(NOTICE)]);
    for (const [done, entry] of held.entries()) {
      onProgress?.({ label: 'Exporting', done, total: held.length, unit: 'items' });
      const source = await rowSources.rowsFor(entry, model);
      const rows = source && (models.get(keyOf(source.identity)) ?? new RecordedRows(source));
      if (rows) {
        models.set(keyOf(rows.identity), rows);
        const rollout = await loadRollout(entry);
        noteCalls(rollout, rows);
        if ((await auditRollout(rollout, rows, { signal })).rows === 'none' && entry.parts.patch) bare++;
      } else if (entry.parts.patch) bare++;
      const name = safeName(entry.name);
      const folder = folders.has(name.toLowerCase()) ? `${name}-${safeName(entry.id)}` : name;
      folders.set(folder.toLowerCase(), indexRow(entry, folder));
      await addFiles(entry, folder, add);
    }
    for (const [key, rows] of models)
      await add(`rows/${safeName(key.slice(key.lastIndexOf('/') + 1))}.safetensors`, [await rows.serialize(breathe)]);
    if (
      held.some(
        ({ index_row, effort, editor, parts }) => index_row ?? effort ?? (editor && !parts.transcript && !parts.trace),
      )
    ) {
      const plain = (_: string, value: unknown): unknown => (typeof value === 'bigint' ? String(value) : value);
      await add(
        'index.jsonl',
        [...folders.values()].map((row) => Buffer.from(`${JSON.stringify(row, plain)}\n`)),
      );
    }
  });
  const warnings = [
    bare > 0 &&
      `The bundle has no pristine rows for ${plural(bare, 'patch', 'patches')}. Export again where the model is at hand.`,
    held.length < entries.length && `Left out: ${plural(entries.length - held.length, 'rollout')} with missing files.`,
  ].filter((warning) => warning !== false);
  return { path: resolve(out), rollouts: held.length, models: [...models.keys()], warnings };
}
