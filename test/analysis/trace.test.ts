import { describe, expect, test, vi } from 'vitest';
import { askOf, changedAnswer, understoodPairs } from '../../main/analysis/trace/answers';
import { align, encodePair } from '../../main/analysis/trace/pairs';
import { sum } from '../../main/common/lists';
import { OnnxSession } from '../../main/compute/runtime';
import { RememberingInference } from '../../main/infer/remembering';
import { inSandbox, largestGap, tiny } from '../support/models';
import { ALONE, BLURRED, PAIRS, traced, UNRIVALLED } from '../support/tracing';

const [llama, gpt2] = [await tiny(), await tiny('gpt2')];

test.each(['llama', 'gemma3', 'gpt2'])('on tiny %s the direct contributions add up to the logits', async (name) => {
  const subject = await tiny(name);
  const grid = async (over) => (await traced(subject, [PAIRS[0]], { over, method: 'direct' })).result;
  const [attention, mlp, heads, neurons, both] = await Promise.all(
    ['attention', 'mlp', 'heads', 'neurons', 'components'].map(grid),
  );
  expect(attention.exact.flat()).not.toContain(false);
  // What is left is the embedding's share and that of the last norm's bias, which a script can work out.
  const { printed } = await inSandbox(
    subject,
    `T = "${PAIRS[0].clean}"
centre = lambda v: v - mean(v) if ${name === 'gpt2' ? 'True' : 'False'} else v
toward = unembed[" silver"] - unembed[" Mark"]
quiet = [scale_activation(site, 0, layer=0) for site in ["attention", "mlp"]]
first, last = centre(residual(T, 0, interventions=quiet)), centre(residual(T))
print(toward @ (gain(final_norm) * first / sqrt(mean(last * last))${name === 'gpt2' ? ' + W["transformer.ln_f.bias"]' : ''}))`,
  );
  expect(sum([...attention.effects.flat(), ...mlp.effects.flat()]) + Number(printed[0])).toBeCloseTo(
    attention.clean,
    3,
  );
  expect(both.effects).toEqual(heads.effects.map((row, layer) => [...row, expect.closeTo(mlp.effects[layer][0], 6)]));
  // GPT-2's output biases belong to no head and no neuron.
  if (name === 'gpt2') return;
  expect(largestGap(heads.effects.map(sum), attention.effects.flat())).toBeLessThan(1e-4);
  expect(largestGap(neurons.effects.map(sum), mlp.effects.flat())).toBeLessThan(1e-4);
});

describe('the estimate', () => {
  test.each(['residual', 'attention', 'components'])('over %s is near the effects of a small change', async (over) => {
    const edits = [['transformer.h.0.attn.c_attn.weight', 1.01]];
    const [rough, exact] = [true, false].map((estimate) =>
      traced(gpt2, ALONE, { over, between: true, edits }, { estimate }),
    );
    const [found, expected] = [(await rough).result, (await exact).result].map(({ effects }) => effects.flat());
    expect(found).not.toEqual(expected);
    expect(largestGap(found, expected)).toBeLessThan(0.05 * Math.max(...expected.map(Math.abs)));
  });

  test('comes first, and exact values replace it from the largest down', async () => {
    let estimate;
    const heard = [];
    const work = {
      onEstimate: (trace) => (estimate = structuredClone(trace)),
      onCells: (cells) => heard.push(...cells),
    };
    const { result } = await traced(llama, PAIRS, { over: 'mlp' }, work);
    const sizes = heard.map(({ layer, column }) => Math.abs(estimate.effects[layer][column]));
    expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
    expect(heard).toHaveLength(estimate.exact.flat().filter((is) => !is).length);
    expect(heard.map(({ effect }) => effect)).toEqual(heard.map(({ layer, column }) => result.effects[layer][column]));
    expect(result).toMatchObject({
      firstColumn: 5,
      labels: ['<s>', 'Give', ' the', ' number…', ' of…', ' faces…', ' of', ' a', ' cube…'],
    });
  });
});

test('a cell runs no layer below its own and no token before the first difference, and scores only two rows', async () => {
  const subject = await tiny();
  let run;
  const onEstimate = () => (run = vi.spyOn(OnnxSession.prototype, 'run'));
  await traced(subject, [PAIRS[0]], { over: 'heads' }, { onEstimate });
  const rows = run.mock.calls.flatMap(([feeds]) => (feeds.mask ? [feeds.x.shape[0]] : []));
  const head = run.mock.contexts.at(-1);
  run.mockRestore();
  // The corrupt prompt's 9 tokens once. Then 4 tokens for each of 4 heads, and each layer's runs join at that layer.
  expect(rows).toEqual([9, 9, 9, 16, 32, 48]);
  expect((await head.run({ x: { shape: [1, 32], data: new Float32Array(32) } }, ['y'])).y).toHaveLength(2);
});

