import { chooseRemote, type RemoteChoice, savedFor } from '../../harness/llm/choose';
import type { Settings } from '../../harness/workspace/settings';
import { builtinEditor } from './builtin-editor';
import type { Editor } from './editor';
import { llmEditor } from './llm/loop';
import { BUILTIN, type LlmSettings, LOOP_LIMITS } from './settings';

export interface EditorChoice extends RemoteChoice<'editor'> {
  editor: string;
  maxTurns?: number;
  maxCalls?: number;
  manifest?: LlmSettings['manifest'];
}

export function chooseEditor(
  choice: EditorChoice,
  settings: Settings,
  { sends = true, env = process.env } = {},
): Editor {
  if (choice.editor.trim() === BUILTIN) return builtinEditor;
  const remote = chooseRemote('editor', choice, settings, { sends, env, otherNames: [BUILTIN] });
  const { model, effort, temperature, max_output_tokens } = remote.sampling;
  const llm: LlmSettings = {
    kind: 'llm',
    model,
    url: remote.endpoint.url,
    api: remote.endpoint.api,
    effort,
    temperature,
    max_output_tokens: max_output_tokens!,
    max_turns: choice.maxTurns ?? LOOP_LIMITS.turns,
    max_calls: choice.maxCalls ?? LOOP_LIMITS.calls,
    manifest: choice.manifest ?? savedFor(model, settings).editor_manifest ?? 'full',
  };
  return llmEditor(llm, remote);
}
