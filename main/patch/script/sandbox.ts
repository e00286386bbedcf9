import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { explainFileError, isInside, readBytes } from '../../common/files';
import { quote } from '../../common/text';
import type { CaptureKind } from '../../engine/architectures/types';
import type { Captured } from '../../engine/capture';
import type { OpenModel } from '../../engine/open';
import type { NdArray } from '../../tensor/array';
import { parseNpy } from '../../tensor/npy';
import { probabilitiesAt } from '../../tensor/summary';
import { type TensorInfo, Weights } from '../../tensor/weights';
import type { Inference } from '../inference';
import { applyWrite, type Write } from '../operation';
import { buildPatch, type Patch } from '../patch-file';
import { resolveSelection, type Selection } from '../selection';
import type { Location } from './diagnostic';
import type { Probe, ScriptTarget } from './target';

const MAX_NPY_BYTES = 1e9;

export interface SandboxOptions {
  /** The script's folder: the only place that `load` reads from. */
  folder?: string;
  signal?: AbortSignal;
}

/** Runs a script against fresh weights, with no budgets. */
export class Sandbox implements ScriptTarget {
  readonly mode = 'sandbox';
  readonly weights: Weights;
  readonly writes: { write: Write; statement: Location; seconds: number }[] = [];
  private built: Patch | undefined;

  constructor(
    readonly model: OpenModel,
    private readonly inference: Inference,
    private readonly options: SandboxOptions = {},
  ) {
    this.weights = new Weights(model.checkpoint);
  }

  /** The writes so far as a patch file. */
  get patch(): Patch {
    return (this.built ??= buildPatch(this.weights, this.model.identity));
  }

  async read(tensor: TensorInfo, selection: Selection | undefined): Promise<Float32Array> {
    return this.weights.read(tensor, resolveSelection(tensor.shape, selection).region);
  }

  async write(write: Write, statement: Location): Promise<void> {
    const started = performance.now();
    applyWrite(write, { weights: this.weights, handles: new Map(), maxElements: Infinity });
    this.writes.push({ write, statement, seconds: (performance.now() - started) / 1000 });
    this.built = undefined;
  }

  async capture(probes: readonly Probe[], layer: number, kind: CaptureKind): Promise<NdArray[]> {
    return (await this.run(probes, [layer], [kind])).map(({ activations }) => activations[layer]![kind]!);
  }

  async logits(probes: readonly Probe[]): Promise<NdArray[]> {
    return (await this.run(probes, [], [])).map(({ logits }) => logits!);
  }

  async probabilities(probes: readonly Probe[], ids: readonly number[]): Promise<NdArray[]> {
    return (await this.logits(probes)).map((logits) => probabilitiesAt(logits, ids));
  }

  async generate(prompts: readonly string[], maxNewTokens: number): Promise<string[]> {
    const { tokenizer } = this.model;
    const request = { prompts: prompts.map((prompt) => tokenizer.encodeChat(prompt)), maxNewTokens };
    return (await this.inference.generate(this.patch, request, { signal: this.options.signal })).map((ids) =>
      tokenizer.decode(ids),
    );
  }

  async load(name: string): Promise<NdArray> {
    const { folder } = this.options;
    if (folder === undefined)
      throw new UserError(
        'load reads files beside the script, and this script is not saved in a folder. Save it first.',
      );
    const outside = new UserError(`load got ${quote(name)}; expected a .npy file in the script's folder or below it.`);
    if (!/^[^\0]+\.npy$/i.test(name) || !isInside(folder, resolve(folder, name))) throw outside;
    const path = await realpath(resolve(folder, name)).catch((error: unknown) =>
      Promise.reject(explainFileError(error, `load ${quote(name)} from ${folder}`)),
    );
    if (!isInside(await realpath(folder), path)) throw outside;
    return parseNpy(await readBytes(path, 'array', MAX_NPY_BYTES), quote(name));
  }

  private run(probes: readonly Probe[], layers: number[], kinds: CaptureKind[]): Promise<Captured[]> {
    const sequences = probes.map(({ tokens, positions }) => ({ tokens, positions }));
    return this.inference.capture(
      this.patch,
      { sequences, layers, kinds, logits: kinds.length === 0 },
      { signal: this.options.signal },
    );
  }
}
