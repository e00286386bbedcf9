// The rollouts under review, their labels, and who is reviewing.
import { create } from 'zustand';
import { plural } from '../../main/common/text';
import type { Progress } from '../../main/common/work';
import { call, type Input, latestOnly, type Result } from '../host/client';
import { fileName } from '../ui/format';
import { notify, report, show } from './app';
import { type Filters, type Label, type Listed, NO_FILTERS, queueOf } from './review-queue';

type List = Result<'reviewList'>;
export type Source = List['sources'][number];

interface State {
  list?: List;
  labels?: Result<'labels'>;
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

export const useReviewList = create<State>(() => ({
  filters: NO_FILTERS,
  kept: new Set(),
  mine: new Map(),
  queue: [],
}));

const { getState, setState } = useReviewList;
const [busySignal, auditSignal, listSignal, labelsSignal] = [latestOnly(), latestOnly(), latestOnly(), latestOnly()];

export const isBlind = (): boolean => getState().list?.reviewer.blind ?? false;

/** Changes the state, and all that follows from it. */
function update(changes: Partial<State>): void {
  const { list, labels, filters, kept } = { ...getState(), ...changes };
  const own = labels?.labels.filter(({ reviewer }) => reviewer === list?.reviewer.name) ?? [];
  const mine = new Map(own.map((label) => [label.rollout, label]));
  const disputed = new Set(labels?.agreement.disagreements.map(({ rollout }) => rollout));
  setState({ ...changes, mine, queue: queueOf(list?.rollouts ?? [], filters, { mine, disputed, kept }) });
}

export const setFilters = (changes: Partial<Filters>): void =>
  update({ filters: { ...getState().filters, ...changes }, kept: new Set() });

export const clearFilters = (): void => update({ filters: NO_FILTERS, kept: new Set() });

export const showDialog = (dialog: State['dialog']): void => setState({ dialog });

export function noteFindings(found: ReadonlyMap<string, Listed['findings']>): void {
  const list = getState().list!;
  const rollouts = list.rollouts.map((one) => (found.has(one.id) ? { ...one, findings: found.get(one.id)! } : one));
  update({ list: { ...list, rollouts } });
}

export function stopAuditing(): void {
  auditSignal();
  setState({ auditing: undefined });
}

/** In the queue's order, so that what the reviewer meets first is ready first. */
export async function auditTheRest(): Promise<void> {
  const signal = auditSignal();
  const { queue, list } = getState();
  const ids = [...new Set([...queue, ...list!.rollouts].flatMap(({ id, findings }) => (findings ? [] : [id])))];
  if (ids.length === 0) return setState({ auditing: undefined });
  const found = new Map<string, Listed['findings']>();
  let shownAt = 0;
  const flush = (): void => {
    shownAt = performance.now();
    noteFindings(found);
    setState({ auditing: { label: 'Auditing', done: found.size, total: ids.length, unit: 'items' } });
  };
  flush();
  try {
    const onEvent = ({ id, findings }: { id: string; findings: Listed['findings'] }): void => {
      found.set(id, findings);
      if (performance.now() - shownAt > AUDITS_SHOWN_EVERY_MS) flush();
    };
    const failures = await call('auditRollouts', { ids }, { signal, onEvent });
    if (failures.length > 0)
      notify(`${plural(failures.length, 'rollout')} could not be audited. ${failures[0]}`, { isError: true });
  } finally {
    noteFindings(found);
    if (!signal.aborted) setState({ auditing: undefined });
  }
}

export async function refreshLabels(): Promise<void> {
  update({ labels: await call('labels', {}, { signal: labelsSignal() }) });
}

export async function refreshList(): Promise<void> {
  const signal = listSignal();
  try {
    const [list, labels] = await Promise.all([call('reviewList', {}, { signal }), call('labels', {}, { signal })]);
    update({ list, labels, error: undefined });
    auditTheRest().catch(report);
  } catch (error) {
    if (!signal.aborted) setState({ error: (error as Error).message });
  }
}

/** Takes in a label that the host has stored. */
export function noteLabel(label: Label): void {
  const { labels, kept } = getState();
  const others = labels!.labels.filter(
    ({ rollout, reviewer }) => rollout !== label.rollout || reviewer !== label.reviewer,
  );
  labelsSignal();
  update({ labels: { ...labels!, labels: [...others, label] }, kept: new Set(kept).add(label.rollout) });
}

let reviewerSaved: Promise<unknown> = Promise.resolve();

/** It holds at once, since the next key may be a verdict. */
export async function setReviewer(changes: Partial<List['reviewer']>): Promise<void> {
  const reviewer = { ...getState().list!.reviewer, ...changes };
  let { filters } = getState();
  // An order or a filter would give away what blind mode hides.
  if (reviewer.blind) {
    const { sort, label } = filters;
    filters = {
      ...filters,
      reward: undefined,
      sort: sort === 'reward' ? 'order' : sort,
      label: label === 'disputed' ? undefined : label,
    };
  }
  update({ list: { ...getState().list!, reviewer }, filters });
  await (reviewerSaved = reviewerSaved.catch(() => undefined).then(() => call('setReviewer', reviewer)));
}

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

export async function importRollouts(
  path: string,
  { name = fileName(path), columns }: { name?: string; columns?: Input<'importRollouts'>['columns'] } = {},
): Promise<void> {
  show('review');
  const { rollouts: before, sources } = getState().list ?? (await call('reviewList', {}));
  const isKnown = sources.some((source) => source.path === path);
  const { count, problems, ids } = await whileBusy(`Importing ${name}`, (work) =>
    call('importRollouts', { path, columns }, work),
  );
  await refreshList();
  const known = new Set(before.map(({ id }) => id));
  const added = getState().list?.rollouts.filter(({ id }) => !known.has(id)) ?? [];
  // Reading a source again leaves the reviewer where they are.
  const first = added[0]?.id ?? (isKnown ? undefined : ids[0]);
  if (first) {
    clearFilters();
    onImported?.(first);
  }
  const found = `${name} has ${plural(count, 'rollout')}${added.length < count ? `, ${added.length || 'none'} of them new` : ''}.`;
  if (problems.length === 0) return notify(found);
  notify(`${found} ${plural(problems.length, 'file')} could not be read.`, {
    isError: true,
    action: { label: 'See why', run: () => showDialog('sources') },
  });
}

let onImported: ((first: string) => void) | undefined;

export const whenImported = (listener: typeof onImported): void => void (onImported = listener);
