// What every view shares: the open model, the view on show, the theme and notices.
import { create } from 'zustand';
import { call, delay, isCancelled, type Result } from '../host/client';

const VIEWS = [
  'start',
  'score',
  'probe',
  'trace',
  'weights',
  'sideEffects',
  'runs',
  'agent',
  'review',
  'circuits',
  'lessons',
  'settings',
] as const;

export type View = (typeof VIEWS)[number];
export type ThemeChoice = 'system' | 'light' | 'dark';
export type ModelInfo = Result<'modelInfo'>;
export type TensorEntry = ModelInfo['tensors'][number];

export interface Notice {
  id: number;
  text: string;
  isError?: boolean;
  /** Until it is dismissed. */
  stays?: boolean;
  action?: { label: string; run(): unknown };
}

interface App {
  view: View;
  themeChoice: ThemeChoice;
  dark: boolean;
  paletteOpen: boolean;
  notices: Notice[];
  status?: Result<'status'>;
  /** Why the host can't be reached. */
  offline?: string;
  model?: ModelInfo;
  vocabulary?: string[];
  /** Rises when answers from the host stop being valid: another model or device, or a host that is back. */
  session: number;
}

const NOTICE_MS = 6000;
const systemDark = matchMedia('(prefers-color-scheme: dark)');

const addressOf = (view: View): string => `#/${view.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`)}`;

const addressedView = (): View | undefined => VIEWS.find((view) => addressOf(view) === location.hash);

export const useApp = create<App>(() => ({
  // A new login link has no view, and the tab then goes on with its last.
  view: addressedView() ?? (sessionStorage.getItem('intraweight.view') as View | null) ?? 'score',
  themeChoice: (localStorage.getItem('intraweight.theme') as ThemeChoice | null) ?? 'system',
  dark: false,
  paletteOpen: false,
  notices: [],
  session: 0,
}));

const { getState, setState } = useApp;

/** These views cover the script. */
export const isPage = (view: View): boolean =>
  ['start', 'agent', 'review', 'circuits', 'lessons', 'settings'].includes(view);

export const hasChosenView = (): boolean =>
  getState().view !== 'score' || sessionStorage.getItem('intraweight.view') !== null;

function enter(view: View): void {
  sessionStorage.setItem('intraweight.view', view);
  setState({ view });
}

export function show(view: View): void {
  if (view !== getState().view) history.pushState(null, '', addressOf(view));
  enter(view);
}

/** For a view that takes the place of one which can't be shown. Back would otherwise lead there, and then here again. */
export function showInstead(view: View): void {
  history.replaceState(null, '', addressOf(view));
  enter(view);
}

export function followAddress(): void {
  history.replaceState(null, '', addressOf(getState().view));
  addEventListener('popstate', () => showInstead(addressedView() ?? getState().view));
}

export function setTheme(themeChoice = getState().themeChoice): void {
  const dark = themeChoice === 'system' ? systemDark.matches : themeChoice === 'dark';
  localStorage.setItem('intraweight.theme', themeChoice);
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  setState({ themeChoice, dark });
}

export const dismiss = (id: number): void =>
  setState(({ notices }) => ({ notices: notices.filter((notice) => notice.id !== id) }));

let lastNotice = 0;

export function notify(text: string, rest: Omit<Notice, 'id' | 'text'> = {}): void {
  const id = ++lastNotice;
  setState(({ notices }) => ({
    notices: [...notices.filter((notice) => notice.text !== text).slice(-2), { id, text, ...rest }],
  }));
  if (!rest.stays) setTimeout(() => dismiss(id), NOTICE_MS * (rest.isError ? 4 : rest.action ? 2 : 1));
}

export const report = (error: unknown): void =>
  void (isCancelled(error) || notify((error as Error).message, { isError: true }));

export const shortName = (modelId: string, folder = ''): string =>
  (modelId === 'local' && folder ? folder : modelId)
    .split(/[/\\]/)
    .at(-1)!
    .replace(/(?<=@[0-9a-f]{7})[0-9a-f]{33}$/, '');

/** What `openModel` takes to open this model again. */
export const referenceOf = ({
  model_id,
  revision,
  folder,
}: Record<'model_id' | 'revision' | 'folder', string>): string =>
  model_id === 'local' ? folder : `${model_id}@${revision}`;

export async function refreshStatus(): Promise<void> {
  const status = await call('status', {});
  const { offline, model, status: before } = getState();
  if (JSON.stringify(status) !== JSON.stringify(before)) setState({ status });
  const another =
    status.model && (status.model.revision !== model?.revision || status.model.model_id !== model.model_id);
  if (another) {
    const info = await call('modelInfo', {});
    setState(({ session }) => ({ model: info, vocabulary: undefined, offline: undefined, session: session + 1 }));
  } else if (
    offline ??
    (before &&
      [before.provider, before.lowMemory, before.changedFile].join() !==
        [status.provider, status.lowMemory, status.changedFile].join())
  ) {
    setState(({ session }) => ({ offline: undefined, session: session + 1 }));
  }
}

let vocabularyOf: ModelInfo | undefined;

/** Fetches the text of every token, once for a model. */
export function needVocabulary(): void {
  const { model } = getState();
  if (!model || vocabularyOf === model) return;
  vocabularyOf = model;
  call('vocabulary', {}).then(
    (vocabulary) => getState().model === model && setState({ vocabulary }),
    () => (vocabularyOf = undefined),
  );
}

export const openModel = (reference: string): Promise<void> =>
  call('openModel', { reference }).then(refreshStatus).catch(report);

/** Polls, since a stream held open by each tab would use up the browser's six connections. */
export async function watchHost(): Promise<never> {
  setTheme();
  systemDark.addEventListener('change', () => setTheme());
  for (;;) {
    await refreshStatus().catch((error: Error) => setState({ offline: error.message }));
    const { status } = getState();
    const busy = status && (status.model?.loading ?? (status.opening && !status.opening.error));
    await delay(busy ? 150 : 1500);
  }
}

/** Calls `listener` now, and whenever the JSON of `select()` changes after one of the stores does. */
export function watch(
  stores: { subscribe(listener: () => void): unknown }[],
  select: () => unknown,
  listener: () => void,
): void {
  let last: string | undefined;
  const check = (): void => {
    const next = JSON.stringify(select());
    if (next === last) return;
    last = next;
    listener();
  };
  for (const store of stores) store.subscribe(check);
  check();
}
