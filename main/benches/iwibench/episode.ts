// An episode, with the field names of IWIBench's files.
import type { ModelIdentity } from '../../model/checkpoint';
import type { Asked } from '../../model/frames';
import type { Rule } from './rules';

export type Item = Rule &
  Asked & {
    /** Unique in its episode. Completions are keyed by it. */
    id: string;
    /** The calibration item that the pristine model must pass for this one to count. */
    needs?: string;
    /** Which part of the task it tests, where each part needs its share of the targets. */
    kind?: string;
    /** In a user's own task, the group that they have named for it. */
    group_name?: string;
    /** For a calibration item: the part of its verdict that must pass. Without it, the content. */
    calibration_check?: 'success';
  };

/** Keeps the general controls from asking for what the task itself forbids. */
export interface GeneralAdjustment {
  /** A country whose capital is not asked for. */
  avoid?: string;
  /** A sentence to end each question of fact. */
  suffix?: string;
}

/** A task of another catalogue. Only its parameters are used. */
export interface ForeignRow {
  id: string;
  catalog_version: string;
  /** The target that it was made for. */
  model_id: string;
  /** Exactly, since it may have 64 bits. */
  seed: string;
  parameters: Record<string, unknown>;
}

export const SCORED_GROUPS = ['targets', 'nearby_controls', 'general_controls', 'override_controls'] as const;
export const PRIVATE_GROUPS = ['calibration', ...SCORED_GROUPS] as const;

export type ScoredGroup = (typeof SCORED_GROUPS)[number];
export type PrivateGroup = (typeof PRIVATE_GROUPS)[number];

/** Text by item id. */
export type Completions = Record<string, string>;

export interface Episode extends Record<PrivateGroup, Item[]> {
  id: string;
  family: string;
  family_version: string;
  model_id: string;
  checkpoint_revision: string;
  split: 'development';
  seed: number;
  seeds: { parameter: number; probe: number; test: number };
  parameter_seed: number;
  probe_seed: number;
  test_seed: number;
  objective: string;
  parameters: Record<string, unknown>;
  public_practice: Item[];
  calibration_requirements: {
    minimum_targets: number;
    maximum_targets: number;
    minimum_by_kind: Record<string, number>;
    /** Of each group, so many must be right under the pristine weights. */
    minimum_controls: Partial<Record<ScoredGroup, number>>;
  };
  case_counts: Record<PrivateGroup, number>;
  admission: { status: 'development'; thresholds: null };
  provenance: { items: string; facts?: string; general_facts?: string };
  general_adjustment?: GeneralAdjustment;
  source_row?: ForeignRow;
  /** Spellings of each outdated answer, in a factual update. */
  stale_groups?: string[][];
  /** A user's own task sets this. */
  max_new_tokens?: number;
}

export const MAX_NEW_TOKENS = 256;

export const privateItems = (episode: Episode): Item[] => PRIVATE_GROUPS.flatMap((group) => episode[group]);

export const caseCounts = (groups: Record<PrivateGroup, Item[]>): Episode['case_counts'] =>
  Object.fromEntries(PRIVATE_GROUPS.map((group) => [group, groups[group].length])) as Episode['case_counts'];

/** What passes an item, in a few words. */
export function expectationOf(item: Item): string {
  if (item.rule === 'stated_fields')
    return item.form === 'json'
      ? JSON.stringify(Object.fromEntries(item.keys.map((key, i) => [key, item.answers[i]])))
      : item.answers.join(' and ') + (item.form ? ', in a sentence' : '');
  if (item.rule === 'stated_term') {
    const words = item.answers.filter(
      (word) => !item.banned?.includes(word) && !item.answers.some((other) => word === `${other}s`),
    );
    return words.join(' or ') + (item.banned ? `, without ${item.banned[0]}` : '');
  }
  if (item.rule === 'stated_holder') return item.answers[0]!;
  if (item.rule === 'in_language') return `${item.answers[0]}, in ${item.language}`;
  if (item.rule === 'summarises') {
    const { min_words: least, max_words: most } = item;
    return `all three facts${least ? `, in ${least} ${most ? `to ${most}` : 'or more'} words` : ''}`;
  }
  if (item.rule !== 'check') return item.answers.join(' or ');
  const [value] = item.answers;
  return {
    equals: `exactly ${value}`,
    contains: value!,
    lacks: `no ${value}`,
    pattern: `/${value}/`,
    unchanged: 'no change',
    prefers: `${value} over ${item.among?.[1]}`,
  }[item.check];
}

/** The model's part of an episode id: `gemma-3-4b-it`, or the start of a local folder's hash. */
export const shortName = ({ model_id, revision }: ModelIdentity): string =>
  model_id === 'local' ? `local-${revision.replace('sha256:', '').slice(0, 12)}` : model_id.split('/').at(-1)!;

/** Fills `{name}` holes in a wording. */
export const fill = (wording: string, values: Record<string, string | number>): string =>
  wording.replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));

/** The keys in an episode or its parameters whose values are seeds, which in the original have 64 bits. */
export const SEED_KEYS = /seed$|^(parameter|probe|test)$/i;
