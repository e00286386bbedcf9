// Jobs belong to the host: they outlast the page's call, a change of model and a restart, and two hosts share them.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { benchOn } from '../../main/benches/iwibench/hosted';
import { serializeNpy } from '../../main/tensor/npy';
import { DOWN, fakeLlm, filesWith, KEY, readLines, SOLUTION, solved, solver, target, TASK } from '../support/fake-llm';
import { readJson, scratch, scratchFile } from '../support/files';
import { tiny } from '../support/models';
import { service } from '../support/service';

const other = (await tiny('llama')).model;
const task = { own: TASK };
const until = (read) => expect.poll(read, { timeout: 60_000 });

const SEEDS = { input: { family: 'alias_acquisition', seeds: [0, 1, 2] } };

/** A host whose calibration of seed 1 lasts until it is stopped. `asked` gives the seeds that it has begun. */
async function stuck(options?) {
  const one = await service(options);
  const { calibrate } = benchOn(one.host.current, one.host);
  calibrate.mockImplementation(({ seed }, { signal }) =>
    seed === 1 ? new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason))) : {},
  );
  return { ...one, calibrate, asked: () => calibrate.mock.calls.map(([{ seed }]) => seed) };
}

async function begun() {
  const first = await stuck();
  const id = await first.call('calibrate', SEEDS);
  await until(first.asked).toEqual([0, 1]);
  return { first, id, workspace: first.workspace };
}

const seedsOf = ({ host }) => benchOn(host.current, host).calibrate.mock.calls.map(([{ seed }]) => seed);

test('a job is found again with its progress, starts once, and goes on after a restart from where it was', async () => {
  const { first, id, workspace } = await begun();
  expect(await first.call('calibrate', SEEDS)).toBe(id);
  expect(await first.call('jobs')).toMatchObject([
    { id, state: 'running', partial: 1, progress: { label: 'Asking the base model about seed 1' }, ...SEEDS },
  ]);
  await first.host.close();

  const elsewhere = await service({ workspace, model: other });
  expect(await elsewhere.job(id)).toMatchObject({ state: 'waiting', partial: 1, model: target.model.identity });
  const next = await service({ workspace });
  expect(await next.ended(id)).toMatchObject({ state: 'done', partial: 3 });
  expect([seedsOf(elsewhere), seedsOf(next)]).toEqual([[], [1, 2]]);
});

test('one host has a job, and another sees it, cancels it and does not take it up', async () => {
  const { first, id, workspace } = await begun();
  const second = await stuck({ workspace });
  expect(await second.job(id)).toMatchObject({ state: 'elsewhere', partial: 1 });
  await second.call('cancelJob', { id });
  await until(() => first.calibrate.mock.calls[1][1].signal.aborted).toBe(true);
  await first.host.close();
  expect([(await second.job(id)).state, second.asked()]).toEqual(['cancelled', []]);
  await second.call('forgetJob', { id });
  expect(await second.call('jobs')).toEqual([]);
});

test('of two hosts that find the same job, one runs it', async () => {
  const { first, id, workspace } = await begun();
  await first.host.close();
  const hosts = await Promise.all([service({ workspace }), service({ workspace })]);
  await Promise.all(hosts.map(({ ended }) => ended(id)));
  expect(hosts.flatMap(seedsOf)).toEqual([1, 2]);
});

test('a job that failed says why and stays failed, and so does one under which three hosts have died', async () => {
  const { first, id, workspace } = await begun();
  const failed = await first.ended(await first.call('grade', { input: { task, script: 'embd[1] = 0' } }));
  expect(failed).toMatchObject({ state: 'failed', error: expect.stringContaining('embd') });
  const record = () => readJson(workspace, 'jobs', `${id}.json`);
  expect(record().open_attempts).toBe(1);
  await first.host.close();
  expect(record().open_attempts).toBe(0);

  writeFileSync(join(workspace, 'jobs', `${id}.json`), JSON.stringify({ ...record(), open_attempts: 3 }));
  writeFileSync(join(workspace, 'jobs', `${'0'.repeat(16)}.json`), '{"kind": "gra');
  const next = await service({ workspace });
  expect(await next.ended(id)).toMatchObject({ state: 'failed', error: expect.stringContaining('died 3 times') });
  expect([await next.job(failed.id), seedsOf(next)]).toEqual([failed, []]);
});

