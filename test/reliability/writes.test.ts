import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { replaceWhole } from '../../main/common/durable';
import { DiskFull, fullDiskBehind, UserError } from '../../main/common/errors';
import { writeAtomic, writeCached } from '../../main/common/files';
import { appendAllToJournal, appendToJournal, readJournal, readSharedJournal } from '../../main/common/journal';
import { Transcript } from '../../main/episode/editors/transcript';
import { smallDisk } from '../support/disk';
import { scratch, scratchFile } from '../support/files';

test("a killed writer's temporary file is removed by the next, and a live one's is not", async () => {
  const live = await replaceWhole(join(scratch(), 'a'), async (path) => (writeFileSync(path, ''), basename(path)));
  const dead = live.replace(`-${process.pid}-`, `-${spawnSync(process.execPath, ['--version']).pid}-`);
  const elsewhere = dead.replace(/iw-\w+/, 'iw-000000');
  const folder = scratch();
  for (const name of [live, dead, elsewhere, '.own.tmp']) scratchFile(name, 'half', folder);
  await writeAtomic(join(folder, 'b'), 'whole');
  expect(readdirSync(folder).toSorted()).toEqual([live, elsewhere, '.own.tmp', 'b'].toSorted());
});

test('a folder replaces only an empty one', async () => {
  const root = scratch();
  const make = async (path) => (mkdirSync(path), scratchFile('a', '', path));
  mkdirSync(join(root, 'out'));
  await replaceWhole(join(root, 'out'), make);
  await expect(replaceWhole(join(root, 'out'), make)).rejects.toThrow(/ENOTEMPTY|EEXIST|EPERM/);
  expect(readdirSync(root, { recursive: true })).toEqual(['out', join('out', 'a')]);
});

test('a line that a kill cut short swallows no other', async () => {
  const path = scratchFile('a.jsonl', '{"n":1}\n{"n":');
  await appendToJournal(path, { n: 3 });
  expect(await readSharedJournal(path)).toEqual([{ n: 1 }, { n: 3 }]);
});

test('a write that finds the disk full leaves all as it was', async (context) => {
  const disk = smallDisk(context);
  const [file, journal] = [scratchFile('a', 'old', disk.root), scratchFile('b', '1\n', disk.root)];
  const transcript = await Transcript.create(disk.root, []);
  const long = 'x'.repeat(100_000);
  disk.fill(1);
  await expect(writeAtomic(file, long)).rejects.toThrow(DiskFull);
  await writeCached(file, long);
  await expect(appendAllToJournal(journal, [2, long])).rejects.toThrow(DiskFull);
  // An editor would take a `UserError` for its own mistake.
  const error = await transcript.add({ type: 'assistant', text: long, calls: [] }).catch((thrown) => thrown);
  expect([error instanceof UserError, fullDiskBehind(error)]).toEqual([false, expect.any(DiskFull)]);
  await appendToJournal(journal, 3);
  expect([readFileSync(file, 'utf8'), await readJournal(journal)]).toEqual(['old', [1, 3]]);
  expect(readdirSync(disk.root).toSorted()).toEqual(['a', 'b', 'ballast', 'transcript.jsonl']);
});
