// What `x.name` and `x[index]` mean for each kind of value.
import { UserError } from '../common/errors';
import { didYouMean, formatNumber, quote } from '../common/text';
import { sizeOf } from '../tensor/array';
import { broadcastTo, gather } from './array-math';
import type { Context } from './context';
import { methodOf, methodNames } from './functions';
import { otherPart } from './functions/other-weights';
import { misspelt, packageMember } from './functions/packages';
import { viewedAs } from './functions/shapes';
import { resolveSlice } from './indexing';
import { isView, permuted, scatter, steps } from './layout';
import { COST } from './meter';
import { modelMembers, viewOf } from './model-names';
import { repr } from './show';
import { readTensor, writeTensor } from './tensor-access';
import { madeFrom } from './text';
import {
  arrayValue,
  type ArrayValue,
  asInteger,
  asString,
  describe,
  type DictValue,
  integers,
  is,
  isArrayLike,
  isString,
  itemsToChange,
  keyOf,
  setEntry,
  tuple,
  type Value,
  viewing,
  wrapIndex,
} from './values';

export async function getAttribute(object: Value, name: string, context: Context): Promise<Value> {
  if (is(object, 'package')) return packageMember(object.name, name, context);
  if (is(object, 'module') && object.prefix === '' && ['keys', 'values', 'items'].includes(name)) {
    const dict: DictValue = { kind: 'dict', entries: new Map() };
    for (const tensor of context.catalogue.source.tensors) setEntry(dict, tensor.name, viewOf(tensor));
    return methodOf(dict, name, context)!;
  }
  if (is(object, 'weights'))
    throw new UserError(
      `There is no ${quote(name)} in ${object.label}. Index it with a tensor or a name, as in other[layers[0].mlp.out], or loop over it for the names.`,
    );
  const ofModel = modelMembers(object, context);
  if (ofModel?.has(name)) return ofModel.get(name)!();
  if (ofModel && is(object, 'tensor') && name === 'bias') {
    throw new UserError(
      `${object.written ?? object.tensor.name} has no bias of its own. To find out in a script, use hasattr(weights, "bias").`,
    );
  }
  const members = [...(ofModel?.keys() ?? []), ...methodNames(object)];
  if (isArrayLike(object)) {
    members.unshift('T', 'shape', 'size', 'ndim', 'dtype');
    if (name === 'T') return viewedAs(object, permuted, context);
    if (name === 'shape') return tuple(integers(object.shape));
    if (name === 'size' || name === 'ndim') return BigInt(name === 'size' ? sizeOf(object.shape) : object.shape.length);
    const dtype = is(object, 'array') ? object.store.dtype : is(object, 'product') ? object.dtype : 'float';
    if (name === 'dtype')
      return packageMember('numpy', { float: 'float32', int: 'int64', bool: 'bool_' }[dtype], context);
  }
  const method = methodOf(await context.settle(object), name, context);
  if (method) return method;
  const near = is(object, 'module', 'head') ? didYouMean(name, members) : misspelt(name, members);
  const hint = near || (members.length > 0 ? ` It has ${members.join(', ')}.` : '');
  throw new UserError(`There is no ${quote(name)} in ${describe(object)}.${hint}`);
}

/** In NumPy, `x[t]` with a tuple `t` means `x[t[0], t[1], …]`. */
export const indicesOf = (index: Value): Value[] => (is(index, 'tuple') ? index.items : [index]);

function placeIn(sequence: Value, length: number, index: Value): number {
  if (is(index, 'tuple')) throw new UserError(`Found ${index.items.length} indices; ${describe(sequence)} takes one.`);
  return wrapIndex(typeof index === 'boolean' ? Number(index) : asInteger(index, 'The index'), length);
}

export async function getItem(object: Value, index: Value, context: Context): Promise<Value> {
  if (is(object, 'tensor')) return readTensor(object, indicesOf(index), context);
  if (is(object, 'weights')) return otherPart(object, index, context);
  if (isArrayLike(object)) {
    const { store, view } = await context.inMemory(object);
    const plan = await context.plan(view, indicesOf(index));
    if (!isView(plan) || plan.shape.length === 0) context.copies.read(store);
    return isView(plan)
      ? viewing(store, plan)
      : arrayValue({ ...gather(store, plan, context.meter), shape: plan.shape });
  }
  if (is(object, 'module') && object.prefix === '')
    return viewOf(context.catalogue.tensor(asString(index, "A tensor's name")));
  if (is(object, 'dict')) {
    const entry = object.entries.get(keyOf(index));
    if (entry) return entry[1];
    throw new UserError(`The dict has no key ${repr(index)}.`);
  }
  if (!isString(object) && !is(object, 'list', 'tuple'))
    throw new UserError(`Found an index on ${describe(object)}, which has no items.`);
  const items = isString(object) ? await context.iterate(object) : object.items;
  if (!is(index, 'slice')) return items[placeIn(object, items.length, index)]!;
  const { from, stride, count } = resolveSlice(index, items.length);
  context.meter.items(count);
  const picked = steps(count, stride, from).map((i) => items[i]!);
  if (!isString(object)) return { kind: object.kind, items: picked, isOfModel: object.isOfModel };
  return from === 0 && stride === 1 ? madeFrom(object, picked.join('')) : picked.join('');
}

/** NumPy would drop a fraction without a word. A script that meant that can say so. */
async function setInArray({ store, view }: ArrayValue, index: Value, value: Value, context: Context): Promise<void> {
  const plan = await context.plan(view, indicesOf(index));
  const { data } = broadcastTo(await context.dense(value), plan.shape, context.meter);
  context.meter.spend('arithmetic', COST.elementwise * data.length);
  const fits = store.dtype === 'bool' ? (x: number) => x === 0 || x === 1 : Number.isSafeInteger;
  const stray = store.dtype === 'float' ? undefined : data.find((x) => !fits(x));
  if (stray !== undefined) {
    throw new UserError(
      `This array holds ${store.dtype === 'bool' ? 'truth values' : 'whole numbers'}, so it can't take ${formatNumber(stray)}. Make it with .astype(float), or convert the value.`,
    );
  }
  scatter(store.data, plan, data.buffer === store.data.buffer ? data.slice() : data);
}

export async function setItem(object: Value, index: Value, value: Value, context: Context): Promise<void> {
  if (is(object, 'tensor')) return writeTensor(object, indicesOf(index), '=', value, context);
  if (is(object, 'module') && object.prefix === '')
    return setItem(await getItem(object, index, context), tuple([]), value, context);
  if (is(object, 'array')) return setInArray(object, index, value, context);
  if (is(object, 'dict')) return setEntry(object, index, await context.settle(value));
  if (!is(object, 'list'))
    throw new UserError(`Found a write to ${describe(object)}; expected a tensor, an array, a list or a dict.`);
  if (object.isOfModel) {
    throw new UserError(
      'A layer or a head is no tensor, so this would change no weight. Write to its tensors, as in layers[0].heads[1].out = 0.',
    );
  }
  itemsToChange(object)[placeIn(object, object.items.length, index)] = await context.settle(value);
}
