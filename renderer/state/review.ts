// The rollout that is open for review: the call that it is stepped to, and the label being written.
import { create } from 'zustand';
import { clip } from '../../main/common/text';
import type { Citation } from '../../main/review/audit/findings';
import { call, type Result } from '../host/client';
import { isBlind, useReviewer, whenAskedForOrigin } from '../host/viewer';
import { notify, show, useApp } from './app';
import { isBrowseOnly } from './browsing';
import { currentDraft, newDraft, withTask } from './draft';
import { startJob } from './jobs';
import { clearFilters, useReviewList, whenImported, whileBusy } from './review-list';
import { type Label, titleOf, type LabelVerdict } from './review-queue';
import { give, keyOf, recoverOpinions, saveOpinions, useUnsaved } from './review-unsaved';
import { showScore } from './tasks';

export type Reviewed = Result<'reviewed'>;
export type Tab = 'audit' | 'answers' | 'record' | 'weights' | 'probe' | 'trace';
type Opinion = Pick<Label, 'verdict' | 'tags' | 'note' | 'cites'>;

interface State {
  id?: string;
  /** How many calls it has, once that is known. */
  calls?: number;
  /** The weights are those after so many calls. With null, those that were submitted. */
  step: number | null;
  /** Whether the step has been changed since this rollout was opened. */
  hasStepped?: boolean;
  /** The rollout whose verdict led here, perhaps past others. */
  judged?: string;
  tab: Tab;
  opinion: Opinion;
}

const NO_OPINION: Opinion = { verdict: null, tags: [], note: '', cites: [] };
const NOTE_PAUSE_MS = 700;
const OPEN_KEY = 'intraweight.reviewed';

export const useReview = create<State>(() => ({
  step: null,
  tab: 'audit',
  opinion: NO_OPINION,
}));

const { getState, setState } = useReview;

export const showTab = (tab: Tab): void => setState({ tab });

/** These tabs run the model on the rollout's weights, and need the queue's room. */
export const inspects = (tab: Tab): tab is 'weights' | 'probe' | 'trace' => ['weights', 'probe', 'trace'].includes(tab);

export const currentRollout = () => useReviewList.getState().list?.rollouts.find(({ id }) => id === getState().id);

/** Whether the open model is the one that the rollout edited. */
export function hasItsModel(rollout = currentRollout(), model = useApp.getState().model): boolean {
  return (
    model !== undefined &&
    rollout?.model_id === model.model_id &&
    (rollout.revision ?? model.revision) === model.revision
  );
}

/** The rollout's model is open, and can only be browsed. */
export const cannotRunIt = (): boolean => isBrowseOnly() && hasItsModel();

export const isTabHidden = (tab: Tab): boolean => (tab === 'probe' || tab === 'trace') && cannotRunIt();

/** This reviewer's latest word on a rollout, stored or not. */
const labelOn = (id: string | undefined) =>
  useUnsaved.getState().unsaved.get(keyOf(id, useReviewer.getState().name)) ?? useReviewList.getState().mine.get(id!);

function opinionOn(id: string | undefined): Opinion {
  const { verdict, tags, note, cites } = labelOn(id) ?? NO_OPINION;
  return { verdict, tags, note, cites };
}

export function changeOpinion(changes: Partial<Opinion>): void {
  const listed = currentRollout();
  if (!listed) return;
  const { id: rollout, trace_id, fingerprint } = listed;
  const [opinion, earlier] = [{ ...getState().opinion, ...changes }, labelOn(rollout)];
  // A note or a tag that comes later doesn't change how the verdict was made.
  const { blind, saw = fingerprint } =
    earlier?.verdict && !('verdict' in changes) ? earlier : { blind: isBlind(), saw: fingerprint };
  setState({ opinion });
  const reviewer = useReviewer.getState().name;
  give({ ...opinion, rollout, trace_id, reviewer, blind, saw }, 'note' in changes ? NOTE_PAUSE_MS : 0);
}

export const showStoredOpinion = (): void => setState({ opinion: opinionOn(getState().id) });

