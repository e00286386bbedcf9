import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../common/errors';
import { parseWith } from '../common/parse';
import { formatShape } from '../common/text';
import { sameShape } from '../tensor/array';
import { type FloatType, isFloatType } from '../tensor/dtype';
import { rowBytesOf, type TensorInfo, type WeightSource } from '../tensor/weights';
import { architectureOf } from './architectures';
import type { Architecture } from './architectures/types';
import {
  type LocatedTensor,
  locateTensors,
  readCheckpointJson,
  readOptionalJson,
  REQUIRED_FILES,
} from './checkpoint-files';

/** What a patch and a score name as their target: a Hub id and commit, or `local` and a hash of the content. */
export interface ModelIdentity {
  model_id: string;
  revision: string;
}

export interface ModelLocation extends ModelIdentity {
  folder: string;
}

const generationSchema = z.object({
  eos_token_id: z.union([z.int(), z.array(z.int())]).nullish(),
  pad_token_id: z.int().nullish(),
  repetition_penalty: z.number().positive().nullish(),
});

export interface GenerationConfig {
  stopIds: number[];
  padId: number | null;
  /** transformers applies it under greedy decoding too. */
  repetitionPenalty: number;
}

async function readGenerationConfig(folder: string, config: unknown): Promise<GenerationConfig> {
  const fallback = parseWith(generationSchema, config, 'config.json');
  const own = parseWith(
    generationSchema,
    await readOptionalJson(folder, 'generation_config.json'),
    'generation_config.json',
  );
  return {
    stopIds: [own.eos_token_id ?? fallback.eos_token_id ?? []].flat(),
    padId: own.pad_token_id ?? fallback.pad_token_id ?? null,
    repetitionPenalty: own.repetition_penalty ?? 1,
  };
}

function readRange(path: string, offset: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  const file = openSync(path, 'r');
  try {
    for (let done = 0, got; done < length; done += got) {
      got = readSync(file, bytes, done, Math.min(length - done, 1 << 30), offset + done);
      if (got === 0) throw new UserError(`${path} has been cut short since it was opened. Fetch the checkpoint again.`);
    }
  } finally {
    closeSync(file);
  }
  return bytes;
}

function sameContent(a: LocatedTensor, b: LocatedTensor): boolean {
  if (a.dtype !== b.dtype || a.length !== b.length) return false;
  for (let done = 0, step = 1 << 24; done < a.length; done += step) {
    const [left, right] = [a, b].map(({ path, offset }) =>
      readRange(path, offset + done, Math.min(step, a.length - done)),
    );
    if (Buffer.compare(left!, right!) !== 0) return false;
  }
  return true;
}

/** Matches what the files hold against what the architecture needs. */
function describeTensors(architecture: Architecture, stored: Map<string, LocatedTensor>, folder: string): TensorInfo[] {
  const [embedding, output] = [stored.get(architecture.embedding), stored.get(architecture.output)];
  // Some tied checkpoints store both copies. If they differ, transformers 5 unties them, and so do we.
  const tied = architecture.tied && (!embedding || !output || sameContent(embedding, output));
  return [...architecture.shapes].flatMap(([name, shape]) => {
    if (tied && name === architecture.output) return [];
    const tensor = stored.get(name);
    if (!tensor) {
      throw new UserError(
        `${folder} lacks ${name}, which its config.json calls for. Check that both come from one model.`,
      );
    }
    if (!isFloatType(tensor.dtype)) {
      throw new UserError(
        `${name} is stored as ${tensor.dtype}; we edit BF16, F16 and F32. Use an unquantized checkpoint.`,
      );
    }
    if (!sameShape(tensor.shape, shape)) {
      throw new UserError(
        `${name} has the shape ${formatShape(tensor.shape)}, but config.json calls for ${formatShape(shape)}. Check that both come from one model.`,
      );
    }
    const aliases = tied && name === architecture.embedding ? [name, architecture.output] : [name];
    return [{ name, aliases, shape, dtype: tensor.dtype, writable: true }];
  });
}

/** A checked checkpoint folder, read from disk as needed and never written to. */
export class Checkpoint implements WeightSource {
  readonly tensors: readonly TensorInfo[];
  /** The dtype of the embedding, which stands for the whole model. */
  readonly dtype: FloatType;

  private constructor(
    readonly folder: string,
    readonly architecture: Architecture,
    readonly generation: GenerationConfig,
    readonly weightFiles: readonly string[],
    private readonly stored: Map<string, LocatedTensor>,
  ) {
    this.tensors = describeTensors(architecture, stored, folder);
    this.dtype = this.tensors.find(({ name }) => name === architecture.embedding)!.dtype;
  }

  static async open(folder: string): Promise<Checkpoint> {
    const missing = REQUIRED_FILES.find((name) => !existsSync(join(folder, name)));
    if (missing) {
      throw new UserError(
        `${folder} has no ${missing}; expected a checkpoint with config.json, tokenizer.json and safetensors weights.`,
      );
    }
    const config = await readCheckpointJson(folder, 'config.json');
    const architecture = architectureOf(config);
    const { files, tensors } = await locateTensors(folder);
    return new Checkpoint(folder, architecture, await readGenerationConfig(folder, config), files, tensors);
  }

  locate(tensor: TensorInfo): LocatedTensor {
    return this.stored.get(tensor.name)!;
  }

  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array {
    const { path, offset } = this.locate(tensor);
    return readRange(path, offset + first * rowBytesOf(tensor), count * rowBytesOf(tensor));
  }
}
