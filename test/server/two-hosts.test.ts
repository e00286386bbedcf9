// Two hosts on one workspace. Whichever gets a request, the session is the one in its folder.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { benchOn } from '../../main/benches/iwibench/hosted';
import { sha256 } from '../../main/common/hash';
import { addRecentFile, recentFiles } from '../../main/harness/workspace/recent-files';
import { changeSettings, readSettings } from '../../main/harness/workspace/settings';
import { startService } from '../support/clients';
import { DOWN, readLines } from '../support/fake-llm';
import { scratch } from '../support/files';
import { service } from '../support/service';

const REQUEST = { family: 'alias_acquisition', model_id: 'local' };
const PLACE = { tensor: DOWN, selection: [0, [0, 1]] };
const fill = (value) => ({ ...PLACE, operation: 'fill', value });
const ADD_ONE = { ...PLACE, operation: 'add', value: { values: [1] } };

async function twoHosts() {
  const first = await service();
  const { session_id: id } = await first.send('/sessions', REQUEST);
  const hosts = [first, await service({ workspace: first.workspace })].map((one) => ({
    ...one,
    tool: (name, request, key?) => one.send(`/sessions/${id}/tools/${name}`, request, { role: 'editor', key }),
    admin: (path) => one.send(`/sessions/${id}${path}`, path ? {} : undefined),
  }));
  return { hosts, id, folder: join(first.workspace, 'runs', id) };
}

test("each host sees the other's writes, handles and submission, and the patch never changes", async () => {
  const { hosts, folder } = await twoHosts();
  const [a, b] = hosts;
  await b.admin('');
  await a.tool('write_weights', fill(3));
  const { handle, values } = (await b.tool('read_weights', PLACE)).result;
  expect([values, await a.tool('write_weights', { ...ADD_ONE, value: { handle } })]).toMatchObject([
    [3],
    { revision: 2, counters: { tool_calls: 3 } },
  ]);
  expect((await b.tool('read_weights', PLACE)).result.values).toEqual([6]);
  const submitted = await a.admin('/submit');
  expect(await b.tool('write_weights', fill(9))).toEqual({ status: 400, detail: expect.stringMatching(/submitted/) });
  expect([await b.admin('/submit'), await b.admin('')]).toEqual([submitted, await a.admin('')]);
  expect(sha256(readFileSync(join(folder, 'patch.safetensors')))).toBe(submitted.sha256);
});

test('a key counts once over both hosts, and of two grades at once only one is made', async () => {
  const { hosts, folder } = await twoHosts();
  const onBoth = async (job) => {
    const [first, second] = await Promise.all(hosts.map(job));
    expect([first.status, second]).toEqual([200, first]);
    return first;
  };
  await onBoth(({ send }) => send('/sessions', REQUEST, { key: 'another' }));
  expect(readdirSync(join(folder, '..'))).toHaveLength(2);
  expect((await onBoth(({ tool }) => tool('write_weights', ADD_ONE, 'a'))).revision).toBe(1);
  const spies = hosts.map(({ host }) => vi.spyOn(benchOn(host.current, host), 'answer'));
  await onBoth(({ admin }) => admin('/grade'));
  expect(spies.flatMap(({ mock }) => mock.calls)).toHaveLength(1);
});

test.each([
  ['writes', (b) => b.tool('write_weights', fill(5))],
  ['submits', (b) => b.admin('/submit')],
])('a host that lost its lock while it was suspended records nothing, once the other %s', async (_, meanwhile) => {
  const { hosts, id, folder } = await twoHosts();
  const [a, b] = hosts;
  const { target } = a.host.current;
  const generate = target.generate.bind(target);
  let left;
  vi.spyOn(console, 'error').mockImplementation(() => undefined);
  vi.spyOn(target, 'generate').mockImplementationOnce(async (...args) => {
    rmSync(join(folder, '..', `.${id}.lock`), { recursive: true });
    expect((await meanwhile(b)).status).toBe(200);
    left = [readdirSync(folder), readLines(folder, 'trajectory.jsonl')];
    return generate(...args);
  });
  expect(await a.tool('run_target', { prompts: ['a'], max_new_tokens: 1 }, 'key')).toEqual({
    status: 500,
    detail: expect.stringMatching(/^Another host changed the session.*Repeat it\.$/),
  });
  expect([readdirSync(folder), readLines(folder, 'trajectory.jsonl')]).toEqual(left);
  expect(await a.admin('')).toEqual(await b.admin(''));
});

test("settings and recent files that two hosts change at once keep both hosts' changes", async () => {
  const [one, two] = (await twoHosts()).hosts.map(({ host }) => host.workspace);
  const paths = [1, 2, 3, 4, 5, 6].map((n) => join(scratch(), `${n}.py`));
  await Promise.all([
    changeSettings(one, { threads: 3 }),
    changeSettings(two, { offline: true }),
    ...paths.map((path, i) => addRecentFile(i % 2 ? one : two, path, 'script')),
  ]);
  expect(await readSettings(one)).toEqual({ threads: 3, offline: true });
  expect((await recentFiles(two)).map(({ path }) => path).toSorted()).toEqual(paths.toSorted());
});

test('two `serve` that are sent writes and a submission all at once keep exactly the writes that they acknowledged', async () => {
  const workspace = scratch();
  const hosts = await Promise.all([startService(workspace), startService(workspace)]);
  const { session_id: id } = await hosts[0].send('admin', '/sessions', REQUEST);
  const write = (i, request = ADD_ONE) => hosts[i % 2].send('editor', `/sessions/${id}/tools/write_weights`, request);
  await write(0, fill(0));
  const many = () => Array.from({ length: 20 }, (_, i) => write(i));
  const revisions = (await Promise.all(many())).map(({ revision }) => revision);
  expect(revisions.toSorted((x, y) => x - y)).toEqual(Array.from({ length: 20 }, (_, i) => i + 2));
  const read = await hosts[1].send('editor', `/sessions/${id}/tools/read_weights`, PLACE);
  expect(read.result.values).toEqual([20]);

  const late = Promise.allSettled(many());
  const [patch, again] = await Promise.all(hosts.map(({ send }) => send('admin', `/sessions/${id}/submit`, {})));
  const acknowledged = (await late).filter(({ status }) => status === 'fulfilled').length;
  expect([again, patch.weight_revision, sha256(readFileSync(patch.path))]).toEqual([
    patch,
    21 + acknowledged,
    patch.sha256,
  ]);
  expect(await Promise.all(hosts.map(({ stop }) => stop()))).toMatchObject([{ code: 0 }, { code: 0 }]);
});
