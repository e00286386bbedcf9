import type { Remote } from '../llm/remote';
import { asServed, type Served, type Terms } from '../llm/served';
import type { SpendLimit } from '../llm/spend';
import type { Prices } from '../llm/usage';
import type { Briefing } from '../suites/iwibench/briefing';
import type { Seat } from './seat';
import type { Transcript } from './transcript';

export const BUILTIN = 'builtin';

/** IWIBench's. */
export const LOOP_LIMITS = { turns: 64, calls: 128, outputTokens: 4096 };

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

export interface Editor {
  /** As they were asked for. A transcript has them as they were served. */
  settings: EditorSettings;
  /** An LLM's. */
  remote?: Remote;
  prices: Prices | null;
  hasKey: boolean;
  /** Whether it can go on from an unfinished transcript. Otherwise it starts again. */
  resumes: boolean;
  opening(briefing: Briefing): string;
  /** `script`, if there is one, makes the same patch. */
  play(
    seat: Omit<Seat, 'say'>,
    transcript: Transcript,
    spend?: SpendLimit,
  ): Promise<{ finish: Finish; script?: string }>;
}

/** An editor's settings under these replies. With none, they are as far as its server is known. */
export function servedSettings({ settings, remote }: Editor, served: readonly Served[] = []): EditorSettings {
  if (settings.kind !== 'llm' || !remote) return settings;
  return asServed(settings, served.length > 0 ? served : [remote.preview().served]);
}

/** What reports call it. Runs of one model are never pooled across efforts or manifests. */
export function labelOf(settings: EditorSettings): string {
  if (settings.kind === 'builtin') return BUILTIN;
  if (settings.kind === 'mcp') return `${settings.model} (MCP)`;
  const marks = [settings.effort, settings.manifest === 'compact' && 'compact manifest'].filter(Boolean);
  return marks.length > 0 ? `${settings.model} (${marks.join(', ')})` : settings.model;
}
