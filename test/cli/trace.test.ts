import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { csvLine } from '../../main/common/csv-line';
import { readPairs } from '../../main/workbench/pair-file';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';
import { tiny } from '../support/models';
import { PAIRS, traced } from '../support/tracing';

const TRACE = ['trace', '--model', fixture('tiny', 'llama')];
const flagsOf = (pair) => Object.entries(pair).flatMap(([name, text]) => [`--${name}`, text]);
const CSV = [Object.keys(PAIRS[0]), ...PAIRS.map(Object.values)].map(csvLine).join('');

test('gives the grid of a file of pairs as JSON, and writes its pictures', async () => {
  const out = scratch();
  const found = await cliJson([
    ...TRACE,
    '--raw',
    '--over',
    'heads',
    '--pairs',
    scratchFile('pairs.csv', CSV),
    '--out',
    out,
  ]);
  const { clean, corrupt, effects } = (await traced(await tiny(), PAIRS, { over: 'heads' })).result;
  expect(found).toMatchObject({
    clean,
    corrupt,
    effects,
    metric: 'logit difference',
    patch_sha256: null,
    provider: 'cpu',
  });
  expect(readFileSync(join(out, 'trace.csv'), 'utf8')).toContain(`\n2,${effects[2].join()}\r\n`);
  expect(readFileSync(join(out, 'trace.html'), 'utf8')).toContain('<svg');
});

test('draws an estimate in the terminal, and keeps a prompt text', async () => {
  const out = scratch();
  const pair = { clean: '<b>Give</b> a cube', noise: 'cube', start: 'Mark', answer: ' a' };
  const { stdout } = await cli([...TRACE, ...flagsOf(pair), '--estimate', '--out', out]);
  expect(stdout).toMatch(/Blurred +" cube"[^]*Patching the residual \(estimated\)[^]*Mark\n[^]*the estimate/);
  expect(readFileSync(join(out, 'trace.html'), 'utf8')).not.toContain('<b>');
});

test('between the base and a patch, it traces the answer that the patch changed', async () => {
  const script = scratchFile('a.patch.py', 'layers[1].mlp.out *= -4');
  const { effects, clean, corrupt } = await cliJson([
    ...TRACE,
    '--clean',
    'Give a cube',
    '--between',
    '--script',
    script,
    '--over',
    'components',
  ]);
  expect([clean > 0, corrupt < 0, effects[0]]).toEqual([true, true, [0, 0, 0, 0, 0]]);
  expect(effects[1][4]).toBeGreaterThan(0);
});

test.each([
  [['--clean', 'a', '--answer', 'b'], /Give --corrupt TEXT, or --noise/],
  [['--clean', 'a', '--between'], /Give --patch FILE/],
  [['--clean', 'a', '--answer', 'b', '--noise', 'a', '--method', 'zero', '--over', 'mlp'], /--noise/],
])('refuses %s', (flags, message) => expectRefusal([...TRACE, ...flags], message));

test('a file of pairs reads the same however it was saved', async () => {
  const read = async (name, content) =>
    (await readPairs(scratchFile(name, content))).map(({ place: _, ...pair }) => pair);
  expect(await read('a.csv', CSV)).toEqual(PAIRS);
  expect(
    await read(
      'a.csv',
      `\ufeffMy pairs\r\n\r\n${CSV.replaceAll(',', ';').replace('clean', 'Clean').replace('versus', 'Rival')}`,
    ),
  ).toEqual(PAIRS);
  expect(await read('a.jsonl', PAIRS.map((pair) => JSON.stringify(pair)).join('\n'))).toEqual(PAIRS);
  expect(await read('a.json', '[{"prompt": "2 + 2 =", "subject": "2", "answer": 4}]')).toEqual([
    { clean: '2 + 2 =', noise: '2', answer: '4' },
  ]);
  await expect(read('a.csv', 'clean,corrupt,answer\na,b,c\na,b,')).rejects.toThrow(/3 .*has no answer/);
  await expect(read('a.csv', 'x,y\n1,2')).rejects.toThrow(/clean, corrupt and answer/);
});
