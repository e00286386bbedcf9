import { basename, dirname } from 'node:path';
import { asMatrix } from '../tensor/array';
import { rowBytesOf, type TensorInfo, type Weights } from '../tensor/weights';
import type { Execution } from './execution';
import { ELEMENT, type ExternalData, OnnxGraph, type Value } from './onnx';

/** In the low-memory mode, so many weights are widened at once. */
const TILE = 1 << 20;

/** A checkpoint's tensors, as they lie in its files. */
interface StoredWeights {
  locate(tensor: TensorInfo): { path: string; offset: number };
  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array;
}

/** An ONNX graph over a checkpoint's weights, with the operations that the architectures share. All arithmetic is FP32. */
export class Graph extends OnnxGraph {
  constructor(
    private readonly checkpoint: StoredWeights,
    private readonly weights: Weights,
    readonly execution: Execution,
  ) {
    super();
  }

  /** A tensor's current values. Pristine ones stay in the checkpoint's file, and edited ones go inline. */
  weight(name: string): Value {
    const tensor = this.weights.tensor(name);
    return this.currentRows(tensor, 0, asMatrix(tensor.shape).rows, tensor.shape);
  }

  private currentRows(tensor: TensorInfo, first: number, count: number, shape: readonly number[]): Value {
    return this.weights.touchedRows(tensor).some((row) => row >= first && row < first + count)
      ? this.stored(tensor, shape, this.weights.readRows(tensor, first, count))
      : this.pristineRows(tensor, first, count, shape);
  }

  pristineRows(tensor: TensorInfo, first: number, count: number, shape: readonly number[]): Value {
    const { path, offset } = this.checkpoint.locate(tensor);
    this.folder ??= dirname(path);
    const rowBytes = rowBytesOf(tensor);
    const data =
      this.folder === dirname(path)
        ? { location: basename(path), offset: offset + first * rowBytes, length: count * rowBytes }
        : this.checkpoint.readRows(tensor, first, count);
    return this.stored(tensor, shape, data);
  }

  /** The runtime folds the cast when it builds the session, and packs the result for fast products, unless memory is low. */
  stored(tensor: TensorInfo, shape: readonly number[], data: Uint8Array | ExternalData): Value {
    return this.op('Cast', [this.constant(tensor.dtype, shape, data)], { to: ELEMENT.F32 });
  }

  /** x [tokens, width] times the transpose of a matrix [rows, width], of which `slice` gives some rows. */
  product(x: Value, rows: number, width: number, slice: (first: number, count: number) => Value): Value {
    if (!this.execution.lowMemory) return this.op('Gemm', [x, slice(0, rows)], { transB: 1 });
    const most = Math.ceil(TILE / width);
    return this.withSpareRow(x, (longer) => {
      const tiles = Array.from({ length: Math.ceil(rows / most) }, (_, i) =>
        slice(i * most, Math.min(most, rows - i * most)),
      );
      return this.op(
        'Concat',
        tiles.map((tile) => this.op('Gemm', [longer, tile], { transB: 1 })),
        { axis: 1 },
      );
    });
  }

  /** With weights that aren't packed, a lone row would be summed in another order than a row among others. */
  private withSpareRow(x: Value, apply: (x: Value) => Value): Value {
    const rows = (value: Value, stop: number): Value =>
      this.op('Slice', [value, this.integers(0), this.integers(stop), this.integers(0)]);
    return this.execution.lowMemory ? rows(apply(this.op('Concat', [x, rows(x, 1)], { axis: 0 })), -1) : apply(x);
  }

  /** [tokens, in] → [tokens, out], as torch's `Linear`. */
  linear(x: Value, module: string): Value {
    const tensor = this.weights.tensor(`${module}.weight`);
    const { rows, width } = asMatrix(tensor.shape);
    const product = this.product(x, rows, width, (first, count) =>
      this.currentRows(tensor, first, count, [count, width]),
    );
    return this.weights.find(`${module}.bias`) ? this.add(product, this.weight(`${module}.bias`)) : product;
  }

  /** The same with a weight of [in, out], as GPT-2's `Conv1D`. */
  conv1d(x: Value, module: string): Value {
    const product = this.withSpareRow(x, (input) => this.op('Gemm', [input, this.weight(`${module}.weight`)]));
    return this.add(product, this.weight(`${module}.bias`));
  }

  /** Over the last dimension. The gain is `offset` + the weight. */
  rmsNorm(x: Value, module: string, epsilon: number, offset = 0): Value {
    const weight = this.weight(`${module}.weight`);
    const attributes = { axis: -1, epsilon: { float: epsilon }, stash_type: ELEMENT.F32 };
    return this.op(
      'SimplifiedLayerNormalization',
      [x, offset ? this.add(weight, this.float(offset)) : weight],
      attributes,
    );
  }

  layerNorm(x: Value, module: string, epsilon: number): Value {
    const inputs = [x, this.weight(`${module}.weight`), this.weight(`${module}.bias`)];
    return this.op('LayerNormalization', inputs, { axis: -1, epsilon: { float: epsilon } });
  }

  /** With the tanh approximation. */
  gelu(x: Value): Value {
    return this.op('com.microsoft:FastGelu', [x]);
  }

  add(a: Value, b: Value): Value {
    return this.op('Add', [a, b]);
  }

  multiply(a: Value, b: Value): Value {
    return this.op('Mul', [a, b]);
  }

  silu(x: Value): Value {
    return this.multiply(x, this.op('Sigmoid', [x]));
  }

  reshape(x: Value, ...shape: number[]): Value {
    return this.op('Reshape', [x, this.integers(...shape)]);
  }

  /** `x[..., start:stop]` */
  sliceLast(x: Value, start: number, stop: number): Value {
    return this.op('Slice', [x, this.integers(start), this.integers(stop), this.integers(-1)]);
  }
}
