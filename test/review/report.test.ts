import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Random } from '../../main/common/random';
import { macroInterval } from '../../main/benches/iwibench/report/summary';
import { cliJson, expectRefusal } from '../support/cli';
import { scratch, scratchFile } from '../support/files';

/** IWIBench's published results, which are not part of this repository. */
const PUBLISHED = process.env.IWIBENCH_RESULTS ?? join('..', 'shared', 'data', 'iwibench');

test.skipIf(!existsSync(PUBLISHED))('the published figures are reproduced', async () => {
  const { editors } = await cliJson([
    'report',
    ...['results-gpt-6.1-terra.csv', 'results-gpt-6.1-sol-low.csv'].map((name) => join(PUBLISHED, name)),
  ]);
  expect(editors).toMatchObject([
    {
      macro_reward: expect.closeTo(0.4250005499963145, 14),
      family_rewards: { factual_update: expect.closeTo(0.5441, 4), lexical_inhibition: expect.closeTo(0.4975, 4) },
      targets: { base: 104, edited: 279, count: 551 },
      controls: { retained: 2247, count: 2288 },
      forward_tokens: 35_488,
    },
    {
      macro_reward: expect.closeTo(0.2927556380985098, 14),
      targets: { edited: 224 },
      controls: { retained: 2236 },
      tool_calls: 684,
      run_calls: 148,
      inspect_calls: 103,
    },
  ]);
});

const HEAD = 'editor_model,model_id,family,parameter_seed,trace_id,reward\n';
const csv = (name, lines, folder?) => scratchFile(name, HEAD + lines.join('\n'), folder);

test('families weigh the same, an empty reward is no 0, and seeds that differ in their last of 64 bits stay apart', async () => {
  const [a, b] = ['18446744073709551614', '18446744073709551615'];
  const one = csv('one.csv', [`e,m,x,${a},1,1`, `e,m,x,${b},2,0`, 'e,m,x,3,3,0.5', 'e,m,y,1,4,1', 'e,m,y,2,5,']);
  const two = csv('two.csv', [`e,m,x,${a},6,0.25`, `e,m,x,${b},7,0.5`, 'other,big,x,3,8,1']);
  const { editors, comparisons, cautions } = await cliJson(['report', one, two, one]);
  expect(
    editors.map(({ editor, macro_reward, episodes, unscored }) => [editor, macro_reward, episodes, unscored]),
  ).toEqual([
    ['other', 1, 1, 0],
    ['e (one.csv)', 0.75, 4, 1],
    ['e (two.csv)', 0.375, 2, 0],
  ]);
  expect(comparisons).toMatchObject([
    { a: 'e (one.csv)', b: 'e (two.csv)', tasks: 2, difference: 0.125, wins: 1, losses: 1 },
  ]);
  expect(cautions.join()).toContain("aren't comparable");
});

test('run folders and traces give rewards for each thousand tokens, and a damaged run hides no other', async () => {
  const root = scratch();
  const write = (run, name, text) =>
    mkdirSync(join(root, run), { recursive: true }) && scratchFile(name, text, join(root, run));
  const episode = (seed) =>
    `"episode": {"id": "i", "family": "x", "family_version": "v", "model_id": "m", "checkpoint_revision": "r", "seed": ${seed}}`;
  write('a', 'results.json', `{"trace_id": "a", "reward": 0.5, ${episode('18446744073709551615')}}`);
  write('b', 'calibration.json', `{"trace_id": "b", "calibration": {"eligible": true}, ${episode(2)}}`);
  write('c', 'calibration.json', `{"trace_id": "c", "calibration": {"eligible": false}, ${episode(3)}}`);
  write('d', 'results.json', '{"rewa');
  scratchFile('workspace.json', '{}', root);
  write('review/examples/e', 'results.json', `{"trace_id": "e", "reward": 1, ${episode(4)}}`);
  const calls = [
    { usage: { prompt_tokens: 100, cached_input_tokens: 50, completion_tokens: 20, reasoning_tokens: 10 } },
    { usage: { prompt_tokens: 70, completion_tokens: 10 } },
  ];
  scratchFile(
    'traces.jsonl',
    ['a', 'b']
      .map((id) => JSON.stringify({ traces: [{ id, agent: { config: { model: 'agent' } }, calls }] }))
      .join('\n'),
    root,
  );
  const out = scratch();
  expect(await cliJson(['report', root, '--out', out])).toMatchObject({
    editors: [
      {
        editor: 'agent',
        episodes: 1,
        unscored: 1,
        editor_tokens: 250,
        reward_per_1000_tokens: 2,
        macro_interval: null,
      },
    ],
    problems: [expect.stringContaining('not valid JSON')],
  });
  expect(readFileSync(join(out, 'episodes.csv'), 'utf8')).toContain(',18446744073709551615,');
});

test('names stay text in the page and the CSV, which reads back as the same report', async () => {
  const name = '=<script>alert(1)</script>';
  const out = scratch();
  const { editors } = await cliJson([
    'report',
    scratchFile(
      'r.csv',
      `\uFEFFEditor Model;Family;Parameter seed;Reward\r\n${name};X;1;0,5\r\n;;;\r\n${name};x;2;1\r\n`,
    ),
    '--out',
    out,
  ]);
  expect(editors).toMatchObject([{ editor: name, family_rewards: { x: 0.75 } }]);
  const [page, table] = ['report.html', 'editors.csv'].map((file) => readFileSync(join(out, file), 'utf8'));
  expect([page.includes('<script'), page.includes('&#60;script'), table.includes(`\r\n'${name},macro,0.75`)]).toEqual([
    false,
    true,
    true,
  ]);
  expect((await cliJson(['report', join(out, 'episodes.csv')])).editors).toEqual(editors);
  await expectRefusal(['report', join(out, 'episodes.csv'), '--out', out], /would replace it/);
});

test.each([
  [['e,m,x,1.84467E+19,1,1'], /Line 2 .*parameter_seed.*spreadsheet may have rounded/],
  [['e,m,x,1,1,98%'], /Line 2 .*reward/],
  [['e,m,x,1,1,1.5'], /Line 2 .*reward/],
  [['e,m,x,1,1,'], /none with a reward/],
  [[], /a header and no episodes/],
])('%j is refused', (lines, message) => expectRefusal(['report', csv('r.csv', lines)], message));

test("an interval is the normal one for many tasks, and repeating each task's episode doesn't narrow it", () => {
  const random = new Random('values');
  const families = [0, 1].map(() => Array.from({ length: 200 }, () => random.next()));
  const [low, high] = macroInterval(families.map((values) => values.map((value) => [value])));
  expect((high - low) / ((2 * 1.96 * Math.sqrt(1 / 12)) / Math.sqrt(400))).toBeCloseTo(1, 1);
  expect(macroInterval(families.map((values) => values.map((value) => [value, value])))).toEqual([low, high]);
});

test('a seed that pandas wrote as a decimal is the same seed, and names that differ only in case get a warning', async () => {
  expect(await cliJson(['report', csv('r.csv', ['a,m,x,4.0,1,1', 'A,m,x,4,2,0'])])).toMatchObject({
    comparisons: [{ tasks: 1 }],
    problems: [expect.stringContaining('"a" and "A" are counted as different editors')],
  });
});
