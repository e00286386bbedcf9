import { copyFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkScript } from '../../main/patch/script/run';
import { fixture, readJson, scratch } from '../support/files';
import { EMBED, inSandbox, largestGap, tiny, valuesOf } from '../support/models';

const llama = await tiny();
const run = (script, options?) => inSandbox(llama, script, options);
const output = async (script, options?) => (await run(script, options)).printed.join('\n');
const id = (text) => llama.model.tokenizer.idOf(text);
const numerics = readJson(fixture('numerics.json'));

async function expectArray(script, code, { shape, values }) {
  const { printed } = await run(
    `${numerics.setup}${script}\nr = array([${code}])\nprint(list(r.shape[1:]))\nprint(list(r.reshape(-1)))`,
  );
  expect(JSON.parse(printed[0])).toEqual(shape);
  expect(largestGap(JSON.parse(printed[1]), values)).toBeLessThan(1e-5);
}

describe('agrees with NumPy', () => {
  test.each(numerics.expressions)('$code', (expected) => expectArray('', expected.code, expected));
  test.each(numerics.statements)('on an array: $code', (expected) => expectArray(expected.code, 'm', expected));

  // The same statements on real weights, through a stand-in tensor of the same shape.
  test.each(numerics.statements)('on a tensor: $code', async (expected) => {
    const tensor = { name: 'lm_head.weight', aliases: ['lm_head.weight'], shape: [3, 4], dtype: 'F32', writable: true };
    const { checkpoint } = llama.model;
    const tensors = [...checkpoint.tensors.map((other) => ({ ...other, aliases: [other.name] })), tensor];
    const model = {
      ...llama.model,
      checkpoint: {
        architecture: checkpoint.architecture,
        tensors,
        readRows: (_, __, count) => new Uint8Array(16 * count),
      },
    };
    const { sandbox } = await inSandbox({ model }, `${numerics.setup}unembed[:] = m\nm = unembed\n${expected.code}`);
    expect(largestGap(valuesOf(sandbox.weights, tensor.name), expected.values)).toBeLessThan(1e-6);
  });
});

describe('compiles to write_weights calls', () => {
  const row = (text) => ({ tensor: EMBED, selection: [id(text), [0, 32]] });
  const DOWN = 'model.layers.2.mlp.down_proj.weight';
  test.each([
    ['embed[" saffron"] = embed[" cube"]', [{ ...row(' saffron'), operation: 'copy', source: row(' cube') }]],
    [
      'unembed[" cube"] = 1.5 * embed[" the"]',
      [{ ...row(' cube'), operation: 'replace', value: { op: 'scale', left: row(' the'), factor: 1.5 } }],
    ],
    [
      'for t in variants("doctor"):\n    embed[t] *= 0.2',
      [' doctor', 'doctor', ' Doctor', 'Doctor', ' doctors'].map((text) => ({
        ...row(text),
        operation: 'scale',
        factor: 0.2,
      })),
    ],
    [`W["${DOWN}"][:, 7] = 0`, [{ tensor: DOWN, selection: [[0, 32], 7], operation: 'fill', value: 0 }]],
    [
      'layers[-1].mlp.down_proj -= 0.1 * outer(ones(32), ones(48))',
      [expect.objectContaining({ tensor: DOWN, operation: 'low_rank_add', factor: -0.1 })],
    ],
    ['for M in [layers[2].mlp.down_proj.weight]: M /= 2', [{ tensor: DOWN, operation: 'scale', factor: 0.5 }]],
    [
      'layers[0].heads[3].o_proj = 0',
      [
        {
          tensor: 'model.layers.0.self_attn.o_proj.weight',
          selection: [
            [0, 32],
            [24, 32],
          ],
          operation: 'fill',
          value: 0,
        },
      ],
    ],
    [
      'layers[0].heads[3].v_proj[1] = 0',
      [{ tensor: 'model.layers.0.self_attn.v_proj.weight', selection: [9, [0, 32]], operation: 'fill', value: 0 }],
    ],
  ])('%s', async (script, writes) => expect((await run(script)).writes).toEqual(writes));
});

