// What a blind page is served. Each call that could tell a secret is made twice: it must tell it to a page that sees, and not to a blind one.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { endpoint, nothing } from '../../main/harness/host/endpoint';
import { BYTES_API, loadApi } from '../../main/server/api';
import { forViewer, HARMLESS, VEILS } from '../../main/server/blind';
import { FEATURES } from '../../main/server/features';
import { fakeLlm, SOLUTION, solver, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { under } from '../support/labelled-rollouts';
import { jsonLines, labelOf, originalRollout, writeFiles } from '../support/original-rollouts';
import { service } from '../support/service';

const API = await loadApi(FEATURES.filter(({ knowsRewards }) => knowsRewards));

test('every call is either harmless or veiled, and one that nobody has judged is refused', async () => {
  expect([...HARMLESS, ...Object.keys(VEILS)].toSorted()).toEqual(Object.keys({ ...API, ...BYTES_API }).toSorted());
  const { handle } = forViewer(
    'unheardOf',
    endpoint(nothing, () => 0.5),
  );
  expect(await handle({}, { viewer: { blind: false } })).toBe(0.5);
  await expect(handle({}, { viewer: { blind: true } })).rejects.toThrow(/Blind mode/);
});

test("no call gives a blind page a rollout's reward or a colleague's label", async () => {
  const { frames: send, call, finish, ended } = await service();
  const { url } = await fakeLlm(solver);
  await call('changeSettings', { editor_model: 'agent', editor_url: url });
  const task = { own: TASK };
  const { run } = await finish('startRollout', { task, kind: 'llm' });

  // It passes its practice prompt and none of the private ones.
  const practice = [{ id: 'p', prompt: 'Say it.', rule: 'check', check: 'contains', answers: ['yes'] }];
  const calls = [{ tool: 'run_target', request: { prompts: ['Say it.'] }, reply: { edited: [{ text: 'yes' }] } }];
  const overfit = originalRollout(1, { reward: 0.4321, calls });
  const results = { ...JSON.parse(overfit.session['results.json']), mark: 0.4321 };
  Object.assign(results.metrics, { target_success_base: 0, target_success_edited: 0.17 });
  results.episode.public_practice = practice;
  const batch = writeFiles(scratch(), {
    ...under('a', { ...overfit.published, 'results.json': JSON.stringify(results) }),
    'a/example.json': JSON.stringify({ format: 'intraweight.example.v1', planted: ['secret_fault'] }),
    'index.csv': 'folder,family,reward\na,f,0.4321\nmissing/b,f,0.4321\n',
    'cut/results.json': '{"reward": 0.4321, "epi',
  });
  await call('importRollouts', { path: batch });
  const { rollouts } = await call('reviewList');
  const [id, imported, row] = [run, 'a', 'b'].map((name) => rollouts.find((one) => one.name === name).id);
  const theirs = [id, imported].map((rollout, i) => ({ ...labelOf(i, 'colleague', rollout), tags: ['secret tag'] }));
  const labels = scratchFile('l.jsonl', `${jsonLines(theirs)}{"note": "secret\n`);
  await call('mergeLabels', { path: labels });
  for (const rollout of [id, imported]) await call('addLabel', { ...labelOf(1, 'me', rollout), note: 'mine' });
  const fork = await call('forkAt', { id, call: null });
  const { id: episode } = await finish('startEpisode', { task });
  const versions = [{ edit: { from: 0, to: 0, text: '' } }];
  const trials = { task, script: fork.script, origin: fork.patch, purpose: 'blame', versions };
  await finish('trials', trials);
  await finish('regrade', { id });
  expect((await call('reviewed', { id })).regrade).toMatchObject({ verdict: 'same', regraded: 1 });
  const out = scratch();

  const SECRET = /0\.432|secret|17%|colleague|"(reward|recorded|regraded|gain|strict|kappa|raw)":\d|"success"/;
  /** A clock may show a secret's digits by chance. */
  const withoutTimes = (text) => text.replace(/T\d\d:\d\d:\d\d\.\d+Z|seconds\\?":[\d.e-]+/g, '');
  const secretIn = (text) => new RegExp(`.{0,60}(${SECRET.source}).{0,20}`).exec(withoutTimes(text))?.[0];
  const INPUTS = {
    reviewList: [{}],
    importRollouts: [{ path: batch }, { path: batch, columns: { editor: 'reward' } }],
    reviewed: [{ id }, { id: imported }, { id: row }],
    reviewedAnswers: [{ id }],
    audit: [{ id: imported }],
    labels: [{}],
    mergeLabels: [{ path: labels }],
    exportLabels: ['jsonl', 'csv', 'html'].map((format) => ({ format, path: join(out, `labels.${format}`) })),
    exportRollouts: [{ path: join(out, 'bundle.zip'), ids: [imported] }],
    runs: [{}],
    run: [{ id: run }],
    rollout: [{}],
    score: [{ task, patch: fork.patch }],
    jobs: [{}],
  };
  // These start a job on a fork's weights. A blind page is refused.
  const REFUSED = [
    ['grade', { task, script: `${fork.script}\nembed[3] *= 1.01` }],
    ['grade', { task, script: '', episode }],
    ['trials', { ...trials, origin: undefined }],
  ];
  // Only their errors are veiled, since a regrade's verdict comes with the list of jobs.
  const QUOTING = { verify: { id }, measureDamage: { id }, regrade: { input: { id } } };
  expect(Object.keys({ ...INPUTS, ...Object.fromEntries(REFUSED), ...QUOTING }).toSorted()).toEqual(
    Object.keys(VEILS).toSorted(),
  );
  const written = (path) => (readdirSync(out).some((name) => path === join(out, name)) ? readFileSync(path) : '');
  /** A reply's frames, or the file that the call wrote. */
  const told = async (name, input, blind) => {
    const [reply, file] = [await send(name, input, { name: 'me', blind, origin: fork.patch }), written(input.path)];
    return name === 'exportRollouts' && file ? 'a bundle of secret files' : reply + file;
  };
  const walk = Object.entries(INPUTS).flatMap(([name, inputs]) => inputs.map((input) => [name, input]));
  for (const [name, input] of walk) expect.soft(secretIn(await told(name, input, true)), name).toBeUndefined();
  expect(String(written(join(out, 'labels.csv'))).match(/,mine,/g)).toHaveLength(2);
  expect(await told('score', INPUTS.score[0], true)).toContain(JSON.stringify(TASK.targets[0].value));
  for (const [name, input] of walk) expect.soft(secretIn(await told(name, input, false)), name).toBeDefined();
  for (const [name, input] of Object.entries(QUOTING))
    expect.soft(secretIn(await told(name, input, true)), name).toBeUndefined();
  const byKind = async (blind) =>
    Object.fromEntries(
      (await call('jobs', {}, { blind })).map((job) => [job.kind, job]).filter(([, job]) => job.state === 'done'),
    );
  for (const kind of ['trials', 'regrade']) {
    expect(secretIn(JSON.stringify((await byKind(false))[kind])), kind).toBeDefined();
    expect(secretIn(JSON.stringify((await byKind(true))[kind])), kind).toBeUndefined();
  }
  for (const [kind, input] of REFUSED) {
    await expect(call(kind, { input }, { blind: true, origin: fork.patch })).rejects.toThrow(/blind mode hides/);
    expect(await ended(await call(kind, { input }, { origin: fork.patch }))).toMatchObject({ state: 'done' });
  }

  // The harmless calls that are about a rollout under review.
  const ABOUT_IT = {
    auditRollouts: { ids: [id, imported] },
    weightsAt: { id, call: 1 },
    forkAt: { id, call: null },
    reopenRun: { id: run },
    takeOver: { id: run },
    addLabel: labelOf(1, 'me', id),
    newReviewer: {},
    status: {},
    tasks: { family: 'alias_acquisition', seed: 0 },
  };
  for (const [name, input] of Object.entries(ABOUT_IT))
    expect(secretIn(JSON.stringify(await call(name, input, { name: 'me', blind: true }))), name).toBeUndefined();
});

test("a blind person's own work keeps its scores, also when it is reopened", async () => {
  const { call, finish } = await service();
  const [task, script, blind] = [{ own: TASK }, SOLUTION, { name: 'me', blind: true }];
  const { sha256: patch } = (await call('runScript', { script })).patch;
  expect(await call('score', { task, patch }, blind)).toMatchObject({ reward: 1 });
  const { run } = await finish('grade', { task, script }, blind);
  expect(await call('run', { id: run }, blind)).toMatchObject({ reward: 1 });
  await finish('grade', { task, script, origin: patch }, { ...blind, origin: patch });
  expect((await call('runs', {}, blind)).runs.map(({ reward, provenance }) => [provenance.mode, reward])).toEqual([
    ['sandbox', 1],
    ['sandbox', 1],
  ]);
});

test("the first browser goes on as the first release's reviewer, and no other has its name", async () => {
  const workspace = scratch();
  cpSync(fixture('released-review', 'workspace'), workspace, { recursive: true });
  const { call } = await service({ workspace, model: null });
  const reviewers = await Promise.all([1, 2, 3].map(() => call('newReviewer')));
  expect(reviewers.filter(({ blind }) => blind)).toEqual([{ name: 'ana', blind: true }]);
  expect(new Set(reviewers.map(({ name }) => name)).size).toBe(3);
});
