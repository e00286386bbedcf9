// The analysis tool of conditions B and C: linear algebra on handles, in double precision.
import { mean, sum } from '../../../common/lists';
import { EigenvalueDecomposition, Matrix, SingularValueDecomposition } from 'ml-matrix';
import { formatShape } from '../../../common/text';
import { type NdArray, sameShape, sizeOf } from '../../../tensor/array';
import { integerBelow, isObject, listOf, numberIn, Refusal, refusal } from '../strict';

/** A scalar, a vector or a matrix. */
export interface Operand {
  shape: readonly number[];
  values: number[];
}

const MAX_AXIS = 128;
const MAX_VALUES = 4096;

export const operandOf = ({ shape, data }: NdArray): Operand => ({ shape, values: [...data] });

export const nestedOf = ({ shape, values }: Operand): number | number[] | number[][] =>
  shape.length === 0 ? values[0]! : shape.length === 1 ? values : asMatrix({ shape, values }).to2DArray();

function asMatrix({ shape, values }: Operand): Matrix {
  if (shape.length !== 2) throw new Refusal(`The operand has the shape ${formatShape(shape)}; expected a matrix.`);
  return Matrix.from1DArray(shape[0]!, shape[1]!, values);
}

const ofMatrix = (matrix: Matrix): Operand => ({ shape: [matrix.rows, matrix.columns], values: matrix.to1DArray() });
const vector = (values: number[]): Operand => ({ shape: [values.length], values });
const scalar = (value: number): Operand => ({ shape: [], values: [value] });
const mapped = (x: Operand, change: (value: number, i: number) => number): Operand => ({
  ...x,
  values: x.values.map(change),
});
const transposed = (x: Operand): Operand => (x.shape.length < 2 ? x : ofMatrix(asMatrix(x).transpose()));

const norm = (values: number[]): number => Math.sqrt(sum(values.map((value) => value * value)));

function std(values: number[]): number {
  const centre = mean(values);
  return norm(values.map((value) => value - centre)) / Math.sqrt(values.length);
}

type Parameters = Record<string, unknown>;

function reduced(x: Operand, { axis }: Parameters, reduce: (values: number[]) => number): Operand {
  if (axis === undefined || axis === null) return scalar(reduce(x.values));
  const along = integerBelow(axis, 'axis', x.shape.length);
  return x.shape.length === 1
    ? scalar(reduce(x.values))
    : vector(
        asMatrix(along === 0 ? transposed(x) : x)
          .to2DArray()
          .map(reduce),
      );
}

function combined(a: Operand, b: Operand, sign: number): Operand {
  if (sameShape(a.shape, b.shape)) return mapped(a, (value, i) => value + sign * b.values[i]!);
  throw new Refusal(
    `The operands have the shapes ${formatShape(a.shape)} and ${formatShape(b.shape)}; expected equal ones.`,
  );
}

function flag(parameters: Parameters, name: string): boolean {
  const value = parameters[name] ?? false;
  if (typeof value === 'boolean') return value;
  throw refusal(name, value, 'true or false');
}

function matmul(left: Operand, right: Operand, parameters: Parameters): Operand {
  const [a, b] = [
    flag(parameters, 'transpose_left') ? transposed(left) : left,
    flag(parameters, 'transpose_right') ? transposed(right) : right,
  ];
  if (a.shape.length === 0 || a.shape.at(-1) !== b.shape[0])
    throw new Refusal(
      `matmul got the shapes ${formatShape(a.shape)} and ${formatShape(b.shape)}; expected the inner lengths to be equal.`,
    );
  const rows = a.shape.length === 1 ? Matrix.rowVector(a.values) : asMatrix(a);
  const product = rows.mmul(b.shape.length === 1 ? Matrix.columnVector(b.values) : asMatrix(b));
  return { shape: [...a.shape.slice(0, -1), ...b.shape.slice(1)], values: product.to1DArray() };
}

function slice(x: Operand, { slices }: Parameters): Operand {
  const ranges = listOf(slices, 'slices', x.shape.length).map((range, axis) => {
    const [start, stop] = listOf(range, `slices[${axis}]`, 2).map((end) =>
      integerBelow(end, `slices[${axis}]`, x.shape[axis]! + 1),
    );
    if (start! >= stop!) throw new Refusal(`slices[${axis}] is empty; expected [start, stop) with start below stop.`);
    return [start!, stop!] as const;
  });
  const width = x.shape.at(-1) ?? 1;
  const isKept = (_: number, i: number): boolean =>
    [Math.floor(i / width), i % width]
      .slice(2 - ranges.length)
      .every((at, axis) => ranges[axis]![0] <= at && at < ranges[axis]![1]);
  return { shape: ranges.map(([start, stop]) => stop - start), values: x.values.filter(isKept) };
}

function quantile({ values }: Operand, { q = 0.5 }: Parameters): Operand {
  const [sorted, at] = [values.toSorted((a, b) => a - b), numberIn(q, 'q', 0, 1) * (values.length - 1)];
  const [below, above] = [sorted[Math.floor(at)]!, sorted[Math.ceil(at)]!];
  return scalar(below + (above - below) * (at % 1));
}

