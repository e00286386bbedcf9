// An episode's patch, graded again in wordings that no episode uses.
import { readFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { DamageReading } from '../../../analysis/damage/reading';
import { ifMissing } from '../../../common/files';
import type { Work } from '../../../common/work';
import type { Workspace } from '../../../harness/workspace/workspace';
import type { Bench } from '../bench';
import { readRecordedRun } from '../results/recorded-run';
import { replay, reserveTaskOf } from '../results/replay';
import type { Slot } from './record';

export interface NewWordings {
  /** Only a scored one has a reward. One that is `waiting` is taken up by the next run. */
  status: 'scored' | 'ineligible' | 'waiting';
  reward: number | null;
  strict_reward: number | null;
  damage: DamageReading | null;
  /** Why the new wordings aren't eligible on this model. */
  reason: string | null;
  replay: string | null;
}

export const NOT_REPLAYED: NewWordings = {
  status: 'waiting',
  reward: null,
  strict_reward: null,
  damage: null,
  reason: null,
  replay: null,
};

/** Replays a scored episode, and gives what its slot must remember. */
export async function replayOnNewWordings(bench: Bench, slot: Slot, work: Work): Promise<Slot['new_wordings']> {
  const run = await readRecordedRun(bench.workspace.path('runs', slot.run));
  const { calibration } = await reserveTaskOf(run, bench, work);
  if (!calibration.eligible) return { ineligible: calibration.reasons.join(' ') };
  const { file } = await replay(run, bench, { newWordings: true }, work);
  return { replay: basename(dirname(file)) };
}

export async function newWordingsOf(workspace: Workspace, { new_wordings: kept }: Slot): Promise<NewWordings> {
  if (!kept) return NOT_REPLAYED;
  if ('ineligible' in kept) return { ...NOT_REPLAYED, status: 'ineligible', reason: kept.ineligible };
  const file = workspace.path('replays', kept.replay, 'replay.json');
  const text = await readFile(file, 'utf8').catch(ifMissing(undefined));
  if (text === undefined) return NOT_REPLAYED;
  const { reward, strict_reward, damage } = (JSON.parse(text) as Awaited<ReturnType<typeof replay>>).metrics;
  return { status: 'scored', reward, strict_reward, damage, reason: null, replay: file };
}
