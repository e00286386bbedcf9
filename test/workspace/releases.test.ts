// What each release stored opens whole, after a move and after a copy. test/support/release/write.js adds a release.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { openFolder } from '../../main/model/open';
import { hasSeen } from '../../main/harness/workspace/seen';
import { fakeLlm, readLines } from '../support/fake-llm';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { connectMcp } from '../support/mcp';
import { copyOf, READ, remoteMove, SCALE } from '../support/release/script';
import { command, filesIn, hashesIn, pageOf, spoil, stage } from '../support/release/stage';
import { service } from '../support/service';

// Stored work names the port that the release's remote model had, so every request is sent to this test's instead.
const remote = vi.hoisted(() => ({ url: '' }));
vi.mock('../../main/harness/llm/transport', async (original) => {
  const transport = await original();
  return { ...transport, post: (endpoint, ...rest) => transport.post({ ...endpoint, url: remote.url }, ...rest) };
});

/** The requests that it gets. */
async function remoteModel() {
  const { url, requests } = await fakeLlm((turn, results, all) => remoteMove(all.at(-1).body, turn, results));
  remote.url = url;
  return requests;
}

const SOLVED = { reward: 1, strict_reward: 1 };
const versions = readdirSync(fixture('releases')).filter((name) => !name.startsWith('.'));
const cases = versions.flatMap((version) => ['moved', 'copied'].map((how) => [version, how]));

