import { UserError } from '../../common/errors';
import { formatNumber, formatShape, quote } from '../../common/text';
import type { NdArray, Region } from '../../tensor/array';
import type { TensorInfo } from '../../tensor/weights';
import type { Expression } from '../expression';

export interface ArrayValue extends NdArray {
  kind: 'array';
  /** The 0s and 1s of a comparison. As an index, a mask picks places instead of naming them. */
  mask?: boolean;
  /** Read from the weights. Changing it does not change them. */
  copied?: boolean;
}

/** A tensor, or one head's part of it. Unlike a slice, it stays tied to the weights. */
export interface TensorValue {
  kind: 'tensor';
  tensor: TensorInfo;
  region: Region;
  shape: readonly number[];
}

/**
 * An array not yet computed, because a write can carry it as it is. This is how `a[i] = 2 * a[j]` costs one call and
 * no read. It lives only inside one expression: anything that keeps a value computes it first.
 */
export type Deferred =
  | { kind: 'expression'; shape: readonly number[]; expression: Expression }
  | { kind: 'product'; shape: readonly number[]; left: NdArray; right: NdArray; factor: number };

export interface SliceValue {
  kind: 'slice';
  start: number | null;
  stop: number | null;
  step: number | null;
}

export interface FunctionValue {
  kind: 'function';
  name: string;
  call(args: Value[], keywords: Map<string, Value>): Promise<Value>;
}

export type Key = number | string;

export type Value =
  | null
  | boolean
  | number
  | string
  | { kind: 'list' | 'tuple'; items: Value[] }
  | { kind: 'dict'; entries: Map<Key, Value> }
  /** The tensors whose names start with `prefix`. `W` is the empty prefix. */
  | { kind: 'module'; prefix: string }
  | { kind: 'head'; prefix: string; head: number }
  | { kind: 'ellipsis' }
  | ArrayValue
  | TensorValue
  | Deferred
  | SliceValue
  | FunctionValue;

type Tagged = Exclude<Value, null | boolean | number | string>;

export function is<Kind extends Tagged['kind']>(
  value: Value | undefined,
  ...kinds: Kind[]
): value is Tagged & { kind: Kind } {
  return typeof value === 'object' && value !== null && (kinds as string[]).includes(value.kind);
}

export const isArrayLike = (value: Value): value is ArrayValue | TensorValue | Deferred =>
  is(value, 'array', 'tensor', 'expression', 'product');

export const list = (items: Value[]): Value => ({ kind: 'list', items });
export const tuple = (items: Value[]): Value => ({ kind: 'tuple', items });

/** An array with no dimensions is a plain number. */
export const arrayValue = ({ shape, data }: NdArray, mask = false): Value =>
  shape.length > 0 ? { kind: 'array', shape, data, mask } : mask ? data[0] !== 0 : data[0]!;

/** What a value is, for an error message. */
export function describe(value: Value): string {
  if (value === null || typeof value === 'boolean') return repr(value);
  if (typeof value === 'number') return `the number ${formatNumber(value)}`;
  if (typeof value === 'string') return `the string ${quote(value)}`;
  if (isArrayLike(value))
    return `${is(value, 'tensor') ? 'a tensor' : 'an array'} of shape ${formatShape(value.shape)}`;
  if (is(value, 'list', 'tuple')) return `a ${value.kind} of ${value.items.length}`;
  if (is(value, 'module')) return value.prefix ? `the module ${value.prefix.slice(0, -1)}` : 'W';
  return is(value, 'function') ? `the function ${value.name}` : is(value, 'ellipsis') ? '...' : `a ${value.kind}`;
}

export const mismatch = (what: string, value: Value, expected: string): UserError =>
  new UserError(`${what} is ${describe(value)}; expected ${expected}.`);

export function asNumber(value: Value, what: string): number {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  if (is(value, 'array') && value.data.length === 1) return value.data[0]!;
  throw mismatch(what, value, 'a number');
}

export function asInteger(value: Value, what: string): number {
  if (typeof value === 'number' && Number.isSafeInteger(value)) return value;
  throw mismatch(what, value, 'a whole number');
}

export function asString(value: Value, what: string): string {
  if (typeof value === 'string') return value;
  throw mismatch(what, value, 'a string');
}

