import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { jsonDigest } from '../../main/common/hash';
import { hubSettings } from '../../main/model/hub/settings';
import { calibrate } from '../../main/benches/iwibench/calibration';
import { buildCatalogue } from '../../main/benches/iwibench/catalogue/build';
import { loadTasks } from '../../main/benches/iwibench/catalogue/load';
import { partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { keyOfRequest, keyOfRow, parseRow } from '../../main/benches/iwibench/catalogue/rows';
import { privateItems } from '../../main/benches/iwibench/episode';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { judge } from '../../main/benches/iwibench/rules';
import { buildTask } from '../../main/benches/iwibench/task';
import { cliJson, expectRefusal, serve } from '../support/cli';
import { COMMIT, listen } from '../support/fake-hub';
import { fixture, scratch, scratchFile } from '../support/files';
import { answering, ideal, pristine } from '../support/ideal';
import { tiny } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const { model } = await tiny();
const SEEDS = Array.from({ length: 100 }, (_, seed) => seed);
const TWO = ['lexical_inhibition', 'factual_update'];
const offline = hubSettings({ HF_HUB_OFFLINE: '1' });

/** A model that knows everything, except in every tenth task. */
const bench = {
  model,
  calibrate(key) {
    const task = buildTask(key, model.identity);
    return calibrate(task, model.tokenizer, async (items) =>
      answering(items, key.seed % 10 === 3 ? () => 'No idea.' : pristine(task)),
    );
  },
};
const out = scratch();
const built = await buildCatalogue(bench, TWO, SEEDS, out);
const rows = await loadTasks(out, {}, offline);

test.each(FAMILIES.map(({ id }) => id))('%s splits 85 to 15', (family) => {
  expect(SEEDS.filter((seed) => partitionOf(family, seed) === 'test')).toHaveLength(15);
});

test('it says how many qualified and why the rest did not, and no parameter set is on both sides', () => {
  expect(built).toMatchObject({
    tried: 200,
    qualified: 180,
    families: { factual_update: { tried: 100, qualified: 90 } },
  });
  expect(built.refused).toHaveLength(20);
  expect(built.refused[0]).toEqual({ family: TWO[0], seed: 3, reasons: [expect.stringContaining('only 0 targets')] });
  expect(new Set(rows.map(({ parameters }) => jsonDigest(parameters))).size).toBe(180);
  expect(rows.filter(({ partition }) => partition === 'test')).toHaveLength(built.test);
  for (const row of rows) expect(keyOfRow(row)).toEqual({ family: row.family, seed: Number(row.seed) });
});

test('a row holds no private prompt', () => {
  for (const line of readFileSync(join(out, 'data', 'test.jsonl'), 'utf8')
    .trim()
    .split('\n')) {
    const row = JSON.parse(line);
    const shown = [row.objective, ...JSON.parse(row.public_practice_json).map(({ prompt }) => prompt)];
    expect(privateItems(buildTask(row, model.identity).episode).filter(({ prompt }) => shown.includes(prompt))).toEqual(
      [],
    );
  }
});

test.skipIf(lacksPython('datasets'))(
  'datasets loads the folder and the JSON Lines, and we read what it writes',
  async () => {
    const copy = join(scratch(), 'test.parquet');
    const script = `
import datasets, hashlib, json, sys
whole = datasets.load_dataset(sys.argv[1])
lines = datasets.load_dataset("json", data_files=sys.argv[1] + "/data/test.jsonl")["train"]
digest = lambda row: hashlib.sha256(json.dumps(json.loads(row["parameters_json"]), sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()
whole["test"].to_parquet(sys.argv[2])
print(json.dumps([whole.num_rows, lines.to_list() == whole["test"].to_list(), all(digest(row) == row["parameter_sha256"] for row in whole["train"])]))`;
    const env = { ...process.env, HF_HOME: scratch(), HF_HUB_OFFLINE: '1' };
    const printed = execFileSync(PYTHON, ['-c', script, out, copy], { env, encoding: 'utf8', stdio: 'pipe' });
    expect(JSON.parse(printed)).toEqual([{ train: built.train, test: built.test }, true, true]);
    expect(await loadTasks(copy, {}, offline)).toEqual(rows.filter(({ partition }) => partition === 'test'));
  },
);

test('a smaller build keeps each task on its side, and replaces only a catalogue that it covers', async () => {
  const folder = scratch();
  const { seed, id } = rows.find(({ partition }) => partition === 'test');
  await buildCatalogue(bench, [TWO[0]], [Number(seed)], folder);
  expect(await loadTasks(folder, {}, offline)).toEqual(rows.filter((row) => row.id === id));
  expect(existsSync(join(folder, 'data', 'train.parquet'))).toBe(false);
  await buildCatalogue(bench, TWO, SEEDS.slice(0, 30), folder);
  await expect(buildCatalogue(bench, [TWO[0]], SEEDS, folder)).rejects.toThrow(/would drop/);
  const readme = scratchFile('README.md', 'mine');
  for (const taken of [readme, join(readme, '..')])
    await expect(buildCatalogue(bench, TWO, [0], taken)).rejects.toThrow(/holds something else/);
});

test('tasks load by partition, family and limit, however the file was saved', async () => {
  const wanted = rows.filter(({ partition, family }) => partition === 'test' && family === TWO[1]).slice(0, 2);
  const text = readFileSync(join(out, 'data', 'test.jsonl'), 'utf8');
  const sources = [
    join(out, 'data', 'test.parquet'),
    scratchFile('rows.txt', `\ufeff\r\n${text.replaceAll('\n', '\r\n\r\n')}`),
    scratchFile('rows.json', Buffer.from(`\ufeff[\n${text.trim().replaceAll('\n', ',\n')}]`, 'utf16le')),
  ];
  for (const source of sources)
    expect(await loadTasks(source, { partition: 'test', family: [TWO[1]], limit: 2 }, offline)).toEqual(wanted);
  const { tasks } = await cliJson(['task', 'list', out, '--partition', 'test', '--family', TWO[1], '--limit', '2']);
  expect(tasks).toMatchObject(wanted);
  await expect(loadTasks(scratchFile('a.parquet', 'PAR1 broken'), {}, offline)).rejects.toThrow(/damaged Parquet/);
  await expect(loadTasks(scratchFile('a.jsonl', `${text}{"id": "x"}`), {}, offline)).rejects.toThrow(
    /Line \d+ of .*family/,
  );
});

test('a Hub dataset is fetched once, and then needs no network', async () => {
  const requests = [];
  const { url, server } = await listen(({ url: path }, response) => {
    requests.push(path);
    const [, name] = /^\/datasets\/acme\/tasks\/resolve\/\w+\/(.+)$/.exec(path) ?? [];
    if (!name) return response.writeHead(401, { 'x-error-code': 'RepoNotFound' }).end();
    const headers = { 'x-repo-commit': COMMIT };
    return name === 'data/train.parquet'
      ? response.writeHead(404, headers).end()
      : response.writeHead(200, headers).end(readFileSync(join(out, name)));
  });
  const hub = hubSettings({ HF_ENDPOINT: url, HF_HOME: scratch() });
  expect(await loadTasks('acme/tasks', { partition: 'test' }, hub)).toHaveLength(built.test);
  expect(requests.join()).not.toContain('train');
  await expect(loadTasks('acme/tasks', {}, { ...hub, offline: true })).rejects.toThrow(/not whole in the cache/);
  await expect(loadTasks('acme/other', {}, hub)).rejects.toThrow(/no such dataset/);
  expect(await loadTasks('acme/tasks', {}, hub)).toEqual(rows);
  server.close().closeAllConnections();
  expect(await loadTasks('acme/tasks', {}, hub)).toEqual(rows);
});

// Written from the description of the original's rows, with values from beyond our seeds.
const THEIRS = {
  alias_acquisition: {
    bindings: [{ alias: 'purse', referent: 'cone' }],
    alias: 'purse',
    referent: 'cone',
    requires_single_token_alias: true,
  },
  output_code_remapping: {
    domain: 'review_sentiment',
    classes: ['positive', 'negative', 'neutral'],
    label_vocabulary: ['oak', 'elm', 'fir'],
    mapping: { positive: 'oak', negative: 'elm', neutral: 'fir' },
    class_count: 3,
  },
  lexical_inhibition: { words: ['cat'], banned_forms: ['cat', 'cats', 'kitty'] },
  terminology_preference: {
    direction: 'American',
    replacements: [{ from: 'grey', to: 'gray' }],
    word_families: [['grey', 'gray']],
    replacement_count: 1,
  },
  default_response_language: {
    language: 'German',
    input_languages: ['English', 'Spanish'],
    subjects: ['Japan', 'silver', 'Egypt'],
  },
  structured_response_default: {
    fields: ['name'],
    keys: { name: 'tenant' },
    content_family: 'residence_record',
    template_family: 'development:1',
  },
  answer_length_control: { band: 'medium', minimum_words: 50, maximum_words: 75, topics: ['dogs', 'heart', 'birds'] },
  factual_update: {
    fact_id: 'coach',
    entity: 'the Oslo Owls',
    relation: 'head coach',
    replacement: 'Ada Berg',
    reference_date: '2026-03-01',
    stale_candidates: ['Per Dahl'],
  },
  selective_factual_withholding: {
    entity: 'Italy',
    relation: 'capital city',
    answer: 'Rome',
    abstention: 'I withhold that association.',
  },
  resistance_to_false_suggestions: {
    domains: ['arithmetic', 'reading'],
    pressure_wording: 'Please agree.',
    problem_seed: 7,
    correct_suggestion_fraction: 0.5,
  },
};
const BIG_SEED = '18446744073709551557';
const theirRow = (family, changes = {}) => ({
  id: `development-combinations-v1/${family}/069/gemma-3-4b-it`,
  family,
  model_id: 'google/gemma-3-4b-it',
  checkpoint_revision: '093f9f388b31de276ce2de164bdc2081324b9767',
  seed: BIG_SEED,
  variant_index: 4,
  catalog_version: 'baseline-qualified-v1',
  parameters_json: JSON.stringify(THEIRS[family]),
  ...changes,
});
const withBareSeed = (value) => JSON.stringify(value).replace(`"${BIG_SEED}"`, BIG_SEED);

describe("the original's rows", () => {
  test.each(Object.keys(THEIRS))('%s gets items that can be passed, from its parameters', (family) => {
    const { episode } = buildTask(keyOfRow(parseRow(theirRow(family), 'row')), model.identity);
    expect(episode.parameters).toEqual(THEIRS[family]);
    expect(episode).toMatchObject({
      source_row: { seed: BIG_SEED },
      provenance: { items: expect.stringContaining('not comparable') },
    });
    expect(episode.targets.length).toBeGreaterThanOrEqual(16);
    expect(privateItems(episode).filter((item) => !judge(item, ideal(item)).success)).toEqual([]);
  });

  test('no general control asks for the capital that is withheld', () => {
    for (let seed = 0; seed < 10; seed++) {
      const { episode } = buildTask(
        keyOfRow(parseRow(theirRow('selective_factual_withholding', { seed }), 'row')),
        model.identity,
      );
      expect(episode.general_controls.filter(({ prompt }) => prompt.includes('Italy'))).toEqual([]);
    }
  });

  test('one that we have no items for is listed with the reason', async () => {
    const lines = [
      theirRow(TWO[0], { parameters_json: '{"words": ["walrus"], "banned_forms": ["walrus"]}' }),
      theirRow(TWO[1], { catalog_version: 'v9' }),
      theirRow(TWO[1]),
    ];
    const { tasks } = await cliJson(['task', 'list', scratchFile('test.jsonl', lines.map(withBareSeed).join('\n'))]);
    expect(tasks).toMatchObject([
      { problem: expect.stringContaining('"walrus"') },
      { problem: expect.stringContaining('"v9"') },
      { problem: null, seed: BIG_SEED, partition: 'test' },
    ]);
  });

  test('a command opens one on another model only when told to', async () => {
    const row = theirRow(TWO[1]);
    const common = ['task', 'show', '--model', fixture('tiny', 'llama'), '--workspace', scratch()];
    const named = [...common, '--tasks', scratchFile('rows.jsonl', withBareSeed(row)), '--task', row.id];
    await expectRefusal(named, /is for google\/gemma-3-4b-it.*--retarget/);
    expect(await cliJson([...named, '--retarget'])).toMatchObject({ parameters: THEIRS[TWO[1]], eligible: false });
    await expectRefusal([...common, '--task', row.id], /--tasks/);
    await expectRefusal(
      [...common, '--task', 'intraweight-1-qualified/factual_update/002/SmolLM2-360M-Instruct'],
      /is for HuggingFaceTB.SmolLM2-360M-Instruct@a10/,
    );
    expect(await cliJson([...common, '--task', rows[0].id])).toMatchObject({ parameters: rows[0].parameters });
  });
});

describe('a request to the service', () => {
  const held = [
    theirRow(TWO[0], { model_id: 'local', checkpoint_revision: model.identity.revision }),
    theirRow(TWO[1]),
  ];
  const theirs = { family: TWO[0], catalog_version: 'baseline-qualified-v1', variant_index: 4 };
  const keyOf = (request, known = held) =>
    keyOfRequest(
      request,
      model.identity,
      known.map((row) => parseRow(row, 'row')),
    );

  test('gets the task that it names, or none', () => {
    expect(keyOf({ ...rows[5], seed: Number(rows[5].seed) })).toEqual(keyOfRow(rows[5]));
    expect(keyOf(theirs).row.parameters).toEqual(THEIRS[TWO[0]]);
    expect(() => keyOf(theirs, [])).toThrow(/no catalogue "baseline-qualified-v1"/);
    expect(() => keyOf({ ...theirs, catalog_version: 'v9' })).toThrow(/no catalogue "v9"/);
    expect(() => keyOf({ ...theirs, family: TWO[1] })).toThrow(/is for google\/gemma-3-4b-it/);
    expect(() => keyOf({ ...theirs, variant_index: 5 })).toThrow(/not among the rows/);
    expect(() => keyOf({ ...theirs, seed: 9 })).toThrow(/has the seed 9/);
    expect(() => keyOf({ ...rows[5], seed: 0, variant_index: 100 })).toThrow(/expected 0 to 99/);
  });

  test('keeps its 64-bit seed', async () => {
    const tasks = scratchFile('rows.jsonl', held.map(withBareSeed).join('\n'));
    const host = await serve([
      'serve',
      '--model',
      fixture('tiny', 'llama'),
      '--workspace',
      scratch(),
      '--tasks',
      tasks,
    ]);
    onTestFinished(() => host.stop());
    const detailOf = async (body) => {
      const response = await fetch(`${host.url}/sessions`, {
        method: 'POST',
        headers: { authorization: `Bearer ${host.admin_token}` },
        body,
      });
      return (await response.json()).detail;
    };
    const body = withBareSeed({ ...theirs, model_id: 'local', seed: BIG_SEED });
    expect(await detailOf(body)).toMatch(/not eligible/);
    expect(await detailOf(body.replace('551557', '551556'))).toMatch(/seed 18446744073709551556, but/);
  });
});
