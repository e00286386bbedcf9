import pLimit from 'p-limit';
import { DiskFull, ExecutionError, isAbort, messageOf, UserError } from '../common/errors';
import { TakenOver } from '../common/sole-writer';
import { formatCount, quote } from '../common/text';
import type { OpenModel } from '../model/open';
import { buildPatch, type Patch } from '../patch/patch-file';
import type { Quoted } from '../script/target';
import type { NdArray } from '../tensor/array';
import { Weights, type WeightSource } from '../tensor/weights';
import { Budget, type Cost, type Counters, LIMITS, MAX_REQUEST_BYTES } from './tools/budget';
import { inspectTarget } from './tools/inspect-target';
import { readWeights } from './tools/read-weights';
import { runTarget } from './tools/run-target';
import type { PreparedCall, ToolInference, ToolState } from './tools/tool';
import { writeWeights } from './tools/write-weights';

const TOOLS = {
  read_weights: readWeights,
  write_weights: writeWeights,
  run_target: runTarget,
  inspect_target: inspectTarget,
};

export type ToolName = keyof typeof TOOLS;
export type ToolResult<Name extends string> = Name extends ToolName
  ? Awaited<ReturnType<ReturnType<(typeof TOOLS)[Name]>['run']>>
  : unknown;

export interface ToolReply<Name extends string = string> {
  result: ToolResult<Name>;
  counters: Counters;
  revision: number;
}

export interface TrajectoryEntry {
  tool: string;
  /** Before the call. */
  revision: number;
  request: unknown;
  ok: boolean;
  /** The name of the error's class. */
  error?: string;
  seconds: number;
  /** The handles that the reply gave, in order. IWIBench's own records lack them. */
  handles?: string[];
  /** Ours too: the counters after the call, and what went wrong if a tool crashed. */
  counters?: Counters;
  execution_failure?: string;
  /** Of a call that its client may repeat. */
  idempotency_key?: string;
}

export type CallOutcome = { reply: ToolReply } | { refusal: string };

/** Keeps what a call answered. It is kept before the call's own record, so no recorded call lacks it. */
export interface Receipt {
  key: string;
  keep(outcome: CallOutcome): Promise<void>;
}

/** The session is ahead of its record, and takes no more calls. One that is read from the record again does. */
export class NotRecorded extends ExecutionError {}

/** One editor's weights, budgets and record. It knows nothing of the task, so no reply can hold a private item. */
export class Session {
  readonly trajectory: TrajectoryEntry[] = [];
  /** How many writes have succeeded. */
  revision = 0;
  submitted = false;
  /** Set when a tool crashed. Such a session is never graded. */
  executionFailure: string | null = null;
  unrecorded: NotRecorded | undefined;
  /** Goes around each call, which it must `make`, and so sees the reply that the trajectory leaves out. */
  watcher:
    | (<Reply>(tool: string, request: unknown, make: () => Promise<Reply>, quoted?: Quoted) => Promise<Reply>)
    | undefined;

  private readonly queue = pLimit(1);
  private readonly state: ToolState;
  private built: Patch | undefined;

  constructor(
    readonly model: OpenModel,
    inference: ToolInference,
    private readonly onCall?: (entry: TrajectoryEntry, arrays: ReadonlyMap<string, NdArray>) => Promise<void>,
    source: WeightSource = model.checkpoint,
    readonly budget = new Budget(),
  ) {
    this.state = {
      model,
      inference,
      weights: new Weights(source),
      handles: new Map(),
      maxElements: LIMITS.tensor_elements,
      patch: () => this.patch,
      refundTokens: (amount) => this.budget.refundTokens(amount),
      wrote: () => {
        this.state.handles.clear();
        this.built = undefined;
        return ++this.revision;
      },
    };
  }

  get counters(): Counters {
    return this.budget.counters;
  }

  get patch(): Patch {
    return (this.built ??= buildPatch(this.state.weights, this.model.identity));
  }

  /** What a call would cost, without making it. A run's tokens are what it reserves. */
  costOf(tool: string, request: unknown): Cost {
    return { tool_calls: 1, ...this.plan(tool, request).cost };
  }

  /** Calls run one at a time, in the order they arrive. `quoted` is for the watcher. */
  call<Name extends string>(
    tool: Name,
    request: unknown,
    signal?: AbortSignal,
    receipt?: Receipt,
    quoted?: Quoted,
  ): Promise<ToolReply<Name>> {
    const make = (): Promise<ToolReply<Name>> => this.make(tool, request, signal, receipt);
    return this.queue(() => (this.watcher ? this.watcher(tool, request, make, quoted) : make()));
  }

