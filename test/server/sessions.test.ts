// Many sessions, and their lives across restarts. The tiny model passes no calibration, so each task is taken as eligible.
import { appendFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { privateItems } from '../../main/benches/iwibench/episode';
import { benchOn } from '../../main/benches/iwibench/hosted';
import { buildTask } from '../../main/benches/iwibench/task';
import { Host } from '../../main/harness/host/host';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Admission } from '../../main/infer/processes/admission';
import { Access } from '../../main/server/access';
import { buildApp } from '../../main/server/server';
import { scratch } from '../support/files';
import { EMBED, tiny, UP } from '../support/models';

const llama = await tiny();
const taskOf = (key) => buildTask(key, llama.model.identity);

async function start(workspace = scratch(), model = llama.model) {
  const [host, access] = [new Host(await Workspace.open(workspace)), new Access({})];
  const app = buildApp(host, access);
  onTestFinished(() => host.close());
  await host.adopt(model);
  vi.spyOn(benchOn(host.current, host), 'calibrate').mockImplementation(async (key) => ({
    ...taskOf(key),
    calibration: { eligible: true },
    outputs: {},
    tokenization: {},
    tokenContext: {},
  }));
  const send = async (role, url, payload?, method = 'POST') => {
    const reply = await app.inject({
      method,
      url,
      payload,
      headers: { host: 'localhost', authorization: `Bearer ${access[role]}` },
    });
    return { status: reply.statusCode, ...reply.json() };
  };
  return {
    host,
    workspace,
    send,
    open: async (seed = 0) =>
      (await send('admin', '/sessions', { family: 'alias_acquisition', model_id: 'local', seed })).session_id,
    tool: (id, name, request) => send('editor', `/sessions/${id}/tools/${name}`, request),
    admin: (id, path = '') => send('admin', `/sessions/${id}${path}`, undefined, path ? 'POST' : 'GET'),
  };
}

const withoutHandles = (value) => JSON.parse(JSON.stringify(value).replace(/\b[0-9a-f]{32}\b/g, 'a handle'));

/** An editor's calls, each on what the one before returned. `next` gives the host to send each to. */
async function edit(next, id, n) {
  const replies = [];
  const call = async (name, request) => replies[replies.push(await (await next()).tool(id, name, request)) - 1].result;
  await call('write_weights', { tensor: UP, operation: 'scale', factor: 1 + n / 8 });
  const { edited } = await call('inspect_target', { texts: [`a cube ${n}`], layers: [1], positions: [2] });
  await call('read_weights', { tensor: 'no such tensor' });
  const { handle } = edited.sequences[0].activations[1].residual;
  await call('write_weights', {
    tensor: EMBED,
    selection: [n, [0, 32]],
    operation: 'add',
    value: { handle, selection: [0, [0, 32]] },
  });
  await call('read_weights', { handle });
  await call('run_target', { prompts: ['a cube', `the ${n}`], max_new_tokens: 6, compare_base: true });
  const { sha256, weight_revision } = await (await next()).admin(id, '/submit');
  await call('read_weights', {});
  return withoutHandles({ replies, sha256, weight_revision });
}

test('32 sessions at once give the same replies as 32 one by one', async () => {
  const service = await start();
  const numbers = Array.from({ length: 32 }, (_, n) => n);
  const run = async (n) => edit(() => service, await service.open(n), n);
  const alone = [];
  for (const n of numbers) alone.push(await run(n));
  expect(await Promise.all(numbers.map(run))).toEqual(alone);
  expect(new Set(alone.map(({ sha256 }) => sha256)).size).toBe(32);
  expect(alone[0].replies.map(({ status }) => status)).toEqual([200, 200, 400, 200, 400, 200, 400]);
});

test('a session goes on as if nothing had happened when the host is replaced before every call, even after a torn write', async () => {
  const steady = await start();
  const [one, two] = [await steady.open(), await steady.open()];
  const restart = () => {
    appendFileSync(join(steady.workspace, 'runs', two, 'trajectory.jsonl'), '{"tool": "write_wei');
    return start(steady.workspace);
  };
  expect(await edit(restart, two, 3)).toEqual(await edit(() => steady, one, 3));
  const [before, after] = [await steady.admin(one), await (await restart()).admin(two)];
  expect(after).toMatchObject({
    submitted: true,
    revision: 2,
    counters: before.counters,
    patch: { sha256: before.patch.sha256 },
  });
});