test('a grade and a run of Side effects go on in a copy of the workspace, with the files that they load', async () => {
  const first = await service();
  const { workspace, host, call } = first;
  const folder = join(workspace, 'arrays');
  cpSync(scratchFile('v.npy', serializeNpy({ shape: [1], data: Float32Array.of(4) })), join(folder, 'v.npy'));
  const script = SOLUTION.replace('4', 'load("v.npy")[0]');
  const patch = (await call('runScript', { script, folder })).patch.sha256;
  const row = {
    key: 1,
    prompt: 'a',
    instruction_id_list: ['keywords:forbidden_words'],
    kwargs: [{ forbidden_words: ['x'] }],
  };
  const data = await call('chooseSuiteData', { path: scratchFile('rows.jsonl', JSON.stringify(row)) });
  const decoding = { max_new_tokens: 2, temperature: 0, top_p: 1, sample_seed: 0 };
  const request = { suite: 'ifbench', mode: 'test', data, num_examples: 1, ...decoding };
  const generate = vi
    .spyOn(host.current.target, 'generate')
    .mockImplementation(
      (_, __, { signal }) =>
        new Promise((___, reject) => signal.addEventListener('abort', () => reject(signal.reason))),
    );
  const ids = [
    await call('grade', { input: { task, script, folder, patch } }),
    await call('runSideEffects', { input: { request, script, folder, patch } }),
  ];
  await until(() => generate.mock.calls.length).toBe(2);
  await host.close();
  expect(filesWith(join(workspace, 'jobs'), workspace)).toEqual([]);

  const copy = scratch();
  cpSync(workspace, copy, { recursive: true });
  writeFileSync(join(folder, 'v.npy'), '');
  const next = await service({ workspace: copy });
  const [grade, effects] = await Promise.all(ids.map((id) => next.ended(id)));
  expect([grade.error, effects.result]).toEqual([undefined, { failures: [] }]);
  expect(await next.call('run', { id: grade.result.run })).toMatchObject({
    reward: 1,
    provenance: { patch_sha256: solved.sha256 },
  });
  expect(await next.call('sideEffects', { request, patch })).toMatchObject({ complete: true });
});

test("a person's episode outlasts a restart and a change of model, and no line is charged twice", async () => {
  const first = await service();
  const { id } = await first.finish('startEpisode', { task });
  const start = `W["${DOWN}"] *= 4\nrow = W["${DOWN}"][0] * 1\nprint(sum(row))`;
  const { printed } = await first.call('runInEpisode', { id, script: start });
  await first.call('callTool', { id, tool: 'read_weights', request: { tensor: DOWN, selection: [0, [0, 4]] } });
  const before = await first.call('episode', { id });
  await first.host.close();

  // A host that is killed in the middle of a script has made calls whose replies never left it.
  const trajectory = join(first.workspace, 'runs', id, 'trajectory.jsonl');
  writeFileSync(trajectory, `${readFileSync(trajectory)}${JSON.stringify(readLines(trajectory)[0])}\n`);

  const { call, host, finish } = await service({ workspace: first.workspace, model: other });
  await expect(call('episode', { id })).rejects.toThrow(/another model is open/);
  await host.adopt(target.model);
  expect(await call('unfinishedEpisodes')).toMatchObject([{ id, calls: before.calls.length }]);
  expect(await call('episode', { id })).toEqual(before);
  expect(await call('runInEpisode', { id, script: start })).toEqual({ diagnostics: [], printed });
  expect((await call('episode', { id })).counters).toEqual(before.counters);

  await host.adopt(other);
  await host.adopt(target.model);
  const { handle } = JSON.parse(before.calls.at(-1).reply);
  await call('callTool', { id, tool: 'read_weights', request: { handle } });
  const script = `${start}\nW["${DOWN}"][1] = row`;
  expect((await call('priceScript', { id, script })).cost.tool_calls).toBe(1);
  await call('runInEpisode', { id, script });
  expect(await finish('grade', { task, script, episode: id })).toEqual({
    run: id,
    patch: expect.stringMatching(/^[0-9a-f]{64}$/),
  });
  expect(await call('run', { id })).toMatchObject({
    counters: { tool_calls: before.counters.tool_calls + 2 },
    provenance: { mode: 'episode', patch_sha256: solved.sha256 },
  });
  expect(await call('unfinishedEpisodes')).toEqual([]);
});

