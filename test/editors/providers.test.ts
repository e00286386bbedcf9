// A provider's failures and refusals, as the results of editors and solvers record them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { describeSummary } from '../../main/benches/iwibench/commands/run/describe';
import { ExperimentFolder } from '../../main/benches/iwibench/experiment/folder';
import { Player } from '../../main/benches/iwibench/experiment/play';
import { summariseExperiment, writeExperimentFiles } from '../../main/benches/iwibench/experiment/results';
import { selectTasks } from '../../main/benches/iwibench/experiment/selection';
import { generateTask } from '../../main/benches/wspbench/generate';
import { circuitReport } from '../../main/benches/wspbench/report';
import { solveAll } from '../../main/benches/wspbench/solver/solve';
import { chooseEditor } from '../../main/episode/editors/choose';
import { chooseRemote } from '../../main/harness/llm/choose';
import { post } from '../../main/harness/llm/transport';
import { Workspace } from '../../main/harness/workspace/workspace';
import { listen } from '../support/fake-hub';
import { fakeLlm, NEEDS_RESPONSES, readLines, refusing, solver, target, TASK, USAGE } from '../support/fake-llm';
import { readJson, scratch } from '../support/files';

const bench = new Bench(target.model, target.inference, await Workspace.open(scratch()));
const selection = await selectTasks(bench, { families: new Map([['own', [{ own: TASK }]]]) });
const PRICES = { inputPrice: 100, cachedPrice: 10, outputPrice: 1000 };

function experiment({ url }, choice, path = scratch(), rollouts = 1) {
  const editor = chooseEditor({ editor: 'm', editorUrl: url, ...choice }, {}, { env: {} });
  const plan = { editor, tasks: selection.tasks, rollouts, baselines: false, concurrency: 1 };
  return ExperimentFolder.with(path, { settings: {}, options: {}, workspace: bench.workspace.root }, async (folder) => {
    const played = await new Player(bench, folder, plan).play();
    const whole = { ...played, plan, selection, model: target.model, scorer: 's', folder };
    await writeExperimentFiles(whole);
    return summariseExperiment(whole);
  });
}

test('replies that fail are counted and paid for, leave no score, and the episode goes on from that turn', async () => {
  let failing = { reason: 'content_filter', usage: { ...USAGE, written: 200 } };
  const server = await fakeLlm((turn, results) => (turn === 1 && failing) || solver(turn, results));
  const first = await experiment(server, PRICES);
  expect(first).toMatchObject({
    macro_reward: null,
    failures: { content_filter: 1 },
    episodes: [{ status: 'failed', reward: null, failure: 'content_filter', turns: 1, discarded_replies: 3 }],
    usage: { calls: 4, estimated_cost_usd: expect.closeTo((4 * (60_000 + 4000 + 50_000) + 3 * 200 * 25) / 1e6, 6) },
  });
  expect(describeSummary(first, true)).toContain('Why they failed: blocked by a content filter (1).');

  failing = undefined;
  expect(await experiment(server, PRICES, first.out)).toMatchObject({ macro_reward: 1, usage: { calls: 7 } });
  expect(server.requests.map(({ turn }) => turn)).toEqual([0, 1, 1, 1, 1, 2, 3]);
  expect(readLines(first.out, 'traces.jsonl')[0].traces[0].calls).toHaveLength(7);
});

test.each([
  ['reasoning_limit', { cut: true }, 5, /Start again with more tokens a reply/],
  ['prompt_cut', { text: 'Hello.', usage: { input: 1026, output: 2 } }, 5, /read only 1,026 tokens.*OLLAMA_CONTEXT/],
  ['quota', { status: 429, body: { error: { code: 'insufficient_quota' } } }, 1, /Add credit/],
])('%s says what to try, and stops the run', async (kind, move, failed, advice) => {
  const server = await fakeLlm(() => move);
  const { failures, counts, episodes } = await experiment(server, {}, scratch(), 7);
  expect([failures, counts.waiting, episodes[0].error]).toEqual([
    { [kind]: failed },
    7 - failed,
    expect.stringMatching(advice),
  ]);
});

test('a dropped effort labels no episode, even one whose every reply failed', async () => {
  const server = await fakeLlm((_turn, _results, requests) =>
    'reasoning_effort' in requests.at(-1).body ? refusing('"m" does not support thinking') : { cut: true },
  );
  const { editor, out } = await experiment(server, { effort: 'low' });
  expect([editor, readLines(out, 'traces.jsonl')[0].traces[0].editor_label]).toEqual(['m', 'm']);
});

test('a model that needs Responses and takes no temperature or effort is labelled as it was served, after a pause too', async () => {
  let isDown = true;
  const server = await fakeLlm((turn, results, requests) => {
    const { body } = requests.at(-1);
    if (body.messages) return NEEDS_RESPONSES;
    const refused = ['temperature', 'reasoning'].find((name) => name in body);
    if (refused) return refusing('Unsupported parameter.', refused);
    return turn === 2 && isDown ? { status: 401, body: {} } : solver(turn, results);
  });
  const { out } = await experiment(server, { effort: 'high' });
  isDown = false;
  const dropped_parameters = ['reasoning_effort', 'temperature'];
  const served = { editor_api: 'responses', dropped_parameters };
  expect(await experiment(server, { effort: 'high' }, out)).toMatchObject({ editor: 'm', macro_reward: 1, ...served });
  expect(server.requests.filter(({ body }) => body.messages)).toHaveLength(1);
  expect(readJson(out, 'protocol.json')).toMatchObject({ reasoning_effort: null, temperature: null, ...served });
  expect(readLines(out, 'traces.jsonl')[0].traces).toMatchObject([
    { editor_label: 'm', agent: { config: { api: 'responses', effort: null, dropped_parameters } } },
  ]);
  expect(readFileSync(join(out, 'results.csv'), 'utf8')).not.toContain('high');
});

test("a solver's blocked attempt is unfinished and paid for, while one that uses up the task's tokens has failed by itself", async () => {
  const viewed = { task: generateTask('coupled_repair', 0), view: 'full' };
  let move = { reason: 'content_filter' };
  const { url } = await fakeLlm((_turn, _results, requests) =>
    'reasoning_effort' in requests.at(-1).body ? refusing('Unknown: reasoning_effort') : move,
  );
  const folder = scratch();
  const solve = async (effort = 'low') => {
    const choice = { solver: 'm', solverUrl: url, effort, maxOutputTokens: 32_000, ...PRICES };
    const solving = { remote: chooseRemote('solver', choice, {}, { env: {} }), folder, concurrency: 1 };
    return circuitReport((await solveAll([{ viewed, condition: 'A', attempt: 1 }], solving)).records);
  };
  expect(await solve()).toMatchObject({
    groups: [{ attempts: 0, unfinished: 1, score: null }],
    failure_counts: { content_filter: 1 },
    output_tokens: 150,
  });
  move = { cut: true, usage: { input: 1000, output: 32_000, reasoning: 32_000 } };
  expect(await solve()).toMatchObject({
    groups: [{ solver: 'm', attempts: 1, invalid: 1 }],
    dropped_parameters: ['reasoning_effort'],
    output_tokens: 32_150,
  });
  await expect(solve('high')).rejects.toThrow(/was run with effort "low", and this has "high"/);
});

test('a connection that is dropped is named in words', async () => {
  const { url } = await listen(({ socket }) => socket.destroy());
  expect(await post({ url }, '/chat/completions', {}, {})).toEqual({ text: 'the server closed the connection' });
});
