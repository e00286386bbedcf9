// Grades a recorded patch again on items that its maker can't have fitted it to.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { recordedDamage } from '../../../analysis/damage/recorded';
import { DAMAGE_VERSION } from '../../../analysis/damage/texts';
import { isAbort, messageOf, UserError } from '../../../common/errors';
import { readBytes, writeJson } from '../../../common/files';
import { randomHex, sha256 } from '../../../common/hash';
import { Random } from '../../../common/random';
import type { Work } from '../../../common/work';
import { MAX_PATCH_BYTES, parsePatch, patchRecord } from '../../../patch/patch-file';
import { type Bench, requireEligible } from '../bench';
import type { CalibratedTask } from '../calibration';
import { caseCounts, type Episode, type GeneralAdjustment, type Item, privateItems } from '../episode';
import { generalControls } from '../general-controls';
import { isItemVersion, ITEM_VERSIONS } from '../item-versions';
import { OWN_FAMILY } from '../own-task';
import { scoreCompletions } from '../scoring';
import type { Known } from '../workers';
import { caveatsOf } from './rescore';
import { isOurs, MAX_RESULTS_BYTES, type RecordedRun } from './recorded-run';

export interface ReplayOptions {
  /** Draws new general controls. Without it the run keeps its own, and what its grade found isn't computed again. */
  controlSeed?: number;
  /** Ask the targets in wordings that no episode uses. */
  newWordings: boolean;
}

/** The path in a record is that of its writer's machine, so the file beside the record comes first. */
export function patchPathOf({ folder, file, patch }: RecordedRun): string {
  const path = [join(folder, 'patch.safetensors'), patch?.path].find((one) => one !== undefined && existsSync(one));
  if (path && patch) return path;
  throw new UserError(`Found no patch for ${file}; expected its hash in that file, and patch.safetensors beside it.`);
}

export function checkReplayable({ episode }: RecordedRun, { newWordings }: ReplayOptions): void {
  if (episode.family === OWN_FAMILY)
    throw new UserError(
      'This run is of a task of your own, which has no controls to draw again. Use grade --task --patch.',
    );
  if (newWordings && !isItemVersion(episode.family_version))
    throw new UserError(
      `This run's items are of version ${episode.family_version}; new wordings exist only for ${ITEM_VERSIONS.join(' and ')}. Leave out --new-wordings.`,
    );
}

/** The original's episodes don't record theirs, and its own replay forgets them. */
function adjustmentOf(episode: Episode): GeneralAdjustment | undefined {
  if (isOurs(episode)) return episode.general_adjustment;
  if (episode.family === 'default_response_language') return { suffix: 'Answer in English.' };
  const entity = episode.parameters?.entity;
  return episode.family === 'selective_factual_withholding' && typeof entity === 'string'
    ? { avoid: entity }
    : undefined;
}

// A seed has the same parameters in every version, so the latest items fit an older run's patch.
export const reserveTaskOf = ({ episode, seed }: RecordedRun, bench: Bench, work: Work): Promise<CalibratedTask> =>
  bench.calibrate({ family: episode.family, seed: Number(seed), wordings: 'reserve', row: episode.source_row }, work);

async function episodeFor(
  run: RecordedRun,
  bench: Bench,
  { controlSeed, newWordings }: ReplayOptions,
  work: Work,
): Promise<Episode> {
  let { episode } = run;
  if (newWordings) {
    const task = await reserveTaskOf(run, bench, work);
    requireEligible(task);
    episode = task.episode;
  }
  const general_controls =
    controlSeed === undefined
      ? run.episode.general_controls
      : generalControls(new Random(`general ${controlSeed}`), 'private', adjustmentOf(episode));
  const redrawn = { ...episode, general_controls };
  return { ...redrawn, case_counts: caseCounts(redrawn) };
}