  /** Takes up where recorded calls left off, without running the model. With no arrays, it restores all but the weights. */
  async restore(calls: readonly TrajectoryEntry[], arrayOf?: (handle: string) => Promise<NdArray>): Promise<void> {
    for (const call of calls) {
      if (call.ok && call.tool === 'write_weights') {
        if (arrayOf) await this.plan(call.tool, call.request).run();
        else this.revision++;
      }
      for (const handle of arrayOf ? (call.handles ?? []) : []) this.state.handles.set(handle, await arrayOf!(handle));
      this.executionFailure ??= call.execution_failure ?? null;
      this.trajectory.push(call);
    }
    this.budget.charge(calls.at(-1)?.counters ?? {});
  }

  /** Ends the editing, after any call in flight. Repeatable. */
  submit(): Promise<Patch> {
    return this.queue(() => {
      this.checkHealthy();
      this.submitted = true;
      return this.patch;
    });
  }

  private async make<Name extends string>(
    tool: Name,
    request: unknown,
    signal?: AbortSignal,
    receipt?: Receipt,
  ): Promise<ToolReply<Name>> {
    if (this.submitted)
      throw new UserError('This session has been submitted, so its tools no longer work. Open a new one.');
    this.checkHealthy();
    signal?.throwIfAborted();
    this.budget.charge({ tool_calls: 1 });
    const entry: TrajectoryEntry = { tool, revision: this.revision, request, ok: false, seconds: 0 };
    if (receipt) entry.idempotency_key = receipt.key;
    const started = performance.now();
    let outcome: CallOutcome | undefined;
    try {
      const plan = this.plan(tool, request);
      this.budget.charge(plan.cost);
      const held = this.state.handles.size;
      const result = (await plan.run(signal)) as ToolResult<Name>;
      entry.ok = true;
      if (this.state.handles.size > held) entry.handles = [...this.state.handles.keys()].slice(held);
      const reply = { result, counters: this.counters, revision: this.revision };
      outcome = { reply };
      return reply;
    } catch (error) {
      entry.error = error instanceof Error ? error.name : 'Error';
      if (error instanceof UserError || isAbort(error)) {
        outcome = { refusal: messageOf(error) };
        throw error;
      }
      // The editor is told that it happened, and only the administrator what it was.
      this.executionFailure = entry.execution_failure = messageOf(error);
      throw new ExecutionError('The tool failed inside the host. This session can no longer be graded.', {
        cause: error,
      });
    } finally {
      entry.seconds = (performance.now() - started) / 1000;
      entry.counters = this.counters;
      this.trajectory.push(entry);
      await this.keep(entry, receipt, outcome);
    }
  }

  /** A call that can't be recorded has still been made, so the record no longer explains the weights. */
  private async keep(entry: TrajectoryEntry, receipt?: Receipt, outcome?: CallOutcome): Promise<void> {
    try {
      if (outcome) await receipt?.keep(outcome);
      await this.onCall?.(entry, new Map(entry.handles?.map((handle) => [handle, this.state.handles.get(handle)!])));
    } catch (error) {
      this.executionFailure = messageOf(error);
      const reason =
        error instanceof DiskFull
          ? ', as the disk is full'
          : error instanceof TakenOver
            ? ', as another process has taken it up'
            : '';
      throw (this.unrecorded = new NotRecorded(
        `A call could not be recorded${reason}. This session can no longer be graded.`,
        { cause: error },
      ));
    }
  }

  private checkHealthy(): void {
    if (this.unrecorded) throw this.unrecorded;
    if (this.executionFailure !== null)
      throw new ExecutionError(
        'An earlier tool call failed inside the host, so this session has no score. Open a new one.',
      );
  }

  private plan(tool: string, request: unknown): PreparedCall<unknown> {
    if (!Object.hasOwn(TOOLS, tool))
      throw new UserError(`There is no tool ${quote(tool)}; expected ${Object.keys(TOOLS).join(', ')}.`);
    return TOOLS[tool as ToolName](request, this.state);
  }
}

/** Over HTTP the server enforces this. A script's calls get the same limit, so that their scores are comparable. */
export function checkRequestSize(request: unknown): void {
  const bytes = Buffer.byteLength(JSON.stringify(request));
  if (bytes <= MAX_REQUEST_BYTES) return;
  throw new UserError(
    `This call would take ${formatCount(bytes)} bytes; an episode's limit is ${formatCount(MAX_REQUEST_BYTES)}. Write less at once, or use outer(u, v).`,
  );
}
