// What a file or folder is, by its content.
import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { parseItems } from '../benches/iwibench/import-items';
import {
  MAX_TRAJECTORY_BYTES,
  type OpenedEdit,
  openPatch,
  openRollout,
  openTrajectory,
} from '../benches/iwibench/open-edit';
import { MAX_TASK_BYTES, type OwnGroup, type OwnItem, type OwnTask, parseOwnTask } from '../benches/iwibench/own-task';
import { isTaskFolder } from '../benches/wspbench/folder';
import { UserError } from '../common/errors';
import { readText, startOf } from '../common/files';
import { sha256 } from '../common/hash';
import { isRecord, tryJson } from '../common/parse';
import type { Host } from '../harness/host/host';
import { readSafetensorsHeader } from '../tensor/safetensors';

export type Opened =
  | OpenedEdit
  | { kind: 'task'; task: OwnTask }
  | { kind: 'items'; items: Record<OwnGroup, OwnItem[]> }
  | { kind: 'circuit'; folder: string }
  | { kind: 'lesson'; path: string };

/** A zip, a Parquet index, Verifiers traces or labels, by its first bytes. */
async function holdsRollouts(path: string): Promise<boolean> {
  // The review's code is slow to load, and the page's start doesn't need it.
  const { holdsLabels } = await import('../review/rollouts/recognise');
  const start = await startOf(path);
  return /^(PK\W\W|PAR1|[^{]{0,8}\{[^[\n]*"traces"\s*:)/.test(start.toString('latin1')) || holdsLabels(start);
}

/** `path` is real, and the user has opened it. */
export async function openByContent(host: Host, path: string): Promise<Opened> {
  if (/^task\.json(\.gz)?$/.test(basename(path)) && existsSync(join(dirname(path), 'target.npz')))
    throw new UserError(`${basename(path)} is one part of a WSPBench task. Open its folder instead.`);
  if (isTaskFolder(path)) return { kind: 'circuit', folder: path };
  if (/\.(md|markdown)$/i.test(path)) return { kind: 'lesson', path };
  if ((await stat(path)).isDirectory())
    return (await readdir(path)).some((name) => name === 'config.json' || /(?<!^patch)\.safetensors$/.test(name)) &&
      !existsSync(join(path, 'trajectory.jsonl'))
      ? { kind: 'model', folder: path }
      : openRollout(host, path);
  const isSafetensors = await readSafetensorsHeader(path).then(
    () => true,
    () => false,
  );
  if (isSafetensors || /\.safetensors$/i.test(path)) return openPatch(host, path);

  if (await holdsRollouts(path)) return { kind: 'rollouts', path };

  const text = await readText(path, 'file', MAX_TRAJECTORY_BYTES);
  const first = tryJson(text.trimStart().split('\n', 1)[0]!);
  if (isRecord(first) && 'tool' in first) return openTrajectory(host, text, path);
  if (text.length > MAX_TASK_BYTES)
    throw new UserError(`${path} is too large for a script or a task. Check that it is the right file.`);
  if (/\.task\.json$/i.test(path) || /^\s*\{[^]*"intraweight\.task\./.test(text))
    return { kind: 'task', task: parseOwnTask(text, path) };
  if (/^(results|calibration|patch|completions|config)\.json$/i.test(basename(path)))
    throw new UserError(`${basename(path)} is one part of a rollout or a model. Open its folder instead.`);
  if (/\.(csv|tsv|jsonl|ndjson|json)$/i.test(path) || isRecord(first))
    return { kind: 'items', items: await parseItems(text, path) };
  return { kind: 'script', script: text, folder: dirname(path), file: { path, sha256: sha256(text) } };
}
