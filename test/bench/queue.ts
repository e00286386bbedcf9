// Episodes an hour on one worker against the local process, and what the queue itself costs.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mean } from '../../main/common/lists';
import { Link } from '../../main/harness/queue/link';
import { pack, unpack } from '../../main/benches/iwibench/queue/parcel';
import { Sender } from '../../main/harness/queue/sender';
import { startWorker } from '../../main/harness/queue/worker';
import { cliJson } from '../support/cli';
import { scratch } from '../support/files';
import { startRedis, startWorkerProcess } from '../support/redis';

const FAMILIES = ['alias_acquisition', 'factual_update', 'lexical_inhibition'];

async function timed(job) {
  const start = performance.now();
  return { value: await job(), seconds: (performance.now() - start) / 1000 };
}

test('one worker', { timeout: 3_600_000 }, async () => {
  const redis = await startRedis();
  const args = ['run', '--editor', 'builtin', '--family', ...FAMILIES, '--episodes', '1', '--fresh'];
  const local = await timed(() => cliJson([...args, '--workspace', scratch()]));
  const worker = await startWorkerProcess(redis.url, []);
  const queued = () => timed(() => cliJson([...args, '--queue', redis.url]));
  const [cold, warm] = [await queued(), await queued()];
  worker.child.kill();
  for (const { value } of [cold, warm]) expect(value.family_rewards).toEqual(local.value.family_rewards);
  const anHour = ({ seconds }) => Math.round((3600 * FAMILIES.length) / seconds);

  // Jobs that do nothing but carry a real run folder back.
  const folders = cold.value.episodes.map(({ run_dir }) => run_dir);
  const links = await Promise.all([1, 2].map(() => Link.open(redis.url, () => undefined)));
  const stamp = { checkpoint: '', runtime: '' };
  const parcels = await Promise.all(folders.map(pack));
  let perform = async ({ n }) => ({ worker: '', bytes: await pack(folders[n % folders.length]) });
  const idle = await startWorker(links[0], {
    stamp,
    concurrency: 100,
    leaseMs: 30_000,
    perform: (job) => perform(job),
  });
  const [sender, out] = [new Sender(links[1], stamp), scratch()];
  const send = (n) =>
    sender.send({
      id: `job-${n}`,
      job: { kind: 'calibrate', n },
      take: ({ bytes }) => unpack(bytes, join(out, `run-${n}`)),
    });
  const single = [];
  for (let n = 0; n < 30; n++) single.push((await timed(() => send(n))).seconds);
  perform = async ({ n }) => ({ worker: '', bytes: parcels[n % parcels.length] });
  const burst = await timed(() => Promise.all(Array.from({ length: 256 }, (_, n) => send(100 + n))));
  await idle.stop();
  links.forEach((link) => link.close());

  console.log({
    episodesAnHour: { local: anHour(local), worker: anHour(cold), calibratedWorker: anHour(warm) },
    seconds: { local: local.seconds, worker: cold.seconds, calibratedWorker: warm.seconds },
    roundTripMs: Math.round(1000 * mean(single)),
    resultsASecond: Math.round(256 / burst.seconds),
    parcelBytes: parcels.map(({ length }) => length),
  });
});
