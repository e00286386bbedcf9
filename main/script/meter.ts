import { UserError } from '../common/errors';
import { formatBytes, formatCount } from '../common/text';
import { pacer } from '../common/work';
import type { Intervention } from '../infer/interventions';
import { sizeOf } from '../tensor/array';
import type { Data, Dtype } from './layout';
import { is, type Value } from './values';
import { Workload } from './workload';

export const LIMITS = {
  scriptBytes: 4_000_000,
  nesting: 200,
  callDepth: 64,
  /** Statements and expressions evaluated. */
  steps: 20_000_000,
  /** About one multiply-add each: a minute or two in all. */
  arithmetic: 6e10,
  memoryBytes: 2e9,
  /** Of a list or a string. */
  length: 1_000_000,
  writes: 20_000,
  modelTokens: 10_000_000,
  printedCharacters: 2_000_000,
  figures: 200,
  figureValues: 1_000_000,
  files: 1000,
  savedBytes: 5e8,
};

export type Limits = typeof LIMITS;

/** What an element costs in `LIMITS.arithmetic`, by how it is handled. */
export const COST = { elementwise: 8, weights: 16, item: 100 };

const NOUNS = {
  steps: 'steps',
  arithmetic: 'arithmetic operations',
  writes: 'writes',
  modelTokens: 'tokens through the model',
};

/** The parts of one value share their array. */
const bytesOfIntervention = (one: Intervention): number =>
  'values' in one ? one.values.data.byteLength : one.left.data.byteLength + one.right.data.byteLength;

/** Stops a runaway script, and lets a long one be cancelled. */
export class Meter {
  /** Await it between pieces of work. */
  readonly breathe: () => Promise<void>;
  /** The variables of running functions, and lists being built: all that holds memory. */
  readonly roots: { values(): Iterable<Value> }[] = [];
  private readonly used = { steps: 0, arithmetic: 0, writes: 0, modelTokens: 0 };
  /** At least the bytes that are live. */
  private bytes = 0;
  private retained = 0;

  constructor(
    readonly limits: Limits,
    readonly signal: AbortSignal | undefined,
    readonly workload = new Workload(),
  ) {
    this.breathe = pacer(signal);
  }

  spend(resource: keyof typeof NOUNS, amount: number): void {
    if ((this.used[resource] += amount) > this.limits[resource])
      throw new UserError(
        `The script needs more than ${formatCount(this.limits[resource])} ${NOUNS[resource]}, which is the limit. Shorten its loops, or work on smaller arrays.`,
      );
    if (resource !== 'writes') this.workload.spend(resource, amount);
  }

  /** New zeros, if there is room for them. */
  allocate(dtype: Dtype, shape: readonly number[]): Data {
    const Type = dtype === 'int' ? Float64Array : Float32Array;
    this.reserve(Type.BYTES_PER_ELEMENT * sizeOf(shape) + 200);
    this.spend('arithmetic', COST.elementwise * sizeOf(shape));
    return new Type(sizeOf(shape));
  }

  floats(shape: readonly number[]): Float32Array {
    return this.allocate('float', shape) as Float32Array;
  }

  /** Call it before making a list or string. */
  items(length: number): void {
    if (length > this.limits.length) {
      throw new UserError(
        `This makes ${formatCount(length)} items; a list or string has at most ${formatCount(this.limits.length)}.`,
      );
    }
    this.reserve(16 * length);
    this.spend('arithmetic', COST.item * length);
  }

  /** Memory that stays taken until the script ends. */
  retain(bytes: number): void {
    this.reserve(bytes);
    this.retained += bytes;
  }

  reserve(bytes: number): void {
    const { memoryBytes } = this.limits;
    if ((this.bytes += bytes) <= memoryBytes) return;
    if ((this.bytes = this.liveBytes() + bytes) <= memoryBytes) return;
    throw new UserError(
      `The script needs ${formatBytes(this.bytes)} of memory; the limit is ${formatBytes(memoryBytes)}. Work on slices, or keep fewer arrays.`,
    );
  }

  private liveBytes(): number {
    const seen = new Set<object>();
    const pending = this.roots.map((root) => root.values());
    let bytes = this.retained;
    for (const values of pending) {
      for (const value of values) {
        this.spend('arithmetic', COST.item);
        bytes += 16 + (typeof value === 'string' ? value.length : 0);
        if (!is(value, 'array', 'text', 'list', 'tuple', 'dict', 'intervention')) continue;
        const memory = is(value, 'array') ? value.store.data.buffer : value;
        if (seen.has(memory)) continue;
        seen.add(memory);
        if (is(value, 'array')) bytes += value.store.data.buffer.byteLength + 200;
        else if (is(value, 'text')) bytes += value.text.length + 8 * (value.head?.tokens.length ?? 0);
        else if (is(value, 'intervention')) bytes += bytesOfIntervention(value.parts[0]!);
        else pending.push(is(value, 'dict') ? [...value.entries.values()].flat() : value.items);
      }
    }
    return bytes;
  }
}
