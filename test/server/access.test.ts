import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { Host } from '../../main/harness/host/host';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Access } from '../../main/server/access';
import { BYTES_API, loadApi } from '../../main/server/api';
import { buildApp, startServer } from '../../main/server/server';
import { listeningOf, serve } from '../support/cli';
import { copyOfTiny, fixture, scratch } from '../support/files';

const API = await loadApi();

const access = new Access({ IWIBENCH_ADMIN_TOKEN: 'admin-token', IWIBENCH_EDITOR_TOKEN: 'editor-token' });
const host = new Host(await Workspace.open(scratch()));
const app = buildApp(host, access);
afterAll(() => host.close());

const send = (method, url, headers = {}, payload = undefined) =>
  app.inject({ method, url, headers: { host: '127.0.0.1:8768', ...headers }, payload });
const bearer = (role) => ({ authorization: `Bearer ${access[role]}` });
const logIn = async () => ({ cookie: (await send('GET', access.loginPath())).headers['set-cookie'].split(';')[0] });

/** Every route that the host has, as Fastify lists them: `├── /sessions (POST)`, indented under the path that it extends. */
async function routesOf(server) {
  await server.ready();
  const parents = [];
  return [...server.printRoutes({ commonPrefix: false }).matchAll(/^(.*)[├└]── (\S+)(?: \((.+)\))?$/gm)].flatMap(
    ([, indent, part, methods]) => {
      parents.splice(indent.length / 4, Infinity, part);
      return (methods?.split(', ') ?? []).map((method) => [method, parents.join('').replace(/:\w+/g, 'x')]);
    },
  );
}

function roleOf(url) {
  if (url === '/login') return undefined;
  if (url === '/' || url.startsWith('/assets/')) return 'page';
  if (url.startsWith('/api/')) return 'workbench';
  return url === '/sessions/x/tools/x' ? 'editor' : 'admin';
}

test('every route opens to its one credential, and none without', async () => {
  const routes = await routesOf(app);
  const urls = routes.map(([, url]) => url);
  const calls = [...Object.keys({ ...API, ...BYTES_API }), 'upload'].map((name) => `/api/${name}`);
  expect(urls).toEqual(expect.arrayContaining([...calls, '/', '/login', '/sessions/x/grade', '/envs/x/score']));
  const credentials = {
    none: {},
    empty: { authorization: 'Bearer ', cookie: 'intraweight_8768=' },
    admin: bearer('admin'),
    editor: bearer('editor'),
    workbench: bearer('workbench'),
    page: await logIn(),
  };
  for (const [method, url] of routes) {
    const admitted = [];
    for (const [name, headers] of Object.entries(credentials))
      if ((await send(method, url, headers)).statusCode !== 401) admitted.push(name);
    expect(admitted, `${method} ${url}`).toEqual([roleOf(url) ?? []].flat());
  }
});

test('a route that names no credential opens for no one', async () => {
  const other = buildApp(host, access).get('/forgotten', () => 'secret');
  const reply = await other.inject({ url: '/forgotten', headers: { host: 'localhost', ...bearer('admin') } });
  expect(reply.json()).toEqual({ detail: 'There is no such route.' });
});

describe('--host', () => {
  test.each([
    [undefined, '192.0.2.7:8768', 403],
    ['192.0.2.7', '192.0.2.7:8768', 200],
    ['192.0.2.7', 'rebound.example:8768', 403],
    ['Lab.example', 'lab.example:8768', 200],
    ['0.0.0.0', '[2001:db8::1]:8768', 200],
    ['0.0.0.0', 'rebound.example', 403],
  ])('%s, asked for as %s, answers %i', async (address, name, status) => {
    const own = new Access({}, address);
    const headers = { host: name, authorization: `Bearer ${own.workbench}` };
    expect((await buildApp(host, own).inject({ method: 'POST', url: '/api/status', headers })).statusCode).toBe(status);
  });

  test.each(['', '8768', 'localhost:8768', 'http://localhost', '[::1]'])('%j is refused', (address) =>
    expect(() => new Access({}, address)).toThrow(/expected an IP address or a host name/),
  );

  test.skipIf(process.platform !== 'linux')('is 127.0.0.1 alone by default', async () => {
    const server = await startServer(new Host(host.workspace), new Access({}), 0);
    onTestFinished(() => server.close());
    expect([listeningOf(process.pid), server.isExposed]).toEqual([[`127.0.0.1:${new URL(server.url).port}`], false]);
  });

  // Only Linux has a second loopback address.
  test.skipIf(process.platform !== 'linux')('moves `serve`, which warns and still needs a token', async () => {
    const model = ['--model', fixture('tiny', 'llama')];
    const served = await serve(['serve', ...model, '--workspace', scratch(), '--host', '127.0.0.2']);
    onTestFinished(() => served.stop());
    expect(listeningOf(served.child.pid)).toEqual([`127.0.0.2:${new URL(served.url).port}`]);
    expect((await fetch(`${served.url}/envs`)).status).toBe(401);
    expect((await fetch(served.login_url, { redirect: 'manual' })).status).toBe(303);
    expect(served.output.stderr).toContain('no TLS');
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
