// The page's calls that touch the user's files and secrets.
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Access } from '../../main/server/access';
import { Host } from '../../main/harness/host/host';
import { buildApp } from '../../main/server/server';
import { parseNpy, serializeNpy } from '../../main/tensor/npy';
import { Workspace } from '../../main/harness/workspace/workspace';
import { cliJson } from '../support/cli';
import { COMMIT, fakeHub } from '../support/fake-hub';
import { copyOfTiny, fixture, scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, valuesOf } from '../support/models';

const llama = await tiny();

async function start(workspace = scratch()) {
  const [host, access] = [new Host(await Workspace.open(workspace)), new Access({})];
  const app = buildApp(host, access);
  onTestFinished(() => host.close());
  await host.adopt(llama.model);
  const post = (url, payload) =>
    app.inject({
      method: 'POST',
      url,
      payload,
      headers: { host: 'localhost', authorization: `Bearer ${access.workbench}` },
    });
  const call = async (name, input = {}) => {
    const { result, error } = JSON.parse((await post(`/api/${name}`, input)).body.trim().split('\n').at(-1));
    if (error) throw new Error(error.message);
    return result;
  };
  return { host, post, call, workspace };
}

test('a script loads only from a folder that the user opened, now or before a restart', async () => {
  const folder = scratch();
  scratchFile('v.npy', serializeNpy({ shape: [32], data: new Float32Array(32).fill(2) }), folder);
  const script = 'embed[5] = load("v.npy")';
  const { call, workspace } = await start();
  expect((await call('runScript', { script, folder })).patch).toBeNull();
  const opened = await call('open', { path: scratchFile('a.patch.py', script, folder) });
  for (const host of [{ call }, await start(workspace)])
    expect((await host.call('runScript', opened)).patch.changed_parameters).toBe(32);
});

test('a patch file opens as a script that, saved elsewhere, builds the same file on the command line', async () => {
  const { call } = await start();
  const { patch } = (await inSandbox(llama, 'embed[5] += randn(32)\nlayers[1].mlp.up_proj *= 3')).sandbox;
  const opened = await call('open', { path: scratchFile('no-ending', patch.bytes) });
  expect(opened).toMatchObject({ kind: 'patch', patch: patch.sha256 });
  const { file } = await call('saveScript', { ...opened, path: join(scratch(), 'a.patch.py') });
  expect(
    (
      await cliJson([
        'patch',
        'build',
        file.path,
        '--out',
        join(scratch(), 'p'),
        '--model',
        llama.model.checkpoint.folder,
      ])
    ).sha256,
  ).toBe(patch.sha256);
});

test('saving never replaces a file that changed meanwhile, a checkpoint, or a file of another kind', async () => {
  const { call } = await start();
  const { file } = await call('open', { path: scratchFile('a.patch.py', '\uFEFFx = 1\r\n') });
  const saved = await call('saveScript', { path: file.path, script: 'x = 2\n', replaces: file.sha256 });
  writeFileSync(file.path, 'x = 3\n');
  await expect(call('saveScript', { path: file.path, script: 'x = 4\n', replaces: saved.file.sha256 })).rejects.toThrow(
    /has changed since/,
  );
  expect(readFileSync(file.path, 'utf8')).toBe('x = 3\n');

  const folder = copyOfTiny();
  const { sha256 } = (await call('runScript', { script: '' })).patch;
  await expect(call('savePatch', { path: join(folder, 'model.safetensors'), patch: sha256 })).rejects.toThrow(
    /not a patch file/,
  );
  await expect(call('saveScript', { path: join(folder, 'config.json'), script: '' })).rejects.toThrow(/ends in .py/);
  for (const name of readdirSync(folder))
    expect(readFileSync(join(folder, name)).equals(readFileSync(fixture('tiny', 'llama', name)))).toBe(true);
});

