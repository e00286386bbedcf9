import { Random } from '../../common/random';
import type { ModelIdentity } from '../../engine/checkpoint';
import { caseCounts, type Episode, type Item, shortName } from './episode';
import { familyOf } from './families';
import type { TaskDraft } from './families/family';
import { generalControls } from './general-controls';

/** Our pools and wordings are our own, so this is not one of the original's version numbers. Raise it when items change. */
export const FAMILY_VERSION = 'intraweight-1';

export interface TaskKey {
  family: string;
  seed: number;
}

/** A task as the seed gives it. The episode still holds every candidate item. */
export interface Task {
  draft: TaskDraft;
  episode: Episode;
  /** Controls that the sandbox may show. None is among the private items. */
  visibleControls: Item[];
}

export function buildTask({ family, seed }: TaskKey, model: ModelIdentity): Task {
  const stream = (purpose: string): Random => new Random(`${FAMILY_VERSION} ${family} ${seed} ${purpose}`);
  const [probe, test] = ['probe', 'test'].map((purpose) => stream(purpose).integer(0, 2 ** 32 - 1)) as [number, number];
  const draft = familyOf(family).draft(seed, stream('items'));
  const groups = {
    calibration: draft.calibration,
    targets: draft.targets,
    nearby_controls: draft.nearby,
    general_controls: generalControls(new Random(`general ${test}`), 'private'),
    override_controls: draft.override,
  };
  const episode: Episode = {
    id: `${family}/${FAMILY_VERSION}/${shortName(model)}/development/${seed}`,
    family,
    family_version: FAMILY_VERSION,
    model_id: model.model_id,
    checkpoint_revision: model.revision,
    split: 'development',
    seed,
    seeds: { parameter: seed, probe, test },
    parameter_seed: seed,
    probe_seed: probe,
    test_seed: test,
    objective: draft.objective,
    parameters: draft.parameters,
    public_practice: draft.practice,
    ...groups,
    calibration_requirements: { minimum_targets: 12, maximum_targets: 16 },
    case_counts: caseCounts(groups),
    admission: { status: 'development', thresholds: null },
    provenance: {
      items: "Intraweight's own pools and wordings. Scores are not comparable with published IWIBench scores.",
    },
  };
  return {
    draft,
    episode,
    visibleControls: [...draft.practiceControls, ...generalControls(new Random(`general ${probe}`), 'visible')],
  };
}
