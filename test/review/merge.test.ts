// A merge loses nobody's verdict, and takes every correction.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportLabels } from '../../main/review/labels/export';
import { accountName } from '../../main/review/labels/reviewer';
import { scratch, scratchFile } from '../support/files';
import { session, under } from '../support/labelled-rollouts';
import { jsonLines, labelOf, writeFiles } from '../support/original-rollouts';
import { openReview } from '../support/review';

const batch = writeFiles(scratch(), { ...under('a', session(1, 'a')), ...under('b', session(2, 'b')) });

async function reviewer(name, verdicts = {}) {
  const at = await openReview();
  await at.library.add(batch);
  const judge = (rollout, verdict, more = {}) => at.judge(rollout, verdict, { reviewer: name, ...more });
  for (const [rollout, verdict] of Object.entries(verdicts)) await judge(rollout, verdict);
  async function exported(format, edit = (text) => text) {
    const review = { entries: await at.library.entries(), ...(await at.labels.all()), audits: new Map() };
    return scratchFile(`labels.${format}`, edit(exportLabels(format, review)));
  }
  return { ...at, judge, exported };
}

test.each(['jsonl', 'csv'])('two people of one name stay two, through every later %s', async (format) => {
  const [mine, theirs] = [await reviewer('Ann', { a: 'accept' }), await reviewer('Ann', { a: 'reject' })];
  expect((await mine.labels.merge(await theirs.exported(format))).notes).toEqual([
    'The name Ann has other labels here, so these are kept apart as Ann (2).',
  ]);
  await theirs.judge('a', 'unsure');
  expect((await mine.labels.merge(await theirs.exported(format))).notes[1]).toBe('That changes 1 verdict of Ann (2).');
  expect(await mine.shown()).toEqual(['a: Ann (2) unsure', 'a: Ann accept']);
  await mine.judge('b', 'accept');
  await theirs.labels.merge(await mine.exported(format));
  expect(await theirs.shown()).toEqual(['a: Ann (2) accept', 'a: Ann unsure', 'b: Ann (2) accept']);
  expect(await mine.labels.merge(theirs.root)).toEqual({ added: 0, known: 4, problems: [] });
});

test("the account's name, which everyone had by default, is kept apart also on other rollouts", async () => {
  const name = accountName();
  const mine = await reviewer(name, { a: 'accept' });
  await mine.labels.merge((await reviewer(name, { b: 'reject' })).root);
  await mine.labels.merge((await reviewer(name, { a: 'unsure' })).root);
  expect(await mine.shown()).toEqual([`a: ${name} (3) unsure`, `a: ${name} accept`, `b: ${name} (2) reject`]);
});

test('a verdict revised on a copy of the workspace replaces the old one, and the merge says so', async () => {
  const [mine, laptop] = [await reviewer('Ann', { a: 'accept' }), await reviewer('Ann')];
  await laptop.labels.merge(mine.root);
  await laptop.judge('a', 'reject');
  const stale = await laptop.exported('jsonl');
  await laptop.judge('a', 'unsure');
  expect((await mine.labels.merge(await laptop.exported('csv'))).notes[0]).toMatch(/kept apart/);
  expect(await mine.shown()).toEqual(['a: Ann (2) unsure', 'a: Ann accept']);
  expect((await mine.labels.merge(stale)).notes[1]).toMatch(/Ann \(2\) has a later verdict here/);

  const other = await reviewer('Ann');
  await other.labels.merge(join(mine.root, 'labels'));
  await other.judge('a', 'reject');
  expect((await mine.labels.merge(other.root)).notes).toEqual(['That changes 1 verdict of Ann.']);
});

test.each(['jsonl', 'csv'])('a verdict corrected in a %s file counts, once', async (format) => {
  const [mine, theirs] = [await reviewer('Ann'), await reviewer('Bob', { b: 'unsure' })];
  await theirs.judge('a', 'accept', { blind: true });
  const original = await theirs.exported(format);
  await mine.labels.merge(original);
  const corrected = await theirs.exported(format, (text) => text.replace('accept', 'Reject'));
  expect(await mine.labels.merge(corrected)).toMatchObject({ added: 1, notes: ['That changes 1 verdict of Bob.'] });
  for (const again of [corrected, original]) expect(await mine.labels.merge(again)).toMatchObject({ added: 0 });
  expect(await mine.shown()).toEqual(['a: Bob reject', 'b: Bob unsure']);
  expect((await mine.labels.all()).labels.filter(({ blind }) => blind)).toEqual([]);

  await mine.labels.merge(await theirs.exported(format, (text) => text.replaceAll('Bob', 'Cy')));
  expect(await mine.shown()).toEqual(['a: Bob reject', 'a: Cy accept', 'b: Bob unsure', 'b: Cy unsure']);
});

test('our CSV gives back every field', async () => {
  const [mine, theirs] = [await reviewer('Ann'), await reviewer('@Bob')];
  const cites = [{ call: 3 }, { tensor: 'a.b', row: 7, token: ' x"; call 4' }, { tensor: 'c', row: 0 }];
  await theirs.judge('a', 'reject', { tags: ['-a; b', 'é'], note: '=1+1, "so"\nit goes', cites, blind: true });
  await theirs.judge('b', null, { tags: ['one', 'two words'] });
  const csv = await theirs.exported('csv');
  await mine.labels.merge(csv);
  const fields = async ({ labels }) => (await labels.all()).labels.map((label) => ({ ...label, id: '' }));
  expect(await fields(mine)).toEqual(await fields(theirs));
  expect(await theirs.labels.merge(csv)).toEqual({ added: 0, known: 2, problems: [] });
});

test('a bad label in a file is named, and the others are merged', async () => {
  const tags = Array.from({ length: 33 }, (_, i) => `t${i}`);
  const file = scratchFile('l.jsonl', jsonLines([{ ...labelOf(1, 'Bob', 'x'), tags }, labelOf(2, 'Bob', 'y')]));
  expect(await (await openReview()).labels.merge(file)).toMatchObject({
    added: 1,
    problems: [expect.stringMatching(/^Line 1 .*tags.*left out/)],
  });
});

test.each(['jsonl', 'csv'])('a %s file of labels is no rollout, alone or in a folder', async (format) => {
  const [{ library }, file] = [await openReview(), await (await reviewer('Bob', { a: 'accept' })).exported(format)];
  for (const path of [file, join(file, '..')]) expect(await library.add(path)).toMatchObject({ labels: [file] });
  expect([await library.entries(), await library.sources()]).toEqual([[], []]);
});