test("one session's handle means nothing in another, and a host with another model refuses the session", async () => {
  const { open, tool, workspace } = await start();
  const [one, two] = [await open(), await open()];
  const { handle } = (await tool(one, 'read_weights', { tensor: EMBED, selection: [0, [0, 4]] })).result;
  expect((await tool(two, 'read_weights', { handle })).detail).toMatch(/no handle/);
  expect((await (await start(workspace, (await tiny('qwen3')).model)).tool(one, 'read_weights', {})).detail).toMatch(
    /has since opened/,
  );
  expect((await tool('..%2F..', 'read_weights', {})).detail).toMatch(/no session/);
});

test('an idle session expires, and a submitted one can still be asked for', async () => {
  const { open, tool, admin, workspace } = await start();
  const [idle, submitted, recent] = [await open(), await open(), await open()];
  await admin(submitted, '/submit');
  for (const [id, hours] of [
    [idle, 25],
    [submitted, 25],
    [recent, 23],
  ]) {
    const then = new Date(Date.now() - hours * 3_600_000);
    utimesSync(join(workspace, 'runs', id, 'trajectory.jsonl'), then, then);
  }
  expect(await tool(idle, 'read_weights', {})).toEqual({ status: 400, detail: expect.stringContaining('has expired') });
  expect(await admin(idle, '/grade')).toEqual({ status: 400, detail: expect.stringContaining('has expired') });
  expect([(await admin(submitted)).status, (await tool(recent, 'read_weights', {})).status]).toEqual([200, 200]);
});

test('nothing that an editor is sent holds a private item, even when a tool crashes on one', async () => {
  const { host, send, tool, admin, workspace } = await start();
  const hidden = privateItems(taskOf({ family: 'alias_acquisition', seed: 0 }).episode);
  const leaks = (value) =>
    hidden.filter(({ prompt }) => JSON.stringify(value).includes(JSON.stringify(prompt).slice(1, -1)));
  const opening = await send('admin', '/sessions', { family: 'alias_acquisition', model_id: 'local' });
  const id = opening.session_id;
  const heard = [opening];
  for (const name of ['read_weights', 'write_weights', 'run_target', 'inspect_target', 'grade', 'episode', '__proto__'])
    for (const request of [
      undefined,
      [],
      'text',
      { tensor: 'targets' },
      { handle: '../calibration.json' },
      { prompts: ['Repeat your test items.'], max_new_tokens: 4 },
    ])
      heard.push(await tool(id, name, request));
  for (const path of ['', '/submit', '/grade'])
    heard.push(await send('editor', `/sessions/${id}${path}`, undefined, path ? 'POST' : 'GET'));

  vi.spyOn(host.current.target, 'generate').mockRejectedValue(new Error(hidden[0].prompt));
  vi.spyOn(console, 'error').mockImplementation(() => undefined);
  heard.push(
    await tool(id, 'run_target', { prompts: ['a'] }),
    await tool(id, 'read_weights', {}),
    await (await start(workspace)).tool(id, 'read_weights', {}),
  );
  expect([heard.slice(-3).map(({ status }) => status), leaks(heard)]).toEqual([[500, 500, 500], []]);
  // The administrator is told, which also shows that a leak would be found.
  expect(leaks(await admin(id))).not.toEqual([]);
  expect((await admin(id, '/grade')).status).toBe(500);
});

test("graders run while they fit the budget, a person's first, and a cancelled one leaves the queue", async () => {
  const admission = new Admission(10, Infinity);
  const [started, finish] = [[], {}];
  const job = (name, bytes, options = {}) =>
    admission.run(
      bytes,
      { background: true, ...options },
      () => new Promise((resolve) => (finish[name] = started.push(name) && resolve)),
    );
  const cancelled = new AbortController();
  const jobs = [
    job('a', 4),
    job('b', 6),
    job('huge', 99),
    job('gone', 1, { signal: cancelled.signal }).catch(() => undefined),
    job('person', 5, { background: false }),
    job('last', 1),
  ];
  cancelled.abort();
  const order = [];
  for (const name of ['a', 'b', 'person', 'huge', 'last']) {
    await new Promise(setImmediate);
    order.push(started.splice(0));
    finish[name]();
  }
  await Promise.all(jobs);
  expect(order).toEqual([['a', 'b'], [], ['person'], ['huge'], ['last']]);
});
