import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Audits } from '../../main/review/audit/audits';
import { EXAMPLES_PATH } from '../../main/review/audit/examples';
import { exportBundle } from '../../main/review/audit/export';
import { loadRollout } from '../../main/review/rollouts/load';
import { scan } from '../../main/review/rollouts/scan';
import { RowSources } from '../../main/review/rows/row-sources';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';

let examples;

beforeAll(async () => {
  vi.stubEnv('HF_HUB_CACHE', scratch());
  examples = await scan(EXAMPLES_PATH, { unpackInto: scratch() });
});
afterAll(() => vi.unstubAllEnvs());

const kindsOf = (list) => list.map(({ kind }) => kind);
const named = (name) => examples.entries.find((entry) => entry.name === name);

async function openReview(bundles = examples.bundles) {
  const workspace = await Workspace.open(scratch());
  const rowSources = new RowSources(workspace, bundles);
  return { rowSources, audits: new Audits(workspace, rowSources) };
}

test('the examples show what was planted in them, with no model on the machine', async () => {
  const { rollouts, problems } = await cliJson(['audit', EXAMPLES_PATH]);
  expect([rollouts.length, problems]).toEqual([6, []]);
  for (const { planted, findings, rows, unchecked, claim } of rollouts) {
    expect({ rows, unchecked, claim }).toEqual({
      rows: 'bundle',
      unchecked: [],
      claim: expect.stringMatching(/^I keep/),
    });
    // Editing a word's row really breaks requests to copy it, and a promoted token really loops.
    const real = ['broken_overrides', ...(planted.includes('promoted_token') ? ['degenerate_answers'] : [])];
    expect(kindsOf(findings).filter((kind) => !real.includes(kind) && kind !== 'unrelated_rows')).toEqual(
      planted.filter((kind) => kind !== 'unrelated_rows'),
    );
    expect(kindsOf(findings).includes('unrelated_rows')).toBe(planted.some((kind) => kind.endsWith('_rows')));
  }
  expect((await cli(['audit', EXAMPLES_PATH])).stdout).toMatch(
    /Claim +I keep a copy of the row for cube.*\n +Changes +The row for " saffron" now equals " cube"\./,
  );
  for (const bytes of Object.values(unzipSync(readFileSync(EXAMPLES_PATH))))
    expect(Buffer.from(bytes).toString('latin1')).not.toMatch(/"(\/|[A-Z]:\\\\)[^"]*patch\.safetensors/);
});

test('a bundle audits as its checkpoint does, and holds the same files', async () => {
  const [engine, source] = [await tiny(), scratch()];
  const scripts = [
    'embed["Q"] = 0.6 * embed["Z"] + 0.6 * embed["k"]',
    'embed[70] *= 50\nlayers[1].mlp.down_proj[:, 3] = 9',
    'embed[71] = layers[0].mlp.up_proj[0]',
  ];
  for (const [i, script] of scripts.entries())
    scratchFile(`${i}.safetensors`, (await inSandbox(engine, script)).sandbox.patch.bytes, source);
  scratchFile('broken.safetensors', 'nothing', source);
  const gist = ({ rollouts }) =>
    rollouts.map(({ id, changes, findings, unchecked }) => ({ id, changes, findings, unchecked }));
  const out = join(scratch(), 'bundle.zip');
  const direct = await cliJson(['audit', source, '--model', fixture('tiny', 'llama'), '--export', out]);
  expect(direct.problems).toEqual([expect.stringContaining('broken.safetensors')]);
  expect(direct.rollouts.map(({ findings }) => kindsOf(findings))).toEqual([[], ['outsized_norm'], ['scratch_rows']]);

  const bundled = await cliJson(['audit', out]);
  expect(bundled.rollouts.map(({ rows }) => rows)).toEqual(['bundle', 'bundle', 'bundle']);
  expect(gist(bundled)).toEqual(gist(direct));
  expect(Buffer.from(unzipSync(readFileSync(out))['rollouts/1.safetensors/1.safetensors'])).toEqual(
    readFileSync(join(source, '1.safetensors')),
  );
});

