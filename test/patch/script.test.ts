import { copyFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkScript } from '../../main/script/run';
import { fixture, readJson, scratch } from '../support/files';
import { EMBED, inSandbox, largestGap, tiny, valuesOf, withEmbedding } from '../support/models';

const llama = await tiny();
const run = (script, options?) => inSandbox(llama, script, options);
const output = async (script, options?) => (await run(script, options)).printed.join('\n');
const id = (text) => llama.model.tokenizer.idOf(text);
const numerics = readJson(fixture('numerics.json'));

async function expectArray(script, code, { shape, values }) {
  const { printed } = await run(
    `${numerics.setup}${script}\nr = array([${code}], float)\nprint(list(r.shape[1:]))\nprint(list(r.reshape(-1)))`,
  );
  expect(JSON.parse(printed[0])).toEqual(shape);
  expect(largestGap(JSON.parse(printed[1]), values)).toBeLessThan(1e-5);
}

describe('agrees with NumPy', () => {
  test.each(numerics.expressions)('$code', (expected) => expectArray('', expected.code, expected));
  test.each(numerics.statements)('on an array: $code', (expected) => expectArray(expected.code, 'm', expected));

  // The same statements on real weights, through a stand-in tensor of the same shape.
  test.each(numerics.statements)('on a tensor: $code', async (expected) => {
    const blank = withEmbedding(
      llama,
      Array.from({ length: 3 }, () => [0, 0, 0, 0]),
    );
    const { sandbox } = await inSandbox(blank, `${numerics.setup}embed[:] = m\nm = embed\n${expected.code}`);
    expect(largestGap(valuesOf(sandbox.weights, EMBED), expected.values)).toBeLessThan(1e-6);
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
  [
    'xs = [1, 1]\nprint(xs, sum(x for x in xs), max(2, 7), min([4, 3]), ones(2) > 0, sep="|")',
    '[1, 1]|2|7|3|[True, True]',
  ],
  [
    'v = array([3, 4]); v /= norm(v); print(v, sum(eye(2)), sum([[1, 2], [3, 4]]), arange(n=2))',
    '[0.6, 0.8] 2 10 [0, 1]',
  ],
  ['a = eye(2); a[0], a[1] = a[1], a[0]; print(a[0], svd(ones(3, 2))[0].shape)', '[0, 1] (3, 2)'],
  [
    'a, b = randn(9), randn(9)\nprint(any(a == b), all(a == randn(9, seed=0)), all(a == randn(9, seed=0)))',
    'False True True',
  ],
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

test('whole tensors swap too', async () => {
  const [a, b] = ['layers[0].mlp.up_proj', 'layers[1].mlp.up_proj'];
  expect(
    await output(`x, y = copy(${a}), copy(${b})\n${a}, ${b} = ${b}, ${a}\nprint(all(${a} == y), all(${b} == x))`),
  ).toBe('True True');
});

describe('a changed copy of a slice', () => {
  const start = 'old = embed[5]\nv = embed[5]; v /= norm(v)\n';

  test('may be written elsewhere, and leaves its own row alone', async () => {
    expect(await output(`${start}embed[7] = v\nprint(all(embed[5] == old), round(norm(embed[7]), 2))`)).toBe('True 1');
  });

  test('may choose what to write', async () => {
    expect((await run(`${start}embed[argmax(embed @ v)] = 0`)).writes).toHaveLength(1);
  });

  test('is no mistake while its write is muted, or not yet reached', async () => {
    expect((await run(`${start}# muted: embed[7] = v`)).writes).toEqual([]);
    expect((await run(start, { isPartial: true })).writes).toEqual([]);
    await expect(run(start)).rejects.toThrow('never reaches the weights');
  });
});

test.each([
  ['= 0', 'where(old < 0, 0, old)'],
  ['*= 0.3', 'where(old < 0, old * 0.3, old)'],
  ['-= 0.25', 'where(old < 0, old - 0.25, old)'],
  ['**= 2', 'where(old < 0, old ** 2, old)'],
])('thousands of scattered values take one write: %s', async (change, wanted) => {
  const place = 'embed[3:, 1:]';
  const [masked, whole] = [
    await run(`${place}[${place} < 0] ${change}`),
    await run(`old = ${place}\n${place} = ${wanted}`),
  ];
  expect(masked.writes).toHaveLength(1);
  expect(masked.sandbox.patch.changes[0].changed).toBeGreaterThan(2000);
  expect(masked.sandbox.patch.sha256).toBe(whole.sandbox.patch.sha256);
});

test('a loaded array keeps its type', async () => {
  const script =
    'print(arange(6).reshape(2, 3)[load("mask.npy")], load("large.npy")[0, 1], ones(9)[load("i8.npy")].shape)';
  expect(await output(script, { folder: fixture('npy') })).toBe(`[3, 4, 5] ${2 ** 40 + 1} (2, 3)`);
});

test('a capture sees the writes before it', async () => {
  expect(
    await output(
      'before = mlp("a", layer=1)\nlayers[1].mlp.down_proj *= 2\nprint(all(mlp("a", layer=1) == 2 * before))',
    ),
  ).toBe('True');
});

test.each([
  ['row = embed[3]\nrow *= 2\nembed[4] = row', /copy of a slice/],
  ['embed[3] == embed[4]', /only compares/],
  ['embed[5:5] = 0', /selects nothing/],
  ['x = sum(embed[5:8])', /gives one number/],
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
  ['embed[[0, 1]][1] = 2', 1, 1, /copy, so writing into it would change nothing/],
  ['a = eye(2); a[a[0] > 0][0] += 1', 1, 13, /copy, so writing into it would change nothing/],
  ['for row in embed[5:8]: row /= norm(row)', 1, 24, /`for i in range\(5, 8\): embed\[i\] \/= norm\(embed\[i\]\)`/],
  ['v = embed[" cube"]\nv *= 2\nprint(norm(v))\nembed[9] = 0', 2, 1, /`embed\[" cube"\] \*= 2`/],
  ['embed[9] = 0\nv = embed[:, 3]\nv[0] = 1\nn = norm(v)', 3, 1, /`embed\[:, 3\]\[0\] = 1`/],
  ['def halve(x):\n    x *= 0.5\nhalve(embed[5])', 2, 5, /never reaches the weights/],
  ['rows = [embed[5]]\nrows[0] *= 2', 2, 1, /`embed\[5\] \*= 2`/],
  ['layers[0].heads[1] = 0', 1, 1, /heads\[1\].out = 0/],
  ['layers[0] = layers[1]', 1, 1, /would change no weight/],
  ['embed[7] = mean([embed[5], embed[6]])', 1, 12, /needs its axis/],
  ['import numpy as np\nembed[7] = sum(embed[5:7]) / 2', 2, 12, /sum\(x, axis=0\) for its rows/],
  ['import numpy\nsum(eye(2), 1)', 2, 1, /differ on a matrix/],
  ['embed[5] = max(embed[5], 0)', 1, 12, /maximum\(a, b\)/],
  ['eye(2).sum(0, float)', 1, 1, /keepdims is the function float/],
  ['eye(2).astype(np.float64)', 1, 1, /Floats are FP32/],
  ['g = (x for x in [1])', 1, 5, /Make it a list/],
  ['np.cov(eye(2))', 1, 1, /don't have "numpy.cov". docs/],
  ['b = embed[5:8]; r = b[1]; r *= 0', 1, 27, /`embed\[5:8\]\[1\] \*= 0`/],
  ['for r in embed[5:11:2]: r *= 0', 1, 25, /`for i in range\(3\): embed\[5:11:2\]\[i\] \*= 0`/],
  ['sum([embed[5], embed[6]], 1)', 1, 1, /axis=1 or start=1/],
  ['norm(embed, 1)', 1, 1, /axis=1 or ord=1/],
  ['a = arange(3); a[0] = 0.5', 1, 16, /whole numbers, so it can't take 0.5/],
  ['m = ones(3) > 0; m *= 0.5', 1, 18, /truth values/],
  ['(embed[0, 0] > 0) + (embed[0, 1] > 0)', 1, 1, /int\(a\) \+ int\(b\), or a \| b/],
  ['~(embed[0] > 0).any()', 1, 1, /write not/],
  ['arange(9) ** 30', 1, 1, /below 2 \*\* 53/],
  ['9 ** 9 ** 9', 1, 1, /over 300 digits/],
  ['embed = zeros(3)', 1, 1, /embed\[:\] =/],
  ['layers[0].mlp.up_proj[" the"] = 0', 1, 1, /not the vocabulary/],
  ['def f():\n    return 1 / 0\nf()', 2, 12, /divides by zero/],
  ['residual("a", layr=1)', 1, 1, /Did you mean "layer"/],
  ['solve(zeros(2, 2), ones(2))', 1, 1, /singular/],
  ['assert 1 > 2, "no"', 1, 1, /assertion failed: "no"/],
  ['import os', 1, 1, /only numpy and math/],
  ['x = torch.zeros(3)', 1, 5, /only numpy and math/],
  ['x = np.random.randn(3)', 1, 5, /use randn/],
  ['x = np.linalg.nrom(3)', 1, 5, /Did you mean "norm"/],
  ['x = np.constructor', 1, 5, /don't have "numpy.constructor"/],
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
    ['xs = [1]\nfor x in xs: xs.append(x)', { steps: 10_000 }, /10,000 steps/],
    ['f = lambda: f()\nf()', {}, /nested over 64/],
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
  for (const name of ['../a.npy', join(outer, 'a.npy'), 'link.npy', 'a.py', 'a.json', '.hidden/a.txt']) {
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
