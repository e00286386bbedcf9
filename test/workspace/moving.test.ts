// What this version stores is found after a move or a copy, and two commands on it pay for nothing twice.
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { run as solve } from '../../main/benches/wspbench/commands/run';
import { terminal } from '../../main/harness/commands/terminal';
import { ExperimentFolder } from '../../main/benches/iwibench/experiment/folder';
import { Transcript } from '../../main/episode/editors/transcript';
import { markRun, namedRun } from '../../main/benches/iwibench/mcp/stored';
import { Drafts } from '../../main/harness/workspace/drafts';
import { addRecentFile, recentFiles } from '../../main/harness/workspace/recent-files';
import { followPath } from '../../main/harness/workspace/stored-paths';
import { Workspace } from '../../main/harness/workspace/workspace';
import { cliJson } from '../support/cli';
import { fakeLlm, filesWith, readLines, solver, TASK } from '../support/fake-llm';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { BANK, remoteMove } from '../support/release/script';
import { command, hashesIn, spoil } from '../support/release/stage';

const ID = 'a'.repeat(16);
const MODEL = ['--model', fixture('tiny', 'qwen2')];

function moved(from) {
  const to = join(scratch(), 'moved');
  renameSync(from, to);
  return to;
}

function copied(from) {
  const to = scratch();
  cpSync(from, to, { recursive: true });
  return to;
}

/** Two rollouts of a task that lies in the workspace. The first has a score, and the second has had one turn. */
async function halfPlayed(workspace, ...flags) {
  const server = await fakeLlm((turn, results, { length }) =>
    length === 6 ? { status: 400, body: { error: { message: 'No.' } } } : solver(turn, results),
  );
  const task = scratchFile('t.task.json', JSON.stringify(TASK), workspace);
  const editor = ['--editor', 'm', '--editor-url', server.url, '--rollouts', '2', '--concurrency', '1'];
  const args = ['run', ...MODEL, ...editor, ...flags];
  await expect(command(...args, '--task', task, '--workspace', workspace)).rejects.toThrow(/HTTP 400/);
  return { args, task, turns: () => server.requests.slice(6).map(({ turn }) => turn) };
}

test('a copy of a workspace goes on with its own experiment, and leaves the original alone', async () => {
  const old = scratch();
  const { turns } = await halfPlayed(old, '--out', join(old, 'mine'));
  const [copy, isUntouched] = [copied(old), spoil(old)];
  const { macro_reward, episodes, rescored } = await command('run', '--resume', join(copy, 'mine'));
  expect([macro_reward, rescored, turns()]).toEqual([1, undefined, [1, 2, 3]]);
  for (const { run_dir } of episodes) expect(run_dir).toContain(copy);
  isUntouched();
});

test('an experiment outside a workspace goes on only with one that has every scored episode', async () => {
  const [old, out] = [scratch(), scratch()];
  const { args, task, turns } = await halfPlayed(old, '--out', out);
  const [stale, kept] = [copied(old), hashesIn(out)];
  const workspace = moved(old);
  const refuses = (flags, message) => expect(command(...flags)).rejects.toThrow(message);
  const resume = ['run', '--resume', out];
  await refuses(resume, /none of the run folders .* they were last in .*--workspace/);
  await refuses([...args, '--task', task, '--workspace', old], /none of the run folders/);
  expect(existsSync(old)).toBe(false);
  await (await Workspace.open(old)).writable();
  await refuses(resume, /none of the run folders/);
  expect([hashesIn(out), turns()]).toEqual([kept, []]);

  vi.stubEnv('INTRAWEIGHT_WORKSPACE', workspace);
  expect(await command(...resume).finally(vi.unstubAllEnvs)).toMatchObject({ complete: true, macro_reward: 1 });
  await refuses([...resume, '--workspace', stale], /lacks the results of 1 scored episode/);
  expect(turns()).toEqual([1, 2, 3]);
});

test("an earlier scorer's reward is kept, named, and shown beside today's, but another judge is refused", async () => {
  const workspace = scratch();
  const out = join(workspace, 'mine');
  await halfPlayed(workspace, '--out', out);
  const record = readJson(out, 'experiment.json');
  const path = join(workspace, 'runs', record.episodes[0].run, 'results.json');
  const results = readJson(path);
  Object.assign(results.provenance, { scorer_version: 'intraweight-0' });
  writeFileSync(path, JSON.stringify({ ...results, reward: 0.5, metrics: { ...results.metrics, reward: 0.5 } }));
  const scoredBy = (scorer) =>
    scratchFile('experiment.json', JSON.stringify({ ...record, settings: { ...record.settings, scorer } }), out);
  scoredBy('intraweight-0+judge-1:j');
  await expect(command('run', '--resume', out)).rejects.toThrow(/was run with judge "judge-1:j", and this has null/);
  scoredBy('intraweight-0');
  expect(await command('run', '--resume', out)).toMatchObject({
    macro_reward: 0.75,
    rescored: { episodes: 1, macro_reward: 1 },
    provenance: { scorer_version: `intraweight-0 and ${record.settings.scorer}` },
    episodes: [{ reward: 0.5, earlier_scorer: { version: 'intraweight-0', rescored_reward: 1 } }, { reward: 1 }],
  });
});

