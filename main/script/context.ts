import { UserError } from '../common/errors';
import { quote } from '../common/text';
import { type NdArray, sameShape, sizeOf } from '../tensor/array';
import { type TensorInfo, Weights } from '../tensor/weights';
import { added, type Expression, scaled } from '../patch/expression';
import { resolveSelection, type Selection } from '../patch/selection';
import { asFloats, converted, exact, floats, gather, matmul, transpose, widest, zipArrays } from './array-math';
import { ChangedCopies } from './copies';
import type { Location } from './diagnostic';
import { type Index, type IndexPlan, planIndex } from './indexing';
import { contiguous, type Dense, type Dtype, isPacked, type Layout, scatter, shapeOf, type View } from './layout';
import { COST, type Meter } from './meter';
import { Outputs } from './outputs';
import { boxAround, countPieces, insideBox, piecesOf, placeOf, sliceAt } from './pieces';
import type { Quoted, ScriptTarget } from './target';
import {
  arrayValue,
  type ArrayValue,
  asString,
  type Cursor,
  describe,
  dtypeOf,
  is,
  isArrayLike,
  isScalar,
  isString,
  mismatch,
  type Value,
  viewing,
} from './values';

/** One call of an episode's `read_weights` gives so many values. */
export const VALUES_A_READ = 4096;

/** What a running script works with, and the conversions that may have to read weights. */
export class Context {
  /** For names and shapes only. Values come from the target. */
  readonly catalogue: Weights;
  readonly copies = new ChangedCopies();
  /** The parts of each tensor that have been given new values, apart from writes to all of it. */
  readonly replaced = new Map<TensorInfo, Selection[]>();
  /** The innermost statement being run. */
  statement: Location = { line: 1, column: 1, endLine: 1, endColumn: 1 };
  quoted: Quoted = { script: '' };
  /** After `import numpy`, a reader takes a bare `sum` for Python's. */
  importsNumpy = false;

  constructor(
    readonly target: ScriptTarget,
    readonly meter: Meter,
    readonly print: (text: string) => void,
    readonly warn: (message: string) => void,
    readonly outputs = new Outputs(),
  ) {
    this.catalogue = new Weights(target.model.checkpoint);
  }

  async plan(view: View, values: readonly Value[]): Promise<IndexPlan> {
    const { tokenizer, checkpoint } = this.target.model;
    const indices: Index[] = [];
    for (const value of values) indices.push(await this.index(value));
    const lookup = (text: string, length: number): number => {
      if (length === checkpoint.architecture.dimensions.vocab) return tokenizer.idOf(text);
      throw new UserError(
        `The index is the string ${quote(text)}, but this dimension has ${length} entries and is not the vocabulary. Use a number.`,
      );
    };
    return planIndex(view, indices, lookup, this.meter);
  }

  private async index(value: Value): Promise<Index> {
    const isListed = (item: Value): boolean => isString(item) || typeof item === 'number';
    if (is(value, 'list', 'tuple') && (value.items.length === 0 || value.items.some(isListed)))
      return { listed: value.items };
    if (!is(value, 'list', 'tuple') && !isArrayLike(value)) return { value };
    const array = await this.dense(value, 'The index');
    if (array.dtype !== 'float') return { array };
    throw new UserError(
      'The index is an array of floats; expected whole numbers or a mask. For a mask write x != 0, and for places x.astype(int).',
    );
  }

  /** Computes a deferred value and copies a slice of the weights, so that it can be kept. */
  async settle(value: Value): Promise<Value> {
    if (is(value, 'expression', 'product')) return arrayValue(await this.dense(value));
    return is(value, 'tensor') && value.isSlice ? this.inMemory(value) : value;
  }

  /** Anything numeric as an array that can have views. A number becomes an array with no dimensions. */
  async inMemory(value: Value, what?: string): Promise<ArrayValue> {
    if (is(value, 'array')) return value;
    const { dtype, shape, data } = await this.dense(value, what);
    const copyOf = is(value, 'tensor') ? value : undefined;
    return { kind: 'array', shape, view: contiguous(shape), store: { dtype, data, copyOf } };
  }

  /** Anything numeric in FP32. It may share memory with `value`. */
  async array(value: Value, what?: string): Promise<NdArray> {
    return asFloats(await this.dense(value, what), this.meter);
  }

