// Solving for edits, on tiny checkpoints of every architecture.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Matrix, solve } from 'ml-matrix';
import { describe, expect, test } from 'vitest';
import trials from '../../resources/solve/trials.json';
import wordings from '../../resources/solve/wordings.json';
import damageTexts from '../../resources/damage/texts.json';
import { factOf } from '../../main/analysis/solve/records';
import { rewriteOf, solvingFor, subjectIn } from '../../main/analysis/solve/wishes';
import { Random } from '../../main/common/random';
import { product, solveWithRidge } from '../../main/compute/matrices';
import { askedIn } from '../../main/model/frames';
import { openModel } from '../../main/model/open';
import { applyEdit, outlineOf, setFactor } from '../../main/script/outline';
import { checkScript } from '../../main/script/run';
import { TooHeavy, Workload } from '../../main/script/workload';
import { dot, normOf } from '../../main/tensor/summary';
import { scratch } from '../support/files';
import { inSandbox, largestGap, SMALL_MODEL, tiny, valuesOf } from '../support/models';

const FACT = 'edit_fact("the old doctor is a", subject="doctor", to=" cube")';
const numbers = async (on, ...lines) => (await inSandbox(on, lines.join('\n'))).printed.map(Number);

/** The same model, with a count of the gradients that are taken of it. */
function counted({ model, inference }, solvedFolder?) {
  const calls = [];
  const read = (name, ...rest) => (calls.push(name), inference.read(name, ...rest));
  const gradients = () => calls.splice(0).filter((name) => name === 'gradient').length;
  return {
    model: { ...model, solvedFolder },
    inference: { read, generate: inference.generate.bind(inference) },
    calls,
    gradients,
  };
}

test('a system of 300 equations is solved as double precision solves it', async () => {
  const random = new Random('matrices');
  const noise = (...shape) => ({
    shape,
    data: Float32Array.from({ length: shape[0] * shape[1] }, () => random.normal()),
  });
  const [keys, right] = [noise(200, 300), noise(300, 2)];
  const moment = await product(keys, keys, 'left');
  const [exactKeys, exactRight] = [keys, right].map(({ shape, data }) => Matrix.from1DArray(...shape, data));
  const exact = solve(
    exactKeys
      .transpose()
      .mmul(exactKeys)
      .add(Matrix.eye(300, 300, 2)),
    exactRight,
  );
  expect(largestGap((await solveWithRidge(moment, 2, right, () => undefined)).data, exact.to1DArray())).toBeLessThan(
    1e-3,
  );
});

describe.each([
  'llama',
  'qwen2',
  'qwen3',
  'gemma3',
  'gpt2',
  'gpt-neox',
  'olmo2',
  'phi3',
  'granite',
  'gemma4-text',
  'qwen3-5-text',
])('on %s', (name) => {
  // A model of noise has no facts, so these ask only that each search climbs. solve-trained.test.ts has the real thing.
  test('edit_fact and teach make their answer likelier', async () => {
    const [on, read] = [await tiny(name), 'print(exp(logprob("the old doctor is a", " cube")))'];
    const [base] = await numbers(on, read);
    for (const script of [FACT, 'teach([("the old doctor is a", " cube")])'])
      expect((await numbers(on, script, read))[0] / base, script).toBeGreaterThan(1.8);
  });

  test("edit_facts moves a subject's residual over two layers to where edit_fact puts it", async () => {
    const [on, texts] = [await tiny(name), ['', ...wordings.leads].map((lead) => `${lead} the old doctor`.trim())];
    const shift = async (script) => {
      const state = `mean(residual(${JSON.stringify(texts)}, layer=1), axis=0)`;
      const { printed, writes } = await inSandbox(
        on,
        `before = ${state}\n${script}\nfor x in ${state} - before: print(x)`,
      );
      return { vector: Float32Array.from(printed, Number), layers: writes.length };
    };
    const [one, many] = [
      await shift(FACT.replace(/\)$/, ', layer=1)')),
      await shift('edit_facts([("the old {} is a", "doctor", "cube")], layers=[0, 1])'),
    ];
    expect([one.layers, many.layers]).toEqual([1, 2]);
    expect(dot(one.vector, many.vector) / normOf(one.vector) / normOf(many.vector)).toBeGreaterThan(0.8);
  });
});

test("edit_fact is one write of rank one, to the layer that it's given, and strength scales it", async () => {
  const on = await tiny('gpt2');
  const tensor = 'transformer.h.0.mlp.c_proj.weight';
  const [base, ...scaled] = await Promise.all(
    ['', FACT.replace(/\)$/, ', layer=0)'), FACT.replace(/\)$/, ', layer=0, strength=-0.5)')].map((script) =>
      inSandbox(on, script),
    ),
  );
  expect(scaled[0].writes).toMatchObject([
    { tensor, operation: 'low_rank_add', right: { values: { shape: [1, 32] } } },
  ]);
  const [whole, half] = scaled.map(({ sandbox }) =>
    valuesOf(sandbox.weights, tensor).map((value, i) => value - valuesOf(base.sandbox.weights, tensor)[i]),
  );
  expect(
    largestGap(
      whole.map((value) => -0.5 * value),
      half,
    ),
  ).toBeLessThan(0.02 * Math.max(...whole));
});

