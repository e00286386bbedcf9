// Calls from a parent to a child process, with events, cancellation and errors that keep their kind.
import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import { constants, getPriority, setPriority } from 'node:os';
import { ExecutionError, messageOf, UserError } from '../../common/errors';
import { entryPath } from '../../common/package';

export interface Call<Event> {
  signal: AbortSignal;
  emit(event: Event): void;
}

// oxlint-disable-next-line typescript/no-explicit-any -- a bound that every handler meets
type Handlers = Record<string, (request: any, call: Call<any>) => Promise<unknown>>;
type EventOf<Handler extends Handlers[string]> = Parameters<Handler>[1] extends Call<infer Event> ? Event : never;

type Request = { id: number; method: string; request: unknown } | { id: number; cancel: true };
type Reply = { id: number } & ({ events: unknown[] } | { result: unknown } | { error: string; users: boolean });

/** Serves calls in a child, and ends it when its parent goes, however that happens. */
export function serveParent(handlers: Handlers): void {
  const running = new Map<number, AbortController>();
  const send = (reply: Reply): void => void process.send?.(reply, undefined, undefined, () => undefined);
  // A plain exit runs native destructors, which abort if a session is being built.
  const die = (): void => void process.kill(process.pid, 'SIGKILL');
  if (!process.connected) die();
  process.on('disconnect', die);
  // Ctrl-C reaches the whole process group. The parent decides what it means.
  for (const signal of ['SIGINT', 'SIGBREAK']) process.on(signal, () => undefined);
  process.on('message', (message: Request) => {
    const { id } = message;
    if ('cancel' in message) return running.get(id)?.abort();
    const controller = new AbortController();
    running.set(id, controller);
    // A burst of events travels as one message.
    const events: unknown[] = [];
    const flush = (): void => void (events.length > 0 && send({ id, events: events.splice(0) }));
    const emit = (event: unknown): void => void (events.push(event) === 1 && queueMicrotask(flush));
    handlers[message.method]!(message.request, { signal: controller.signal, emit })
      .finally(flush)
      .then(
        (result) => send({ id, result }),
        (error: unknown) => send({ id, error: messageOf(error), users: error instanceof UserError }),
      )
      .finally(() => running.delete(id));
  });
}

export class ChildDied extends ExecutionError {}

interface Pending {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  onEvent?(event: unknown): void;
}

/**
 * Settings for glibc. Blocks below the first threshold come from its heap, which is quick but keeps the holes that building
 * a session leaves. Setting it fixes the second at 128 kB, and every layer would then fault its scratch memory in again.
 */
const ALLOCATOR = {
  // It stays, so memory counts. A step's activations fit below the threshold, and most weights don't.
  target: { MALLOC_MMAP_THRESHOLD_: '3500000', MALLOC_TRIM_THRESHOLD_: '32000000' },
  // Its tiles of weights are scratch memory too.
  lowMemory: { MALLOC_MMAP_THRESHOLD_: '8000000', MALLOC_TRIM_THRESHOLD_: '32000000' },
  // It is loaded for one grade, and loading is mostly page faults. Reused blocks and huge pages halve them.
  grader: {
    MALLOC_MMAP_THRESHOLD_: '32000000',
    MALLOC_TRIM_THRESHOLD_: '128000000',
    GLIBC_TUNABLES: 'glibc.malloc.hugetlb=1',
  },
};

function childEnvironment(name: keyof typeof ALLOCATOR): NodeJS.ProcessEnv {
  return {
    ...ALLOCATOR[name],
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/TOKEN$|_KEY$/i.test(name))),
    ORT_DISABLE_TELEMETRY: '1',
    // CUDA would otherwise multiply with 10 bits of fraction.
    NVIDIA_TF32_OVERRIDE: '0',
  };
}

