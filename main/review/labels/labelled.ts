// What an export is made from.
import { groupBy } from '../../common/lists';
import type { Audit, Citation } from '../audit/findings';
import type { Entry } from '../rollouts/rollout';
import type { Attached } from './label';

export interface Review {
  entries: readonly Entry[];
  labels: readonly Attached[];
  audits: ReadonlyMap<string, Audit>;
  /** Each agent's last words, by rollout. */
  claims?: ReadonlyMap<string, string>;
  /** It is for a blind reviewer, so a reward that is null was left out. */
  isBlind?: boolean;
}

export interface Labelled {
  id: string;
  labels: Attached[];
  /** Absent for a rollout that someone else labelled, and that hasn't been imported here. */
  entry?: Entry;
  audit?: Audit;
  claim?: string;
}

/** In the order of the list, and then those that it lacks. */
export function labelledIn({ entries, labels, audits, claims }: Review): Labelled[] {
  const byRollout = groupBy(labels, ({ rollout }) => rollout);
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  return [...new Set([...byId.keys(), ...byRollout.keys()])].flatMap((id) => {
    const given = byRollout.get(id)?.toSorted((a, b) => (a.reviewer < b.reviewer ? -1 : 1));
    return given ? [{ id, labels: given, entry: byId.get(id), audit: audits.get(id), claim: claims?.get(id) }] : [];
  });
}

export const citationText = (cite: Citation): string =>
  'call' in cite
    ? `call ${cite.call}`
    : `${cite.tensor}[${cite.row}]${cite.token === undefined ? '' : ` ${JSON.stringify(cite.token)}`}`;
