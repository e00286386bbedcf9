import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Command } from '@commander-js/extra-typings';
import { expect, test } from 'vitest';
import { optionsOf } from '../../main/benches/iwibench/commands/run/config';
import { withRunOptions } from '../../main/benches/iwibench/commands/run/options';
import { withCommonOptions } from '../../main/harness/commands/options';
import { cli, cliJson, expectRefusal, launch } from '../support/cli';
import { fakeLlm, filesWith, KEY, readLines, solver, TASK } from '../support/fake-llm';
import { fixture, readJson, scratch, scratchFile } from '../support/files';

const task = scratchFile('t.task.json', JSON.stringify(TASK));
const ENV = { INTRAWEIGHT_EDITOR_KEY: KEY, OPENAI_API_KEY: '', OPENAI_BASE_URL: '' };
const PRICES = ['--input-price', '100', '--cached-price', '10', '--output-price', '1000'];
/** Of one scripted reply, at those prices. */
const COST = (600 * 100 + 400 * 10 + 50 * 1000) / 1e6;

const on = (workspace) => ['run', '--model', fixture('tiny', 'qwen2'), '--task', task, '--workspace', workspace];
const through = ({ url }, workspace = scratch()) => [...on(workspace), '--editor', 'm', '--editor-url', url];

test('rollouts run at once, beside their baselines, and leave files that report reads', async () => {
  // No first turn is answered until both have been asked.
  let release;
  const both = new Promise((resolve) => (release = resolve));
  const server = await fakeLlm(async (turn, results, requests) => {
    const isSecond = requests.length === 2;
    if (isSecond) release();
    await both;
    return isSecond ? { text: 'I give up.' } : solver(turn, results);
  });
  const workspace = scratch();
  const args = [...through(server, workspace), '--effort', 'high', '--rollouts', '2', '--baselines', ...PRICES];
  const result = await cliJson(args, ENV);
  expect(result).toMatchObject({
    editor: 'm (high)',
    macro_reward: 0.5,
    family_rewards: { own: 0.5 },
    macro_strict_reward: 0.5,
    complete: true,
    baselines: { empty: { macro_reward: 0 }, random: { macro_reward: 0 } },
    usage: {
      calls: 5,
      input_tokens: 5000,
      cached_input_tokens: 2000,
      output_tokens: 250,
      estimated_cost_usd: expect.closeTo(5 * COST),
    },
  });
  const best = result.episodes.find(({ reward }) => reward === 1);
  expect(
    readJson(best.baselines.random.run_dir, 'patch.json').l2 / readJson(best.run_dir, 'patch.json').l2,
  ).toBeCloseTo(1, 2);
  expect(readJson(result.out, 'protocol.json')).toMatchObject({
    editor_model: 'm',
    editor_api: 'chat_completions',
    reasoning_effort: 'high',
    max_editor_turns: 64,
    completed_episodes: 2,
    pricing_usd_per_million: { cached_input: 10 },
  });
  expect(readLines(result.out, 'traces.jsonl')).toHaveLength(2);
  for (const path of [result.out, join(result.out, 'results.csv'), workspace]) {
    const { editors, problems } = await cliJson(['report', path]);
    expect([editors[0], problems]).toMatchObject([{ editor: 'm (high)', macro_reward: 0.5, editor_tokens: 5250 }, []]);
  }

  const again = await cli(args, ENV);
  expect(again.stdout).toMatch(
    /macro +2 +0\.5000 +0\.5000 +heavy \([\d.]+\) +0\.0000 +0\.0000[^]*5,000 in \(2,000 cached\), 250 out \(100 reasoning\)[^]*about \$0\.57\ntime +\d/,
  );
  expect(server.requests).toHaveLength(5);
  expect(server.requests[0].key).toBe(`Bearer ${KEY}`);
  expect(filesWith(workspace, KEY)).toEqual([]);
  await expectRefusal(
    [...args.with(args.indexOf('--effort') + 1, 'low'), '--out', result.out],
    /was run with effort "high", and this has "low"/,
    ENV,
  );
});

test('it stops under --max-spend and at Ctrl-C, and goes on without paying for a turn twice', async ({ skip }) => {
  skip(process.platform === 'win32', "Windows can't send Ctrl-C to one child");
  let hangs = true;
  const server = await fakeLlm((turn, results) =>
    turn === 3 && hangs ? new Promise(() => undefined) : solver(turn, results),
  );
  const args = [...through(server), '--input-price', '0', '--output-price', '1000', '--max-output-tokens', '100'];
  const first = await cliJson([...args, '--max-spend', '0.19'], ENV);
  expect(first).toMatchObject({
    macro_reward: null,
    family_rewards: {},
    complete: false,
    stopped: expect.stringContaining('$0.10 of the $0.19 limit'),
    episodes: [{ status: 'stopped', reward: null, stop_condition: 'spend_limit' }],
  });

  const second = launch(['run', '--resume', first.out, '--max-spend', '1', '--json'], ENV);
  await expect.poll(() => server.requests.length, { timeout: 60_000 }).toBe(4);
  second.child.kill('SIGINT');
  const { code, stdout } = await second.ended;
  expect([code, JSON.parse(stdout)]).toMatchObject([
    130,
    { macro_reward: null, usage: { calls: 3 }, episodes: [{ stop_condition: 'interrupted' }] },
  ]);

  hangs = false;
  expect(await cliJson(args, ENV)).toMatchObject({
    macro_reward: 1,
    usage: { estimated_cost_usd: expect.closeTo(0.2) },
    episodes: [{ run_dir: first.episodes[0].run_dir }],
  });
  expect(server.requests.map(({ turn }) => turn)).toEqual([0, 1, 2, 3, 3]);
});

