// A script that grows during an episode. Writes there can't be taken back and every call is charged, so running it
// again must repeat nothing: calls that were already made are answered from a journal.
import { z } from 'zod';
import { UserError } from '../common/errors';
import { jsonDigest } from '../common/hash';
import { isRecord } from '../common/parse';
import { Random } from '../common/random';
import { formatCount } from '../common/text';
import type { OpenModel } from '../model/open';
import { writeToWire } from '../patch/operation';
import { type Diagnostic, ScriptError } from '../script/diagnostic';
import { type RunOptions, runScript } from '../script/run';
import type { ScriptTarget } from '../script/target';
import { asMatrix, type NdArray } from '../tensor/array';
import { encode } from '../tensor/dtype';
import type { WeightSource } from '../tensor/weights';
import { EpisodeTarget } from './episode-target';
import { Session } from './session';
import { Budget, type Counter, type Counters } from './tools/budget';
import type { ToolInference } from './tools/tool';

const REHEARSAL_BUDGETS = 16;

interface Entry {
  key: string;
  /** The line of a write. */
  wroteAt?: number;
  result: unknown;
}

/** What a script has done so far, as JSON. An array of numbers is `{float32}`, with its bytes in base 64. */
export const savedScriptSchema = z.object({
  writes: z.int(),
  journal: z.array(z.object({ key: z.string(), wroteAt: z.int().optional(), result: z.unknown().optional() })),
});

type SavedScript = z.output<typeof savedScriptSchema>;

