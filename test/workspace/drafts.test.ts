import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { Drafts } from '../../main/harness/workspace/drafts';
import { Workspace } from '../../main/harness/workspace/workspace';
import { scratch, scratchFile } from '../support/files';

const ID = 'a'.repeat(16);
const draftsIn = async (folder) => new Drafts(await Workspace.open(folder), z.string());

test('of several hosts that save from one revision at once, one keeps the draft and the others get copies', async () => {
  const folder = scratch();
  const hosts = await Promise.all([1, 2, 3, 4].map(() => draftsIn(folder)));
  await hosts[0].save(ID, 0, 'first');
  const saved = await Promise.all(hosts.map((drafts, i) => drafts.save(ID, 1, `text ${i}`)));
  expect(saved.filter(({ id }) => id === ID)).toEqual([{ id: ID, revision: 2 }]);
  expect(await Promise.all(saved.map(async ({ id }) => (await hosts[0].get(id)).content))).toEqual([
    'text 0',
    'text 1',
    'text 2',
    'text 3',
  ]);
});

test('a save that is repeated after a lost reply makes no copy', async () => {
  const drafts = await draftsIn(scratch());
  expect([await drafts.save(ID, 0, 'text'), await drafts.save(ID, 0, 'text')]).toEqual(
    [1, 2].map(() => ({ id: ID, revision: 1 })),
  );
});

test('a damaged draft hides no other, and is never overwritten', async () => {
  const folder = scratch();
  const drafts = await draftsIn(folder);
  await drafts.save(ID, 0, 'text');
  const path = scratchFile(`drafts/${ID}.json`, '{"content": "half', folder);
  await drafts.save(ID, 1, 'later');
  expect([(await drafts.list(9)).map(({ content }) => content), readFileSync(path, 'utf8')]).toEqual([
    ['later'],
    '{"content": "half',
  ]);
});