function svd(x: Operand): Record<string, Operand> {
  const {
    leftSingularVectors: u,
    diagonal,
    rightSingularVectors: v,
  } = new SingularValueDecomposition(asMatrix(x), { autoTranspose: true });
  const rank = Math.min(...x.shape);
  const thin = (matrix: Matrix): Matrix => matrix.subMatrix(0, matrix.rows - 1, 0, rank - 1);
  return { u: ofMatrix(thin(u)), s: vector(diagonal.slice(0, rank)), vt: ofMatrix(thin(v).transpose()) };
}

function eigh(x: Operand): Record<string, Operand> {
  const matrix = asMatrix(x);
  if (!matrix.isSquare() || norm(combined(x, transposed(x), -1).values) > 1e-8 * (1 + norm(x.values)))
    throw new Refusal('eigh got a matrix that is not symmetric; expected one that is.');
  const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(matrix, { assumeSymmetric: true });
  return { values: vector(realEigenvalues), vectors: ofMatrix(eigenvectorMatrix) };
}

function center(x: Operand): Operand {
  const means = reduced(x, { axis: 0 }, mean).values;
  return mapped(x, (value, i) => value - means[i % means.length]!);
}

interface Operation {
  operands?: 2;
  parameters?: string[];
  run(operands: [Operand, Operand], parameters: Parameters): Operand | Record<string, Operand>;
}

const reduction = (reduce: (values: number[]) => number): Operation => ({
  parameters: ['axis'],
  run: ([x], given) => reduced(x, given, reduce),
});

const OPERATIONS: Record<string, Operation> = {
  read: { run: ([x]) => x },
  transpose: { run: ([x]) => transposed(x) },
  abs: { run: ([x]) => mapped(x, Math.abs) },
  norm: { run: ([x]) => scalar(norm(x.values)) },
  center: { run: ([x]) => center(x) },
  add: { operands: 2, run: ([a, b]) => combined(a, b, 1) },
  subtract: { operands: 2, run: ([a, b]) => combined(a, b, -1) },
  matmul: {
    operands: 2,
    parameters: ['transpose_left', 'transpose_right'],
    run: ([a, b], given) => matmul(a, b, given),
  },
  scale: { parameters: ['factor'], run: ([x], { factor }) => mapped(x, (value) => value * numberIn(factor, 'factor')) },
  slice: { parameters: ['slices'], run: ([x], given) => slice(x, given) },
  sum: reduction(sum),
  mean: reduction(mean),
  std: reduction(std),
  quantile: { parameters: ['q'], run: ([x], given) => quantile(x, given) },
  svd: { run: ([x]) => svd(x) },
  eigh: { run: ([x]) => eigh(x) },
  summary: { run: ([x]) => x },
};

export const ANALYSIS_OPERATIONS = Object.entries(OPERATIONS).map(([name, { operands = 1, parameters = [] }]) => ({
  name,
  operands,
  parameters,
}));

/** As in WSPBench, an operation ignores another's parameters, and a second operand that it doesn't need. */
const PARAMETERS = [...new Set(ANALYSIS_OPERATIONS.flatMap(({ parameters }) => parameters))];

/** The arrays that an attempt holds, by handle. */
export class Handles {
  private derived = 0;

  constructor(private readonly held: Map<string, Operand>) {}

  get names(): string[] {
    return [...this.held.keys()];
  }

  get shapes(): { name: string; shape: readonly number[] }[] {
    return [...this.held].map(([name, { shape }]) => ({ name, shape }));
  }

  keep(operand: Operand): string {
    const handle = `derived:${this.derived++}`;
    this.held.set(handle, operand);
    return handle;
  }

  analyse(name: unknown, handles: unknown, parameters: unknown): object {
    if (typeof name !== 'string' || !Object.hasOwn(OPERATIONS, name))
      throw refusal('operation', name, Object.keys(OPERATIONS).join(', '));
    const { operands: count = 1, run } = OPERATIONS[name]!;
    if (!isObject(parameters) || Object.keys(parameters).some((key) => !PARAMETERS.includes(key)))
      throw refusal('parameters_json', parameters, `an object with no key but ${PARAMETERS.join(', ')}`);
    const operands = listOf(handles, 'operands', count, 2).map((handle, i) => {
      const operand = typeof handle === 'string' && this.held.get(handle);
      if (operand) return operand;
      throw refusal(`operands[${i}]`, handle, `a handle, such as ${this.names[0]}`);
    }) as [Operand, Operand];
    const result = run(operands, parameters);
    if (!('shape' in result))
      return Object.fromEntries(Object.entries(result).map(([part, one]) => [part, this.give(one)]));
    const { shape, values } = result as Operand;
    if (name !== 'summary') return this.give({ shape, values });
    return {
      shape,
      mean: mean(values),
      std: std(values),
      norm: norm(values),
      positive_fraction: mean(values.map((value) => Number(value > 0))),
    };
  }

  private give(operand: Operand): object {
    const { shape, values } = operand;
    if (shape.some((length) => length > MAX_AXIS) || sizeOf(shape) > MAX_VALUES)
      throw new Refusal(
        `The result has the shape ${formatShape(shape)}; expected at most ${MAX_AXIS} an axis and ${MAX_VALUES} values.`,
      );
    if (!values.every(Number.isFinite)) throw new Refusal('The result has a value that is not finite.');
    return { handle: this.keep(operand), shape, values: nestedOf(operand) };
  }
}
