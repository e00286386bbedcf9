// WSPBench's patches: a list of operations on a network's tensors.
import { type NdArray, stridesOf } from '../../tensor/array';
import type { Tensors } from './networks';
import {
  distinctIndices,
  integerBelow,
  isObject,
  listOf,
  MAX_MAGNITUDE,
  numberIn,
  numbersOf,
  objectWith,
  Refusal,
  refusal,
} from './strict';

const MAX_OPERATIONS = 8192;

const SLICES = ['axis', 'indices'];

/** The sets of fields that each may have, beside `op` and `tensor`. */
const FORMS: Record<string, string[][]> = {
  set: [['index', 'value']],
  replace: [['values']],
  add: [['values']],
  scale: [['factor'], ['factor', ...SLICES]],
  zero: [[], SLICES],
  rank_one: [
    ['left', 'right', 'alpha'],
    ['left', 'right', 'alpha', 'columns'],
  ],
};

function apply(fields: Record<string, unknown>, where: string, { shape, data }: NdArray): void {
  const strides = stridesOf(shape);
  if (fields.op === 'set') {
    const index = listOf(fields.index, `${where}.index`, shape.length);
    const at = shape.reduce(
      (sum, length, axis) => sum + strides[axis]! * integerBelow(index[axis], `${where}.index[${axis}]`, length),
      0,
    );
    data[at] = numberIn(fields.value, `${where}.value`);
    return;
  }
  if (fields.op === 'replace' || fields.op === 'add') {
    const values = numbersOf(fields.values, `${where}.values`, shape);
    values.forEach((value, i) => (data[i] = fields.op === 'add' ? data[i]! + Math.fround(value) : value));
  } else if (fields.op === 'rank_one') {
    if (shape.length !== 2) throw new Refusal(`${where} is rank_one on a vector; expected a matrix.`);
    const [rows, width] = shape as [number, number];
    const [left, right] = [
      numbersOf(fields.left, `${where}.left`, [rows]),
      numbersOf(fields.right, `${where}.right`, [width]),
    ];
    const alpha = numberIn(fields.alpha, `${where}.alpha`);
    const columns =
      'columns' in fields ? distinctIndices(fields.columns, `${where}.columns`, width) : [...right.keys()];
    for (let row = 0; row < rows; row++)
      for (const column of columns) data[row * width + column]! += alpha * (left[row]! * right[column]!);
  } else {
    const factor = fields.op === 'zero' ? 0 : Math.fround(numberIn(fields.factor, `${where}.factor`));
    const axis = 'axis' in fields ? integerBelow(fields.axis, `${where}.axis`, shape.length) : 0;
    const chosen =
      'axis' in fields ? new Set(distinctIndices(fields.indices, `${where}.indices`, shape[axis]!)) : undefined;
    for (let i = 0; i < data.length; i++)
      if (chosen?.has(Math.floor(i / strides[axis]!) % shape[axis]!) ?? true) data[i]! *= factor;
  }
  const large = data.find((value) => !(Math.abs(value) <= MAX_MAGNITUDE));
  if (large !== undefined)
    throw new Refusal(`${where} makes a weight ${large}; expected a magnitude of at most ${MAX_MAGNITUDE}.`);
}

/** The patched tensors. `tensors` stay as they are. */
export function applyNumericPatch(tensors: Tensors, patch: unknown): Tensors {
  const patched = Object.fromEntries(
    Object.entries(tensors).map(([name, { shape, data }]) => [name, { shape, data: data.slice() }]),
  );
  listOf(patch, 'patch', 0, MAX_OPERATIONS).forEach((operation, i) => {
    const [where, op] = [`patch[${i}]`, isObject(operation) ? operation.op : undefined];
    if (typeof op !== 'string' || !Object.hasOwn(FORMS, op))
      throw refusal(`${where}.op`, op, Object.keys(FORMS).join(', '));
    const fields = objectWith(operation, where, ...FORMS[op]!.map((form) => ['op', 'tensor', ...form]));
    const { tensor } = fields;
    if (typeof tensor !== 'string' || !Object.hasOwn(patched, tensor))
      throw refusal(`${where}.tensor`, tensor, Object.keys(patched).join(', '));
    apply(fields, where, patched[tensor]!);
  });
  return patched;
}

/** A `set` for each value that differs. */
export function patchBetween(before: Tensors, after: Tensors) {
  return Object.entries(after).flatMap(([tensor, { shape, data }]) => {
    const strides = stridesOf(shape);
    return [...data].flatMap((value, i) =>
      value === before[tensor]!.data[i]
        ? []
        : { op: 'set', tensor, index: shape.map((length, axis) => Math.floor(i / strides[axis]!) % length), value },
    );
  });
}

export function editSize(before: Tensors, after: Tensors) {
  let [parameters, changed, squares] = [0, 0, 0];
  for (const [name, { data }] of Object.entries(after)) {
    const old = before[name]!.data;
    parameters += data.length;
    for (let i = 0; i < data.length; i++) {
      if (data[i] !== old[i]) changed++;
      squares += (data[i]! - old[i]!) ** 2;
    }
  }
  return { edit_fraction: changed / parameters, edit_norm: Math.sqrt(squares), parameters };
}
