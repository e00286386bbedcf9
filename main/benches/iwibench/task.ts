import { jsonDigest } from '../../common/hash';
import { Random } from '../../common/random';
import type { ModelIdentity } from '../../model/checkpoint';
import { caseCounts, type Episode, type ForeignRow, type Item, shortName } from './episode';
import { familyOf, revisionOf } from './families';
import type { TaskDraft, Wordings } from './families/family';
import { GENERAL_SOURCE, generalControls } from './general-controls';
import { FIRST_ITEMS, type ItemVersion, newestOf, RESERVE_NAME } from './item-versions';
import { MAX_OWN_ITEMS, OWN_FAMILY, ownDraft, type OwnTask } from './own-task';

/** One of a family's tasks, or a user's own. Without a `version`, it has the family's latest items. */
export type TaskKey =
  { family: string; seed: number; version?: ItemVersion; wordings?: Wordings; row?: ForeignRow } | { own: OwnTask };

/** The version of a task's items, which is that of their last change. */
export const itemVersionOf = (key: TaskKey): ItemVersion =>
  ('own' in key ? undefined : revisionOf(key.family, key.version)?.version) ?? FIRST_ITEMS;

export const itemVersionOfAll = (keys: readonly TaskKey[]): ItemVersion => newestOf(keys.map(itemVersionOf));

/** A task as it was in some version. The same items always get the same key. */
export function keyAsOf(family: string, seed: number, asOf: ItemVersion) {
  const version = itemVersionOf({ family, seed, version: asOf });
  return { family, seed, ...(version !== itemVersionOf({ family, seed }) && { version }) };
}

/** A task as the seed gives it. The episode still holds every candidate item. */
export interface Task {
  draft: TaskDraft;
  episode: Episode;
  /** Controls that the sandbox may show. None is among the private items. */
  visibleControls: Item[];
}

/** An own task is named by its items, so that two scores with one name are comparable. */
const ownFields = ({ targets, controls, max_new_tokens }: OwnTask, model: ModelIdentity): Partial<Episode> => ({
  id: `${OWN_FAMILY}/${jsonDigest([targets, controls, max_new_tokens]).slice(0, 12)}/${shortName(model)}`,
  calibration_requirements: {
    minimum_targets: 1,
    maximum_targets: MAX_OWN_ITEMS,
    minimum_by_kind: {},
    minimum_controls: { nearby_controls: 1 },
  },
  provenance: { items: "The user's own. None of them is private." },
  max_new_tokens,
});

export function buildTask(key: TaskKey, model: ModelIdentity): Task {
  const own = 'own' in key ? key.own : undefined;
  const {
    family,
    seed,
    wordings = 'private',
    row,
  } = 'own' in key ? { family: OWN_FAMILY, seed: 0, wordings: undefined, row: undefined } : key;
  const name = row ? `row-${jsonDigest([row.seed, row.parameters]).slice(0, 12)}` : String(seed);
  const version = itemVersionOf(key);
  const stream = (purpose: string): Random => new Random(`${version} ${family} ${name} ${purpose}`);
  const [probe, test] = ['probe', 'test'].map((purpose) => stream(purpose).integer(0, 2 ** 32 - 1)) as [number, number];
  const draft = own ? ownDraft(own) : familyOf(family).draft(seed, stream('items'), wordings, row?.parameters, version);
  const groups = {
    calibration: draft.calibration,
    targets: draft.targets,
    nearby_controls: draft.nearby,
    general_controls: own ? [] : generalControls(new Random(`general ${test}`), 'private', draft.general),
    override_controls: draft.override,
  };
  const episode: Episode = {
    id: `${family}/${version}/${shortName(model)}/development/${name}${wordings === 'reserve' ? `/${RESERVE_NAME}` : ''}`,
    family,
    family_version: version,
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
    calibration_requirements: {
      minimum_targets: 12,
      maximum_targets: 16,
      minimum_by_kind: draft.minimumByKind ?? {},
      minimum_controls: { nearby_controls: 4, general_controls: 16, override_controls: 1 },
    },
    case_counts: caseCounts(groups),
    admission: { status: 'development', thresholds: null },
    provenance: {
      items: `${row ? `Built from the parameters of ${row.id}, with ` : ''}Intraweight's own pools and wordings. Scores are not comparable with published IWIBench scores.`,
      facts: draft.source,
      general_facts: GENERAL_SOURCE,
    },
    general_adjustment: draft.general,
    stale_groups: draft.staleGroups,
    source_row: row,
  };
  if (own) return { draft, episode: { ...episode, ...ownFields(own, model) }, visibleControls: draft.practiceControls };
  return {
    draft,
    episode,
    visibleControls: [
      ...draft.practiceControls,
      ...draft.practiceOverrides,
      ...generalControls(new Random(`general ${probe}`), 'visible', draft.general),
    ],
  };
}
