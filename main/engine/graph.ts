import { basename, dirname } from 'node:path';
import { asMatrix } from '../tensor/array';
import { rowBytesOf, type TensorInfo, type Weights } from '../tensor/weights';
import type { Checkpoint } from './checkpoint';
import { ELEMENT, type ExternalData, OnnxGraph, type Value } from './onnx';

/** An ONNX graph over a checkpoint's weights, with the operations that the architectures share. All arithmetic is FP32. */
export class Graph extends OnnxGraph {
  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly weights: Weights,
  ) {
    super();
  }

  /** A tensor's current values. Pristine ones stay in the checkpoint's file, and edited ones go inline. */
  weight(name: string): Value {
    const tensor = this.weights.tensor(name);
    const { rows } = asMatrix(tensor.shape);
    return this.weights.touched.includes(tensor)
      ? this.stored(tensor, tensor.shape, this.weights.readRows(tensor, 0, rows))
      : this.pristineRows(tensor, 0, rows, tensor.shape);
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

  /** The runtime folds the cast when it builds the session, then packs the result for fast products. */
  stored(tensor: TensorInfo, shape: readonly number[], data: Uint8Array | ExternalData): Value {
    return this.op('Cast', [this.constant(tensor.dtype, shape, data)], { to: ELEMENT.F32 });
  }

  /** [tokens, in] → [tokens, out], as torch's `Linear`. */
  linear(x: Value, module: string): Value {
    const product = this.op('Gemm', [x, this.weight(`${module}.weight`)], { transB: 1 });
    return this.weights.find(`${module}.bias`) ? this.add(product, this.weight(`${module}.bias`)) : product;
  }

  /** Over the last dimension. */
  rmsNorm(x: Value, module: string, epsilon: number): Value {
    const attributes = { axis: -1, epsilon: { float: epsilon }, stash_type: ELEMENT.F32 };
    return this.op('SimplifiedLayerNormalization', [x, this.weight(`${module}.weight`)], attributes);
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
