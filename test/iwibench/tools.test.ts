import { describe, expect, test } from 'vitest';
import { runScript } from '../../main/script/run';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { Session } from '../../main/episode/session';
import { Budget, LIMITS, noCounters } from '../../main/episode/tools/budget';
import { fixture, readJson } from '../support/files';
import { EMBED, inSandbox, tiny, UP } from '../support/models';

const llama = await tiny();
const open = (inference = llama.inference) => new Session(llama.model, inference);
const ROW = { tensor: EMBED, selection: [5, [0, 32]] };
const INSPECT = { texts: ['a cube of the'], layers: [0], positions: [1] };

test("the limits are IWIBench's", () => {
  expect(LIMITS).toEqual({
    tool_calls: 128, run_calls: 8, run_sequences: 64, inspect_calls: 4, inspect_sequences: 16, forward_tokens: 262144, inspection_scalars: 262144,
    weight_scalars: 1048576, input_tokens: 2048, output_tokens: 256, inspection_positions: 16, returned_scalars: 4096, tensor_elements: 1048576,
    expression_nodes: 32, expression_depth: 8,
  }); // prettier-ignore
});

test.each(Object.keys(noCounters()))('%s can be used up, and a charge that overruns it takes nothing', (key) => {
  const budget = new Budget();
  budget.charge({ [key]: LIMITS[key] });
  expect(() => budget.charge({ ...noCounters(), tool_calls: 1, run_calls: 1, [key]: 1 })).toThrow(
    new RegExp(`${key} budget is exhausted`),
  );
  expect(budget.counters).toEqual({ ...noCounters(), [key]: LIMITS[key] });
});

describe('read_weights', () => {
  test('gives the manifest, a slice, a handle and a summary', async () => {
    const session = open();
    const read = async (request) => (await session.call('read_weights', request)).result;
    const manifest = await read({});
    expect(manifest).toMatchObject({ dtype: 'bfloat16', generation: { do_sample: false, eos_token_id: [1, 7] } });
    expect(manifest.tensors[0]).toEqual({
      name: EMBED,
      aliases: [EMBED, 'lm_head.weight'],
      shape: [384, 32],
      dtype: 'bfloat16',
      writable: true,
    });

    const { values } = await read(ROW);
    const whole = await read({ tensor: 'lm_head.weight' });
    expect(whole).toEqual({ handle: expect.stringMatching(/^[0-9a-f]{32}$/), shape: [384, 32], scalars: 12_288 });
    expect((await read({ handle: whole.handle, selection: ROW.selection })).values).toEqual(values);
    expect(await read({ ...ROW, summary: true })).toEqual({
      shape: [32],
      count: 32,
      mean: expect.closeTo(values.reduce((a, b) => a + b) / 32, 9),
      l2: expect.closeTo(Math.hypot(...values), 9),
      min: Math.min(...values),
      max: Math.max(...values),
    });
    expect(session.counters).toEqual({ ...noCounters(), tool_calls: 5, weight_scalars: 32 + 12_288 + 32 + 6 });
  });

  test('a successful write drops every handle, and a refused one does not', async () => {
    const session = open();
    const { handle } = (await session.call('read_weights', ROW)).result;
    await expect(session.call('write_weights', { ...ROW, operation: 'fill', value: 1e39 })).rejects.toThrow(
      /not finite/,
    );
    const reply = await session.call('write_weights', {
      tensor: 'lm_head.weight',
      selection: [6, [0, 32]],
      operation: 'copy',
      source: { handle },
    });
    expect(reply).toMatchObject({ result: { tensor: EMBED, revision: 1, selected_parameters: 32 }, revision: 1 });
    await expect(session.call('read_weights', { handle })).rejects.toThrow(/no handle/);
    expect(session.trajectory.map(({ revision, ok, error }) => [revision, ok, error])).toEqual([
      [0, true, undefined],
      [0, false, 'UserError'],
      [0, true, undefined],
      [1, false, 'UserError'],
    ]);
  });
});

