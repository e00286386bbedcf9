// The script's text as the rest of the page changes and steps through it.
import { create } from 'zustand';
import { applyEdit, type Outline, outlineOf, type TextEdit } from '../../main/patch/script/outline';
import { changeDraft, currentDraft, useDraft } from './draft';

/** The page parses the script at every keystroke. A longer one would make typing lag, so it gets no controls. */
export const MAX_OUTLINED = 60_000;

/** What the editor does for the rest of the page, once it has loaded. */
export interface EditorPort {
  /** Edits that `continue` one another are undone together. */
  apply(edit: TextEdit, continues: boolean): void;
  reveal(line: number, column?: number): void;
  focus(): void;
  line(): number;
  trigger(action: 'undo' | 'redo'): void;
}

interface ScriptState {
  outline: Outline;
  /** How many top-level statements are applied, during a replay. */
  step?: number;
  editor?: EditorPort;
}

export const useScript = create<ScriptState>(() => ({ outline: outlineOf('') }));

const { getState, setState } = useScript;

useDraft.subscribe(({ draft: { script, episode }, opened }, before) => {
  if (script !== before.draft.script) setState({ outline: outlineOf(script.length > MAX_OUTLINED ? '' : script) });
  if (opened !== before.opened || episode !== before.draft.episode) setState({ step: undefined });
});

const STEP_KEY = 'intraweight.step';

/** Call it once the draft is back. A reload in the middle of a replay must not apply the rest of the script. */
export function restoreStep(): void {
  const [id, step] = JSON.parse(sessionStorage.getItem(STEP_KEY) ?? '[]') as [string?, (number | null)?];
  if (id === useDraft.getState().id) setState({ step: step ?? undefined });
  useScript.subscribe((state) =>
    sessionStorage.setItem(STEP_KEY, JSON.stringify([useDraft.getState().id, state.step])),
  );
}

/** The part of the script that is applied. */
export function activeScript(): string {
  const { step, outline } = getState();
  const { script } = currentDraft();
  if (step === undefined || outline.error || step >= outline.steps.length) return script;
  return script.slice(0, outline.steps[step - 1]?.to ?? 0);
}

export function stepTo(step: number | undefined): void {
  const { outline, editor } = getState();
  const clamped = step === undefined ? undefined : Math.max(0, Math.min(outline.steps.length, step));
  setState({ step: clamped });
  if (clamped !== undefined) editor?.reveal(outline.steps[Math.max(0, clamped - 1)]?.line ?? 1);
}

/** Goes through the editor, so that it can be undone. */
export function editScript(edit: TextEdit, continues = false): void {
  const { editor } = getState();
  if (editor) editor.apply(edit, continues);
  else changeDraft({ script: applyEdit(currentDraft().script, edit) });
}

/** Adds a statement at the end, or during a replay after the current step. */
export function addStatement(statement: string): void {
  const { script } = currentDraft();
  const { step } = getState();
  const applied = activeScript().length;
  const at = applied === 0 ? 0 : script.indexOf('\n', applied) + 1 || script.length;
  const lead = at > 0 && script[at - 1] !== '\n' ? '\n' : '';
  editScript({ from: at, to: at, text: `${lead}${statement}\n` });
  if (step !== undefined) setState({ step: step + 1 });
  getState().editor?.reveal((script.slice(0, at) + lead).split('\n').length);
}

/** A variable's name that the script doesn't use yet. */
export function freshName(stem: string): string {
  const { script } = currentDraft();
  for (let n = 1; ; n++) if (!new RegExp(`\\b${stem}${n}\\b`).test(script)) return `${stem}${n}`;
}