export function openRollout(id: string | undefined): void {
  if (id === getState().id) return;
  if (useUnsaved.getState().unsaved.size > 0) void saveOpinions();
  if (id) sessionStorage.setItem(OPEN_KEY, id);
  setState({ id, calls: undefined, step: null, hasStepped: false, judged: undefined, opinion: opinionOn(id) });
}

export function move(by: 1 | -1): void {
  const { queue } = useReviewList.getState();
  const judged = by < 0 ? queue.find(({ id }) => id === getState().judged) : undefined;
  const next = judged ?? queue[queue.findIndex(({ id }) => id === getState().id) + by];
  if (next) openRollout(next.id);
}

/** Gives the verdict, and goes on to the next rollout that has none. */
export function judge(verdict: LabelVerdict): void {
  changeOpinion({ verdict });
  const { queue } = useReviewList.getState();
  const at = queue.findIndex(({ id }) => id === getState().id);
  const next = [...queue.slice(at + 1), ...queue.slice(0, at + 1)].find(({ id }) => opinionOn(id).verdict === null);
  if (!next) return void notify('Every rollout in this queue has your label.');
  openRollout(next.id);
  setState({ judged: queue[at]?.id });
}

const limits = () => useReviewList.getState().labels!.limits;

export const removeTag = (tag: string): void =>
  changeOpinion({ tags: getState().opinion.tags.filter((one) => one !== tag) });

export function addTags(typed: readonly string[]): void {
  const [tags, left, { tags: most, tag: longest }] = [new Set(getState().opinion.tags), [] as string[], limits()];
  for (const tag of typed.map((one) => one.trim().normalize('NFC')).filter((one) => one && !tags.has(one)))
    if (tag.length <= longest && tags.size < most) tags.add(tag);
    else left.push(tag);
  if (tags.size > getState().opinion.tags.length) changeOpinion({ tags: [...tags] });
  if (left.length > 0)
    notify(`Not added: ${clip(left.join(', '), 200)}. A label holds up to ${most} tags of ${longest} characters.`, {
      isError: true,
    });
}

export function cite(citation: Citation): void {
  const { cites } = getState().opinion;
  const key = (one: Citation): string => ('call' in one ? String(one.call) : `${one.tensor} ${one.row}`);
  if (cites.some((one) => key(one) === key(citation))) return;
  if (cites.length < limits().cites) changeOpinion({ cites: [...cites, citation] });
  else notify(`Not cited. A label holds up to ${limits().cites} citations.`, { isError: true });
}

export const stepToCall = (step: number | null): void => setState({ step, hasStepped: true });

/** Before the first call come the pristine weights, and after the last the submitted ones. */
export function stepBy(by: 1 | -1): void {
  const { step, calls = 0, hasStepped } = getState();
  // A rollout opens on its submitted weights, but with its first call in view.
  const next = step === null && by > 0 && !hasStepped ? 1 : Math.max(0, (step ?? calls + 1) + by);
  stepToCall(next > calls ? null : next);
}

/** A verdict speaks of the rollout's files as they were. */
export const regradeSubject = (): string =>
  [getState().id, ...Object.values(currentRollout()?.fingerprint.holds ?? {})].join(' ');

/** It goes on while the reviewer looks at others. */
export const regrade = (): Promise<void> => startJob('regrade', regradeSubject(), { id: getState().id! });

export function showReviewed(id: string): void {
  if (!useReviewList.getState().queue.some((one) => one.id === id)) clearFilters();
  openRollout(id);
  show('review');
}

export async function fork(): Promise<void> {
  const [{ id, step }, rollout] = [getState(), currentRollout()!];
  const forked = await whileBusy('Turning its calls into a script', (work) =>
    call('forkAt', { id: id!, call: step }, work),
  );
  const { script, folder, patch: origin, task } = forked;
  await newDraft({
    script,
    folder,
    origin,
    name: `${titleOf(rollout)}${step === null ? '' : `, call ${step}`}`,
    ...(task && withTask(task)),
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
  if (mine.get(id!)?.id !== before.mine.get(id!)?.id) showStoredOpinion();
});

useReviewer.subscribe(({ name }, before) => name !== before.name && showStoredOpinion());

whenImported((first) => openRollout(first));
whenAskedForOrigin(() => currentDraft().origin);