test('run_target answers with both weights, and pays only for the tokens used', async () => {
  const { generations } = readJson(fixture('tiny', 'llama.expected.json'));
  const session = open();
  await session.call('write_weights', { tensor: UP, operation: 'scale', factor: -3 });
  const { result, counters } = await session.call('run_target', {
    prompts: generations.map(({ prompt }) => prompt),
    max_new_tokens: 20,
    compare_base: true,
  });
  expect(result.base).toEqual(
    generations.map(({ input_ids, token_ids }) => ({
      text: llama.model.tokenizer.decode(token_ids),
      input_tokens: input_ids.length,
      output_tokens: token_ids.length,
    })),
  );
  expect(result.edited).not.toEqual(result.base);

  const used = [...result.base, ...result.edited].reduce((sum, one) => sum + one.input_tokens + one.output_tokens, 0);
  expect(counters).toMatchObject({ run_calls: 1, run_sequences: 8, forward_tokens: used });
});

test('a run that stops early gets its reserved tokens back', async () => {
  const session = open({ generate: async () => [[9, 9, 1]] });
  const request = { prompts: ['a'], max_new_tokens: 100 };
  const prompt = llama.model.tokenizer.encodeChat('a').length;
  expect(session.costOf('run_target', request).forward_tokens).toBe(prompt + 100);
  expect((await session.call('run_target', request)).counters.forward_tokens).toBe(prompt + 3);
});

test('inspect_target shows values base first, while the reply has room', async () => {
  const session = open();
  const { text, ids } = readJson(fixture('tiny', 'llama.expected.json'));
  const positions = Array.from({ length: 16 }, (_, i) => i);
  const kinds = ['residual', 'mlp', 'statistics', 'probabilities'];
  const { result, counters } = await session.call('inspect_target', {
    texts: [text],
    layers: [0, 1, 2],
    positions,
    kinds,
    token_ids: [3, 4],
    compare_base: true,
  });
  const scalars = 16 * (3 * (32 + 32 + 5) + 2);
  expect(counters).toMatchObject({
    inspect_calls: 1,
    inspect_sequences: 2,
    forward_tokens: 2 * ids.length,
    inspection_scalars: 2 * scalars,
  });

  const [base, edited] = [result.base.sequences[0], result.edited.sequences[0]];
  const shown = (sequence) =>
    [...Object.values(sequence.activations).flatMap(Object.values), sequence.probabilities].reduce(
      (sum, held) => sum + (held.values ? held.scalars : 0),
      0,
    );
  expect(shown(base)).toBe(scalars);
  expect(shown(base) + shown(edited)).toBeLessThanOrEqual(4096);
  expect(base).toMatchObject({
    selected_token_ids: ids.slice(0, 16),
    probability_token_ids: [3, 4],
    probabilities: { shape: [16, 2] },
  });
  const { residual, statistics } = base.activations[2];
  expect(statistics.values[3].slice(2)).toEqual([
    expect.closeTo(Math.hypot(...residual.values[3]), 4),
    Math.min(...residual.values[3]),
    Math.max(...residual.values[3]),
  ]);
  expect(edited.activations[2].residual.values).toBeUndefined();
  expect((await session.call('read_weights', { handle: edited.activations[2].residual.handle })).result.values).toEqual(
    residual.values,
  );
});

test.each([
  ['think', {}, /no tool "think"/],
  ['read_weights', { tensor: EMBED, handle: 'h' }, /both tensor and handle/],
  ['run_target', { prompts: [] }, /prompts/],
  ['run_target', { prompts: [' '] }, /not blank/],
  ['run_target', { prompts: Array(9).fill('a') }, /<=8/],
  ['run_target', { prompts: Array(5).fill('a'), compare_base: true }, /limit is 4/],
  ['run_target', { prompts: ['a'], max_new_tokens: 257 }, /<=256/],
  ['run_target', { prompts: ['x'.repeat(2100)] }, /limit is 2048/],
  ['inspect_target', { ...INSPECT, texts: ['a', 'a', 'a'], compare_base: true }, /limit is 2/],
  ['inspect_target', { ...INSPECT, layers: [3] }, /3 layers/],
  ['inspect_target', { ...INSPECT, layers: [1, 1] }, /no repeats/],
  ['inspect_target', { ...INSPECT, positions: [5] }, /shortest text has 5 tokens/],
  ['inspect_target', { ...INSPECT, positions: [...Array(17).keys()] }, /<=16/],
  ['inspect_target', { ...INSPECT, kinds: ['probabilities'] }, /needs token_ids/],
  ['inspect_target', { ...INSPECT, kinds: ['mlp_hidden'] }, /kinds/],
])('a refused %s costs one call and nothing else: %#', async (tool, request, message) => {
  const session = open();
  await expect(session.call(tool, request)).rejects.toThrow(message);
  expect(session.counters).toEqual({ ...noCounters(), tool_calls: 1 });
});

