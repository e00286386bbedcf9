import { UserError } from '../common/errors';
import { clip, formatNumber, formatShape, quote } from '../common/text';
import type { Intervention } from '../infer/interventions';
import type { TensorInfo } from '../tensor/weights';
import type { Expression } from '../patch/expression';
import { contiguous, type Data, type Dense, type Dtype, shapeOf, type View } from './layout';
import type { OtherWeights } from './target';

/** The memory that an array shares with its slices. */
export interface Store {
  dtype: Dtype;
  data: Data;
  /** The weights that it was read from. In NumPy a change to it would change them too, and here it doesn't. */
  copyOf?: TensorValue;
}

export interface ArrayValue {
  kind: 'array';
  shape: readonly number[];
  view: View;
  store: Store;
}

/** Weights that have not been read. A whole tensor or head stays tied to them, and a slice is copied once it is kept. */
export interface TensorValue {
  kind: 'tensor';
  shape: readonly number[];
  view: View;
  tensor: TensorInfo;
  isSlice?: boolean;
  /** As the script wrote it, for a message. */
  written?: string;
}

/**
 * An array not yet computed, because a write can carry it as it is. This is how `a[i] = 2 * a[j]` costs one call and
 * no read. It lives only inside one expression: anything that keeps a value computes it first.
 */
export type Deferred =
  /** If it `isTransposed`, its values are the transpose of what `expression` gives. */
  | { kind: 'expression'; shape: readonly number[]; expression: Expression; isTransposed: boolean }
  | { kind: 'product'; shape: readonly number[]; left: Dense; right: Dense; factor: number; dtype: Dtype };

/** A string that knows how the model reads it. See `text.ts`. */
export interface TextValue {
  kind: 'text';
  text: string;
  /** It opens as a chat does, so the chat template has said whether it has a BOS. */
  isChat: boolean;
  /** The tokens of its first characters, which stay as they are whatever follows them. */
  head?: { length: number; tokens: readonly number[] };
  /** What `chat` was given, if this is just what it gave back. */
  prompt?: string;
}

export interface SequenceValue {
  kind: 'list' | 'tuple';
  items: Value[];
  /** It lists parts of the model, so replacing an item would change no weight. */
  isOfModel?: boolean;
  /** An item as it would be made now. Python makes those of `zip` and `enumerate` only when a loop reaches them. */
  itemAt?: Cursor;
}

/** Gives nothing past the end. */
export type Cursor = (index: number) => Value | undefined;

export interface DictValue {
  kind: 'dict';
  /** By `keyOf` the key. */
  entries: Map<string, [key: Value, value: Value]>;
}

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

export interface InterventionValue {
  kind: 'intervention';
  parts: readonly Intervention[];
  /** The matrix that its low-rank factors were given for, and whether they were two vectors. */
  factorsOf?: { matrix: TensorValue; areVectors: boolean };
}

/** What `checkpoint` and `patch` give. */
export interface OtherWeightsValue {
  kind: 'weights';
  label: string;
  weights: OtherWeights;
}

/** Python's `bool`, `int` and `float`. */
export type Scalar = boolean | bigint | number;

export type Value =
  | null
  | Scalar
  | string
  /** The tensors whose names start with `prefix`. `W` is the empty prefix. */
  | { kind: 'module'; prefix: string }
  | { kind: 'head'; layer: number; head: number }
  /** What `import` gives. */
  | { kind: 'package'; name: string }
  | { kind: 'ellipsis' }
  | TextValue
  | SequenceValue
  | DictValue
  | ArrayValue
  | TensorValue
  | Deferred
  | SliceValue
  | InterventionValue
  | OtherWeightsValue
  | FunctionValue;

type Tagged = Exclude<Value, null | Scalar | string>;

export function is<Kind extends Tagged['kind']>(
  value: Value | undefined,
  ...kinds: Kind[]
): value is Tagged & { kind: Kind } {
  return typeof value === 'object' && value !== null && (kinds as string[]).includes(value.kind);
}

export const isScalar = (value: Value | undefined): value is Scalar =>
  typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';

export const isString = (value: Value | undefined): value is string | TextValue =>
  typeof value === 'string' || is(value, 'text');

export const isArrayLike = (value: Value | undefined): value is ArrayValue | TensorValue | Deferred =>
  is(value, 'array', 'tensor', 'expression', 'product');

export const list = (items: Value[]): SequenceValue => ({ kind: 'list', items });
export const tuple = (items: Value[]): SequenceValue => ({ kind: 'tuple', items });

/** A list's items, to be changed in place. From then on they are all that it has. */
export function itemsToChange(sequence: SequenceValue): Value[] {
  sequence.itemAt = undefined;
  return sequence.items;
}

