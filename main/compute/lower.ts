// Turns the values of a graph into ONNX. Only what the outputs need is written.
import { basename, dirname } from 'node:path';
import { asMatrix } from '../tensor/array';
import { bytesOfRows, rowBytesOf, type TensorInfo, type Weights } from '../tensor/weights';
import type { Execution } from './execution';
import { AttentionLowering } from './lower-attention';
import { ELEMENT, type ExternalData, type Name, OnnxGraph } from './onnx';
import { type Shape, type Value, widthOf } from './operations';

/** Where weights are widened at each use, so many are at once. */
const TILE = 1 << 20;

/** A checkpoint's tensors, as they lie in its files. */
export interface StoredWeights {
  locate(tensor: TensorInfo): { path: string; offset: number; strides?: readonly number[] };
  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array;
}

export interface Setting {
  checkpoint: StoredWeights;
  weights: Weights;
  execution: Execution;
  /** The forward pass has run: its products are inputs, and its keys and values are in the cache. */
  isBackward?: boolean;
}

/** What passes from the graph before a call on the host to the graph after it, by the names of outputs and inputs. */
export interface Handover {
  operands: string[];
  /** The values that both need. */
  carried: Map<string, Shape>;
  results: Map<string, { index: number; shape: Shape }>;
}

type Of<Op> = Value & { op: Op };

const ELEMENTWISE = {
  add: 'Add',
  subtract: 'Sub',
  multiply: 'Mul',
  sigmoid: 'Sigmoid',
  erf: 'Erf',
  exp: 'Exp',
  gelu: 'com.microsoft:FastGelu',
  exactGelu: 'com.microsoft:Gelu',
};

class Lowering {
  readonly onnx = new OnnxGraph();
  readonly carried: Handover['carried'] = new Map();
  readonly results: Handover['results'] = new Map();
  private readonly names = new Map<Value, Name>();
  private readonly attention: AttentionLowering;

  /** What `earlier` has computed for each token is taken from it. */
  constructor(
    private readonly setting: Setting,
    private readonly earlier?: Lowering,
  ) {
    this.attention = new AttentionLowering(this.onnx, setting.execution, setting.isBackward);
  }

  output(outputs: readonly [string, Value][]): void {
    // Outputs are read as flat arrays, and one that is a reshape would be a copy.
    const flat = (value: Value): Value => (value.op === 'reshape' ? flat(value.inputs[0]!) : value);
    const named = outputs.map(([name, value]) => [name, this.nameOf(flat(value))] as const);
    // Those that stay on a GPU were declared by now, and must come first: the binding looks up where to put an output by
    // its place among those fetched.
    for (const [name, value] of named) this.onnx.output(name, value);
  }

  private nameOf(value: Value): Name {
    if (!this.names.has(value)) this.names.set(value, this.write(value));
    return this.names.get(value)!;
  }

  private write(value: Value): Name {
    const { onnx, attention } = this;
    if ('saved' in value && value.saved && this.setting.isBackward) return onnx.input(value.saved, 'F32', value.shape);
    if (value.op !== 'input' && value.shape[0] === 'tokens' && this.earlier?.names.has(value)) {
      const name = `carried ${this.carried.size}`;
      this.earlier.onnx.output(name, this.earlier.nameOf(value));
      this.carried.set(name, value.shape);
      return onnx.input(name, 'F32', value.shape);
    }
    if (value.op === 'result') {
      this.results.set(`result ${value.index}`, { index: value.index, shape: value.shape });
      return onnx.input(`result ${value.index}`, 'F32', value.shape);
    }
    if (value.op === 'call') throw new Error('A call was lowered, where only its results can be.');
    if (value.op === 'history' && value.isShared) return attention.history(undefined, value.name, widthOf(value));
    if (value.op === 'linear') return this.linear(value);
    const inputs = value.inputs.map((input) => this.nameOf(input));
    const [x, other] = inputs as [Name, Name];
    switch (value.op) {
      case 'input':
        return value.idle === undefined
          ? onnx.input(value.name, 'F32', value.shape)
          : onnx.optionalInput(value.name, value.shape, value.idle);
      case 'weight':
        return this.rows(value, 0, asMatrix(value.shape as number[]).rows, value.shape as number[]);
      case 'number':
        return value.shape.length === 0
          ? onnx.float(value.value)
          : onnx.op('Expand', [onnx.float(value.value), onnx.integers(widthOf(value))]);
      case 'cap':
        return onnx.op('Mul', [
          onnx.op('Tanh', [onnx.op('Div', [x, onnx.float(value.limit)])]),
          onnx.float(value.limit),
        ]);
      case 'silu':
        return onnx.op('Mul', [x, onnx.op('Sigmoid', [x])]);
      case 'rsqrt':
        return onnx.op('Reciprocal', [onnx.op('Sqrt', [x])]);
      case 'outer':
        return onnx.op('Gemm', inputs, { transA: 1 });
      case 'norm': {
        const attributes = { axis: -1, epsilon: { float: value.epsilon }, stash_type: ELEMENT.F32 };
        return onnx.op(value.isCentred ? 'LayerNormalization' : 'SimplifiedLayerNormalization', inputs, attributes);
      }
      case 'reshape':
        return onnx.reshape(x, -1, ...(value.shape.slice(1) as number[]));
      case 'slice':
        return onnx.slice(x, -1, value.start, value.start + widthOf(value));
      case 'pad': {
        const after = widthOf(value) - value.start - widthOf(value.inputs[0]!);
        const none = value.shape.slice(1).map(() => 0);
        return onnx.op('Pad', [x, onnx.integers(...none, value.start, ...none, after)]);
      }
      case 'sum':
        return onnx.op('ReduceSum', [x, onnx.integers(...value.axes)], { keepdims: Number(value.keepsAxes) });
      case 'rotate':
        return attention.rotate(x, widthOf(value), value.turned, value.isInverse);
      case 'history':
        return attention.history(x, value.name, widthOf(value));
      case 'newest':
        return attention.newest(x, widthOf(value));
      case 'match':
        return attention.match(x, other, widthOf(value.inputs[0]!), value.scale);
      case 'softmax':
        return attention.softmax(x);
      case 'mix':
        return attention.mix(x, other, widthOf(value));
      case 'spread':
        return attention.spread(x, other, widthOf(value));
      default:
        return onnx.op(ELEMENTWISE[value.op], inputs);
    }
  }

