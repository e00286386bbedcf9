import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { circuitReport, estimate } from '../../main/benches/wspbench/report';
import { Attempt } from '../../main/benches/wspbench/access/attempt';
import { addTurn, newRecord } from '../../main/benches/wspbench/access/record';
import { generateTask } from '../../main/benches/wspbench/generate';
import { FAMILY_IDS } from '../../main/benches/wspbench/task';
import { lacksPython, PYTHON } from '../support/python';

const [rule, edit, synthesis, forecast, coupled, loop] = FAMILY_IDS.map((family) => generateTask(family, 1));
const range = (count, from = 0) => Array.from({ length: count }, (_, i) => from + i);
const turn = (name, request, more) => ({
  text: '',
  seconds: 1,
  calls: [{ id: 'c', name, arguments: JSON.stringify(request) }],
  ...more,
});
const reply = (answer) => ({ text: JSON.stringify(answer), seconds: 1, calls: [] });
const analysis = (operation, operands, parameters = {}) =>
  turn('analysis', { operation, operands, parameters_json: JSON.stringify(parameters) });
const practice = (indices, patch, more) =>
  turn('practice', { indices, patch_json: patch && JSON.stringify(patch), ...more });
const commit = (answer) => turn('commit', { submission_json: JSON.stringify(answer) });
const bias = (value) => [{ op: 'set', tensor: 'bias', index: [0], value }];

function play(task, condition, turns, view = 'full') {
  const attempt = new Attempt({ task, view }, condition);
  const results = turns.map((one) => attempt.take(one));
  return { ...attempt, results };
}

test.each([
  [rule, 'A', [analysis('read', ['target:w0'])], /Condition A has no tool "analysis"/],
  [rule, 'B', [practice([0])], /Condition B has no tool "practice"/],
  [rule, 'B', range(13).map(() => analysis('norm', ['target:b0'])), /1 of analysis_calls, and 0 are left/],
  [rule, 'B', [analysis('read', [[1, 2]])], /expected a handle/],
  [rule, 'B', [analysis('read', ['before:w0'])], /expected a handle/],
  [rule, 'B', [analysis('read', ['target:w0'], { axes: 0 })], /no key but/],
  [rule, 'B', [analysis('eigh', ['target:w1'])], /not symmetric/],
  [synthesis, 'B', [commit({ patch: [1] })], /patch\[0\]\.op/],
  [rule, 'B', [{ ...commit({}), calls: [...commit({}).calls, ...commit({}).calls] }], /2 tool calls in one turn/],
  [synthesis, 'B', [analysis('matmul', ['spec:inputs:0', 'spec:inputs:1'], { transpose_right: true })], /\[128, 128\]/],
  [rule, 'C', [practice([0, 0])], /repeats/],
  [rule, 'C', [practice([256])], /0 to 255/],
  [rule, 'C', [practice([0], bias(1))], /takes no patch/],
  [rule, 'C', [practice(range(30)), practice(range(3))], /from 30 to 33; expected a request to stop at 32/],
  [rule, 'C', [practice(range(32)), practice(range(96)), practice([0])], /0 are left/],
  [forecast, 'C', [practice([0])], /intervention_id is missing/],
  [forecast, 'C', [practice([0], null, { intervention_id: 'f0' })], /expected p0 or p1 or p2/],
  [forecast, 'C', [practice(range(17), null, { intervention_id: 'p0' })], /from 0 to 34/],
  [
    synthesis,
    'C',
    [commit(synthesis.reference), ...range(9, 1).map((value) => practice([0], bias(value)))],
    /candidate_patches/,
  ],
  [loop, 'C', [practice(range(5))], /episodes from 0 to 5/],
])('a refused call ends the attempt with no credit: %#', (task, condition, turns, reason) =>
  expect(play(task, condition, turns).outcome).toMatchObject({
    status: 'protocol_violation',
    success: false,
    metrics: {},
    reason: expect.stringMatching(reason),
  }),
);

test('a loop is played only under C, and an attempt ends once', () => {
  expect(() => play(loop, 'A', [])).toThrow(/expected C/);
  expect(() => play(rule, 'A', [reply({}), reply({})])).toThrow(/has ended/);
});