test('pairs that need several groups give the mean of their traces', async () => {
  const texts = Array.from({ length: 6 }, (_, i) => {
    const pair = PAIRS[i % 2];
    const opening = `${' a cube'.repeat(95 + i)} `;
    return { ...pair, clean: opening + pair.clean, corrupt: opening + pair.corrupt };
  });
  const labels = [];
  const { result } = await traced(
    llama,
    texts,
    { over: 'residual' },
    { onProgress: ({ label }) => labels.push(label) },
  );
  expect(labels.filter((label) => label === 'Estimating')).toHaveLength(2);
  expect(result.notes).toEqual([expect.stringContaining('matched from the end')]);
  const alone = [];
  for (const text of texts) alone.push((await traced(llama, [text], { over: 'residual' })).result.effects[1].slice(-5));
  expect(
    largestGap(
      result.effects[1].slice(-5),
      alone[0].map((_, i) => sum(alone.map((row) => row[i])) / 6),
    ),
  ).toBeLessThan(1e-6);
});

test('a cancelled trace goes on where it stopped', async () => {
  const subject = { model: llama.model, inference: new RememberingInference(llama.inference) };
  const texts = [{ ...ALONE[0], clean: `${ALONE[0].clean}${' a cube'.repeat(12)}`, noise: 'number' }];
  const controller = new AbortController();
  const read = vi.spyOn(llama.inference, 'read');
  await expect(
    traced(subject, texts, { over: 'mlp' }, { signal: controller.signal, onCells: () => controller.abort() }),
  ).rejects.toThrow(/abort/);
  const before = read.mock.calls.length - 1;
  const resumed = await traced(subject, texts, { over: 'mlp' });
  const both = read.mock.calls.length - 1;
  expect((await traced(llama, texts, { over: 'mlp' })).result).toEqual(resumed.result);
  expect([before, read.mock.calls.length - 1 - both]).toEqual([3, both]);
  read.mockRestore();
});

describe('prompts of unequal length', () => {
  const { tokenizer } = gpt2.model;
  const aligned = (clean, corrupt) => align(tokenizer, encodePair(tokenizer, { clean, corrupt, answer: ' a' }, true));

  test('are matched from the end of the phrase that differs', async () => {
    expect(aligned('Give a silver cube of', 'Give a square of')).toEqual([0, 1, 3, 4]);
    expect(aligned('Give a square of', 'Give a silver cube of')).toEqual([0, 1, -1, 2, 3]);
    const { result } = await traced(
      gpt2,
      [{ clean: 'Give a square of', corrupt: 'Give a silver cube of', answer: ' a' }],
      { over: 'residual' },
    );
    expect(result.labels).toEqual(['Give', ' a', ' silver', ' square', ' of']);
    expect(result.effects.map((row) => row[2])).toEqual([0, 0, 0]);
    // The last residual alone decides the answer.
    expect(result.effects[2][4]).toBeCloseTo(result.clean - result.corrupt, 5);
  });

  test('are refused with their tokens if they differ in two places, or only at the end', () => {
    expect(() => aligned('Give a silver cube of the doctor a', 'Give a square of the number a')).toThrow(
      /8 and 7 tokens.*" silver" " cube" " of".*" square" " of"/,
    );
    expect(() => aligned('Give a cube', 'Give a cube of the')).toThrow(/only adds " of" " the"/);
  });
});

test.each([
  ['Give a doctor a square', 'a', ' a a'],
  ['Give the doctor a square', 'doc', ' doctor'],
])('noise blurs whole words where there are any: %s', async (clean, noise, expected) => {
  const { tokenizer } = (await tiny('qwen2')).model;
  const pair = encodePair(tokenizer, { clean, noise, answer: ' a' }, false);
  expect(tokenizer.decodeContinuation(pair.blurred.map((at) => pair.clean[at]))).toBe(expected);
});

test('a space at the end of a prompt is pointed out', async () => {
  const pair = { ...PAIRS[0], corrupt: `${PAIRS[0].corrupt} `, clean: `${PAIRS[0].clean} ` };
  const { result } = await traced(gpt2, [pair], { over: 'heads' }, { estimate: true });
  expect(result.notes).toEqual([expect.stringContaining('ends in a space')]);
});

