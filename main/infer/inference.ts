import pLimit from 'p-limit';
import type { Work } from '../common/work';
import { cacheBytes, type Execution } from '../compute/execution';
import { NonFiniteError, type Pause } from '../compute/unit';
import type { Checkpoint, ModelIdentity } from '../model/checkpoint';
import { applyPatchFile, type PatchBytes } from '../patch/patch-file';
import type { PristineStores } from './compare';
import { endsAnswer, generate, type TokenEvent } from './generate';
import { type Intervened, placeChanges } from './interventions';
import { likeliest } from './loss';
import { Model } from './model';
import { Activations } from './pristine/activations';
import { Forecasts } from './pristine/forecasts';
import { regenerate } from './pristine/shortcuts';
import { Traces } from './pristine/traces';
import { type ReadName, READS, type RequestOf, type ResultOf } from './reads';
import type { Sampling } from './sampling';
import type { Variant } from './variant';

export interface InferenceWork extends Work {
  /** Background work waits between layers while any other work runs. */
  background?: boolean;
  /** Where results are remembered, this is called before one has to be computed. It may throw to prevent that. */
  beforeComputing?: () => void;
  /** The result of a read is one step of longer work, and not worth remembering. */
  isPassing?: boolean;
}

export interface GenerateRequest extends Intervened {
  prompts: readonly (readonly number[])[];
  maxNewTokens: number;
  /** With a seed for each prompt. Without it, answers are greedy. */
  sampling?: Sampling & { seeds: readonly string[] };
  /** With it, work that the pristine model has done is not done again. The host sets it, and never an editor. */
  pristine?: {
    /** Where its traces are kept. */
    folder: string;
    /** Its answer to each prompt, where that is known. */
    answers?: readonly (readonly number[] | undefined)[];
    /** Someone is waiting for so many first answers. */
    urgent?: number;
  };
  /** For each prompt, the only answers that it may get. It gets the one whose tokens are likeliest on average, or the last of equals. */
  among?: readonly (readonly (readonly number[])[])[];
  /** Decode a token a pass, with no guess. The result is the same. */
  plain?: boolean;
}

export interface GenerateWork extends InferenceWork {
  onToken?: (event: TokenEvent) => void;
}

/** Something that runs the model. Every call names its weights: a patch file, or null for the pristine ones. */
export interface Inference {
  generate(patch: PatchBytes | null, request: GenerateRequest, work?: GenerateWork): Promise<number[][]>;
  read<Name extends ReadName>(
    name: Name,
    patch: PatchBytes | null,
    request: RequestOf<Name>,
    work?: InferenceWork,
  ): Promise<ResultOf<Name>>;
  /** Gives up its memory while `job` runs. It first finishes the calls that it has, and later ones wait. */
  restDuring?<T>(job: () => Promise<T>): Promise<T>;
}

/** Runs the model in this process, blocking its event loop a layer at a time. */
export class LocalInference implements Inference {
  readonly model: Model;
  private latest: { sha256: string; variant: Variant } | undefined;
  private readonly foreground = new Set<Promise<unknown>>();

  private readonly activations: Activations | undefined;
  /** Each batch has a cache of its own. With two, a short call need not wait for a whole calibration. */
  private readonly backgroundSlots = pLimit(2);
  private readonly forecasts = new Forecasts();
  private traces: Traces | undefined;

  /** A process that sees only one patch has no use for `activations`. */
  constructor(
    checkpoint: Checkpoint,
    private readonly identity: ModelIdentity & { execution?: Execution },
    { activations = cacheBytes(checkpoint.parameters, identity.execution?.lowMemory).activations } = {},
  ) {
    this.model = new Model(checkpoint, identity.execution);
    this.activations = activations > 0 ? new Activations(checkpoint.architecture.dimensions, activations) : undefined;
  }