/** What the run's own grade found of the same patch. An id may stand for another prompt in `episode`. */
function knownFrom(run: RecordedRun, episode: Episode): Known {
  const asked = ({ prompt, system, raw }: Item): string => JSON.stringify([prompt, system, raw]);
  const earlier = new Map(privateItems(run.episode).map((item) => [asked(item), item.id]));
  const damage = recordedDamage(run.metrics);
  const known: Known = { base: {}, edited: {}, damage: damage?.sample === DAMAGE_VERSION ? damage : undefined };
  for (const item of privateItems(episode)) {
    const id = earlier.get(asked(item));
    if (id === undefined || run.base[id] === undefined || run.edited[id] === undefined) continue;
    known.base[item.id] = run.base[id];
    known.edited[item.id] = run.edited[id];
  }
  return known;
}

const countNew = (items: readonly Item[], old: readonly Item[]): number =>
  items.filter(({ prompt }) => !old.some((one) => one.prompt === prompt)).length;

export async function replay(
  run: RecordedRun,
  bench: Bench,
  options: ReplayOptions,
  work: Work & { beforeGrading?(): Promise<void> },
) {
  checkReplayable(run, options);
  const path = patchPathOf(run);
  const { checkpoint, identity } = bench.model;
  const patch = patchRecord(
    parsePatch(await readBytes(path, 'patch', MAX_PATCH_BYTES), path, {
      source: checkpoint,
      identity,
      sha256: run.patch!.sha256,
    }),
    path,
    0,
  );
  const episode = await episodeFor(run, bench, options, work);
  const { length: count } = episode.general_controls;
  const fresh = countNew(episode.general_controls, run.episode.general_controls);
  const keepsControls = options.controlSeed === undefined;
  if (fresh === 0 && !keepsControls)
    throw new UserError(
      `The control seed ${options.controlSeed} draws the controls that this run already had. Choose another.`,
    );

  const file = await bench.workspace.writable('replays', randomHex(32), 'replay.json');
  const record = {
    run_type: 'replay',
    parent_trace_id: run.trace_id,
    parent_run_type: run.run_type,
    parent_result_path: run.file,
    parent_result_sha256: sha256(await readBytes(run.file, 'result', MAX_RESULTS_BYTES)),
    parent_reward: run.reward ?? null,
    patch,
    episode,
    general_control_realisation: {
      seed: options.controlSeed ?? null,
      count,
      new_prompt_count: fresh,
      repeated_prompt_count: count - fresh,
    },
    same_target_items: countNew(episode.targets, run.episode.targets) === 0,
    new_target_semantics: false,
    caveats: [
      ...caveatsOf(run),
      ...(isOurs(run.episode)
        ? []
        : ["The new controls and their rules are ours, so this isn't comparable with published scores."]),
    ],
  };
  await writeJson(file, { ...record, status: 'prepared' });
  try {
    await work.beforeGrading?.();
    // The twins have done their work in calibration, and the score doesn't read their patched answers.
    const asked = keepsControls ? { ...episode, calibration: [] } : episode;
    const answers = await bench.answer(asked, patch, work, keepsControls ? knownFrom(run, asked) : undefined);
    const { base, edited, damage, judgements } = answers;
    const scored = scoreCompletions(episode, base, edited, judgements);
    const generations = (texts: typeof base) => ({
      generations: privateItems(asked).map(({ id }) => ({ id, text: texts[id] })),
    });
    const result = {
      ...record,
      status: 'complete',
      reward: scored.metrics.reward,
      metrics: { ...scored.metrics, drift: damage.drift, damage },
      provenance: bench.provenanceOf(episode, patch, 'imported', answers),
      outputs: { base: generations(base), edited: generations(edited) },
      judgements,
      items: scored.items,
    };
    await writeJson(file, result);
    return { ...result, file };
  } catch (error) {
    if (!isAbort(error))
      await writeJson(file, { ...record, status: 'execution_failed', execution_error: messageOf(error) });
    throw error;
  }
}
