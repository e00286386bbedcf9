// What the pickle of a PyTorch state dict says: for each name, a view of a storage, which is a flat run of values.
import { formatShape, quote } from '../common/text';
import { sizeOf, stridesOf } from './array';
import { type DType, DTYPE_BYTES } from './dtype';
import { Call, Named, PickleProblem } from './pickle';
import type { StoredTensor } from './safetensors';
import { spanOf } from './stored';

const STORAGE_TYPES = new Map<string, DType>(Object.entries({
  'torch.BFloat16Storage': 'BF16', 'torch.HalfStorage': 'F16', 'torch.FloatStorage': 'F32', 'torch.DoubleStorage': 'F64',
  'torch.CharStorage': 'I8', 'torch.ShortStorage': 'I16', 'torch.IntStorage': 'I32', 'torch.LongStorage': 'I64',
  'torch.ByteStorage': 'U8', 'torch.BoolStorage': 'BOOL', 'torch.ComplexFloatStorage': 'C64',
  'torch.storage.UntypedStorage': 'U8',
} as const)); // prettier-ignore

/** These have no kind of storage, so a tensor names its own. */
const NEWER_DTYPES = new Map<string, DType>(Object.entries({
  'torch.float8_e4m3fn': 'F8_E4M3', 'torch.float8_e5m2': 'F8_E5M2', 'torch.float8_e8m0fnu': 'F8_E8M0',
  'torch.uint16': 'U16', 'torch.uint32': 'U32', 'torch.uint64': 'U64',
} as const)); // prettier-ignore

const ORDERED_DICT = 'collections.OrderedDict';
const WITH_DTYPE = 'torch._utils._rebuild_tensor_v3';
const TENSORS = ['torch._utils._rebuild_tensor', 'torch._utils._rebuild_tensor_v2', WITH_DTYPE];
const PARAMETERS = ['torch._utils._rebuild_parameter', 'torch._utils._rebuild_parameter_with_state'];
/** Around a tensor that has attributes of its own. */
const WITH_ATTRIBUTES = 'torch._tensor._rebuild_from_type_v2';
/** What those attributes, and a module's extra state, are made of. Python writes bytes as a call of `encode`. */
const OTHERS = ['torch.Tensor', 'torch.nn.parameter.Parameter', 'torch.Size', '_codecs.encode'];
const KNOWN = new Set([ORDERED_DICT, WITH_ATTRIBUTES, ...TENSORS, ...PARAMETERS, ...OTHERS]);

const MAX_AXES = 16;
/** A view may repeat its values, as a mask or a table of positions does, and so claim any size. */
const MAX_REPEATED_BYTES = 1 << 24;

/** Older versions of PyTorch name the storage of a tensor on a GPU apart. */
const storageType = (name: string): DType | undefined => STORAGE_TYPES.get(name.replace('torch.cuda.', 'torch.'));

export const isOfAStateDict = (name: string): boolean =>
  KNOWN.has(name) || NEWER_DTYPES.has(name) || storageType(name) !== undefined;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const isAxes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length <= MAX_AXES && value.every(isCount);

export class Storage {
  private constructor(
    readonly key: string,
    readonly dtype: DType,
    /** Values before those that its tensors see. Before PyTorch 0.4.1, a storage could be a part of another. */
    readonly skipped: number,
  ) {}

  static of(id: unknown): Storage {
    const [kind, type, key, , , part] = Array.isArray(id) ? (id as unknown[]) : [];
    const dtype = type instanceof Named ? storageType(type.name) : undefined;
    const skipped: unknown = Array.isArray(part) ? part[1] : 0;
    if (kind !== 'storage' || !dtype || typeof key !== 'string' || !isCount(skipped))
      throw new PickleProblem('it refers to something that is not the values of a tensor');
    return new Storage(key, dtype, skipped);
  }
}

/** Where a storage's bytes are in the file. */
export type Extent = Pick<StoredTensor, 'offset' | 'length'>;

function entriesOf(value: unknown): [unknown, unknown][] {
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  if (!(value instanceof Call) || value.name !== ORDERED_DICT)
    throw new PickleProblem('it holds no dict of tensors by name');
  // Python 2 passes the items to the constructor.
  const passed = Array.isArray(value.args[0]) ? (value.args[0] as unknown[]).filter(Array.isArray) : [];
  return [...(passed as [unknown, unknown][]), ...(value.items ?? [])];
}

/** The call that makes a tensor, from within those that make it a parameter or give it attributes. */
function tensorCall(value: unknown): Call | undefined {
  if (value instanceof Call && PARAMETERS.includes(value.name)) [value] = value.args;
  if (value instanceof Call && value.name === WITH_ATTRIBUTES) {
    const [callee, , args] = value.args;
    value = callee instanceof Named && Array.isArray(args) && new Call(callee.name, args);
  }
  return value instanceof Call && TENSORS.includes(value.name) ? value : undefined;
}

function viewOf(name: string, call: Call, extents: ReadonlyMap<string, Extent>): StoredTensor {
  const [storage, first, shape, strides, , , ...rest] = call.args.slice(0, 8);
  const [type, flags] = call.name === WITH_DTYPE ? rest : [undefined, ...rest];
  if (!(storage instanceof Storage && isCount(first) && isAxes(shape) && isAxes(strides)))
    throw new PickleProblem(`${quote(name)} needs a storage, an offset, a shape and strides`);
  const dtype = call.name === WITH_DTYPE ? type instanceof Named && NEWER_DTYPES.get(type.name) : storage.dtype;
  if (!dtype) throw new PickleProblem(`${quote(name)} has an unknown dtype`);
  if (flags instanceof Map && (flags.get('neg') || flags.get('conj')))
    throw new PickleProblem(`${quote(name)} is a negated or conjugated view of its values`);
  const extent = extents.get(storage.key);
  if (!extent) throw new PickleProblem(`it lacks the values of ${quote(name)}`);

  const size = DTYPE_BYTES[dtype];
  const [start, length] = [(storage.skipped + first) * size, sizeOf(shape) * size];
  if (length === 0) return { dtype, shape, offset: extent.offset, length };
  if (
    strides.length !== shape.length ||
    start + spanOf(shape, strides) * size > extent.length ||
    !(length <= Math.max(extent.length, MAX_REPEATED_BYTES))
  )
    throw new PickleProblem(`${quote(name)} is ${formatShape(shape)}, and its storage has too few values for that`);
  const isInOrder = stridesOf(shape).every((stride, axis) => shape[axis] === 1 || strides[axis] === stride);
  return { dtype, shape, offset: extent.offset + start, length, ...(!isInOrder && { strides }) };
}

/** The tensors of an unpickled state dict. Its other values are passed over, as transformers does. */
export function tensorsOf(stateDict: unknown, extents: ReadonlyMap<string, Extent>): Map<string, StoredTensor> {
  const entries = entriesOf(stateDict);
  const tensors = new Map<string, StoredTensor>();
  for (const [name, value] of entries) {
    const call = tensorCall(value);
    if (call && typeof name === 'string') tensors.set(name, viewOf(name, call, extents));
  }
  const [other] = entries.find(([, value]) => value instanceof Map || value instanceof Call) ?? [];
  if (tensors.size === 0 && typeof other === 'string')
    throw new PickleProblem(`it has entries such as ${quote(other)}, and none is a tensor`);
  return tensors;
}
