import { UserError } from '../../common/errors';
import { quote } from '../../common/text';
import { type NdArray, sameShape, scalar, sizeOf, zeros } from '../../tensor/array';
import { Weights } from '../../tensor/weights';
import { added, type Expression, scaled } from '../expression';
import { resolveSelection, type Selection } from '../selection';
import { matmul } from './array-math';
import type { Location } from './diagnostic';
import { type IndexPlan, planIndex } from './indexing';
import { COST, type Meter } from './meter';
import type { ScriptTarget } from './target';
import { arrayValue, describe, is, mismatch, type TensorValue, type Value } from './values';

/** A selection is left out where it covers the whole tensor. */
export function placeOf({ tensor }: TensorValue, selection: Selection): { tensor: string; selection?: Selection } {
  const whole = selection.every(
    (entry, axis) => typeof entry !== 'number' && entry[1] - entry[0] === tensor.shape[axis],
  );
  return whole ? { tensor: tensor.name } : { tensor: tensor.name, selection };
}

export const wholeOf = (view: TensorValue): Expression =>
  placeOf(
    view,
    view.region.map(([start, stop]) => [start, stop]),
  );

/** What a running script works with, and the conversions that may have to read weights. */
export class Context {
  /** For names and shapes only. Values come from the target. */
  readonly catalogue: Weights;
  /** The innermost statement being run. */
  statement: Location = { line: 1, column: 1, endLine: 1, endColumn: 1 };

  constructor(
    readonly target: ScriptTarget,
    readonly meter: Meter,
    readonly print: (text: string) => void,
    readonly warn: (message: string) => void,
  ) {
    this.catalogue = new Weights(target.model.checkpoint);
  }

  plan(shape: readonly number[], indices: readonly Value[]): IndexPlan {
    const { tokenizer, checkpoint } = this.target.model;
    const plan = planIndex(shape, indices, (text, length) => {
      if (length === checkpoint.architecture.dimensions.vocab) return tokenizer.idOf(text);
      throw new UserError(
        `The index is the string ${quote(text)}, but this dimension has ${length} entries and is not the vocabulary. Use a number.`,
      );
    });
    this.meter.spend('arithmetic', COST.item * plan.shape.reduce((sum, length) => sum + length, 0));
    return plan;
  }

  /** Computes a deferred value, so that it can be kept. */
  async settle(value: Value): Promise<Value> {
    if (!is(value, 'expression', 'product')) return value;
    const settled = arrayValue(await this.array(value));
    return is(settled, 'array') && is(value, 'expression') ? { ...settled, copied: true } : settled;
  }

  /** Anything numeric as an array. It may share memory with `value`. */
  async array(value: Value, what = 'The value', depth = 0): Promise<NdArray> {
    if (typeof value === 'number' || typeof value === 'boolean') return scalar(Number(value));
    if (is(value, 'array')) return value;
    if (is(value, 'tensor')) return { shape: value.shape, data: await this.compute(wholeOf(value)) };
    if (is(value, 'expression')) return { shape: value.shape, data: await this.compute(value.expression) };
    if (is(value, 'product'))
      return {
        shape: value.shape,
        data: scaled((await matmul(value.left, value.right, this.meter)).data, value.factor),
      };
    if (!is(value, 'list', 'tuple') || depth > 8) throw mismatch(what, value, 'a number, an array or a list of them');
    if (value.items.length === 0) return zeros([0]);

    const first = await this.array(value.items[0]!, `An item of the list`, depth + 1);
    const shape = [value.items.length, ...first.shape];
    const data = this.meter.floats(shape);
    for (const [i, item] of value.items.entries()) {
      const part =
        i === 0
          ? first
          : typeof item === 'number'
            ? scalar(item)
            : await this.array(item, `An item of the list`, depth + 1);
      if (!sameShape(part.shape, first.shape)) {
        throw new UserError(
          `The list has ${describe(value.items[0]!)} and ${describe(item)}; expected items of one shape.`,
        );
      }
      data.set(part.data, i * first.data.length);
    }
    return { shape, data };
  }

  /** The items that a `for` would visit. Changing the original while it runs changes nothing. */
  async iterate(value: Value, what = 'The thing to loop over'): Promise<Value[]> {
    if (is(value, 'list', 'tuple', 'dict') || typeof value === 'string') {
      const items = is(value, 'dict')
        ? [...value.entries.keys()]
        : Array.from<Value>(typeof value === 'string' ? value : value.items);
      this.meter.items(items.length);
      return items;
    }
    if (is(value, 'module') && value.prefix === '') return this.catalogue.source.tensors.map(({ name }) => name);
    if (!is(value, 'array', 'tensor', 'expression', 'product'))
      throw mismatch(what, value, 'a list, a range, a string or an array');
    const { shape, data } = await this.array(value);
    const size = sizeOf(shape.slice(1));
    this.meter.items(shape[0] ?? 0);
    this.meter.reserve(data.byteLength);
    const mask = is(value, 'array') && value.mask;
    return Array.from({ length: shape[0] ?? 0 }, (_, i) =>
      arrayValue({ shape: shape.slice(1), data: data.slice(i * size, (i + 1) * size) }, mask),
    );
  }

  /** Charges for touching a slice of the weights, which are handled a whole row at a time. */
  chargeSlice(tensor: string, selection: Selection | undefined): number {
    const { shape } = this.catalogue.tensor(tensor);
    const slice = resolveSelection(shape, selection);
    const rows = sizeOf(slice.region.slice(0, -1).map(([start, stop]) => stop - start));
    this.meter.spend('arithmetic', COST.weights * (sizeOf(slice.shape) + (rows * shape.at(-1)!) / 8 + 1000));
    this.meter.reserve(4 * sizeOf(slice.shape));
    return sizeOf(slice.shape);
  }

  /** The same arithmetic as a write would do, with each slice read through the target. */
  private async compute(expression: Expression): Promise<Float32Array> {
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
