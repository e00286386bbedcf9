// Which run may use the stored replies of a remote judge or subject.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { run as capable } from '../../main/benches/workspacebench/commands/capable';
import { run as judge } from '../../main/benches/workspacebench/commands/judge';
import { terminal } from '../../main/harness/commands/terminal';
import { jsonLines } from '../../main/common/journal';
import { fakeLlm, readLines, refusing } from '../support/fake-llm';
import { readJson, scratch, scratchFile } from '../support/files';

const items = ['a', 'b', 'c'].map((id) => ({ id, prompt: `Item ${id}`, target: 'Lima', intermediates: [`Peru${id}`] }));
const bank = scratchFile('multihop.json', JSON.stringify(items));
const readouts = scratchFile(
  'multihop.jsonl',
  jsonLines(items.map(({ id }) => ({ id, layer: 1, pos: 0, samples: [`Item ${id}`] }))),
);

const COMMANDS = {
  gate: (url) => [capable, { remote: 'm', remoteUrl: url, draws: 1, greedy: false }, 'capable.json'],
  judge: (url) => [judge, { judge: 'm', judgeUrl: url, readouts, scorer: 'judge' }, 'results.json'],
};

/** Its server refuses a temperature, and blocks the item `state.blocked`. `run` gives the replies that it got. */
async function command(name) {
  const state = { blocked: 'Item c', answered: 0 };
  const { url } = await fakeLlm((_turn, _results, requests) => {
    const { body } = requests.at(-1);
    if ('temperature' in body) return refusing('No temperature.');
    if (state.blocked && body.messages.at(-1).content.includes(state.blocked)) return { reason: 'content_filter' };
    state.answered++;
    return { text: '{"named": false, "quote": "Lima"}' };
  });
  const spies = ['result', 'note'].map((method) => vi.spyOn(terminal, method).mockReturnValue(undefined));
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  const [[job, flags, file], out] = [COMMANDS[name](url), scratch()];
  async function run(more = {}) {
    state.answered = 0;
    await job({ workspace: out, out, bank, concurrency: 1, ...flags, ...more });
    return state.answered;
  }
  return { run, state, cells: join(out, 'multihop', 'cells.jsonl'), results: join(out, 'multihop', file) };
}

test.each([
  ['gate', { temperature: null, model: { dropped_parameters: ['temperature'] }, aggregate: { n_answers_failed: 1 } }],
  ['judge', { config: { judge_dropped_parameters: ['temperature'] }, counts: { n_unjudged_cells: 1 } }],
])('the %s leaves a blocked reply undecided, resumes, and asks again once it has finished', async (name, recorded) => {
  const { run, state, results } = await command(name);
  expect([await run(), await run(), await run({ limit: 1 }), await run(), await run({ fresh: true })]).toEqual([
    2, 0, 1, 0, 2,
  ]);
  expect(readJson(results)).toMatchObject(recorded);
  state.blocked = '';
  expect([await run(), await run()]).toEqual([1, 3]);
});

test.each([
  ['a run with a failure resumes', 'Item c', false, 1],
  ['an interrupted run resumes', '', true, 0],
  ['a finished run is asked again', '', false, 3],
])('with replies that name no run, %s', async (_, blocked, isInterrupted, answered) => {
  const { run, state, cells, results } = await command('judge');
  state.blocked = blocked;
  await run();
  const lines = readLines(cells).flatMap(({ key, fp, ts, result, meta }) => (key ? { key, fp, ts, result, meta } : []));
  writeFileSync(cells, jsonLines(lines));
  if (isInterrupted) rmSync(results);
  state.blocked = '';
  expect([await run(), await run()]).toEqual([answered, 3]);
});

test("each family's results count only its own calls to the judge", async () => {
  const { url } = await fakeLlm(() => ({ text: '{"named": false, "quote": ""}' }));
  const [banks, folder, out] = [scratch(), scratch(), scratch()];
  const families = ['multihop', 'multilingual'];
  for (const family of families) {
    scratchFile(`${family}.json`, JSON.stringify(items), banks);
    scratchFile(`${family}.jsonl`, jsonLines(readLines(readouts)), folder);
  }
  const result = vi.spyOn(terminal, 'result').mockReturnValue(undefined);
  onTestFinished(() => result.mockRestore());
  await judge({
    workspace: out,
    out,
    banks,
    readouts: folder,
    concurrency: 1,
    judge: 'm',
    judgeUrl: url,
    scorer: 'judge',
  });
  expect(families.map((family) => readJson(out, family, 'results.json').counts.n_calls)).toEqual([3, 3]);
});
