import { LRUCache } from 'lru-cache';
import { UserError } from '../../common/errors';
import { jsonDigest } from '../../common/hash';
import type { Progress } from '../../common/work';
import type { Inference } from '../../infer/inference';
import { dropSpareGrader } from '../../infer/processes/grader';
import { Target } from '../../infer/processes/target';
import { RememberingInference } from '../../infer/remembering';
import { locationOf, type OpenModel } from '../../model/open';
import type { Patch } from '../../patch/patch-file';

const MAX_PATCHES = 64;
const MAX_PATCH_MEMORY = 1e9;

/** A model with everything that the host keeps for it. */
export class LoadedModel {
  readonly target: Target;
  /** The target, with its recent results kept. For the sandbox. */
  readonly inference: Inference;
  /** Aborted when the host lets go of the model, for work that no request is waiting on. */
  readonly closed = new AbortController();
  /** How far the target process is with loading, until it has finished. */
  loading: Progress | undefined;
  /** By hash, least recently used first. */
  private readonly patches = new Map<string, Patch>();
  private readonly views = new LRUCache<string, object>({ max: 24 });

  constructor(readonly model: OpenModel) {
    this.target = new Target(locationOf(model), (progress) => (this.loading = progress));
    this.inference = new RememberingInference(this.target);
  }

  async close(): Promise<void> {
    this.closed.abort();
    await Promise.all([this.target.stop(), dropSpareGrader()]);
  }

  /** The result of a recent job with this key, or else of `job`. */
  async remembered<T extends object>(key: unknown[], job: () => Promise<T>): Promise<T> {
    const result = (this.views.get(jsonDigest(key)) as T | undefined) ?? (await job());
    this.views.set(jsonDigest(key), result);
    return result;
  }

  /** Holds a patch so that later calls can name it by its hash. */
  remember(patch: Patch): Patch {
    this.patches.delete(patch.sha256);
    this.patches.set(patch.sha256, patch);
    let bytes = [...this.patches.values()].reduce((sum, held) => sum + held.bytes.length, 0);
    for (const [hash, old] of this.patches) {
      if (this.patches.size <= 2 || (this.patches.size <= MAX_PATCHES && bytes <= MAX_PATCH_MEMORY)) break;
      this.patches.delete(hash);
      bytes -= old.bytes.length;
    }
    return patch;
  }

  holds(hash: string): boolean {
    return this.patches.has(hash);
  }

  patch(hash: string): Patch {
    const patch = this.patches.get(hash);
    if (patch) return this.remember(patch);
    throw new UnknownPatch('The host no longer holds this patch. Run the script again.');
  }
}

export class UnknownPatch extends UserError {
  override name = 'UnknownPatch';
}
