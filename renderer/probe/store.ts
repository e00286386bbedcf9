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
  /** The system prompt of new prompts, while its field is open. */
  system?: string;
  /** The conversation that the prompt being written goes on with. It ends with that side's answer. */
  replying?: Pick<Prompt, 'system'> & { side: 'base' | 'patched'; history: NonNullable<Prompt['history']> };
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

/** A prompt as the host's calls take it. */
export const inputOf = ({ text, raw, system, history, tokens }: Prompt) => ({
  prompt: text,
  raw,
  system,
  history,
  tokens,
});

export const promptKey = (prompt: Prompt): string => JSON.stringify(inputOf(prompt));

export function probePrompt(text: string, raw = false, system?: string, history?: Prompt['history']): void {
  const [{ prompts }, asked] = [currentDraft(), { text, raw, system, history }];
  const known = prompts.findIndex((prompt) => promptKey(prompt) === promptKey(asked));
  if (known < 0) changeDraft({ prompts: [asked, ...prompts].slice(0, MAX_PROMPTS) });
  selectPrompt(Math.max(0, known));
  showInspector('probe');
}
