import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { Access } from '../../main/server/access';
import { API, BYTES_API } from '../../main/server/api';
import { Host } from '../../main/server/host';
import { buildApp } from '../../main/server/server';
import { Workspace } from '../../main/workspace/workspace';
import { copyOfTiny, scratch } from '../support/files';

const access = new Access({ IWIBENCH_ADMIN_TOKEN: 'admin-token', IWIBENCH_EDITOR_TOKEN: 'editor-token' });
const host = new Host(await Workspace.open(scratch()));
const app = buildApp(host, access);
afterAll(() => host.close());

const send = (method, url, headers = {}, payload = undefined) =>
  app.inject({ method, url, headers: { host: '127.0.0.1:8768', ...headers }, payload });
const bearer = (role) => ({ authorization: `Bearer ${access[role]}` });
const logIn = async () => ({ cookie: (await send('GET', access.loginPath())).headers['set-cookie'].split(';')[0] });

describe.each([
  ['POST', '/sessions', 'admin'],
  ['GET', '/sessions/x', 'admin'],
  ['POST', '/sessions/x/submit', 'admin'],
  ['POST', '/sessions/x/grade', 'admin'],
  ['POST', '/sessions/x/tools/read_weights', 'editor'],
  ['GET', '/', 'page'],
  ...[...Object.keys({ ...API, ...BYTES_API }), 'upload'].map((name) => ['POST', `/api/${name}`, 'workbench']),
])('%s %s', (method, url, role) => {
  test(`opens only to the ${role} credential`, async () => {
    const credentials = {
      none: {},
      admin: bearer('admin'),
      editor: bearer('editor'),
      workbench: bearer('workbench'),
      page: await logIn(),
    };
    const admitted = [];
    for (const [name, headers] of Object.entries(credentials))
      if ((await send(method, url, headers)).statusCode !== 401) admitted.push(name);
    expect(admitted).toEqual([role]);
  });
});

test.each([
  [{ host: 'rebound.example:8768' }, 403],
  [{ host: 'localhost.example' }, 403],
  [{ origin: 'http://other.example' }, 403],
  [{ origin: 'http://127.0.0.1:9999' }, 403],
  [{ origin: 'null' }, 403],
  [{ origin: 'http://127.0.0.1:8768' }, 200],
  [{ host: 'localhost:9000', origin: 'http://localhost:9000' }, 200],
])('%j gets %i', async (headers, status) => {
  expect((await send('POST', '/api/status', { ...bearer('workbench'), ...headers })).statusCode).toBe(status);
});

test('a login link works once', async () => {
  const path = access.loginPath();
  expect((await send('GET', path)).headers).toMatchObject({
    location: `/#token=${access.workbench}`,
    'set-cookie': expect.stringContaining('HttpOnly'),
  });
  expect((await send('GET', path)).statusCode).toBe(401);
});

test('the page comes with its content security policy, and no other file is served', async () => {
  const cookie = await logIn();
  expect((await send('GET', '/', cookie)).headers['content-security-policy']).toMatch(/^default-src 'self';/);
  expect((await send('GET', '/assets/..%2F..%2F..%2Fpackage.json', cookie)).statusCode).toBe(404);
});

test('a body over 1 MiB gets 413, and broken JSON 400', async () => {
  const post = (payload) =>
    send(
      'POST',
      '/sessions/x/tools/write_weights',
      { ...bearer('editor'), 'content-type': 'application/json' },
      payload,
    );
  expect((await post(' '.repeat(2 ** 20 + 1))).statusCode).toBe(413);
  expect((await post('{')).json()).toEqual({ detail: expect.stringContaining('not valid JSON') });
});

test('the two tokens must differ', () => {
  expect(() => new Access({ IWIBENCH_ADMIN_TOKEN: 'x', IWIBENCH_EDITOR_TOKEN: 'x' })).toThrow(/must differ/);
});

test('a folder is read only once the user has opened it, and a link does not lead out of an opened one', async () => {
  const [folder, opened] = [copyOfTiny(), scratch()];
  symlinkSync(folder, join(opened, 'link'));
  await host.paths.open(opened);
  for (const path of [folder, join(opened, 'link'), join(opened, '..')])
    await expect(host.open(path)).rejects.toThrow(/has not been opened/);
  await host.paths.open(folder);
  await host.open(folder);
  expect(host.current.model.checkpoint.architecture.modelType).toBe('llama');
});
