// A few rounds of test/bench/crash.ts.
import { describe, expect, test } from 'vitest';
import { CAN_LIST_CHILDREN } from '../support/cli';
import { killInService } from '../support/crash';
import { smallDisk } from '../support/disk';
import { fillUnderService } from '../support/full-disk';

describe.skipIf(!CAN_LIST_CHILDREN)('all that was acknowledged outlasts', () => {
  test('two kills of the host', async () =>
    expect(
      (await killInService('host', 2, { window: 200, gradeEvery: Infinity, editors: 1 })).acknowledged.writes,
    ).toBeGreaterThan(0));

  test('a full disk under a service', async (context) =>
    expect((await fillUnderService(smallDisk(context), 3, { gradeEvery: Infinity })).refusals.labels).toBe(3));
});
