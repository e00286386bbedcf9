import { z } from 'zod';
import { UserError } from '../../common/errors';
import { randomHex } from '../../common/hash';
import type { Captured, CaptureRequest } from '../../infer/capture';
import type { Inference, InferenceWork } from '../../infer/inference';
import type { OpenModel } from '../../model/open';
import type { Scope } from '../../patch/expression';
import type { Patch, PatchBytes } from '../../patch/patch-file';
import { type NdArray, type Nested, toNested } from '../../tensor/array';
import { type Cost, LIMITS } from './budget';

/** All that the tools may ask of the model. */
export interface ToolInference extends Pick<Inference, 'generate'> {
  read(name: 'capture', patch: PatchBytes | null, request: CaptureRequest, work?: InferenceWork): Promise<Captured[]>;
}

/** What a tool may see and change of its session. */
export interface ToolState extends Scope {
  handles: Map<string, NdArray>;
  model: OpenModel;
  inference: ToolInference;
  /** The current weights as a patch file. */
  patch(): Patch;
  /** Records a successful write, and returns the new revision. */
  wrote(): number;
  refundTokens(amount: number): void;
}

/** A checked request: what it will cost, beyond the call itself, and how to carry it out. */
export interface PreparedCall<Result> {
  cost: Cost;
  run(signal?: AbortSignal): Result | Promise<Result>;
}

export interface HeldArray {
  handle: string;
  shape: readonly number[];
  scalars: number;
  values?: Nested;
}

/** Keeps arrays under new handles, showing their values while one reply has room. */
export function holder({ handles }: ToolState): (array: NdArray) => HeldArray {
  let room = LIMITS.returned_scalars;
  return (array) => {
    const handle = randomHex(32);
    handles.set(handle, array);
    const shown = array.data.length <= room;
    if (shown) room -= array.data.length;
    return { handle, shape: array.shape, scalars: array.data.length, ...(shown && { values: toNested(array) }) };
  };
}

export const textSchema = z.string().max(65_536).regex(/\S/, 'expected text that is not blank');

export function checkTexts(field: string, sequences: readonly number[][], most: number, compareBase: boolean): void {
  if (compareBase && sequences.length > most / 2) {
    throw new UserError(
      `Found ${sequences.length} ${field}; with compare_base the limit is ${most / 2}. Split them over two calls.`,
    );
  }
  const long = sequences.findIndex(({ length }) => length > LIMITS.input_tokens);
  if (long >= 0)
    throw new UserError(
      `${field}[${long}] has ${sequences[long]!.length} tokens; the limit is ${LIMITS.input_tokens}. Shorten it.`,
    );
}
