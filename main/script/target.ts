import type { Solver } from '../analysis/solve/solver';
import type { Intervention } from '../infer/interventions';
import type { ReadName, RequestOf, ResultOf } from '../infer/reads';
import type { CaptureKind } from '../model/architectures/types';
import type { OpenModel } from '../model/open';
import type { NdArray } from '../tensor/array';
import type { TensorInfo } from '../tensor/weights';
import type { Write } from '../patch/operation';
import type { Selection } from '../patch/selection';
import type { Location } from './diagnostic';
import type { Workload } from './workload';

export type Mode = 'sandbox' | 'episode';

/** Literal text, and the positions wanted from it. */
export interface Probe {
  text: string;
  tokens: number[];
  positions: number[];
}

/** The text of the statement that makes a write. */
export interface Quoted {
  script: string;
  /** Where that statement calls a recipe: the recipe's own statement. */
  recipe?: string;
}

/** Only a script in the sandbox can make one. */
export type Interventions = readonly Intervention[];

/** Arrays in the shapes of the model's tensors. */
export interface OtherWeights {
  /** Those that a loop goes over. */
  tensors: readonly TensorInfo[];
  /** Returns new memory. */
  read(tensor: TensorInfo): Float32Array;
  warnings: string[];
  /** About the memory that it holds. */
  bytes: number;
}

/** What a script can do to a model. The sandbox does it directly; an episode does it through the four tools. */
export interface ScriptTarget {
  readonly mode: Mode;
  readonly model: OpenModel;
  /** Hears of the script's work, to show its progress and to stop one that is too heavy to run unasked. */
  readonly workload?: Workload;
  read(tensor: TensorInfo, selection: Selection | undefined): Promise<Float32Array>;
  /** `statement` is the place in the script that asked for it, and `quoted` is its text. */
  write(write: Write, statement: Location, quoted?: Quoted): Promise<void>;
  /** For each probe and each layer, [positions, width]. */
  capture(
    probes: readonly Probe[],
    layers: number[],
    kind: CaptureKind,
    interventions?: Interventions,
  ): Promise<NdArray[][]>;
  /** For each probe, [positions, ids]. */
  probabilities(probes: readonly Probe[], ids: readonly number[], interventions?: Interventions): Promise<NdArray[]>;
  /** Greedy answers to chat prompts. */
  generate(prompts: readonly string[], maxNewTokens: number): Promise<string[]>;
  /** The tokens that follow each of these, greedily. The tools can't serve this. */
  continuations?(
    prompts: readonly number[][],
    maxNewTokens: number,
    interventions?: Interventions,
  ): Promise<number[][]>;
  /** For each probe, [positions, vocab]. The tools can't serve this. */
  logits?(probes: readonly Probe[], interventions?: Interventions): Promise<NdArray[]>;
  /** Any other way to read the model, whose result must not be changed. The tools can't serve this. */
  ask?<Name extends ReadName>(name: Name, request: RequestOf<Name>, onBase?: boolean): Promise<ResultOf<Name>>;
  /** For solving edits to the weights as they are now. The tools can't serve this. */
  solver?(): Solver;
  /** The tokens whose logits a vector of the residual raises most. The tools can't serve this. */
  promoted?(vector: Float32Array, count: number): Promise<number[]>;
  /** The bytes of a file beside the script. The tools can't serve this. */
  load?(name: string): Promise<Buffer>;
  /** Another checkpoint's values, or a patch's differences. The tools can't serve this. */
  otherWeights?(kind: 'checkpoint' | 'patch', name: string): Promise<OtherWeights>;
}
