// Patch files hold replacement values, not deltas. The layout is in docs/formats.md.
import { z } from 'zod';
import { UserError } from '../common/errors';
import { sha256 } from '../common/hash';
import { parseJson, parseWith } from '../common/parse';
import { clip, formatCount, formatShape, oneLine, quote } from '../common/text';
import type { ModelIdentity } from '../model/checkpoint';
import { allFinite, asMatrix, sameShape, sizeOf } from '../tensor/array';
import { aligned, bytesOf, decode, DTYPE_BYTES, encode, type FloatType } from '../tensor/dtype';
import { parseSafetensors, serializeSafetensors, type StoredTensor, type TensorToStore } from '../tensor/safetensors';
import { rowBytesOf, runsOf, type TensorInfo, Weights, type WeightSource } from '../tensor/weights';
import { changesOf, forEachChange, type TensorChange } from './changes';

const BF16_FORMAT = 'iwibench.replacements.v1';
/** The same layout, with each tensor in its checkpoint's own dtype. */
const OWN_FORMAT = 'intraweight.replacements.v1';
/** For sharing. See `compact/`. */
export const COMPACT_FORMAT = 'intraweight.compact.v1';

/** What Node can read into one buffer. */
export const MAX_PATCH_BYTES = 2 ** 31 - 1;

const formatFor = (source: WeightSource): string =>
  source.tensors.every(({ dtype }) => dtype === 'BF16') ? BF16_FORMAT : OWN_FORMAT;

export interface PatchMetadata extends ModelIdentity {
  format: string;
  /** JSON: a list of `{name, indices, values}`. */
  sparse?: string;
}

export interface PatchBytes {
  bytes: Uint8Array;
  sha256: string;
}

/** A patch file together with the weights that it gives. */
export interface Patch extends PatchBytes {
  metadata: PatchMetadata;
  weights: Weights;
  changes: TensorChange[];
}

export interface PatchRecord extends PatchMetadata {
  changed_parameters: number;
  l2: number;
  linf: number;
  tensors: number;
  path: string;
  sha256: string;
  weight_revision: number;
}

export function patchSize({ changes }: Patch): Pick<PatchRecord, 'changed_parameters' | 'l2' | 'linf'> {
  return {
    changed_parameters: changes.reduce((total, { changed }) => total + changed, 0),
    l2: Math.hypot(...changes.map(({ l2 }) => l2)),
    linf: Math.max(0, ...changes.map(({ linf }) => linf)),
  };
}

/** `writes` is how many writes made the patch: 0 when that isn't known. */
export function patchRecord(patch: Patch, path: string, writes: number): PatchRecord {
  return {
    ...patch.metadata,
    ...patchSize(patch),
    tensors: patch.weights.touched.length,
    path,
    sha256: patch.sha256,
    weight_revision: writes,
  };
}

/** Turns -0 into 0 in place, as adding 0 does to a number. Which of the two an edit leaves depends on its arithmetic. */
function withPlainZeros(bytes: Uint8Array, dtype: FloatType): Uint8Array {
  const size = DTYPE_BYTES[dtype];
  for (let top = size - 1; top < bytes.length; top += size) {
    if (bytes[top] === 0x80 && bytes[top - 1] === 0 && (size === 2 || bytes[top - 2]! + bytes[top - 3]! === 0))
      bytes[top] = 0;
  }
  return bytes;
}

/** Equal weights give equal bytes, however they were reached. */
export function buildPatch(weights: Weights, { model_id, revision }: ModelIdentity): Patch {
  const changes = changesOf(weights);
  const stored: TensorToStore[] = [];
  const sparse: SparseEntry[] = [];
  for (const { tensor, changed } of changes) {
    const { name, dtype, shape } = tensor;
    const { rows, width } = asMatrix(shape);
    if (changed * (8 + DTYPE_BYTES[dtype]) >= sizeOf(shape) * DTYPE_BYTES[dtype]) {
      stored.push({ name, dtype, shape, bytes: withPlainZeros(weights.readRows(tensor, 0, rows), dtype) });
      continue;
    }
    // The two halves of each I64, since a BigInt apiece is slow.
    const indices = new Uint32Array(2 * changed);
    const values = new Float32Array(changed);
    let next = 0;
    forEachChange(weights, tensor, (row, column, _, after) => {
      indices[2 * next] = row * width + column;
      indices[2 * next + 1] = (row * width + column) / 2 ** 32;
      values[next++] = after + 0;
    });
    const entry = { name, indices: `__iwi_indices_${sparse.length}`, values: `__iwi_values_${sparse.length}` };
    sparse.push(entry);
    stored.push({ name: entry.indices, dtype: 'I64', shape: [changed], bytes: bytesOf(indices) });
    stored.push({ name: entry.values, dtype, shape: [changed], bytes: encode(values, dtype) });
  }
  const metadata = {
    format: formatFor(weights.source),
    model_id,
    revision,
    ...(sparse.length > 0 && { sparse: JSON.stringify(sparse) }),
  };
  const bytes = serializeSafetensors(stored, metadata);
  return { bytes, sha256: sha256(bytes), metadata, weights: weights.fork(), changes };
}

