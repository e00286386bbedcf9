// The backward pass of any graph, as more values of that graph.
import {
  add,
  backOnHost,
  erf,
  exp,
  linear,
  match,
  mix,
  multiply,
  newest,
  type Operation,
  outer,
  pad,
  reshape,
  rotate,
  rsqrt,
  sigmoid,
  spread,
  subtract,
  sumAcross,
  sumDown,
  type Value,
  widthOf,
} from './operations';

/** From the gradient `dy` of a value `y`, the gradient of each of its inputs. */
type Rule<Op> = (dy: Value, y: Value & { op: Op }, ...inputs: Value[]) => Value[];

const mean = (x: Value): Value => multiply(sumAcross(x), 1 / widthOf(x));

/** The slope of x × sigmoid(u), where `slope` is that of u. */
function gatedSlope(x: Value, u: Value, slope: Value | number): Value {
  const gate = sigmoid(u);
  return add(multiply(multiply(subtract(gate, multiply(gate, gate)), x), slope), gate);
}

function normRule(
  dy: Value,
  { epsilon, isCentred }: Value & { op: 'norm' },
  x: Value,
  gain: Value,
  holdsScale: boolean,
): Value[] {
  const centre = (value: Value): Value => (isCentred ? subtract(value, mean(value)) : value);
  const centred = centre(x);
  const factor = rsqrt(add(mean(multiply(centred, centred)), epsilon));
  const [normed, dNormed] = [multiply(centred, factor), multiply(dy, gain)];
  const turned = holdsScale
    ? centre(dNormed)
    : subtract(centre(dNormed), multiply(normed, mean(multiply(dNormed, normed))));
  return [multiply(turned, factor), sumDown(multiply(dy, normed), 1), sumDown(dy, 1)];
}

const [GELU_LINEAR, GELU_CUBIC] = [2 * Math.sqrt(2 / Math.PI), 2 * Math.sqrt(2 / Math.PI) * 0.044715];

const RULES: { [Op in Operation['op']]: Rule<Op> } = {
  input: () => [],
  weight: () => [],
  number: () => [],
  add: (dy, _y, _a, b) => [dy, sumDown(dy, b.shape.length)],
  multiply(dy, _, a, b) {
    const repeated = sumDown(multiply(dy, a), b.shape.length);
    return [multiply(dy, b), widthOf(b) === 1 ? sumAcross(repeated) : repeated];
  },
  linear: (dy, { transposed }, x, matrix) => [
    linear(dy, matrix, !transposed),
    transposed ? outer(x, dy) : outer(dy, x),
  ],
  norm: (dy, y, x, gain) => normRule(dy, y, x, gain, false),
  silu: (dy, _, x) => [multiply(dy, gatedSlope(x, x, 1))],
  gelu(dy, _, x) {
    // ½ (1 + tanh(u / 2)) is sigmoid(u).
    const square = multiply(x, x);
    const u = multiply(add(multiply(square, GELU_CUBIC), GELU_LINEAR), x);
    return [multiply(dy, gatedSlope(x, u, add(multiply(square, 3 * GELU_CUBIC), GELU_LINEAR)))];
  },
  exactGelu(dy, _, x) {
    const density = multiply(exp(multiply(multiply(x, x), -0.5)), 1 / Math.sqrt(2 * Math.PI));
    return [multiply(dy, add(multiply(add(erf(multiply(x, Math.SQRT1_2)), 1), 0.5), multiply(density, x)))];
  },
  sigmoid: (dy, y) => [multiply(dy, subtract(y, multiply(y, y)))],
  cap: (dy, y) => [multiply(dy, add(multiply(multiply(y, y), -(y.limit ** -2)), 1))],
  call: (dy, _, ...operands) => backOnHost(dy, operands),
  result: (dy) => [dy],
  reshape: (dy, _, x) => [reshape(dy, ...(x.shape.slice(1) as number[]))],
  slice: (dy, { start }, x) => [pad(dy, start, widthOf(x))],
  rotate: (dy, { turned, isInverse }) => [rotate(dy, turned, !isInverse)],
  history: (dy) => [newest(dy)],
  match: (dy, { scale }, x, past) => [
    multiply(mix(dy, past, x.shape[1] as number), scale),
    spread(dy, multiply(x, scale)),
  ],
  softmax: (dy, y) => [multiply(subtract(dy, sumAcross(multiply(dy, y))), y)],
  mix: (dy, _, weights, past) => [match(dy, past, 1), spread(weights, dy)],
};

/** Where a norm's scale and a cap's squeeze count as constants. */
const DIRECT_RULES: Partial<typeof RULES> = {
  norm: (dy, y, x, gain) => normRule(dy, y, x, gain, true),
  cap(dy, y, x) {
    // y / x, which is 1 at 0.
    const root = rsqrt(add(multiply(x, x), 1e-12));
    return [multiply(dy, multiply(add(multiply(y, x), 1e-12), multiply(root, root)))];
  },
};

/**
 * The gradient of every value that `y` is computed from. `given` has that of `y`, and what else is known to add to any other's.
 * Only those that are lowered cost anything. With `direct`, the `held` values count as constants too.
 */
export function gradientsOf(
  y: Value,
  given: Iterable<[Value, Value]>,
  direct?: { held: readonly (Value | undefined)[] },
): Map<Value, Value> {
  const inputsOf = (value: Value): readonly Value[] => (direct?.held.includes(value) ? [] : value.inputs);
  // Each comes after its inputs.
  const order = new Set<Value>();
  const visit = (value: Value): void => {
    if (order.has(value)) return;
    inputsOf(value).forEach(visit);
    order.add(value);
  };
  visit(y);

  const gradients = new Map(given);
  for (const value of [...order].toReversed()) {
    const op = value.op as Operation['op'];
    const rule = ((direct && DIRECT_RULES[op]) ?? RULES[op]) as Rule<Value['op']>;
    const shares = rule(gradients.get(value)!, value, ...value.inputs);
    inputsOf(value).forEach((input, i) => {
      const earlier = gradients.get(input);
      gradients.set(input, earlier ? add(earlier, shares[i]!) : shares[i]!);
    });
  }
  return gradients;
}