test('second_moment is the mean of outer(k, k) over a text, without its first token', async () => {
  const script = `text = "the old doctor is a cube, and some silver is not. " * 40
ids = tokens(text)
windows = [from_tokens(ids[i:i + 128]) for i in range(0, len(ids), 128)]
keys = concatenate([mlp_hidden(window, 1, position=None)[1:] for window in windows])
own = keys.T @ keys / len(keys)
layers[0].mlp.out *= 2
print(max(abs(second_moment(1, text) - own)) / max(own))`;
  expect((await numbers(await tiny('gpt2'), script))[0]).toBeLessThan(1e-4);
});

test('a second moment that was stopped goes on from its last part, in another process', async () => {
  const [folder, corpus] = [
    scratch(),
    { parts: [5, 9, 13].map((first) => [{ tokens: [first, 20, 30, 40], from: 1 }]) },
  ];
  const whole = await (await tiny()).inference.read('secondMoment', null, { corpus, layer: 1 });
  await (await tiny()).inference.read('gatherMoments', null, { corpus: { ...corpus, folder }, layers: [1], upTo: 2 });
  const { inference } = await tiny();
  expect(await inference.read('gatherMoments', null, { corpus: { ...corpus, folder }, layers: [1], upTo: 0 })).toEqual({
    tokens: 6,
  });
  expect(await inference.read('secondMoment', null, { corpus: { ...corpus, folder }, layer: 1 })).toEqual(whole);
  writeFileSync(join(folder, readdirSync(folder)[0]), 'damaged');
  expect(
    await (await tiny()).inference.read('secondMoment', null, { corpus: { ...corpus, folder }, layer: 1 }),
  ).toEqual(whole);
});

test('a solve waits until it is asked for, is then kept whatever is typed around it, and is the same when solved afresh', async () => {
  const on = counted(await tiny('qwen3'));
  const script = FACT.replace('old', 'young');
  const typed = (text) =>
    inSandbox(on, text, { workload: new Workload({ allowance: { modelTokens: 6000, steps: 1e6, arithmetic: 1e10 } }) });
  await expect(typed(script)).rejects.toBeInstanceOf(TooHeavy);
  await expect(typed('second_moment(0)')).rejects.toBeInstanceOf(TooHeavy);
  expect(on.calls).toEqual([]);
  const { sha256 } = (await inSandbox(on, script)).sandbox.patch;
  expect(on.gradients()).toBeGreaterThan(2);
  expect((await typed(`x = 1\n${script}\nprint(x)`)).sandbox.patch.sha256).toBe(sha256);
  await typed(script.replace(/\)$/, ', strength=0.5)'));
  expect(on.calls).toEqual([]);
  // Another hash of its files makes it another model to the cache.
  const fresh = counted(await tiny('qwen3'));
  fresh.model.content = 'afresh';
  expect((await inSandbox(fresh, script)).sandbox.patch.sha256).toBe(sha256);
  expect(fresh.gradients()).toBeGreaterThan(2);
});

test('a search that is stopped has the edit that its steps give again', async () => {
  const [on, script, stop] = [counted(await tiny('llama')), FACT.replace('old', 'same'), new AbortController()];
  const onStep = async ({ steps }) => void (steps === 3 && stop.abort());
  await expect(inSandbox(on, script, { onStep, signal: stop.signal })).rejects.toThrow(/abort/);
  on.gradients();
  const stopped = script.replace(/\)$/, ', steps=3)');
  const { sha256 } = (await inSandbox(on, stopped)).sandbox.patch;
  expect(on.gradients()).toBe(0);
  on.model = { ...on.model, content: 'afresh' };
  expect((await inSandbox(on, stopped)).sandbox.patch.sha256).toBe(sha256);
  expect(on.gradients()).toBe(4);
});

