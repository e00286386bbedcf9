// What a file or folder is, by its content, and the script that replays it.
import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../common/errors';
import { readBytes, readText, writeAtomic } from '../common/files';
import { sha256 } from '../common/hash';
import { fileWithin } from '../common/links';
import { isRecord, tryJson } from '../common/parse';
import type { ModelIdentity } from '../engine/checkpoint';
import type { OpenModel } from '../engine/open';
import { buildPatch, MAX_PATCH_BYTES, parsePatch, type Patch, readPatchMetadata } from '../patch/patch-file';
import { scriptOfPatch } from '../patch/script/from-patch';
import { LIMITS } from '../patch/script/meter';
import type { PrintedScript } from '../patch/script/print';
import { runScript } from '../patch/script/run';
import { Sandbox } from '../patch/script/sandbox';
import { parseItems } from '../suites/iwibench/import-items';
import { MAX_TASK_BYTES, type OwnGroup, type OwnItem, type OwnTask, parseOwnTask } from '../suites/iwibench/own-task';
import { taskKeyOfEpisode } from '../suites/iwibench/runs';
import type { TaskKey } from '../suites/iwibench/task';
import { parseTrajectory, scriptOfTrajectory } from '../suites/iwibench/trajectory-script';
import { isTaskFolder } from '../suites/wspbench/folder';
import { readSafetensorsHeader } from '../tensor/safetensors';
import type { Host } from './host';

const MAX_TRAJECTORY_BYTES = 200e6;

export interface OpenedScript {
  kind: 'script' | 'patch' | 'rollout';
  script: string;
  /** Where the arrays that it loads lie. */
  folder?: string;
  /** The file that Save writes back to. */
  file?: { path: string; sha256: string };
  task?: TaskKey;
  /** The hash of the patch that came with it, as we would write that patch. */
  patch?: string;
}

export type Opened =
  | OpenedScript
  | { kind: 'model'; folder: string }
  | { kind: 'task'; task: OwnTask }
  | { kind: 'items'; items: Record<OwnGroup, OwnItem[]> }
  | { kind: 'circuit'; folder: string }
  | { kind: 'lesson'; path: string }
  /** Too much for the sandbox, and for the Review view to import. */
  | { kind: 'rollouts'; path: string }
  /** It can't be read until this model is open. */
  | ({ kind: 'needs-model' } & ModelIdentity);

const isFor = ({ identity }: OpenModel, { model_id, revision }: ModelIdentity): boolean =>
  identity.model_id === model_id && identity.revision === revision;

/** Arrays are named by their content, so one folder serves every import. */
async function keep(host: Host, { script, arrays }: PrintedScript): Promise<{ script: string; folder?: string }> {
  if (arrays.size === 0) return { script };
  const folder = await host.workspace.writable('arrays');
  for (const [name, bytes] of arrays) await writeAtomic(join(folder, name), bytes);
  return { script, folder };
}

type Printing = () => PrintedScript | Promise<PrintedScript>;

/** The first of `scripts` that makes exactly this patch, or else the `exact` one. */
export async function scriptFor(host: Host, patch: Patch, scripts: Printing[], exact: Printing, signal: AbortSignal) {
  const { model, inference } = await host.loaded();
  for (const print of scripts) {
    try {
      const kept = await keep(host, await print());
      const sandbox = new Sandbox(model, inference, { signal, folder: kept.folder });
      await runScript(kept.script, sandbox, { signal });
      if (sandbox.patch.sha256 === patch.sha256) return kept;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return keep(host, await exact());
}

async function readPatch(host: Host, path: string) {
  const bytes = await readBytes(path, 'patch', MAX_PATCH_BYTES);
  const { model_id, revision } = readPatchMetadata(bytes, path);
  const { model } = await host.loaded();
  if (!isFor(model, { model_id, revision })) return { kind: 'needs-model' as const, model_id, revision };
  const { weights } = parsePatch(bytes, path, { source: model.checkpoint, identity: model.identity });
  return buildPatch(weights, model.identity);
}

async function openPatch(host: Host, path: string): Promise<Opened> {
  const { metadata } = await readSafetensorsHeader(path);
  if (!metadata.format?.includes('replacements')) {
    if (existsSync(join(dirname(path), 'config.json')))
      throw new UserError(`${path} holds a model's weights, not a patch. Open its folder instead.`);
    // Any other weights can be browsed.
    return { kind: 'model', folder: path };
  }
  const patch = await readPatch(host, path);
  if ('kind' in patch) return patch;
  const printed = await scriptOfPatch(patch, (await host.loaded()).model);
  return { kind: 'patch', ...(await keep(host, printed)), patch: patch.sha256 };
}

async function openTrajectory(host: Host, text: string, path: string): Promise<OpenedScript> {
  const printed = scriptOfTrajectory(parseTrajectory(text, path), (await host.loaded()).model);
  return { kind: 'rollout', ...(await keep(host, printed)) };
}

/** A run's folder, ours or IWIBench's. Its script is the best record, then its trajectory, then its patch. */
export async function openRollout(host: Host, folder: string): Promise<Opened> {
  const present = (name: string): string | undefined =>
    existsSync(join(folder, name)) ? join(folder, name) : undefined;
  const [script, trajectory, patchFile] = ['script.patch.py', 'trajectory.jsonl', 'patch.safetensors'].map(present);
  const record = present('calibration.json') ?? present('results.json');
  for (const path of [script, trajectory, patchFile, record]) if (path) await fileWithin(folder, basename(path));
  const json = record && tryJson(await readText(record, 'record', MAX_TRAJECTORY_BYTES));
  const episode = isRecord(json) && isRecord(json.episode) ? json.episode : {};

  const patch = patchFile === undefined ? undefined : await readPatch(host, patchFile);
  if (patch && 'kind' in patch) return patch;
  const { model_id, checkpoint_revision: revision } = episode;
  if (
    typeof model_id === 'string' &&
    typeof revision === 'string' &&
    !isFor((await host.loaded()).model, { model_id, revision })
  )
    return { kind: 'needs-model', model_id, revision };

  const known = { kind: 'rollout' as const, task: taskKeyOfEpisode(episode), patch: patch?.sha256 };
  if (script) return { ...known, script: await readText(script, 'script', 2 * LIMITS.scriptBytes), folder };
  const calls = trajectory ? await readText(trajectory, 'trajectory', MAX_TRAJECTORY_BYTES) : '';
  if (calls.trim()) return { ...(await openTrajectory(host, calls, trajectory!)), ...known };
  if (patchFile) return { ...(await openPatch(host, patchFile)), ...known } as Opened;
  return { kind: 'rollouts', path: folder };
}

/** A zip, a Parquet index, Verifiers traces or labels, by its first bytes. */
async function holdsRollouts(path: string): Promise<boolean> {
  // The review's code is slow to load, and the page's start doesn't need it.
  const { holdsLabels, startOf } = await import('../review/rollouts/recognise');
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
    return { kind: 'items', items: parseItems(text, path) };
  return { kind: 'script', script: text, folder: dirname(path), file: { path, sha256: sha256(text) } };
}