  /** Anything numeric in its own type. It may share memory with `value`. */
  async dense(value: Value, what = 'The value', depth = 0): Promise<Dense> {
    const { meter } = this;
    if (isScalar(value)) return { dtype: dtypeOf(value), shape: [], data: Float64Array.of(Number(value)) };
    if (is(value, 'tensor')) return this.read(value.tensor, value.view);
    if (is(value, 'expression')) {
      const [{ shape, isTransposed }, data] = [value, await this.compute(value.expression)];
      return isTransposed ? transpose(floats({ shape: shape.toReversed(), data }), meter) : floats({ shape, data });
    }
    if (is(value, 'product')) {
      const [product, factor] = [await matmul(value.left, value.right, meter), await this.dense(value.factor)];
      return zipArrays(product, factor, value.dtype, (x, y) => x * y, meter);
    }
    if (is(value, 'array')) {
      const { shape, store, view } = value;
      this.copies.read(store);
      if (!isPacked(view)) return gather(store, view, meter);
      return { dtype: store.dtype, shape, data: store.data.subarray(view.offset, view.offset + sizeOf(shape)) };
    }
    if (!is(value, 'list', 'tuple') || depth > 8) throw mismatch(what, value, 'a number, an array or a list of them');

    meter.spend('arithmetic', COST.item * value.items.length);
    let result: Dense = { dtype: 'float', shape: [0], data: new Float32Array() };
    for (const [i, item] of value.items.entries()) {
      const part = await this.dense(item, 'An item of the list', depth + 1);
      const shape = [value.items.length, ...part.shape];
      if (i === 0) result = { dtype: part.dtype, shape, data: meter.allocate(part.dtype, shape) };
      if (!sameShape(shape, result.shape)) {
        throw new UserError(
          `The list has ${describe(value.items[0]!)} and ${describe(item)}; expected items of one shape.`,
        );
      }
      const dtype: Dtype = widest(result.dtype, part.dtype);
      if (dtype !== result.dtype) result = converted(result, dtype, meter);
      result.data.set(part.data, i * part.data.length);
    }
    return exact(result);
  }

  /** The items of a value as they are whenever one is asked for, which is how a `for` sees them. */
  async cursor(value: Value, what = 'The thing to loop over'): Promise<Cursor> {
    if (is(value, 'list', 'tuple')) return value.itemAt ?? ((i) => value.items[i]);
    if (isArrayLike(value)) {
      const { store, view } = await this.inMemory(value);
      const [{ length, stride }, ...axes] = view.axes as [View['axes'][number], ...View['axes']];
      this.meter.items(length);
      return (i) => {
        if (axes.length === 0) this.copies.read(store);
        return i < length ? viewing(store, { offset: view.offset + i * stride, axes }) : undefined;
      };
    }
    let items: Value[];
    if (is(value, 'dict')) items = [...value.entries.values()].map(([key]) => key);
    else if (isString(value)) items = Array.from(asString(value, what));
    else if (is(value, 'module') && value.prefix === '') items = this.catalogue.source.tensors.map(({ name }) => name);
    else if (is(value, 'weights')) items = value.weights.tensors.map(({ name }) => name);
    else throw mismatch(what, value, 'a list, a range, a string or an array');
    return (i) => items[i];
  }

  /** The items of a value as they are now. */
  async iterate(value: Value, what?: string): Promise<Value[]> {
    return this.collect(is(value, 'list', 'tuple') ? (i) => value.items[i] : await this.cursor(value, what));
  }

  collect(itemAt: Cursor): Value[] {
    const items: Value[] = [];
    for (let item; (item = itemAt(items.length)) !== undefined;) items.push(item);
    this.meter.items(items.length);
    return items;
  }

  /** Charges for touching a slice of the weights, which are handled a whole row at a time. */
  chargeSlice(tensor: string, selection: Selection | undefined): void {
    const { shape } = this.catalogue.tensor(tensor);
    const slice = resolveSelection(shape, selection);
    const rows = sizeOf(slice.region.slice(0, -1).map(([start, stop]) => stop - start));
    this.meter.spend('arithmetic', COST.weights * (sizeOf(slice.shape) + (rows * shape.at(-1)!) / 8 + 1000));
    this.meter.reserve(4 * sizeOf(slice.shape));
  }

  /** Reads places that lie close together, or are very many, as one rectangle, and others a rectangle each. */
  async read(tensor: TensorInfo, layout: Layout): Promise<Dense> {
    const [shape, slice, count] = [shapeOf(layout), sliceAt(tensor, layout), countPieces(layout)];
    if (slice) return floats({ shape, data: await this.compute(slice) });
    const box = count > 1 && boxAround(tensor, layout);
    if (box && box.size < count * VALUES_A_READ && (count > 64 || box.size <= 4 * sizeOf(shape))) {
      const data = await this.compute(placeOf(tensor, box.selection));
      const places = insideBox(tensor, layout, box.selection, this.meter);
      return { ...gather({ dtype: 'float', data }, places, this.meter), shape };
    }
    const data = this.meter.floats(shape);
    this.meter.items(count);
    for (const piece of piecesOf(tensor, layout))
      scatter(data, piece.layout, await this.compute(placeOf(tensor, piece.selection)));
    return floats({ shape, data });
  }

  /** The same arithmetic as a write would do, with each slice read through the target. */
  async compute(expression: Expression): Promise<Float32Array> {
    if (typeof expression === 'object' && 'values' in expression) return expression.values.data;
    if (typeof expression === 'object' && 'tensor' in expression) {
      this.chargeSlice(expression.tensor, expression.selection);
      await this.meter.breathe();
      return this.target.read(this.catalogue.tensor(expression.tensor), expression.selection);
    }
    if (typeof expression === 'number' || !('op' in expression) || expression.op === 'outer')
      throw new Error('A script deferred an expression that it never makes.');
    const left = await this.compute(expression.left);
    return expression.op === 'scale'
      ? scaled(left, expression.factor)
      : added(left, await this.compute(expression.right), expression.op === 'add' ? 1 : -1);
  }
}
