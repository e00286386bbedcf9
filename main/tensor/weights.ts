import { UserError } from '../common/errors';
import { didYouMean, quote } from '../common/text';
import { allFinite, asMatrix, type Region, regionShape, rowsOfRegion, sizeOf } from './array';
import { decode, type DType, DTYPE_BYTES, encode, FLOAT_NAMES, type FloatType } from './dtype';

export interface TensorInfo {
  name: string;
  /** Every name of this tensor, its own first. Tied tensors have several. */
  aliases: readonly string[];
  /** Other names that it answers to: those on disk, or in other versions of transformers. */
  spellings?: readonly string[];
  shape: readonly number[];
  /** Its dtype on disk, if that is not one that we edit. It then reads as F32. */
  storedAs?: DType;
  dtype: FloatType;
  writable: boolean;
}

/** Pristine values, wherever they are kept. Rows are those of `asMatrix(shape)`. */
export interface WeightSource {
  readonly tensors: readonly TensorInfo[];
  /** Returns new memory, which the caller may change. */
  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array;
}

/** The stored rows that one write replaced. Undoing restores them, since subtracting a rounded edit is inexact. */
export interface Undo {
  tensor: TensorInfo;
  rows: Map<number, Uint8Array | undefined>;
}

const BLOCK_BYTES = 1 << 21;

export const rowBytesOf = (tensor: TensorInfo): number => asMatrix(tensor.shape).width * DTYPE_BYTES[tensor.dtype];

/** Splits ascending row numbers into runs of neighbours, each small enough to read at once. */
export function* runsOf(tensor: TensorInfo, rows: readonly number[]): Generator<{ first: number; count: number }> {
  const most = Math.max(1, Math.floor(BLOCK_BYTES / rowBytesOf(tensor)));
  for (let i = 0, count; i < rows.length; i += count) {
    for (count = 1; count < most && rows[i + count] === rows[i]! + count;) count++;
    yield { first: rows[i]!, count };
  }
}

/** The current stored values of ascending rows. */
export const bytesOfRows = (weights: Weights, tensor: TensorInfo, rows: readonly number[]): Uint8Array =>
  Buffer.concat([...runsOf(tensor, rows)].map(({ first, count }) => weights.readRows(tensor, first, count)));

/** A model's tensors with edits laid over them, a row at a time. The source is never written to. */
export class Weights {
  private readonly byName: ReadonlyMap<string, TensorInfo>;
  /** A row's bytes are never changed once stored, so forks and undo records share them. */
  private readonly edits = new Map<TensorInfo, Map<number, Uint8Array>>();

  constructor(readonly source: WeightSource) {
    this.byName = new Map(
      source.tensors.flatMap((tensor) =>
        [...tensor.aliases, ...(tensor.spellings ?? [])].map((name) => [name, tensor] as const),
      ),
    );
  }

  find(name: string): TensorInfo | undefined {
    return this.byName.get(name);
  }

  tensor(name: string): TensorInfo {
    const tensor = this.find(name);
    if (tensor) return tensor;
    const holder = name.length > 2 && [...this.byName.keys()].find((one) => one.includes(name));
    const hint =
      didYouMean(name, this.byName.keys()) || (holder ? ` Give its full name, such as ${quote(holder)}.` : '');
    throw new UserError(`This model has no tensor ${quote(name)}.${hint}`);
  }

  /** The tensors written to, in the model's order. */
  get touched(): TensorInfo[] {
    return this.source.tensors.filter((tensor) => this.edits.has(tensor));
  }

  /** The rows written to, ascending. */
  touchedRows(tensor: TensorInfo): number[] {
    return [...(this.edits.get(tensor)?.keys() ?? [])].toSorted((a, b) => a - b);
  }

  /** An independent copy. */
  fork(): Weights {
    const copy = new Weights(this.source);
    for (const [tensor, rows] of this.edits) copy.edits.set(tensor, new Map(rows));
    return copy;
  }

  /** Current stored values of neighbouring rows. */
  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array {
    const bytes = this.source.readRows(tensor, first, count);
    const edited = this.edits.get(tensor);
    for (let i = 0; edited && i < count; i++) {
      const row = edited.get(first + i);
      if (row) bytes.set(row, i * row.length);
    }
    return bytes;
  }

  /** The values of a region in order, a few megabytes at a time. */
  *blocks(tensor: TensorInfo, region: Region): Generator<Float32Array> {
    const { rows, from, to } = rowsOfRegion(tensor.shape, region);
    const { width } = asMatrix(tensor.shape);
    for (const { first, count } of runsOf(tensor, rows)) {
      const values = decode(this.readRows(tensor, first, count), tensor.dtype);
      if (to - from < width) {
        for (let i = 0; i < count; i++) values.copyWithin(i * (to - from), i * width + from, i * width + to);
      }
      yield values.subarray(0, count * (to - from));
    }
  }

  read(tensor: TensorInfo, region: Region): Float32Array {
    const data = new Float32Array(sizeOf(regionShape(region)));
    let offset = 0;
    for (const block of this.blocks(tensor, region)) {
      data.set(block, offset);
      offset += block.length;
    }
    return data;
  }

  /** Rounds `values` to the tensor's dtype and stores them, or throws and changes nothing. */
  write(tensor: TensorInfo, region: Region, values: Float32Array): Undo {
    const { rows, from, to } = rowsOfRegion(tensor.shape, region);
    const rowBytes = rowBytesOf(tensor);
    const size = DTYPE_BYTES[tensor.dtype];
    const span = (to - from) * size;
    const stored = new Map<number, Uint8Array>();
    for (const { first, count } of runsOf(tensor, rows)) {
      const rounded = encode(
        values.subarray(stored.size * (to - from), (stored.size + count) * (to - from)),
        tensor.dtype,
      );
      if (!allFinite(decode(rounded, tensor.dtype))) {
        throw new UserError(
          `This write would put a value that is not finite in ${FLOAT_NAMES[tensor.dtype]} into ${tensor.name}. Use smaller numbers.`,
        );
      }
      const block = span === rowBytes ? rounded : this.readRows(tensor, first, count);
      for (let i = 0; i < count; i++) {
        const row = block.subarray(i * rowBytes, (i + 1) * rowBytes);
        if (block !== rounded) row.set(rounded.subarray(i * span, (i + 1) * span), from * size);
        stored.set(first + i, row);
      }
    }
    return this.setRows(tensor, stored);
  }

  /** Stores whole rows as they are. `undefined` makes a row pristine again. */
  setRows(tensor: TensorInfo, rows: ReadonlyMap<number, Uint8Array | undefined>): Undo {
    if (!tensor.writable)
      throw new UserError(
        `${tensor.name} is frozen. Only ${tensor.storedAs ? 'BF16, F16 and F32' : "the text model's"} tensors can be edited.`,
      );
    const edited = this.edits.get(tensor) ?? new Map<number, Uint8Array>();
    const undo: Undo = { tensor, rows: new Map() };
    for (const [row, bytes] of rows) {
      undo.rows.set(row, edited.get(row));
      if (bytes) edited.set(row, bytes);
      else edited.delete(row);
    }
    if (edited.size > 0) this.edits.set(tensor, edited);
    else this.edits.delete(tensor);
    return undo;
  }

  /** Takes back the latest write, bit for bit. Undoing the result redoes it. */
  undo({ tensor, rows }: Undo): Undo {
    return this.setRows(tensor, rows);
  }
}
