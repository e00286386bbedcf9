// Kills each kind of process 100 times, and fills the disk. CRASH_KILLS and CRASH_SEED choose another number and other moments.
import { expect, test } from 'vitest';
import { CAN_LIST_CHILDREN } from '../support/cli';
import { killInService, killRun, killWorker } from '../support/crash';
import { smallDisk } from '../support/disk';
import { fillUnderRun, fillUnderService } from '../support/full-disk';
import { HAS_REDIS } from '../support/redis';

const [kills, seed] = [Number(process.env.CRASH_KILLS ?? 100), process.env.CRASH_SEED ?? 'crash'];

const CASES = {
  'kill the host': () => killInService('host', kills, { seed, waitsForLocks: true }),
  'kill the target': () => killInService('target', kills, { seed }),
  'kill the grader': () => killInService('grader', kills, { seed }),
  'kill a run': () => killRun(kills, { seed }),
  'kill a worker': ({ skip }) => (HAS_REDIS ? killWorker(kills, { seed }) : skip('it needs redis-server')),
  'fill the disk under a service': (context) => fillUnderService(smallDisk(context), kills, { seed }),
  'fill the disk under a run': (context) => fillUnderRun(smallDisk(context), Math.ceil(kills / 5), { seed }),
};

for (const [name, play] of Object.entries(CASES))
  test(`${name}`, { timeout: 7_200_000, skip: !CAN_LIST_CHILDREN }, async (context) => {
    const found = await play(context);
    console.log(name, found);
    expect(found.kills ?? found.rounds).toBeGreaterThan(0);
  });
