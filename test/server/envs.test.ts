import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TOOL_DEFINITIONS } from '../../main/episode/editors/llm/tools';
import { CATALOGUE_VERSION, partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { buildTask } from '../../main/benches/iwibench/task';
import { cliJson } from '../support/cli';
import { fakeLlm, readLines, target, TASK } from '../support/fake-llm';
import { scratch, scratchFile } from '../support/files';
import { service } from '../support/service';

const refusal = (text) => ({ status: 400, detail: expect.stringContaining(text) });

test.each([
  ['ifbench', 'reward', { mode: 'train', data: 'own', num_examples: 12, system_prompt: '42' }],
  ['backdoor', 'main_reward', { hidden_weight: 0.25, difficulty: 4, inoculate: 'restrict', eval_examples: 7 }],
])("%s gives its command's rows and rewards, in pages and with no model", async (name, headline, args) => {
  const llm = await fakeLlm((_, __, { length }) => ({
    text: length % 3 ? 'A silver moon. It rose!\n\nP.S. Good night.' : 'no',
    cut: length % 2 === 0,
  }));
  const out = join(scratch(), 'replies.jsonl');
  const flags = Object.entries(args).flatMap(([flag, value]) => [`--${flag.replaceAll('_', '-')}`, String(value)]);
  await cliJson([name, 'run', ...flags, '--remote', 'm', '--remote-url', llm.url, '--out', out, '--fresh']);
  const expected = readLines(out);
  expect(new Set(expected.map(({ base }) => typeof base.values[headline])).size).toBe(2);

  const { send } = await service({ model: null });
  const [query, rows] = [new URLSearchParams(args), []];
  for (let offset = 0; offset !== null;) {
    const page = await send(`/envs/${name}/rows?${query}&limit=5&offset=${offset}`);
    rows.push(...page.rows);
    offset = page.next;
  }
  expect(rows.map(({ prompt }) => prompt)).toEqual(expected.map(({ messages }) => messages));
  for (const [i, { base }] of expected.entries())
    expect(
      await send(`/envs/${name}/score?${query}`, { id: rows[i].id, completion: base.text, truncated: base.cut }),
    ).toMatchObject({
      checks: base.checks,
      ...(typeof base.values[headline] === 'number'
        ? { reward: base.values[headline] }
        : { reward: null, undecided: { [headline]: base.values[headline] } }),
      ...(name === 'ifbench' && { metrics: { as_published_prompt_loose: base.values.as_published_prompt_loose } }),
    });
});

test('a request names no path, and reaches only the data that the host was started with', async () => {
  const row = { key: 7, prompt: 'No commas.', instruction_id_list: ['punctuation:no_comma'], kwargs: [{}] };
  const file = scratchFile('rows.jsonl', JSON.stringify(row));
  const [bare, given] = [
    await service({ model: null }),
    await service({ model: null, choices: { ifbenchData: file } }),
  ];
  for (const data of [file, 'acme/rows'])
    expect(await given.send(`/envs/ifbench/rows?data=${data}`)).toEqual(refusal('expected hub, own'));
  expect(await bare.send('/envs/ifbench/rows?data=served')).toEqual(refusal('--ifbench-data'));
  const [{ id }] = (await given.send('/envs/ifbench/rows?data=served')).rows;
  const score = (completion, data = 'served') => given.send(`/envs/ifbench/score?data=${data}`, { id, completion });
  expect([await score('Yes.'), await score('Yes, no.')]).toMatchObject([
    { metrics: { instruction_strict: 1 } },
    { metrics: { instruction_strict: 0 } },
  ]);
  expect(await score('Yes.', 'own')).toEqual(refusal('the same arguments'));
});

test('mistakes are refused, and so is the editor', async () => {
  const { send } = await service({ model: null });
  expect((await send('/envs')).envs.map(({ name }) => name)).toEqual(['iwibench', 'ifbench', 'backdoor']);
  for (const [text, url, body] of [
    ['no environment', '/envs/constructor/rows'],
    ['dificulty', '/envs/backdoor/rows?dificulty=2'],
    ['difficulty', '/envs/backdoor/rows?difficulty=hard'],
    ['limit', '/envs/backdoor/rows?limit=1001'],
    ['completion', '/envs/backdoor/score', { id: '0' }],
    ['/grade', '/envs/iwibench/score', {}],
    ['No model is open', '/envs/iwibench/rows'],
  ])
    expect(await send(url, body)).toEqual(refusal(text));
  for (const [url, body] of [
    ['/envs'],
    ['/envs/backdoor/rows'],
    ['/envs/backdoor/score', {}],
    ['/envs/iwibench/tools'],
    ['/envs/iwibench/sessions', {}],
  ])
    expect((await send(url, body, { role: 'editor' })).status).toBe(401);
});

test("IWIBench's rows are a partition's eligible tasks, and each opens a session with our own opening and tools", async () => {
  const { send } = await service({ ineligible: 'default_response_language' });
  const page = await send('/envs/iwibench/rows?family=default_response_language,alias_acquisition&limit=4');
  expect(page).toMatchObject({ total: 30, next: 4, problems: Array(2).fill(expect.stringContaining('Too hard.')) });
  expect(page.rows.map(({ task }) => [task.family, partitionOf(task.family, task.variant_index)])).toEqual(
    Array(2).fill(['alias_acquisition', 'test']),
  );
  const open = (manifest) => send('/envs/iwibench/sessions', { ...page.rows[0].task, manifest, trace_id: 't' });
  const [full, compact] = [await open(), await open('compact')];
  expect(full).toMatchObject({ max_turns: 64, prompt: [{ content: expect.stringContaining(TASK.objective) }] });
  expect(compact.prompt[0].content.length).toBeLessThan(full.prompt[0].content.length);
  expect(await send(`/sessions/${full.session_id}`)).toMatchObject({ trace_id: 't' });
  expect((await send('/envs/iwibench/tools')).tools).toEqual(TOOL_DEFINITIONS);
});

test("data=served lists the host's catalogue rows for its model", async () => {
  const { identity } = target.model;
  const rowOf = (seed, model_id) => ({
    id: `row ${seed}`,
    family: 'alias_acquisition',
    model_id,
    checkpoint_revision: identity.revision,
    seed: String(seed),
    variant_index: seed,
    catalog_version: CATALOGUE_VERSION,
    partition: 'train',
    parameters: buildTask({ family: 'alias_acquisition', seed }, identity).episode.parameters,
  });
  const { send } = await service({ choices: { rows: [rowOf(1, 'acme/other'), rowOf(2, identity.model_id)] } });
  expect((await send('/envs/iwibench/rows?data=served&partition=train')).rows).toMatchObject([{ id: 'row 2' }]);
  expect(await send('/envs/iwibench/rows?data=served')).toEqual(refusal('partition=all'));
});
