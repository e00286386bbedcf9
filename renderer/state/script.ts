// The draft's script as the rest of the page changes and steps through it.
import { create } from 'zustand';
import { applyEdit, type Outline, outlineOf, type TextEdit } from '../../main/script/outline';
import { changeDraft, currentDraft, useDraft } from './draft';
import { differenceOf } from './text-difference';

/** The page parses the script at every keystroke. A longer one would make typing lag, so it gets no controls. */
export const MAX_OUTLINED = 60_000;

/** What the editor does for the rest of the page, once it has loaded. */
export interface EditorPort {
  /** An edit that `continues` the one before is undone together with it. */
  beginEdit(continues: boolean): void;
  reveal(line: number, column?: number): void;
  focus(): void;
  line(): number;
  trigger(action: 'undo' | 'redo'): void;
}

interface ScriptState {
  outline: Outline;
  /** During a replay, how many lines it has passed. This place moves with the text around it. */
  passed?: number;
  /** During a replay, how many steps begin in those lines. */
  step?: number;
  editor?: EditorPort;
}

export const useScript = create<ScriptState>(() => ({ outline: outlineOf('') }));

const { getState, setState } = useScript;

const linesOf = (script: string): string[] => script.split('\n');

function placeReplay(passed: number | undefined, outline = getState().outline): void {
  const step = passed === undefined ? undefined : outline.steps.filter(({ line }) => line <= passed).length;
  setState({ outline, passed, step });
}

/** Where a replay stands after an edit. One that had reached the end stays at the end. */
function movedBy(passed: number, before: string[], after: string[]): number {
  if (before.slice(passed).join('').trim() === '') return after.length;
  const { from, oldEnd, newEnd } = differenceOf(before, after);
  if (from >= passed) return passed;
  return oldEnd <= passed ? passed + newEnd - oldEnd : Math.min(passed, newEnd);
}

useDraft.subscribe(({ draft: { script, episode }, opened }, before) => {
  const { passed } = getState();
  const isAnother = opened !== before.opened || episode !== before.draft.episode;
  if (!isAnother && script === before.draft.script) return;
  const isLong = script.length > MAX_OUTLINED;
  const endsReplay = isAnother || isLong || passed === undefined;
  placeReplay(
    endsReplay ? undefined : movedBy(passed, linesOf(before.draft.script), linesOf(script)),
    outlineOf(isLong ? '' : script),
  );
});

const REPLAY_KEY = 'intraweight.replay';

/** Call it once the draft is back. A reload in the middle of a replay must not apply the rest of the script. */
export function restoreReplay(): void {
  const [id, passed] = JSON.parse(sessionStorage.getItem(REPLAY_KEY) ?? '[]') as [string?, (number | null)?];
  if (id === useDraft.getState().id) placeReplay(passed ?? undefined);
  const remember = (): void =>
    sessionStorage.setItem(REPLAY_KEY, JSON.stringify([useDraft.getState().id, getState().passed]));
  for (const store of [useScript, useDraft]) store.subscribe(remember);
}

/** The replay's step, if it leaves statements out. */
export const heldAt = ({ step, outline }: ScriptState = getState()): number | undefined =>
  step !== undefined && step < outline.steps.length ? step : undefined;

/** The part of the script that is applied: all of it, unless a replay holds the rest back. */
export function activeScript(): string {
  const { script } = currentDraft();
  const step = heldAt();
  if (step === undefined) return script;
  return linesOf(script)
    .slice(0, getState().outline.steps[step - 1]?.endLine ?? 0)
    .join('\n');
}

export function stepTo(step: number | undefined): void {
  if (step === undefined) return placeReplay(undefined);
  const { outline, editor } = getState();
  const isLast = step >= outline.steps.length;
  placeReplay(isLast ? linesOf(currentDraft().script).length : (outline.steps[step - 1]?.endLine ?? 0));
  editor?.reveal(outline.steps[step - 1]?.line ?? 1);
}

/** The editor follows the draft, so the edit can be undone there. */
export function editScript(edit: TextEdit, continues = false): void {
  getState().editor?.beginEdit(continues);
  changeDraft({ script: applyEdit(currentDraft().script, edit) });
}

/** Adds statements at the end, or during a replay after the current step. They are applied at once. */
export function addStatement(statement: string): void {
  const { script } = currentDraft();
  const [applied, isHeld] = [activeScript().length, heldAt() !== undefined];
  const at = isHeld && applied > 0 ? applied + 1 : applied;
  const lead = at > 0 && script[at - 1] !== '\n' ? '\n' : '';
  const line = linesOf(script.slice(0, at) + lead).length;
  editScript({ from: at, to: at, text: `${lead}${statement}\n` });
  if (isHeld) placeReplay(line - 1 + linesOf(statement).length);
  getState().editor?.reveal(line);
}

/** A variable's name that the script doesn't use yet. */
export function freshName(stem: string): string {
  const { script } = currentDraft();
  for (let n = 1; ; n++) if (!new RegExp(`\\b${stem}${n}\\b`).test(script)) return `${stem}${n}`;
}