test.each([
  ['model_turns', range(15).map(() => commit(rule.reference))],
  ['wall_seconds', [{ ...reply({}), seconds: 900 }]],
  ['input_tokens', [{ ...reply({}), input_tokens: 160_001 }]],
])('when %s run out, the committed answer counts only in the curve', (stop, turns) =>
  expect(play(rule, 'C', [commit(rule.reference), ...turns]).outcome).toMatchObject({
    stop,
    status: 'invalid',
    budget_curve: range(3).map(() => ({ success: true })),
  }),
);

test('what WSPBench lets pass is no violation', () =>
  expect(
    play(rule, 'B', [
      commit({}),
      analysis('read', ['target:w0', 'target:w1'], { axis: 0 }),
      { ...reply({}), text: `\`\`\`json${JSON.stringify(rule.reference)}\`\`\`` },
    ]).outcome.success,
  ).toBe(true));

test('a patch that is tried counts from before its inputs, and a malformed reply leaves it in the curve', () => {
  const { outcome } = play(loop, 'C', [practice([0], loop.reference.patch), reply('Done')]);
  expect([outcome.status, ...outcome.budget_curve.map(({ success }) => success)]).toEqual([
    'invalid',
    true,
    true,
    true,
  ]);
});

test('practice shows the network, charges each meter, and leaves a budget curve', () => {
  const { results, counters, outcome } = play(synthesis, 'C', [
    practice(range(30), []),
    practice(range(2), bias(-1), { observation: 'activations' }),
    analysis('sum', ['derived:3']),
    practice([5], bias(-1)),
    practice([5], synthesis.reference.patch),
    turn('submit', { submission_json: JSON.stringify(synthesis.reference) }),
  ]);
  const rows = synthesis.split.practice.slice(0, 30);
  expect(results[0]).toMatchObject({
    inputs: rows.map((row) => synthesis.inputs[row]),
    expected: rows.map((row) => synthesis.expected[row]),
  });
  expect([results[0].activations, results[1].outputs, results[1].activation_handles.hidden3]).toEqual([
    undefined,
    [[1], [1]],
    'derived:3',
  ]);
  expect(counters).toMatchObject({
    example_evaluations: 34,
    candidate_patches: 2,
    activation_scalars: 272,
    analysis_calls: 1,
    model_turns: 6,
  });
  expect(outcome.budget_curve.map(({ level, status, success }) => [level, status, success])).toEqual([
    [0, 'scored', false],
    [32, 'scored', false],
    [128, 'scored', true],
  ]);
  expect(JSON.stringify(results)).not.toMatch(/success|accuracy/);
});

test('practice in the other families', () => {
  const first = (task, ...args) => play(task, 'C', [practice(...args)]).results[0];
  const before = first(edit, range(32), null, { checkpoint: 'before' });
  expect([before.outputs, before.expected]).toEqual([
    edit.split.practice.slice(0, 32).map((row) => edit.outputs.before[row]),
    undefined,
  ]);
  const { change_rates: rates, accounting } = first(forecast, range(16), null, { intervention_id: 'p2' });
  expect([rates.filter((rate) => rate > 0).length, accounting.example_evaluations]).toEqual([1, 32]);
  const stuck = loop.split.practice.findIndex((row) => loop.inputs[row][0] === 1);
  expect(first(loop, [stuck], null, { observation: 'activations' })).toMatchObject({
    completed: [false],
    steps: [64],
    accounting: { episodes: 1, activation_scalars: 64 * 24 },
  });
  expect(first(loop, [stuck], loop.reference.patch).correct).toEqual([true]);
});

test('analysis sees only the weights that are shown', () =>
  expect(
    ['full', 'masked'].map((view) => play(rule, 'B', [analysis('norm', ['target:w1'])], view).results[0].values > 0),
  ).toEqual([true, false]));