test('a refused key is recorded, starts no more episodes, and is neither a score nor printed', async () => {
  const server = await fakeLlm((turn, results) =>
    turn === 0 ? solver(turn, results) : { status: 401, body: { error: { message: `Wrong key: ${KEY}` } } },
  );
  const workspace = scratch();
  const { code, stdout, stderr } = await cli(
    [...through(server, workspace), '--rollouts', '3', '--concurrency', '1', '--json'],
    ENV,
  );
  const result = JSON.parse(stdout);
  expect([code, result]).toMatchObject([
    2,
    {
      macro_reward: null,
      counts: { scored: 0, failed: 1, waiting: 2 },
      usage: { total_tokens: 1050, estimated_cost_usd: null },
    },
  ]);
  expect(stderr).toMatch(/HTTP 401: Wrong key: ….*Check the API key\.\n$/);
  expect([(stdout + stderr).includes(KEY), filesWith(workspace, KEY)]).toEqual([false, []]);
  expect(readJson(result.out, 'protocol.json')).toMatchObject({
    completed_episodes: 0,
    excluded_transport_attempts: 1,
  });
  const [header, row] = readFileSync(join(result.out, 'results.csv'), 'utf8')
    .split('\r\n')
    .map((line) => line.split(','));
  expect(['editor_model', 'reward'].map((name) => row[header.indexOf(name)])).toEqual(['m', '']);
});

test('a dry run shows the first request, and neither sends nor writes a run', async () => {
  const server = await fakeLlm(solver);
  const workspace = scratch();
  const config = scratchFile(
    'run.toml',
    `\uFEFFeditor = "m"\r\neditor_url = "${server.url}"\r\nmanifest = "compact"\r\ninput_price = 2\r\noutput_price = 8\r\n`,
  );
  const { first_request: request, episodes } = await cliJson([...on(workspace), '--config', config, '--dry-run'], ENV);
  expect([request, episodes]).toMatchObject([
    { url: `${server.url}/chat/completions`, has_key: true, estimated_cost_usd: (2 * request.estimated_tokens) / 1e6 },
    [{ status: 'waiting' }],
  ]);
  expect(request.body.messages[0].content).toContain('model.layers.{i}.mlp.up_proj.weight');
  expect([server.requests, ...['runs', 'experiments'].map((name) => existsSync(join(workspace, name)))]).toEqual([
    [],
    false,
    false,
  ]);
});

test('the built-in editor needs no key, and --fresh plays again', async () => {
  const args = [...on(scratch()), '--editor', 'builtin'];
  const [first, second] = [await cliJson(args), await cliJson([...args, '--fresh'])];
  expect(first).toMatchObject({ editor: 'builtin', complete: true, usage: { calls: 0, estimated_cost_usd: 0 } });
  expect(readJson(first.episodes[0].run_dir, 'results.json')).toMatchObject({
    reward: first.macro_reward,
    provenance: { mode: 'episode' },
  });
  expect([second.out, second.episodes[0].run_dir === first.episodes[0].run_dir]).toEqual([`${first.out}-2`, false]);
});

test.each([
  [['--editor', 'm', '--editor-url', 'http://127.0.0.1:9', '--max-spend', '1'], /no prices to count with/],
  [
    ['--editor', 'm', '--editor-url', 'http://127.0.0.1:9', '--key-env', KEY],
    /^intraweight: The variable that --key-env names is not set/,
  ],
  [['--editor', 'builtin', '--resume'], /No earlier run has these options/],
  [['--editor', 'builtin', '--out', dirname(task)], /holds something else/],
])('refuses %j', (flags, message) => expectRefusal([...on(scratch()), ...flags], message, ENV));

function configured(toml, ...flags) {
  const config = scratchFile('run.toml', toml);
  const command = withCommonOptions(withRunOptions(new Command())).parse(['--config', config, ...flags], {
    from: 'user',
  });
  return optionsOf(command).then((options) => ({ ...options, folder: dirname(config) }));
}

test("a config has the command's options, its paths start from its folder, and flags overrule it", async () => {
  const toml =
    'editor = "m"\nfamily = "factual_update"\nseeds = [1, "4-5"]\nmax-spend = 2.5\nbaselines = true\nout = "here"\neffort = "low"';
  const options = await configured(toml);
  expect(options).toMatchObject({
    family: ['factual_update'],
    seeds: [1, 4, 5],
    maxSpend: 2.5,
    baselines: true,
    out: join(options.folder, 'here'),
  });
  const { seeds, seed, effort } = await configured(toml, '--seed', '7', '--effort', 'high');
  expect([seeds, seed, effort]).toEqual([undefined, 7, 'high']);
});

test.each([
  ['max_turn = 3', /"max_turn".*Did you mean "max_turns"/],
  ['# nothing', /has no options/],
  ['max_turns = 0', /max_turns is 0; expected a whole number from 1/],
  ['manifest = "short"', /manifest is "short"; expected one of full, compact/],
  ['baselines = "perhaps"', /expected true or false/],
  ['[editor]\nmodel = "m"', /has the table "editor"/],
  [`api_key = "${KEY}"`, /a key never goes in a file/],
  [`editor = "m"\nkey_env = ${KEY}`, /run\.toml:2:\d+: /],
])('refuses the config %j', async (toml, message) => {
  const error = await configured(toml).catch((thrown) => thrown);
  expect([error.name, error.message, error.message.includes(KEY)]).toEqual([
    'UserError',
    expect.stringMatching(message),
    false,
  ]);
});

test('new_wordings is a key of a config file, and is refused for a task that has no other wordings', async () => {
  const config = scratchFile('run.toml', 'editor = "builtin"\nnew_wordings = true\n');
  await expectRefusal([...on(scratch()), '--config', config], /--new-wordings with a task of your own/, ENV);
});