/** A model uses every core. At a lower priority it is no slower alone, and the page and the host stay quick beside it. */
function yieldToTheInterface(pid: number | undefined): void {
  try {
    if (pid !== undefined) setPriority(pid, Math.min(19, getPriority() + constants.priority.PRIORITY_BELOW_NORMAL));
  } catch {
    // The process has already ended, which is reported as usual.
  }
}

export class Child<Served extends Handlers> {
  /** Settles when the process has gone. */
  readonly ended: Promise<void>;
  private readonly process: ChildProcess;
  private readonly pending = new Map<number, Pending>();
  private lastId = 0;
  private death: Error | undefined;

  constructor(name: 'target' | 'grader', lowMemory = false) {
    this.process = fork(entryPath(name), {
      serialization: 'advanced',
      env: childEnvironment(lowMemory && name === 'target' ? 'lowMemory' : name),
      // Its large arrays lie outside V8's heap, so a small young generation will do.
      execArgv: ['--expose-gc', '--max-semi-space-size=4'],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    yieldToTheInterface(this.process.pid);
    let complaint = '';
    this.process.stderr!.on('data', (chunk: Buffer) => (complaint = (complaint + chunk.toString()).slice(-2000)));
    this.process.on('message', (reply: Reply) => this.receive(reply));
    this.ended = new Promise((resolve) => {
      const end = (how: string): void => {
        const cause = /^.*(Error|error|abort|fatal).*$/m.exec(complaint)?.[0] ?? 'it may have run out of memory';
        this.fail(new ChildDied(`The ${name} process ended unexpectedly (${how}): ${cause}.`));
        resolve();
      };
      this.process.on('error', (error) => end(error.message));
      this.process.on('close', (code, signal) => end(signal ?? `exit code ${code}`));
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  /** One that is being closed always does, until it has gone. */
  keepsParentAlive(does: boolean): void {
    if (this.death) return;
    const { process } = this;
    for (const handle of [process, process.channel, process.stderr as Socket]) handle?.[does ? 'ref' : 'unref']();
  }

  call<Method extends keyof Served & string>(
    method: Method,
    request: Parameters<Served[Method]>[0],
    { signal, onEvent }: { signal?: AbortSignal; onEvent?: (event: EventOf<Served[Method]>) => void } = {},
  ): Promise<Awaited<ReturnType<Served[Method]>>> {
    const id = ++this.lastId;
    const cancel = (): void => {
      this.pending.get(id)?.reject(signal?.reason);
      this.send({ id, cancel: true });
    };
    return new Promise<Awaited<ReturnType<Served[Method]>>>((resolve, reject) => {
      if (this.death) throw this.death;
      signal?.throwIfAborted();
      signal?.addEventListener('abort', cancel);
      this.pending.set(id, { resolve, reject, onEvent });
      this.send({ id, method, request });
    }).finally(() => {
      this.pending.delete(id);
      signal?.removeEventListener('abort', cancel);
    });
  }

  /** A child holds nothing that isn't kept elsewhere, so it is simply killed. */
  close(): Promise<void> {
    this.keepsParentAlive(true);
    this.fail(new DOMException('The model was closed.', 'AbortError'));
    this.process.kill('SIGKILL');
    return this.ended;
  }

  /** A send fails only when the process has died, which `close` reports. */
  private send(request: Request): void {
    this.process.send(request, () => undefined);
  }

  private fail(error: Error): void {
    this.death ??= error;
    for (const call of this.pending.values()) call.reject(this.death);
  }

  private receive(reply: Reply): void {
    const call = this.pending.get(reply.id);
    if ('events' in reply) {
      try {
        for (const event of reply.events) call?.onEvent?.(event);
      } catch (error) {
        // A listener's failure is its call's, and must not end this process.
        call?.reject(error);
        this.send({ id: reply.id, cancel: true });
      }
    } else if ('error' in reply)
      call?.reject(reply.users ? new UserError(reply.error) : new ExecutionError(reply.error));
    else call?.resolve(reply.result);
  }
}
