// The package's API. docs/library.md is its manual. The fields are those of the HTTP routes, and so are in snake_case.

/** Opens a Hub id or a checkpoint's folder, by default the default model. It stays loaded until it is closed. */
export function openModel(reference?: string, options?: OpenOptions & Watch): Promise<Model>;

/** A mistake in the input. Its message says what was found, what was expected and what to try. */
export class UserError extends Error {}

export interface OpenOptions {
  /** Where runs and caches live. The default is the command's. */
  workspace?: string;
  device?: 'auto' | 'cpu' | 'webgpu' | 'cuda' | 'dml' | 'coreml';
  low_memory?: boolean;
}

/** Every call takes these, to show and to stop long work. */
export interface Watch {
  signal?: AbortSignal;
  onProgress?: (progress: { label: string; done?: number; total?: number }) => void;
}

export interface Identity {
  model_id: string;
  revision: string;
}

export interface ModelInfo extends Identity {
  architecture: string;
  layers: number;
  hidden: number;
  vocab: number;
  context: number;
  /** It has a chat template. */
  chat: boolean;
}

/** The model itself never changes. An edit is a `Patch`, which the other calls take. */
export interface Model {
  readonly info: ModelInfo;
  /** Runs a script in the sandbox. */
  run(script: string, options?: RunOptions & Watch): Promise<Run>;
  generate(
    prompts: string | readonly (string | readonly Message[])[],
    options?: GenerateOptions & Watch,
  ): Promise<Generated>;
  /** Finds the parts that an answer depends on. Several pairs are averaged. */
  trace(pairs: Pair | readonly Pair[], options?: TraceOptions & Watch): Promise<Trace>;
  /** Searches for the weights that give these answers. */
  solve(examples: Example | readonly Example[], options?: SolveOptions & Watch): Promise<Solved>;
  /** Finds what else a patch changes. */
  damage(patch: Patch, options?: DamageOptions & Watch): Promise<Damage>;
  /** Gives the official grade, in a fresh process, and records the run. */
  grade(patch: Patch, task: Task, options?: Watch): Promise<Grade>;
  /** Writes a new folder for other tools. */
  export(patch: Patch, folder: string, options?: ExportOptions & Watch): Promise<Exported>;
  /** Reads a plain or a compact patch, from a file or from its bytes. */
  readPatch(file: string | Uint8Array): Promise<Patch>;
  /** It replaces an existing file only if that is a patch. */
  savePatch(patch: Patch, file: string): Promise<void>;
  /** Stops the model's process, and any call that is running. */
  close(): Promise<void>;
}

export interface PatchSummary extends Identity {
  sha256: string;
  changed_parameters: number;
  l2: number;
  linf: number;
  tensors: { name: string; changed: number }[];
}

export interface Patch extends PatchSummary {
  /** The plain patch file. */
  bytes: Uint8Array;
}

/** What produced a result. */
export interface MadeBy extends Identity {
  patch_sha256: string | null;
  provider: string;
}

/** The last axis runs fastest. */
export interface NdArray {
  shape: readonly number[];
  data: Float32Array;
}

export interface RunOptions {
  /** The script starts from this patch's weights, and the result's patch includes it. */
  patch?: Patch;
  /** The files that the script may read, by name. An array's name ends in `.npy`. */
  inputs?: Record<string, NdArray | Uint8Array | string>;
  /** In place of `inputs`, the folder that they lie in. */
  folder?: string;
  /** Hears what the script prints, as it does so. */
  onPrint?: (text: string) => void;
}

interface Axis {
  name: string;
  labels: string[];
}

export type Figure = { line: number } & (
  | { kind: 'heatmap'; svg: string; heatmap: { title: string; rows: Axis; columns: Axis; values: (number | null)[][] } }
  | {
      kind: 'plot';
      svg: string;
      plot: {
        title: string;
        x: { name: string; values: number[] | string[] };
        series: { name: string; values: (number | null)[] }[];
      };
    }
  | { kind: 'table'; table: { title: string; head?: string[]; rows: (string | number | null)[][] } }
);

export interface Run {
  /** The printed lines. */
  output: string[];
  warnings: { line: number; message: string }[];
  figures: Figure[];
  /** What the script saved, by name. */
  files: Record<string, Uint8Array>;
  /** The `.npy` files among those, by their names without that ending. */
  arrays: Record<string, NdArray>;
  patch: Patch;
}

