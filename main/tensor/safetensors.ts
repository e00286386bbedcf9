import { z } from 'zod';
import { UserError } from '../common/errors';
import { explainFileError, openFile } from '../common/files';
import { isRecord, parseJson } from '../common/parse';
import { formatCount, formatShape, quote } from '../common/text';
import { sizeOf } from './array';
import { DTYPE_BYTES, type DType } from './dtype';

const MAX_HEADER_BYTES = 100_000_000;

export interface StoredTensor {
  dtype: DType;
  shape: readonly number[];
  /** From the start of the file. */
  offset: number;
  length: number;
  /** The step along each axis, in values. Only where they don't lie row after row, which PyTorch's files allow. */
  strides?: readonly number[];
}

export interface Header {
  tensors: Map<string, StoredTensor>;
  metadata: Record<string, string>;
}

const natural = z.int().nonnegative();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(natural), data_offsets: z.tuple([natural, natural]) });
const metadataSchema = z.record(z.string(), z.string()).nullish();

const invalid = (name: string, problem: string): UserError =>
  new UserError(`${name} is not a valid safetensors file: ${problem}. Fetch or save it again.`);

const truncated = (name: string, size: number, needed: number): UserError =>
  new UserError(
    `${name} is truncated: it has ${formatCount(size)} bytes and its header calls for ${formatCount(needed)}. Fetch or save it again.`,
  );

/** The first key that one object of valid JSON holds twice. `JSON.parse` would keep the last one silently. */
function duplicateKey(json: string): string | undefined {
  const scopes: Set<string>[] = [];
  let [opened, closed] = [0, 0];
  for (let i = 0; i < json.length; i++) {
    if (json[i] === '{') scopes.push(new Set());
    else if (json[i] === '}') scopes.pop();
    else if (json[i] === '"') {
      for (opened = i++; json[i] !== '"'; i++) if (json[i] === '\\') i++;
      closed = i + 1;
    } else if (json[i] === ':') {
      const key = JSON.parse(json.slice(opened, closed)) as string;
      if (scopes.at(-1)!.has(key)) return key;
      scopes.at(-1)!.add(key);
    }
  }
  return undefined;
}

/** `start` is a file's first bytes. */
export function refuseLfsPointer(start: Buffer, name: string): void {
  if (start.toString('latin1', 0, 8) === 'version ') {
    throw new UserError(
      `${name} is a Git LFS pointer, not the weights themselves. Run \`git lfs pull\` in its folder.`,
    );
  }
}

function headerLength(start: Buffer, fileSize: number, name: string): number {
  refuseLfsPointer(start, name);
  if (fileSize < 8) throw invalid(name, `it has only ${fileSize} bytes`);
  const length = Number(start.readBigUInt64LE(0));
  if (length > MAX_HEADER_BYTES) throw invalid(name, 'it does not start with a header length');
  if (8 + length > fileSize) throw truncated(name, fileSize, 8 + length);
  return length;
}

function parseHeader(bytes: Uint8Array, fileSize: number, name: string): Header {
  let json: string, parsed: unknown;
  try {
    json = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    parsed = parseJson(json, name);
  } catch {
    throw invalid(name, 'its header is not JSON');
  }
  if (!isRecord(parsed)) throw invalid(name, 'its header is not a JSON object');
  const repeated = duplicateKey(json);
  if (repeated !== undefined) throw invalid(name, `its header names ${quote(repeated)} twice`);
  const metadata = metadataSchema.safeParse(parsed.__metadata__);
  if (!metadata.success) throw invalid(name, 'its metadata is not all strings');

  const dataStart = 8 + bytes.length;
  const tensors = new Map<string, StoredTensor>();
  for (const [key, value] of Object.entries(parsed)) {
    if (key === '__metadata__') continue;
    const entry = entrySchema.safeParse(value);
    if (!entry.success) throw invalid(name, `${quote(key)} needs a dtype, a shape and two data_offsets`);
    const { shape, data_offsets: offsets } = entry.data;
    const dtype = entry.data.dtype as DType;
    if (!Object.hasOwn(DTYPE_BYTES, dtype)) throw invalid(name, `${quote(key)} has the unknown dtype ${quote(dtype)}`);
    const length = offsets[1] - offsets[0];
    if (length !== sizeOf(shape) * DTYPE_BYTES[dtype]) {
      throw invalid(name, `${quote(key)} takes ${length} bytes, which does not fit ${dtype} ${formatShape(shape)}`);
    }
    tensors.set(key, { dtype, shape, offset: dataStart + offsets[0], length });
  }

  let end = dataStart;
  for (const [key, tensor] of [...tensors].toSorted(([, a], [, b]) => a.offset - b.offset || a.length - b.length)) {
    if (tensor.offset !== end) throw invalid(name, `there is a gap or an overlap before ${quote(key)}`);
    end += tensor.length;
  }
  if (end > fileSize) throw truncated(name, fileSize, end);
  if (end < fileSize) throw invalid(name, `${formatCount(fileSize - end)} stray bytes follow the last tensor`);
  return { tensors, metadata: metadata.data ?? {} };
}

/** The header of a file that is held in memory. */
export function parseSafetensors(bytes: Uint8Array, name: string): Header {
  const length = headerLength(Buffer.from(bytes.subarray(0, 8)), bytes.length, name);
  return parseHeader(bytes.subarray(8, 8 + length), bytes.length, name);
}

/** The header of a file on disk, without reading its data. */
export async function readSafetensorsHeader(path: string): Promise<Header> {
  try {
    const file = await openFile(path);
    try {
      const { size } = await file.stat();
      const length = headerLength((await file.read(Buffer.alloc(8), 0, 8, 0)).buffer, size, path);
      return parseHeader((await file.read(Buffer.alloc(length), 0, length, 8)).buffer, size, path);
    } finally {
      await file.close();
    }
  } catch (error) {
    throw explainFileError(error, `read ${path}`);
  }
}

export interface TensorToStore {
  name: string;
  dtype: DType;
  shape: readonly number[];
  bytes: Uint8Array;
}

/** A file's header, and the order in which the values follow it. The widest dtypes go first, so that every tensor is aligned. */
export function layOutSafetensors<Tensor extends Omit<TensorToStore, 'bytes'> & { length: number }>(
  tensors: readonly Tensor[],
  metadata: Record<string, string>,
): { header: Buffer; ordered: Tensor[] } {
  const ordered = tensors.toSorted((a, b) => DTYPE_BYTES[b.dtype] - DTYPE_BYTES[a.dtype] || (a.name < b.name ? -1 : 1));
  let offset = 0;
  const entries = ordered.map(({ name, dtype, shape, length }) => [
    name,
    { dtype, shape, data_offsets: [offset, (offset += length)] },
  ]);
  const json = Buffer.from(JSON.stringify(Object.fromEntries([['__metadata__', metadata], ...entries])));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  return { header, ordered };
}

/** Equal input gives equal bytes. */
export function serializeSafetensors(tensors: readonly TensorToStore[], metadata: Record<string, string>): Uint8Array {
  const sized = tensors.map((tensor) => ({ ...tensor, length: tensor.bytes.length }));
  const { header, ordered } = layOutSafetensors(sized, metadata);
  return Buffer.concat([header, ...ordered.map(({ bytes }) => bytes)]);
}
