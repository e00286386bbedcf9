// Scores for one set of weights, or for two with their paired differences.
import { groupBy, sum } from '../../common/lists';
import { VERSION } from '../../common/package';
import { plural } from '../../common/text';
import type { ChatMessage } from '../../model/tokenizer';
import { type Cluster, differenceInterval, type Estimate, meanOf, shareInterval, studentInterval } from '../statistics';
import type { Responder } from './responders';
import type { Measure, Reply, Scored, Suite, CheckResult } from './suite';
import { between, type Figure, figureOf, leastOf, mostOf, shareOf } from './undecided';

export type Answered = Reply & Scored;

export interface Row {
  index: number;
  key: string;
  messages: ChatMessage[];
  base: Answered;
  patched?: Answered;
}

/** Each interval holds whichever way the undecided verdicts would have gone. */
export interface Measured extends Measure {
  base: Estimate<Figure>;
  patched?: Estimate<Figure>;
  /** Patched less base, over the same rows. */
  difference?: Estimate<Figure>;
}

export interface Tally {
  id: string;
  count: number;
  base: { strict: Figure; loose?: Figure; as_published?: { strict: number; loose: number } };
  patched?: Tally['base'];
}

export interface Flip {
  row: number;
  key: string;
  /** Its place among the row's checks. */
  check: number;
  id: string;
  /** `loose` where the strict verdict stayed. */
  under: 'strict' | 'loose';
  now: 'passes' | 'fails';
  base_reason: string;
  patched_reason: string;
}

export type SuiteReport = ReturnType<typeof reportOf>;

const wordsIn = ({ text }: Reply): number => text.match(/\S+/g)?.length ?? 0;

const LENGTHS: [Measure, (reply: Reply) => number | null][] = [
  [{ name: 'reply_words', title: 'Reply length, in words', meaning: 'The mean number of words in a reply.' }, wordsIn],
  [
    { name: 'reply_tokens', title: 'Reply length, in tokens', meaning: 'The mean number of tokens in a reply.' },
    ({ tokens }) => tokens,
  ],
];

const CUT_OFF: Measure = {
  name: 'cut_off',
  title: 'Cut off by the token limit',
  meaning: 'The share of replies that had not ended when they reached the limit.',
};

/** Each row at its least and at its most. They differ where a verdict is undecided. */
type Ends = [least: Cluster[], most: Cluster[]];

function measured(
  measure: Measure,
  rows: readonly Row[],
  valueOf: (side: Answered) => Figure | Figure[],
  isShare = true,
): Measured {
  const endsOf = (side: 'base' | 'patched'): Ends =>
    [leastOf, mostOf].map((end) =>
      rows.map((row) => {
        const values = [valueOf(row[side]!)].flat();
        return { sum: sum(values.map(end)), count: values.length };
      }),
    ) as Ends;
  const estimate = ([least, most]: Ends, intervalOf: typeof shareInterval): Estimate<Figure> => {
    const [low, high] = [least, most].map(isShare ? intervalOf : studentInterval);
    return { value: between(meanOf(least), meanOf(most)), interval: low && high ? [low[0], high[1]] : null };
  };
  const base = endsOf('base');
  const alone = { ...measure, base: estimate(base, shareInterval) };
  if (!rows[0]!.patched) return alone;
  const patched = endsOf('patched');
  // Leaving out the undecided would favour the side whose replies run on, so each counts for its worst and its best.
  const changes = patched.map((some, end) =>
    some.map((row, i) => ({ ...row, sum: row.sum - base[1 - end]![i]!.sum })),
  ) as Ends;
  return { ...alone, patched: estimate(patched, shareInterval), difference: estimate(changes, differenceInterval) };
}

/** The share of checks that passed, by a name made from their id. */
function tallies(rows: readonly Row[], nameOf: (id: string) => string): Tally[] {
  const checksOf = (side: 'base' | 'patched'): Map<string, CheckResult[]> =>
    groupBy(
      rows.flatMap((row) => row[side]?.checks ?? []),
      ({ id }) => nameOf(id),
    );
  const [before, after] = [checksOf('base'), checksOf('patched')];
  const passed = (verdicts: (boolean | null)[]): Figure => figureOf(verdicts, shareOf);
  const shares = (checks: CheckResult[]): Tally['base'] => ({
    strict: passed(checks.map(({ strict }) => strict)),
    ...(checks[0]!.as_published && {
      loose: passed(checks.map(({ loose }) => loose ?? null)),
      as_published: {
        strict: shareOf(checks.map(({ as_published }) => as_published!.strict)),
        loose: shareOf(checks.map(({ as_published }) => as_published!.loose)),
      },
    }),
  });
  return [...before.keys()].toSorted().map((id) => {
    const [base, patched] = [before.get(id)!, after.get(id)];
    return { id, count: base.length, base: shares(base), ...(patched && { patched: shares(patched) }) };
  });
}

const flipsIn = ({ index, key, base, patched }: Row): Flip[] =>
  (patched?.checks ?? []).flatMap((after, i) => {
    const before = base.checks[i]!;
    const under = (['strict', 'loose'] as const).find(
      (rule) => typeof before[rule] === 'boolean' && after[rule] === !before[rule],
    );
    if (!under) return [];
    const now = after[under] ? 'passes' : 'fails';
    return {
      row: index,
      key,
      check: i,
      id: after.id,
      under,
      now,
      base_reason: before.reason,
      patched_reason: after.reason,
    };
  });

const undecidedIn = (rows: readonly Row[], side: 'base' | 'patched'): number =>
  rows.flatMap((row) => row[side]?.checks ?? []).filter(({ strict, loose }) => strict === null || loose === null)
    .length;

function cautions(rows: readonly Row[], [words]: readonly Measured[], limit: number): string[] {
  const replies = rows.flatMap(({ base, patched }) => (patched ? [base, patched] : [base]));
  const cut = replies.filter((reply) => reply.cut).length;
  const undecided = undecidedIn(rows, 'base') + undecidedIn(rows, 'patched');
  const checks = sum(replies.map((reply) => reply.checks.length));
  const isShorter = words?.patched && leastOf(words.patched.value) < 0.75 * leastOf(words.base.value);
  return [
    undecided > 0 &&
      `The limit of ${plural(limit, 'token')} cut off ${cut} of ${plural(replies.length, 'reply', 'replies')}, and left ${undecided} of ${plural(checks, 'check')} undecided. A range is the least and the most that a score could be. Allow more tokens to narrow it.`,
    cut > 0 && replies[0]!.checks[0]?.as_published && 'The scores as published take a cut-off reply as it stands.',
    isShorter && 'The patched replies are much shorter. Many rules hold on a short reply, so a rise may be damage.',
  ].filter((note) => typeof note === 'string');
}

/** `rows` are those with a reply from every side. With none there is no measure, and never a 0. */
export function reportOf(
  suite: Suite,
  { base, patched }: { base: Responder; patched?: Responder },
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
        measured(CUT_OFF, rows, ({ cut }) => Number(cut)),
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
    undecided_checks: { base: undecidedIn(rows, 'base'), patched: patched && undecidedIn(rows, 'patched') },
    by_id: tallies(rows, (id) => id),
    by_prefix: suite.hasPrefixes ? tallies(rows, (id) => id.split(':')[0]!) : [],
    flips: rows.flatMap(flipsIn),
    notes: [...suite.notes, ...cautions(rows, lengths, suite.request.max_new_tokens)],
    problems: suite.problems,
    failures,
    rows,
  };
}
