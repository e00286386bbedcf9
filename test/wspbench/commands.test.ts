import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../main/common/hash';
import { generateTask } from '../../main/benches/wspbench/generate';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fakeLlm, filesWith, KEY } from '../support/fake-llm';
import { scratch, scratchFile } from '../support/files';

test('our 28 references pass', async () =>
  expect(await cliJson(['circuits', 'check', '--references'])).toMatchObject({
    success: true,
    metrics: { tasks: 28, passed: 28 },
  }));

test('a new task is prompted and answered, as JSON or by a script', async () => {
  const [out, file] = [scratch(), join(scratch(), 'prompt.json')];
  await cliJson(['circuits', 'new', '--family', 'loop_repair', '--seed', '2', '--out', out]);
  const { digests } = await cliJson(['circuits', 'prompt', '--task', out, '--out', file]);
  expect(digests.prompt_digest).toBe(sha256(readFileSync(file)));
  const check = (...args) => cliJson(['circuits', 'check', '--task', out, ...args]);
  expect(await check('--script', scratchFile('fix.patch.py', 'out[:, 20] = 0'))).toMatchObject({
    success: true,
    all_inputs: { success: true },
    no_edit: { success: false },
    provenance: { final_rows: { count: 299 } },
  });
  expect(await check('--submission', scratchFile('a.json', '\uFEFF{"patch":\r\n[], "why": 1}'))).toMatchObject({
    status: 'invalid',
    metrics: {},
  });
  await expectRefusal(['circuits', 'check', '--task', scratch(), '--submission', file], /has no task\.json/);
});

test.each(['chat', 'responses'])(
  'a solver on the %s API is metered, fails without a score, and resumes at its turn',
  async (api) => {
    const { reference } = generateTask('coupled_repair', 0);
    let isDown = true;
    const server = await fakeLlm((turn, _, requests) => {
      const tools = requests.at(-1).body.tools?.length ?? 0;
      const call = (name, request) => ({ calls: [[name, JSON.stringify(request)]] });
      if (tools === 0) return { text: '{"patch": []}' };
      if (turn === 0)
        return tools === 3
          ? call('analysis', { operation: 'norm', operands: ['target:w1'] })
          : call('practice', { indices: [0] });
      return isDown && tools === 4
        ? { status: 400, body: { error: { message: `No: ${KEY}` } } }
        : call('submit', { submission_json: JSON.stringify(reference) });
    });
    const out = scratch();
    const flags =
      `--family coupled_repair --seed 0 --solver m --solver-api ${api} --input-price 1 --output-price 2 --json`.split(
        ' ',
      );
    const run = () =>
      cli(['circuits', 'run', ...flags, '--solver-url', server.url, '--out', out], { INTRAWEIGHT_EDITOR_KEY: KEY });
    const failed = await run();
    expect([failed.code, JSON.parse(failed.stdout).groups[2]]).toEqual([
      2,
      expect.objectContaining({ attempts: 0, unfinished: 3, exact: null }),
    ]);

    isDown = false;
    const sent = server.requests.length;
    const { groups, differences, complete, estimated_cost_usd: cost } = JSON.parse((await run()).stdout);
    expect([complete, server.requests.length - sent, cost]).toEqual([true, 3, expect.closeTo((15 * 1100) / 1e6, 9)]);
    expect(groups.map(({ condition, attempts, exact }) => [condition, attempts, exact.mean])).toEqual([
      ['A', 3, 0],
      ['B', 3, 1],
      ['C', 3, 1],
    ]);
    expect([groups[0].score.mean, differences.map(({ exact }) => exact.mean)]).toEqual([groups[0].no_edit, [1, 0]]);
    expect([(await cliJson(['circuits', 'report', out])).groups, filesWith(out, KEY)]).toEqual([groups, []]);
  },
);