/** An LLM's rollout that is waiting for its second reply, in which it uses a handle from the first. */
async function halfPlayed() {
  const server = await fakeLlm((turn, results, { length }) =>
    length === 2 ? new Promise(() => undefined) : solver(turn, results),
  );
  const first = await service();
  await first.call('changeSettings', { editor_model: 'agent', editor_url: server.url, editor_key: KEY });
  const id = await first.call('startRollout', { input: { task, kind: 'llm' } });
  const turns = () => server.requests.map(({ turn }) => turn);
  await until(turns).toEqual([0, 1]);
  return { first, id, turns, workspace: first.workspace };
}

test('a rollout that was playing goes on after a restart, with its weights and handles', async () => {
  const { first, id, turns, workspace } = await halfPlayed();
  await first.host.close();
  const next = await service({ workspace });
  expect(await next.ended(id)).toMatchObject({ state: 'done' });
  expect(await next.call('rollout')).toMatchObject({
    score: { reward: 1, patch: solved.sha256 },
    counters: { tool_calls: 4 },
  });
  expect([turns(), filesWith(workspace, KEY)]).toEqual([[0, 1, 1, 2, 3], ['settings.json']]);
});

test('what a rollout spent before a restart counts towards its limit', async () => {
  const { first, id, turns, workspace } = await halfPlayed();
  await first.call('changeSettings', { editor_input_price: 2, editor_output_price: 10, editor_max_spend: 0.001 });
  await first.host.close();
  const { error } = await (await service({ workspace })).ended(id);
  expect([error, turns()]).toEqual([expect.stringMatching(/^\$0\.0025 of the \$0\.001/), [0, 1]]);
});

test.each([
  ['Cancel', ({ call }, id) => call('cancelJob', { id })],
  ['a change of model', ({ host }) => host.adopt(other)],
])('a rollout that %s has stopped spends nothing until it is asked to go on', async (_, stop) => {
  const { first, id, turns, workspace } = await halfPlayed();
  await stop(first, id);
  expect((await first.ended(id)).state).toBe('cancelled');
  await first.host.close();
  const next = await service({ workspace });
  const shown = await next.call('rollout');
  expect(shown).toMatchObject({ phase: 'stopped', canResume: true, writes: 1, counters: { tool_calls: 2 } });
  expect([(await next.job(id)).state, turns()]).toEqual(['cancelled', [0, 1]]);
  expect(await next.finish('startRollout', { id: shown.id })).toEqual({ run: shown.id });
  expect((await next.call('rollout')).score.patch).toBe(solved.sha256);
});

test('a grade that is interrupted goes on in its own run folder', async () => {
  const first = await service();
  const answer = vi
    .spyOn(benchOn(first.host.current, first.host), 'answer')
    .mockImplementation(
      (_, __, { signal }) =>
        new Promise((___, reject) => signal.addEventListener('abort', () => reject(signal.reason))),
    );
  const id = await first.call('grade', { input: { task, script: SOLUTION } });
  await until(() => answer.mock.calls.length).toBe(1);
  await first.host.close();
  const { result } = await (await service({ workspace: first.workspace })).ended(id);
  expect([readdirSync(join(first.workspace, 'runs')), result.patch]).toEqual([[result.run], solved.sha256]);
});

test('a stopped rollout is read again once another host has gone on with it', async () => {
  let second = () => new Promise(() => undefined);
  const server = await fakeLlm((turn, results) => (turn === 1 ? second(turn, results) : solver(turn, results)));
  const first = await service();
  await first.call('changeSettings', { editor_model: 'agent', editor_url: server.url });
  const job = await first.call('startRollout', { input: { task, kind: 'llm' } });
  await until(() => server.requests.length).toBe(2);
  await first.call('cancelJob', { id: job });
  const { id, phase } = await first.call('rollout');
  second = solver;
  await (await service({ workspace: first.workspace })).finish('startRollout', { id });
  expect([phase, await first.call('rollout')]).toMatchObject([
    'stopped',
    { id, phase: 'scored', score: { patch: solved.sha256 }, all: [{ id }] },
  ]);
});
