// How GGUF stores a tensor's values.
import { decode, DTYPE_BYTES, encode, type FloatType, roundTo } from '../../../tensor/dtype';

export type Storage = FloatType | 'Q8_0';

/** Q8_0 keeps each run of so many values in a row as an F16 step, and a signed byte of steps for each value. */
export const Q8_BLOCK = 32;
const Q8_BYTES = 2 + Q8_BLOCK;

export const storedBytes = (values: number, storage: Storage): number =>
  storage === 'Q8_0' ? (values / Q8_BLOCK) * Q8_BYTES : values * DTYPE_BYTES[storage];

/** Every step is rounded as in ggml, so the bytes are those of llama-quantize. */
function toQ8(values: Float32Array): Uint8Array {
  const steps = new Float32Array(values.length / Q8_BLOCK);
  const bytes = new Uint8Array(steps.length * Q8_BYTES);
  for (let block = 0; block < steps.length; block++) {
    const [from, to] = [block * Q8_BLOCK, block * Q8_BYTES + 2];
    let largest = 0;
    for (let i = 0; i < Q8_BLOCK; i++) largest = Math.max(largest, Math.abs(values[from + i]!));
    steps[block] = largest / 127;
    const inverse = steps[block] ? Math.fround(1 / steps[block]!) : 0;
    for (let i = 0; i < Q8_BLOCK; i++) {
      const count = Math.fround(values[from + i]! * inverse);
      // The store drops the fraction, so halves go away from zero.
      bytes[to + i] = count + Math.sign(count) / 2;
    }
  }
  const halves = encode(steps, 'F16');
  for (let block = 0; block < steps.length; block++) {
    bytes[block * Q8_BYTES] = halves[2 * block]!;
    bytes[block * Q8_BYTES + 1] = halves[2 * block + 1]!;
  }
  return bytes;
}

function fromQ8(bytes: Uint8Array): Float32Array {
  const halves = new Uint8Array((2 * bytes.length) / Q8_BYTES).map((_, i) => bytes[(i >> 1) * Q8_BYTES + (i & 1)]!);
  const [steps, counts] = [decode(halves, 'F16'), new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length)];
  const values = new Float32Array(steps.length * Q8_BLOCK);
  for (let block = 0; block < steps.length; block++)
    for (let i = 0; i < Q8_BLOCK; i++) values[block * Q8_BLOCK + i] = steps[block]! * counts[block * Q8_BYTES + 2 + i]!;
  return values;
}

export const store = (values: Float32Array, storage: Storage): Uint8Array =>
  storage === 'Q8_0' ? toQ8(values) : encode(values, storage);

export const load = (bytes: Uint8Array, storage: Storage): Float32Array =>
  storage === 'Q8_0' ? fromQ8(bytes) : decode(bytes, storage);

/** The values that llama.cpp would compute with. */
export const asStored = (values: Float32Array, storage: Storage): Float32Array =>
  storage === 'Q8_0' ? fromQ8(toQ8(values)) : roundTo(values, storage);