test('a run that lost its folder while it was suspended saves nothing over the one that took it', async () => {
  const [path, workspace] = [scratch(), await Workspace.open(scratch())];
  const wanted = (name) => ({ settings: {}, options: { name }, workspace: workspace.root });
  await workspace.writable();
  const first = ExperimentFolder.with(path, wanted('first'), async () => {
    rmSync(join(path, '.lock'), { recursive: true });
    await ExperimentFolder.with(path, wanted('second'), async () => undefined);
  });
  await expect(first).rejects.toThrow(/Another process has changed/);
  expect(readJson(path, 'experiment.json').options).toEqual({ name: 'second' });
});

test('nor does it add to a transcript that the other has gone on with', async () => {
  const folder = scratch();
  const retry = (error) => ({ type: 'retry', error, wait_seconds: 1 });
  const suspended = await Transcript.create(folder, []);
  await (await Transcript.read(folder, { toAdd: true })).add(retry('second'));
  await expect(suspended.add(retry('first'))).rejects.toThrow(/Another process has changed/);
  expect((await Transcript.read(folder)).entries).toMatchObject([retry('second')]);
});

test('drafts, recent files and MCP episodes store no path of their workspace, and keep one that leads elsewhere', async () => {
  const [old, link] = [scratch(), join(scratch(), 'link')];
  symlinkSync(old, link, 'junction');
  const contentIn = (root) => ({
    folder: root,
    file: { path: join(root, 'edit.patch.py') },
    model: { folder: join(root, 'uploads', '1') },
    circuit: { task: { folder: join(root, 'uploads', '2') }, fields: { path: 'x0' } },
  });
  const [before, run] = [await Workspace.open(link), 'b'.repeat(48)];
  const draftsOf = (workspace) => new Drafts(workspace, z.any());
  await draftsOf(before).save(ID, 0, { ...contentIn(old), folder: link });
  await addRecentFile(before, join(old, 'edit.patch.py'), 'script');
  await markRun(before, run, {}, { identity: { model_id: 'local', revision: 'r' }, checkpoint: contentIn(old).model });
  expect([old, link].flatMap((path) => filesWith(old, path))).toEqual([]);

  const edit = scratchFile('edit.patch.py', '', old);
  const after = await Workspace.open(copied(old));
  expect((await draftsOf(after).get(ID)).content).toEqual(contentIn(after.root));
  expect((await namedRun(after, run)).model.folder).toBe(after.path('uploads', '1'));
  // The user opens the original's file on purpose.
  await draftsOf(after).save(ID, 1, contentIn(old));
  await addRecentFile(after, edit, 'script');
  expect((await draftsOf(after).get(ID)).content).toEqual(contentIn(old));
  expect((await recentFiles(after)).map(({ path }) => path)).toEqual([edit, after.path('edit.patch.py')]);
});

test('a whole path is followed only if it was a file of this workspace', async () => {
  const [workspace, project] = [await Workspace.open(scratch()), scratch()];
  for (const root of [workspace.root, project]) mkdirSync(join(root, 'arrays'));
  const gone = join(scratch(), 'gone');
  const follow = (...paths) => paths.map((path) => followPath(workspace, path));
  const ours = workspace.path('arrays');
  expect(follow(join(gone, 'arrays'), String.raw`C:\Users\ada\.intraweight\arrays`, ours)).toEqual([ours, ours, ours]);
  const others = [join(project, 'arrays'), join(gone, 'scripts'), gone];
  expect(follow(...others)).toEqual(others);

  scratchFile('edit.patch.py', '', workspace.root);
  const content = { name: 'edit.patch.py', folder: gone };
  await workspace.write({ id: ID, revision: 1, saved_at: '', content }, 'drafts', `${ID}.json`);
  expect((await new Drafts(workspace, z.any()).get(ID)).content.folder).toBe(workspace.root);
});

test('two lens commands at once write each cell once, and the readouts keep their folder and bank after a move', async () => {
  const old = scratch();
  scratchFile('multihop.json', JSON.stringify(BANK), old);
  const args = (root) => ['lens', 'produce', ...MODEL, '--bank', join(root, 'multihop.json'), '--workspace', root];
  const both = (await Promise.all([cliJson(args(old)), cliJson(args(old))])).flat();
  const [{ path, n_cells }] = both;
  expect([both[0].n_reused + both[1].n_reused, readLines(path).length]).toEqual([n_cells, n_cells]);
  const root = moved(old);
  const [again] = await command(...args(root));
  expect(again).toMatchObject({ path: path.replace(old, root), n_reused: n_cells });
  const copy = copied(root);
  spoil(root);
  expect(await command('lens', 'judge', '--readouts', path.replace(old, copy), '--workspace', copy)).toMatchObject({
    config: { bank: join(copy, 'multihop.json') },
  });
});

test('two commands that solve the same circuits at once pay for each turn once', async () => {
  const { url, requests } = await fakeLlm((turn, results, all) => remoteMove(all.at(-1).body, turn, results));
  const result = vi.spyOn(terminal, 'result').mockReturnValue(undefined);
  const task = { family: ['coupled_repair'], seed: 0, condition: ['B'], view: 'full', attempts: 2 };
  const options = { ...task, solver: 'solver', solverUrl: url, concurrency: 2, workspace: scratch() };
  await Promise.all([solve(options), solve(options)]);
  const reports = result.mock.calls.map(([, report]) => report);
  result.mockRestore();
  const whole = { complete: true, groups: [{ attempts: 2 }] };
  expect([requests.length, reports]).toMatchObject([4, [whole, whole]]);
});
