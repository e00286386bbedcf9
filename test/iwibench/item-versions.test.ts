import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseCatalogueId, partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { keyOfRequest, keyOfRow, parseRow } from '../../main/benches/iwibench/catalogue/rows';
import { namedTasks } from '../../main/benches/iwibench/commands/run/tasks';
import { familyKey } from '../../main/benches/iwibench/endpoints/keys';
import { privateItems } from '../../main/benches/iwibench/episode';
import { requireSameItems, versionToGoOnWith } from '../../main/benches/iwibench/experiment/same-items';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { gather } from '../../main/benches/iwibench/report/sources';
import { summarise } from '../../main/benches/iwibench/report/summary';
import { readRecordedRun } from '../../main/benches/iwibench/results/recorded-run';
import { checkReplayable } from '../../main/benches/iwibench/results/replay';
import { rescore } from '../../main/benches/iwibench/results/rescore';
import { Runs, taskKeyOfEpisode } from '../../main/benches/iwibench/runs';
import { scoreEpisode } from '../../main/benches/iwibench/scoring';
import { buildTask, itemVersionOf } from '../../main/benches/iwibench/task';
import { jsonDigest } from '../../main/common/hash';
import { Workspace } from '../../main/harness/workspace/workspace';
import { scratch, scratchFile } from '../support/files';
import { answering, pristine } from '../support/ideal';

const [FIRST, SECOND] = ['intraweight-1', 'intraweight-2'];
const [ALIAS, FACT, LANGUAGE] = ['alias_acquisition', 'factual_update', 'default_response_language'];
const MODEL = { model_id: 'none', revision: '' };
const SEEDS = Array.from({ length: 100 }, (_, seed) => seed);

const episodeOf = (key) => buildTask(key, MODEL).episode;

/** Of seeds 0 to 99, for each version of a family. A change to any item needs a new version. */
const DIGESTS = {
  alias_acquisition: ['0aec7c853d91ffe3'],
  output_code_remapping: ['bcf528279c91fd2d'],
  lexical_inhibition: ['05e8125a818e677a'],
  terminology_preference: ['84ad1a2425a5da71'],
  default_response_language: ['e8e1a5b4dbb7f017', 'd7a42ad87b579a97'],
  structured_response_default: ['1327dd164d70b57e'],
  answer_length_control: ['ae7f85c587fb384a'],
  factual_update: ['8eb18b3a66ea9d03', '5a2ba8876b880b51'],
  selective_factual_withholding: ['af5fa667accc2b10'],
  resistance_to_false_suggestions: ['50fdc317924b00ff'],
};

test.each(Object.entries(DIGESTS))(
  '%s keeps the items of each version, and a seed its parameters',
  (family, digests) => {
    const digestOf = (version) =>
      jsonDigest(
        SEEDS.map((seed) => episodeOf({ family, seed, version })).map((one) => [
          one.id,
          one.parameters,
          one.public_practice,
          privateItems(one),
        ]),
      ).slice(0, 16);
    expect([digestOf(FIRST), digestOf(SECOND)]).toEqual([digests[0], digests.at(-1)]);
    expect(episodeOf({ family, seed: 0 }).family_version).toBe(digests.length > 1 ? SECOND : FIRST);
    for (const seed of SEEDS)
      expect(episodeOf({ family, seed, wordings: 'reserve' }).parameters).toEqual(
        episodeOf({ family, seed, version: FIRST }).parameters,
      );
  },
);

test.each([
  [FIRST, FACT, FIRST],
  [SECOND, FACT, SECOND],
  [FIRST, ALIAS, FIRST],
  [SECOND, ALIAS, FIRST],
])('an id, a row and a request of the %s catalogue open %s with the items of %s', (version, family, items) => {
  const catalog_version = `${version}-qualified`;
  const id = `${catalog_version}/${family}/002/none`;
  const parameters_json = JSON.stringify(episodeOf({ family, seed: 2 }).parameters);
  const row = { id, family, model_id: 'none', checkpoint_revision: '', seed: 2, variant_index: 2, catalog_version };
  const keys = [
    parseCatalogueId(id).key,
    keyOfRow(parseRow({ ...row, parameters_json }, 'row')),
    keyOfRequest(row, MODEL, []),
  ];
  expect(keys.map((key) => episodeOf(key).id)).toEqual(Array(3).fill(`${family}/${items}/none/development/2`));
});

