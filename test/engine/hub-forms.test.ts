// Addresses, logins and formats, as people bring them to the Hub.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Host } from '../../main/harness/host/host';
import { hubSettingsWith } from '../../main/harness/workspace/settings';
import { Workspace } from '../../main/harness/workspace/workspace';
import { withoutAddress } from '../../main/model/hub/address';
import { cachedModels } from '../../main/model/hub/cached-models';
import { hubSettings } from '../../main/model/hub/settings';
import { openModel } from '../../main/model/open';
import { pickledLlama } from '../support/checkpoints';
import { cliJson } from '../support/cli';
import { COMMIT, fakeHub } from '../support/fake-hub';
import { fixture, scratch, scratchFile } from '../support/files';

const MIRROR = 'https://mirror.example/api/hf';
const IDENTITY = { model_id: 'acme/tiny', revision: COMMIT };

async function setUp(behaviour = {}, folder = fixture('tiny', 'llama')) {
  const [hub, home] = [await fakeHub(folder, behaviour), scratch()];
  const open = (env = {}, reference = 'acme/tiny') =>
    openModel(reference, {}, hubSettings({ HF_HOME: home, HF_ENDPOINT: hub.url, ...env }));
  return { hub, home, open };
}

test.each([
  ['https://huggingface.co/acme/tiny', 'acme/tiny'],
  [' https://www.HuggingFace.co/acme/tiny/?library=transformers#use\n', 'acme/tiny'],
  ['hf.co/acme/tiny', 'acme/tiny'],
  ['hf://acme/tiny@v1', 'acme/tiny@v1'],
  ['https://me:hf_secret@huggingface.co/acme/tiny.git', 'acme/tiny'],
  ['huggingface.co/acme/tiny/tree/step3000/', 'acme/tiny@step3000'],
  ['https://hf.co/acme/tiny/tree/refs%2Fpr%2F3', 'acme/tiny@refs/pr/3'],
  ['https://hf.co/acme/tiny/blob/refs/pr/3/config.json', 'acme/tiny@refs/pr/3'],
  ['https://hf.co/acme/tiny/resolve/v1/model.safetensors?download=true', 'acme/tiny@v1'],
  [`https://hf.co/acme/tiny/commit/${COMMIT}`, `acme/tiny@${COMMIT}`],
  ['https://hf.co/acme/tiny/discussions/3', 'acme/tiny'],
  ['https://hf.co/gpt2/tree/main', 'gpt2@main'],
  ['https://hf.co/acme/tree/tree/main', 'acme/tree@main'],
  [`${MIRROR}/acme/tiny/tree/v1`, 'acme/tiny@v1'],
  ['models/hf.co/tiny', 'models/hf.co/tiny'],
])('%j means %s', (address, reference) => expect(withoutAddress(address, MIRROR)).toBe(reference));

test.each([
  [
    'https://me:secret@huggingface.co.example/a/b?token=secret',
    /^"https:\/\/huggingface.co.example\/a\/b" is not on the Hub/,
  ],
  ['https://hf.co/datasets/acme/tiny', /not a model's page/],
  ['https://huggingface.co/', /not a model's page/],
  ['https://hf.co/acme/tiny/tree/main/checkpoint-500', /in the folder "checkpoint-500"/],
  ['https://hf.co/acme/tiny/blob/main/final/config.json', /in the folder "final"/],
])('%s is refused', (address, message) => expect(() => withoutAddress(address, MIRROR)).toThrow(message));

test('an address is fetched from the endpoint, whichever host it names', async () => {
  const { hub, open } = await setUp();
  for (const address of ['https://huggingface.co/acme/tiny/tree/main', `${hub.url}/acme/tiny/`])
    expect((await open({}, address)).identity).toEqual(IDENTITY);
  await expect(open({}, 'https://hf.co/acme/tiny/tree/..%2F..')).rejects.toThrow(/not a Hub id/);
});

test('the command line and the app take an address', async () => {
  const { hub, home } = await setUp({}, pickledLlama());
  const [address, env] = ['https://huggingface.co/acme/tiny', { HF_HOME: home, HF_ENDPOINT: hub.url }];
  const out = join(scratch(), 'p.safetensors');
  expect(await cliJson(['patch', 'import', address, '--model', `${address}/`, '--out', out], env)).toMatchObject(
    IDENTITY,
  );

  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const host = new Host(await Workspace.open(scratch()), {});
  onTestFinished(() => void vi.unstubAllEnvs());
  onTestFinished(() => host.close());
  await host.open(`${address}/tree/main`);
  expect(host.current.model.identity).toEqual(IDENTITY);
});

test.each([
  [
    { badLogin: 'User Access Token "laptop" is expired' },
    'hf_old',
    /login, the token in HF_TOKEN, has expired\. Replace/,
  ],
  [{ badLogin: 'Invalid credentials in Authorization header' }, 'hf_old', /has expired or is not valid/],
  [
    { badLogin: 'Invalid credentials in Authorization header', token: 'hf_new' },
    'hf_old',
    /has expired or is not valid/,
  ],
  [{ token: 'hf_other' }, 'hf_sound', /is gated/],
  [{}, '“hf_quoted”', /has characters that no token has/],
])('with %j, the token %s is told apart', async (behaviour, token, message) => {
  const error = await (await setUp(behaviour)).open({ HF_TOKEN: token }).catch((caught) => caught);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain(token);
});

test('an expired login is named with its place, and does not keep a cached model from opening', async () => {
  const { hub, home, open } = await setUp({ badLogin: 'OAuth token has expired' });
  const file = scratchFile('old', 'hf_old', home);
  await expect(open({ HF_TOKEN_PATH: file })).rejects.toThrow(`the token in ${file}, has expired`);
  const settings = hubSettingsWith({ hub_token: 'hf_old', hub_endpoint: hub.url });
  await expect(openModel('acme/tiny', {}, { ...settings, cache: scratch() })).rejects.toThrow('the token in Settings,');
  await open();
  expect((await open({ HF_TOKEN_PATH: file })).identity).toEqual(IDENTITY);
});

test.each([false, true])(
  'a model with only .bin weights is fetched, and then needs no network (sharded: %s)',
  async (isSharded) => {
    const { hub, home, open } = await setUp({ bare: isSharded }, pickledLlama(isSharded));
    const pinned = `acme/tiny@${COMMIT}`;
    expect((await open({}, pinned)).identity).toEqual(IDENTITY);
    hub.requests.length = 0;
    expect([(await open({}, pinned)).identity, hub.requests]).toEqual([IDENTITY, []]);
    expect(await cachedModels(join(home, 'hub'))).toMatchObject([IDENTITY]);
  },
);

test('where the Hub has both, only the safetensors are fetched', async () => {
  const folder = pickledLlama();
  cpSync(fixture('tiny', 'llama', 'model.safetensors'), join(folder, 'model.safetensors'));
  const { hub, open } = await setUp({}, folder);
  expect((await open()).checkpoint.weightFiles).toEqual(['model.safetensors']);
  expect(hub.requests.filter(({ url }) => url.includes('.bin'))).toEqual([]);
});
