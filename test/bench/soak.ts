// 200 graded episodes through one service's routes, with what the host and its target hold along the way.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CAN_LIST_CHILDREN, childrenOf, isAlive } from '../support/cli';
import { checkFiles, EditorClient, startService } from '../support/clients';
import { childNamed } from '../support/crash';
import { scratch } from '../support/files';
import { until } from '../support/redis';

const EPISODES = Number(process.env.SOAK_EPISODES ?? 200);
const SAMPLES = 8;

const megabytesOf = (pid) =>
  Math.round(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1.024e-3);
const filesOf = (pid) => readdirSync(`/proc/${pid}/fd`).length;

async function heldBy({ child, output }) {
  const reports = () => [...output.stderr.matchAll(/^held (\d+)\n/gm)];
  const before = reports().length;
  child.kill('SIGUSR2');
  await until(() => reports().length > before);
  return Math.round(reports().at(-1)[1] / 1e5) / 10;
}

test('one service', { timeout: 7_200_000, skip: !CAN_LIST_CHILDREN }, async () => {
  const workspace = scratch();
  const [host, client] = [await startService(workspace, ['report-heap.js']), new EditorClient('soak')];
  const rows = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    while (client.acknowledged.grades < (sample * EPISODES) / SAMPLES) await client.step(host);
    const [pid, target] = [host.child.pid, childNamed(host, 'target')];
    rows.push({
      episodes: client.acknowledged.grades,
      hostMb: megabytesOf(pid),
      hostHeapMb: await heldBy(host),
      targetMb: megabytesOf(target),
      hostFiles: filesOf(pid),
      targetFiles: filesOf(target),
      children: childrenOf(pid),
    });
  }
  console.table(rows);
  await client.check(host, true);
  await host.stop();

  // By the middle, the sessions that are held in memory are at their limit.
  const [middle, last] = [rows[SAMPLES / 2 - 1], rows.at(-1)];
  for (const name of ['hostMb', 'targetMb']) expect(last[name], name).toBeLessThan(1.15 * middle[name]);
  expect(last.hostHeapMb).toBeLessThan(middle.hostHeapMb + 1);
  for (const name of ['hostFiles', 'targetFiles']) expect(last[name], name).toBeLessThanOrEqual(middle[name] + 2);
  expect(new Set(rows.flatMap(({ children }) => children)).size).toBe(1);
  expect(last.children.filter(isAlive)).toEqual([]);
  expect(await checkFiles(workspace)).toEqual({ temporary: [], unfinished: [] });
});