export const integers = (numbers: readonly number[]): bigint[] => numbers.map((number) => BigInt(number));

export const dtypeOf = (value: Scalar): Dtype =>
  typeof value === 'boolean' ? 'bool' : typeof value === 'bigint' ? 'int' : 'float';

/** The type that `float`, `np.float32`, "float32" and their likes stand for. */
export function dtypeNamed(value: Value): Dtype | undefined {
  const name = is(value, 'function') ? value.name : typeof value === 'string' ? value : '';
  return /^(float(?=(32)?$)|int(?=(64)?$)|bool(?=_?$))/.exec(name)?.[1] as Dtype | undefined;
}

/** One value of an array. A decimal that was put into FP32 comes out as it was typed, so `array([0.1])[0] == 0.1`. */
export function scalarOf(dtype: Dtype, value: number): Scalar {
  if (dtype !== 'float') return dtype === 'bool' ? value !== 0 : BigInt(value);
  const typed = Number(value.toPrecision(6));
  return value !== 0 && Math.fround(typed) === value ? typed : value;
}

/** Another view of the same values. An array with no dimensions is a plain number. */
export const viewing = (store: Store, view: View): Value =>
  view.axes.length > 0
    ? { kind: 'array', shape: shapeOf(view), view, store }
    : scalarOf(store.dtype, store.data[view.offset]!);

export const arrayValue = ({ shape, data, dtype = 'float' }: Omit<Dense, 'dtype'> & { dtype?: Dtype }): Value =>
  viewing({ dtype, data }, contiguous(shape));

/** What a value is, for an error message. */
export function describe(value: Value): string {
  if (value === null || typeof value === 'boolean') return value === null ? 'None' : value ? 'True' : 'False';
  if (isScalar(value)) return `the number ${typeof value === 'bigint' ? clip(String(value), 30) : formatNumber(value)}`;
  if (isString(value)) return `the string ${quote(asString(value, ''))}`;
  if (isArrayLike(value))
    return `${is(value, 'tensor') && !value.isSlice ? 'a tensor' : 'an array'} of shape ${formatShape(value.shape)}`;
  if (is(value, 'list', 'tuple')) return `a ${value.kind} of ${value.items.length}`;
  if (is(value, 'module')) return value.prefix ? `the module ${value.prefix.slice(0, -1)}` : 'W';
  if (is(value, 'weights')) return value.label;
  if (is(value, 'package')) return value.name;
  if (is(value, 'intervention')) return 'an intervention';
  return is(value, 'function') ? `the function ${value.name}` : is(value, 'ellipsis') ? '...' : `a ${value.kind}`;
}

export const mismatch = (what: string, value: Value, expected: string): UserError =>
  new UserError(`${what} is ${describe(value)}; expected ${expected}.`);

const isOneValue = (value: Value): value is ArrayValue =>
  is(value, 'array') && value.shape.every((length) => length === 1);

export function asNumber(value: Value, what: string): number {
  if (isScalar(value)) return Number(value);
  if (isOneValue(value)) return value.store.data[value.view.offset]!;
  throw mismatch(what, value, 'a number');
}

/** Takes 4.0 for 4, where Python would stop. */
export function asInteger(value: Value, what: string): number {
  if (isScalar(value) && typeof value !== 'boolean' && Number.isSafeInteger(Number(value))) return Number(value);
  throw mismatch(what, value, 'a whole number');
}

export function asString(value: Value, what: string): string {
  if (isString(value)) return typeof value === 'string' ? value : value.text;
  throw mismatch(what, value, 'a string');
}

/** Equal keys give the same text, so 1, 1.0 and True are one key. */
export function keyOf(value: Value, room = { items: 100 }): string {
  if (isString(value)) return JSON.stringify(asString(value, ''));
  if (isScalar(value)) return String(typeof value === 'number' && !Number.isInteger(value) ? value : BigInt(value));
  if (value === null) return 'None';
  if (is(value, 'tuple') && (room.items -= value.items.length) >= 0)
    return `(${value.items.map((item) => keyOf(item, room)).join()})`;
  throw mismatch('A key', value, 'a string, a number or a short tuple of them');
}

/** An entry that is set again keeps its place and its first key. */
export function setEntry({ entries }: DictValue, key: Value, value: Value): void {
  const id = keyOf(key);
  entries.set(id, [entries.get(id)?.[0] ?? key, value]);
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
  if (isString(value)) return asString(value, '') !== '';
  if (isScalar(value) || isOneValue(value)) return asNumber(value, '') !== 0;
  if (isArrayLike(value)) {
    throw new UserError(
      `The condition is ${describe(value)}; expected one truth value. Use any() or all(), or & | ~ for and, or and not.`,
    );
  }
  return value !== null;
}
