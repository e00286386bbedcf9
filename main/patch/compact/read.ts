// Reading a patch that a user names, which may be compact. Graders and rollouts take only the plain formats.
import { UserError } from '../../common/errors';
import { formatBytes, quote } from '../../common/text';
import type { ModelIdentity } from '../../model/checkpoint';
import { asMatrix, sameShape } from '../../tensor/array';
import { decode, type DType } from '../../tensor/dtype';
import { type Header, parseSafetensors } from '../../tensor/safetensors';
import { rowBytesOf, type TensorInfo, Weights } from '../../tensor/weights';
import {
  applyPatchFile,
  buildPatch,
  checkIdentity,
  COMPACT_FORMAT,
  MAX_PATCH_BYTES,
  parsePatch,
  type Patch,
  type PatchTarget,
  readPatchMetadata,
} from '../patch-file';
import { correct, MAX_COMPACT_RANK, predicted } from './format';

const damaged = (name: string, problem: string): UserError =>
  new UserError(`${name} can't be rebuilt: ${problem}. Fetch it again, or ask for the plain patch file.`);

function compactHeader(bytes: Uint8Array, name: string): (Header & { identity: ModelIdentity }) | undefined {
  // The first eight bytes of safetensors are a length, which always has a zero.
  const header = bytes.subarray(0, 8).includes(0) ? parseSafetensors(bytes, name) : undefined;
  if (header?.metadata.format !== COMPACT_FORMAT) return undefined;
  const { model_id, revision, patch_sha256: hash = '' } = header.metadata;
  if (!model_id || !revision || !/^[0-9a-f]{64}$/.test(hash))
    throw damaged(name, 'its metadata lacks model_id, revision or a patch_sha256 of 64 digits');
  return { ...header, identity: { model_id, revision } };
}

/** Says which model a patch of any format is for. */
export const modelOfPatch = (bytes: Uint8Array, name: string): ModelIdentity =>
  compactHeader(bytes, name)?.identity ?? readPatchMetadata(bytes, name);

/** One tensor's entries, checked and not yet inflated. */
function entriesFor(tensor: TensorInfo, bytes: Uint8Array, { tensors }: Header, name: string) {
  const { rows: height, width } = asMatrix(tensor.shape);
  const lengthOf = (part: string): number | undefined => tensors.get(`${part}:${tensor.name}`)?.shape[0];
  const take = (part: string, dtype: DType, shape: number[]): Uint8Array => {
    const key = `${part}:${tensor.name}`;
    const stored = tensors.get(key);
    if (stored?.dtype !== dtype || !sameShape(stored.shape, shape))
      throw damaged(name, `${quote(key)} is missing or is not ${dtype} [${shape.join(', ')}]`);
    tensors.delete(key);
    return bytes.subarray(stored.offset, stored.offset + stored.length);
  };
  const [count, rank] = [lengthOf('rows'), lengthOf('left') ?? 0];
  if (count === 0 || (count ?? 0) > height || rank > MAX_COMPACT_RANK)
    throw damaged(name, `${tensor.name} must have 1 to ${height} rows, and a rank of at most ${MAX_COMPACT_RANK}`);
  const rows = count
    ? [...new Uint32Array(new Uint8Array(take('rows', 'U32', [count])).buffer)]
    : Array.from({ length: height }, (_, row) => row);
  if (rows.some((row, i) => row >= height || row <= (rows[i - 1] ?? -1)))
    throw damaged(name, `the rows of ${tensor.name} must rise strictly, from 0 to below ${height}`);
  const side = (part: string, length: number): Float32Array[] => {
    const values = rank > 0 ? decode(take(part, 'F32', [rank, length]), 'F32') : new Float32Array();
    return Array.from({ length: rank }, (_, k) => values.subarray(k * length, (k + 1) * length));
  };
  const factors = { left: side('left', rows.length), right: side('right', width) };
  return { tensor, rows, factors, corrections: take('corrections', 'U8', [lengthOf('corrections') ?? 0]) };
}

/** A compact file gives the plain patch that it was made from, or is refused whole. */
export function parseAnyPatch(bytes: Uint8Array, name: string, target: Omit<PatchTarget, 'sha256'>): Patch {
  const header = compactHeader(bytes, name);
  if (!header) return parsePatch(bytes, name, target);
  const { source, identity } = target;
  checkIdentity(name, header.identity, identity);
  const entries = source.tensors
    .filter((tensor) => tensor.writable && header.tensors.has(`corrections:${tensor.name}`))
    .map((tensor) => entriesFor(tensor, bytes, header, name));
  const [stray] = header.tensors.keys();
  if (stray !== undefined) throw damaged(name, `${quote(stray)} is no part of a tensor that this model can change`);
  const size = entries.reduce((sum, { tensor, rows }) => sum + rows.length * rowBytesOf(tensor), 0);
  if (size > MAX_PATCH_BYTES)
    throw damaged(name, `its rows take ${formatBytes(size)}, and the limit is ${formatBytes(MAX_PATCH_BYTES)}`);

  const weights = new Weights(source);
  for (const { tensor, rows, factors, corrections } of entries) {
    const [values, length] = [predicted(source, tensor, rows, factors), rowBytesOf(tensor)];
    if (!correct(values, corrections, tensor)) throw damaged(name, `the corrections of ${tensor.name} are damaged`);
    weights.setRows(tensor, new Map(rows.map((row, i) => [row, values.subarray(i * length, (i + 1) * length)])));
  }
  const [patch, expected] = [buildPatch(weights, identity), header.metadata.patch_sha256];
  if (patch.sha256 !== expected) throw damaged(name, `it gives the SHA-256 ${patch.sha256}, not ${expected}`);
  // Whoever made the file also chose the hash, so the rules of a plain patch still need checking.
  applyPatchFile(patch.bytes, name, target);
  return patch;
}
