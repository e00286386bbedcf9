// This tab's work: its script, task, episode and prompts. The editor shows it, and every run, grade and export reads it.
// It saves itself to the host, and to the browser until the host has it.
import { create } from 'zustand';
import type { Draft } from '../../main/workbench/endpoints/drafts';
import type { TaskKey } from '../../main/benches/iwibench/task';
import { call, randomId, type Result } from '../host/client';
import { notify, report, useApp } from './app';

export type { Draft };

interface Saved {
  id: string;
  revision: number;
}

interface DraftState extends Saved {
  draft: Draft;
  /** Rises when another draft takes this one's place, which starts a new undo history. */
  opened: number;
  saving: 'saved' | 'pending' | 'failed';
}

const SAVE_DELAY_MS = 250;
const RETRY_MS = 2000;
const TAB_DRAFT = 'intraweight.draft';
const UNSAVED = 'intraweight.unsaved.';
const backupKey = UNSAVED + randomId();

const BLANK: Draft = { script: '', task: { family: 'alias_acquisition', seed: 0 }, useOwn: false, prompts: [] };

export const useDraft = create<DraftState>(() => ({
  id: randomId(),
  revision: 0,
  draft: BLANK,
  opened: 0,
  saving: 'saved',
}));

const { getState, setState } = useDraft;

export const currentDraft = (): Draft => getState().draft;

export const taskKeyOf = ({ task, own, useOwn }: Draft): TaskKey => (useOwn && own ? { own } : task);

/** The host may have put a task's fields in another order. */
export const isSameJson = (a: unknown, b: unknown): boolean => {
  const sorted = (_: string, value: unknown): unknown =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).toSorted(([x], [y]) => (x < y ? -1 : 1)))
      : value;
  return a === b || JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
};

export const isDraftTask = (key: TaskKey): boolean => isSameJson(key, taskKeyOf(currentDraft()));

/** The fields that make `key` a draft's task. */
export const withTask = (key: TaskKey): Partial<Draft> =>
  'own' in key ? { own: key.own, useOwn: true } : { task: key, useOwn: false };

let timer: ReturnType<typeof setTimeout> | undefined;
let saves: Promise<unknown> = Promise.resolve();

function backUp(): void {
  const { id, revision, draft, saving } = getState();
  try {
    if (saving === 'saved') localStorage.removeItem(backupKey);
    else localStorage.setItem(backupKey, JSON.stringify({ id, revision, content: draft }));
  } catch {
    // Too large for the browser's storage. The host still gets it.
  }
}

async function save(): Promise<void> {
  const { id, revision, draft, saving } = getState();
  if (saving === 'saved') return;
  try {
    const saved = await call('saveDraft', { id, revision, content: draft });
    if (saved.id !== id) notify('Another tab changed this draft, so yours goes on as a copy. Both are under Start.');
    sessionStorage.setItem(TAB_DRAFT, saved.id);
    setState({ ...saved, saving: currentDraft() === draft ? 'saved' : 'pending' });
    backUp();
  } catch (error) {
    if (saving !== 'failed' && (error as Error).name !== 'Offline') report(error);
    setState({ saving: 'failed' });
    saveAfter(RETRY_MS);
    throw error;
  }
}

/** Settles once the host has all that was typed before the call. */
export const flushDraft = (): Promise<void> => (saves = saves.then(save, save)) as Promise<void>;

function saveAfter(milliseconds: number): void {
  clearTimeout(timer);
  timer = setTimeout(() => flushDraft().catch(() => undefined), milliseconds);
}

export function changeDraft(changes: Partial<Draft>): void {
  const { draft, saving } = getState();
  const open = useApp.getState().status?.model;
  // A draft belongs to the model that its script was begun on.
  const model =
    (draft.script.trim() && draft.model) ||
    (open && { model_id: open.model_id, revision: open.revision, folder: open.folder });
  setState({ draft: { ...draft, model, ...changes }, saving: saving === 'failed' ? saving : 'pending' });
  backUp();
  saveAfter(SAVE_DELAY_MS);
}

/** Keys that are pressed during a save make another necessary. */
async function saveAll(): Promise<void> {
  do await flushDraft();
  while (getState().saving !== 'saved');
}

function adopt({ id, revision }: Saved, draft: Draft): void {
  sessionStorage.setItem(TAB_DRAFT, id);
  setState(({ opened }) => ({ id, revision, draft, opened: opened + 1, saving: 'saved' }));
}

/** The draft before it stays under Start. The task and the prompts carry over unless `content` has its own. */
export async function newDraft(content: Partial<Draft> = {}): Promise<void> {
  await saveAll();
  const { task, own, useOwn, prompts } = currentDraft();
  adopt({ id: randomId(), revision: 0 }, { ...BLANK, task, own, useOwn, prompts, ...content });
  if (Object.keys(content).length > 0) changeDraft({});
}

export async function openDraft(id: string): Promise<void> {
  if (id === getState().id) return;
  const stored = await call('draft', { id });
  if (!stored) throw new Error('That draft has been deleted.');
  await saveAll();
  adopt(stored, stored.content);
}

/** Every draft's summary, newest first, with this one as it now stands. */
export async function listDrafts(): Promise<Result<'drafts'>> {
  await saveAll();
  return call('drafts', {});
}

/** A page from another machine has no locks. It may then save a live tab's draft too, which loses nothing. */
const ifFree = (key: string, job: (isFree: unknown) => Promise<void>): Promise<unknown> =>
  isSecureContext ? navigator.locks.request(key, { ifAvailable: true }, job) : job(true);

/** Hands the host what closed or crashed tabs left unsaved. A tab holds a lock by its key's name for as long as it lives. */
async function recover(): Promise<void> {
  if (isSecureContext) void navigator.locks.request(backupKey, () => new Promise(() => undefined));
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(UNSAVED))) {
    await ifFree(key, async (isFree) => {
      const text = isFree ? localStorage.getItem(key) : null;
      if (!text) return;
      const left = JSON.parse(text) as Saved & { content: Draft };
      const { id } = await call('saveDraft', left);
      if (sessionStorage.getItem(TAB_DRAFT) === left.id) sessionStorage.setItem(TAB_DRAFT, id);
      localStorage.removeItem(key);
    });
  }
}

/** A reloaded tab goes back to its own draft, and a new one to the latest. */
export async function restoreDraft(): Promise<void> {
  await recover().catch(report);
  const stored = await call('draft', { id: sessionStorage.getItem(TAB_DRAFT) ?? undefined }).catch(report);
  adopt(stored ?? getState(), stored?.content ?? BLANK);
}