  private linear({ inputs, transposed }: Of<'linear'>): Name {
    const { onnx } = this;
    const { execution, isBackward } = this.setting;
    const [x, matrix] = [this.nameOf(inputs[0]!), inputs[1]!];
    const product = (left: Name, right: Name): Name => onnx.op('Gemm', [left, right], { transB: Number(!transposed) });
    if (matrix.op !== 'weight') return this.withSpareRow(x, (longer) => product(longer, this.nameOf(matrix)));
    if (!execution.lowMemory) return product(x, this.nameOf(matrix));
    // Its tiles would have to be summed, which gives other bits than one product does.
    if (transposed && !isBackward) return this.withSpareRow(x, (longer) => product(longer, this.nameOf(matrix)));

    const [rows, width] = matrix.shape as [number, number];
    const most = Math.ceil(TILE / width);
    const tiles = Array.from({ length: Math.ceil(rows / most) }, (_, i) => {
      const [first, count] = [i * most, Math.min(most, rows - i * most)];
      return { first, count, tile: this.rows(matrix, first, count, [count, width]) };
    });
    if (transposed)
      return tiles
        .map(({ first, count, tile }) => product(onnx.slice(x, -1, first, first + count), tile))
        .reduce((sum, part) => onnx.op('Add', [sum, part]));
    return this.withSpareRow(x, (longer) =>
      onnx.op(
        'Concat',
        tiles.map(({ tile }) => product(longer, tile)),
        { axis: 1 },
      ),
    );
  }

  /** With weights that aren't packed, a lone row would be summed in another order than a row among others. */
  private withSpareRow(x: Name, apply: (x: Name) => Name): Name {
    const { onnx } = this;
    if (this.setting.isBackward) return apply(x);
    return onnx.slice(apply(onnx.op('Concat', [x, onnx.slice(x, 0, 0, 1)], { axis: 0 })), 0, 0, -1);
  }

  /**
   * Pristine rows stay in the checkpoint's file, and edited ones go inline. The runtime folds the cast when it builds the
   * session, and packs the result for fast products, unless it is told to leave the weights where they are.
   */
  private rows({ tensor, rows, isPristine }: Of<'weight'>, from: number, count: number, shape: number[]): Name {
    const { checkpoint, weights } = this.setting;
    const first = rows?.[from] ?? from;
    const isEdited = (row: number): boolean => row >= first && row < first + count;
    let data: Uint8Array | ExternalData;
    if (rows && !isPristine) data = bytesOfRows(weights, tensor, rows.slice(from, from + count));
    else if (!rows && weights.touchedRows(tensor).some(isEdited)) data = weights.readRows(tensor, first, count);
    else {
      const [{ path, offset, strides }, rowBytes] = [checkpoint.locate(tensor), rowBytesOf(tensor)];
      data =
        !strides && (this.onnx.folder ??= dirname(path)) === dirname(path)
          ? { location: basename(path), offset: offset + first * rowBytes, length: count * rowBytes }
          : checkpoint.readRows(tensor, first, count);
    }
    const stored = this.onnx.constant(tensor.dtype, shape, data);
    return tensor.dtype === 'F32' ? stored : this.onnx.op('Cast', [stored], { to: ELEMENT.F32 });
  }
}

/** The call on the host that some values need. A backward pass is fed the result of the forward one. */
function callIn(values: readonly Value[], isBackward = false): Value | undefined {
  const all = new Set(values);
  for (const value of all)
    if (!(isBackward && 'saved' in value && value.saved)) for (const input of value.inputs) all.add(input);
  return [...all].find(({ op }) => op === 'call');
}

/** One graph, or with a call on the host the one before it and the one after. */
export function lower(
  outputs: Iterable<[string, Value]>,
  setting: Setting,
): { graphs: OnnxGraph[]; handover?: Handover } {
  const wanted = [...outputs];
  const call = callIn(
    wanted.map(([, value]) => value),
    setting.isBackward,
  );
  const earlier = call && new Lowering(setting);
  const operands = call?.inputs.map((_, i) => `operand ${i}`) ?? [];
  earlier?.output(operands.map((name, i) => [name, call!.inputs[i]!]));
  const lowering = new Lowering(setting, earlier);
  lowering.output(wanted);
  if (!earlier) return { graphs: [lowering.onnx] };
  const { carried, results } = lowering;
  return { graphs: [earlier.onnx, lowering.onnx], handover: { operands, carried, results } };
}
