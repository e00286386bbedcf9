// A compact file predicts each changed row from the base and a few factors, and stores what the prediction gets wrong.
// The layout is in docs/formats.md.
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { decode, DTYPE_BYTES, encode } from '../../tensor/dtype';
import { addScaled, type Factors } from '../../tensor/low-rank';
import { bytesOfRows, type TensorInfo, Weights, type WeightSource } from '../../tensor/weights';

export const MAX_COMPACT_RANK = 32;

/** The rows of the base plus the factors' product, as stored values. Files depend on the order of these roundings. */
export function predicted(
  source: WeightSource,
  tensor: TensorInfo,
  rows: readonly number[],
  { left, right }: Factors,
): Uint8Array {
  const values = decode(bytesOfRows(new Weights(source), tensor, rows), tensor.dtype);
  const width = values.length / rows.length;
  for (let i = 0; i < rows.length; i++) {
    const row = values.subarray(i * width, (i + 1) * width);
    right.forEach((direction, k) => addScaled(row, direction, left[k]![i]!));
  }
  return encode(values, tensor.dtype);
}

/** The XOR of the two, deflated. All the values' first bytes come first, then their second, since high bytes seldom differ. */
export function correctionsOf(guess: Uint8Array, wanted: Uint8Array, { dtype }: TensorInfo): Uint8Array {
  const [size, planes] = [DTYPE_BYTES[dtype], new Uint8Array(guess.length)];
  for (let byte = 0, at = 0; byte < size; byte++)
    for (let i = byte; i < guess.length; i += size) planes[at++] = guess[i]! ^ wanted[i]!;
  return deflateRawSync(planes, { strategy: constants.Z_RLE });
}

/** Corrects `guess` in place. False if the corrections are damaged, or not of its length, past which none is inflated. */
export function correct(guess: Uint8Array, corrections: Uint8Array, { dtype }: TensorInfo): boolean {
  let planes: Uint8Array;
  try {
    planes = inflateRawSync(corrections, { maxOutputLength: guess.length });
  } catch {
    return false;
  }
  const size = DTYPE_BYTES[dtype];
  for (let byte = 0, at = 0; byte < size; byte++)
    for (let i = byte; i < guess.length; i += size) guess[i]! ^= planes[at++]!;
  return planes.length === guess.length;
}
