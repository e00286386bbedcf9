// Which listed rollout each label is about. Pure.
import { type Fingerprint, holdTheSame, idOf, isEarlier, isSameRollout, Kin, markOf } from '../rollouts/fingerprint';
import type { Entry } from '../rollouts/rollout';
import type { Attached, Label } from './label';

/** Whether it was given to a copy that was listed beside another, and so had an id of its own. */
const isOnSideCopy = ({ rollout, saw }: Label): boolean => saw !== undefined && rollout !== idOf(saw);

/** The one that the label names, or else the main copy if all are of one rollout. */
function choose(entries: readonly Entry[], { rollout }: Label): Entry | undefined {
  const ids = new Set(entries.map(({ fingerprint }) => idOf(fingerprint)));
  const named = entries.find(({ id }) => id === rollout);
  return named ?? (ids.size === 1 ? (entries.find(({ id }) => ids.has(id)) ?? entries[0]) : undefined);
}

/** The labels in order, each under the id that its rollout has in `entries`. */
export function attach(labels: readonly Label[], entries: readonly Entry[]): Attached[] {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  let kin: Kin<Entry> | undefined;
  const kinOf = (saw: Fingerprint): Entry[] => (kin ??= new Kin(entries)).of(saw);

  const unchanged = labels.map((label) => {
    const [{ saw }, named] = [label, byId.get(label.rollout)];
    if (!saw) return named;
    const fits = ({ fingerprint }: Entry): boolean => isSameRollout(saw, fingerprint) && holdTheSame(saw, fingerprint);
    return named && fits(named) ? named : choose(kinOf(saw).filter(fits), label);
  });

  // A copy that was judged beside another is no later state of that other, even once it is the only one left.
  let sideCopies: Set<Entry | undefined> | undefined;
  const isSideCopy = (entry: Entry): boolean =>
    (sideCopies ??= new Set(unchanged.filter((one, i) => one && isOnSideCopy(labels[i]!)))).has(entry);

  return labels.map((label, i) => {
    const { saw, rollout } = label;
    if (unchanged[i] || !saw) return { ...label, rollout: unchanged[i]?.id ?? rollout };
    const later = kinOf(saw).filter(
      (entry) => isEarlier(saw, entry.fingerprint) || (isOnSideCopy(label) ? entry.id === rollout : !isSideCopy(entry)),
    );
    const entry = choose(later, label);
    if (entry) return { ...label, rollout: entry.id, changed: true };
    return byId.has(rollout) ? { ...label, rollout: markOf(saw) } : label;
  });
}