test.each([
  [() => fixture('tiny', 'llama', 'model.safetensors'), /a model's weights, not a patch/],
  [() => scratchFile('p.safetensors', 'short'), /p.safetensors/],
  [() => scratchFile('picture.png', Buffer.from([0x89, 0x50, 0xff, 0, 0xfe])), /not UTF-8/],
  [
    () => scratchFile('trajectory.jsonl', '{"tool": "run_target", "ok": true, "request": {}}\n{"tool"'),
    /Line 2 .* not valid JSON/,
  ],
  [
    () =>
      scratchFile(
        't.jsonl',
        '{"tool": "write_weights", "ok": true, "request": {"tensor": "x", "operation": "fill", "value": 0}}',
      ),
    /Call 1 .* no tensor "x"/,
  ],
  [() => join(scratch(), 'gone'), /no such file/],
])('what cannot be opened says why: %#', async (path, message) => {
  await expect((await start()).call('open', { path: path() })).rejects.toThrow(message);
});

test.each([() => scratchFile('traces.jsonl', '{"ok": true, "traces": []}'), scratch])(
  'traces, and a folder that is no model or run, go to the review: %#',
  async (make) => {
    const [{ call }, path] = [await start(), make()];
    expect(await call('open', { path })).toEqual({ kind: 'rollouts', path });
    await expect(call('importRollouts', { path })).rejects.toThrow(/holds no (rollout|trace)/);
  },
);

test("another model's patch names that model, and is not applied", async () => {
  const other = await tiny('qwen3');
  const path = scratchFile('p.safetensors', (await inSandbox(other, 'embed[1] = 0')).sandbox.patch.bytes);
  expect(await (await start()).call('open', { path })).toEqual({ kind: 'needs-model', ...other.model.identity });
});

test('an upload stays inside its folder of the workspace', async () => {
  const { post, workspace } = await start();
  const upload = (name) =>
    post(`/api/upload?${new URLSearchParams({ batch: '0'.repeat(16), name })}`, Buffer.from([0, 255]));
  for (const name of ['../x', '..\\x', '..', '/x', 'a/../../x', 'a//x', ''])
    expect((await upload(name)).statusCode).toBe(400);
  expect(existsSync(join(workspace, 'uploads'))).toBe(false);
  expect([...readFileSync((await upload('model:free/a b.py')).json().path)]).toEqual([0, 255]);
});

test('an exported slice holds the chosen side, and a token stays text in its CSV', async () => {
  const { call, post } = await start();
  const row = llama.model.tokenizer.idOf('=');
  const script = `embed[${row}] *= 2`;
  const slice = {
    patch: (await call('runScript', { script })).patch.sha256,
    tensor: EMBED,
    selection: [
      [row, row + 2],
      [3, 6],
    ],
  };
  const patched = valuesOf((await inSandbox(llama, script)).sandbox.weights, EMBED, slice.selection);
  const exported = (side, format) => post('/api/exportSlice', { ...slice, side, format });
  expect(parseNpy((await exported('patched', 'npy')).rawPayload, 'it')).toEqual({ shape: [2, 3], data: patched });
  const [head, first, second] = (await exported('difference', 'csv')).body.split('\r\n').map((line) => line.split(','));
  expect([head, first.slice(0, 2), second.slice(-3)]).toEqual([
    ['\uFEFFrow', 'token', '3', '4', '5'],
    [String(row), "'="],
    ['0', '0', '0'],
  ]);
  expect(Float32Array.from(first.slice(2))).toEqual(patched.slice(0, 3).map((value) => value / 2));
});

test('a saved token and endpoint reach the Hub, and the token never comes back', async () => {
  const hub = await fakeHub(fixture('tiny', 'qwen3'));
  vi.stubEnv('HF_HUB_CACHE', scratch());
  onTestFinished(() => vi.unstubAllEnvs());
  const { call, host, workspace } = await start();
  await expect(call('changeSettings', { hub_endpoint: 'file:///x' })).rejects.toThrow(/http/);
  await call('changeSettings', { hub_token: ' hf_secret ', hub_endpoint: hub.url });
  await host.open('acme/tiny');
  expect(hub.requests[0].token).toBe('Bearer hf_secret');
  expect((await call('models')).cached).toMatchObject([{ model_id: 'acme/tiny', revision: COMMIT }]);
  expect(JSON.stringify(await call('settings'))).not.toContain('secret');
  expect(statSync(join(workspace, 'settings.json')).mode & 0o077).toBe(0);
});
