/** Bytes per element of the safetensors dtypes that fill whole bytes. */
export const DTYPE_BYTES = {
  BOOL: 1, U8: 1, I8: 1, F8_E4M3: 1, F8_E5M2: 1, F8_E8M0: 1,
  U16: 2, I16: 2, F16: 2, BF16: 2,
  U32: 4, I32: 4, F32: 4,
  U64: 8, I64: 8, F64: 8, C64: 8,
} as const; // prettier-ignore

export type DType = keyof typeof DTYPE_BYTES;

/** The dtypes that we run and edit, with torch's spelling of each. */
export const FLOAT_NAMES = { BF16: 'bfloat16', F16: 'float16', F32: 'float32' } as const;

export type FloatType = keyof typeof FLOAT_NAMES;

export const isFloatType = (dtype: string): dtype is FloatType => Object.hasOwn(FLOAT_NAMES, dtype);

/** A typed view needs an aligned offset, which a file need not give. */
export const aligned = (bytes: Uint8Array, size: number): Uint8Array =>
  bytes.byteOffset % size === 0 ? bytes : new Uint8Array(bytes);

export const bytesOf = (view: ArrayBufferView): Uint8Array =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

function halfToFloat(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return exponent === 0 ? sign * fraction * 2 ** -24 : sign * (1024 + fraction) * 2 ** (exponent - 25);
}

const tables: Partial<Record<FloatType, Float32Array>> = {};

/** The value of every pattern of 16 bits. */
export const valuesOfBits = (dtype: 'BF16' | 'F16'): Float32Array =>
  (tables[dtype] ??=
    dtype === 'F16'
      ? Float32Array.from({ length: 65536 }, (_, bits) => halfToFloat(bits))
      : new Float32Array(Uint32Array.from({ length: 65536 }, (_, bits) => bits << 16).buffer));

/** Rounds FP32 bits to F16 bits, to nearest even. */
function floatToHalf(bits: number): number {
  const sign = (bits >>> 16) & 0x8000;
  const exponent = ((bits >>> 23) & 255) - 112;
  const fraction = bits & 0x7fffff;
  if (exponent >= 31) return sign | 0x7c00 | (exponent === 143 && fraction ? 0x200 : 0);
  if (exponent < -10) return sign;
  // A carry out of the fraction moves into the exponent, which is what rounding up should do.
  const wide = exponent > 0 ? (exponent << 23) | fraction : fraction | 0x800000;
  const shift = exponent > 0 ? 13 : 14 - exponent;
  return sign | ((wide + (1 << (shift - 1)) - 1 + ((wide >> shift) & 1)) >> shift);
}

/** Stored values to FP32, exactly. The result never shares memory with `bytes`. */
export function decode(bytes: Uint8Array, dtype: FloatType): Float32Array {
  if (dtype === 'F32') return new Float32Array(new Uint8Array(bytes).buffer);
  const source = aligned(bytes, 2);
  const halves = new Uint16Array(source.buffer, source.byteOffset, source.length / 2);
  const values = new Float32Array(halves.length);
  if (dtype === 'BF16') {
    const bits = new Uint32Array(values.buffer);
    for (let i = 0; i < halves.length; i++) bits[i] = halves[i]! << 16;
  } else {
    const table = valuesOfBits(dtype);
    for (let i = 0; i < halves.length; i++) values[i] = table[halves[i]!]!;
  }
  return values;
}

/** FP32 to stored values, rounding to nearest even. */
export function encode(values: Float32Array, dtype: FloatType): Uint8Array {
  if (dtype === 'F32') return bytesOf(values.slice());
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(values.length);
  for (let i = 0; i < bits.length; i++) {
    const word = bits[i]!;
    if (dtype === 'F16') halves[i] = floatToHalf(word);
    else halves[i] = (word & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (word + 0x7fff + ((word >>> 16) & 1)) >>> 16;
  }
  return bytesOf(halves);
}

export const roundTo = (values: Float32Array, dtype: FloatType): Float32Array => decode(encode(values, dtype), dtype);

/** Stored values without widening them: F32 as numbers, and the others as their bits. */
export function storedValues(bytes: Uint8Array, dtype: FloatType): Float32Array | Uint16Array {
  const { buffer, byteOffset, length } = aligned(bytes, DTYPE_BYTES[dtype]);
  return new (dtype === 'F32' ? Float32Array : Uint16Array)(
    buffer as ArrayBuffer,
    byteOffset,
    length / DTYPE_BYTES[dtype],
  );
}