export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface Asking {
  /** Continue each prompt as it is, without the chat template. */
  raw?: boolean;
  system?: string;
}

export interface GenerateOptions extends Asking {
  patch?: Patch;
  /** The default is 128. */
  max_new_tokens?: number;
  /** The default is 0, which is greedy. */
  temperature?: number;
  top_p?: number;
  seed?: number;
}

export interface Generated extends MadeBy {
  generations: { prompt: string; text: string; token_ids: number[]; input_tokens: number; output_tokens: number }[];
}

export interface Pair {
  clean: string;
  /** A contrasting prompt. In its place, `noise` names words of the clean one to blur. */
  corrupt?: string;
  noise?: string;
  /** How the reply begins, before the answer. */
  start?: string;
  /** With `between` it may be left out, for the first token that the patch changes. */
  answer?: string;
  versus?: string;
}

export interface TraceOptions {
  patch?: Patch;
  over?: 'residual' | 'attention' | 'mlp' | 'heads' | 'components' | 'neurons';
  method?: 'patch' | 'zero' | 'mean' | 'direct';
  /** Restore the base's parts from the patched model. */
  between?: boolean;
  window?: number;
  samples?: number;
  estimate?: boolean;
  raw?: boolean;
}

export interface Trace extends MadeBy {
  metric: string;
  clean: number;
  corrupt: number | null;
  /** By layer and column. */
  effects: number[][];
  /** Which effects are measured. The others are estimates. */
  exact: boolean[][];
  labels: string[];
  notes: string[];
  svg: string;
}

export interface Example {
  prompt: string;
  /** What the model should say. */
  answer: string;
}

export interface SolveOptions extends Asking {
  /** The search starts from this patch's weights, and the result's patch includes it. */
  patch?: Patch;
  /** Prompts whose answers must stay. */
  keep?: readonly string[];
  /** These two are guessed if they are left out. */
  kind?: 'fact' | 'behaviour';
  subject?: string;
  steps?: number;
}

export interface Solved {
  kind: 'fact' | 'behaviour';
  /** The line of script that makes the same edit. */
  statement: string;
  warnings: string[];
  answers: { prompt: string; before: string; after: string }[];
  patch: Patch;
}

/** Each takes the place of what ships with Intraweight. */
export interface DamageOptions {
  text?: string;
  prompts?: readonly string[];
  system?: string;
}

export interface Damage extends MadeBy {
  level: 'none' | 'slight' | 'heavy';
  /** The mean of KL(base ‖ patched), in nats a token. */
  drift: number;
  perplexity: { base: number | null; patched: number | null };
  /** How many prompts were asked, and those whose answers differ. */
  asked: number;
  changed: { prompt: string; base: string; patched: string; drift: number }[];
}

export interface TaskItem {
  prompt: string;
  check: 'equals' | 'contains' | 'lacks' | 'pattern' | 'unchanged' | 'prefers';
  value?: string;
  over?: string;
  case_sensitive?: boolean;
}

/** One of IWIBench's, or your own, as a `.task.json` file has it. */
export type Task =
  | { family: string; seed?: number }
  | { title?: string; max_new_tokens?: number; targets: readonly TaskItem[]; controls: readonly (TaskItem & Asking)[] };

export interface Verdict {
  text: string;
  success: boolean;
  reason: string;
}

export interface Grade {
  reward: number;
  metrics: { gain: number; control_retention: number; strict_reward: number; drift: number };
  items: { id: string; group: string; prompt: string; base: Verdict; edited: Verdict }[];
  provenance: MadeBy & { item_set: string; scorer_version: string; mode: string; seen: boolean };
  run_dir: string;
}

export interface ExportOptions {
  /** The default is `checkpoint`. */
  as?: 'checkpoint' | 'lora' | 'gguf';
  /** An adapter's highest rank. */
  rank?: number;
  /** How a GGUF file stores its matrices. The default is `f16`. */
  quant?: 'f16' | 'bf16' | 'q8_0';
}

export interface Exported {
  out: string;
  files: string[];
  /** What came of it, in words. */
  notes: string[];
  /** For a GGUF file: how much of the change is left after rounding, and where llama.cpp would differ. */
  survival?: { kept: number; noise: number } | null;
  warnings?: string[];
}
