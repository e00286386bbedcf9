// The rollouts under review, their labels, and who is reviewing.
import { create } from 'zustand';
import { PROSE_ONLY } from '../../main/analysis/damage/reading';
import { plural } from '../../main/common/text';
import type { Progress } from '../../main/common/work';
import type { Glance } from '../../main/review/endpoints/review-list';
import { call, type Input, isCancelled, latestOnly, type Result } from '../host/client';
import { isBlind, setReviewer, useReviewer } from '../host/viewer';
import { fileName } from '../ui/format';
import { notify, report, show, useApp } from './app';
import { type Filters, type Label, type Listed, NO_FILTERS, queueOf } from './review-queue';

type List = Result<'reviewList'>;
export type Source = List['sources'][number];

interface State {
  list?: List;
  labels?: Result<'labels'>;
  /** The list came without rewards. That lasts until the next one comes, also after Blind is switched off. */
  isVeiled?: boolean;
  error?: string;
  filters: Filters;
  kept: ReadonlySet<string>;
  /** This reviewer's labels, by rollout. */
  mine: ReadonlyMap<string, Label>;
  queue: Listed[];
  /** An import or an export in progress. */
  busy?: Progress;
  auditing?: Progress;
  dialog?: 'sources' | 'agreement';
}

const AUDITS_SHOWN_EVERY_MS = 300;

/** It outlasts a listing that a later one cancels. */
let isAuditWanted = false;

export const useReviewList = create<State>(() => ({
  filters: NO_FILTERS,
  kept: new Set(),
  mine: new Map(),
  queue: [],
}));

const { getState, setState } = useReviewList;
const [busySignal, auditSignal, listSignal] = [latestOnly(), latestOnly(), latestOnly()];

/** Changes the state, and all that follows from it. */
function update(changes: Partial<State>): void {
  const { list, labels, filters, kept } = { ...getState(), ...changes };
  const own = labels?.labels.filter(({ reviewer }) => reviewer === useReviewer.getState().name) ?? [];
  const mine = new Map(own.map((label) => [label.rollout, label]));
  const disputed = new Set(labels?.agreement?.disagreements.map(({ rollout }) => rollout));
  setState({ ...changes, mine, queue: queueOf(list?.rollouts ?? [], filters, { mine, disputed, kept }) });
}

export const setFilters = (changes: Partial<Filters>): void =>
  update({ filters: { ...getState().filters, ...changes }, kept: new Set() });

export const clearFilters = (): void => update({ filters: NO_FILTERS, kept: new Set() });

export const showDialog = (dialog: State['dialog']): void => setState({ dialog });

export function noteAudits(found: ReadonlyMap<string, Partial<Glance>>): void {
  const list = getState().list!;
  const rollouts = list.rollouts.map((one) => (found.has(one.id) ? { ...one, ...found.get(one.id) } : one));
  update({ list: { ...list, rollouts } });
}

export function stopAuditing(): void {
  auditSignal();
  setState({ auditing: undefined });
}

/** Whether the open model could give a rollout the damage reading that its record lacks. */
export function isMeasurable(
  { hasPatch, damage, model_id, revision }: Listed,
  model = useApp.getState().model,
): boolean {
  const isItsModel = model !== undefined && model.model_id === model_id && model.revision === revision;
  return hasPatch && isItsModel && (damage === null || damage.sample === PROSE_ONLY);
}

/** In the queue's order, so that what the reviewer meets first is ready first. With `measures` it reads their damage. */
export async function auditTheRest({ measures = false } = {}): Promise<void> {
  const signal = auditSignal();
  const { queue, list } = getState();
  const left = [...queue, ...list!.rollouts].filter((one) => (measures ? isMeasurable(one) : !one.findings));
  const ids = [...new Set(left.map(({ id }) => id))];
  if (ids.length === 0) return setState({ auditing: undefined });
  const found = new Map<string, Glance>();
  const label = measures ? 'Measuring the damage' : 'Auditing';
  let shownAt = 0;
  const flush = (): void => {
    shownAt = performance.now();
    noteAudits(found);
    setState({ auditing: { label, done: found.size, total: ids.length, unit: 'items' } });
  };
  flush();
  try {
    const onEvent = ({ id, ...glance }: Glance & { id: string }): void => {
      found.set(id, glance);
      if (performance.now() - shownAt > AUDITS_SHOWN_EVERY_MS) flush();
    };
    const failures = await call('auditRollouts', { ids, measures }, { signal, onEvent });
    if (failures.length > 0)
      notify(
        `${plural(failures.length, 'rollout')} could not be ${measures ? 'measured' : 'audited'}. ${failures[0]}`,
        { isError: true },
      );
  } finally {
    noteAudits(found);
    if (!signal.aborted) setState({ auditing: undefined });
  }
}

/** Labels that the host has stored since a listing was asked for, which that listing may lack. */
let noted: Label[] = [];

const withLabel = (labels: Label[], label: Label): Label[] => [
  ...labels.filter(({ rollout, reviewer }) => rollout !== label.rollout || reviewer !== label.reviewer),
  label,
];