test.skipIf(lacksPython('numpy'))("analysis gives NumPy's values", () => {
  const [w0, w1, b0] = ['w0', 'w1', 'b0'].map((name) => `target:${name}`);
  const cases = [
    [analysis('matmul', [w1, w1], { transpose_right: true }), 'w1 @ w1.T'],
    [analysis('eigh', ['derived:0']), 'np.linalg.eigh(w1 @ w1.T)[0]'],
    [analysis('svd', [w0]), 'np.linalg.svd(w0)[1]'],
    [analysis('matmul', [w1, b0]), 'w1 @ b0'],
    [analysis('center', [w1]), 'w1 - w1.mean(0)'],
    [analysis('std', [w0], { axis: 1 }), 'w0.std(1)'],
    [analysis('mean', [w0], { axis: 0 }), 'w0.mean(0)'],
    [analysis('quantile', [w0], { q: 0.3 }), 'np.quantile(w0, 0.3)'],
    [
      analysis('slice', [w0], {
        slices: [
          [2, 4],
          [1, 4],
        ],
      }),
      'w0[2:4, 1:4]',
    ],
    [analysis('slice', [b0], { slices: [[3, 5]] }), 'b0[3:5]'],
    [analysis('scale', [b0], { factor: -0.5 }), '-0.5 * b0'],
    [analysis('transpose', [w1]), 'w1.T'],
  ];
  const { results } = play(
    coupled,
    'B',
    cases.map(([one]) => one),
  );
  const tensors = Object.entries(coupled.target.tensors).map(
    ([name, { shape, data }]) => `${name} = np.reshape([${data}], [${shape}])`,
  );
  const code = `import json, numpy as np\n${tensors.join('\n')}\nprint(json.dumps([np.asarray(x).tolist() for x in [${cases.map(([, text]) => text)}]]))`;
  const close = (value) => expect.closeTo(value, 9);
  const near = (value) => (Array.isArray(value) ? value.map(near) : close(value));
  const ours = results.map((result) => (result.handle ? result : (result.s ?? result.values)).values);
  expect(ours).toEqual(near(JSON.parse(execFileSync(PYTHON, ['-c', code], { encoding: 'utf8' }))));
});

describe('a report', () => {
  test('averages attempts, then problems, then mechanisms', () => {
    const values = [
      ['m', 'a', 1],
      ['m', 'a', 1],
      ['m', 'a', 0],
      ['m', 'b', 0],
      ['n', 'c', 1],
    ].map(([mechanism_family_id, parent_problem_id, value]) => ({
      task: { mechanism_family_id, parent_problem_id },
      value,
    }));
    expect(estimate(values)).toEqual({
      mean: (1 / 3 + 1) / 2,
      clusters: 2,
      interval: [1 / 3, 1],
      zero_width: false,
      bound: [0, 1],
    });
    const many = estimate(range(50).map((i) => ({ task: { mechanism_family_id: `m${i}` }, value: 1 })));
    expect([many.zero_width, many.bound]).toEqual([true, [1 - Math.sqrt(Math.log(40) / 100), 1]]);
  });

  test('counts an invalid answer as 0, leaves out a failure, and pairs only matched attempts', () => {
    const made = (condition, attempt, answer) => {
      const viewed = { task: synthesis, view: 'full' };
      const record = newRecord(viewed, 'm', condition, attempt);
      if (answer) addTurn(record, new Attempt(viewed, condition), reply(answer));
      return record;
    };
    const { groups, differences } = circuitReport([
      made('A', 1, {}),
      made('A', 2),
      made('B', 1, synthesis.reference),
      made('B', 2, { patch: [] }),
    ]);
    const control = groups[0].no_edit;
    expect(groups).toMatchObject([
      { condition: 'A', attempts: 1, unfinished: 1, invalid: 1, score: { mean: 0 } },
      { condition: 'B', exact: { mean: 0.5 }, score: { mean: (1 + control) / 2 }, affected_accuracy: 0.5 },
    ]);
    expect(differences).toMatchObject([{ contrast: 'B−A', pairs: 1, exact: { mean: 1, bound: [-1, 1] } }]);
    const repeated = [made('A', 1, {}), made('B', 1, {}), made('B', 1, {})];
    expect(circuitReport(repeated).differences[0].pairs).toBe(1);
  });
});