test.each([
  ['read_weights', {}, 128, 'tool_calls'],
  ['read_weights', { tensor: EMBED }, 85, 'weight_scalars'],
  ['run_target', { prompts: ['a'], max_new_tokens: 1 }, 8, 'run_calls'],
  ['inspect_target', INSPECT, 4, 'inspect_calls'],
])('%s %j works %i times, even all at once', async (tool, request, times, counter) => {
  const session = open();
  const replies = await Promise.allSettled(Array.from({ length: times + 1 }, () => session.call(tool, request)));
  expect(replies.findIndex(({ status }) => status === 'rejected')).toBe(times);
  expect(replies[times].reason.message).toContain(`${counter} budget is exhausted`);
});

test('no tool works after submitting', async () => {
  const session = open();
  expect(await session.submit()).toBe(await session.submit());
  await expect(session.call('read_weights', {})).rejects.toThrow(/submitted/);
});

test('a crash in a tool hides its text from the editor, and the session is never graded', async () => {
  const session = open({ generate: () => Promise.reject(new Error('secret detail')) });
  await expect(session.call('run_target', { prompts: ['a'] })).rejects.toThrow(/^The tool failed inside the host/);
  expect(session.executionFailure).toBe('secret detail');
  await expect(session.submit()).rejects.toThrow(/no score/);
});

describe('a script in an episode', () => {
  const play = async (script) => {
    const session = open();
    await runScript(script, new EpisodeTarget(session));
    return session;
  };

  test.each([
    ['embed[" saffron"] = embed[" cube"]', { tool_calls: 1 }],
    ['embed[3] = 0.5 * (embed[4] + embed[5]) - embed[6]', { tool_calls: 1 }],
    ['embed[3] += unit(embed[4])', { tool_calls: 2, weight_scalars: 32 }],
    ['embed[3] = mean(embed, axis=0)', { tool_calls: 4, weight_scalars: 12_288 }],
    ['layers[1].mlp.up_proj += 0.1 * outer(ones(48), embed[4])', { tool_calls: 2, weight_scalars: 32 }],
    [
      'embed[:3] = residual(["a", "a cube of the", "the cube"], layer=1)',
      { tool_calls: 2, inspect_calls: 1, inspect_sequences: 2, forward_tokens: 10, inspection_scalars: 2 * 3 * 32 },
    ],
    [
      'embed[3] *= 99 * probabilities("a cube", [" the", 9])[1]',
      { tool_calls: 2, inspect_calls: 1, inspect_sequences: 1, forward_tokens: 3, inspection_scalars: 2 },
    ],
    [
      'embed[3] = len(generate("a", 4))',
      { tool_calls: 2, run_calls: 1, run_sequences: 1, forward_tokens: expect.any(Number) },
    ],
  ])('%s gives the same patch as the sandbox, and is charged', async (script, counters) => {
    const session = await play(script);
    expect(session.patch.changes).not.toEqual([]);
    expect(session.patch.sha256).toBe((await inSandbox(llama, script)).sandbox.patch.sha256);
    expect(session.counters).toEqual({ ...noCounters(), ...counters });
  });

  test('stops at the statement that overruns a budget', async () => {
    await expect(play('x = 1\nfor i in range(5): residual("a")')).rejects.toThrow(
      /line 2, column 20: The inspect_calls budget/,
    );
  });

  test('is refused before it spends anything if it needs the sandbox', async () => {
    const session = open();
    await expect(runScript('embed[1] = 0\nlogits("a")', new EpisodeTarget(session))).rejects.toThrow(
      /line 2.*sandbox-only/,
    );
    expect(session.counters).toEqual(noCounters());
    await expect(play('f = mlp_hidden\nf("a")')).rejects.toThrow(/sandbox-only/);
  });
});
