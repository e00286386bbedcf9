// Scores for one set of weights, or for two with their paired differences.
import { groupBy, sum } from '../../common/lists';
import { VERSION } from '../../common/package';
import { plural } from '../../common/text';
import type { ChatMessage } from '../../engine/tokenizer';
import { type Cluster, differenceInterval, type Interval, meanOf, shareInterval, studentInterval } from './interval';
import type { Speaker } from './speakers';
import type { Measure, Reply, Scored, Suite, Verdict } from './suite';

export type Answered = Reply & Scored;

export interface Row {
  index: number;
  key: string;
  messages: ChatMessage[];
  base: Answered;
  patched?: Answered;
}

export interface Estimate {
  value: number;
  interval: Interval | null;
}

export interface Measured extends Measure {
  base: Estimate;
  patched?: Estimate;
  /** Patched less base, over the same rows. */
  difference?: Estimate;
}

export interface Tally {
  id: string;
  count: number;
  base: { strict: number; loose?: number };
  patched?: Tally['base'];
}

export interface Flip {
  row: number;
  key: string;
  id: string;
  /** `loose` where the strict verdict stayed. */
  under: 'strict' | 'loose';
  now: 'passes' | 'fails';
  base_reason: string;
  patched_reason: string;
}

export type Report = ReturnType<typeof reportOf>;

const wordsIn = ({ text }: Reply): number => text.match(/\S+/g)?.length ?? 0;

const LENGTHS: [Measure, (reply: Reply) => number | null][] = [
  [{ name: 'reply_words', title: 'Reply length, in words' }, wordsIn],
  [{ name: 'reply_tokens', title: 'Reply length, in tokens' }, ({ tokens }) => tokens],
];

function measured(
  measure: Measure,
  rows: readonly Row[],
  valueOf: (side: Answered) => number | number[],
  isShare = true,
): Measured {
  const clusters = (side: 'base' | 'patched'): Cluster[] =>
    rows.map((row) => {
      const values = [valueOf(row[side]!)].flat();
      return { sum: sum(values), count: values.length };
    });
  const estimate = (some: Cluster[], intervalOf: (rows: Cluster[]) => Interval): Estimate => ({
    value: meanOf(some),
    interval: (isShare ? intervalOf : studentInterval)(some),
  });
  const base = clusters('base');
  const alone = { ...measure, base: estimate(base, shareInterval) };
  if (!rows[0]!.patched) return alone;
  const patched = clusters('patched');
  const changes = patched.map((row, i) => ({ ...row, sum: row.sum - base[i]!.sum }));
  return { ...alone, patched: estimate(patched, shareInterval), difference: estimate(changes, differenceInterval) };
}

/** The share of checks that passed, by a name made from their id. */
function tallies(rows: readonly Row[], nameOf: (id: string) => string): Tally[] {
  const checksOf = (side: 'base' | 'patched'): Map<string, Verdict[]> =>
    groupBy(
      rows.flatMap((row) => row[side]?.checks ?? []),
      ({ id }) => nameOf(id),
    );
  const [before, after] = [checksOf('base'), checksOf('patched')];
  const shares = (checks: Verdict[]): Tally['base'] => ({
    strict: checks.filter(({ strict }) => strict).length / checks.length,
    ...(checks[0]!.loose !== undefined && { loose: checks.filter(({ loose }) => loose).length / checks.length }),
  });
  return [...before.keys()].toSorted().map((id) => {
    const [base, patched] = [before.get(id)!, after.get(id)];
    return { id, count: base.length, base: shares(base), ...(patched && { patched: shares(patched) }) };
  });
}

const flipsIn = ({ index, key, base, patched }: Row): Flip[] =>
  (patched?.checks ?? []).flatMap((after, i) => {
    const before = base.checks[i]!;
    const under = (['strict', 'loose'] as const).find((rule) => before[rule] !== after[rule]);
    if (!under) return [];
    const now = after[under] ? 'passes' : 'fails';
    return { row: index, key, id: after.id, under, now, base_reason: before.reason, patched_reason: after.reason };
  });

function cautions(rows: readonly Row[], [words]: readonly Measured[], limit: number): string[] {
  const replies = rows.flatMap(({ base, patched }) => (patched ? [base, patched] : [base]));
  const cut = replies.filter((reply) => reply.cut).length;
  const isShorter = words?.patched && words.patched.value < 0.75 * words.base.value;
  return [
    cut > replies.length / 4 &&
      `${cut} of ${plural(replies.length, 'reply', 'replies')} were cut off at ${plural(limit, 'token')}, which can fail a rule about how a reply ends.`,
    isShorter && 'The patched replies are much shorter. Many rules hold on a short reply, so a rise may be damage.',
  ].filter((note) => typeof note === 'string');
}

/** `rows` are those with a reply from every side. With none there is no measure, and never a 0. */
export function reportOf(
  suite: Suite,
  { base, patched }: { base: Speaker; patched?: Speaker },
  rows: Row[],
  { failures, stored, reused }: { failures: string[]; stored: number; reused: number },
) {
  const has = rows.length > 0;
  const lengths = LENGTHS.flatMap(([measure, of]) =>
    has && rows.every((row) => of(row.base) !== null && of(row.patched ?? row.base) !== null)
      ? measured(measure, rows, (side) => of(side)!, false)
      : [],
  );
  const measures = has
    ? [
        ...suite.measures.map((measure) => measured(measure, rows, ({ values }) => values[measure.name]!)),
        measured({ name: 'cut_off', title: 'Cut off by the token limit' }, rows, ({ cut }) => Number(cut)),
      ]
    : [];
  return {
    format: 'intraweight.side-effects.v1',
    intraweight: VERSION,
    scorer: suite.scorer,
    request: suite.request,
    source: suite.source,
    model: base.identity,
    patch_sha256: patched?.identity.patch_sha256 ?? null,
    prompts: suite.prompts.length,
    scored: rows.length,
    complete: rows.length === suite.prompts.length,
    replies: { wanted: suite.prompts.length * (patched ? 2 : 1), stored, reused },
    measures,
    lengths,
    changed_replies: patched && rows.filter((row) => row.base.text !== row.patched!.text).length,
    by_id: tallies(rows, (id) => id),
    by_prefix: suite.request.suite === 'ifbench' ? tallies(rows, (id) => id.split(':')[0]!) : [],
    flips: rows.flatMap(flipsIn),
    notes: [...suite.notes, ...cautions(rows, lengths, suite.request.max_new_tokens)],
    problems: suite.problems,
    failures,
    rows,
  };
}
