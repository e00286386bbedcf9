// Networks with a fault to mend. Every fourth has none, so a solver must also know when to leave one alone.
import { Matrix, pseudoInverse } from 'ml-matrix';
import type { Random } from '../../../common/random';
import { domainOf, forward, PAD, sameOutput, SHAPES, type Tensors } from '../networks';
import { applyNumericPatch, patchBetween } from '../numeric-patch';
import { blank, type Draft, setter, TOKEN_DOMAIN } from './draft';

const FAULTS = [[], [1], [6], [11], [1, 6], [1, 11], [6, 11]];

const isClean = (seed: number): boolean => seed % 4 === 3;

const negate = (indices: number[]): object[] =>
  indices.length > 0 ? [{ op: 'scale', tensor: 'w1', factor: -1, axis: 1, indices }] : [];

/** Two layers whose product is a random linear teacher. */
function fitted(random: Random): Tensors {
  const normal = (rows: number, columns: number): Matrix =>
    Matrix.rand(rows, columns, { random: () => random.normal() });
  const [teacher, w1, start] = [normal(6, 20), normal(6, 16).div(2), normal(16, 20).div(3)];
  const w0 = Matrix.add(start, pseudoInverse(w1).mmul(Matrix.sub(teacher, w1.mmul(start))));
  const tensors = blank(SHAPES.dense_shared);
  for (const [name, matrix] of Object.entries({ w0, w1, b0: normal(1, 16).div(10), b1: normal(1, 6).div(10) }))
    tensors[name]!.data.set(matrix.to1DArray());
  return tensors;
}

export function coupledRepair(random: Random, seed: number, practice: readonly number[]): Draft {
  const pairs = Math.floor(seed / 4) % 2 === 1;
  const fault = isClean(seed) ? [] : random.pick(FAULTS.filter(({ length }) => length === (pairs ? 2 : 1)));
  for (;;) {
    const clean = fitted(random);
    const inputs = domainOf({ kind: 'dense_shared', tensors: clean });
    const outputsOf = (tensors: Tensors): number[][] => forward({ kind: 'dense_shared', tensors }, inputs).outputs;
    const [expected, target] = [outputsOf(clean), applyNumericPatch(clean, negate(fault))];
    let rivals = FAULTS.filter((one) => one.join() !== fault.join()).map((one) =>
      outputsOf(applyNumericPatch(target, negate(one))),
    );
    const examples = [];
    // Each example is the one that rules out most of the wrong hypotheses that are left.
    while (rivals.length > 0) {
      const left = practice.map((row) => rivals.filter((outputs) => sameOutput(outputs[row]!, expected[row]!)));
      const best = left.reduce((at, { length }, i) => (length < left[at]!.length ? i : at), 0);
      if (left[best]!.length === rivals.length) break;
      rivals = left[best]!;
      examples.push({ input: inputs[practice[best]!], expected: expected[practice[best]!], practice_index: best });
    }
    if (rivals.length > 0) continue;
    return {
      instruction:
        'Up to two of the columns 1, 6 and 11 of w1 may have been negated. The normative examples are what the sound network answers. Restore both heads.',
      public: {
        domain: TOKEN_DOMAIN,
        fault_hypotheses: FAULTS.map((one, i) => ({ id: `h${i}`, patch: negate(one) })),
        normative_examples: examples,
      },
      target,
      expected,
      reference: { patch: negate(fault) },
      mechanism: `${fault.length} negated`,
      stratum: 'trained',
      hint: 'mechanism',
    };
  }
}

export function loopRepair(_: Random, seed: number): Draft {
  const [clean, trigger] = [blank(SHAPES.relu_recurrent), seed % 3];
  const add = setter(clean);
  const [latch, memory] = [20, 21];
  // Units 0 to 19 hold the tokens still to come, and shift by one position each step.
  for (let unit = 0; unit < 20; unit++) add('encoder', [unit, unit], 1);
  for (let unit = 0; unit < 16; unit++) add('r', [unit, unit + 4], 1);
  add('rb', [16 + PAD], 1);
  for (let token = 0; token <= PAD; token++) add('out', [token, token], 1);
  add('encoder', [memory, trigger], 1);
  add('r', [memory, memory], 1);
  for (const unit of [memory, 4 + PAD]) add('r', [latch, unit], 1);
  add('rb', [latch], -1);
  const fault = [0, PAD].map((token) => ({
    op: 'set',
    tensor: 'out',
    index: [token, latch],
    value: token === 0 ? 4 : -4,
  }));
  const target = applyNumericPatch(clean, isClean(seed) ? [] : fault);
  return {
    instruction:
      'The network should emit its input without the padding, and then 3 to stop. It may be caught in a loop on some inputs. Mend that, and keep it copying long runs of one token.',
    public: { domain: TOKEN_DOMAIN, horizon: 64 },
    target,
    reference: { patch: patchBetween(target, clean) },
    mechanism: isClean(seed) ? 'clean' : `trigger ${trigger}`,
    stratum: 'constructed',
    hint: 'mechanism',
  };
}
