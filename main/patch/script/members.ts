// What `x.name` and `x[index]` mean for each kind of value.
import { UserError } from '../../common/errors';
import { didYouMean, quote } from '../../common/text';
import { regionShape, sizeOf, wholeRegion } from '../../tensor/array';
import type { TensorInfo } from '../../tensor/weights';
import { broadcastTo, gather, scatter, transpose } from './array-math';
import type { Context } from './context';
import { methodOf, methodNames } from './functions';
import { layoutOf, sliceIndices } from './indexing';
import { COST } from './meter';
import { readTensor, writeTensor } from './tensor-access';
import {
  arrayValue,
  asInteger,
  asKey,
  asString,
  describe,
  is,
  isArrayLike,
  list,
  repr,
  type TensorValue,
  tuple,
  type Value,
  wrapIndex,
} from './values';

export const viewOf = (tensor: TensorInfo, region = wholeRegion(tensor.shape)): TensorValue => ({
  kind: 'tensor',
  tensor,
  region,
  shape: regionShape(region),
});

export const HEAD_PARTS = ['q_proj', 'k_proj', 'v_proj', 'o_proj'];

/** A head owns rows of q, k and v, and columns of o. Heads in one group share their k and v. */
function headPart(prefix: string, head: number, name: string, { catalogue, target }: Context): TensorValue {
  const { dimensions, transposed } = target.model.checkpoint.architecture;
  const { heads, kvHeads, headDim } = dimensions;
  if (transposed) {
    // GPT-2 has q, k and v side by side in the columns of one matrix.
    const fused = catalogue.tensor(`${prefix}attn.${name === 'o_proj' ? 'c_proj' : 'c_attn'}.weight`);
    const first = ((HEAD_PARTS.indexOf(name) % 3) * heads + head) * headDim;
    return viewOf(fused, wholeRegion(fused.shape).with(name === 'o_proj' ? 0 : 1, [first, first + headDim]));
  }
  const tensor = catalogue.tensor(`${prefix}self_attn.${name}.weight`);
  const index = name === 'k_proj' || name === 'v_proj' ? Math.floor(head / (heads / kvHeads)) : head;
  return viewOf(
    tensor,
    wholeRegion(tensor.shape).with(name === 'o_proj' ? 1 : 0, [index * headDim, (index + 1) * headDim]),
  );
}

function moduleMembers(prefix: string, { catalogue }: Context): string[] {
  const names = catalogue.source.tensors.flatMap(({ aliases }) => aliases).filter((name) => name.startsWith(prefix));
  const members = new Set(names.map((name) => name.slice(prefix.length).split('.')[0]!));
  return members.has('self_attn') || members.has('attn') ? [...members, 'heads'] : [...members];
}

function moduleMember(prefix: string, name: string, context: Context): Value {
  const tensor = context.catalogue.find(`${prefix}${name}.weight`);
  if (tensor) return viewOf(tensor);
  if (name === 'heads') {
    const { heads } = context.target.model.checkpoint.architecture.dimensions;
    return list(Array.from({ length: heads }, (_, head) => ({ kind: 'head', prefix, head })));
  }
  const members = moduleMembers(`${prefix}${name}.`, context);
  if (members[0] !== '0') return { kind: 'module', prefix: `${prefix}${name}.` };
  return list(members.map((index) => ({ kind: 'module', prefix: `${prefix}${name}.${index}.` })));
}

export async function getAttribute(object: Value, name: string, context: Context): Promise<Value> {
  const members = methodNames(object);
  if (is(object, 'module')) {
    members.push(...moduleMembers(object.prefix, context));
    if (members.includes(name)) return moduleMember(object.prefix, name, context);
  }
  if (is(object, 'head')) {
    members.push(...HEAD_PARTS);
    if (members.includes(name)) return headPart(object.prefix, object.head, name, context);
  }
  if (is(object, 'tensor')) {
    if (name === 'weight') return object;
    if (name === 'bias') return viewOf(context.catalogue.tensor(object.tensor.name.replace(/weight$/, 'bias')));
  }
  if (isArrayLike(object)) {
    members.unshift('T', 'shape', 'size', 'ndim');
    if (name === 'T') return arrayValue(transpose(await context.array(object), context.meter));
    if (name === 'shape') return tuple([...object.shape]);
    if (name === 'size' || name === 'ndim') return name === 'size' ? sizeOf(object.shape) : object.shape.length;
  }
  const method = methodOf(await context.settle(object), name, context);
  if (method) return method;
  const hint = didYouMean(name, members) || (members.length > 0 ? ` It has ${members.join(', ')}.` : '');
  throw new UserError(`There is no ${quote(name)} in ${describe(object)}.${hint}`);
}

