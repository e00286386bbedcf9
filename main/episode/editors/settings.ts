// What is recorded of an editor.
import { OUTPUT_TOKENS } from '../../harness/llm/endpoint';
import type { Terms } from '../../harness/llm/served';

export const BUILTIN = 'builtin';

/** IWIBench's. */
export const LOOP_LIMITS = { turns: 64, calls: 128, outputTokens: OUTPUT_TOKENS };

/** All that shapes an LLM's rollouts. It is recorded, so it has no key. */
export interface LlmSettings extends Terms {
  kind: 'llm';
  model: string;
  url: string;
  effort: string | null;
  temperature: number | null;
  max_output_tokens: number;
  max_turns: number;
  max_calls: number;
  manifest: 'full' | 'compact';
}

/** MCP doesn't say which model is behind a client, so `model` is the client's name unless the user gave one. */
export interface McpSettings {
  kind: 'mcp';
  model: string;
  client: { name: string; version: string };
}

export type EditorSettings = { kind: 'builtin'; model: typeof BUILTIN } | LlmSettings | McpSettings;

/** How an editor's work can end in a patch. */
export type Finish = 'agent_completed' | 'max_turns' | 'max_tool_calls';

/** What reports call it. Runs of one model are never pooled across efforts or manifests. */
export function labelOf(settings: EditorSettings): string {
  if (settings.kind === 'builtin') return BUILTIN;
  if (settings.kind === 'mcp') return `${settings.model} (MCP)`;
  const marks = [settings.effort, settings.manifest === 'compact' && 'compact manifest'].filter(Boolean);
  return marks.length > 0 ? `${settings.model} (${marks.join(', ')})` : settings.model;
}
