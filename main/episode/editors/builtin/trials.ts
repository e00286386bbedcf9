import { jsonDigest } from '../../../common/hash';
import type { CaptureKind } from '../../../model/architectures/types';
import type { OpenModel } from '../../../model/open';
import { type Write, writeToWire } from '../../../patch/operation';
import { resolveSelection, type Selection } from '../../../patch/selection';
import type { Probe, Quoted, ScriptTarget } from '../../../script/target';
import { type NdArray, sizeOf } from '../../../tensor/array';
import type { TensorInfo } from '../../../tensor/weights';
import { EpisodeTarget } from '../../episode-target';
import { callsFor, planInspections } from '../../inspections';
import { BudgetError, LIMITS } from '../../tools/budget';
import { MAX_PROMPTS } from '../../tools/run-target';
import type { EditorContext } from '../context';

/**
 * Lets an episode try one script after another. It reads a slice before overwriting it, so that it can be put back, and
 * never pays twice for a read or a capture. It always keeps the calls that it needs to back off and to apply the best script again.
 */
export class Trials implements ScriptTarget {
  readonly mode = 'episode';
  readonly model: OpenModel;
  /** Calls to keep for later, beyond those that take back the current trial. */
  reserved = 0;
  private readonly tools: EpisodeTarget;
  private readonly known = new Map<string, unknown>();
  private made: { digest: string; restore: Write }[] = [];

  constructor(private readonly editorContext: Pick<EditorContext, 'session' | 'signal'>) {
    this.tools = new EpisodeTarget(editorContext.session, editorContext.signal);
    this.model = editorContext.session.model;
  }

  get writes(): number {
    return this.made.length;
  }

  /** Those that are not needed to back off. */
  get spareCalls(): number {
    return this.editorContext.session.budget.left('tool_calls') - this.made.length - this.reserved;
  }

  async read(tensor: TensorInfo, selection: Selection | undefined): Promise<Float32Array> {
    const { region, shape } = resolveSelection(tensor.shape, selection);
    const overlapping = this.made.filter(
      ({ restore }) =>
        restore.tensor === tensor.name &&
        resolveSelection(tensor.shape, restore.selection).region.every(
          ([start, stop], axis) => start < region[axis]![1] && region[axis]![0] < stop,
        ),
    );
    const key = ['read', tensor.name, region, overlapping.length > 0 && this.history];
    return this.once(key, Math.ceil((1.1 * sizeOf(shape)) / LIMITS.returned_scalars), () =>
      this.tools.read(tensor, selection),
    );
  }

  async write(write: Write, _at?: unknown, quoted?: Quoted): Promise<void> {
    const { tensor: name, selection } = write;
    const tensor = this.model.checkpoint.tensors.find((one) => one.name === name)!;
    const values = { shape: resolveSelection(tensor.shape, selection).shape, data: await this.read(tensor, selection) };
    this.afford(2);
    await this.tools.send(write, quoted);
    this.made.push({
      digest: jsonDigest(writeToWire(write)),
      restore: { tensor: name, selection, operation: 'replace', value: { values } },
    });
  }

  capture(probes: readonly Probe[], layers: number[], kind: CaptureKind): Promise<NdArray[][]> {
    const calls = 3 + callsFor(planInspections(probes), this.model.checkpoint.architecture.dimensions.hidden);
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

  /** Makes the weights pristine again, bit for bit. */
  async takeBack(): Promise<void> {
    for (let last; (last = this.made.pop());) await this.tools.send(last.restore);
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
