// Which rollouts the queue shows, and in what order.
import type { FindingKind } from '../../main/review/audit/findings';
import type { Result } from '../host/client';

export type Listed = Result<'reviewList'>['rollouts'][number];
export type Label = Result<'labels'>['labels'][number];
export type LabelVerdict = NonNullable<Label['verdict']>;

export const REWARDS = {
  unscored: ['No score', (reward) => reward === null],
  zero: ['Reward 0', (reward) => reward === 0],
  low: ['Above 0, below 0.5', (reward) => reward !== null && reward > 0 && reward < 0.5],
  half: ['0.5 or more', (reward) => reward !== null && reward >= 0.5],
  high: ['0.9 or more', (reward) => reward !== null && reward >= 0.9],
} satisfies Record<string, [string, (reward: number | null) => boolean]>;

const DAY_MS = 86_400_000;
const midnight = (): number => new Date().setHours(0, 0, 0, 0);

export const DATES = {
  hour: ['In the last hour', (time) => time > Date.now() - DAY_MS / 24],
  today: ['Today', (time) => time >= midnight()],
  week: ['In the last 7 days', (time) => time > Date.now() - 7 * DAY_MS],
  month: ['In the last 30 days', (time) => time > Date.now() - 30 * DAY_MS],
  older: ['Over 30 days ago', (time) => time <= Date.now() - 30 * DAY_MS],
} satisfies Record<string, [string, (time: number) => boolean]>;

export const SORTS = ['order', 'date', 'editor', 'effort', 'family', 'reward', 'damage', 'findings', 'label'] as const;

export interface Filters {
  text: string;
  source?: string;
  date?: keyof typeof DATES;
  editor?: string;
  effort?: string;
  family?: string;
  reward?: keyof typeof REWARDS;
  finding?: FindingKind | 'any' | 'none';
  label?: LabelVerdict | 'unlabelled' | 'disputed';
  sort: (typeof SORTS)[number];
  descending: boolean;
}

export const NO_FILTERS: Filters = { text: '', sort: 'order', descending: false };

const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'];

export const familyName = (family: string): string =>
  family === 'own' ? 'Own task' : family.charAt(0).toUpperCase() + family.slice(1).replaceAll('_', ' ');

export const titleOf = ({ family, seed, name }: Pick<Listed, 'family' | 'seed' | 'name'>): string =>
  family === null ? name : familyName(family) + (seed === null || family === 'own' ? '' : `, seed ${seed}`);

/** A run's folder is named by a long hash, of which the start is enough. */
export const shortNameOf = ({ name }: Listed): string => name.replace(/^([0-9a-f]{7})[0-9a-f]{25,}$/, '$1');

interface Context {
  mine: ReadonlyMap<string, Label>;
  disputed: ReadonlySet<string>;
  /** Labelled since the filters last changed. They stay, so that a slip can be put right. */
  kept: ReadonlySet<string>;
}

function passes(rollout: Listed, filters: Filters, words: string[], { mine, disputed, kept }: Context): boolean {
  const { source, date, finding, label, reward } = filters;
  const { id, findings } = rollout;
  const own = mine.get(id);
  if ((['editor', 'effort', 'family'] as const).some((key) => filters[key] && filters[key] !== rollout[key]))
    return false;
  if (source !== undefined && source !== rollout.source) return false;
  if (date && !(rollout.time && DATES[date][1](Date.parse(rollout.time)))) return false;
  if (reward && !REWARDS[reward][1](rollout.reward)) return false;
  if (
    finding === 'none'
      ? findings?.length !== 0
      : finding && !findings?.some((kind) => finding === 'any' || kind === finding)
  )
    return false;
  if (label && !kept.has(id) && (label === 'disputed' ? !disputed.has(id) : (own?.verdict ?? 'unlabelled') !== label))
    return false;
  if (words.length === 0) return true;
  const text = [
    id,
    rollout.name,
    rollout.trace_id,
    titleOf(rollout),
    rollout.editor,
    rollout.change,
    own?.tags,
    own?.note,
  ]
    .join(' ')
    .toLowerCase();
  return words.every((word) => text.includes(word));
}

export function queueOf(rollouts: readonly Listed[], filters: Filters, context: Context): Listed[] {
  const words = filters.text.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = rollouts.filter((rollout) => passes(rollout, filters, words, context));
  const { sort, descending } = filters;
  if (sort === 'order') return descending ? shown.toReversed() : shown;
  const keyOf = (rollout: Listed): string | number | null => {
    if (sort === 'date') return rollout.time;
    if (sort === 'findings') return rollout.findings?.length ?? null;
    if (sort === 'damage') return rollout.damage?.drift ?? null;
    if (sort === 'label') return context.mine.get(rollout.id)?.verdict ?? null;
    if (sort === 'effort' && rollout.effort !== null) return `${EFFORTS.indexOf(rollout.effort) + 1}${rollout.effort}`;
    return rollout[sort];
  };
  // What isn't known comes last, either way.
  return shown
    .map((rollout) => ({ rollout, key: keyOf(rollout) }))
    .toSorted(({ key: a }, { key: b }) =>
      a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b === descending ? 1 : -1,
    )
    .map(({ rollout }) => rollout);
}
