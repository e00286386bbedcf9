// The head of a GGUF file, version 3: its metadata and its list of tensors. The tensors' bytes follow it.
import { sizeOf } from '../../../tensor/array';
import { bytesOf } from '../../../tensor/dtype';
import { type Storage, storedBytes } from './storage';

/** A bare number is a whole one. llama.cpp refuses a key whose type is not the one that it expects. */
export type Field = string | boolean | number | { float: number } | string[] | Int32Array | Float32Array;

/** Keys without a value are left out. */
export type Metadata = Record<string, Field | undefined>;

export const float = (value: number | undefined): Field | undefined =>
  value === undefined ? undefined : { float: value };

export interface Listed {
  name: string;
  /** Outermost axis first, as everywhere here. The file has it last. */
  shape: readonly number[];
  storage: Storage;
}

const FIELD_TYPES = { uint32: 4, int32: 5, float32: 6, boolean: 7, string: 8, array: 9 };
const TENSOR_TYPES: Record<Storage, number> = { F32: 0, F16: 1, Q8_0: 8, BF16: 30 };
const ALIGNMENT = 32;

const u32 = (value: number): Uint8Array => bytesOf(Uint32Array.of(value));
const u64 = (value: number): Uint8Array => bytesOf(Uint32Array.of(value, value / 2 ** 32));

function strings(texts: readonly string[]): Uint8Array {
  const bytes = Buffer.alloc(texts.reduce((sum, text) => sum + 8 + Buffer.byteLength(text), 0));
  let at = 0;
  for (const text of texts) {
    const length = bytes.write(text, at + 8);
    bytes.writeUInt32LE(length, at);
    at += 8 + length;
  }
  return bytes;
}

function fieldBytes(field: Field): Uint8Array[] {
  if (typeof field === 'string') return [u32(FIELD_TYPES.string), strings([field])];
  if (typeof field === 'boolean') return [u32(FIELD_TYPES.boolean), Uint8Array.of(Number(field))];
  if (typeof field === 'number') return [u32(FIELD_TYPES.uint32), u32(field)];
  if ('float' in field) return [u32(FIELD_TYPES.float32), bytesOf(Float32Array.of(field.float))];
  const [type, items] = Array.isArray(field)
    ? [FIELD_TYPES.string, strings(field)]
    : [field instanceof Int32Array ? FIELD_TYPES.int32 : FIELD_TYPES.float32, bytesOf(field)];
  return [u32(FIELD_TYPES.array), u32(type), u64(field.length), items];
}

/** The zeros that follow so many bytes, of the head or of a tensor. */
export const paddingAfter = (length: number): Uint8Array =>
  new Uint8Array((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);

/** `bytes` is the size of the whole file. */
export function headerOf(metadata: Metadata, tensors: readonly Listed[]): { header: Uint8Array; bytes: number } {
  const fields = Object.entries(metadata).filter(([, field]) => field !== undefined);
  const parts = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(fields.length)];
  for (const [key, field] of fields) parts.push(strings([key]), ...fieldBytes(field!));
  let offset = 0;
  for (const { name, shape, storage } of tensors) {
    parts.push(strings([name]), u32(shape.length), ...shape.toReversed().map(u64));
    parts.push(u32(TENSOR_TYPES[storage]), u64(offset));
    const length = storedBytes(sizeOf(shape), storage);
    offset += length + paddingAfter(length).length;
  }
  const head = Buffer.concat(parts);
  const header = Buffer.concat([head, paddingAfter(head.length)]);
  return { header, bytes: header.length + offset };
}

/** The same fields, with a prefix to each key. */
export const under = (prefix: string, metadata: Metadata): Metadata =>
  Object.fromEntries(Object.entries(metadata).map(([key, field]) => [`${prefix}.${key}`, field]));