  generate(
    patch: PatchBytes | null,
    { prompts, maxNewTokens, sampling, pristine, plain, among, interventions = [] }: GenerateRequest,
    work: GenerateWork = {},
  ): Promise<number[][]> {
    return this.run(patch, { interventions }, work, async (variant, pause) => {
      if (among) {
        const chosen = await likeliest(variant, prompts, among, { interventions }, pause);
        chosen.forEach((answer, index) =>
          answer.forEach((token, i) => work.onToken?.({ index, token, last: i === answer.length - 1 })),
        );
        return chosen;
      }
      for (const prompt of prompts) variant.checkInput(prompt, maxNewTokens);
      const jobs = prompts.map((prompt, index) => ({
        index,
        prompt,
        draft: pristine?.answers?.[index],
        seed: sampling?.seeds[index],
        changes: placeChanges(interventions, variant.dimensions, prompt.length, prompt.length + maxNewTokens),
      }));
      const answers = prompts.map((): number[] => []);
      const onToken = (event: TokenEvent): void => {
        answers[event.index]!.push(event.token);
        work.onToken?.(event);
      };
      const options = { maxNewTokens, sampling, pause, plain, onToken };
      const { activations, model } = this;
      try {
        // A stored trace is known by its prompt alone.
        if (!pristine || sampling || jobs.some(({ changes }) => changes.length > 0))
          await generate(variant, jobs, options);
        else
          await regenerate(model.base, variant, jobs, {
            ...options,
            activations,
            forecasts: this.forecasts,
            traces: this.tracesIn(pristine.folder),
            urgent: pristine.urgent,
          });
      } catch (error) {
        if (plain || !(error instanceof NonFiniteError)) throw error;
        // It may have been a wrong guess that overflowed, which a plain run never reads.
        const rest = jobs.map((job) => ({ ...job, given: [...answers[job.index]!] }));
        await generate(
          variant,
          rest.filter(({ given }) => !endsAnswer(variant, given, maxNewTokens)),
          { ...options, plain: true },
        );
      }
      return answers;
    });
  }

  read<Name extends ReadName>(
    name: Name,
    patch: PatchBytes | null,
    request: RequestOf<Name>,
    work: InferenceWork = {},
  ): Promise<ResultOf<Name>> {
    const reads: {
      [N in ReadName]: (
        variant: Variant,
        request: RequestOf<N>,
        pause: Pause,
        stores: PristineStores,
      ) => Promise<ResultOf<N>>;
    } = READS;
    const stores = { activations: this.activations, tracesIn: (folder: string) => this.tracesIn(folder) };
    return this.run(patch, request as Intervened, work, (variant, pause) =>
      reads[name](variant, request, pause, stores),
    );
  }

  private async run<T>(
    patch: PatchBytes | null,
    request: Intervened,
    { signal, background }: InferenceWork,
    job: (variant: Variant, pause: Pause) => Promise<T>,
  ): Promise<T> {
    const pause = async (): Promise<void> => {
      while (background && this.foreground.size > 0) await Promise.allSettled(this.foreground);
      signal?.throwIfAborted();
    };
    signal?.throwIfAborted();
    const start = (): Promise<T> =>
      this.model.use(this.variantOf(patch).under(request), (variant) => job(variant, pause));
    if (background) return this.backgroundSlots(start);
    const result = start();
    this.foreground.add(result);
    return result.finally(() => this.foreground.delete(result));
  }

  private tracesIn(folder: string): Traces {
    return this.traces?.folder === folder ? this.traces : (this.traces = new Traces(folder));
  }

  private variantOf(patch: PatchBytes | null): Variant {
    if (!patch) return this.model.base;
    if (this.latest?.sha256 !== patch.sha256) {
      const target = { source: this.model.checkpoint, identity: this.identity, sha256: patch.sha256 };
      this.latest = {
        sha256: patch.sha256,
        variant: this.model.variant(applyPatchFile(patch.bytes, 'The patch', target)),
      };
    }
    return this.latest.variant;
  }
}
