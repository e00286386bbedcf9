// Attention over packed tokens and a pooled KV cache, in ONNX. `infer/attention.ts` makes the indices that drive it.
//
// A token's result must not depend on what else is in the batch, nor on whether it came by prefill or by decode.
// That holds bit for bit when keys are padded to a multiple of 16 and both products take a transposed left operand,
// which fixes the order of summation. It is kernel behaviour, not a promise, so the runtime is pinned and tested.
import { cachePlace, type Execution } from './execution';
import type { Attributes, Name, OnnxGraph } from './onnx';

export class AttentionLowering {
  /** WebGPU has no FusedMatMul, no GPU promises an order of summation, and a gradient needs none. */
  private readonly isOrdered: boolean;

  constructor(
    private readonly onnx: OnnxGraph,
    private readonly execution: Execution,
    private readonly isBackward = false,
  ) {
    this.isOrdered = execution.provider === 'cpu' && !isBackward;
  }

  /** RoPE turns element j together with element j + turned / 2. For the elements after those, `cos` is 1 and `sin` 0. */
  rotate(x: Name, headDim: number, turned: number, isInverse: boolean): Name {
    const { onnx } = this;
    const cos = onnx.input('cos', 'F32', ['tokens', 1, headDim]);
    const sin = onnx.input('sin', 'F32', ['tokens', 1, headDim]); // its first half is negated
    const halves = [onnx.slice(x, -1, turned / 2, turned), onnx.slice(x, -1, 0, turned / 2)];
    if (turned < headDim) halves.push(onnx.slice(x, -1, turned, headDim));
    const swapped = onnx.op('Concat', halves, { axis: -1 });
    return onnx.op(isInverse ? 'Sub' : 'Add', [onnx.op('Mul', [x, cos]), onnx.op('Mul', [swapped, sin])]);
  }

  /** [parts, kvHeads, keys, headDim]. A forward pass also gives what the cache needs, as `new_keys` or `all_keys`. Without `fresh`, all is cached. */
  history(fresh: Name | undefined, name: 'keys' | 'values', headDim: number): Name {
    const { onnx } = this;
    const keyIndex = onnx.input('key_index', 'I32', ['parts', 'kvHeads', 'keys']);
    const cached = onnx.input(`cached_${name}`, 'F32', ['pool', headDim]);
    if (this.isBackward || !fresh) return onnx.op('Gather', [cached, keyIndex]);
    if (cachePlace(this.execution) === 'device') {
      // The pool grows and takes in the new rows, and is an output that the next step is fed.
      const grown = onnx.op('Pad', [cached, onnx.input('growth', 'I64', [4])]);
      const places = onnx.input('pool_place', 'I64', ['fresh', 1]);
      const pool = onnx.op('ScatterND', [grown, places, onnx.reshape(fresh, -1, headDim)]);
      onnx.output(`all_${name}`, pool);
      onnx.onDevice.push(`all_${name}`);
      return onnx.op('Gather', [pool, keyIndex]);
    }
    // The indices count the new rows after the cached ones.
    onnx.output(`new_${name}`, fresh);
    return onnx.op('Gather', [onnx.op('Concat', [cached, onnx.reshape(fresh, -1, headDim)], { axis: 0 }), keyIndex]);
  }

  newest(history: Name, headDim: number): Name {
    return this.pick(history, headDim, 'newest_index', ['tokens', 'kvHeads']);
  }

  match(x: Name, history: Name, headDim: number, scale: number): Name {
    const [{ onnx }, queries] = [this, this.queries(x, headDim)];
    if (!this.isOrdered)
      return onnx.op('Mul', [onnx.op('MatMul', [queries, this.transpose(history)]), onnx.float(scale)]);
    return this.orderedProduct(queries, history, { transB: 1, alpha: { float: scale } });
  }

  softmax(scores: Name): Name {
    const mask = this.onnx.input('mask', 'F32', ['parts', 1, 'queries', 'keys']);
    return this.onnx.op('Softmax', [this.onnx.op('Add', [scores, mask])], { axis: -1 });
  }

  mix(weights: Name, history: Name, headDim: number): Name {
    const mixed = this.isOrdered ? this.orderedProduct(weights, history) : this.onnx.op('MatMul', [weights, history]);
    return this.pick(mixed, headDim, 'result_index', ['tokens', 'heads']);
  }

  spread(weights: Name, x: Name, headDim: number): Name {
    const isReal = this.onnx.input('is_real', 'F32', ['parts', 1, 'queries', 1]); // 0 for a query that is padding
    return this.onnx.op('MatMul', [this.transpose(weights), this.onnx.op('Mul', [this.queries(x, headDim), isReal])]);
  }

  /** The query heads that share a key-value head are rows of one matrix: [parts, kvHeads, queries, headDim]. */
  private queries(x: Name, headDim: number): Name {
    return this.pick(x, headDim, 'query_index', ['parts', 'kvHeads', 'queries']);
  }

  private pick(x: Name, headDim: number, index: string, shape: string[]): Name {
    return this.onnx.op('Gather', [this.onnx.reshape(x, -1, headDim), this.onnx.input(index, 'I32', shape)]);
  }

  /** The left operand is transposed as one matrix, and not part by part, which would wake the threads for each. */
  private orderedProduct(left: Name, right: Name, attributes: Attributes = {}): Name {
    const turned = this.onnx.op('Transpose', [left], { perm: [3, 0, 1, 2] });
    return this.onnx.op('com.microsoft:FusedMatMul', [turned, right], { transA: 1, transBatchA: 1, ...attributes });
  }

  private transpose(x: Name): Name {
    return this.onnx.op('Transpose', [x], { perm: [0, 1, 3, 2] });
  }
}