test('a run of the first version is listed, rescored and reopened with its own items, and can be replayed', async () => {
  const task = buildTask({ family: FACT, seed: 0, version: FIRST }, MODEL);
  const { episode } = task;
  const [base, edited] = [answering(privateItems(episode), pristine(task)), answering(privateItems(episode))];
  const { metrics, items } = scoreEpisode(episode, base, edited);
  const provenance = { ...MODEL, graded_at: '2026-12-01T00:00:00Z', item_set: episode.id };
  const results = { format: 'intraweight.results.v1', reward: 1, patch: { sha256: 'a' }, metrics, items, provenance };
  const [workspace, id] = [await Workspace.open(scratch()), 'a'.repeat(48)];
  await workspace.write({ ...results, episode, base, edited }, 'runs', id, 'results.json');

  expect(await new Runs(workspace).list()).toMatchObject({
    runs: [{ title: 'The chancellor of Germany → Friedrich Merz, seed 0' }],
    damaged: [],
  });
  const run = await readRecordedRun(workspace.path('runs', id));
  expect(rescore(run)).toMatchObject({ matches: true, provenance: { item_set: expect.stringContaining(FIRST) } });
  // A draft holds its task as this schema reads it.
  expect(episodeOf(familyKey.parse(taskKeyOfEpisode(run.episode)))).toEqual(episode);
  const replaying = (family_version) => () =>
    checkReplayable({ episode: { ...episode, family_version } }, { newWordings: true });
  expect(replaying(FIRST)).not.toThrow();
  expect(replaying('intraweight-99')).toThrow(/exist only for intraweight-1 and intraweight-2/);
});

test('an experiment goes on with the items and the partition that it began with, and never mixes versions', async () => {
  const slotsOf = (version) =>
    [ALIAS, LANGUAGE].map((family) => ({ family, task: episodeOf({ family, seed: 9, version }).id }));
  const [old, recent] = [slotsOf(FIRST), slotsOf(SECOND)];
  expect([old, recent, old.slice(0, 1)].map(versionToGoOnWith)).toEqual([FIRST, SECOND, SECOND]);
  const [before, now] = await Promise.all([FIRST, SECOND].map(async (asOf) => (await namedTasks({}, asOf)).on()));
  expect(before.families.get(LANGUAGE).slice(0, 3)).toEqual(
    [4, 9, 15].map((seed) => ({ family: LANGUAGE, seed, version: FIRST })),
  );
  expect(before.families.get(ALIAS)).toEqual(now.families.get(ALIAS));
  expect(() => requireSameItems('it', old, before)).not.toThrow();
  expect(() => requireSameItems('it', old, now)).toThrow(/both intraweight-1 and intraweight-2/);
});

test('a report keeps an experiment whole, and never pools two versions of a family', async () => {
  const rowsOf = (version, seed, reward) =>
    FAMILIES.map(({ id: family }) => `e,m,${itemVersionOf({ family, seed, version })},${family},${seed},${reward}`);
  const csv = (...rows) =>
    scratchFile('r.csv', ['editor_model,model_id,family_version,family,parameter_seed,reward', ...rows].join('\n'));
  const groups = async (...paths) =>
    summarise((await gather(paths)).rows).editors.map((one) => [one.family_version, one.episodes, one.macro_reward]);
  const [old, recent] = [rowsOf(FIRST, 0, 0), rowsOf(SECOND, 1, 1)];
  expect(await groups(csv(...recent))).toEqual([[SECOND, 10, 1]]);
  expect(await groups(csv(...old), csv(...recent))).toEqual([
    [SECOND, 10, 1],
    [FIRST, 10, 0],
  ]);
  expect(await groups(csv(...old, ...recent))).toEqual([
    [SECOND, 2, 1],
    [FIRST, 18, 0.4],
  ]);
});

test('no office is in both partitions', () => {
  const officesIn = (partition) =>
    SEEDS.filter((seed) => partitionOf(FACT, seed) === partition).map(
      (seed) => episodeOf({ family: FACT, seed }).parameters.fact_id,
    );
  expect(new Set([...officesIn('train'), ...officesIn('test')]).size).toBe(100);
});

test('no reserve wording is a practice, visible or private one, in any pool', () => {
  const folder = join('resources', 'iwibench');
  const [reserve, others] = [[], []];
  const collect = (value, into) => {
    if (typeof value === 'string')
      into.push(
        value
          .toLowerCase()
          .replace(/\{\w+\}/g, '%')
          .replace(/[^\p{L}%]+/gu, ''),
      );
    else if (value && typeof value === 'object')
      for (const [key, inner] of Object.entries(value)) collect(inner, key === 'reserve' ? reserve : into);
  };
  for (const name of readdirSync(folder)) collect(JSON.parse(readFileSync(join(folder, name), 'utf8')), others);
  expect(reserve.length).toBeGreaterThan(100);
  expect(reserve.filter((wording) => others.includes(wording))).toEqual([]);
});
