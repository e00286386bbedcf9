import { readdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hubSettings } from '../../main/model/hub/settings';
import { openModel } from '../../main/model/open';
import { withFiles } from '../support/checkpoints';
import { COMMIT, fakeHub } from '../support/fake-hub';
import { copyOfTiny, readJson, scratch } from '../support/files';

const SIDE = { 'added_tokens.json': { '<tool>': 321 }, 'additional_chat_templates/default.jinja': '<tool>' };

/** `forget` leaves the cache as release 0.1.0 would have filled it. */
async function setUp(behaviour = {}, settings = {}) {
  const source = withFiles(SIDE, copyOfTiny('qwen3'));
  rmSync(join(source, 'chat_template.jinja'));
  withFiles({ 'tokenizer_config.json': { ...readJson(source, 'tokenizer_config.json'), ...settings } }, source);
  const [hub, home] = [await fakeHub(source, behaviour), scratch()];
  const open = (env = {}) =>
    openModel(`acme/tiny@${COMMIT}`, {}, hubSettings({ HF_HOME: home, HF_ENDPOINT: hub.url, ...env }));
  const model = await open();
  const forget = () => {
    const [{ folder }, absent] = [model.checkpoint, join(home, 'hub', 'models--acme--tiny', '.no_exist', COMMIT)];
    const marks = readdirSync(absent).filter((name) => name !== 'chat_template.jinja');
    for (const name of marks) rmSync(join(absent, name), { recursive: true });
    for (const name of Object.keys(SIDE)) rmSync(realpathSync(join(folder, name)));
    for (const name of ['added_tokens.json', 'additional_chat_templates'])
      rmSync(join(folder, name), { recursive: true });
    rmSync(join(home, 'assets'), { recursive: true });
    hub.requests.length = 0;
  };
  return { hub, open, model, forget };
}

test.each([{}, { bare: true }])('side files are fetched once, also into an older cache (%j)', async (behaviour) => {
  const { hub, open, model, forget } = await setUp(behaviour);
  expect([model.identity.revision, model.tokenizer.encodeChat('a')]).toEqual([COMMIT, [321]]);
  forget();
  const later = await open();
  expect([later.identity, later.tokenizer.encodeChat('a')]).toEqual([model.identity, [321]]);
  expect(hub.requests.filter(({ server }) => server === 'cdn')).toEqual([]);
  hub.requests.length = 0;
  await open();
  expect(hub.requests).toEqual([]);
});

test('an older cache opens offline, without its token and in an outage, as another identity', async () => {
  const { hub, open, model, forget } = await setUp();
  forget();
  const without = { model_id: 'acme/tiny', revision: COMMIT };
  expect(model.identity).not.toEqual(without);
  expect((await open({ HF_HUB_OFFLINE: '1' })).identity).toEqual(without);
  expect(hub.requests).toEqual([]);
  hub.behaviour.token = 'x';
  expect((await open()).identity).toEqual(without);
  hub.server.close().closeAllConnections();
  expect((await open()).identity).toEqual(without);
});

test('an older cache needs no network where no side file has a say', async () => {
  const { hub, open, forget } = await setUp({}, { added_tokens_decoder: {}, chat_template: 'a' });
  forget();
  await open();
  expect(hub.requests).toEqual([]);
});
