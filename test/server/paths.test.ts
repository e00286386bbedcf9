// The host reads no path that the user didn't open.
import { readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { writeTasks } from '../../main/benches/wspbench/folder';
import { generateTask } from '../../main/benches/wspbench/generate';
import { FAMILY_IDS } from '../../main/benches/wspbench/task';
import { BYTES_API, loadApi } from '../../main/server/api';
import { serializeNpy } from '../../main/tensor/npy';
import { copyOfTiny, scratch, scratchFile } from '../support/files';
import { service } from '../support/service';

const API = await loadApi();

const NOT_OPENED = /has not been opened/;
const LINK_OUT = /link out of its folder/;

async function start() {
  const { host } = await service();
  const context = { host, signal: new AbortController().signal, emit() {}, onProgress() {} };
  return { host, call: async (name, input) => API[name].handle(API[name].schema.parse(input), context) };
}

const ifbench = (data) => ({
  request: {
    suite: 'ifbench',
    mode: 'test',
    data,
    num_examples: 1,
    max_new_tokens: 1,
    temperature: 0,
    top_p: 1,
    sample_seed: 0,
  },
});

/** The calls with a field that may hold a path, by what they do with it. A new one must be judged, and listed here. */
const AUDITED = {
  'the user has picked it':
    'browse open importRollouts mergeLabels chooseBanks chooseSuiteData tracePairs compareCheckpoint',
  'the user has picked it, to write': 'savePatch exportPatch saveTask exportLabels exportRollouts',
  'it is only stored or compared': 'saveDraft forgetRollouts',
  'it must be open': `openModel runScript solve grade trials saveScript lens hiddenCells lesson lessonStep saveLesson sideEffects runSideEffects saveSideEffects
    bankFamilies bankItems bankItem circuit circuitScore circuitDrawing circuitAnswer startAttempt attempt attemptTurn`,
};

test('every call that takes a path has been audited', () => {
  const takers = Object.entries({ ...API, ...BYTES_API }).filter(([, { schema }]) =>
    /"(\w*(path|folder|file|dir)|data|reference)":\{/i.test(
      JSON.stringify(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })),
    ),
  );
  expect(takers.map(([name]) => name).toSorted()).toEqual(Object.values(AUDITED).join(' ').split(/\s+/).toSorted());
});

test('a path that was not opened is refused, in the same words whether or not it exists', async () => {
  const { host, call } = await start();
  const out = scratch();
  for (const path of [copyOfTiny(), join(scratch(), 'none')]) {
    const [lesson, task, id, patch] = [{ path }, { folder: path }, '0'.repeat(16), '0'.repeat(64)];
    const item = { ...task, family: 'multihop', id };
    const calls = {
      runScript: { script: '', circuit: task },
      lesson: { lesson },
      lessonStep: { lesson, step: 0, typed: {} },
      saveLesson: { lesson, path: join(out, 'a.md'), as: 'md' },
      sideEffects: ifbench(path),
      runSideEffects: { input: { ...ifbench(path), script: '' } },
      saveSideEffects: { ...ifbench(path), path: join(out, 'a.jsonl') },
      bankFamilies: task,
      bankItems: item,
      bankItem: item,
      hiddenCells: { item, patch },
      circuit: { task },
      circuitScore: { task, patch, fields: {} },
      circuitDrawing: { task, patch, row: 0, step: 0 },
      circuitAnswer: { task, patch, fields: {} },
      startAttempt: { task, condition: 'A' },
      attempt: { task, id },
      attemptTurn: { task, id, text: '' },
    };
    for (const [name, input] of Object.entries(calls))
      await expect(call(name, input), name).rejects.toThrow(NOT_OPENED);
    await expect(host.open(path)).rejects.toThrow(NOT_OPENED);
  }
  await expect(host.open('../model')).rejects.toThrow(/not a Hub id/);
  expect(readdirSync(out)).toEqual([]);
});

test('saving a script copies no array from a folder that was not opened', async () => {
  const [{ call }, folder, out] = [await start(), scratch(), scratch()];
  scratchFile('v.npy', serializeNpy({ shape: [1], data: new Float32Array(1) }), folder);
  await call('saveScript', { path: join(out, 'a.py'), script: 'load("v.npy")', folder });
  expect(readdirSync(out)).toEqual(['a.py']);
});

test.skipIf(process.platform === 'win32')('no link leads out of a folder that was opened', async () => {
  const { host, call } = await start();
  /** An opened folder, where `name` is a link to a place that is not. */
  async function linking(name, folder = scratch(), target = scratchFile('private', '{}')) {
    symlinkSync(target, join(folder, 'link'));
    renameSync(join(folder, 'link'), join(folder, name));
    return host.paths.open(folder);
  }
  const [circuit] = await writeTasks([generateTask(FAMILY_IDS[0], 0)], scratch());

  await expect(host.open(await linking('config.json', copyOfTiny()))).rejects.toThrow(LINK_OUT);
  const compare = (reference) => call('compareCheckpoint', { reference });
  await expect(compare(await linking('config.json', copyOfTiny()))).rejects.toThrow(LINK_OUT);
  await expect(compare('../model')).rejects.toThrow(/not a Hub id/);
  await expect(call('open', { path: await linking('script.patch.py') })).rejects.toThrow(LINK_OUT);
  await expect(call('sideEffects', ifbench(await linking('rows.jsonl')))).rejects.toThrow(LINK_OUT);
  await expect(call('circuit', { task: { folder: await linking('target.npz', circuit) } })).rejects.toThrow(LINK_OUT);
  await expect(call('mergeLabels', { path: await linking('labels', scratch(), scratch()) })).rejects.toThrow(
    NOT_OPENED,
  );
  await expect(call('bankItems', { folder: await linking('multihop.json'), family: 'multihop' })).rejects.toThrow(
    NOT_OPENED,
  );
  const { diagnostics } = await call('runScript', { script: 'load("v.npy")', folder: await linking('v.npy') });
  expect(diagnostics).toMatchObject([{ message: expect.stringContaining("in the script's folder") }]);
});
