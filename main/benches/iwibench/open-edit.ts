// A patch, a trajectory or a run folder, as a script that replays it.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../common/errors';
import { readBytes, readText, writeAtomic } from '../../common/files';
import { fileWithin } from '../../common/links';
import { isRecord, tryJson } from '../../common/parse';
import { parseTrajectory, scriptOfTrajectory } from '../../episode/trajectory-script';
import type { Host } from '../../harness/host/host';
import type { ModelIdentity } from '../../model/checkpoint';
import type { OpenModel } from '../../model/open';
import { modelOfPatch, parseAnyPatch } from '../../patch/compact/read';
import { buildPatch, COMPACT_FORMAT, MAX_PATCH_BYTES, type Patch } from '../../patch/patch-file';
import { scriptOfPatch } from '../../script/from-patch';
import { LIMITS } from '../../script/meter';
import type { PrintedScript } from '../../script/print';
import { runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';
import { readSafetensorsHeader } from '../../tensor/safetensors';
import { taskKeyOfEpisode } from './runs';
import type { TaskKey } from './task';

export const MAX_TRAJECTORY_BYTES = 200e6;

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

export type OpenedEdit =
  | OpenedScript
  | { kind: 'model'; folder: string }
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
  const { model_id, revision } = modelOfPatch(bytes, path);
  const { model } = await host.loaded();
  if (!isFor(model, { model_id, revision })) return { kind: 'needs-model' as const, model_id, revision };
  const { weights } = parseAnyPatch(bytes, path, { source: model.checkpoint, identity: model.identity });
  return buildPatch(weights, model.identity);
}

export async function openPatch(host: Host, path: string): Promise<OpenedEdit> {
  const { metadata } = await readSafetensorsHeader(path);
  if (!metadata.format?.includes('replacements') && metadata.format !== COMPACT_FORMAT) {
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

export async function openTrajectory(host: Host, text: string, path: string): Promise<OpenedScript> {
  const printed = scriptOfTrajectory(await parseTrajectory(text, path), (await host.loaded()).model);
  return { kind: 'rollout', ...(await keep(host, printed)) };
}

/** A run's folder, ours or IWIBench's. Its script is the best record, then its trajectory, then its patch. */
export async function openRollout(host: Host, folder: string): Promise<OpenedEdit> {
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
  if (patchFile) return { ...(await openPatch(host, patchFile)), ...known } as OpenedEdit;
  return { kind: 'rollouts', path: folder };
}
