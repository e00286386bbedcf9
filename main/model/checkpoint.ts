import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../common/errors';
import { formatShape } from '../common/text';
import { asMatrix, sameShape, sizeOf } from '../tensor/array';
import { bytesOf, DTYPE_BYTES, type FloatType, isFloatType } from '../tensor/dtype';
import type { TensorInfo, WeightSource } from '../tensor/weights';
import { widen } from '../tensor/widen';
import { architectureOf } from './architectures';
import type { Architecture } from './architectures/types';
import { unknownArchitecture } from './architectures/unknown';
import {
  formatIn,
  type LocatedTensor,
  locateAnyTensors,
  locateTensors,
  OPTIONAL_FILES,
  readCheckpointJson,
  REQUIRED_FILES,
  SAFETENSORS,
  SIDE_FILES,
} from './checkpoint-files';
import type { Execution } from '../compute/execution';
import { FileStamps } from './file-stamps';
import { type GenerationConfig, NO_GENERATION, readGenerationConfig } from './generation-config';
import { byOurNames } from './tensor-names';
import { sameContent, TensorReader } from './tensor-reader';

/** What a patch and a score name as their target: a Hub id and commit, or `local` and a hash of the content. */
export interface ModelIdentity {
  model_id: string;
  revision: string;
  /** Only where a tokenizer's `SIDE_FILES` change anything. A patch doesn't name it, and applies whatever they say. */
  side_files_sha256?: string;
}

export interface ModelLocation extends ModelIdentity {
  folder: string;
  execution?: Execution;
  /** Of its files when the host opened them. */
  stamps?: Record<string, string>;
  /** Why it can't be run. */
  obstacle?: string;
}

const asStored = (name: string, { shape, dtype }: LocatedTensor, writable: boolean): TensorInfo =>
  isFloatType(dtype)
    ? { name, aliases: [name], shape, dtype, writable }
    : { name, aliases: [name], shape, dtype: 'F32', storedAs: dtype, writable: false };