test.each([
  ['def f(a, b=2):\n    "Doubles."\n    return a * b, a\nx, y = f(3)\nprint(x, y, f(b=1, a=5))', '6 3 (5, 5)'],
  ['for i in range(9):\n    if i == 1: continue\n    elif i > 2: break\n    else: print(i)', '0\n2'],
  ['def fact(n):\n    return 1 if n < 2 else n * fact(n - 1)\nprint(fact(5))', '120'],
  ['d = {"a": 1}; d["b"] = 2; d["a"] += 5\nprint([k * v for k, v in d.items()], d.get("z"))', '["aaaaaa", "bb"] None'],
  [
    'x = 0.12345\nprint(f"{x:.2f}|{x:7.1%}|{5:03d}|{\'a\'!r}|{{}}|{x=}" "\\u00e9\\t", r"\\n")',
    '0.12|  12.3%|005|"a"|{}|x=0.12345é\t \\n',
  ],
  ['xs = [1]\nfor x in xs: xs.append(x)\nprint(xs, sum(x for x in xs), max(2, 7), min([4, 3]))', '[1, 1] 2 7 3'],
  ['a = ones(2); b = a; b *= 2\nprint(a)', '[2, 2]'],
  [
    'print(topk(array([1, 9, 4]), 2), unit(array([3, 4])), cosine(eye(2), [2, 0]))',
    '([9, 4], [1, 2]) [0.6, 0.8] [1, 0]',
  ],
  ['print(round(project_out(ones(3, 2), [[1, 0, 0], [2, 2, 0], [0, 3, 0]]), 5))', '[[0, 0],\n [0, 0],\n [1, 1]]'],
  [
    'print(piece(tokens(" the cube")), piece(token("Mark")), chat("a"))',
    '[" the", " cube"] Mark <user>a</s><assistant>',
  ],
  [
    'print(residual("a cube").shape, mlp_hidden(["a", "the cube"], layer=0).shape, mlp("a cube", position=None).shape)',
    '(32,) (2, 48) (3, 32)',
  ],
  ['print(abs(probabilities("a", " cube") - softmax(logits("a"))[" cube"]) < 1e-7)', 'True'],
  ['a = randn(300, 300)\nprint(norm(a @ solve(a, ones(300)) - 1) < 0.01, svd(a[:120])[2].shape)', 'True (120, 300)'],
  ['\uFEFFx = 1\r\nif x:\r\n\tprint("crlf")\r\n', 'crlf'],
])('%j', async (script, printed) => expect(await output(script)).toBe(printed));

test('a slice is a copy, so rows can be swapped', async () => {
  const check = '\nprint(all(embed[1] == b), all(embed[2] == a))';
  const start = 'a, b = embed[1], embed[2]\n';
  expect(await output(`${start}embed[1], embed[2] = embed[2], embed[1]${check}`)).toBe('True True');
  expect(
    await output(`${start}def clear():\n    embed[1] = b\n    return zeros(32)\nembed[2] = embed[1] + clear()${check}`),
  ).toBe('True True');
});

test('a capture sees the writes before it', async () => {
  expect(
    await output(
      'before = mlp("a", layer=1)\nlayers[1].mlp.down_proj *= 2\nprint(all(mlp("a", layer=1) == 2 * before))',
    ),
  ).toBe('True');
});

test.each([
  ['row = embed[3]\nrow *= 2', /copy of a slice/],
  ['embed[3] == embed[4]', /only compares/],
  ['embed[5:5] = 0', /selects nothing/],
  ['variants("zebra")', /No form of "zebra"/],
])('warns of %j', async (script, message) => {
  expect((await run(script)).warnings).toMatchObject([
    { severity: 'warning', message: expect.stringMatching(message) },
  ]);
});

