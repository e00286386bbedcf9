import { UserError } from '../common/errors';
import { formatCount, formatShape, quote } from '../common/text';
import { type NdArray, sizeOf, stridesOf } from './array';
import { bytesOf, decode } from './dtype';

const MAGIC = '\x93NUMPY';
const MAX_DIMENSIONS = 32;
const MAX_VALUES = 1e9;

type Reader = (view: DataView, offset: number, little: boolean) => number;

const READERS: Record<string, Reader> = {
  f2: (view, at, little) => decode(bytesOf(Uint16Array.of(view.getUint16(at, little))), 'F16')[0]!,
  f4: (view, at, little) => view.getFloat32(at, little),
  f8: (view, at, little) => view.getFloat64(at, little),
  i1: (view, at) => view.getInt8(at),
  i2: (view, at, little) => view.getInt16(at, little),
  i4: (view, at, little) => view.getInt32(at, little),
  i8: (view, at, little) => Number(view.getBigInt64(at, little)),
  u1: (view, at) => view.getUint8(at),
  u2: (view, at, little) => view.getUint16(at, little),
  u4: (view, at, little) => view.getUint32(at, little),
  u8: (view, at, little) => Number(view.getBigUint64(at, little)),
  b1: (view, at) => Math.sign(view.getUint8(at)),
};

const KINDS = { f: 'float', i: 'int', u: 'int', b: 'bool' } as const;

/** Reads a NumPy `.npy` file of any numeric dtype, byte order and memory order, as FP32. */
export function parseNpy(bytes: Uint8Array, name: string): NdArray {
  const { shape, data } = parseTypedNpy(bytes, name);
  return { shape, data: data instanceof Float32Array ? data : Float32Array.from(data) };
}

/** The same, saying what kind of number it holds. Whole numbers come as doubles, which FP32 would round. */
export function parseTypedNpy(bytes: Uint8Array, name: string) {
  const refuse = (problem: string): UserError =>
    new UserError(`${name} ${problem}. Save one numeric array with numpy.save.`);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (buffer.length < 12 || buffer.toString('latin1', 0, 6) !== MAGIC) throw refuse('is not a .npy file');
  const start = buffer[6] === 1 ? 10 + buffer.readUInt16LE(8) : 12 + buffer.readUInt32LE(8);
  const header = buffer.toString('latin1', 10, Math.min(start, 4096));
  const descr = /'descr':\s*'([<>|=])(\w+)'/.exec(header);
  const lengths = /'shape':\s*\(([\d\s,]*)\)/.exec(header);
  if (!descr || !lengths) throw refuse('has a header that does not describe a plain array');
  const read = Object.hasOwn(READERS, descr[2]!) ? READERS[descr[2]!]! : undefined;
  if (!read) throw refuse(`holds values of type ${quote(descr[2]!)}, not real numbers`);

  const shape = (lengths[1]!.match(/\d+/g) ?? []).map(Number);
  // One length of 0 would let the others be anything.
  if (shape.length > MAX_DIMENSIONS || sizeOf(shape.map((length) => length || 1)) > MAX_VALUES)
    throw refuse(
      `has the shape ${formatShape(shape)}; the limits are ${MAX_DIMENSIONS} dimensions and ${formatCount(MAX_VALUES)} values`,
    );
  const itemSize = Number(descr[2]![1]);
  const needed = start + sizeOf(shape) * itemSize;
  if (needed !== buffer.length) {
    throw refuse(
      `has ${formatCount(buffer.length)} bytes, but its shape ${formatShape(shape)} needs ${formatCount(needed)}`,
    );
  }
  const view = new DataView(bytes.buffer, bytes.byteOffset + start);
  const strides = stridesOf(shape);
  const fortranStrides = /'fortran_order':\s*True/.test(header) && stridesOf(shape.toReversed()).toReversed();
  const dtype = KINDS[descr[2]![0] as keyof typeof KINDS];
  const data = new (dtype === 'int' ? Float64Array : Float32Array)(sizeOf(shape));
  for (let i = 0; i < data.length; i++) {
    const stored = fortranStrides
      ? shape.reduce((sum, length, axis) => sum + (Math.floor(i / strides[axis]!) % length) * fortranStrides[axis]!, 0)
      : i;
    data[i] = read(view, stored * itemSize, descr[1] !== '>');
  }
  return { dtype, shape, data };
}

const DESCRIPTIONS = { float32: '<f4', int64: '<i8', bool: '|b1' };

export function serializeNpy(
  { shape, data }: { shape: readonly number[]; data: Float32Array | Float64Array },
  type: keyof typeof DESCRIPTIONS = 'float32',
): Uint8Array {
  const text = `{'descr': '${DESCRIPTIONS[type]}', 'fortran_order': False, 'shape': (${shape.map((length) => `${length},`).join(' ')}), }`;
  const header = Buffer.alloc(Math.ceil((11 + text.length) / 64) * 64, ' ');
  header.write(`${MAGIC}\x01\x00`, 'latin1');
  header.writeUInt16LE(header.length - 10, 8);
  header.write(text, 10, 'latin1');
  header.write('\n', header.length - 1);
  if (type === 'int64') return Buffer.concat([header, bytesOf(BigInt64Array.from(data, BigInt))]);
  if (type === 'bool') return Buffer.concat([header, Uint8Array.from(data)]);
  return Buffer.concat([header, bytesOf(data instanceof Float32Array ? data : Float32Array.from(data))]);
}
