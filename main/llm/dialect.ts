// What the two APIs have in common, for a conversation with tools.
import { z } from 'zod';
import { isRecord, tryJson } from '../common/parse';
import type { Usage } from './usage';

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: object;
}

export interface ToolCall {
  id: string;
  name: string;
  /** As the model wrote them, which need not be valid JSON. */
  arguments: string;
}

export interface Sampling {
  model: string;
  effort: string | null;
  temperature: number | null;
  max_output_tokens: number;
}

export interface Reply {
  text: string;
  /** As much of it as the server shows. */
  reasoning: string;
  calls: ToolCall[];
  usage: Usage | null;
  finish_reason: string | null;
  /** What goes back to the server in later turns, hidden reasoning included. */
  items: unknown[];
}

export interface Dialect {
  route: string;
  body(sampling: Sampling, tools: readonly ToolDefinition[], items: readonly unknown[]): Record<string, unknown>;
  toolResult(id: string, content: string): unknown;
  /** Or what is wrong with it. `turn` makes up ids for a server that gives none. */
  read(json: unknown, turn: number): Reply | { problem: string };
}

export const tokenCount = z.int().nonnegative();

/** Text, or a list of parts of which some have text. */
export const textField = z
  .union([z.string(), z.array(z.object({ text: z.string().nullish() }))])
  .nullish()
  .transform((value) => (typeof value === 'string' ? value : (value ?? []).map(({ text }) => text ?? '').join('')));

/** Some servers send an object in place of its JSON. */
export const argumentsField = z
  .unknown()
  .optional()
  .transform((value) => (typeof value === 'string' ? value : JSON.stringify(value ?? {})));

/** A server that renders a chat template parses earlier calls' arguments, and fails every turn after one that was cut off. */
export const parsable = (text: string): string => (isRecord(tryJson(text)) ? text : '{}');