describe('an answer', () => {
  test('gets the space before it only where the model expects one', async () => {
    const { inference, model } = gpt2;
    const likes = async (token, answer, raw = true) => {
      const { patch } = (
        await inSandbox(
          gpt2,
          `unembed["${token}"] = 3 * unit(final_norm.bias)\nfinal_norm[:] = 0`.replace(
            'final_norm.bias',
            'W["transformer.ln_f.bias"]',
          ),
        )
      ).sandbox;
      const { pairs, notes } = await understoodPairs(
        askOf(inference, patch, {}),
        model,
        [{ clean: 'Give a', answer }],
        raw,
      );
      return [model.tokenizer.decodeContinuation(pairs[0].answer), notes.length];
    };
    expect([
      await likes(' doctor', 'doctor'),
      await likes('doctor', 'doctor'),
      await likes('doctor', ' doctor'),
    ]).toEqual([
      [' doctor', 1],
      ['doctor', 0],
      [' doctor', 0],
    ]);
  });

  test('that a patch changed is traced against the old one, from the edited layer up', async () => {
    const { inference, model } = llama;
    const edits = [['model.layers.1.mlp.down_proj.weight', -4]];
    const { patch } = (await inSandbox(llama, `W["${edits[0][0]}"] *= -4`)).sandbox;
    const prompt = model.tokenizer.encodeLiteral(ALONE[0].clean);
    const { clean, answer, versus } = await changedAnswer(inference, model, patch, prompt, {});
    const request = { prompts: [prompt], maxNewTokens: clean.length - prompt.length + 1 };
    expect([await inference.generate(patch, request), await inference.generate(null, request)]).toEqual(
      [answer, versus].map((last) => [[...clean.slice(prompt.length), ...last]]),
    );
    expect(versus).not.toEqual(answer);
    const { result } = await traced(llama, [{ ...PAIRS[0], corrupt: undefined }], {
      over: 'components',
      between: true,
      edits,
    });
    expect(result.effects.map((row) => row.map(Boolean))).toEqual([
      Array(5).fill(false),
      [false, false, false, false, true],
      Array(5).fill(true),
    ]);
    await expect(
      changedAnswer(inference, model, (await inSandbox(llama, '')).sandbox.patch, prompt, {}),
    ).rejects.toThrow(/both answer/);
  });
});

test('between the base and a patch, a grid of zeros says what it leaves out', async () => {
  const notes = async (tensor, over) => {
    const { result } = await traced(gpt2, ALONE, { over, between: true, edits: [[`transformer.${tensor}.weight`, 2]] });
    return [result.effects.flat().some(Boolean), ...result.notes];
  };
  expect(await notes('h.2.attn.c_proj', 'heads')).toEqual([
    false,
    expect.stringMatching(/^These parts are the same/),
    expect.stringMatching(/leaves its own cell at 0.*attention/),
  ]);
  expect(await notes('h.2.attn.c_proj', 'attention')).toEqual([true]);
  expect(await notes('ln_f', 'residual')).toEqual([false, expect.stringContaining('or the final norm')]);
});

test.each([
  [ALONE, { over: 'mlp' }, /needs a second run/],
  [ALONE, { over: 'residual', method: 'zero' }, /can only be patched/],
  [PAIRS, { over: 'heads', window: 2 }, /window of layers/],
  [PAIRS, { over: 'heads', between: true }, /same prompt/],
  [[PAIRS[0], UNRIVALLED[1]], { over: 'heads' }, /for all, or for none/],
  [[{ ...PAIRS[0], versus: ' silver cube', place: 'Row 2' }], { over: 'heads' }, /^Row 2: .*never differ/],
  [[{ ...ALONE[0], noise: 'Cube' }], { over: 'mlp' }, /doesn't have the words "Cube"/],
  [[{ ...PAIRS[0], answer: '' }], { over: 'mlp' }, /answer is empty/],
  [[{ ...PAIRS[0], clean: ' a'.repeat(300) }], { over: 'mlp' }, /301 tokens.*at most 256/],
  [Array(700).fill(BLURRED[0]), { over: 'mlp' }, /77,000 tokens.*65,536/],
])('a trace that makes no sense is refused: %#', (texts, settings, message) =>
  expect(traced(llama, texts, settings)).rejects.toThrow(message),
);

test('a script gets the same grid, on the weights as it has left them', async () => {
  const edits = [['model.layers.1.mlp.down_proj.weight', 2]];
  const { result } = await traced(llama, PAIRS, { over: 'heads', edits });
  const lists = ['clean', 'corrupt', 'answer', 'versus'].map((key) => JSON.stringify(PAIRS.map((pair) => pair[key])));
  const { printed } = await inSandbox(
    llama,
    `layers[1].mlp.down_proj *= 2\nt = trace(${lists}, over="heads")\nprint(t.tolist())
print(trace(chat("Give a cube"), answer=" a", noise="a cube", over="mlp", estimate=True).shape)
print(trace("Give a cube", answer=" a", between=True)[0].tolist())`,
  );
  expect(largestGap(JSON.parse(printed[0]).flat(), result.effects.flat())).toBeLessThan(1e-5);
  expect(printed.slice(1)).toEqual([`(3, ${llama.model.tokenizer.encodeChat('Give a cube').length})`, '[0, 0, 0, 0]']);
});
