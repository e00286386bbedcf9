import { LRUCache } from 'lru-cache';
import { type Solver, solverOn } from '../analysis/solve/solver';
import { UserError } from '../common/errors';
import { jsonDigest } from '../common/hash';
import type { Captured } from '../infer/capture';
import type { GradientRequest } from '../infer/gradient';
import type { Inference, InferenceWork } from '../infer/inference';
import type { ReadName, RequestOf, ResultOf } from '../infer/reads';
import { bytesIn } from '../infer/remembering';
import type { CaptureKind } from '../model/architectures/types';
import type { OpenModel } from '../model/open';
import { applyWrite, type Write } from '../patch/operation';
import { buildPatch, type Patch } from '../patch/patch-file';
import { promotedTokens } from '../patch/readout';
import { resolveSelection, type Selection } from '../patch/selection';
import type { NdArray } from '../tensor/array';
import { probabilitiesAt } from '../tensor/summary';
import { type TensorInfo, Weights } from '../tensor/weights';
import type { Location } from './diagnostic';
import type { Effects } from './effects';
import { readLoaded } from './loads';
import { checkpointNamed, patchBeside } from './other-weights';
import type { Interventions, OtherWeights, Probe, ScriptTarget } from './target';
import type { Workload } from './workload';

/** A script that has taken so many gradients of the same texts in a row is likely to take as many more. */
const SEARCH_AFTER = 12;

/** The results of `promoted`, which the host computes without the model's process. */
const promotions = new LRUCache<string, number[]>({ max: 2000 });

export interface SandboxOptions {
  /** The script's folder: the only place that `load` and `patch` read from. */
  folder?: string;
  /** The script starts from these weights, and not from the base's. */
  start?: Patch;
  signal?: AbortSignal;
  /** Hears what each write did. */
  effects?: Effects;
  workload?: Workload;
  /** Only arrays may be loaded, since a table beside a rollout's script may hold its reward. */
  isBlind?: boolean;
  /** Hears each step of a search for an edit. */
  onStep?: Solver['onStep'];
}

/** Runs a script against fresh weights, with no budgets. */
export class Sandbox implements ScriptTarget {
  readonly mode = 'sandbox';
  readonly weights: Weights;
  readonly writes: { write: Write; statement: Location; seconds: number }[] = [];
  /** About the size of all that the model has given. */
  resultBytes = 0;
  private built: Patch | undefined;
  private repeats: { key?: string; count: number } = { count: 0 };

  constructor(
    readonly model: OpenModel,
    private readonly inference: Inference,
    readonly options: SandboxOptions = {},
  ) {
    this.weights = options.start?.weights.fork() ?? new Weights(model.checkpoint);
  }

  get workload(): Workload | undefined {
    return this.options.workload;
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
    layers: number[],
    kind: CaptureKind,
    interventions?: Interventions,
  ): Promise<NdArray[][]> {
    return (await this.run(probes, layers, [kind], interventions)).map(({ activations }) =>
      layers.map((layer) => activations[layer]![kind]!),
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

  async generate(prompts: readonly string[], maxNewTokens: number): Promise<string[]> {
    const { tokenizer } = this.model;
    const chats = prompts.map((prompt) => tokenizer.encodeChat(prompt));
    return (await this.continuations(chats, maxNewTokens)).map((ids) => tokenizer.decode(ids));
  }

  continuations(
    prompts: readonly number[][],
    maxNewTokens: number,
    interventions?: Interventions,
  ): Promise<number[][]> {
    this.countRepeats();
    return this.inference.generate(this.patch, { prompts, maxNewTokens, interventions }, this.beginCall());
  }

  async load(name: string): Promise<Buffer> {
    const { folder, isBlind } = this.options;
    if (folder === undefined)
      throw new UserError(
        'load reads files beside the script, and this script is not saved in a folder. Save it first.',
      );
    if (isBlind && !/\.npy$/i.test(name))
      throw new UserError('While you review blind, load reads only .npy files. Turn blind mode off to load others.');
    return readLoaded(folder, name);
  }

  async otherWeights(kind: 'checkpoint' | 'patch', name: string): Promise<OtherWeights> {
    const { folder } = this.options;
    if (kind === 'checkpoint') return checkpointNamed(folder, name, this.model);
    if (folder !== undefined) return patchBeside(folder, name, this.model);
    throw new UserError(
      'patch reads files beside the script, and this script is not saved in a folder. Save it first.',
    );
  }

  async promoted(vector: Float32Array, count: number): Promise<number[]> {
    const { model, weights, options } = this;
    const key = jsonDigest([model.identity, this.patch.sha256, vector, count]);
    const ids =
      promotions.get(key) ??
      (await promotedTokens(model, weights, vector, count, options.signal)).promoted.map(({ id }) => id);
    promotions.set(key, ids);
    return ids;
  }

  async ask<Name extends ReadName>(name: Name, request: RequestOf<Name>, onBase = false): Promise<ResultOf<Name>> {
    const texts = name === 'gradient' ? (request as GradientRequest).sequences.map(({ tokens }) => tokens) : undefined;
    const asked = this.countRepeats(texts) > SEARCH_AFTER ? { ...request, isSearch: true } : request;
    const result = await this.inference.read(name, onBase ? null : this.patch, asked, this.beginCall());
    this.resultBytes += bytesIn(result);
    return result;
  }

  solver(): Solver {
    this.countRepeats();
    return {
      ...solverOn(this.model, this.inference, this.patch, { signal: this.options.signal }),
      onStep: this.options.onStep,
    };
  }

  private beginCall(): InferenceWork {
    return { signal: this.options.signal, beforeComputing: this.workload?.beginCall() };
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
