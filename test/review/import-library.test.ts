import { appendFileSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Library } from '../../main/review/rollouts/library';
import { loadRollout } from '../../main/review/rollouts/load';
import { Workspace } from '../../main/harness/workspace/workspace';
import { scratch, scratchFile } from '../support/files';
import { originalRollout, traceLine, writeFiles, zipOf } from '../support/original-rollouts';

const [one, two, three] = [1, 2, 3].map((n) => originalRollout(n));
const libraryIn = async (root, options?) => new Library(await Workspace.open(root), options);
const zipWith = ({ session }) => zipOf(writeFiles(scratch(), session));
const seeds = async (library) => (await library.entries()).map(({ seed }) => seed).toSorted();

test("imports made at once are all kept, are seen by others and survive the workspace's move", async () => {
  const root = join(scratch(), 'before');
  const [a, b] = [await libraryIn(root), await libraryIn(root)];
  expect(await a.entries()).toEqual([]);
  const folder = writeFiles(scratch(), one.session);
  await Promise.all([
    a.add(folder),
    b.add(scratchFile('1.zip', zipWith(one))),
    b.add(scratchFile('2.zip', zipWith(two))),
  ]);
  expect(await seeds(a)).toEqual(['1', '2']);
  const { id } = (await a.entries()).find(({ seed }) => seed === '2');
  renameSync(root, `${root}-moved`);
  const moved = await libraryIn(`${root}-moved`);
  expect(await moved.sources()).toHaveLength(3);
  expect(await loadRollout(await moved.entry(id))).toMatchObject({ entry: { name: '2' }, problems: [] });
});

test('an import names its rollouts, also those that were listed before', async () => {
  const library = await libraryIn(scratch());
  for (const { session } of [one, two]) await library.add(writeFiles(scratch(), session));
  const copy = await library.add(scratchFile('2.zip', zipWith(two)));
  expect(await library.idsFrom(copy)).toEqual([(await library.entries()).find(({ seed }) => seed === '2').id]);
});

test('a refresh replaces what was unpacked, and removing deletes only that', async () => {
  const [root, folder, zip] = [scratch(), writeFiles(scratch(), three.session), scratchFile('a.zip', zipWith(one))];
  const library = await libraryIn(root);
  await library.add(folder);
  await library.add(zip);
  const old = (await library.entries())[1];
  writeFileSync(zip, zipWith(two));
  await library.add(zip);
  expect([await seeds(library), existsSync(old.path), await library.entry(old.id)]).toEqual([
    ['2', '3'],
    false,
    undefined,
  ]);
  for (const path of [zip, folder]) await library.remove(path);
  expect([await seeds(library), readdirSync(join(root, 'review', 'unpacked'))]).toEqual([[], []]);
  expect([existsSync(zip), readdirSync(folder).length]).toEqual([true, 6]);
});

test('a refresh keeps the chosen columns, and a path with no rollout is refused', async () => {
  const library = await libraryIn(scratch());
  const folder = writeFiles(scratch(), { 'index.csv': 'where,who\na,Ann\n', 'a/t': traceLine(one.trace) });
  await library.add(folder, { columns: { folder: 'where', editor: 'who' } });
  await library.add(folder);
  await expect(library.add(scratch())).rejects.toThrow(/holds no rollout/);
  expect([await library.entries(), await library.sources()]).toMatchObject([[{ editor: 'Ann' }], [{ count: 1 }]]);
});

test('own runs are always listed, and only those that changed are read again', async () => {
  const root = scratch();
  const [first] = [one, two].map(({ session_id, session }) => writeFiles(join(root, 'runs', session_id), session));
  const options = { examples: scratchFile('examples.zip', zipWith(three)) };
  async function look() {
    let read = 0;
    const entries = await (await libraryIn(root, options)).entries({ onProgress: () => read++ });
    return [entries.length, read];
  }
  expect([await look(), await look()]).toEqual([
    [3, 2],
    [3, 0],
  ]);
  appendFileSync(join(first, 'trajectory.jsonl'), '\n');
  expect(await look()).toEqual([3, 1]);

  const library = await libraryIn(root, options);
  await library.add(root);
  await library.add(scratchFile('traces.jsonl', traceLine(two.trace)));
  await library.remove(options.examples);
  expect((await library.entries()).map(({ seed, editor }) => [seed, editor]).toSorted()).toEqual([
    ['1', null],
    ['2', 'acme/agent-1'],
    ['3', null],
  ]);
  await library.remove(root);
  rmSync(first, { recursive: true });
  expect(await seeds(library)).toEqual(['2', '3']);
});

test("a damaged import's record is a problem that can be removed", async () => {
  const root = scratch();
  const library = await libraryIn(root);
  await library.add(writeFiles(scratch(), one.session));
  writeFiles(root, { [`review/sources/${'0'.repeat(20)}.json`]: '{"format": "intraweight.source.v2"}' });
  const damaged = (await library.sources()).find(({ count }) => count === 0);
  expect([damaged.problems, await seeds(library)]).toEqual([[expect.stringMatching(/later release/)], ['1']]);
  await library.remove(damaged.path);
  expect(await library.sources()).toHaveLength(1);
});
