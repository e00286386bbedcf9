import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { jsonDigest } from '../../main/common/hash';
import { hubSettings } from '../../main/model/hub/settings';
import { openFolder, openModel } from '../../main/model/open';
import { runtimeInfo } from '../../main/compute/runtime';
import { LocalInference } from '../../main/infer/inference';
import { parsePatch } from '../../main/patch/patch-file';
import { ask } from '../../main/harness/workspace/ask';
import { PristineAnswers } from '../../main/harness/workspace/pristine-answers';
import { Workspace } from '../../main/harness/workspace/workspace';
import { withFiles } from '../support/checkpoints';
import { COMMIT, fakeHub } from '../support/fake-hub';
import { copyOfTiny, fixture, readJson, scratch } from '../support/files';
import { EMBED, tallCheckpoint, valuesOf } from '../support/models';

const HUB = { model_id: 'acme/tiny', revision: COMMIT };
const WEIGHTS = 'model.safetensors';

async function downloaded(source = fixture('tiny', 'llama')) {
  const settings = hubSettings({ HF_HOME: scratch(), HF_ENDPOINT: (await fakeHub(source)).url });
  const open = (work = {}) => openModel(`acme/tiny@${COMMIT}`, work, settings);
  const model = await open();
  const forget = () => fs.rmSync(settings.hashes, { recursive: true });
  return { model, open, forget, settings, folder: model.checkpoint.folder };
}

/** Changes weights, and leaves the file's size and time as they were. */
function edit(path) {
  const [{ atime, mtime }, bytes] = [fs.statSync(path), fs.readFileSync(path)];
  fs.writeFileSync(path, bytes.fill(0x3e, bytes.length - 9000));
  fs.utimesSync(path, atime, mtime);
}

function unlink(path) {
  const bytes = fs.readFileSync(path);
  fs.rmSync(path);
  fs.writeFileSync(path, bytes);
}

const unlinkAll = (folder) => fs.readdirSync(folder).forEach((name) => unlink(join(folder, name)));
const editJson = (name, more) => (folder) => withFiles({ [name]: { ...readJson(folder, name), ...more } }, folder);

async function answerOf(model, workspace) {
  const inference = new LocalInference(model.checkpoint, model.identity);
  const cache = new PristineAnswers(workspace, model);
  const generate = (request, work) => inference.generate(null, request, work);
  const [answer] = (await ask(model, generate, [{ prompt: 'silver' }], { maxNewTokens: 8, cache })).values();
  return answer;
}

describe.skipIf(process.platform === 'win32')('a snapshot in the Hub cache', () => {
  test.each([
    ['weights written through their link', (folder) => edit(join(folder, WEIGHTS))],
    ['weights in place of their link', (folder) => [unlink, edit].forEach((step) => step(join(folder, WEIGHTS)))],
    ['every file in place of its link', (folder) => (unlinkAll(folder), edit(join(folder, WEIGHTS)))],
    ['an edited config', editJson('config.json', { rms_norm_eps: 0.5 })],
    ['edited generation settings', editJson('generation_config.json', { no_repeat_ngram_size: 1 })],
    ['an edited tokenizer', editJson('tokenizer.json', { normalizer: { type: 'Lowercase' } })],
    ['an edited template', (folder) => withFiles({ 'chat_template.jinja': 'a' }, folder)],
    ['a file that was put there', (folder) => withFiles({ 'added_tokens.json': { silver: 321 } }, folder)],
  ])('with %s is named by its content, whether or not it was seen before', async (_, change) => {
    const { model, open, forget, folder } = await downloaded();
    const workspace = await Workspace.open(scratch());
    await answerOf(model, workspace);
    change(folder);
    const copy = scratch();
    for (const name of fs.readdirSync(folder)) fs.copyFileSync(join(folder, name), join(copy, name));
    const [changed, plain] = [await open(), await openFolder(copy)];
    expect([model.identity, changed.identity]).toEqual([HUB, plain.identity]);
    expect(await answerOf(changed, workspace)).toBe(await answerOf(plain, await Workspace.open(scratch())));
    expect(fs.readdirSync(workspace.path('cache', 'traces'))).toHaveLength(2);
    forget();
    expect((await open()).identity).toEqual(plain.identity);
  });

  test('keeps its name when it is copied without links, or touched', async () => {
    const { open, forget, folder } = await downloaded();
    unlink(join(folder, WEIGHTS));
    fs.utimesSync(join(folder, 'config.json'), 1, 1);
    expect((await open()).identity).toEqual(HUB);
    unlinkAll(folder);
    forget();
    expect((await open()).identity).toEqual(HUB);
  });

  test('without links or blobs, as on Windows, is held to its first look, and its caches to its content', async () => {
    const { open, forget, folder } = await downloaded();
    unlinkAll(folder);
    fs.rmSync(join(folder, '..', '..', 'blobs'), { recursive: true });
    const [before, workspace] = [await open(), await Workspace.open(scratch())];
    const answer = await answerOf(before, workspace);
    edit(join(folder, WEIGHTS));
    expect([before.identity, (await open()).identity.model_id]).toEqual([HUB, 'local']);
    forget();
    expect(await answerOf(await open(), workspace)).not.toBe(answer);
  });

  test('loses its name when a link leads to another blob, or a file goes', async () => {
    const { folder, settings } = await downloaded();
    const path = join(folder, 'generation_config.json');
    const name = async () => (await openFolder(folder, {}, settings)).identity.model_id;
    const target = fs.readlinkSync(path);
    fs.rmSync(path);
    expect(await name()).toBe('local');
    fs.symlinkSync(fs.readlinkSync(join(folder, 'config.json')), path);
    expect(await name()).toBe('local');
    fs.rmSync(path);
    fs.symlinkSync(target, path);
    expect(await name()).toBe('acme/tiny');
  });

  test('is not given an edited blob by a download, which leaves the edit alone', async () => {
    const { open, folder } = await downloaded();
    const blob = fs.realpathSync(join(folder, WEIGHTS));
    edit(blob);
    const edited = fs.readFileSync(blob);
    fs.rmSync(join(folder, WEIGHTS));
    expect((await open()).identity).toEqual(HUB);
    expect(fs.readFileSync(join(folder, WEIGHTS)).equals(fs.readFileSync(fixture('tiny', 'llama', WEIGHTS)))).toBe(
      true,
    );
    expect(fs.readFileSync(blob).equals(edited)).toBe(true);
  });
});