const sparseSchema = z.array(z.strictObject({ name: z.string(), indices: z.string(), values: z.string() }));

type SparseEntry = z.output<typeof sparseSchema>[number];

/** Says which model a patch is for, without needing that model. */
export function readPatchMetadata(bytes: Uint8Array, name: string): PatchMetadata {
  // The first eight bytes of safetensors are a length, which always has a zero.
  if (/\.py$/i.test(name) && !bytes.subarray(0, 8).includes(0))
    throw new UserError(`${name} is a script; expected a patch file. Give it as --script, or use \`patch build\`.`);
  const { format, model_id, revision, sparse } = parseSafetensors(bytes, name).metadata;
  if (format === COMPACT_FORMAT)
    throw new UserError(`${name} is a compact patch; expected a plain one. Make that with \`patch expand\`.`);
  if (format !== BF16_FORMAT && format !== OWN_FORMAT) {
    const found = format === undefined ? 'no format in its metadata' : `the format ${quote(format)}`;
    throw new UserError(
      `${name} has ${found}; expected a patch in ${BF16_FORMAT} or ${OWN_FORMAT}. Make one with \`patch build\`.`,
    );
  }
  if (!model_id || !revision)
    throw new UserError(`${name} lacks model_id or revision in its metadata; a patch must name its model.`);
  return { format, model_id, revision, ...(sparse !== undefined && { sparse }) };
}

type Rows = Map<number, Uint8Array>;

/** Reads the tensors of one patch file as whole rows of the model's tensors. */
class PatchReader {
  private readonly unused: Map<string, StoredTensor>;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly name: string,
    private readonly source: WeightSource,
  ) {
    this.unused = parseSafetensors(bytes, name).tensors;
  }

  get remainingKeys(): string[] {
    return [...this.unused.keys()];
  }

  refuse(problem: string): UserError {
    return new UserError(`${this.name} can't be applied: ${problem}. Build the patch again for this model.`);
  }

  dense(tensor: TensorInfo, key: string): Rows {
    const values = this.values(tensor, key, tensor.shape);
    const size = rowBytesOf(tensor);
    return new Map(
      Array.from({ length: values.length / size }, (_, row) => [row, values.subarray(row * size, (row + 1) * size)]),
    );
  }

  sparse(tensor: TensorInfo, entry: SparseEntry): Rows {
    const { dtype, shape, data } = this.take(entry.indices);
    if (dtype !== 'I64' || shape.length !== 1 || shape[0] === 0) {
      throw this.refuse(`${quote(entry.indices)} is ${dtype} ${formatShape(shape)}, not a non-empty list of I64`);
    }
    const values = this.values(tensor, entry.values, shape);
    const wide = aligned(data, 4);
    const halves = new Uint32Array(wide.buffer, wide.byteOffset, 2 * shape[0]!);
    const indexAt = (i: number): number => halves[2 * i]! + halves[2 * i + 1]! * 2 ** 32;
    const total = sizeOf(tensor.shape);
    const { width } = asMatrix(tensor.shape);
    const touched: number[] = [];
    for (let i = 0, last = -1; i < shape[0]!; last = indexAt(i++)) {
      if (indexAt(i) <= last || indexAt(i) >= total)
        throw this.refuse(`the indices of ${tensor.name} must rise strictly, from 0 to below ${formatCount(total)}`);
      if (Math.floor(indexAt(i) / width) !== Math.floor(last / width)) touched.push(Math.floor(indexAt(i) / width));
    }
    const [size, rowBytes] = [DTYPE_BYTES[tensor.dtype], rowBytesOf(tensor)];
    const rows: Rows = new Map();
    let next = 0;
    for (const { first, count } of runsOf(tensor, touched)) {
      const block = this.source.readRows(tensor, first, count);
      for (let i = 0; i < count; i++) rows.set(first + i, block.subarray(i * rowBytes, (i + 1) * rowBytes));
      for (; next < shape[0]! && indexAt(next) < (first + count) * width; next++) {
        const at = (indexAt(next) - first * width) * size;
        for (let byte = 0; byte < size; byte++) block[at + byte] = values[next * size + byte]!;
      }
    }
    return rows;
  }

  private take(key: string): StoredTensor & { data: Uint8Array } {
    const stored = this.unused.get(key);
    if (!stored) throw this.refuse(`the sparse key ${quote(key)} is missing or used twice`);
    this.unused.delete(key);
    return { ...stored, data: this.bytes.subarray(stored.offset, stored.offset + stored.length) };
  }

  private values(tensor: TensorInfo, key: string, expected: readonly number[]): Uint8Array {
    const { dtype, shape, data } = this.take(key);
    if (dtype !== tensor.dtype || !sameShape(shape, expected)) {
      throw this.refuse(
        `${quote(key)} is ${dtype} ${formatShape(shape)}, not ${tensor.dtype} ${formatShape(expected)}`,
      );
    }
    for (let at = 0, step = 1 << 22; at < data.length; at += step) {
      if (!allFinite(decode(data.subarray(at, at + step), tensor.dtype)))
        throw this.refuse(`${quote(key)} holds a value that is not finite`);
    }
    return data;
  }
}

