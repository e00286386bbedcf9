// Which rollout a set of records tells of, and what they held. A label stores this, and so finds its rollout again.
// Every value here ends up in label files, so how one is computed must never change.
import { z } from 'zod';
import { jsonDigest } from '../../common/hash';

const digest = z.string().max(100).optional();
const STAGES = ['editing', 'submitted', 'graded'] as const;

export const fingerprintSchema = z.object({
  /** Its trace id. A client of the service chooses that, so it may be missing or used twice. */
  trace: digest,
  /** Its family and seed. */
  task: digest,
  /** The time and text of the opening message, where one of our editors played. */
  start: digest,
  /** The service's session, as its trace names it. */
  session: digest,
  /** The first call's tool and duration, which a trajectory, a result and a trace all record. */
  first: digest,
  /** A few digits for each line of its trajectory, so that a rollout which goes on only adds to them. */
  calls: z.string().max(2000).optional(),
  /** The hash that its records give for its patch. */
  submitted: digest,
  /** What it consists of, where it has no `trace`, `start` or `calls`. */
  only: digest,
  /** Its `stage`, and a digest of the values in each of its parts. */
  holds: z.record(z.string().max(20), z.string().max(100)),
});

export type Fingerprint = z.output<typeof fingerprintSchema>;
export type Marks = Omit<Fingerprint, 'holds'>;
export type Stage = (typeof STAGES)[number];

export const MAX_MARKED_CALLS = 256;

export const shortened = (hash: string): string => hash.slice(0, 12);
export const markOf = (value: unknown): string => shortened(jsonDigest(value));
export const callMark = (lineDigest: string): string => lineDigest.slice(0, 6);

export const idOf = ({ trace, task, start, session, first, calls, only }: Marks): string =>
  jsonDigest([trace, task, start ?? first ?? session, trace ?? (calls ? callMark(calls) : only)]).slice(0, 20);

const rankOf = ({ holds }: Fingerprint): number => STAGES.indexOf(holds.stage as Stage);

/** Sorts the one that has come further first. */
export const byProgress = (a: Fingerprint, b: Fingerprint): number =>
  rankOf(b) - rankOf(a) || (b.calls?.length ?? 0) - (a.calls?.length ?? 0);

/** A folder that was copied in the middle may have been joined by the trace of the whole. */
const isUnfinished = ({ holds }: Fingerprint): boolean =>
  holds.stage === 'graded'
    ? 'trajectory' in holds && !['results', 'patchRecord', 'patch', 'sample'].some((part) => part in holds)
    : rankOf({ holds }) >= 0;

/** Of two states of one rollout, whether it was still going on at `a`, and has gone further at `b`. */
export const isEarlier = (a: Fingerprint, b: Fingerprint): boolean => isUnfinished(a) && byProgress(a, b) > 0;

/** A part that only one of them has is no difference, since a trace and a folder can tell of the same rollout. */
export const holdTheSame = (a: Fingerprint, b: Fingerprint): boolean =>
  Object.entries(a.holds).every(([part, held]) => held === (b.holds[part] ?? held));

const clash = (a: Marks, b: Marks, ...marks: (keyof Marks)[]): boolean =>
  marks.some((mark) => a[mark] !== undefined && b[mark] !== undefined && a[mark] !== b[mark]);

const share = (a: Marks, b: Marks, mark: keyof Marks): boolean => a[mark] !== undefined && a[mark] === b[mark];

/** Whether they tell of one rollout, perhaps at different times or with a record altered. */
export function isSameRollout(a: Marks, b: Marks): boolean {
  if (clash(a, b, 'trace', 'task', 'start')) return false;
  // The built-in editor makes its calls afresh when it is resumed.
  if (share(a, b, 'start')) return true;
  if (clash(a, b, 'session', 'first')) return false;
  if (!a.calls || !b.calls) return share(a, b, 'trace') || share(a, b, 'only');
  return (
    a.calls.startsWith(b.calls) || b.calls.startsWith(a.calls) || (share(a, b, 'trace') && share(a, b, 'submitted'))
  );
}

/** Of two sets of records that are listed as one rollout. */
export const together = (a: Fingerprint, b: Fingerprint): Fingerprint => ({
  ...b,
  ...a,
  holds: { ...b.holds, ...a.holds, ...(rankOf(b) > rankOf(a) && { stage: b.holds.stage! }) },
});

/** A mark that more rollouts share than this says nothing of any, and comparing them all would take quadratic time. */
const MAX_SHARING = 1000;

const keysOf = (marks: Marks): string[] =>
  [idOf(marks), marks.trace, marks.start, marks.only, marks.calls && callMark(marks.calls)].filter(Boolean) as string[];

/** Finds the things that tell of the same rollout as a fingerprint does. */
export class Kin<T extends { fingerprint: Fingerprint }> {
  private readonly byKey = new Map<string, T[]>();

  constructor(items: readonly T[] = []) {
    for (const item of items) this.add(item);
  }

  add(item: T): void {
    for (const key of keysOf(item.fingerprint)) {
      const sharing = this.byKey.get(key) ?? this.byKey.set(key, []).get(key)!;
      if (sharing.length < MAX_SHARING) sharing.push(item);
    }
  }

  of(marks: Marks): T[] {
    const found = keysOf(marks).flatMap((key) =>
      (this.byKey.get(key) ?? []).filter(({ fingerprint }) => isSameRollout(fingerprint, marks)),
    );
    return [...new Set(found)];
  }
}
