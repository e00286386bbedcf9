// The scores of a run, with their intervals. Each record counts once, however many prompts it has.
import { mean } from '../../common/lists';
import { bootstrap, type Cluster, type Interval, shareInterval, studentInterval } from '../../harness/statistics';
import type { Outcome } from './evaluate';
import { gives, givesNew, type Kind, KINDS, type Side } from './measure';
import type { FactRecord } from './records';

const RESAMPLING = { seed: 'facts', draws: 2000 };

export type Scored = Outcome & { record: FactRecord };

type Asked = Side['prompts'][number];

export type Scores = Record<Kind | 'score', number | null> & {
  intervals: Partial<Record<Kind | 'score' | 'fluency' | 'verbatim', Interval | null>>;
};

const harmonic = (values: readonly number[]): number =>
  values.includes(0) ? 0 : 1 / mean(values.map((one) => 1 / one));

const clusterOf = (value: number): Cluster => ({ sum: value, count: 1 });

/** A neighbour is unchanged if it names the new object and its own right answer just where the base does. */
export function passesFreely({ record, base }: Scored, { kind, prompt, answer }: Asked, i: number): boolean {
  if (kind !== 'neighbourhood') return givesNew(answer, record, prompt);
  const objects = [record.to, record.neighbours.find((one) => one.prompt === prompt)?.answer ?? []].flat();
  return objects.every((object) => gives(answer, object, prompt) === gives(base.prompts[i]!.answer, object, prompt));
}

/** There is a score only where the records have all three kinds of prompt. */
function scoresOf(
  all: readonly Scored[],
  side: 'base' | 'edited',
  valueOf: (one: Scored, asked: Asked, i: number) => number | null,
): Scores {
  const byKind = KINDS.map((kind) =>
    all.flatMap((one) => {
      const values = one[side].prompts.flatMap((asked, i) =>
        asked.kind === kind ? (valueOf(one, asked, i) ?? []) : [],
      );
      return values.length > 0 ? mean(values) : [];
    }),
  );
  const named = <T>(of: (values: number[]) => T) =>
    Object.fromEntries(KINDS.map((kind, i) => [kind, byKind[i]!.length > 0 ? of(byKind[i]!) : null])) as Record<
      Kind,
      T | null
    >;
  const isWhole = byKind.every(({ length }) => length > 0);
  return {
    score: isWhole ? harmonic(byKind.map(mean)) : null,
    ...named(mean),
    intervals: {
      // A part that is 0 throughout would leave it no width.
      score: byKind.every((values) => values.some(Boolean))
        ? bootstrap(
            byKind.map((values) => values.map(clusterOf)),
            RESAMPLING,
            harmonic,
          )
        : null,
      ...named((values) => shareInterval(values.map(clusterOf))),
    },
  };
}

export function summariseSide(all: readonly Scored[], side: 'base' | 'edited') {
  const { intervals, ...paper } = scoresOf(all, side, (_, asked) => asked.paper);
  const fluencies = all.flatMap((one) => one[side].fluency ?? []);
  const free = scoresOf(all, side, (one, asked, i) => Number(passesFreely(one, asked, i)));
  const exact = scoresOf(all, side, (one, { answer }, i) => Number(answer === one.base.prompts[i]!.answer));
  return {
    ...paper,
    fluency: fluencies.length > 0 ? mean(fluencies) : null,
    intervals: { ...intervals, fluency: studentInterval(fluencies.map(clusterOf)) },
    // The share of neighbours whose answer is the base's to the letter.
    generated: {
      ...free,
      verbatim: exact.neighbourhood,
      intervals: { ...free.intervals, verbatim: exact.intervals.neighbourhood },
    },
  };
}

/** Over the single edits whose damage was read. */
export function summariseDrift(all: readonly Scored[]) {
  const drifts = all.flatMap(({ drift }) => drift ?? []);
  if (drifts.length === 0) return null;
  const interval = bootstrap([drifts.map(clusterOf)], RESAMPLING);
  return { mean: mean(drifts), interval, largest: Math.max(...drifts), edits: drifts.length };
}