/** Matches what the files hold against what the architecture needs. */
function describeTensors(architecture: Architecture, stored: Map<string, LocatedTensor>, folder: string): TensorInfo[] {
  const [embedding, output] = [stored.get(architecture.embedding), stored.get(architecture.output)];
  // Some tied checkpoints store both copies. If they differ, transformers 5 unties them, and so do we.
  const tied = architecture.tied && (!embedding || !output || sameContent(embedding, output));
  const frozen = [...stored].flatMap(([name, tensor]) =>
    architecture.shapes.has(name) ? [] : [asStored(name, tensor, false)],
  );
  const needed = [...architecture.shapes].flatMap(([name, shape]) => {
    if (tied && name === architecture.output) return [];
    const tensor = stored.get(name);
    if (!tensor && name === architecture.output) {
      throw new UserError(
        `${folder} lacks ${name}, and its config.json doesn't tie that to the embedding. Save the model from AutoModelForCausalLM, since AutoModel has no output matrix.`,
      );
    }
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
  return [...frozen, ...needed].map((tensor) => {
    const known = tensor.aliases.flatMap((name) => architecture.spellings?.(name) ?? []);
    const onDisk = stored.get(tensor.name)!.name;
    const spellings = [...tensor.aliases, ...known].includes(onDisk) ? known : [...known, onDisk];
    return architecture.spellings || spellings.length > 0 ? { ...tensor, spellings } : tensor;
  });
}

interface Contents {
  architecture: Architecture;
  generation: GenerationConfig;
  tensors: readonly TensorInfo[];
  stored: Map<string, LocatedTensor>;
  weightFiles: readonly string[];
}

/** A checked checkpoint folder, read from disk as needed and never written to. */
export class Checkpoint implements WeightSource {
  readonly architecture: Architecture;
  readonly generation: GenerationConfig;
  readonly tensors: readonly TensorInfo[];
  readonly weightFiles: readonly string[];
  /** The dtype of the embedding, which stands for the whole model. */
  readonly dtype: FloatType;
  /** Of the text model, which is all that is ever loaded. A table of layer embeddings is only looked up on disk. */
  readonly parameters: number;
  readonly storedBytes: number;
  /** The paths of its weights, its config and its tokenizer's usual files. */
  readonly files: readonly string[];
  /** The names of the other files that it and its tokenizer may be read from. */
  readonly sideFiles: readonly string[];
  readonly stamps: FileStamps;
  private readonly reader: TensorReader;
  private readonly stored: Map<string, LocatedTensor>;

  /** `obstacle` says why it can only be browsed. `folder` may then be one file of tensors. */
  private constructor(
    readonly folder: string,
    contents: Contents,
    readonly obstacle?: string,
  ) {
    ({
      architecture: this.architecture,
      generation: this.generation,
      tensors: this.tensors,
      stored: this.stored,
      weightFiles: this.weightFiles,
    } = contents);
    this.dtype = (this.tensors.find(({ name }) => name === this.architecture.embedding) ?? this.tensors[0]!).dtype;
    const loaded = this.tensors.filter(
      ({ name, writable }) => writable && name !== this.architecture.layerEmbeddings?.table,
    );
    this.parameters = loaded.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
    this.storedBytes = loaded.reduce((sum, tensor) => sum + this.locate(tensor).length, 0);
    const named = statSync(folder).isFile()
      ? [join(dirname(folder), this.weightFiles[0]!)]
      : [...REQUIRED_FILES, ...OPTIONAL_FILES, ...this.weightFiles].map((name) => join(folder, name));
    this.files = named.filter(existsSync);
    this.sideFiles = [(formatIn(folder) ?? SAFETENSORS).index, ...SIDE_FILES];
    const others = statSync(folder).isFile() ? [] : this.sideFiles.map((name) => join(folder, name));
    this.stamps = new FileStamps([
      ...new Set([...named, ...others, ...[...this.stored.values()].map(({ path }) => path)]),
    ]);
    this.reader = new TensorReader(this.stamps);
  }

  /** Only to compare its weights, a folder needs no more than `config.json` beside them. */
  static async open(folder: string, required: readonly string[] = REQUIRED_FILES): Promise<Checkpoint> {
    const missing = required.find((name) => !existsSync(join(folder, name)));
    if (missing) {
      throw new UserError(
        `${folder} has no ${missing}; expected a checkpoint with config.json, tokenizer.json and weights.`,
      );
    }
    const config = await readCheckpointJson(folder, 'config.json');
    const architecture = architectureOf(config);
    const { files: weightFiles, tensors: found } = await locateTensors(folder);
    const stored = byOurNames(architecture, found);
    const generation = await readGenerationConfig(folder, config);
    return new Checkpoint(folder, {
      architecture,
      generation,
      tensors: describeTensors(architecture, stored, folder),
      stored,
      weightFiles,
    });
  }

  /** The one that another process opened, and no later state of its files. */
  static async at({ folder, stamps, obstacle }: ModelLocation): Promise<Checkpoint> {
    if (obstacle) throw new UserError(obstacle);
    new FileStamps([]).check(stamps);
    return Checkpoint.open(folder);
  }

  /** Any file of tensors, or folder of them, under the names on disk. */
  static async browse(path: string, reason: string): Promise<Checkpoint> {
    const { files: weightFiles, tensors: stored } = await locateAnyTensors(path);
    const order = new Intl.Collator('en', { numeric: true });
    const tensors = [...stored]
      .filter(([, { length }]) => length > 0)
      .toSorted(([a], [b]) => order.compare(a, b))
      .map(([name, tensor]) =>
        asStored(name, { ...tensor, shape: tensor.shape.length > 0 ? tensor.shape : [1] }, true),
      );
    if (tensors.length === 0) throw new UserError(`${path} holds no values; expected at least one tensor.`);
    const obstacle = `This checkpoint can be browsed, but not run. ${reason}`;
    const generation = NO_GENERATION;
    return new Checkpoint(
      path,
      { architecture: unknownArchitecture(tensors, obstacle), generation, tensors, stored, weightFiles },
      obstacle,
    );
  }

  /** The file of a small network that reads no text. A script calls its tensors by these names. */
  static async ofCircuit(path: string, names: readonly string[]): Promise<Checkpoint> {
    const { files: weightFiles, tensors: stored } = await locateAnyTensors(path);
    const tensors = names.map((name) => asStored(name, stored.get(name)!, true));
    const obstacle = 'This is a circuit, which reads no text.';
    const architecture = { ...unknownArchitecture([], obstacle), hasBareNames: true };
    const generation = NO_GENERATION;
    return new Checkpoint(path, { architecture, generation, tensors, stored, weightFiles }, obstacle);
  }

  checkUnchanged(): void {
    this.stamps.check();
  }

  locate(tensor: TensorInfo): LocatedTensor {
    return this.stored.get(tensor.name)!;
  }

  /** Every place on disk that holds it: a tied tensor may be stored twice. */
  copiesOf({ aliases }: TensorInfo): LocatedTensor[] {
    return [...new Set(aliases.flatMap((name) => this.stored.get(name) ?? []))];
  }

  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array {
    const stored = this.locate(tensor);
    const rowBytes = asMatrix(tensor.shape).width * DTYPE_BYTES[stored.dtype];
    const bytes = this.reader.read(stored, first * rowBytes, count * rowBytes);
    return tensor.storedAs ? bytesOf(widen(bytes, stored.dtype)) : bytes;
  }
}
