// What taking in someone's labels adds to ours, and under which names. Pure.
import { jsonDigest } from '../../common/hash';
import { groupBy } from '../../common/lists';
import { clip, plural } from '../../common/text';
import { opinionOf } from './csv';
import { after, inOrder, type Label, LABEL_LIMITS } from './label';

export interface Held {
  label: Label;
  /** The id of its rollout in this workspace. */
  on: string;
  /** It came by a merge, and was not given here. */
  isMerged?: boolean;
}

/** The name under which it was given. */
const signatureOf = ({ label }: Held): string => label.signed ?? label.reviewer;

/** One reviewer's labels by rollout, oldest first. */
type Work = Map<string, Held[]>;

const workOf = (held: readonly Held[]): Work =>
  groupBy(
    held.toSorted((a, b) => inOrder(a.label, b.label)),
    ({ on }) => on,
  );

const lastOn = (work: Work, on: string): Held | undefined => work.get(on)?.at(-1);

/** The copies of a label that are here already. A row of CSV has no id, but has the time. */
const twinsOf = ({ label: { id, time }, on }: Held, work: Work): Label[] =>
  (work.get(on) ?? []).flatMap(({ label }) =>
    label.id === id || Date.parse(label.time) === Date.parse(time) ? label : [],
  );

/**
 * A person's file only grows, so it shares a label with their last one, unless they have revised them all. Without a shared
 * label, one name may be two people: they are one only if no verdict that was given here would be replaced.
 */
function continues(theirs: Work, ours: Work, isCommonName: boolean): boolean {
  const both = [...theirs.keys()].filter((on) => ours.has(on));
  const isRevised = (on: string): boolean =>
    lastOn(ours, on)!.isMerged === true && opinionOf(lastOn(ours, on)!.label) !== opinionOf(lastOn(theirs, on)!.label);
  return both.length > 0 ? both.every(isRevised) : !isCommonName;
}

function freeName(name: string, taken: ReadonlySet<string>): string {
  for (let number = 2; ; number++) {
    const numbered = `${clip(name, LABEL_LIMITS.reviewer - 8)} (${number})`;
    if (!taken.has(numbered)) return numbered;
  }
}

/** What one reviewer's labels add to those that they have here. */
function additions(theirs: Work, ours: Work) {
  const fresh: Label[] = [];
  const counts = { known: 0, replaced: 0, outdated: 0 };
  for (const [on, given] of theirs) {
    const here = ours.get(on)?.map(({ label }) => label) ?? [];
    const added: Label[] = [];
    for (const held of given) {
      const [{ label }, twins] = [held, twinsOf(held, ours)];
      // It has the id or the time of one that is here, and says something else: someone has corrected the file.
      const id = twins[0] ? jsonDigest([twins[0].id, opinionOf(label)]).slice(0, 20) : label.id;
      const isKnown =
        twins.some((twin) => opinionOf(twin) === opinionOf(label)) ||
        [...here, ...added].some((one) => one.id === id && opinionOf(one) === opinionOf(label));
      if (isKnown) counts.known++;
      else if (!twins[0]) added.push(label);
      else {
        const blind = label.blind && label.verdict === twins[0].verdict;
        added.push({ ...label, id, blind, time: after([...here, ...added], 0) });
      }
    }
    const [was, theirLast, is] = [here, added, [...here, ...added]].map((some) => some.toSorted(inOrder).at(-1));
    if (was?.verdict && is!.verdict !== was.verdict) counts.replaced++;
    if (theirLast && theirLast.verdict !== is!.verdict) counts.outdated++;
    for (const label of added) fresh.push(label);
  }
  return { fresh, ...counts };
}

/** `account` is the name that every reviewer on this account had by default. */
export function planMerge(ours: readonly Held[], theirs: readonly Held[], account: string) {
  const here = [...groupBy(ours, ({ label }) => label.reviewer)].map(([name, held]) => ({
    name,
    signature: signatureOf(held[0]!),
    work: workOf(held),
    isMatched: false,
  }));
  const arriving = [...groupBy(theirs, ({ label }) => label.reviewer)].map(([name, held]) => {
    const [signature, work] = [signatureOf(held[0]!), workOf(held)];
    const namesakes = here.filter((one) => one.signature === signature || one.name === name);
    const same = namesakes.find((one) => held.some((label) => twinsOf(label, one.work).length > 0));
    if (same) same.isMatched = true;
    return { name, signature, work, namesakes, same };
  });
  const taken = new Set([...here, ...arriving.filter(({ same }) => !same)].map(({ name }) => name));
  const plan = { fresh: [] as Label[], known: 0, notes: [] as string[] };
  for (const { name, signature, work, namesakes, same } of arriving) {
    const match =
      same ??
      namesakes.find((one) => !one.isMatched && continues(work, one.work, signature === account || one.name !== name));
    if (match) match.isMatched = true;
    const reviewer = match?.name ?? (here.some((one) => one.name === name) ? freeName(signature, taken) : name);
    taken.add(reviewer);
    const { fresh, known, replaced, outdated } = additions(work, match?.work ?? new Map());
    for (const label of fresh)
      plan.fresh.push({ ...label, reviewer, signed: reviewer === signature ? undefined : signature });
    plan.known += known;
    if (reviewer !== name && fresh.length > 0)
      plan.notes.push(`The name ${name} has other labels here, so these are kept apart as ${reviewer}.`);
    if (replaced > 0) plan.notes.push(`That changes ${plural(replaced, 'verdict')} of ${reviewer}.`);
    if (outdated > 0)
      plan.notes.push(`On ${plural(outdated, 'rollout')}, ${reviewer} has a later verdict here, which still counts.`);
  }
  return plan;
}
