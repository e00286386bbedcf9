// What the two APIs have in common.
import { z } from 'zod';
import { isRecord, tryJson } from '../../common/parse';
import type { Served } from './served';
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
  /** Without it, the server's own limit holds. */
  max_output_tokens?: number;
  top_p?: number;
  /** Only Chat Completions has one. */
  seed?: number;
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

/** An earlier reply of a conversation, and what its calls returned. */
export interface Turn extends Pick<Reply, 'text' | 'calls'>, Partial<Pick<Reply, 'usage' | 'items'>> {
  served: Served;
  results: { id: string; content: string }[];
}

export interface Request {
  /** With these, there is one message: the input that they are about. */
  instructions?: string;
  messages: readonly { role: string; content: string }[];
  turns?: readonly Turn[];
  tools?: readonly ToolDefinition[];
  oneCallATurn?: boolean;
  /** A JSON Schema for the reply. */
  schema?: object;
  /** Overrules the remote's own. */
  sampling?: Partial<Sampling>;
}

export interface Dialect {
  route: string;
  /** A field that is undefined is not sent. */
  body(sampling: Sampling, request: Request): Record<string, unknown>;
  /** Or what is wrong with it, and any tokens that it cost. `turn` makes up ids for a server that gives none. */
  read(json: unknown, turn: number): Reply | { problem: string; usage?: Usage | null };
}

export const tokenCount = z.int().nonnegative();

/** Text, or a list of parts of which some have text. */
export const textField = z
  .union([z.string(), z.array(z.object({ text: z.string().nullish(), refusal: z.string().nullish() }))])
  .nullish()
  .transform((value) =>
    typeof value === 'string' ? value : (value ?? []).map(({ text, refusal }) => text ?? refusal ?? '').join(''),
  );

/** Some servers send an object in place of its JSON. */
export const argumentsField = z
  .unknown()
  .optional()
  .transform((value) => (typeof value === 'string' ? value : JSON.stringify(value ?? {})));

/** A server that renders a chat template parses earlier calls' arguments, and fails every turn after one that was cut off. */
export const parsable = (text: string): string => (isRecord(tryJson(text)) ? text : '{}');