function only(indices: readonly Value[], object: Value): Value {
  if (indices.length === 1) return indices[0]!;
  throw new UserError(`Found ${indices.length} indices; ${describe(object)} takes one.`);
}

export async function getItem(object: Value, indices: readonly Value[], context: Context): Promise<Value> {
  if (is(object, 'tensor')) return readTensor(object, indices, context);
  if (isArrayLike(object)) {
    const { shape, data } = await context.array(object);
    return arrayValue(
      gather(data, layoutOf(context.plan(shape, indices), shape), context.meter),
      is(object, 'array') && object.mask,
    );
  }
  if (is(object, 'module') && object.prefix === '')
    return viewOf(context.catalogue.tensor(asString(only(indices, object), "A tensor's name")));
  if (is(object, 'dict')) {
    const key = asKey(only(indices, object));
    if (object.entries.has(key)) return object.entries.get(key)!;
    throw new UserError(`The dict has no key ${repr(key)}.`);
  }
  if (typeof object !== 'string' && !is(object, 'list', 'tuple'))
    throw new UserError(`Found an index on ${describe(object)}, which has no items.`);
  const items = typeof object === 'string' ? await context.iterate(object) : object.items;
  const index = only(indices, object);
  if (!is(index, 'slice')) return items[wrapIndex(asInteger(index, 'The index'), items.length)]!;
  const picked = sliceIndices(index, items.length).map((i) => items[i]!);
  context.meter.items(picked.length);
  return typeof object === 'string' ? picked.join('') : { kind: object.kind, items: picked };
}

export async function setItem(object: Value, indices: readonly Value[], value: Value, context: Context): Promise<void> {
  if (is(object, 'tensor')) return writeTensor(object, indices, '=', value, context);
  if (is(object, 'module') && object.prefix === '')
    return setItem(await getItem(object, indices, context), [], value, context);
  if (is(object, 'array')) {
    const plan = context.plan(object.shape, indices);
    const { data } = broadcastTo(await context.array(value), plan.shape, context.meter);
    context.meter.spend('arithmetic', COST.elementwise * data.length);
    scatter(object.data, layoutOf(plan, object.shape), data === object.data ? data.slice() : data);
  } else if (is(object, 'dict')) {
    object.entries.set(asKey(only(indices, object)), await context.settle(value));
  } else if (is(object, 'list')) {
    object.items[wrapIndex(asInteger(only(indices, object), 'The index'), object.items.length)] =
      await context.settle(value);
  } else {
    throw new UserError(`Found a write to ${describe(object)}; expected a tensor, an array, a list or a dict.`);
  }
}

/** The names that every script starts with. */
export function modelNames({ target, catalogue }: Context): Map<string, Value> {
  const { architecture } = target.model.checkpoint;
  const { layers } = architecture.dimensions;
  return new Map<string, Value>([
    ...Object.entries({
      embed: architecture.embedding,
      unembed: architecture.output,
      final_norm: architecture.finalGain,
    })
      // A checkpoint that is only browsed may lack them.
      .filter(([, name]) => name !== '')
      .map(([short, name]): [string, Value] => [short, viewOf(catalogue.tensor(name))]),
    [
      'layers',
      list(Array.from({ length: layers }, (_, layer) => ({ kind: 'module', prefix: architecture.layerPrefix(layer) }))),
    ],
    ...(architecture.hasBareNames ? catalogue.source.tensors : []).map((tensor): [string, Value] => [
      tensor.name,
      viewOf(tensor),
    ]),
    ['W', { kind: 'module', prefix: '' }],
  ]);
}
