import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/client/validators/ajv';
import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { changeRollout } from '../../main/benches/iwibench/endpoints/rollout';
import { privateItems } from '../../main/benches/iwibench/episode';
import { benchOn } from '../../main/benches/iwibench/hosted';
import { Guest } from '../../main/benches/iwibench/mcp/guest';
import { mcpServer } from '../../main/benches/iwibench/mcp/protocol';
import { buildTask } from '../../main/benches/iwibench/task';
import { Host } from '../../main/harness/host/host';
import { Workspace } from '../../main/harness/workspace/workspace';
import { CAN_LIST_CHILDREN, childrenOf, cliJson, expectRefusal, isAlive } from '../support/cli';
import { listen } from '../support/fake-hub';
import { DOWN, readLines, SOLUTION, solved, solver, target, TASK } from '../support/fake-llm';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { connectMcp } from '../support/mcp';

const task = ['--task', scratchFile('a.task.json', JSON.stringify(TASK))];
const model = ['--model', fixture('tiny', 'qwen2')];
const [scale, read] = solver(0, []).calls;

/** The page's calls, after logging in as a person would who opens the workspace's file. */
async function watcher(workspace) {
  const file = join(
    workspace,
    readdirSync(workspace).find((name) => name.startsWith('watch-')),
  );
  const link = /href="(.*?)"/.exec(readFileSync(file, 'utf8'))[1];
  const token = (await fetch(link, { redirect: 'manual' })).headers.get('location').split('=')[1];
  const page = async (name, input = {}) => {
    const request = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(input) };
    return JSON.parse((await (await fetch(new URL(`/api/${name}`, link), request)).text()).trim().split('\n').at(-1))
      .result;
  };
  return { page, file, link };
}