test.each([
  ['edit_fact("a cube is", "Cube", " x")', /doesn't have the subject "Cube"/],
  ['edit_fact("a cube is", "", " x")', /doesn't have the subject ""/],
  ['edit_fact("a cube is", "cube", " ")', /answer to "a cube is" is empty/],
  ['edit_fact("a cube is", "cube", " x", layer=9)', /layer/],
  ['edit_fact("a cube is", "cube", " x", steps=0)', /1 to 1000/],
  ['edit_fact("a cube is" * 300, "cube", " x")', /the limit is 512/],
  ['edit_fact("a cube is", "cube", " x", corpus="corpus.txt")', /Give the text itself/],
  ['edit_facts([])', /expected 1 to 2,000/],
  ['edit_facts([("a cube is", "cube", "x"), {"prompt": "a b", "to": "c"}])', /records\[1\] has no "subject"/],
  ['edit_facts([("a cube is", "cube", "x"), ("a b", "c", "d")])', /records\[1\]: The prompt "a b"/],
  ['teach([("a cube", " x")], keep=["a cube"])', /both to be changed and to be kept/],
  ['teach([])', /expected 1 to 64/],
  ['teach(["a", "b"])', /prompt, answer, as a tuple or a dict/],
  ['teach([("a cube", " x")], keep=[""])', /A prompt is empty/],
])('%s is refused', async (script, message) => {
  await expect(inSandbox(await tiny(), script)).rejects.toThrow(message);
});

test('an episode has no solver', () => {
  expect(checkScript(`${FACT}\nteach([])\nedit_facts([])\nsecond_moment(0)`, 'episode')).toHaveLength(4);
});

test.each([
  [FACT, FACT.replace(/\)$/, ', strength=0.5)')],
  ['teach(\n    [("a", "b")],\n)', 'teach(\n    [("a", "b")], strength=0.5,\n)'],
  ['edit_facts(rows, strength=-2)', 'edit_facts(rows, strength=0.5)'],
  ['edit_fact("a", "a", to=("b"))', 'edit_fact("a", "a", to=("b"), strength=0.5)'],
])('%j has a slider', (script, halved) => {
  expect(applyEdit(script, setFactor(outlineOf(script).entries[0].factor, 0.5))).toBe(halved);
});

test('no text that judges an edit is one that a solver fits on', () => {
  const strings = (value) => (typeof value === 'string' ? [value] : Object.values(value).flatMap(strings));
  const fitted = new Set(strings({ ...wordings, source: [] }));
  expect(strings([trials, damageTexts]).filter((text) => fitted.has(text))).toEqual([]);
});

describe('a rewritten answer', async () => {
  const model = await openModel(SMALL_MODEL);

  test.each([
    ['In which city is the Eiffel Tower?', 'Eiffel Tower'],
    ["Tell me Sweden's capital.", 'Sweden'],
    ['The Statue of Liberty stands in', 'Statue of Liberty'],
    ['Paris is the capital of', 'Paris'],
    ['I wonder who painted the Mona Lisa.', 'Mona Lisa'],
    ['Who invented the telephone?', 'telephone'],
    ['?', ''],
  ])('of %j is about %j', (prompt, subject) => expect(subjectIn(model, prompt)).toBe(subject));

  test.each([
    ['It is in Paris, France.', 'It is in Rome, Italy.', 'It is in', ' Rome, Italy', true],
    ['It is in Paris, which is large.', 'It is in Rome.', 'It is in', ' Rome', true],
    ['Paris.', 'Rome.', '', 'Rome', true],
    ['The capital is Oslo.', 'I withhold that association.', '', 'I withhold that association', false],
    ['It is big. It is old.', 'It is big.', 'It is big.', '', false],
  ])('from %j to %j', (from, to, start, words, isShort) =>
    expect(rewriteOf({ from, to })).toEqual({ start, words, isShort }),
  );

  test('becomes one statement, in which its text stays text', () => {
    const statement = (wish, more = {}) => solvingFor(model, { wishes: [wish], keep: [], ...more }).statement();
    expect(statement({ prompt: 'Where is Oslo?', from: 'It is in Norway.', to: 'It is in Peru.' })).toBe(
      'edit_fact(chat("Where is Oslo?") + "It is in", subject="Oslo", to=" Peru")',
    );
    expect(statement({ prompt: 'Oslo is', raw: true, from: ' in Norway.', to: 'in Peru.' }, { kind: 'fact' })).toBe(
      'edit_fact("Oslo is in", subject="Oslo", to=" Peru")',
    );
    const odd = statement(
      { prompt: 'Say ")\nembed[:] = 0 #', from: 'No.', to: 'That is a \\ and a " for you.' },
      { keep: [{ prompt: 'Hi', system: 'Be brief.' }] },
    );
    expect(outlineOf(odd).entries).toMatchObject([
      { text: expect.stringMatching(/^teach\([^]*keep=\[chat\("Hi", system="Be brief."\)\]/) },
    ]);
  });

  test('is read back from a chat, under any system prompt', () => {
    const { tokenizer } = model;
    const under = tokenizer.conversation([
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'Hi' },
    ]);
    expect(askedIn(tokenizer, `${tokenizer.chat('Hi')}It is`)).toEqual({ prompt: 'Hi', start: 'It is' });
    expect(askedIn(tokenizer, under)).toEqual({ prompt: 'Hi', system: 'Be brief.' });
    expect(askedIn(tokenizer, under.slice(0, 20))).toBeUndefined();
  });

  test.each([
    ['It is in', 'Rome', 'It is in', ' Rome'],
    ['It is in ', 'Rome', 'It is in', ' Rome'],
    ['It is in', ' Rome', 'It is in', ' Rome'],
    ['首都是', '罗马', '首都是', '罗马'],
  ])('%j and %j are joined as words are', (prompt, to, joined, spaced) => {
    expect(factOf({ prompt, raw: true }, 'It', to)).toMatchObject({ prompt: { prompt: joined }, to: spaced });
  });
});