test('large weights are hashed once, and again after any write', async () => {
  const source = tallCheckpoint(270_000, 32);
  const { settings, folder } = await downloaded(source);
  const look = async (path) => {
    let hashed = 0;
    const { identity } = await openFolder(path, { onProgress: ({ done }) => (hashed = done) }, settings);
    return { revision: identity.revision, wasHashed: hashed > 16e6 };
  };
  // A download has been hashed already.
  expect(await look(folder)).toEqual({ revision: COMMIT, wasHashed: false });

  vi.useFakeTimers({ toFake: ['Date'], now: fs.statSync(join(source, WEIGHTS)).ctimeMs });
  onTestFinished(() => vi.useRealTimers());
  const { revision } = await look(source);
  // A file that has only just been written may change again with the same stamp.
  vi.setSystemTime(Date.now() + 3600e3);
  expect([await look(source), await look(source)]).toEqual([true, false].map((wasHashed) => ({ revision, wasHashed })));
  for (const path of [source, folder]) edit(join(path, WEIGHTS));
  const after = await look(source);
  expect(after.revision).not.toBe(revision);
  expect([await look(folder), await look(folder)]).toEqual([after, { ...after, wasHashed: false }]);
});

describe("a folder's side files", () => {
  const withSide = (files) => openFolder(withFiles(files, copyOfTiny()));

  test('change its identity where they change its tokenizer, and only there', async () => {
    const { identity } = await withSide({});
    const idle = { 'special_tokens_map.json': { bos_token: '<s>' }, 'chat_template.json': { chat_template: 'a' } };
    expect((await withSide(idle)).identity).toEqual(identity);
    const others = [
      { 'added_tokens.json': { '<tool>': 380 } },
      { 'added_tokens.json': { '<call>': 380 } },
      { 'special_tokens_map.json': { bos_token: '</s>' } },
      { 'additional_chat_templates/default.jinja': 'a' },
    ];
    const identities = [identity, ...(await Promise.all(others.map(withSide))).map((model) => model.identity)];
    expect(new Set(identities.map(jsonDigest)).size).toBe(5);
  });

  test('leave a patch from release 0.1.0 valid', async () => {
    const { checkpoint, identity } = await withSide({ 'added_tokens.json': { '<tool>': 380 } });
    const bytes = fs.readFileSync(fixture('cases', 'released-llama.patch.safetensors'));
    expect(valuesOf(parsePatch(bytes, 'p', { source: checkpoint, identity }).weights, EMBED)[5 * 32]).toBe(1);
  });

  test('are watched while it is open', async () => {
    const { checkpoint } = await withSide({});
    withFiles({ 'added_tokens.json': {} }, checkpoint.folder);
    expect(() => checkpoint.checkUnchanged()).toThrow(/added_tokens.json has changed on disk/);
  });
});

test('an answer that release 0.1.0 cached is not served', async () => {
  const [model, workspace] = [await openFolder(fixture('tiny', 'llama')), await Workspace.open(scratch())];
  const generation = { stopIds: [1, 7], padId: null, repetitionPenalty: 1 };
  const folder = jsonDigest([model.identity, generation, { ...runtimeInfo(), engine: 1 }]).slice(0, 32);
  const name = `${jsonDigest([model.tokenizer.encodeChat('silver'), 8]).slice(0, 32)}.json`;
  await workspace.write({ token_ids: [50] }, 'cache', 'answers', folder, name);
  expect(await answerOf(model, workspace)).toBe(await answerOf(model, await Workspace.open(scratch())));
  // Stored replies and workers' calibrations are keyed by this.
  expect(runtimeInfo().engine).toBeGreaterThan(1);
});
