// What a script prints, loads, saves and draws, and how much of the model's work it repeats.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { figureCsv } from '../../main/harness/report/figures';
import { plotSvg, ticksOver } from '../../main/harness/report/plot';
import { plotLines } from '../../main/harness/report/plot-text';
import { RememberingInference } from '../../main/infer/remembering';
import { copyLoaded } from '../../main/script/loads';
import { Outputs } from '../../main/script/outputs';
import { TooHeavy, Workload } from '../../main/script/workload';
import { scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const llama = await tiny();

async function run(script, options = {}) {
  const outputs = new Outputs();
  const { printed } = await inSandbox(llama, script, { ...options, outputs });
  return { output: printed.join('\n'), figures: outputs.figures, files: outputs.files };
}

async function loaded(name, content) {
  const folder = scratch();
  scratchFile(name, content, folder);
  return (await run(`print(repr(load("${name}")))`, { folder })).output;
}

test('print shows a vector whole, lines up a matrix, and gives the shape of what it cuts', async () => {
  expect(JSON.parse((await run('print(arange(960))')).output)).toHaveLength(960);
  expect((await run('print(array([[1, -20.5], [300, 4]]))')).output).toBe('[[    1, -20.5],\n [  300,     4]]');
  expect((await run('print(arange(5000))')).output).toBe('[0, 1, 2, …, 4997, 4998, 4999] of shape [5000]');
});

describe('load', () => {
  const ROWS =
    '[{"prompt": "a, b", "answer": " 7", "p": 0.5, "id": "007"}, {"prompt": "é", "answer": "c", "p": None, "id": "1"}]';
  test.each([
    ['a.csv', 'prompt,answer,p,id\n"a, b", 7,0.5,007\né,c,,1\n', ROWS],
    ['a.csv', '\ufeffprompt;answer;p;id\r\na, b; 7;0,5;007\r\né;c;;1\r\n\r\n', ROWS],
    ['a.tsv', Buffer.from('\ufeffprompt\tanswer\tp\tid\na, b\t 7\t0.5\t007\né\tc\t\t1', 'utf16le'), ROWS],
    ['a.jsonl', `\ufeff${ROWS.slice(1, -1).replace('None', 'null').replace('}, ', '}\r\n\r\n')}`, ROWS],
    ['a.csv', '1,2\n1,2\n3,\n', '[[  1,   2],\n [  1,   2],\n [  3, NaN]]'],
    ['a.csv', 'Effects\n\n1,5;2;\n3;4,25;\n', '[[ 1.5,    2],\n [   3, 4.25]]'],
    ['a.csv', ',1,0\nx,2,3\n', '[{"": "x", "1": 2, "0": 3}]'],
    ['a.csv', '1.5\n-2\n', '[1.5, -2]'],
    ['a.txt', '\ufeffone\r\n two\r\n', '"one\\n two\\n"'],
  ])('%s %#', async (name, content, expected) => expect(await loaded(name, content)).toBe(expected));

  test.each([
    ['a.csv', 'prompt\nHello, world\n', /Line 2 of "a.csv" has 2 cells/],
    ['a.csv', 'a,a\n1,2\n', /two columns named "a"/],
    ['a.csv', '1,2\n3,x\n', /also holds "x"/],
    ['a.csv', '', /is empty/],
    ['a.jsonl', '{"a": 1}\n{"a": ', /Line 2 of "a.jsonl"/],
    ['a.txt', Buffer.of(0xe9, 0x20), /not UTF-8/],
  ])('refuses %s %#', (name, content, message) => expect(loaded(name, content)).rejects.toThrow(message));

  test('warns of a row of totals, and of a stray text among numbers', async () => {
    const folder = scratch();
    scratchFile('a.csv', 'word,n\na,1\nb,n/a\nTotal,1\n', folder);
    const { warnings } = await inSandbox(llama, 'load("a.csv")', { folder });
    expect(warnings.map(({ message }) => /"Total"|"n\/a"/.exec(message)[0])).toEqual(['"Total"', '"n/a"']);
  });

  test('goes along with its script, and shows a blind reviewer no table', async () => {
    const [folder, to, script] = [scratch(), scratch(), 'print(load("a.txt").splitlines())'];
    scratchFile('a.txt', 'one\ntwo\n', folder);
    await copyLoaded(script, folder, to);
    expect((await run(script, { folder: to })).output).toBe('["one", "two"]');
    await expect(run(script, { folder, isBlind: true })).rejects.toThrow(/only .npy/);
  });
});

describe('save', () => {
  test.skipIf(lacksPython('numpy'))('writes what NumPy reads', async () => {
    const [folder, arrays] = [
      scratch(),
      ['(arange(6) / 10).reshape(2, 3).T', 'arange(3) + 2 ** 40', 'eye(2) > 0', '2.5'],
    ];
    const { files } = await run(
      `${arrays.map((code, i) => `save("a${i}", ${code})`).join('\n')}\nsave("m.csv", ${arrays[0]})`,
    );
    for (const { name, bytes } of files.values()) scratchFile(name, bytes, folder);
    const code = `from numpy import *
for i, wanted in enumerate([${arrays}]):
    found = load(f"a{i}.npy")
    print(found.dtype, found.shape, array_equal(found, asarray(wanted, found.dtype)))
print(array_equal(loadtxt("m.csv", delimiter=","), ${arrays[0]}))`;
    expect(execFileSync(PYTHON, ['-c', code], { cwd: folder, encoding: 'utf8' }).trim().split(/\r?\n/)).toEqual([
      'float32 (3, 2) True',
      'int64 (3,) True',
      'bool (2, 2) True',
      'float32 () True',
      'True',
    ]);
  });

  test('writes a table that no spreadsheet runs, and that load reads back', async () => {
    const rows = '[{"token": "=1", "p": -0.25}, {"token": " a\\n", "p": 3}]';
    const { bytes } = (await run(`save("t.csv", [])\nsave("t.csv", ${rows})`)).files.get('t.csv');
    expect(String(bytes)).toBe('token,p\r\n\'=1,-0.25\r\n" a\n",3\r\n');
    expect(await loaded('t.csv', bytes)).toBe(rows);
  });

  test.each(['../a.npy', '/a.npy', 'b/a.npy', 'b\\a.npy', 'a.html', '.a.npy', 'nul.csv', ''])(
    'refuses the name %s',
    (name) => expect(run(`save(${JSON.stringify(name)}, ones(2))`)).rejects.toThrow(/with no folder/),
  );

  test('writes nothing by itself', async () => {
    const folder = scratch();
    const { sandbox } = await inSandbox(llama, 'save("a", embed[5])\nplot(embed[5])\nembed[5] *= 2', { folder });
    expect([sandbox.writes.length, existsSync(join(folder, 'a.npy'))]).toEqual([1, false]);
  });
});

describe('figures', () => {
  test.each([
    ['heatmap([[1, 0.1], [float("nan"), 4]], rows=["a", "b"], ylabel="y")', 'y,0,1|a,1,0.1|b,,4'],
    ['plot([3, 4])', 'x,y|0,3|1,4'],
    ['plot([10, 20], {"a": [1, 2], "b": [3, 4]}, xlabel="layer")', 'layer,a,b|10,1,3|20,2,4'],
    ['plot({"yes": 1, "no": 2}, kind="bar", ylabel="p")', 'x,p|yes,1|no,2'],
    ['table({"a": arange(2), "b": ["x", None]})', 'a,b|0,x|1,'],
    ['table([{"a": 1}, {"b": True}])', 'a,b|1,|,True'],
    ['table(zip(["x", "y"], [0.5, 2]), columns=["word", "p"])', 'word,p|x,0.5|y,2'],
  ])('%s', async (script, csv) =>
    expect(
      figureCsv((await run(script)).figures[0])
        .trim()
        .replaceAll('\r\n', '|'),
    ).toBe(csv),
  );

  test("a text's labels are its tokens, as a capture's positions are", async () => {
    const { figures } = await run('text = "The cat sat"\nheatmap(residual(text, position=None).T, columns=text)');
    expect(figures[0].heatmap.columns.labels.join('')).toMatch(/The cat sat$/);
  });

  test.each([
    ['heatmap(ones(2, 2, 2))', /Index or average/],
    ['heatmap(ones(2, 2), rows=["a"])', /rows has 1 label; expected 2/],
    ['heatmap(zeros(2000, 2000))', /at most 200 figures/],
    ['plot([1, 2], [1, 2, 3])', /x has 2 values, and each series has 3/],
    ['plot([1, 2], "Title")', /write title=/],
    ['plot([])', /with some values/],
    ['table({"a": [1], "b": [1, 2]})', /columns have 1 and 2 values/],
  ])('%s is refused', (script, message) => expect(run(script)).rejects.toThrow(message));

  test('a plot has round ticks, a gap for an unknown value, and bars in a terminal', async () => {
    expect(ticksOver(-0.13, 0.3, 5)).toEqual([-0.2, -0.1, 0, 0.1, 0.2, 0.3]);
    const { plot } = (await run('plot([-1, 0, float("nan"), 2, 3], title="T")')).figures[0];
    expect(/<path d="([^"]*)" fill="none"/.exec(plotSvg(plot))[1].replace(/[\d.]+ /g, '')).toBe('M170L127.5M42.5L0');
    expect(plotLines(plot).slice(2, 6)).toEqual([
      '0  -1  ██████│',
      '1  0         │',
      '2  –',
      '3  2         │████████████',
    ]);
  });
});

