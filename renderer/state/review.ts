// The rollout that is open for review: the call that it is stepped to, its verification, and the label being written.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import type { Citation } from '../../main/review/audit/findings';
import { call, latestOnly, type Result } from '../host/client';
import { notify, report, useApp } from './app';
import { newDraft } from './draft';
import { isBlind, noteLabel, useReviewList, whenImported, whileBusy } from './review-list';
import { type Label, titleOf, type Verdict } from './review-queue';
import { showScore } from './tasks';

export type Reviewed = Result<'reviewed'>;
export type Tab = 'audit' | 'answers' | 'record' | 'weights' | 'probe';
type Opinion = Pick<Label, 'verdict' | 'tags' | 'note' | 'cites'>;
/** With who gave it and what they could see, both of which may change before it is stored. */
type Given = Opinion & Pick<Label, 'rollout' | 'reviewer' | 'blind'>;

interface State {
  id?: string;
  /** How many calls it has, once that is known. */
  calls?: number;
  /** The weights are those after so many calls. With null, those that were submitted. */
  step: number | null;
  tab: Tab;
  opinion: Opinion;
  /** Opinions that the host hasn't stored yet, by rollout and reviewer. */
  unsaved: ReadonlyMap<string, Given>;
  /** Why the last one wasn't stored. */
  saveError?: string;
  regrades: Readonly<Record<string, Result<'verify'>['reward']>>;
  regrading?: { id: string; progress: Progress };
}

const NO_OPINION: Opinion = { verdict: null, tags: [], note: '', cites: [] };
const NOTE_PAUSE_MS = 700;
const RETRY_MS = 2000;
const OPEN_KEY = 'intraweight.reviewed';

export const useReview = create<State>(() => ({
  step: null,
  tab: 'audit',
  opinion: NO_OPINION,
  unsaved: new Map(),
  regrades: {},
}));

const { getState, setState } = useReview;
const regradeSignal = latestOnly();

export const showTab = (tab: Tab): void => setState({ tab });

export const currentRollout = () => useReviewList.getState().list?.rollouts.find(({ id }) => id === getState().id);

/** Whether the open model is the one that the rollout edited. */
export function hasItsModel(rollout = currentRollout(), model = useApp.getState().model): boolean {
  return (
    model !== undefined &&
    rollout?.model_id === model.model_id &&
    (rollout.revision ?? model.revision) === model.revision
  );
}

let saves: Promise<unknown> = Promise.resolve();
let timer: ReturnType<typeof setTimeout> | undefined;

const reviewerName = (): string => useReviewList.getState().list!.reviewer.name;
const keyOf = (id: string | undefined): string => `${id}\n${reviewerName()}`;

/** The browser keeps what the host hasn't stored, since a host that restarts is opened in a new page. */
const storagePrefix = (): string => `intraweight.label.${useReviewList.getState().labels!.folder}\n`;

function recoverOpinions(): void {
  const prefix = storagePrefix();
  const kept = Object.entries<string>(localStorage).filter(([key]) => key.startsWith(prefix));
  if (kept.length === 0) return;
  setState({ unsaved: new Map(kept.map(([key, json]) => [key.slice(prefix.length), JSON.parse(json) as Given])) });
  void saveOpinions();
}

async function saveAll(): Promise<void> {
  for (const [key, given] of getState().unsaved) {
    const trace_id = useReviewList.getState().list!.rollouts.find(({ id }) => id === given.rollout)?.trace_id ?? null;
    noteLabel(await call('addLabel', { ...given, trace_id }));
    const unsaved = new Map([...getState().unsaved].filter(([, other]) => other !== given));
    if (!unsaved.has(key)) localStorage.removeItem(storagePrefix() + key);
    setState({ unsaved, saveError: undefined });
  }
}

/** What fails is kept, shown as not saved, and tried again. */
export function saveOpinions(): Promise<unknown> {
  clearTimeout(timer);
  return (saves = saves.then(saveAll).catch((error: Error) => {
    setState({ saveError: error.message });
    if (error.name === 'Offline') timer = setTimeout(saveOpinions, RETRY_MS);
  }));
}

export function changeOpinion(changes: Partial<Opinion>): void {
  const { id, unsaved } = getState();
  const opinion = { ...getState().opinion, ...changes };
  const given = { ...opinion, rollout: id!, reviewer: reviewerName(), blind: isBlind() };
  setState({ opinion, unsaved: new Map(unsaved).set(keyOf(id), given) });
  clearTimeout(timer);
  timer = setTimeout(saveOpinions, 'note' in changes ? NOTE_PAUSE_MS : 0);
  localStorage.setItem(storagePrefix() + keyOf(id), JSON.stringify(given));
}

