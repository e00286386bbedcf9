// Fills the disk under a service or a `run`, to a seeded number of free pages, and then makes room again.
import { join } from 'node:path';
import { expect } from 'vitest';
import { Random } from '../../main/common/random';
import { checkFiles, DraftClient, EditorClient, LabelClient, startService, totalsOf, Unanswered } from './clients';
import { expectSolved, startRun } from './crash';
import { fakeLlm, solver } from './fake-llm';

const NOTHING = { temporary: [], unfinished: [] };

/** Each client goes on until it is refused. The host is never restarted. */
export async function fillUnderService(disk, rounds, { seed = 'full', gradeEvery = 2 } = {}) {
  const [workspace, random] = [join(disk.root, 'workspace'), new Random(seed)];
  const clients = [new EditorClient('a', gradeEvery), new DraftClient(), new LabelClient()];
  const host = await startService(workspace);
  const refusals = {};
  for (let round = 0; round < rounds; round++) {
    disk.fill(random.integer(0, 12));
    for (const client of clients) {
      let refusal;
      while (!refusal) refusal = await client.step(host).catch((error) => error);
      if (!(refusal instanceof Unanswered)) throw refusal;
      expect(refusal.message).toMatch(/^(507|200): .*disk is full/);
      const name = client.pending ?? Object.keys(client.acknowledged)[0];
      refusals[name] = (refusals[name] ?? 0) + 1;
    }
    expect(await checkFiles(workspace)).toEqual(NOTHING);
    // What was saved can be read with no room at all.
    for (const client of clients) await client.check(host);
    disk.free();
    for (const client of clients) await client.step(host);
  }
  await host.stop();
  const restarted = await startService(workspace);
  for (const client of clients) await client.check(restarted, true);
  expect((await restarted.page('labels')).problems).toEqual([]);
  await restarted.stop();
  return { rounds, refusals, acknowledged: totalsOf(clients) };
}

/** The disk fills as the editor is asked for a turn. The same command must then finish with the right rewards. */
export async function fillUnderRun(disk, rounds, { seed = 'full' } = {}) {
  const random = new Random(seed);
  let plan;
  const server = await fakeLlm((turn, results) => {
    if (turn === plan?.turn) disk.fill(plan.pages);
    return solver(turn, results);
  });
  for (let round = 0; round < rounds; round++) {
    const workspace = join(disk.root, `run-${round}`);
    plan = { turn: random.integer(0, 3), pages: random.integer(0, 10) };
    const { code, stderr } = await startRun(server, workspace).ended;
    expect([code, stderr.trimEnd().split('\n').at(-1)], stderr).toEqual([2, expect.stringMatching(/disk is full/)]);
    expect(await checkFiles(workspace)).toEqual(NOTHING);
    plan = undefined;
    disk.free();
    await expectSolved(startRun(server, workspace));
  }
  return { rounds };
}