export interface PatchTarget {
  source: WeightSource;
  identity: ModelIdentity;
  /** The hash that the file must have, if it is known. */
  sha256?: string;
}

export function checkIdentity(name: string, named: ModelIdentity, identity: ModelIdentity): void {
  if (named.model_id === identity.model_id && named.revision === identity.revision) return;
  const [theirs, ours] = [named, identity].map(({ model_id, revision }) =>
    oneLine(clip(`${model_id}@${revision}`, 200)),
  );
  throw new UserError(
    `${name} is a patch for ${theirs}, but the model is ${ours}. Open the model that it was made for.`,
  );
}

/** The weights that a patch file gives. A file with any fault is refused whole. */
export function applyPatchFile(
  bytes: Uint8Array,
  name: string,
  { source, identity, sha256: expected }: PatchTarget,
): Weights {
  if (expected !== undefined && sha256(bytes) !== expected) {
    throw new UserError(
      `${name} has the SHA-256 ${sha256(bytes)}; expected ${expected}. It changed after it was recorded.`,
    );
  }
  const metadata = readPatchMetadata(bytes, name);
  checkIdentity(name, metadata, identity);
  const reader = new PatchReader(bytes, name, source);
  if (metadata.format !== formatFor(source))
    throw reader.refuse(`its format is ${metadata.format}, not ${formatFor(source)}`);

  const weights = new Weights(source);
  const apply = (key: string, read: (tensor: TensorInfo) => Rows): void => {
    const tensor = weights.find(key);
    if (!tensor?.writable) throw reader.refuse(`${quote(key)} is ${tensor ? 'frozen' : 'not a tensor of this model'}`);
    const rows = read(tensor);
    const agrees = (row: number): boolean =>
      Buffer.compare(weights.readRows(tensor, row, 1), rows.get(row) ?? source.readRows(tensor, row, 1)) === 0;
    if (weights.touched.includes(tensor) && ![...weights.touchedRows(tensor), ...rows.keys()].every(agrees)) {
      throw reader.refuse(`${tensor.aliases.join(' and ')} are one tensor, but it gives them different values`);
    }
    weights.setRows(tensor, rows);
  };
  const what = `The sparse metadata of ${name}`;
  for (const entry of parseWith(sparseSchema, parseJson(metadata.sparse ?? '[]', what), what)) {
    apply(entry.name, (tensor) => reader.sparse(tensor, entry));
  }
  for (const key of reader.remainingKeys) apply(key, (tensor) => reader.dense(tensor, key));
  return weights;
}

export function parsePatch(bytes: Uint8Array, name: string, target: PatchTarget): Patch {
  const weights = applyPatchFile(bytes, name, target);
  return {
    bytes,
    sha256: sha256(bytes),
    metadata: readPatchMetadata(bytes, name),
    weights,
    changes: changesOf(weights),
  };
}
