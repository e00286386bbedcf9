// Finds what a write's literal values are, where a script can say it: a constant, the slice's own pristine values, or a
// mixture of other weights. It replays no write, so it takes its ingredients only from weights that none has touched.
import { UserError } from '../../common/errors';
import { added } from '../../patch/expression';
import type { Write } from '../../patch/operation';
import { resolveSelection, type Selected, type Selection } from '../../patch/selection';
import { floatText, type Printer } from '../../script/print';
import { type NdArray, overlap, type Region, sameShape, sizeOf } from '../../tensor/array';
import { indicesOf } from '../../tensor/comparison';
import { encode, type FloatType } from '../../tensor/dtype';
import { type TensorInfo, Weights, type WeightSource } from '../../tensor/weights';
import { type Ingredient, mixtureText } from './mixture';
import { parallelRows } from './parallel-rows';

/** So many of the latest slices that were read are tried alone, and so many together. */
const TRIED = { alone: 128, together: 24 };
const MAX_VALUES = 1 << 16;

type Place = { tensor: string; selection?: Selection };
type Slice = Selected & { tensor: TensorInfo; selection: Selection };

/** What to print in place of a write's values. */
export type Recognised = { kind: 'pristine' } | { kind: 'script'; text: string };

const sameWhenStored = (a: Float32Array, b: Float32Array, dtype: FloatType): boolean =>
  Buffer.compare(encode(a, dtype), encode(b, dtype)) === 0;

/** A call may name weights that the model lacks, and a bundle holds only some rows. */
function ifAvailable<T>(job: () => T): T | undefined {
  try {
    return job();
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** It must hear of a rollout's reads and writes in their order. Without a `source` it knows only constants. */
export class Recogniser {
  private readonly pristine: Weights | undefined;
  private readonly written = new Map<TensorInfo, Region[]>();
  private reads: Slice[] = [];
  private hasMissedWrite = false;

  constructor(
    private readonly printer: Printer,
    source: WeightSource | undefined,
  ) {
    this.pristine = source && new Weights(source);
  }

  read(place: Place): void {
    const [slice, last] = [this.sliceAt(place), this.reads.at(-1)];
    if (!slice) return;
    this.reads = [...this.reads.slice(-TRIED.alone), slice];
    // A slice that is too large for one reply is read a page at a time.
    const follows =
      last?.tensor === slice.tensor &&
      last.region[0]?.[1] === slice.region[0]?.[0] &&
      String(last.region.slice(1)) === String(slice.region.slice(1));
    if (!follows || slice.region.length === 0) return;
    const selection = slice.selection.with(0, [last.region[0]![0], slice.region[0]![1]]);
    this.reads.push(this.sliceAt({ ...place, selection })!);
  }

  /** Gives what its values are, if they are literal and can be said exactly. */
  write(write: Write): Recognised | undefined {
    const target = this.sliceAt(write);
    const literal =
      (write.operation === 'replace' || write.operation === 'add') &&
      typeof write.value === 'object' &&
      'values' in write.value &&
      write.value.values;
    const found = literal ? ifAvailable(() => this.recognise(literal, target, write.operation === 'add')) : undefined;
    if (target && !this.written.has(target.tensor)) this.written.set(target.tensor, []);
    if (target) this.written.get(target.tensor)!.push(target.region);
    return found;
  }

  /** A write was made whose request the record has lost, so any weights may have changed. */
  missedWrite(): void {
    this.hasMissedWrite = true;
  }

  private recognise({ shape, data }: NdArray, target: Slice | undefined, adds: boolean): Recognised | undefined {
    if (target && !sameShape(shape, target.shape)) return undefined;
    const own = target && ifAvailable(() => this.valuesOf(target));
    const isUntouched = target !== undefined && this.isUntouched(target);
    if (!adds && own && !isUntouched && sameWhenStored(data, own, target.tensor.dtype)) return { kind: 'pristine' };
    const constant = floatText(data[0] ?? 0);
    if (data.length > 0 && data.every((value) => Object.is(value, Math.fround(Number(constant)))))
      return { kind: 'script', text: constant };
    if (!target || data.length > MAX_VALUES) return undefined;

    // What is added to unknown values must be the same before any rounding.
    const stored = (values: Float32Array): Float32Array => (adds && own && isUntouched ? added(own, values) : values);
    const [wanted, dtype] = [stored(data), adds && !(own && isUntouched) ? 'F32' : target.tensor.dtype];
    const isExact = (values: Float32Array): boolean => sameWhenStored(stored(values), wanted, dtype);
    const among = (some: readonly Ingredient[]): string | undefined =>
      // Enough ingredients would give any few values, and explain nothing.
      4 * some.length > data.length ? undefined : mixtureText(data, some, { isExact, isVector: shape.length === 1 });
    const anyOf = (some: readonly Ingredient[]): string | undefined =>
      some.reduce<string | undefined>((text, one) => text ?? among([one]), undefined);

    const read = this.ingredients([
      ...this.reads.flatMap((slice) => this.partsOf(slice, shape)).slice(-TRIED.alone),
      target,
    ]);
    const text =
      anyOf(read) ??
      among(read.slice(-Math.min(TRIED.together, Math.ceil(data.length / 4)))) ??
      anyOf(this.ingredients(this.rowsLike(data, target)));
    return text === undefined ? undefined : { kind: 'script', text };
  }

  /** The slice itself or its rows, if they have this shape. */
  private partsOf(slice: Slice, shape: readonly number[]): Slice[] {
    if (sameShape(slice.shape, shape)) return [slice];
    if (typeof slice.selection[0] === 'number' || !sameShape(slice.shape.slice(1), shape)) return [];
    const [first, stop] = slice.region[0]!;
    return indicesOf([Math.max(first, stop - TRIED.alone), stop]).map((row) => this.rowOf(slice, row));
  }

  private rowsLike(data: Float32Array, target: Slice): Slice[] {
    const isRow = typeof target.selection[0] === 'number' && sizeOf(target.tensor.shape.slice(1)) === data.length;
    return isRow ? parallelRows(this.pristine!.source, target.tensor, data).map((row) => this.rowOf(target, row)) : [];
  }

  private rowOf({ tensor, selection }: Slice, row: number): Slice {
    return this.sliceAt({ tensor: tensor.name, selection: selection.with(0, row) })!;
  }

  /** Each one once, where it comes last. */
  private ingredients(slices: readonly Slice[]): Ingredient[] {
    const named = new Map<string, Slice>();
    for (const slice of slices) {
      const text = this.printer.slice(slice.tensor.name, slice.selection);
      named.delete(text);
      named.set(text, slice);
    }
    return [...named].flatMap(([text, slice]) => {
      const values = this.isUntouched(slice) && ifAvailable(() => this.valuesOf(slice));
      return values ? { text, values } : [];
    });
  }

  private isUntouched({ tensor, region }: Slice): boolean {
    return !this.hasMissedWrite && !this.written.get(tensor)?.some((other) => overlap(region, other));
  }

  private valuesOf({ tensor, region }: Slice): Float32Array {
    return this.pristine!.read(tensor, region);
  }

  private sliceAt({ tensor: name, selection }: Place): Slice | undefined {
    const tensor = this.pristine?.find(name);
    if (!tensor) return undefined;
    const whole = selection ?? tensor.shape.map((length): [number, number] => [0, length]);
    return ifAvailable(() => ({ tensor, selection: whole, ...resolveSelection(tensor.shape, selection) }));
  }
}
