// A rollout under review, in one shape whoever recorded it.
import type { Completions } from '../../benches/iwibench/episode';
import type { Counters } from '../../episode/tools/budget';
import type { Quoted } from '../../script/target';
import type { Fingerprint } from './fingerprint';

/** One line of a file that holds many. */
export interface Line {
  path: string;
  offset: number;
  length: number;
}

/** Where each part lies. Any may be missing. */
export interface Parts {
  results?: string;
  calibration?: string;
  completions?: string;
  trajectory?: string;
  /** Ours, or any other file with a message a line. */
  transcript?: string;
  trace?: Line;
  patch?: string;
  patchRecord?: string;
  script?: string;
  /** Says that the rollout is an example, and which faults were planted in it. */
  example?: string;
}

/** What a list shows. It is small, and is stored. */
export interface Entry {
  /** Made from how it began, so it is the same in every copy and after its grade. Empty until `distinct` gives it. */
  id: string;
  fingerprint: Fingerprint;
  /** Its folder's or file's name. */
  name: string;
  /** Its folder, or its one file. */
  path: string;
  trace_id: string | null;
  editor: string | null;
  effort: string | null;
  family: string | null;
  /** As text, since it may have 64 bits. */
  seed: string | null;
  model_id: string | null;
  revision: string | null;
  /** Null, never 0, where it has no score. */
  reward: number | null;
  /** Only for an example: the kinds of fault that were planted in it. */
  planted?: string[];
  parts: Parts;
  /** Its row of an index, whole. */
  index_row?: Record<string, unknown>;
  /** The service's name for it, by which a trace finds its folder. */
  session_id?: string;
  /** SHA-256 of its trace's line. */
  trace_sha256?: string;
}

export const fileOf = (part: string | Line): string => (typeof part === 'string' ? part : part.path);

export const filesOf = ({ parts }: Pick<Entry, 'parts'>): string[] => Object.values(parts).map(fileOf);

export interface ToolCall {
  id: string;
  name: string;
  /** JSON, unless the agent got it wrong or the record was shortened. */
  arguments: string;
}

export type Message =
  | { role: 'user' | 'system'; text: string }
  | { role: 'assistant'; text: string; reasoning?: string; calls: ToolCall[]; quoted?: Quoted }
  /** `call` is its line in the trajectory from 0, or null if it reached no tool. Only our transcripts say so. */
  | { role: 'tool'; id: string; name?: string; text: string; call?: number | null }
  /** What the harness recorded: a retry, a stop, a failure. */
  | { role: 'note'; text: string };

/** A line of a trajectory. Those in a result or a trace have no request. */
export interface Call {
  tool: string;
  request?: unknown;
  ok: boolean;
  error?: string;
  seconds?: number;
  revision?: number;
  /** Only ours have these. */
  handles?: string[];
  counters?: Counters;
}

export interface Rollout {
  entry: Entry;
  objective?: string;
  /** The whole episode record, unchecked. */
  episode?: Record<string, unknown>;
  /** What the agent was told of its task's tokens: ids by text. */
  tokenIds?: Record<string, number[]>;
  /** Empty where there is no transcript. */
  messages: Message[];
  /** Absent where no record of the calls survives. */
  calls?: Call[];
  /** The agent's last words. */
  claim?: string;
  counters?: Partial<Counters>;
  metrics?: Record<string, unknown>;
  provenance?: Record<string, unknown>;
  completions?: { base: Completions; edited: Completions };
  /** Every record of the patch that it has, each with the name of the file that holds it. */
  patchRecords: { file: string; sha256?: string; changed_parameters?: number; l2?: number; linf?: number }[];
  /** Fields that we don't know, by the name of their file. */
  unknown: Record<string, Record<string, unknown>>;
  /** Parts that could not be read. The rest still holds. */
  problems: string[];
}
