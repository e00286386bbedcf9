import type { Work } from '../common/work';
import { capture, type Captured, type CaptureRequest } from '../engine/capture';
import type { Checkpoint, ModelIdentity } from '../engine/checkpoint';
import { generate, type TokenEvent } from '../engine/generate';
import { Model, type Pause, type Variant } from '../engine/model';
import { attentionPattern, type AttentionRequest, type Guess, type LensRequest, logitLens } from '../engine/probe';
import type { NdArray } from '../tensor/array';
import { applyPatchFile, type PatchBytes } from './patch-file';

export interface InferenceWork extends Work {
  /** Background work waits between layers while any other work runs. */
  background?: boolean;
}

export interface GenerateRequest {
  prompts: readonly (readonly number[])[];
  maxNewTokens: number;
}

export interface GenerateWork extends InferenceWork {
  onToken?: (event: TokenEvent) => void;
}

/** Something that runs the model. Every call names its weights: a patch file, or null for the pristine ones. */
export interface Inference {
  generate(patch: PatchBytes | null, request: GenerateRequest, work?: GenerateWork): Promise<number[][]>;
  capture(patch: PatchBytes | null, request: CaptureRequest, work?: InferenceWork): Promise<Captured[]>;
}

/** Runs the model in this process, blocking its event loop a layer at a time. */
export class LocalInference implements Inference {
  readonly model: Model;
  private latest: { sha256: string; variant: Variant } | undefined;
  private readonly foreground = new Set<Promise<unknown>>();

  constructor(
    checkpoint: Checkpoint,
    private readonly identity: ModelIdentity,
  ) {
    this.model = new Model(checkpoint);
  }

  generate(
    patch: PatchBytes | null,
    { prompts, maxNewTokens }: GenerateRequest,
    work: GenerateWork = {},
  ): Promise<number[][]> {
    return this.run(patch, work, (variant, pause) =>
      generate(variant, prompts, { maxNewTokens, pause, onToken: work.onToken }),
    );
  }

  capture(patch: PatchBytes | null, request: CaptureRequest, work: InferenceWork = {}): Promise<Captured[]> {
    return this.run(patch, work, (variant, pause) => capture(variant, request, pause));
  }

  lens(patch: PatchBytes | null, request: LensRequest, work: InferenceWork = {}): Promise<Guess[][][]> {
    return this.run(patch, work, (variant, pause) => logitLens(variant, request, pause));
  }

  attention(patch: PatchBytes | null, request: AttentionRequest, work: InferenceWork = {}): Promise<NdArray> {
    return this.run(patch, work, (variant, pause) => attentionPattern(variant, request, pause));
  }

  private async run<T>(
    patch: PatchBytes | null,
    { signal, background }: InferenceWork,
    job: (variant: Variant, pause: Pause) => Promise<T>,
  ): Promise<T> {
    const pause = async (): Promise<void> => {
      while (background && this.foreground.size > 0) await Promise.allSettled(this.foreground);
      signal?.throwIfAborted();
    };
    signal?.throwIfAborted();
    const result = this.model.use(this.variantOf(patch), (variant) => job(variant, pause));
    if (!background) this.foreground.add(result);
    return result.finally(() => this.foreground.delete(result));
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