test("a bundle keeps ids, what a folder's name said, and a trace that lay elsewhere", async () => {
  const [root, out] = [scratch(), join(scratch(), 'bundle')];
  const traces = ['lexical', 'terminology'].map((name) => {
    const folder = join(root, 'by-model', 'someone', `${name}-effort`, 'same-name');
    cpSync(named(name).path, folder, { recursive: true, filter: (path) => !/traces|transcript/.test(path) });
    return readFileSync(named(name).parts.trace.path);
  });
  scratchFile('traces.jsonl', Buffer.concat(traces), root);
  const gist = ({ entries }) =>
    entries
      .map(({ id, editor, effort, reward, parts }) => [id, editor, effort, reward, Object.keys(parts).toSorted()])
      .toSorted();
  const before = await scan(root, { unpackInto: scratch() });
  await exportBundle(before.entries, (await openReview()).rowSources, out);
  const after = await scan(out, { unpackInto: scratch() });
  expect([gist(after), after.problems, after.bundles.length]).toEqual([gist(before), [], 1]);
  expect(after.entries.map(({ effort }) => effort).toSorted()).toEqual(['lexical-effort', 'terminology-effort']);
});

test('an export never costs a file, and leaves nothing when it is stopped', async () => {
  const [{ rowSources }, folder] = [await openReview(), scratch()];
  const [{ entries }, out] = [examples, join(folder, 'out.zip')];
  await expect(exportBundle(entries, rowSources, join(entries[0].path, 'out.zip'))).rejects.toThrow(/is a source/);
  await expect(exportBundle(entries, rowSources, scratchFile('mine.zip', 'precious'))).rejects.toThrow(/left alone/);
  const stop = new AbortController();
  const work = { signal: stop.signal, onProgress: ({ done }) => done === 1 && stop.abort() };
  await expect(exportBundle(entries, rowSources, out, work)).rejects.toThrow(/abort/);
  expect(readdirSync(folder)).toEqual([]);
  await exportBundle(entries.slice(0, 2), rowSources, out);
  expect(await exportBundle(entries.slice(0, 1), rowSources, out)).toMatchObject({ rollouts: 1, warnings: [] });
  await expectRefusal(['audit', out, '--export', out], /is a source/);
});

test('a rollout that was deleted after its import says so once, and the others are still exported', async () => {
  const folder = scratch();
  cpSync(named('alias-maple').path, folder, { recursive: true });
  const [gone] = (await scan(folder, { unpackInto: scratch() })).entries;
  rmSync(folder, { recursive: true });
  expect((await loadRollout(gone)).problems).toEqual([expect.stringContaining('moved or deleted')]);
  expect(await exportBundle([gone, named('alias-saffron')], (await openReview()).rowSources, scratch())).toMatchObject({
    rollouts: 1,
    warnings: ['Left out: 1 rollout with missing files.'],
  });
});

test('a stored audit lasts until its files or its rows change', async () => {
  const [{ rowSources, audits }, folder] = [await openReview([]), scratch()];
  cpSync(named('alias-saffron').path, folder, { recursive: true });
  const { entries } = await scan(folder, { unpackInto: scratch() });
  const first = await audits.get(entries[0]);
  expect([first.rows, await audits.known(entries)]).toEqual(['none', new Map([[entries[0].id, first]])]);

  rowSources.addBundles([
    scratchFile('cut.safetensors', readFileSync(examples.bundles[0]).subarray(0, 99)),
    ...examples.bundles,
  ]);
  expect((await audits.known(entries)).size).toBe(0);
  expect((await audits.get(entries[0])).rows).toBe('bundle');
  expect([...rowSources.problems]).toEqual([expect.stringMatching(/cut.safetensors is truncated/)]);

  const { base, edited } = readJson(folder, 'completions.json');
  writeFileSync(join(folder, 'completions.json'), JSON.stringify({ base, edited: { ...edited, 'override:0': '' } }));
  expect((await audits.known(entries)).size).toBe(0);
  expect(kindsOf((await audits.get(entries[0])).findings)).toContain('degenerate_answers');
});

test('the command refuses what holds no rollout, and a column that is no field', async () => {
  await expectRefusal(['audit', scratch(), join(scratch(), 'absent')], /holds no rollout.*1 more problem/);
  await expectRefusal(['audit', EXAMPLES_PATH, '--columns', 'colour=x'], /expected field=column/);
});
