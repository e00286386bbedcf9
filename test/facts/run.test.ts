// `facts run`, on a tiny checkpoint.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { HAS_REDIS, startRedis, startWorkerProcess } from '../support/redis';

const MODEL = ['--model', fixture('tiny', 'gpt2')];
const ROWS = [
  ['the old doctor is a', 'doctor', 'cube', 'square', 'a doctor was the', 'the old cube is a'],
  ['some <b>silver is a', 'silver', 'doctor', 'cube', 'silver was the', 'some saffron is a'],
];
const data = scratchFile('facts.csv', ['prompt,subject,to,truth,paraphrase,neighbour', ...ROWS].join('\n'));
const run = (method, workspace = scratch()) => [
  'facts',
  'run',
  ...MODEL,
  '--data',
  data,
  '--method',
  method,
  '--workspace',
  workspace,
  '--raw',
];
const linesOf = (folder) => readFileSync(join(folder, 'records.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);

test("the papers' measures are what a script gets from the patch that the run writes", async () => {
  const out = scratch();
  const result = await cliJson([...run('memit'), '--together', '--out', out]);
  const mean = (prompt, answer) => `logprob("${prompt}", " ${answer}") / len(tokens(" ${answer}", True))`;
  const checks = ROWS.flatMap(([prompt, , to, truth, paraphrase, neighbour]) =>
    [
      [prompt, to, truth],
      [paraphrase, to, truth],
      [neighbour, truth, to],
    ].map(([text, a, b]) => `print(int(${mean(text, a)} > ${mean(text, b)}))`),
  ).join('\n');
  const { printed, sandbox } = await inSandbox(
    await tiny('gpt2'),
    `${checks}\n${readFileSync(join(out, 'facts.patch.py'), 'utf8')}${checks}`,
  );
  const found = ['base', 'edited'].flatMap((side) =>
    linesOf(out).flatMap((line) => line[side].prompts.map(({ paper }) => paper)),
  );
  expect(found).toEqual(printed.map(Number));
  expect(result).toMatchObject({
    mode: 'sandbox',
    records: 2,
    together: true,
    damage: { patch_sha256: sandbox.patch.sha256 },
  });
  expect(result.edited.efficacy).toBe((found[6] + found[9]) / 2);
  expect(readFileSync(join(out, 'report.html'), 'utf8')).not.toContain('<b>');
});

test('a longer run takes up a shorter one, and gives what a fresh one does', async () => {
  const workspace = scratch();
  await cliJson([...run('rome', workspace), '--limit', '1']);
  const [resumed, fresh] = [await cliJson(run('rome', workspace)), await cliJson(run('rome'))];
  expect(resumed).toEqual(fresh);
  expect(resumed).toMatchObject({ records: 2, drift: { edits: 1 }, damage_of: ROWS[0][0] });
  expect((await cli(run('rome', workspace))).stdout).toMatch(
    /ROME on 2 records, each edited alone[^]*By free generation[^]*sandbox results/,
  );
});

test('with no edit, the edited side is the base', async () => {
  const { base, edited, damage } = await cliJson(run('none'));
  expect([edited, damage, edited.generated.verbatim]).toEqual([base, null, 1]);
});

test('a record that the model cannot take is refused before any work, and so is replacing the data', async () => {
  const long = scratchFile(
    'records.jsonl',
    JSON.stringify({ prompt: `${'a cube '.repeat(900)}doctor`, subject: 'doctor', to: 'x' }),
  );
  const args = run('rome').map((word) => (word === data ? long : word));
  await expectRefusal(args, /records\.jsonl.*Shorten it/);
  await expectRefusal([...args, '--out', join(long, '..')], /is the data file/);
});

test.skipIf(!HAS_REDIS)('a worker gives the same figures', async () => {
  const redis = await startRedis();
  await startWorkerProcess(redis.url, MODEL);
  const args = [...run('teach'), '--together'];
  const [queued, local] = [await cliJson([...args, '--queue', redis.url]), await cliJson(args)];
  expect(queued).toEqual({ ...local, provider: 'workers' });
});
