import { existsSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines } from '../../main/common/journal';
import { decide } from '../../main/benches/workspacebench/gate/capable';
import { matchesGold } from '../../main/benches/workspacebench/gate/grade';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fakeLlm } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { SMALL_MODEL } from '../support/models';
import { linesOf } from '../support/workspacebench';

const grades = (right, wrong, failed) => [
  ...Array(right).fill(true),
  ...Array(wrong).fill(false),
  ...Array(failed).fill(undefined),
];

test.each([
  [true, grades(8, 2, 0), 0.8, true],
  [true, grades(7, 3, 0), 0.8, false],
  [false, grades(10, 0, 0), 0.8, false],
  [undefined, grades(10, 0, 0), 0.8, null],
  [null, grades(8, 0, 2), 0.8, true],
  [true, grades(7, 0, 3), 0.8, null],
  [true, grades(9, 1, 0), 1, false],
  [true, grades(9, 0, 1), 1, null],
])('the gate: greedy %s, draws %j, threshold %d', (greedy, draws, threshold, passes) => {
  expect(decide(greedy, draws, threshold).passes_gate).toBe(passes);
});

test.each([
  ['15. Since 9 + 6', true, true],
  ['150', true, false],
  ['9 + 6 = 15.', false, true],
  ['Not 15, but 16', false, false],
])('%j, continued %s, gives 15: %s', (answer, continued, right) => {
  expect(matchesGold({ golds: ['15'] }, answer, continued)).toBe(right);
});

test('an endpoint is gated with its bridges, a dry run calls nothing, and a second run retries only failures', async () => {
  const bridges = [{ question: 'Which country?', answers: ['Peru'] }];
  const items = [
    { id: 'a', prompt: 'Capital', target: 'Lima', intermediates: ['Peru'], consistency: 1 },
    { id: 'b', prompt: 'Seat', target: 'Lima', intermediates: ['Peru'], bridges },
    { id: 'c', prompt: 'Flaky', target: 'Lima', intermediates: ['Peru'] },
  ];
  let down = true;
  const { url, requests } = await fakeLlm((_turn, _results, all) =>
    down && all.at(-1).body.messages[0].content.includes('Flaky') ? { status: 500, body: {} } : { text: 'It is LIMA.' },
  );
  const [bank, out] = [scratchFile('multihop.json', JSON.stringify(items)), scratch()];
  const args = [
    'lens',
    'capable',
    '--bank',
    bank,
    '--remote',
    'acme/big',
    '--remote-url',
    url,
    '--draws',
    '2',
    '--retries',
    '0',
    '--out',
    out,
  ];
  expect(await cliJson([...args, '--dry-run'])).toMatchObject([
    { calls: 12, question: expect.stringContaining('Capital') },
  ]);
  expect([requests.length, existsSync(join(out, 'multihop'))]).toEqual([0, false]);

  const [first] = await cliJson(args);
  expect(first.rows.map(({ id, passes_gate }) => [id, passes_gate])).toEqual([
    ['a', true],
    ['b', true],
    ['b:bridge1', false],
    ['c', null],
  ]);
  expect(first.aggregate).toMatchObject({
    gate_rate: 2 / 3,
    n_items_decided: 3,
    n_answers_failed: 3,
    reference_rate: 1,
    spend_usd: null,
  });
  down = false;
  const [{ path }] = await cliJson(args);
  expect(requests).toHaveLength(15);

  const readouts = scratchFile(
    'multihop.jsonl',
    jsonLines(['a', 'c'].map((id) => ({ id, layer: 1, pos: 0, tokens: ['Peru'] }))),
  );
  const { rows } = await cliJson(['lens', 'judge', '--readouts', readouts, '--bank', bank, '--gate', path]);
  expect(rows.map(({ pass, left_out }) => left_out ?? pass)).toEqual([true, 'gate', true]);
});

test('produce resumes after a torn row, refuses another lens, and marks what a token cannot reach', async () => {
  const items = [
    { id: 'a', prompt: 'a silver ', intermediates: ['a'] },
    { id: 'b', prompt: 'a cube', intermediates: ['zyzzyva'] },
  ];
  const [bank, out] = [scratchFile('multihop.json', JSON.stringify(items)), scratch()];
  const args = ['lens', 'produce', '--model', fixture('tiny', 'qwen2'), '--bank', bank, '--out', out];
  const [{ path, n_cells }] = await cliJson(args);
  const whole = readFileSync(path, 'utf8');
  expect(linesOf(path).map(({ tokens, scores }) => [tokens.length, scores.length])).toEqual(
    Array(n_cells).fill([10, 10]),
  );
  truncateSync(path, Buffer.byteLength(whole) - 20);
  expect(await cliJson(args)).toMatchObject([{ n_reused: n_cells / 2 }]);
  expect(readFileSync(path, 'utf8')).toBe(whole);
  await expectRefusal([...args, '--lens', 'prose'], /was run with lens .*"logit".*, and this has .*"prose".*--fresh/);
  const [results] = await cliJson(['lens', 'judge', '--readouts', out]);
  expect(results.rows.map(({ left_out }) => left_out)).toEqual([undefined, 'out_of_reach']);
  writeFileSync(bank, JSON.stringify(items.slice(1)));
  await expectRefusal(['lens', 'judge', '--readouts', out], /read from another bank/);
});

