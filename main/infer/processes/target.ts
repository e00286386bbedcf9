import { UserError } from '../../common/errors';
import type { Progress } from '../../common/work';
import type { ModelLocation } from '../../model/checkpoint';
import type { PatchBytes } from '../../patch/patch-file';
import type { TokenEvent } from '../generate';
import type { GenerateRequest, GenerateWork, Inference, InferenceWork } from '../inference';
import type { ReadName, RequestOf, ResultOf } from '../reads';
import { Child, ChildDied } from './rpc';
import type { TargetHandlers } from './target-main';

interface Running {
  child: Child<TargetHandlers>;
  loaded: Promise<void>;
}

/** Only the file crosses to the other process. */
const fileOf = (patch: PatchBytes | null): PatchBytes | null => patch && { bytes: patch.bytes, sha256: patch.sha256 };

/** The host's end of the target process, which starts on first use and again after a crash. */
export class Target implements Inference {
  private running: Running | undefined;
  private readonly calls = new Set<Promise<unknown>>();
  private readonly rests = new Set<Promise<unknown>>();

  constructor(
    private readonly location: ModelLocation,
    private readonly onLoading?: (progress: Progress | undefined) => void,
  ) {}

  get pid(): number | undefined {
    return this.running?.child.pid;
  }

  /** Loads the model ahead of need. */
  load(): Promise<void> {
    return this.withRestart(() => this.start().loaded);
  }

  generate(
    patch: PatchBytes | null,
    request: GenerateRequest,
    { signal, background, onToken }: GenerateWork = {},
  ): Promise<number[][]> {
    // A restarted process gives the same tokens again, and the caller must not hear them twice.
    const reported = request.prompts.map(() => 0);
    return this.withRestart(() => {
      const counts = request.prompts.map(() => 0);
      const onEvent = (event: TokenEvent): void => {
        if (++counts[event.index]! <= reported[event.index]!) return;
        reported[event.index]!++;
        onToken?.(event);
      };
      return this.start().child.call('generate', { patch: fileOf(patch), request, background }, { signal, onEvent });
    });
  }

  read<Name extends ReadName>(
    name: Name,
    patch: PatchBytes | null,
    request: RequestOf<Name>,
    { signal, background }: InferenceWork = {},
  ): Promise<ResultOf<Name>> {
    const job = { name, patch: fileOf(patch), request, background };
    return this.withRestart(() => this.start().child.call('read', job, { signal })) as Promise<ResultOf<Name>>;
  }

  /** Replaces the process. Calls in flight go on in the new one, as after a crash. */
  restart(): void {
    const { pid } = this;
    if (pid === undefined) return;
    void this.running?.child.ended.then(() => this.load()).catch(() => undefined);
    process.kill(pid, 'SIGKILL');
  }

  /** Ends the process and cancels its work. A later call starts another. */
  async stop(): Promise<void> {
    await this.running?.child.close();
  }

  restDuring<T>(job: () => Promise<T>): Promise<T> {
    const rest = Promise.allSettled(this.calls)
      .then(() => this.stop())
      .then(job);
    this.rests.add(rest);
    return rest.finally(() => this.rests.delete(rest));
  }

  private start(): Running {
    if (this.location.obstacle) throw new UserError(this.location.obstacle);
    if (this.running) return this.running;
    const child = new Child<TargetHandlers>('target', this.location.execution?.lowMemory);
    const loaded = child
      .call('open', this.location, { onEvent: this.onLoading })
      .finally(() => this.onLoading?.(undefined));
    // Whatever stops the load also fails every call that needs it.
    loaded.catch(() => undefined);
    void child.ended.then(() => this.running?.child === child && (this.running = undefined));
    return (this.running = { child, loaded });
  }

  private async withRestart<T>(job: () => Promise<T>): Promise<T> {
    while (this.rests.size > 0) await Promise.allSettled(this.rests);
    const call = job().catch((error: unknown) => (error instanceof ChildDied ? job() : Promise.reject(error)));
    this.calls.add(call);
    // An idle model must not keep a program from ending.
    this.running?.child.keepsParentAlive(true);
    return call.finally(() => {
      this.calls.delete(call);
      if (this.calls.size === 0) this.running?.child.keepsParentAlive(false);
    });
  }
}
