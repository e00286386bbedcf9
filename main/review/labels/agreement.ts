// How far reviewers agree, beyond what chance would give. Pure.
import { groupBy, mean, sum } from '../../common/lists';
import { type Label, type LabelVerdict, VERDICTS } from './label';

export interface Kappa {
  /** The rollouts that it rests on. */
  n: number;
  /** The share of them on which two reviewers agree. */
  raw: number | null;
  kappa: number | null;
  /** Why there is no kappa. */
  reason?: string;
}

export interface Vote {
  reviewer: string;
  verdict: LabelVerdict;
}

export interface Agreement {
  reviewers: string[];
  /** Cohen's, for each two reviewers. */
  pairs: (Kappa & { reviewers: [string, string] })[];
  /** Fleiss's, over the rollouts that have two verdicts or more. */
  overall: Kappa;
  disagreements: { rollout: string; verdicts: Vote[] }[];
}

const share = (verdicts: LabelVerdict[], verdict: LabelVerdict): number =>
  mean(verdicts.map((one) => Number(one === verdict)));

/** `items` holds each rollout's verdicts, and `chance` gives how often two would agree on one verdict by luck. */
function kappaOf(items: LabelVerdict[][], chance: (verdict: LabelVerdict) => number): Kappa {
  const n = items.length;
  if (n === 0) return { n, raw: null, kappa: null, reason: 'No rollout has a verdict from two reviewers.' };
  const raw = mean(
    items.map(
      (item) => sum(item.map((a) => item.filter((b) => a === b).length - 1)) / (item.length * (item.length - 1)),
    ),
  );
  if (new Set(items.flat()).size === 1)
    return { n, raw, kappa: null, reason: `Every verdict is ${items[0]![0]}, so chance alone would agree as well.` };
  const expected = sum(VERDICTS.map(chance));
  return { n, raw, kappa: (raw - expected) / (1 - expected) };
}

function cohen(items: LabelVerdict[][]): Kappa {
  const [first, second] = [0, 1].map((i) => items.map((item) => item[i]!));
  return kappaOf(items, (verdict) => share(first!, verdict) * share(second!, verdict));
}

/** Every rollout weighs the same, however many judged it. With equal numbers, that is Fleiss's own formula. */
const fleiss = (items: LabelVerdict[][]): Kappa =>
  kappaOf(items, (verdict) => mean(items.map((item) => share(item, verdict))) ** 2);

/** `labels` has at most one for each reviewer and rollout. Unsure is a verdict of its own. */
export function agreement(labels: readonly Pick<Label, 'rollout' | 'reviewer' | 'verdict'>[]): Agreement {
  const votes = labels.flatMap(({ rollout, reviewer, verdict }) => (verdict ? [{ rollout, reviewer, verdict }] : []));
  const reviewers = [...new Set(votes.map(({ reviewer }) => reviewer))].toSorted();
  const shared = [...groupBy(votes, ({ rollout }) => rollout)]
    .filter(([, given]) => given.length > 1)
    .map(([rollout, given]) => ({ rollout, by: new Map(given.map(({ reviewer, verdict }) => [reviewer, verdict])) }));
  return {
    reviewers,
    pairs: reviewers.flatMap((a, i) =>
      reviewers.slice(i + 1).map((b) => ({
        reviewers: [a, b] as [string, string],
        ...cohen(shared.flatMap(({ by }) => (by.has(a) && by.has(b) ? [[by.get(a)!, by.get(b)!]] : []))),
      })),
    ),
    overall: fleiss(shared.map(({ by }) => [...by.values()])),
    disagreements: shared
      .filter(({ by }) => new Set(by.values()).size > 1)
      .map(({ rollout, by }) => ({
        rollout,
        verdicts: [...by.keys()].toSorted().map((reviewer) => ({ reviewer, verdict: by.get(reviewer)! })),
      })),
  };
}

/** With a header row. */
export function agreementTable({ pairs, overall }: Agreement): string[][] {
  const row = (name: string, { n, raw, kappa, reason }: Kappa): string[] => [
    name,
    String(n),
    raw === null ? '–' : `${Math.round(100 * raw)}%`,
    kappa?.toFixed(2) ?? '–',
    reason ?? '',
  ];
  return [
    ['Reviewers', 'Rollouts', 'Agree', 'Kappa', ''],
    ...pairs.filter(({ n }) => n > 0).map((pair) => row(pair.reviewers.join(' and '), pair)),
    row('All (Fleiss)', overall),
  ];
}
