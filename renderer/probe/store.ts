import { create } from 'zustand';
import type { Input } from '../host/client';
import { changeDraft, currentDraft, type Draft } from '../state/draft';
import { showInspector } from '../state/inspected';

/** A bank's item brings its own tokens. */
export type Prompt = Draft['prompts'][number] & { tokens?: number[] };
export type ProbeTab = 'next' | 'lens' | 'attention' | 'neurons';

interface Probe {
  /** Which of the draft's prompts. */
  selected: number;
  tab: ProbeTab;
  /** The answer whose tokens follow the prompt's. Both sets of weights read the same text. */
  follow: 'none' | 'base' | 'patched';
  /** Without one, the prompt's last token. */
  position?: number;
  /** Without one, the middle layer. */
  layer?: number;
  maxNewTokens: number;
  /** The prompt that is being written. */
  typed: string;
  /** Without one, chat if the model has it. */
  form?: 'chat' | 'raw';
  /** A WorkspaceBench item, which is shown in place of the selected prompt. */
  item?: Input<'bankItem'>;
  /** Whether the list of items is open, and at which bank. Without a folder, our own. */
  picking: boolean;
  folder?: string;
  family: string;
}

const MAX_PROMPTS = 50;

export const useProbe = create<Probe>(() => ({
  selected: 0,
  tab: 'next',
  follow: 'base',
  maxNewTokens: 48,
  typed: '',
  picking: false,
  family: 'multihop',
}));

export const selectPrompt = (selected: number): void =>
  useProbe.setState({ selected, position: undefined, item: undefined });

export const leaveItem = (): void => selectPrompt(useProbe.getState().selected);

export function probePrompt(text: string, raw = false): void {
  const { prompts } = currentDraft();
  const known = prompts.findIndex((prompt) => prompt.text === text && prompt.raw === raw);
  if (known < 0) changeDraft({ prompts: [{ text, raw }, ...prompts].slice(0, MAX_PROMPTS) });
  selectPrompt(Math.max(0, known));
  showInspector('probe');
}
