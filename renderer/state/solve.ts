// The answers that the user has rewritten or wants kept, and the search for the weights that give them.
import { create } from 'zustand';
import type { Wish, Wishes } from '../../main/analysis/solve/wishes';
import type { Progress } from '../../main/common/work';
import type { Asked } from '../../main/model/frames';
import type { SolveStep } from '../../main/workbench/endpoints/solve';
import { call, latestOnly } from '../host/client';
import { probePrompt } from '../probe/store';
import { useApp, watch } from './app';
import { currentDraft, useDraft } from './draft';
import { evaluate, runIfWaiting, shownPatch } from './evaluation';
import { activeScript, addStatement } from './script';

interface Solve extends Wishes {
  /** The prompt whose answer is being rewritten. */
  editing?: string;
  running?: { progress: Progress; step?: SolveStep };
  /** What was solved for last, and the patches before and after it. */
  solved?: Wishes & { before: string; after: string };
  failure?: string;
}

const NOTHING = {
  wishes: [],
  keep: [],
  kind: undefined,
  subject: undefined,
  editing: undefined,
  running: undefined,
  solved: undefined,
  failure: undefined,
};

const EXAMPLES = { chat: 'In which city is the Eiffel Tower?', plain: 'The Eiffel Tower is located in the city of' };

export const useSolve = create<Solve>(() => NOTHING);

const { getState, setState } = useSolve;
const [nextSignal, prepareSignal] = [latestOnly(), latestOnly()];

export const keyOf = ({ prompt, raw, system }: Asked): string => JSON.stringify([prompt, Boolean(raw), system]);

export const wishesOf = ({ wishes, keep, kind, subject }: Wishes): Wishes => ({ wishes, keep, kind, subject });

export const isSolveOpen = ({ wishes, keep, editing, solved }: Solve): boolean =>
  (wishes.length + keep.length > 0 || editing !== undefined || solved !== undefined) && !currentDraft().episode;

const storageKey = (): string => `intraweight.wishes.${useDraft.getState().id}`;

/** What was typed outlasts a reload, and waits with its draft. */
export function changeWishes(changes: Partial<Solve>): void {
  setState({ failure: undefined, ...changes });
  const { wishes, keep } = getState();
  if (wishes.length + keep.length === 0) localStorage.removeItem(storageKey());
  else localStorage.setItem(storageKey(), JSON.stringify(wishesOf(getState())));
}

const without = <T extends Asked>(all: T[], asked: Asked): T[] => all.filter((one) => keyOf(one) !== keyOf(asked));

/** An answer that is put back as it was is no wish. */
export function setWish(wish: Wish): void {
  const { wishes, keep } = getState();
  const at = wishes.findIndex((one) => keyOf(one) === keyOf(wish));
  const next =
    wish.to.trim() === wish.from.trim() ? without(wishes, wish) : at < 0 ? [...wishes, wish] : wishes.with(at, wish);
  const isSameFirst = next[0] && wishes[0] && keyOf(next[0]) === keyOf(wishes[0]);
  changeWishes({
    wishes: next,
    keep: without(keep, wish),
    solved: undefined,
    ...(!isSameFirst && { kind: undefined, subject: undefined }),
  });
}

export function toggleKeep(asked: Asked): void {
  const [{ keep }, rest] = [getState(), without(getState().keep, asked)];
  changeWishes({ keep: rest.length < keep.length ? rest : [...keep, asked], solved: undefined });
}

let preparing: Promise<unknown> | undefined;

/** The host keeps what it has read, so preparing goes on from there next time. */
function abandon(): AbortSignal {
  prepareSignal();
  preparing = undefined;
  return nextSignal();
}

export function closeSolve(): void {
  abandon();
  changeWishes(NOTHING);
}

/** A finished solve's results give way to the analysis of another prompt. Marked answers stay. */
export const leaveSolved = (): void => setState({ solved: undefined });

/** Starts on what every fact's edit needs, while the user types. A failure shows when the solve itself meets it. */
export function prepare(): Promise<unknown> {
  const onProgress = (progress: Progress): void =>
    setState(({ running }) => ({ running: running && { ...running, progress } }));
  return (preparing ??= call('prepareSolve', {}, { signal: prepareSignal(), onProgress }).catch(() => undefined));
}

export const editAnswer = (asked: Asked): void => setState({ editing: keyOf(asked), solved: undefined });

/** Asks for a fact that any model knows, and opens the answer for rewriting. */
export function changeAFact(): void {
  const raw = !useApp.getState().model?.hasChat;
  const prompt = EXAMPLES[raw ? 'plain' : 'chat'];
  probePrompt(prompt, raw);
  editAnswer({ prompt, raw });
}

async function adopt(statement: string, before: string | undefined, signal: AbortSignal): Promise<void> {
  const wishes = wishesOf(getState());
  addStatement(statement);
  setState({ running: { progress: { label: 'Applying the edit' } } });
  await evaluate();
  const after = shownPatch();
  if (!signal.aborted) changeWishes({ ...NOTHING, solved: before && after ? { ...wishes, before, after } : undefined });
}

let patchBefore: string | undefined;

export async function solve(): Promise<void> {
  if (getState().running || getState().wishes.length === 0) return;
  const signal = nextSignal();
  setState({ editing: undefined, failure: undefined, running: { progress: { label: 'Getting ready' } } });
  try {
    await runIfWaiting();
    await prepare();
    signal.throwIfAborted();
    patchBefore = shownPatch();
    const statement = await call(
      'solve',
      { ...wishesOf(getState()), script: activeScript(), folder: currentDraft().folder },
      {
        signal,
        onProgress: ({ label, ...rest }) =>
          setState(({ running }) => ({
            running: {
              ...running,
              progress: { ...rest, label: label.replace(/^Line \d+: (.)/, (_, first: string) => first.toUpperCase()) },
            },
          })),
        onEvent: (step) => setState(({ running }) => ({ running: { ...running!, step } })),
      },
    );
    await adopt(statement, patchBefore, signal);
  } catch (error) {
    if (!signal.aborted) setState({ running: undefined, failure: (error as Error).message });
  }
}

/** With `keepsBest`, the best edit so far goes into the script. */
export async function stopSolving(keepsBest: boolean): Promise<void> {
  const [step, signal] = [getState().running?.step, abandon()];
  if (keepsBest && step) await adopt(step.statement, patchBefore, signal);
  else setState({ running: undefined });
}

watch(
  [useDraft, useApp],
  () => [useDraft.getState().id, useApp.getState().session, currentDraft().episode],
  () => {
    abandon();
    setState({ ...NOTHING, ...(JSON.parse(localStorage.getItem(storageKey()) ?? '{}') as Partial<Wishes>) });
  },
);