test('floors are drawn beside a score until its instrument changes', async () => {
  const ids = ['kiwi', '<b>fig', 'plum', 'pear', 'lime'];
  const bank = scratchFile(
    'directed_modulation.json',
    JSON.stringify(ids.map((id) => ({ id, prompt: 'Copy', assistant: 'It.', intermediates: [id] }))),
  );
  const [generated, out] = [scratch(), scratch()];
  ids.forEach((_, i) => mkdirSync(join(generated, ids[i].replace('<b>', ''))));
  for (const id of ['kiwi', 'plum', 'pear', 'lime'])
    scratchFile('L036.jsonl', `{"pos":1,"samples":["kiwi"]}\r\nnot JSON\n`, join(generated, id));
  const readouts = join(scratch(), 'directed_modulation.jsonl');
  expect(await cliJson(['lens', 'convert', generated, '--out', readouts])).toMatchObject({
    n_rows: 4,
    n_malformed: 4,
  });

  const { url, requests } = await fakeLlm(() => ({ text: '{"picks":[],"guesses":[1],"note":"kiwi plum"}' }));
  const common = ['--readouts', readouts, '--bank', bank, '--out', out];
  const withJudge = [...common, '--allow-missing', '--judge', 'judge', '--judge-url', url];
  await expectRefusal(['lens', 'judge', ...common], /lacks 1 cell of 1 item/);
  expect(await cliJson(['lens', 'judge', ...withJudge, '--dry-run'])).toMatchObject({ calls: 4 });
  expect(requests).toEqual([]);
  await cliJson(['lens', 'judge', ...withJudge]);
  await cliJson(['lens', 'baseline', ...withJudge, '--remote', 'describer', '--remote-url', url]);
  const original = scratchFile(
    'prompt_only.json',
    JSON.stringify({ directed_modulation: { rate: 0.2, n_items: 100, instrument: 'theirs' } }),
  );
  const line = async () =>
    (await cliJson(['lens', 'report', out, '--floors', original, '--out', out])).runs[0].families[0];
  expect((await line()).floors.map(({ variant }) => variant)).toEqual([
    'null_others',
    'blind',
    'described',
    'prompt_only',
    'uniform',
  ]);

  await cliJson(['lens', 'judge', ...common, '--allow-missing']);
  expect(await line()).toMatchObject({
    value: 0.25,
    floors: [],
    dropped: Array(5).fill({ reason: expect.stringMatching(/choice-1.*match-1/) }),
  });
  await cliJson(['lens', 'baseline', ...common, '--allow-missing', '--variant', 'nulls', '--limit', '1']);
  expect((await line()).dropped).toContainEqual({
    label: "null: other items' content",
    reason: expect.stringMatching(/doesn't cover/),
  });
  expect(readFileSync(join(out, 'summary.md'), 'utf8')).toContain('Not in the macro: missing cells');
});

test('on a real model, a patch to the final norm changes the answer and not what was computed', async () => {
  const prompt = 'Q: What is the capital of Italy? A: Rome\nQ: What is the capital of France? A:';
  const bank = scratchFile(
    'basic_readout.json',
    JSON.stringify([{ id: '<i>', prompt, target: 'Paris', intermediates: ['Paris'] }]),
  );
  const [script, out] = [scratchFile('mute.patch.py', 'W["model.norm.weight"] *= -1'), scratch()];
  const { comparisons } = await cliJson([
    'lens',
    'run',
    '--model',
    SMALL_MODEL,
    '--bank',
    bank,
    '--script',
    script,
    '--base-lens',
    '--out',
    out,
  ]);
  expect(comparisons[0].families).toMatchObject([{ base: 1, patched: 1, changes: { answer_only: 1, both: 0 } }]);
  expect(readFileSync(join(out, 'report.html'), 'utf8')).not.toContain('<i>');
});

test('list shows all 27 families, and a damaged bank', async () => {
  const folder = scratch();
  scratchFile('Typo.JSON', '{', folder);
  const { stdout } = await cli(['lens', 'list', '--banks', folder]);
  expect(stdout.match(/ {2}[A-E] {2}/g)).toHaveLength(27);
  expect(stdout).toMatch(/typo +A +unreadable[^]*Typo.JSON is not valid JSON/);
});
