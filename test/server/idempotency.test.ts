import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { DOWN } from '../support/fake-llm';
import { service } from '../support/service';

const REQUEST = { family: 'alias_acquisition', model_id: 'local' };
const DOUBLE = { tensor: DOWN, operation: 'scale', factor: 2 };
const refusal = (text) => ({ status: 400, detail: expect.stringContaining(text) });

async function opened() {
  const first = await service();
  const { session_id: id } = await first.send('/sessions', REQUEST);
  const on =
    ({ send }) =>
    (key, request = DOUBLE, tool = 'write_weights') =>
      send(`/sessions/${id}/tools/${tool}`, request, { role: 'editor', key });
  return { ...first, id, call: on(first), restarted: async () => on(await service({ workspace: first.workspace })) };
}

test('a repeated call gets the first reply and changes nothing: at once, later, after a restart and after submitting', async () => {
  const { id, send, call, restarted } = await opened();
  const [first, ...others] = await Promise.all([call('a'), call('a'), call('a')]);
  expect(first).toMatchObject({ status: 200, revision: 1, counters: { tool_calls: 1 } });
  expect([await call('b'), await call(undefined)]).toMatchObject([{ revision: 2 }, { revision: 3 }]);
  others.push(await call('a', { factor: 2, operation: 'scale', tensor: DOWN }), await (await restarted())('a'));
  await send(`/sessions/${id}/submit`, {});
  others.push(await (await restarted())('a'));
  expect(others).toEqual(Array(5).fill(first));
  expect(await send(`/sessions/${id}`)).toMatchObject({ revision: 3, counters: { tool_calls: 3 } });
});

test('a refusal is repeated and charged once, and a key serves no other request', async () => {
  const { call, restarted } = await opened();
  const wrong = { ...DOUBLE, tensor: 'nothing' };
  const first = await call('a', wrong);
  expect(first).toEqual(refusal('nothing'));
  const again = await restarted();
  expect(await again('a', wrong)).toEqual(first);
  expect(await again('a')).toEqual(refusal('used for another request'));
  expect(await again('a', wrong, 'read_weights')).toEqual(refusal('used for another request'));
  expect(await again('two words')).toEqual(refusal('expected 1 to 255'));
  expect(await again('b')).toMatchObject({ revision: 1, counters: { tool_calls: 2 } });
});

test('a write whose reply was kept, but whose record a crash cut short, is made when it is repeated', async () => {
  const { id, workspace, call, restarted } = await opened();
  await call('a');
  writeFileSync(join(workspace, 'runs', id, 'trajectory.jsonl'), '{"tool": "write_wei');
  const again = await restarted();
  expect([await again('a'), await again('b')]).toMatchObject([{ revision: 1 }, { revision: 2 }]);
});

test('a call that crashed is a failure again, and is not run again', async () => {
  const { host, call, restarted } = await opened();
  const generate = vi.spyOn(host.current.target, 'generate').mockRejectedValue(new Error('Out of memory.'));
  vi.spyOn(console, 'error').mockImplementation(() => undefined);
  const statuses = [];
  for (const next of [() => call, () => call, restarted])
    statuses.push((await (await next())('a', { prompts: ['a'] }, 'run_target')).status);
  expect([statuses, generate.mock.calls.length]).toEqual([[500, 500, 500], 1]);
});

test('a repeated request for a session opens one, also across a restart', async () => {
  const { send, workspace } = await service();
  const open = (key, request = REQUEST, by = send) => by('/sessions', request, { key });
  const [first, second] = await Promise.all([open('a'), open('a')]);
  await send(`/sessions/${first.session_id}/tools/write_weights`, DOUBLE, { role: 'editor' });
  expect([second, await open('a', REQUEST, (await service({ workspace })).send)]).toEqual([first, first]);
  expect(await open('a', { ...REQUEST, seed: 1 })).toEqual(refusal('used for another request'));
  expect(readdirSync(join(workspace, 'runs'))).toEqual([first.session_id]);
  expect((await open('b')).session_id).not.toBe(first.session_id);
});