/** The labels come second, since the host attaches them to the rollouts as it last listed them. */
export async function refreshList({ audits = true } = {}): Promise<void> {
  const signal = listSignal();
  isAuditWanted ||= audits;
  try {
    if (!useReviewer.getState().name) setReviewer(await call('newReviewer', {}, { signal }));
    const list = await call('reviewList', {}, { signal });
    noted = [];
    const labels = await call('labels', {}, { signal });
    const latest = { ...labels, labels: noted.reduce(withLabel, labels.labels) };
    update({ list, labels: latest, isVeiled: isBlind(), error: undefined });
    if (isAuditWanted) auditTheRest().catch(report);
    isAuditWanted = false;
  } catch (error) {
    if (!signal.aborted) setState({ error: (error as Error).message });
  }
}

/** Takes in a label that the host has stored. */
export function noteLabel(label: Label): void {
  const { labels, kept } = getState();
  noted.push(label);
  update({ labels: { ...labels!, labels: withLabel(labels!.labels, label) }, kept: new Set(kept).add(label.rollout) });
}

/** The host hides what comes from now on. This drops what the page has already, and any order or filter that rests on it. */
function forgetWhatIsHidden(): void {
  const [{ list, labels, filters }, { name }] = [getState(), useReviewer.getState()];
  useApp.setState({ notices: [] });
  if (!list || !labels) return;
  update({
    isVeiled: true,
    list: { ...list, rollouts: list.rollouts.map((one) => ({ ...one, reward: null, planted: one.planted && [] })) },
    labels: { ...labels, labels: labels.labels.filter(({ reviewer }) => reviewer === name), agreement: null },
    filters: {
      ...filters,
      reward: undefined,
      sort: filters.sort === 'reward' ? 'order' : filters.sort,
      label: filters.label === 'disputed' ? undefined : filters.label,
    },
  });
}

useReviewer.subscribe(({ blind }, before) => {
  const isListed = getState().list !== undefined;
  if (isListed) listSignal();
  if (blind) forgetWhatIsHidden();
  else if (isListed) update({});
  // Every view asks the host again.
  if (blind !== before.blind) useApp.setState(({ session }) => ({ session: session + 1 }));
  else if (isListed) void refreshList({ audits: false });
});

export function cancelBusy(): void {
  busySignal();
  setState({ busy: undefined });
}

export async function whileBusy<T>(
  label: string,
  job: (work: { signal: AbortSignal; onProgress(progress: Progress): void }) => Promise<T>,
): Promise<T> {
  const signal = busySignal();
  setState({ busy: { label } });
  return job({ signal, onProgress: (busy) => setState({ busy }) }).finally(
    () => signal.aborted || setState({ busy: undefined }),
  );
}

export interface NamedPath {
  path: string;
  name: string;
}

type Merged = Result<'mergeLabels'>;

export const mergeText = ({ added, known, notes = [], problems }: Merged): string =>
  [
    `Merged ${plural(added, 'new label')}${known > 0 ? `, and ${known} ${known === 1 ? 'was' : 'were'} here already` : ''}.`,
    ...notes,
    ...problems,
  ].join(' ');

/** Each step gives a place on the host. One that fails holds up no other, and one notice tells of them all. */
export async function importAll(
  steps: (() => Promise<NamedPath>)[],
  columns?: Input<'importRollouts'>['columns'],
): Promise<void> {
  show('review');
  const [sentences, failures, merges] = [[] as string[], [] as string[], [] as Merged[]];
  let [unread, firstNew, firstOld] = [0, undefined as string | undefined, undefined as string | undefined];
  for (const step of steps) {
    try {
      const { path, name } = await step();
      const { count, problems, isKnown, ids, added, merged } = await whileBusy(`Importing ${name}`, (work) =>
        call('importRollouts', { path, columns }, work).catch((error: Error) => {
          // The place of an upload's copy means nothing to the user.
          throw Object.assign(new Error(error.message.replaceAll(path, name)), { name: error.name });
        }),
      );
      firstNew ??= added[0];
      // Reading a source again leaves the reviewer where they are.
      if (!isKnown) firstOld ??= ids[0];
      const share = added.length < count ? `, ${added.length || 'none'} of them new` : '';
      if (count > 0 || merged.length === 0) sentences.push(`${name} has ${plural(count, 'rollout')}${share}.`);
      unread += problems.length;
      merges.push(...merged);
    } catch (error) {
      if (isCancelled(error)) break;
      failures.push((error as Error).message);
    }
  }
  await refreshList();
  const first = firstNew ?? firstOld;
  if (first) {
    clearFilters();
    onImported?.(first);
  }
  if (unread > 0) sentences.push(`${plural(unread, 'file')} could not be read.`);
  const text = [...sentences, ...merges.map(mergeText), ...failures].join(' ');
  if (text === '') return;
  notify(text, {
    isError: unread + failures.length > 0 || merges.some(({ problems }) => problems.length > 0),
    stays: merges.some(({ notes }) => notes),
    ...(unread > 0 && { action: { label: 'See why', run: () => showDialog('sources') } }),
  });
}

export const importRollouts = (
  path: string,
  { name = fileName(path), columns }: { name?: string; columns?: Input<'importRollouts'>['columns'] } = {},
): Promise<void> => importAll([async () => ({ path, name })], columns);

let onImported: ((first: string) => void) | undefined;

export const whenImported = (listener: typeof onImported): void => void (onImported = listener);
