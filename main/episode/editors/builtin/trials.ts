import { jsonDigest } from '../../../common/hash';
import { partOf } from '../../../model/architectures/parts';
import type { CaptureKind } from '../../../model/architectures/types';
import type { OpenModel } from '../../../model/open';
import { type Write, writeToWire } from '../../../patch/operation';
import { resolveSelection, type Selection } from '../../../patch/selection';
import type { Probe, Quoted, ScriptTarget } from '../../../script/target';
import { type NdArray, overlap, sizeOf } from '../../../tensor/array';
import type { TensorInfo } from '../../../tensor/weights';
import { EpisodeTarget } from '../../episode-target';
import { callsFor, planInspections } from '../../inspections';
import { BudgetError, LIMITS } from '../../tools/budget';
import { MAX_PROMPTS } from '../../tools/run-target';
import type { EditorContext } from '../context';

const digestOf = (write: Write): string => jsonDigest(writeToWire(write));

/**
 * Lets an episode try one script after another. It reads a slice before overwriting it, so that it can be put back, and
 * never pays twice for a read or a capture. It always keeps the calls that it needs to back off and to apply the best script again.
 */
export class Trials implements ScriptTarget {
  readonly mode = 'episode';
  readonly model: OpenModel;
  /** Calls to keep for later, beyond those that take back the current trial. */
  reserved = 0;
  /** Whole heads take too many calls to read. While this is set, taking a write back only cuts off what it would add to the residual. */
  isForGood = false;
  private readonly tools: EpisodeTarget;
  private readonly known = new Map<string, unknown>();
  private made: { digest: string; write: Write; restore: Write | undefined }[] = [];

  constructor(private readonly editorContext: Pick<EditorContext, 'session' | 'signal'>) {
    this.tools = new EpisodeTarget(editorContext.session, editorContext.signal);
    this.model = editorContext.session.model;
  }

  get writes(): number {
    return this.made.filter(({ restore }) => restore).length;
  }

  /** Those that are not needed to back off. */
  get spareCalls(): number {
    return this.editorContext.session.budget.left('tool_calls') - this.writes - this.reserved;
  }

  async read(tensor: TensorInfo, selection: Selection | undefined): Promise<Float32Array> {
    const { region, shape } = resolveSelection(tensor.shape, selection);
    const overlapping = this.made.filter(
      ({ write }) =>
        write.tensor === tensor.name && overlap(resolveSelection(tensor.shape, write.selection).region, region),
    );
    const key = ['read', tensor.name, region, overlapping.length > 0 && this.history];
    return this.once(key, Math.ceil((1.1 * sizeOf(shape)) / LIMITS.returned_scalars), () =>
      this.tools.read(tensor, selection),
    );
  }

  async write(write: Write, _at?: unknown, quoted?: Quoted): Promise<void> {
    const restore = await this.restoring(write);
    this.afford(restore ? 2 : 1);
    await this.tools.send(write, quoted);
    const [last, digest] = [this.made.at(-1), digestOf(write)];
    // A script that puts a slice back itself leaves nothing to take back.
    const isUndone = last?.restore && digest === digestOf(last.restore);
    if (isUndone) this.made.pop();
    else this.made.push({ digest, write, restore });
  }

  async capture(probes: readonly Probe[], layers: number[], kind: CaptureKind): Promise<NdArray[][]> {
    const calls = 3 + callsFor(planInspections(probes), this.model.checkpoint.architecture.dimensions.hidden);
    // Scripts ask the first layer for both of these, and inspections are too few to spend two.
    const both = ['residual', 'mlp'] as const;
    const place = layers.join() === '0' ? both.findIndex((one) => one === kind) : -1;
    if (place >= 0) {
      const arrays = await this.once([both, probes, this.history], 2 * calls, () =>
        this.tools.captureKinds(probes, 0, both),
      );
      return arrays[place]!.map((array) => [array]);
    }
    return this.once([kind, layers, probes, this.history], calls, () => this.tools.capture(probes, layers, kind));
  }

  probabilities(probes: readonly Probe[], ids: readonly number[]): Promise<NdArray[]> {
    const calls = callsFor(planInspections(probes), ids.length);
    return this.once(['probabilities', ids, probes, this.history], calls, () => this.tools.probabilities(probes, ids));
  }

  generate(prompts: readonly string[], maxNewTokens: number): Promise<string[]> {
    const calls = Math.ceil(prompts.length / MAX_PROMPTS);
    return this.once(['run', prompts, maxNewTokens, this.history], calls, () =>
      this.tools.generate(prompts, maxNewTokens),
    );
  }

  /** Makes the weights pristine again, bit for bit, unless they were written for good. */
  async takeBack(): Promise<void> {
    for (let last; (last = this.made.pop());) if (last.restore) await this.tools.send(last.restore);
  }

  private async restoring({ tensor: name, selection }: Write): Promise<Write | undefined> {
    const { tensors, architecture } = this.model.checkpoint;
    const tensor = tensors.find((one) => one.name === name)!;
    if (this.isForGood && tensor.shape.length > 1) {
      const isOutput = [...Array(architecture.dimensions.layers).keys()].some((layer) =>
        (['attention.out', 'mlp.out'] as const).some((part) => partOf(architecture, layer, part).tensor === name),
      );
      const isKnown = this.made.some(({ write }) => write.tensor === name);
      return isOutput && !isKnown ? { tensor: name, selection, operation: 'fill', value: 0 } : undefined;
    }
    const values = { shape: resolveSelection(tensor.shape, selection).shape, data: await this.read(tensor, selection) };
    return { tensor: name, selection, operation: 'replace', value: { values } };
  }

  private get history(): string[] {
    return this.made.map(({ digest }) => digest);
  }

  private afford(calls: number): void {
    if (calls > this.spareCalls) throw new BudgetError('Too few tool calls are left to go on and still back off.');
  }

  private async once<T>(key: unknown[], calls: number, get: () => Promise<T>): Promise<T> {
    const digest = jsonDigest(key);
    if (!this.known.has(digest)) {
      this.afford(calls);
      this.known.set(digest, await get());
    }
    return structuredClone(this.known.get(digest)) as T;
  }
}
