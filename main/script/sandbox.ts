import { UserError } from '../common/errors';
import { jsonDigest } from '../common/hash';
import { quote } from '../common/text';
import type { Captured } from '../infer/capture';
import type { GradientRequest } from '../infer/gradient';
import type { Inference } from '../infer/inference';
import type { ReadName, RequestOf, ResultOf } from '../infer/reads';
import type { CaptureKind } from '../model/architectures/types';
import type { OpenModel } from '../model/open';
import { applyWrite, type Write } from '../patch/operation';
import { buildPatch, type Patch } from '../patch/patch-file';
import { promotedTokens } from '../patch/readout';
import { resolveSelection, type Selection } from '../patch/selection';
import type { NdArray } from '../tensor/array';
import { parseTypedNpy } from '../tensor/npy';
import { probabilitiesAt } from '../tensor/summary';
import { type TensorInfo, Weights } from '../tensor/weights';
import type { Location } from './diagnostic';
import type { Effects } from './effects';
import type { Dense } from './layout';
import { readLoaded } from './loads';
import type { Interventions, Probe, ScriptTarget } from './target';

/** A script that has taken so many gradients of the same texts in a row is likely to take as many more. */
const SEARCH_AFTER = 12;

export interface SandboxOptions {
  /** The script's folder: the only place that `load` reads from. */
  folder?: string;
  signal?: AbortSignal;
  /** Hears what each write did. */
  effects?: Effects;
}

/** Runs a script against fresh weights, with no budgets. */
export class Sandbox implements ScriptTarget {
  readonly mode = 'sandbox';
  readonly weights: Weights;
  readonly writes: { write: Write; statement: Location; seconds: number }[] = [];
  private built: Patch | undefined;
  private repeats: { key?: string; count: number } = { count: 0 };

  constructor(
    readonly model: OpenModel,
    private readonly inference: Inference,
    readonly options: SandboxOptions = {},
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
    const { weights, options } = this;
    const tensor = weights.tensor(write.tensor);
    const { region } = resolveSelection(tensor.shape, write.selection);
    const before = options.effects && weights.read(tensor, region);
    const { wanted } = applyWrite(write, { weights, handles: new Map(), maxElements: Infinity });
    if (before) options.effects?.record(statement, { tensor, region, before, wanted });
    this.writes.push({ write, statement, seconds: (performance.now() - started) / 1000 });
    this.built = undefined;
  }

  async capture(
    probes: readonly Probe[],
    layer: number,
    kind: CaptureKind,
    interventions?: Interventions,
  ): Promise<NdArray[]> {
    return (await this.run(probes, [layer], [kind], interventions)).map(
      ({ activations }) => activations[layer]![kind]!,
    );
  }

  async logits(probes: readonly Probe[], interventions?: Interventions): Promise<NdArray[]> {
    return (await this.run(probes, [], [], interventions)).map(({ logits }) => logits!);
  }

  async probabilities(
    probes: readonly Probe[],
    ids: readonly number[],
    interventions?: Interventions,
  ): Promise<NdArray[]> {
    return (await this.logits(probes, interventions)).map((logits) => probabilitiesAt(logits, ids));
  }

  async generate(prompts: readonly string[], maxNewTokens: number, interventions?: Interventions): Promise<string[]> {
    const { tokenizer } = this.model;
    this.countRepeats();
    const request = { prompts: prompts.map((prompt) => tokenizer.encodeChat(prompt)), maxNewTokens, interventions };
    return (await this.inference.generate(this.patch, request, { signal: this.options.signal })).map((ids) =>
      tokenizer.decode(ids),
    );
  }

  async load(name: string): Promise<Dense> {
    const { folder } = this.options;
    if (folder === undefined)
      throw new UserError(
        'load reads files beside the script, and this script is not saved in a folder. Save it first.',
      );
    return parseTypedNpy(await readLoaded(folder, name), quote(name));
  }

  async promoted(vector: Float32Array, count: number): Promise<number[]> {
    const { promoted } = await promotedTokens(this.model, this.weights, vector, count, this.options.signal);
    return promoted.map(({ id }) => id);
  }

  ask<Name extends ReadName>(name: Name, request: RequestOf<Name>, onBase = false): Promise<ResultOf<Name>> {
    const texts = name === 'gradient' ? (request as GradientRequest).sequences.map(({ tokens }) => tokens) : undefined;
    const asked = this.countRepeats(texts) > SEARCH_AFTER ? { ...request, isSearch: true } : request;
    return this.inference.read(name, onBase ? null : this.patch, asked, { signal: this.options.signal });
  }

  /** How many calls of the model in a row, this one included, were gradients of these texts under these weights. */
  private countRepeats(texts?: readonly (readonly number[])[]): number {
    const key = texts && jsonDigest([this.patch.sha256, texts]);
    this.repeats = { key, count: key && key === this.repeats.key ? this.repeats.count + 1 : 1 };
    return this.repeats.count;
  }

  private run(
    probes: readonly Probe[],
    layers: number[],
    kinds: CaptureKind[],
    interventions?: Interventions,
  ): Promise<Captured[]> {
    const sequences = probes.map(({ tokens, positions }) => ({ tokens, positions }));
    return this.ask('capture', { sequences, layers, kinds, logits: kinds.length === 0, interventions });
  }
}