test.each([
  ['x = 1\nembed[" cube"] = embed[" cubes"]', 2, 18, /" cubes" is 2 tokens \(" cube" \+ "s"\)/],
  ['embed["saffron"] = 0', 1, 1, /" saffron" is one token/],
  ['x = emebd[0]', 1, 5, /Did you mean "embed"/],
  ['layers[0].mlp.down_prj *= 2', 1, 1, /Did you mean "down_proj"/],
  ['W["model.norm.wieght"][0] = 1', 1, 1, /Did you mean "model.norm.weight"/],
  ['x = 2 * layers[3]', 1, 9, /is 3; expected -3 to 2/],
  ['embed[0] = ones(5)', 1, 1, /shape \[5\]; expected \[32\]/],
  ['x = ones(2) + ones(3)', 1, 5, /don't broadcast/],
  ['x = ones(2, 3) @ ones(2)', 1, 5, /inner lengths/],
  ['embed[0] = ones(32) / zeros(32)', 1, 1, /not finite/],
  ['embed[0][1] = 2', 1, 1, /copy, so writing into it would change nothing/],
  ['embed.T[0] = 2', 1, 1, /copy/],
  ['embed = zeros(3)', 1, 1, /embed\[:\] =/],
  ['layers[0].mlp.up_proj[" the"] = 0', 1, 1, /not the vocabulary/],
  ['def f():\n    return 1 / 0\nf()', 2, 12, /divides by zero/],
  ['residual("a", layr=1)', 1, 1, /Did you mean "layer"/],
  ['solve(zeros(2, 2), ones(2))', 1, 1, /singular/],
  ['assert 1 > 2, "no"', 1, 1, /assertion failed: "no"/],
  ['import numpy as np', 1, 1, /no imports/],
  ['x = np.zeros(3)', 1, 5, /built in/],
  ['x = 1\nwhile x: pass', 2, 1, /no while loops/],
  ['class A: pass', 1, 1, /`class` can't be used/],
  ['x = embed[1\ny = 2', 1, 10, /\[ is never closed/],
  ['x = "abc', 1, 5, /never closed/],
  ['x = 1 +', 1, 8, /expected a value/],
  ['embed[“ a”] = 0', 1, 7, /curly quote/],
  ['for i in [1]\n    pass', 1, 13, /colon/],
  ['x = 1\n  y = 2', 2, 3, /indented/],
  ['f(1) = 2', 1, 1, /can't be assigned/],
  ['break', 1, 1, /outside a loop/],
  ['x = "".constructor', 1, 5, /no "constructor"/],
  ['x = embed.__proto__', 1, 5, /no "__proto__"/],
  ['eval("1")', 1, 1, /not defined/],
])('points at the mistake in %j', async (script, line, column, message) => {
  await expect(run(script)).rejects.toMatchObject({
    diagnostic: { line, column, message: expect.stringMatching(message) },
  });
});

describe('a runaway script is stopped', () => {
  test.each([
    ['for i in range(1000):\n    for j in range(1000): pass', { steps: 10_000 }, /10,000 steps/],
    ['for i in range(10 ** 12): pass', {}, /at most 1,000,000/],
    ['s = "a"\nfor i in range(99): s += s', {}, /at most 1,000,000/],
    ['def f(): f()\nf()', {}, /nested over 64/],
    ['zeros(100000, 100000)', {}, /40.0 GB of memory/],
    ['xs = [zeros(10000) for i in range(1000)]', { memoryBytes: 1e6 }, /memory; the limit is 1 MB/],
    ['a = zeros(5000, 5000); a @ a', {}, /arithmetic operations/],
    ['for i in range(99): embed[0] *= 1', { writes: 10 }, /10 writes/],
    [`x = ${'('.repeat(500)}1${')'.repeat(500)}`, {}, /nested|Found|never closed/],
  ])('%#', async (script, limits, message) => await expect(run(script, { limits })).rejects.toThrow(message));

  test('memory that was let go is not counted', async () => {
    expect(await output('for i in range(1000): x = zeros(10000)\nprint(i)', { limits: { memoryBytes: 1e6 } })).toBe(
      '999',
    );
  });

  test.each(['for i in range(900000): x = 1', 'svd(randn(900, 900))'])('by cancelling: %s', async (script) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), 50);
    await expect(run(script, { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  });
});

test('load reads beside the script, and nowhere else', async () => {
  const outer = scratch();
  const folder = join(outer, 'scripts');
  mkdirSync(folder);
  for (const place of [outer, folder]) copyFileSync(fixture('npy', 'f4.npy'), join(place, 'a.npy'));
  symlinkSync(join(outer, 'a.npy'), join(folder, 'link.npy'));
  expect(await output('print(load("a.npy")[1])', { folder })).toBe('[3, 4, 5]');
  for (const name of ['../a.npy', join(outer, 'a.npy'), 'link.npy', 'a.txt']) {
    await expect(run(`load(${JSON.stringify(name)})`, { folder })).rejects.toThrow(/in the script's folder/);
  }
  await expect(run('load("b.npy")', { folder })).rejects.toThrow(/no such file/);
});

test('sandbox-only functions are marked without running', () => {
  const script = 'h = residual("a")\nk = mlp_hidden("a")';
  expect(checkScript(script, 'sandbox')).toEqual([]);
  expect(checkScript(script, 'episode')).toMatchObject([
    { line: 2, column: 5, endColumn: 15, message: expect.stringMatching(/sandbox-only/) },
  ]);
});