describe('a sweep', () => {
  const sweep = (count) => `x = 1\nfor i in range(${count}):\n    x = logprob(f"Number {i}", " is")`;

  test('stops at its allowance unasked, and costs nothing once it is remembered', async () => {
    const remembering = { ...llama, inference: new RememberingInference(llama.inference) };
    const within = (modelTokens, script) =>
      inSandbox(remembering, script, {
        workload: new Workload({ allowance: { modelTokens, steps: 1e6, arithmetic: 1e9 } }),
      });
    await expect(within(200, sweep(20))).rejects.toEqual(new TooHeavy(3));
    const others = 'generate("Hi", 2)\ntrace("the cube is", "the doctor is", " is", over="heads")';
    await within(Infinity, `${sweep(20)}\n${others}`);
    await within(0, `print(1)\n${sweep(20)}\n${others}`);
    for (const changed of [sweep(21), `embed[5] *= 2\n${sweep(20)}`, 'generate("Ho", 2)'])
      await expect(within(0, changed)).rejects.toThrow(TooHeavy);
  });

  test('that was charged for at once, as a trace is, is heavy if any call of it is new', () => {
    const workload = new Workload({ allowance: { modelTokens: 500, steps: 0, arithmetic: 0 } });
    workload.spend('modelTokens', 1000);
    workload.beginCall();
    expect(workload.beginCall()).toThrow(TooHeavy);
  });

  test('of 144 heads over 32 prompts is within the limits', async () => {
    const remembering = { ...llama, inference: new RememberingInference(llama.inference) };
    const workload = new Workload();
    await inSandbox(remembering, 'for i in range(144): logprob(["When Mary and John went"] * 32, " to")', { workload });
    expect(workload.tokens).toBeGreaterThan(144 * 32 * 32);
  });
});
