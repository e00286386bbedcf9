import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { connect } from 'node:net';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../main/common/hash';
import { hubSettings } from '../../main/model/hub/settings';
import { openFolder, openModel } from '../../main/model/open';
import { LocalInference } from '../../main/infer/inference';
import { COMMIT, fakeHub, listen } from '../support/fake-hub';
import { copyOfTiny, fixture, readJson, scratch, scratchFile } from '../support/files';

const LLAMA = fixture('tiny', 'llama');
const weightsOf = (folder) => sha256(readFileSync(join(folder, 'model.safetensors')));

async function setUp(behaviour = {}, folder = LLAMA) {
  const hub = await fakeHub(folder, behaviour);
  const home = scratch();
  const open = (reference = 'acme/tiny', env = {}, work = {}) =>
    openModel(reference, work, hubSettings({ HF_HOME: home, HF_ENDPOINT: hub.url, ...env }));
  return { hub, home, open, repo: join(home, 'hub', 'models--acme--tiny') };
}

test("fetches into huggingface_hub's layout, with progress", async () => {
  const { open, repo } = await setUp();
  const progress = [];
  const { identity, checkpoint } = await open('acme/tiny', {}, { onProgress: (step) => progress.push(step) });
  expect(identity).toEqual({ model_id: 'acme/tiny', revision: COMMIT });
  expect(checkpoint.folder).toBe(realpathSync(join(repo, 'snapshots', COMMIT)));
  expect(readFileSync(join(repo, 'refs', 'main'), 'utf8')).toBe(COMMIT);
  expect(basename(realpathSync(join(checkpoint.folder, 'model.safetensors')))).toBe(weightsOf(LLAMA));
  const size = readFileSync(join(LLAMA, 'model.safetensors')).length;
  expect(progress.at(-1)).toEqual({ label: 'Fetching acme/tiny', done: size, total: size, unit: 'bytes' });
  expect((await openFolder(checkpoint.folder)).identity).toEqual(identity);
});

test('a sharded model runs from the links in the cache', async () => {
  const { open } = await setUp({}, fixture('tiny', 'qwen2'));
  const { checkpoint, identity } = await open();
  const [{ input_ids, token_ids }] = readJson(fixture('tiny', 'qwen2.expected.json')).generations;
  expect(
    await new LocalInference(checkpoint, identity).generate(null, { prompts: [input_ids], maxNewTokens: 20 }),
  ).toEqual([token_ids]);
});

test('a cached commit needs no network, and a cached branch survives an outage', async () => {
  const { hub, open } = await setUp();
  await open();
  hub.requests.length = 0;
  await open(`acme/tiny@${COMMIT}`);
  await open('acme/tiny', { HF_HUB_OFFLINE: '1' });
  expect(hub.requests).toEqual([]);
  hub.server.close().closeAllConnections();
  expect((await open()).identity.revision).toBe(COMMIT);
});

test('sends the token to the Hub, and never past a redirect', async () => {
  const { hub, home, open } = await setUp({ token: 'hf_secret' });
  scratchFile('token', 'hf_secret\n', home);
  await open();
  expect(new Set(hub.requests.map(({ server, token }) => `${server} ${token}`))).toEqual(
    new Set(['hub Bearer hf_secret', 'cdn undefined']),
  );
});

test.each([false, true])('a dropped connection resumes (server ignores Range: %s)', async (ignoreRange) => {
  const { hub, open } = await setUp({ cutAt: 20_000, cutOnce: true, ignoreRange });
  expect(weightsOf((await open()).checkpoint.folder)).toBe(weightsOf(LLAMA));
  expect(hub.requests.filter(({ server }) => server === 'cdn').map(({ range }) => range)).toEqual([
    undefined,
    'bytes=20000-',
  ]);
});

test('a download that gave up is not usable, and a later one resumes it', async () => {
  const { hub, open } = await setUp({ cutAt: 30_000 });
  await expect(open()).rejects.toThrow(/Can't reach .* resumes where it stopped/);
  await expect(open(`acme/tiny@${COMMIT}`, { HF_HUB_OFFLINE: '1' })).rejects.toThrow(/not whole in the cache/);
  hub.behaviour.cutAt = undefined;
  expect(weightsOf((await open()).checkpoint.folder)).toBe(weightsOf(LLAMA));
  expect(hub.requests.at(-1).range).toBe('bytes=30000-');
});

test('two downloads at once fetch the weights once', async () => {
  const { hub, open } = await setUp();
  await Promise.all([open(), open()]);
  expect(hub.requests.filter(({ server }) => server === 'cdn')).toHaveLength(1);
});

test('damaged bytes are thrown away', async () => {
  const { open, repo } = await setUp({ corrupt: true });
  await expect(open()).rejects.toThrow(/model.safetensors arrived damaged/);
  expect(readdirSync(join(repo, 'blobs')).filter((name) => name.length !== 40)).toEqual([]);
});

test('works behind a mirror with no listing and no headers', async () => {
  const { open } = await setUp({ bare: true });
  expect((await open(`acme/tiny@${COMMIT}`)).identity).toEqual({ model_id: 'acme/tiny', revision: COMMIT });
  // No commit can be known for a branch, so the content names it.
  expect((await open('acme/tiny')).identity).toEqual((await openFolder(LLAMA)).identity);
});

test('goes through the proxy, unless NO_PROXY says otherwise', async () => {
  const { hub, open } = await setUp();
  const tunnels = [];
  const proxy = await listen();
  proxy.server.on('connect', (request, client) => {
    tunnels.push(`http://${request.url}`);
    const upstream = connect(Number(request.url.split(':')[1]), '127.0.0.1', () =>
      client.write('HTTP/1.1 200 OK\r\n\r\n'),
    );
    for (const socket of [client, upstream]) socket.on('error', () => undefined);
    client.pipe(upstream).pipe(client);
  });
  await open('acme/tiny', { HTTP_PROXY: proxy.url, NO_PROXY: '127.0.0.1' });
  expect(tunnels).toEqual([]);
  await open('acme/tiny', { HTTP_PROXY: proxy.url });
  expect(tunnels).toContain(hub.url);
});

test.each([
  ['acme/nothing', {}, /no such model/],
  ['acme/tiny@v9', {}, /no revision "v9"/],
  ['acme/tiny', { token: 'x' }, /is gated. Accept its licence/],
  [`acme/tiny@${COMMIT}`, { token: 'x' }, /is gated/],
])('%s %o is refused and leaves nothing', async (reference, behaviour, message) => {
  const { open, home } = await setUp(behaviour);
  await expect(open(reference)).rejects.toThrow(message);
  expect(existsSync(join(home, 'hub'))).toBe(false);
});

test('an unsupported model is refused before its weights are fetched', async () => {
  const { hub, open } = await setUp({}, copyOfTiny('llama', { model_type: 'mamba' }));
  await expect(open()).rejects.toThrow(/model_type "mamba"/);
  expect(hub.requests.filter(({ url }) => url.includes('safetensors'))).toEqual([]);
});

test('finds the cache where huggingface_hub does', () => {
  const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => join(scratch(), name));
  const cache = (env) => hubSettings(env).cache;
  expect(cache({ HF_HUB_CACHE: a, HUGGINGFACE_HUB_CACHE: b, HF_HOME: c })).toBe(a);
  expect(cache({ HUGGINGFACE_HUB_CACHE: b, HF_HOME: c })).toBe(b);
  expect(cache({ HF_HOME: c, XDG_CACHE_HOME: d })).toBe(join(c, 'hub'));
  expect(cache({ XDG_CACHE_HOME: d })).toBe(join(d, 'huggingface', 'hub'));
});