export function asKey(value: Value): Key {
  if (typeof value === 'string' || typeof value === 'number') return value;
  throw mismatch('A key', value, 'a string or a number');
}

/** Counts a negative index from the end, as Python does. */
export function wrapIndex(index: number, length: number, what = 'The index'): number {
  if (index >= -length && index < length) return index < 0 ? index + length : index;
  throw new UserError(
    `${what} is ${index}; ${length > 0 ? `expected ${-length} to ${length - 1}` : 'there is nothing to index'}.`,
  );
}

export function truthOf(value: Value): boolean {
  if (is(value, 'list', 'tuple')) return value.items.length > 0;
  if (is(value, 'dict')) return value.entries.size > 0;
  if (isArrayLike(value))
    throw new UserError(`The condition is ${describe(value)}; expected one truth value. Use any() or all().`);
  return Boolean(value);
}

function showArray(shape: readonly number[], data: Float32Array): string {
  if (shape.length === 0) return formatNumber(data[0]!);
  const [length, size] = [shape[0]!, data.length / shape[0]!];
  const shown = length > 10 ? [0, 1, 2, -1, length - 3, length - 2, length - 1] : Array.from({ length }, (_, i) => i);
  const parts = shown.map((i) => (i < 0 ? '…' : showArray(shape.slice(1), data.subarray(i * size, (i + 1) * size))));
  return `[${parts.join(shape.length > 1 ? ',\n ' : ', ')}]`;
}

/** As Python would print it inside a list. Long and self-containing values are cut short. */
export function repr(value: Value, room = { items: 2000 }, depth = 0): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'number') return Number.isInteger(value) ? String(value) : formatNumber(value, 7);
  if (typeof value === 'string') return JSON.stringify(value);
  const join = <T>(items: readonly T[], show: (item: T) => string): string => {
    const shown = items.slice(0, depth < 8 ? Math.max(0, room.items) : 0);
    room.items -= shown.length;
    return [...shown.map(show), ...(shown.length < items.length ? ['…'] : [])].join(', ');
  };
  const inner = (item: Value): string => repr(item, room, depth + 1);
  if (is(value, 'list')) return `[${join(value.items, inner)}]`;
  if (is(value, 'tuple')) return `(${join(value.items, inner)}${value.items.length === 1 ? ',' : ''})`;
  if (is(value, 'dict')) return `{${join([...value.entries], ([key, item]) => `${inner(key)}: ${inner(item)}`)}}`;
  if (is(value, 'array') && value.shape.length <= 3) return showArray(value.shape, value.data);
  return is(value, 'tensor') ? `<${value.tensor.name} ${formatShape(value.shape)}>` : `<${describe(value)}>`;
}

export const display = (value: Value): string => (typeof value === 'string' ? value : repr(value));

/** The part of Python's format specs that tables of numbers need, such as `8.3f`, `+.1%` and `<12`. */
export function formatWith(value: Value, spec: string): string {
  const match = /^([<>])?(\+)?(0)?(\d{1,3})?(?:\.(\d{1,2}))?([dfeg%s])?$/.exec(spec);
  if (!match) throw new UserError(`The format ${quote(spec)} is not supported; expected one like .3f, 8d, .1% or <12.`);
  const [, align, plus, zero, width = '0', precision, type = precision && typeof value === 'number' ? 'g' : 's'] =
    match;
  let text = display(value);
  if (type !== 's') {
    const [number, digits] = [asNumber(value, 'The formatted value'), Number(precision ?? 6)];
    if (type === 'f') text = number.toFixed(digits);
    if (type === '%') text = `${(100 * number).toFixed(digits)}%`;
    if (type === 'e') text = number.toExponential(digits).replace(/e([+-])(\d)$/, 'e$10$2');
    if (type === 'g') text = formatNumber(number, digits || 1);
    if (plus && number >= 0) text = `+${text}`;
  }
  if (zero)
    return text.replace(
      /^([+-]?)(.*)/s,
      (_, sign: string, rest: string) => sign + rest.padStart(Number(width) - sign.length, '0'),
    );
  return (align ?? (typeof value === 'number' ? '>' : '<')) === '>'
    ? text.padStart(Number(width))
    : text.padEnd(Number(width));
}