const packed = (_: string, value: unknown): unknown =>
  value instanceof Float32Array
    ? { float32: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64') }
    : value;

const unpacked = (_: string, value: unknown): unknown =>
  isRecord(value) && typeof value.float32 === 'string'
    ? new Float32Array(Uint8Array.from(Buffer.from(value.float32, 'base64')).buffer)
    : value;

/** Answers from `journal` while the calls match it, and then from `target`, adding to it. */
function resuming(target: ScriptTarget, journal: Entry[]): ScriptTarget & { finish(): void } {
  let next = 0;
  const finish = (): void => {
    const made = journal.slice(next).find(({ wroteAt }) => wroteAt !== undefined);
    if (!made) return;
    throw new UserError(
      `The write that was on line ${made.wroteAt} has been made, and an episode can't take it back. Restore the lines up to it, and add new ones below.`,
    );
  };
  const call = async <T>(request: unknown[], make: () => Promise<T>, wroteAt?: number): Promise<T> => {
    const key = jsonDigest(request);
    if (journal[next]?.key !== key) {
      finish();
      const result = await make();
      journal.splice(next, Infinity, { key, wroteAt, result });
    }
    return structuredClone(journal[next++]!.result) as T;
  };
  return {
    mode: target.mode,
    model: target.model,
    read: (tensor, selection) => call(['read', tensor.name, selection], () => target.read(tensor, selection)),
    write: (write, at) => call(['write', writeToWire(write)], () => target.write(write, at), at.line),
    capture: (...args) => call(['capture', ...args], () => target.capture(...args)),
    probabilities: (...args) => call(['probabilities', ...args], () => target.probabilities(...args)),
    generate: (...args) => call(['generate', ...args], () => target.generate(...args)),
    finish,
  };
}

/** A session on noise of the right shapes. It prices calls exactly as a real one does, and reveals nothing. */
function rehearsal(model: OpenModel, budget: Budget): Session {
  const random = new Random('rehearsal');
  const noise = (shape: number[]): NdArray => ({
    shape,
    data: Float32Array.from({ length: shape[0]! * shape[1]! }, () => random.next() - 0.5),
  });
  const { hidden, vocab } = model.checkpoint.architecture.dimensions;
  const source: WeightSource = {
    tensors: model.checkpoint.tensors,
    readRows({ shape, dtype }, first, count) {
      const { width } = asMatrix(shape);
      const values = new Float32Array(count * width);
      for (let i = 0, at = first * width; i < values.length; i++, at++)
        values[i] = Math.imul(at ^ (at >>> 7), Math.imul(at + 1, 0x9e3779b1)) / 2 ** 32;
      return encode(values, dtype);
    },
  };
  const inference: ToolInference = {
    generate: async (_, { prompts, maxNewTokens }) => prompts.map(() => Array.from({ length: maxNewTokens }, () => 0)),
    read: async (_name, _patch, { sequences, layers, kinds, logits }) =>
      sequences.map(({ positions: { length } }) => ({
        activations: Object.fromEntries(
          layers.map((layer) => [layer, Object.fromEntries(kinds.map((kind) => [kind, noise([length, hidden])]))]),
        ),
        ...(logits && { logits: noise([length, vocab]) }),
      })),
  };
  return new Session(model, inference, undefined, source, budget);
}

const FIRST_LINE = { line: 1, column: 1, endLine: 1, endColumn: 1, severity: 'error' } as const;

export class ScriptInEpisode {
  private readonly journal: Entry[];
  private writes: number;

  /** With `saved`, it goes on in a session that was restored. */
  constructor(
    private readonly session: Session,
    saved?: SavedScript,
  ) {
    this.journal = JSON.parse(JSON.stringify(saved?.journal ?? []), unpacked) as Entry[];
    this.writes = saved?.writes ?? 0;
  }

  get saved(): SavedScript {
    return { writes: this.writes, journal: JSON.parse(JSON.stringify(this.journal, packed)) as Entry[] };
  }

  /** Whether the script's writes are all that the session has had. */
  get madeEveryWrite(): boolean {
    return this.writes === this.session.revision;
  }

  /** Makes the calls that are new since the last run, unless the budget would end in the middle of them. */
  async run(script: string, options: RunOptions): Promise<void> {
    const { overruns, error } = await this.price(script, options.signal);
    if (overruns) throw new UserError(error!.message);
    const { revision } = this.session;
    const target = resuming(new EpisodeTarget(this.session, options.signal), this.journal);
    try {
      await runScript(script, target, options);
      target.finish();
    } finally {
      this.writes += this.session.revision - revision;
    }
  }

  /** What `run` would charge. It is exact unless the script branches on values that it has yet to read. */
  async price(
    script: string,
    signal?: AbortSignal,
  ): Promise<{ cost: Counters; overruns: boolean; error?: Diagnostic }> {
    const ample = new Budget(REHEARSAL_BUDGETS);
    const error = await this.rehearse(script, ample, signal);
    const [cost, { budget }] = [ample.counters, this.session];
    const over = (Object.keys(cost) as Counter[]).find((counter) => cost[counter] > budget.left(counter));
    if (!over) return { cost, overruns: false, error };

    // With only as much as is really left, it stops at the statement that overruns.
    const scant = new Budget(REHEARSAL_BUDGETS);
    scant.charge({ [over]: scant.left(over) - budget.left(over) });
    const place = (await this.rehearse(script, scant, signal)) ?? FIRST_LINE;
    const needs = `${error ? 'at least ' : ''}${formatCount(cost[over])} of the ${over} budget`;
    const message = `The script needs ${needs}, and ${formatCount(budget.left(over))} are left, so it won't be run. They run out on line ${place.line}. Do less at once.`;
    return { cost, overruns: true, error: { ...place, message } };
  }

  /** Charges `budget`, and gives the mistake at which the script stopped. */
  private async rehearse(script: string, budget: Budget, signal?: AbortSignal): Promise<Diagnostic | undefined> {
    const target = resuming(new EpisodeTarget(rehearsal(this.session.model, budget), signal), [...this.journal]);
    try {
      await runScript(script, target, { signal });
      target.finish();
      return undefined;
    } catch (failure) {
      if (!(failure instanceof UserError)) throw failure;
      return failure instanceof ScriptError ? failure.diagnostic : { ...FIRST_LINE, message: failure.message };
    }
  }
}
