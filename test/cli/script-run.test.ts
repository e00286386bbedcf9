import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { parseNpy } from '../../main/tensor/npy';
import { cli, cliJson } from '../support/cli';
import { SOLUTION, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';

const MODEL = ['--model', fixture('tiny', 'llama')];
const valuesIn = (path) => [...parseNpy(readFileSync(path), path).data];

test('script run writes its files and a page, and replaces only what it left there', async () => {
  const text = (n) => `print("<b>\\n", ${n})\nheatmap(eye(2), "Mine")\nfor name in "abc": save(name, [${n}])`;
  const [script, out, outside] = [scratchFile('a.py', text(1)), scratch(), scratchFile('theirs.npy', 'theirs')];
  symlinkSync(outside, join(out, 'c.npy'));
  const run = () => cliJson(['script', 'run', script, '--out', out, ...MODEL]);
  const first = await run();
  expect(first.output).toEqual(['<b>', ' 1']);
  expect(first.files).toEqual(['a.npy', 'b.npy', 'c-2.npy', 'report.html'].map((name) => join(out, name)));
  expect(readFileSync(first.files[3], 'utf8')).toMatch(/&#60;b&#62;\n 1<\/pre>[^]*<svg[^>]*aria-label="Mine"/);

  writeFileSync(join(out, 'b.npy'), 'changed');
  writeFileSync(script, text(2));
  const { files } = await run();
  expect(files.map((path) => basename(path))).toEqual(['a.npy', 'b-2.npy', 'c-2.npy', 'report.html']);
  expect(files.slice(0, 3).flatMap(valuesIn)).toEqual([2, 2, 2]);
  expect([join(out, 'b.npy'), outside].map((path) => readFileSync(path, 'utf8'))).toEqual(['changed', 'theirs']);
});

test('without --out it draws in the terminal, and keeps what was saved before a mistake in the workspace', async () => {
  const [script, workspace] = [
    scratchFile('a.py', 'print(1, 2, sep="\\t")\ntable({"a": [1]}, "T")\nsave("a", [7])\noops'),
    scratch(),
  ];
  const { code, stdout, stderr } = await cli(['script', 'run', script, '--workspace', workspace, ...MODEL]);
  expect([code, stdout]).toEqual([2, '1\t2\n\nT\n  a\n  1\n\n']);
  const folder = join(workspace, 'analyses', readdirSync(join(workspace, 'analyses'))[0]);
  expect(stderr).toContain(join(folder, 'a.npy'));
  expect(stderr).toContain('a.py:4:1:');
  expect(valuesIn(join(folder, 'a.npy'))).toEqual([7]);
});

test('patch build takes the same script, and says what it leaves out', async () => {
  const folder = scratch();
  const script = scratchFile('a.py', 'save("a", embed[5])\nplot(embed[5])\nembed[5] *= 2', folder);
  const { code, stderr } = await cli(['patch', 'build', script, '--out', join(folder, 'p.safetensors'), ...MODEL]);
  expect([code, existsSync(join(folder, 'a.npy'))]).toEqual([0, false]);
  expect(stderr).toContain('Use script run');
});

test('a grade keeps the tables that its script loads, and an audit takes them for no rollout', async () => {
  const folder = scratch();
  scratchFile('a.jsonl', '{"prompt": "Hi"}\n', folder);
  scratchFile('b.csv', 'prompt,answer\nHi,there\n', folder);
  const script = scratchFile('a.py', `table(load("a.jsonl") + load("b.csv"))\n${SOLUTION}`, folder);
  const task = ['--task', scratchFile('t.task.json', JSON.stringify(TASK)), '--model', fixture('tiny', 'qwen2')];
  const { run_dir: run } = await cliJson(['grade', '--script', script, ...task]);
  expect(readdirSync(run)).toEqual(expect.arrayContaining(['a.jsonl', 'b.csv']));
  expect(await cliJson(['audit', run])).toMatchObject({ rollouts: [expect.anything()], problems: [] });
});