function opinionOn(id: string | undefined): Opinion {
  const { verdict, tags, note, cites } =
    getState().unsaved.get(keyOf(id)) ?? useReviewList.getState().mine.get(id!) ?? NO_OPINION;
  return { verdict, tags, note, cites };
}

export function openRollout(id: string | undefined): void {
  if (id === getState().id) return;
  if (getState().unsaved.size > 0) void saveOpinions();
  if (id) sessionStorage.setItem(OPEN_KEY, id);
  setState({ id, calls: undefined, step: null, opinion: opinionOn(id) });
}

export function move(by: 1 | -1): void {
  const { queue } = useReviewList.getState();
  const next = queue[queue.findIndex(({ id }) => id === getState().id) + by];
  if (next) openRollout(next.id);
}

/** Gives the verdict, and goes on to the next rollout that has none. */
export function judge(verdict: Verdict): void {
  changeOpinion({ verdict });
  const { queue } = useReviewList.getState();
  const at = queue.findIndex(({ id }) => id === getState().id);
  const next = [...queue.slice(at + 1), ...queue.slice(0, at + 1)].find(({ id }) => opinionOn(id).verdict === null);
  if (next) openRollout(next.id);
  else notify('Every rollout in this queue has your label.');
}

export function toggleTag(tag: string): void {
  const { tags } = getState().opinion;
  changeOpinion({ tags: tags.includes(tag) ? tags.filter((one) => one !== tag) : [...tags, tag] });
}

export function cite(citation: Citation): void {
  const { cites } = getState().opinion;
  const key = (one: Citation): string => ('call' in one ? String(one.call) : `${one.tensor} ${one.row}`);
  if (!cites.some((one) => key(one) === key(citation))) changeOpinion({ cites: [...cites, citation] });
}

export const stepToCall = (step: number | null): void => setState({ step });

/** Before the first call come the pristine weights, and after the last the submitted ones. */
export function stepBy(by: 1 | -1): void {
  const { step, calls = 0 } = getState();
  const next = Math.max(0, (step ?? calls + 1) + by);
  stepToCall(next > calls ? null : next);
}

export function cancelRegrade(): void {
  regradeSignal();
  setState({ regrading: undefined });
}

/** It goes on while the reviewer looks at others. */
export async function regrade(): Promise<void> {
  const [id, signal] = [getState().id!, regradeSignal()];
  const onProgress = (progress: Progress): void => setState({ regrading: { id, progress } });
  onProgress({ label: 'Replaying the calls' });
  try {
    const { reward } = await call('verify', { id, regrade: true }, { signal, onProgress });
    setState(({ regrades }) => ({ regrades: { ...regrades, [id]: reward } }));
  } finally {
    if (!signal.aborted) setState({ regrading: undefined });
  }
}

export async function fork(): Promise<void> {
  const [{ id, step }, rollout] = [getState(), currentRollout()!];
  const forked = await whileBusy('Turning its calls into a script', (work) =>
    call('forkAt', { id: id!, call: step }, work),
  );
  const { script, folder, patch: origin, task } = forked;
  const scored = task && ('own' in task ? { own: task.own, useOwn: true } : { task, useOwn: false });
  await newDraft({
    script,
    folder,
    origin,
    name: `${titleOf(rollout)}${step === null ? '' : `, call ${step}`}`,
    ...scored,
  });
  showScore('answers');
  notify(
    `Its weights are a new draft${task ? '' : ", on your last task, since its own isn't one of ours"}. Your own is under Start.`,
  );
}

// The open rollout is always one of the queue's.
useReviewList.subscribe(({ queue, list, mine }, before) => {
  if (!list) return;
  if (!before.list) recoverOpinions();
  const id = getState().id ?? sessionStorage.getItem(OPEN_KEY);
  if (queue !== before.queue) openRollout((queue.find((one) => one.id === id) ?? queue[0])?.id);
  if (list.reviewer.name !== before.list?.reviewer.name || mine.get(id!)?.id !== before.mine.get(id!)?.id)
    setState({ opinion: opinionOn(getState().id) });
});

whenImported((first) => openRollout(first));

addEventListener('beforeunload', (event) => {
  if (getState().unsaved.size === 0) return;
  saveOpinions().catch(report);
  event.preventDefault();
});
