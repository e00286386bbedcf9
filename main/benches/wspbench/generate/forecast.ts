// An attention network that computes two declared programs, and patches whose effects are to be forecast.
import { Matrix, solve } from 'ml-matrix';
import type { Random } from '../../../common/random';
import { changeRates } from '../grade';
import { domainOf, SHAPES, type Tensors } from '../networks';
import { blank, type Draft, setter, TOKEN_DOMAIN } from './draft';

const WIDTH = 12;
const HINGES = 16;
/** The dimensions beside each head's code: a position's weight, and the mark of the query's token. */
const [KEY, QUERY] = [2, 3];

interface Declared {
  op: 'weighted';
  codes: number[];
  positions: number[];
  readout: { op: 'mod'; modulus: 3; offset: number } | { op: 'threshold'; cuts: number[] };
}

const classOf = ({ readout }: Declared, sum: number): number =>
  readout.op === 'mod' ? (sum + readout.offset) % 3 : readout.cuts.filter((cut) => sum >= cut).length;

function build(programs: Declared[], random: Random, isTrained: boolean): Tensors {
  const tensors = blank(SHAPES.attention_pool);
  const add = setter(tensors);
  const { positions } = programs[0]!;
  // Each position gets attention in proportion to its weight, so the pooled code is the weighted sum over their total.
  positions.forEach((weight, j) => add('p', [j, KEY], Math.log(weight)));
  add('e', [4, QUERY], 1);
  add('q', [0, QUERY], Math.sqrt(WIDTH));
  add('k', [0, KEY], 1);
  const units = random.shuffle([...Array(2 * HINGES).keys()]);
  programs.forEach((program, head) => {
    program.codes.forEach((code, token) => add('e', [token, head], code));
    add('v', [head, head], 1);
    add(
      'o',
      [head, head],
      positions.reduce((total, weight) => total + weight),
    );
    // As many hinges as sums, each starting before its own, can give every sum its class.
    const sums = [...Array(HINGES).keys()];
    const hinges = sums.map((sum) => sum - 1 + (isTrained ? 0.2 * (random.next() - 0.8) : 0));
    const features = new Matrix(sums.map((sum) => hinges.map((hinge) => Math.max(0, sum - hinge))));
    const fitted = solve(
      features,
      new Matrix(sums.map((sum) => [0, 1, 2].map((one) => Number(classOf(program, sum) === one)))),
    );
    hinges.forEach((hinge, i) => {
      const [unit, scale] = [units[head * HINGES + i]!, 0.5 + 1.5 * random.next()];
      add('w0', [unit, head], scale);
      add('b0', [unit], -scale * hinge);
      for (const one of [0, 1, 2]) add('w1', [3 * head + one, unit], fitted.get(i, one) / scale);
    });
  });
  return tensors;
}

export function causalForecast(random: Random, seed: number): Draft {
  const positions = random.shuffle([1, 1, 1, random.integer(1, 2), 2]);
  const programs = [0, 1].map((): Declared => {
    const low = random.integer(3, 5);
    return {
      op: 'weighted',
      codes: random.shuffle([0, 1, 2]),
      positions,
      readout:
        random.next() < 0.5
          ? { op: 'mod', modulus: 3, offset: random.integer(0, 2) }
          : { op: 'threshold', cuts: [low, low + random.integer(2, 3)] },
    };
  });
  const isTrained = seed % 2 === 1;
  const target = { kind: 'attention_pool' as const, tensors: build(programs, random, isTrained) };
  const scale = (tensor: string, factor: number) => ({ op: 'scale', tensor, factor });
  const silence = (head: number) => ({
    op: 'zero',
    tensor: 'w1',
    axis: 0,
    indices: [0, 1, 2].map((one) => 3 * head + one),
  });
  // These put no sum on the border between two classes, where rounding would decide.
  const factor = (): number => random.pick([0.57, 0.67, 0.73, 0.81, 1.19, 1.27]);
  const head = random.integer(0, 1);
  const forecasts = random.shuffle([
    [scale('q', random.pick([0, 1]))],
    [scale('o', factor())],
    [silence(head)],
    [scale('v', factor()), silence(1 - head)],
  ]);
  const named = (letter: string, patches: object[][]) => patches.map((patch, i) => ({ id: `${letter}${i}`, patch }));
  const inputs = domainOf(target);
  const effects = named('f', forecasts).map(({ id, patch }) => [id, changeRates({ target }, patch, inputs)]);
  return {
    instruction:
      'For each forecast intervention and each head, give the share of all 363 inputs whose class it changes, to within 0.01. Answer {effects: {id: [head 0, head 1]}}. A declared program sums codes[token] × positions[j], where padding adds 0. mod gives (sum + offset) mod 3, and threshold counts the cuts that the sum reaches.',
    public: {
      domain: TOKEN_DOMAIN,
      answer_schema: { type: 'effects', absolute_tolerance: 0.01 },
      declared_programs: programs,
      practice_interventions: named('p', [[scale('q', 0.9)], [scale('v', 0.53)], [silence(1 - head)]]),
      forecast_interventions: named('f', forecasts),
    },
    target: target.tensors,
    reference: { effects: Object.fromEntries(effects) },
    mechanism: JSON.stringify(programs),
    stratum: isTrained ? 'trained' : 'constructed',
    hint: 'neutral',
  };
}