test('a client plays an episode over two sittings while a person watches, and earns what grade gives', async () => {
  const workspace = scratch();
  const first = await connectMcp([...task, ...model, '--workspace', workspace, '--resume']);
  expect(first.client.getInstructions()).toContain(TASK.objective);
  const { tools } = await first.client.listTools();
  const fits = (name, request) =>
    new AjvJsonSchemaValidator().getValidator(tools.find((tool) => tool.name === name).inputSchema)({ request }).valid;
  const adding = (value) => fits('write_weights', { tensor: DOWN, operation: 'add', value });
  expect(tools.map(({ name }) => name).join()).toBe(
    'objective,read_weights,write_weights,run_target,inspect_target,submit',
  );
  expect([
    fits(...scale),
    fits(...read),
    adding({ op: 'outer', left: { values: [1] }, right: { handle: 'h' } }),
  ]).toEqual([true, true, true]);
  expect([adding({ op: 'divide' }), fits('run_target', { prompts: 'a cube' })]).toEqual([false, false]);
  expect(existsSync(join(workspace, 'runs'))).toBe(false);

  const { text: briefing } = await first.call('objective');
  expect(JSON.parse(briefing.split('\n\n')[1])).toMatchObject({
    objective: TASK.objective,
    manifest: { tensor_interface: expect.anything() },
    limits: { tool_calls: 128 },
  });
  expect((await first.client.getPrompt({ name: 'episode' })).messages[0].content.text).toBe(briefing);
  expect(await first.call('run_target', { prompts: 'a cube' })).toEqual({
    isError: true,
    text: expect.stringMatching(/prompts.*array/),
  });
  // Calls that are sent together keep their order.
  const results = (await Promise.all([first.call(...scale), first.call(...read)])).map(({ text }) => text);
  expect(JSON.parse(results[1])).toMatchObject({ revision: 1, counters: { tool_calls: 3 } });

  const { page, file, link } = await watcher(workspace);
  expect(statSync(file).mode & 0o077).toBe(0);
  await expect.poll(() => readFileSync(file, 'utf8')).not.toContain(link);
  const { id, editor, phase, entries } = await page('rollout');
  expect([editor, phase]).toEqual(['test-client (MCP)', 'editing']);
  expect(entries.flatMap(({ calls = [] }) => calls.map(({ name }) => name))).toEqual([
    'run_target',
    'write_weights',
    'read_weights',
  ]);
  await page('stopRollout', { id });
  for (const move of [scale, ['submit']])
    expect(await first.call(...move)).toEqual({ isError: true, text: expect.stringMatching(/press Continue/) });
  await page('resumeRollout', { id });
  expect(JSON.parse((await first.call(...read)).text).counters.tool_calls).toBe(4);

  const processes = [first.pid, ...(CAN_LIST_CHILDREN ? childrenOf(first.pid) : [])];
  await first.client.close();
  expect(processes.filter(isAlive)).toEqual([]);
  expect(existsSync(file)).toBe(false);
  const folder = join(workspace, 'runs', id);
  expect(existsSync(join(folder, 'results.json'))).toBe(false);
  expect(readLines(folder, 'traces.jsonl')[0].traces[0]).toMatchObject({ ok: false, stop_condition: 'interrupted' });

  // This client speaks the protocol of 2026, which has no handshake. It writes with a handle from the first sitting.
  const second = await connectMcp(['--resume', folder, '--workspace', workspace], {
    versionNegotiation: { mode: { pin: '2026-07-28' } },
  });
  expect(JSON.parse((await second.call(...solver(1, results).calls[0])).text)).toMatchObject({
    revision: 2,
    counters: { tool_calls: 5 },
  });
  expect((await (await watcher(workspace)).page('rollout')).settings.client.name).toBe('test-client');
  const steps = [];
  const [submitted, graded] = await Promise.all([
    second.call('submit', undefined, { onprogress: (step) => steps.push(step) }),
    cliJson(['grade', ...task, ...model, '--workspace', scratch(), '--script', scratchFile('a.patch.py', SOLUTION)]),
  ]);
  expect(JSON.parse(submitted.text)).toMatchObject({ submitted: true, graded: true });
  expect(steps).not.toEqual([]);
  expect(await second.call(...scale)).toEqual({ isError: true, text: expect.stringMatching(/has been submitted/) });
  expect(readJson(folder, 'results.json')).toMatchObject({
    reward: graded.reward,
    patch: { sha256: solved.sha256 },
    provenance: { mode: 'episode' },
  });
  expect(graded.reward).toBe(1);
  expect((await cliJson(['report', workspace])).editors).toMatchObject([
    { editor: 'test-client (MCP)', macro_reward: 1 },
  ]);
  for (const { seen } of [first, second]) {
    expect(seen.errors).toEqual([]);
    expect(seen.log).toMatch(/login\?code=/);
    expect(seen.heard).not.toMatch(/login\?code=|reward\\":/);
  }
});

test('the tools are listed while the download hangs, and the process ends with its client', async () => {
  let asked = false;
  const { url } = await listen(() => (asked = true));
  const env = { HF_ENDPOINT: url, HF_HUB_CACHE: scratch(), HF_HUB_OFFLINE: '' };
  const { client, pid } = await connectMcp([...task, '--model', 'slow/model', '--workspace', scratch()], { env });
  expect((await client.listTools()).tools).toHaveLength(6);
  await expect.poll(() => asked).toBe(true);
  const closed = performance.now();
  await client.close();
  // After two seconds, the client would have sent a signal.
  expect([isAlive(pid), performance.now() - closed < 2000]).toEqual([false, true]);
  await expectRefusal(['mcp', '--resume', 'nothing', '--workspace', scratch()], /no MCP episode "nothing"/);
});

test('a client hears no private item, and a crash of a tool or of the grade is no score', async () => {
  // An own task has no private items, and the tiny model passes no family's calibration. So this one is taken as eligible.
  const key = { family: 'alias_acquisition', seed: 0 };
  const built = buildTask(key, target.model.identity);
  const hidden = privateItems(built.episode).map(({ prompt }) => prompt);
  const host = new Host(await Workspace.open(scratch()));
  onTestFinished(() => host.close());
  await host.adopt(target.model);
  const bench = benchOn(host.current, host);
  vi.spyOn(bench, 'calibrate').mockResolvedValue({ ...built, calibration: { eligible: true }, tokenContext: {} });
  vi.spyOn(bench, 'answer').mockRejectedValue(new Error(hidden[1]));
  const generate = vi.spyOn(host.current.target, 'generate');
  const guest = new Guest(host, { key, revealReward: true, check() {}, onBegin() {}, note() {} });
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: 'test-client', version: '1' });
  await Promise.all([mcpServer(guest).connect(far), client.connect(near)]);
  const heard = [client.getInstructions()];
  const call = async (name, request?, options?) => {
    const { content, isError } = await client.callTool({ name, arguments: { request } }, options);
    heard.push(content[0].text);
    return `${isError ? 'refused' : 'ok'} ${content[0].text}`;
  };
  expect(await call('objective')).toContain(JSON.stringify(built.episode.public_practice[0].prompt));
  const folder = host.workspace.path('runs', host.guest.run);

  const cancel = new AbortController();
  generate.mockImplementationOnce((_, __, { signal }) => {
    const stopped = new Promise((___, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    cancel.abort('The user pressed Escape.');
    return stopped;
  });
  await expect(call('run_target', { prompts: ['a'] }, { signal: cancel.signal })).rejects.toThrow(/Escape/);
  expect(await call(...scale)).toMatch(/^ok.*"tool_calls":2,"run_calls":1/);

  generate.mockRejectedValueOnce(new Error(hidden[0]));
  expect(await call('run_target', { prompts: ['a'] })).toMatch(/^refused.*no score/);
  expect(await call('submit')).toMatch(/^refused.*no score/);
  expect(existsSync(join(folder, 'patch.json'))).toBe(false);

  await changeRollout(host, host.guest.run, (live) => live.resume(host, {}));
  expect(await call(...read)).toMatch(/^ok.*"tool_calls":3,"run_calls":1/);
  for (const tries of [1, 2]) {
    expect(await call('submit')).toMatch(/^refused.*submitted.*no score/);
    expect(bench.answer).toHaveBeenCalledTimes(tries);
  }
  expect(existsSync(join(folder, 'results.json'))).toBe(false);
  expect(
    hidden.filter((prompt) =>
      [prompt, JSON.stringify(prompt).slice(1, -1)].some((form) => heard.join().includes(form)),
    ),
  ).toEqual([]);
});