describe.each(cases)('what %s stored, %s', (version, how) => {
  let [stored, root, workspace, before, checkOldPlace] = [];
  const at = (...parts) => join(root, ...parts);
  const upload = (n, ...names) => join(workspace, 'uploads', String(n).repeat(16), ...names);
  const run = (...args) => command(...args, '--workspace', workspace);
  const onModel = (...args) => run(...args, '--model', upload(1));
  const host = async () => {
    const started = await service({ workspace, model: await openFolder(upload(1)) });
    return { ...started, page: pageOf(started.host) };
  };

  beforeAll(() => {
    let old;
    ({ stored, root, old } = stage(version, how === 'copied'));
    [workspace, before] = [at('workspace'), hashesIn(root)];
    checkOldPlace = how === 'copied' ? spoil(old) : () => expect(existsSync(old)).toBe(false);
  });

  /** A test, and the kinds of file that it opens. */
  const kinds = [];
  function opens(name, patterns, check) {
    kinds.push(...patterns);
    // oxlint-disable-next-line vitest/valid-title, vitest/expect-expect -- each caller gives both
    test(name, check);
  }

  /** For files that `stage` leaves the same in a copy. */
  const opensOnce = (name, patterns, check) =>
    how === 'moved' ? opens(name, patterns, check) : kinds.push(...patterns);

  opensOnce('patches, sparse and dense, and a task', [/^files\/\w+\.(safetensors|task\.json)$/], async () => {
    const llama = ['--model', fixture('tiny', 'llama-f16')];
    const dense = await run('patch', 'show', at('files', 'dense.safetensors'), ...llama);
    expect(dense).toMatchObject({
      sha256: stored.dense,
      changed_parameters: 32,
      format: 'intraweight.replacements.v1',
    });
    const [patch, task] = [at('files', 'edit.safetensors'), at('files', 'saved.task.json')];
    expect(await onModel('grade', '--task', task, '--patch', patch, '--no-judge')).toMatchObject({
      reward: 1,
      patch: { sha256: stored.patch, changed_parameters: 64, format: 'iwibench.replacements.v1' },
      items: [{ prompt: 'a cube', edited: { text: stored.task.targets[0].value } }, { prompt: 'silver' }],
    });
  });

  opensOnce(
    'graded runs, and a replay',
    [
      /^workspace\/runs\/\w+\/(calibration|completions|patch|results)\.json$/,
      /^workspace\/runs\/\w+\/(patch\.safetensors|trajectory\.jsonl|script\.patch\.py|gain\.npy)$/,
      /^workspace\/(workspace\.json|seen\/\w+\.json|replays\/\w+\/replay\.json)$/,
    ],
    async () => {
      const { page, host: opened } = await host();
      const { id, replay } = stored.graded;
      const folder = join(workspace, 'runs', id);
      expect(hasSeen(opened.workspace, readJson(folder, 'results.json').episode.id)).toBe(true);
      const { runs, damaged } = await page('runs');
      const old = runs.filter((one) => before[`workspace/runs/${one.id}/results.json`]);
      expect([old.map(({ reward }) => reward).toSorted(), damaged]).toEqual([[0, 0, 1, 1, 1], []]);
      expect(await page('run', { id })).toMatchObject({ reward: 1, changed: 64, folder });
      const reopened = await page('reopenRun', { id });
      expect(reopened.script).toContain('load("gain.npy")');
      expect((await page('runScript', reopened)).patch.sha256).toBe(stored.patch);
      expect(await command('rescore', folder)).toMatchObject({ recorded_reward: 1, reward: 1 });
      const played = join(workspace, 'runs', stored.experiments.inside.runs[0]);
      expect(await onModel('verify', played, '--no-regrade')).toMatchObject({
        rollouts: [{ weights: { verdict: 'exact' } }],
        problems: [],
      });
      const { parent_result_sha256, parent_reward, general_control_realisation, patch } = readJson(root, replay);
      expect(await onModel('replay', folder)).toMatchObject({
        parent_result_sha256,
        parent_reward,
        general_control_realisation,
        patch: { ...patch, path: join(folder, 'patch.safetensors') },
      });
    },
  );

  opens(
    'drafts with their models, arrays, tasks and prompts, and settings, recent files and a lesson',
    [
      /^workspace\/(drafts\/\w+|settings|recent)\.json$/,
      /^workspace\/(arrays\/\w+\.npy|uploads\/(1+\/.*|2+\/(edit\.patch\.py|gain\.npy)|8+\/lesson\.md))$/,
    ],
    async () => {
      const { host: opened } = await service({ workspace, model: null });
      const page = pageOf(opened);
      const draftOf = async (letter) => (await page('draft', { id: letter.repeat(16) })).content;
      const [own, ofPatch] = [await draftOf('a'), await draftOf('c')];
      expect((await page('draft')).content).toEqual(own);
      expect(own).toMatchObject({
        script: readFileSync(upload(2, 'edit.patch.py'), 'utf8'),
        name: 'edit.patch.py',
        folder: upload(2),
        model: { folder: upload(1) },
        task: { family: 'alias_acquisition', seed: 3 },
        own: stored.task,
        useOwn: true,
        prompts: [{ text: 'a cube', raw: true }],
      });
      expect(ofPatch).toMatchObject({ folder: join(workspace, 'arrays'), origin: stored.patch });
      await opened.open(own.model.folder);
      for (const draft of [own, ofPatch]) expect((await page('runScript', draft)).patch.sha256).toBe(stored.patch);

      expect(await page('settings')).toMatchObject({
        editor: { editor_model: 'editor', editor_input_price: 0.25 },
        hasEditorKey: true,
      });
      const lesson = upload(8, 'lesson.md');
      expect((await page('lessons')).at(-1)).toMatchObject({ key: { path: lesson }, title: 'Fix one weight' });
      expect(await run('lesson', 'check', lesson)).toMatchObject({ success: true, steps: { length: 5 } });
    },
  );

  opens(
    'labels, on a run and on an imported zip',
    [
      /^workspace\/(labels\/[\w-]+\.jsonl|uploads\/7+\/bundle\.zip)$/,
      /^workspace\/review\/(reviewer\.json|sources\/\w+\.json|unpacked\/.*)$/,
      /^files\/labels\.jsonl$/,
    ],
    async () => {
      const played = join(workspace, 'runs', stored.experiments.inside.runs[0]);
      const { rollouts, problems } = await onModel('audit', played, upload(7, 'bundle.zip'));
      expect([rollouts.map(({ trace_id, reward }) => [trace_id, reward]), problems]).toEqual([
        stored.labelled.map((trace, i) => [trace, 1 - i]),
        [],
      ]);
      expect((await (await host()).page('newReviewer')).name).toBe('Ada');
      const out = join(scratch(), 'labels.jsonl');
      const found = await run('labels', '--out', out);
      const said = (labels) =>
        labels
          .map(
            ({ rollout, reviewer, verdict }) =>
              `${rollouts.findIndex(({ id }) => id === rollout)} ${reviewer} ${verdict}`,
          )
          .toSorted();
      expect([said(found.labels), found.problems]).toEqual([['0 Ada accept', '0 Bo reject', '1 Ada reject'], []]);
      expect(found.labels.find(({ verdict }) => verdict === 'accept')).toMatchObject({
        tags: ['clean'],
        note: 'Two rows.',
        cites: [{ call: 1 }],
        blind: true,
      });
      const rewards = (path) =>
        readLines(path)
          .map(({ note, reward }) => [note, reward])
          .toSorted();
      expect(rewards(out)).toEqual([
        ['', 1],
        ['It does nothing.', 0],
        ['Two rows.', 1],
      ]);
      expect((await run('labels', '--merge', at('files', 'labels.jsonl'))).merged).toMatchObject([
        { added: 0, known: 3 },
      ]);
    },
  );

  opens(
    'an unfinished experiment goes on from its last turn',
    [
      /^workspace\/experiments\/[\w-]+\/((experiment|protocol)\.json|(results|baselines)\.csv|traces\.jsonl)$/,
      /^workspace\/(runs\/\w+\/(transcript|traces)\.jsonl|uploads\/3+\/own\.task\.json)$/,
    ],
    async () => {
      const requests = await remoteModel();
      const { folder, runs } = stored.experiments.inside;
      expect((await command('report', at(folder))).editors).toMatchObject([
        { editor: 'editor (compact manifest)', macro_reward: 1 },
        { macro_reward: 0 },
        { macro_reward: 0 },
      ]);
      const flags = ['--task', upload(3, 'own.task.json'), '--editor', 'editor', '--editor-url', stored.url];
      const again = await onModel('run', ...flags, '--manifest', 'compact', '--rollouts', '2', '--dry-run');
      expect(again).toMatchObject({ out: at(folder), episodes: [{ status: 'scored' }, { status: 'waiting' }] });

      const { selection, accounting } = readJson(root, folder, 'protocol.json');
      const [firstTrace] = readLines(root, folder, 'traces.jsonl');
      const resumed = await command('run', '--resume', at(folder));
      expect(resumed).toMatchObject({
        complete: true,
        macro_reward: 1,
        usage: { calls: accounting.calls + 2 },
        baselines: { empty: { macro_reward: 0 } },
        episodes: runs.map((id) => ({ ...SOLVED, turns: 3, tool_calls: 3, run_dir: join(workspace, 'runs', id) })),
      });
      expect(requests.map(({ turn }) => turn)).toEqual([1, 2]);
      const results = runs.map((id) => readJson(workspace, 'runs', id, 'results.json'));
      expect(results.map(({ patch }) => patch.sha256)).toEqual([stored.patch, stored.patch]);
      const scorers = [...new Set(results.map(({ provenance }) => provenance.scorer_version))].join(' and ');
      expect(resumed.provenance.scorer_version).toBe(scorers);
      expect(readJson(root, folder, 'protocol.json')).toMatchObject({ selection, grading_version: scorers });
      expect(readLines(root, folder, 'traces.jsonl')).toMatchObject([firstTrace, { ok: true }]);
    },
  );

  opens(
    'an experiment outside the workspace finds it through --workspace',
    [/^files\/experiment\/((experiment|protocol)\.json|results\.csv|traces\.jsonl)$/],
    async () => {
      const requests = await remoteModel();
      const { folder, runs } = stored.experiments.outside;
      if (how === 'moved')
        await expect(command('run', '--resume', at(folder))).rejects.toThrow(/none of the run folders.*--workspace/);
      expect((await command('report', at(folder))).editors).toMatchObject([{ macro_reward: 1, editor_tokens: 3150 }]);
      const kept = { episodes: [{ ...SOLVED, run_dir: join(workspace, 'runs', runs[0]) }] };
      expect(await run('run', '--resume', at(folder))).toMatchObject(kept);
      expect([await command('run', '--resume', at(folder)), requests]).toMatchObject([kept, []]);
    },
  );

  opens(
    'an open session and a submitted one, with their keys',
    [/^workspace\/(session-keys\/\w+\.json|runs\/\w+\/(session\.json|replies\/\w+\.json|handles\/\w+\.npy))$/],
    async () => {
      const { send } = await host();
      const { open, read, submitted, patch } = stored.sessions;
      const tool = (name, request, key?) => send(`/sessions/${open}/tools/${name}`, request, { role: 'editor', key });
      const opening = { family: 'alias_acquisition', model_id: 'local' };
      expect((await send('/sessions', opening, { key: 'opening' })).session_id).toBe(open);
      expect(await tool('write_weights', SCALE, 'scale')).toMatchObject({ revision: 1, counters: { tool_calls: 1 } });
      expect(await tool('read_weights', READ, 'read')).toEqual({ status: 200, ...read });
      expect(await send(`/sessions/${open}`)).toMatchObject({ submitted: false, counters: read.counters });
      expect((await tool('write_weights', copyOf(read.result.handle))).revision).toBe(2);
      expect(await send(`/sessions/${open}/grade`, {})).toMatchObject({ reward: 1, patch: { sha256: stored.patch } });
      expect(await send(`/sessions/${submitted}/grade`, {})).toMatchObject({
        status: 200,
        counters: { tool_calls: 1 },
        patch: { sha256: patch, path: join(workspace, 'runs', submitted, 'patch.safetensors') },
      });
    },
  );

  opens('an MCP episode goes on, on its uploaded model', [/^workspace\/runs\/\w+\/mcp\.json$/], async () => {
    const { id, handle } = stored.mcp;
    const { call } = await connectMcp(['--workspace', workspace, '--resume', id, '--reveal-reward']);
    expect(await call('write_weights', copyOf(handle))).toMatchObject({
      text: expect.stringContaining('"revision":2'),
    });
    expect(JSON.parse((await call('submit')).text)).toMatchObject({ ...SOLVED, counters: { tool_calls: 3 } });
  });

  opens(
    "a circuit's task, a person's attempt and a solver's",
    [
      /^workspace\/circuits\/[\w-]+\/(attempts\/[\w-]+\.json|report\.json|results\.csv)$/,
      /^workspace\/uploads\/4+\/((task|reference)\.json|(target|evaluation)\.npz)$/,
    ],
    async () => {
      const { page } = await host();
      const { script, circuit } = (await page('draft', { id: 'b'.repeat(16) })).content;
      expect([script, circuit]).toMatchObject([
        'out[:, 2] = 0',
        { task: { folder: upload(4) }, attempt: stored.attempt.id },
      ]);
      expect(await page('attempt', { task: circuit.task, id: circuit.attempt })).toMatchObject({
        turns: stored.attempt.turns,
        counters: { analysis_calls: 1 },
      });
      const answer = readJson(upload(4, 'reference.json')).reference_submission;
      const flags = ['--task', upload(4), '--submission', scratchFile('answer.json', JSON.stringify(answer))];
      expect(await command('circuits', 'check', ...flags)).toMatchObject({ status: 'scored', success: true });

      const folder = at(dirname(Object.keys(before).find((name) => /circuits\/.*report\.json$/.test(name))));
      const [{ attempts, unfinished, score }] = readJson(folder, 'report.json').groups;
      expect([attempts, unfinished]).toEqual([1, 1]);
      const columnsOf = () => readFileSync(join(folder, 'results.csv'), 'utf8').split('\r\n')[0].split(',');
      const columns = columnsOf();
      expect((await command('circuits', 'report', folder)).groups).toMatchObject([{ attempts, unfinished, score }]);
      const requests = await remoteModel();
      const solver = ['--solver', 'solver', '--solver-url', stored.url, '--condition', 'B', '--attempts', '2'];
      expect(await run('circuits', 'run', '--task', upload(4), ...solver)).toMatchObject({
        folder,
        complete: true,
        groups: [{ attempts: 2, score: { mean: score.mean } }],
      });
      expect(requests.map(({ turn }) => turn)).toEqual([1]);
      expect(columnsOf()).toEqual(expect.arrayContaining(columns));
    },
  );

  opensOnce(
    'a catalogue',
    [/^workspace\/catalogues\/[\w-]+\/(README\.md|catalogue\.json|data\/train\.(jsonl|parquet))$/],
    async () => {
      const folder = join(workspace, 'catalogues', readdirSync(join(workspace, 'catalogues'))[0]);
      const rows = readLines(folder, 'data', 'train.jsonl');
      const tasks = rows.map(({ id, parameters_json }) => ({
        id,
        parameters: JSON.parse(parameters_json),
        problem: null,
      }));
      for (const source of ['', 'data/train.parquet', 'data/train.jsonl'])
        expect((await run('task', 'list', join(folder, source))).tasks).toMatchObject(tasks);
      expect(tasks).toHaveLength(2);
      expect(readFileSync(join(folder, 'README.md'), 'utf8')).toContain('data/train.parquet');
      // It reads what the earlier build covered.
      await expect(onModel('catalogue', '--family', 'alias_acquisition', '--seeds', '0')).rejects.toThrow(
        /tasks that this one would drop/,
      );
    },
  );

  opensOnce("an endpoint's unfinished side effects", [/^workspace\/side-effects\/\w+\.jsonl$/], async () => {
    const [requests, out] = [await remoteModel(), join(scratch(), 'rows.jsonl')];
    const said = readLines(at(Object.keys(before).find((name) => name.includes('side-effects/'))));
    const flags = ['--eval-examples', '3', '--remote', 'subject', '--remote-url', stored.url, '--out', out];
    await run('backdoor', 'run', ...flags);
    expect([said.length, requests.length, readLines(out).length]).toEqual([2, 1, 3]);
    for (const { text } of said) expect(readFileSync(out, 'utf8')).toContain(text);
  });

  opens(
    "a lens's gate, readouts, results and floor",
    [
      /^workspace\/(lens\/.*|uploads\/[56]+)\/(multihop\.(jsonl?|meta\.json)|cells\.jsonl|(capable|results|floor-\w+)\.json)$/,
    ],
    async () => {
      const { readouts, cells, imported } = stored.lens;
      const results = join(at(dirname(readouts)), 'multihop', 'results.json');
      const { rows, numbers } = readJson(results);
      const report = await run('lens', 'report', at(dirname(readouts)));
      expect(report.runs).toMatchObject([
        { families: [{ value: numbers.value, floors: [{ variant: 'prompt_only' }] }] },
      ]);
      const bank = ['--bank', upload(5, 'multihop.json')];
      expect(await onModel('lens', 'produce', ...bank, '--layers', '1')).toMatchObject([
        { path: at(readouts), n_reused: cells },
      ]);
      const judge = (...flags) => run('lens', 'judge', '--readouts', at(readouts), '--out', scratch(), ...flags);
      expect((await judge('--no-gate')).rows).toEqual(rows);
      const gate = at(Object.keys(before).find((name) => name.endsWith('capable.json')));
      expect(await judge()).toMatchObject({ config: { gate, bank: bank[1] } });
      // Gating again replaces the gate, so it is given a copy with the stored answers.
      const out = scratch();
      cpSync(dirname(gate), join(out, 'multihop'), { recursive: true });
      expect(await onModel('lens', 'capable', ...bank, '--draws', '1', '--out', out)).toMatchObject([
        { rows: readJson(gate).rows.map(({ id, greedy_answer }) => ({ id, greedy_answer })) },
      ]);

      const requests = await remoteModel();
      const flags = ['--scorer', 'judge', '--judge', 'judge', '--judge-url', stored.url];
      expect(await run('lens', 'judge', '--readouts', upload(6, 'multihop.jsonl'), ...bank, ...flags)).toMatchObject({
        path: at(imported),
        numbers: { value: 1 },
      });
      expect(requests).toHaveLength(1);
    },
  );

  test('every file is of a kind that was opened', () => {
    const names = filesIn(fixture('releases', version)).filter((name) => name !== 'stored.json');
    expect(names.filter((name) => !kinds.some((kind) => kind.test(name)))).toEqual([]);
    expect(kinds.filter((kind) => !names.some((name) => kind.test(name)))).toEqual([]);
  });

  test('nothing that was finished has changed, and the old place was left alone', () => {
    const wentOn = [
      ...[stored.experiments.inside.runs[1], stored.sessions.open, stored.mcp.id].map((id) => `/runs/${id}/`),
      stored.experiments.inside.folder,
      stored.experiments.outside.folder,
      dirname(stored.lens.imported),
      'side-effects/',
      '-B2.json',
      'review/sources/',
      'review/reviewer.json',
    ];
    const rebuilt = /circuits\/.*\/(report\.json|results\.csv)$|\.meta\.json$/;
    const after = hashesIn(root);
    const changed = Object.keys(before).filter((name) => before[name] !== after[name]);
    expect(changed.filter((name) => !wentOn.some((part) => name.includes(part)) && !rebuilt.test(name))).toEqual([]);
    checkOldPlace();
  });
});
