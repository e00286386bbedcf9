// Writes as script text: the way back from the interpreter.
import type { OpenModel } from '../model/open';
import { type NdArray, toNested } from '../tensor/array';
import { serializeNpy } from '../tensor/npy';
import type { TensorInfo } from '../tensor/weights';
import { sha256 } from '../common/hash';
import type { Expression } from '../patch/expression';
import { type Naming, namingOf } from '../patch/naming';
import type { Write } from '../patch/operation';
import { resolveSelection, type Selection } from '../patch/selection';

/** Larger arrays go in files, where they don't bury the script. */
export const MAX_INLINE_VALUES = 16;

/** The shortest text that reads back as the same FP32 value. */
export function floatText(value: number): string {
  // Without its exponent, it would read as a whole number that is too large for an array.
  if (Math.abs(value) >= 1e15) return value.toExponential(8);
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === Math.fround(value)) return String(short);
  }
  return String(Number(value.toPrecision(9)));
}

/** `[3, 0:8]`, without the dimensions that are whole at its end. */
export function indexText(shape: readonly number[], selection: Selection | undefined, first?: string): string {
  const parts = (selection ?? []).map((entry, axis) => {
    if (typeof entry === 'number') return axis === 0 && first ? first : String(entry);
    return entry[0] === 0 && entry[1] === shape[axis] ? ':' : entry.join(':');
  });
  while (parts.at(-1) === ':') parts.pop();
  return parts.length > 0 ? `[${parts.join(', ')}]` : '';
}

/** The vector on one side of an outer product whose other side is [1], which only makes it a column or a row. */
function vectorIn(product: Expression, side: 'left' | 'right'): Expression | undefined {
  if (typeof product === 'number' || !('op' in product) || product.op !== 'outer') return undefined;
  const other = product[side === 'left' ? 'right' : 'left'];
  return typeof other !== 'number' && 'values' in other && String(other.values.data) === '1'
    ? product[side]
    : undefined;
}

/** Prints statements for one model, and collects the arrays that they `load`. */
export class Printer {
  readonly arrays = new Map<string, Uint8Array>();
  private readonly naming: Naming;

  constructor(model: OpenModel | Naming) {
    this.naming = 'checkpoint' in model ? namingOf(model) : model;
  }

  /** A tensor's shortest name. */
  name({ name }: TensorInfo): string {
    return this.naming.tensor(name).short;
  }

  /** A token's row goes by its text where that text means this token and no other. */
  slice(name: string, selection?: Selection): string {
    const { short, shape, hasTokenRows } = this.naming.tensor(name);
    if (shape) resolveSelection(shape, selection);
    const row = selection?.[0];
    const piece = typeof row === 'number' && hasTokenRows ? this.naming.token(row) : undefined;
    return short + indexText(shape ?? [], selection, piece && JSON.stringify(piece));
  }

  /** A slice as the left side of a statement. */
  target(name: string, selection?: Selection): string {
    const text = this.slice(name, selection);
    return /^\w+$/.test(text) ? `${text}[:]` : text;
  }

  array(array: NdArray): string {
    if (array.shape.length === 0) return floatText(array.data[0]!);
    if (array.data.length <= MAX_INLINE_VALUES) {
      const print = (item: unknown): string =>
        Array.isArray(item) ? `[${item.map(print).join(', ')}]` : floatText(item as number);
      return `array(${print(toNested(array))})`;
    }
    const bytes = serializeNpy(array);
    const file = `${sha256(bytes).slice(0, 12)}.npy`;
    this.arrays.set(file, bytes);
    return `load("${file}")`;
  }

  /** `handle` gives the text for an array that an earlier call returned, and `literal` for one that the write holds. */
  write(
    write: Write,
    handle: (name: string, selection: Selection | undefined) => string,
    literal = (array: NdArray): string => this.array(array),
  ): string {
    const print = (expression: Expression, nested = false): string => {
      if (typeof expression === 'number') return String(expression);
      if ('values' in expression) return literal(expression.values);
      if ('tensor' in expression) return this.slice(expression.tensor, expression.selection);
      if ('handle' in expression) return handle(expression.handle, expression.selection);
      if (expression.op === 'outer') {
        const product = `outer(${print(expression.left)}, ${print(expression.right)})`;
        // Sums and multiples of a deferred product would be rounded in another order.
        return nested ? `array(${product})` : product;
      }
      const left = print(expression.left, true);
      const text =
        expression.op === 'scale'
          ? `${floatText(expression.factor)} * ${left}`
          : `${left} ${expression.op === 'add' ? '+' : '-'} ${print(expression.right, true)}`;
      return nested ? `(${text})` : text;
    };
    const target = this.target(write.tensor, write.selection);
    switch (write.operation) {
      case 'replace':
      case 'fill':
        return `${target} = ${print(write.value)}`;
      case 'copy':
        return `${target} = ${print(write.source)}`;
      case 'add':
        return `${target} += ${print(write.value)}`;
      case 'scale':
        return `${target} *= ${write.factor}`;
      case 'low_rank_add': {
        const [u, v] = [vectorIn(write.left, 'left'), vectorIn(write.right, 'right')];
        const product =
          u && v ? `outer(${print(u)}, ${print(v)})` : `(${print(write.left, true)} @ ${print(write.right, true)})`;
        return `${target} += ${write.factor} * ${product}`;
      }
    }
  }
}

/** A script, with the files that must lie beside it. */
export interface PrintedScript {
  script: string;
  arrays: ReadonlyMap<string, Uint8Array>;
}
