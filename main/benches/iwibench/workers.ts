// What a bench may hand to other machines.
import type { DamageReading } from '../../analysis/damage/reading';
import type { Work } from '../../common/work';
import type { RuntimeInfo } from '../../compute/runtime';
import type { PatchOnDisk } from '../../infer/processes/grader-main';
import type { Completions, Episode } from './episode';
import type { TaskKey } from './task';

/** Who computed something, and on what. */
export type WorkerInfo = RuntimeInfo & { worker: string };

export interface Answers {
  base: Completions;
  edited: Completions;
  damage: DamageReading;
  pid: number | undefined;
  by?: WorkerInfo;
}

/** What an earlier grade of the same patch found. */
export type Known = Pick<Answers, 'base' | 'edited'> & Partial<Pick<Answers, 'damage'>>;

/** The pristine answers behind a calibration, by item. */
export interface Calibrated {
  outputs: Completions;
  by: WorkerInfo;
}

export interface Workers {
  calibrate(key: TaskKey, work: Work): Promise<Calibrated>;
  /** If it is stored here. */
  known(key: TaskKey): Promise<Calibrated | undefined>;
  answer(episode: Episode, patch: PatchOnDisk, work: Work): Promise<Answers>;
}
