// The backward pass of any graph, as more values of that graph.
import {
  add,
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
  multiply: (dy, _, a, b) => [multiply(dy, b), sumDown(multiply(dy, a), b.shape.length)],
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
  reshape: (dy, _, x) => [reshape(dy, ...(x.shape.slice(1) as number[]))],
  slice: (dy, { start }, x) => [pad(dy, start, widthOf(x))],
  rotate: (dy, { isInverse }) => [rotate(dy, !isInverse)],
  history: (dy) => [newest(dy)],
  match: (dy, { scale }, x, past) => [
    multiply(mix(dy, past, x.shape[1] as number), scale),
    spread(dy, multiply(x, scale)),
  ],
  softmax: (dy, y) => [multiply(subtract(dy, sumAcross(multiply(dy, y))), y)],
  mix: (dy, _, weights, past) => [match(dy, past, 1), spread(weights, dy)],
};

/**
 * The gradient of every value that `y` is computed from, given that of `y`. Only those that are lowered cost anything.
 * With `direct`, the `held` values and the scale of each norm count as constants.
 */
export function gradientsOf(y: Value, dy: Value, direct?: { held: readonly (Value | undefined)[] }): Map<Value, Value> {
  const inputsOf = (value: Value): readonly Value[] => (direct?.held.includes(value) ? [] : value.inputs);
  // Each comes after its inputs.
  const order = new Set<Value>();
  const visit = (value: Value): void => {
    if (order.has(value)) return;
    inputsOf(value).forEach(visit);
    order.add(value);
  };
  visit(y);

  const gradients = new Map([[y, dy]]);
  for (const value of [...order].toReversed()) {
    const rule = RULES[value.op as Operation['op']] as Rule<Value['op']>;
    const [own, inputs] = [gradients.get(value)!, value.inputs];
    const shares =
      direct && value.op === 'norm' ? normRule(own, value, inputs[0]!, inputs[1]!, true) : rule(own, value, ...inputs);
    inputsOf(value).forEach((input, i) => {
      const earlier = gradients.get(input);
      gradients.set(input, earlier ? add(earlier, shares[i]!) : shares[i]!);
    });
  }
  return gradients;
}
