// Inputs that once crashed a reader, were misread or were refused for nothing. Those past a limit are in ../limits.test.ts.
import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parsePrompts, readPrompts } from '../../main/workbench/commands/prompt-file';
import { table } from '../../main/harness/commands/terminal';
import { parseJson } from '../../main/common/parse';
import { checkScript } from '../../main/script/run';
import { labelSchema } from '../../main/review/labels/label';
import { gather } from '../../main/benches/workspacebench/report/gather';
import { parseRows } from '../../main/benches/iwibench/report/rows';
import { scan } from '../../main/review/rollouts/scan';
import { parseItems } from '../../main/benches/iwibench/import-items';
import { scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { labelOf } from '../support/original-rollouts';

const llama = await tiny();
const HEADER = 'family,parameter_seed,reward\n';

test("brackets in a string don't count as depth", () => {
  const value = ['\\', `"${'['.repeat(300)}`];
  expect(parseJson(JSON.stringify(value), 'x')).toEqual(value);
});

test('the first of very many mistakes in a script is told', () => {
  expect(checkScript(`x = 1\ny = 2 3\n${'( ] $\n'.repeat(20_000)}`, 'sandbox')).toMatchObject([{ line: 2 }]);
});

test.each([
  ['a long name', `x = embed.${'a'.repeat(5000)}`],
  ['a matrix', '[1].index(zeros(2, 0))'],
])('a message that cites %s is one short line', async (_, script) => {
  await expect(inSandbox(llama, script)).rejects.toThrow(/^line 1.{20,500}$/);
});

test('a table may have more rows than a call has arguments', () => {
  expect(table([...Array(150_000).fill(['a', 'b']), ['long', 'c']])[0]).toBe('a     b');
});

test('a title may stand above a header, and lines keep their numbers', () => {
  const title = 'Results, March\n\n';
  expect(parseRows(`${title}${HEADER}a,1,0.5\n`, 'x')).toMatchObject([{ family: 'a', reward: 0.5 }]);
  expect(() => parseRows(`${title}${HEADER}a,1,2\n`, 'x')).toThrow(/^Line 4 of x/);
  expect(() => parseRows(`b,2,1\n${HEADER}a,1,0.5\n`, 'x')).toThrow(/expected a header row/);
});

test.each([
  ['rollout_dir', undefined],
  ['where', { folder: 'where' }],
])('an index may have a title above %s', async (column, columns) => {
  const path = scratchFile('runs.csv', `Rollouts, March\n\n${column};family;reward\nr1;a;0,5\n`);
  const { entries } = await scan(path, { unpackInto: scratch(), columns });
  expect(entries).toMatchObject([{ name: 'r1', family: 'a', reward: 0.5 }]);
});

test('a Markdown fence is neither an item nor a prompt', async () => {
  const { targets, controls } = await parseItems('```csv\nprompt,value\nHi,6\n```\n', 'x');
  expect([targets.length, controls.length]).toEqual([1, 0]);
  expect(await parsePrompts('```\nHi\nBye\n```\n', 'x')).toEqual(['Hi', 'Bye']);
  expect(await parsePrompts('```json\n["Hi"]\n```', 'x')).toEqual(['Hi']);
});

test('a reward that Python or R wrote as missing is no reward', async () => {
  expect(parseRows(`${HEADER}a,1,NaN\na,2,NA\n`, 'x').map(({ reward }) => reward)).toEqual([null, null]);
  const results = `{"schema_version": 1, "family": "typo", "complete": false, "config": {"prompt_version": "1"},
    "n_items": 0, "numbers": {"metric": "rate", "value": NaN}}`;
  expect((await gather([scratchFile('results.json', results)], [])).results[0].numbers.value).toBe(null);
});

test("a label's time may be as Python prints it", () => {
  const { time } = labelSchema.parse({ ...labelOf(1, 'Ann', 'r'), time: '2026-01-02 10:00:00+0100' });
  expect(time).toBe('2026-01-02T10:00:00+01:00');
});

test.skipIf(process.platform === 'win32')('prompts may come through a pipe', async () => {
  const path = join(scratch(), 'pipe');
  execFileSync('mkfifo', [path]);
  const [prompts] = await Promise.all([readPrompts(path), writeFile(path, 'Hi\nBye\n')]);
  expect(prompts).toEqual(['Hi', 'Bye']);
});
