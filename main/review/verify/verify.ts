// Both checks of a rollout: its calls against its patch, and its patch against its reward.
import type { Work } from '../../common/work';
import type { OpenModel } from '../../model/open';
import type { Bench } from '../../benches/iwibench/bench';
import type { Entry, Rollout } from '../rollouts/rollout';
import { rebuild, type Rebuilt } from './rebuild';
import { notComparable, regradable, regrade, type RewardVerdict } from './regrade';
import { cannotTell, weightsVerdict, type WeightsVerdict } from './weights-verdict';

export interface Verification {
  weights: WeightsVerdict;
  /** Absent where no new grade was asked for. */
  reward?: RewardVerdict;
}

/** A record that names no revision is taken to be for the open one. */
export const isFor = ({ model_id, revision }: Entry, { identity }: OpenModel): boolean =>
  model_id === identity.model_id && (revision ?? identity.revision) === identity.revision;

export const withoutModel = (reason: string, options: { regrade: boolean }): Verification => ({
  weights: cannotTell(reason),
  ...(options.regrade && { reward: notComparable(reason) }),
});

interface Options extends Work {
  regrade: boolean;
  rebuilt?: Rebuilt;
}

export async function verify(rollout: Rollout, bench: Bench, options: Options): Promise<Verification> {
  const { model, inference } = bench;
  const { entry } = rollout;
  const work = { signal: options.signal, onProgress: options.onProgress };
  if (!isFor(entry, model))
    return withoutModel(
      entry.model_id === null
        ? "It doesn't name its model."
        : `It was made for ${entry.model_id}@${entry.revision ?? 'any'}, which isn't the open model.`,
      options,
    );
  const rebuilt = options.rebuilt ?? (await rebuild(rollout, { model, inference, ...work }));
  const weights = weightsVerdict(rollout, rebuilt, model);
  if (!options.regrade) return { weights };
  const run = await regradable(rollout);
  if (typeof run === 'string') return { weights, reward: notComparable(run) };
  if (typeof rebuilt.submitted === 'string') return { weights, reward: notComparable(rebuilt.submitted) };
  return { weights, reward: await regrade(rollout, run, rebuilt.submitted, bench, work) };
}
