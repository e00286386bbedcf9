// How long it takes to check an answer on all 1,024 inputs, from its text.
import { expect, test } from 'vitest';
import { Random } from '../../main/common/random';
import { generateTask } from '../../main/benches/wspbench/generate';
import { grade } from '../../main/benches/wspbench/grade';
import { toNested } from '../../main/tensor/array';

const [rule, edit, synthesis] = ['rule_recovery', 'edit_effects', 'compositional_synthesis'].map((family) =>
  generateTask(family, 1),
);
const random = new Random('dense');
const dense = Object.entries(synthesis.target.tensors).map(([tensor, { shape, data }]) => ({
  op: 'replace',
  tensor,
  values: toNested({ shape, data: data.map(() => random.normal()) }),
}));

test.each([
  ['a program', rule, rule.reference],
  ['two programs', edit, edit.reference],
  ['a circuit', synthesis, synthesis.reference],
  ['a circuit with all 4,049 weights set', synthesis, { patch: dense }],
])('%s', (name, task, answer) => {
  const text = JSON.stringify(answer);
  const times = Array.from({ length: 51 }, () => {
    const start = performance.now();
    expect(grade(task, text).status).toBe('scored');
    return performance.now() - start;
  });
  console.log(name, { firstMs: times[0].toFixed(1), medianMs: times.toSorted((a, b) => a - b)[25].toFixed(1) });
});
