import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Link } from '../../main/harness/queue/link';
import { Sender } from '../../main/harness/queue/sender';
import { startWorker } from '../../main/harness/queue/worker';
import { cli, cliJson, expectRefusal, launch } from '../support/cli';
import { fakeLlm, filesWith, KEY, SOLUTION, solver, TASK } from '../support/fake-llm';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { freePort, HAS_REDIS, PASSWORD, startRedis, startWorkerProcess, until } from '../support/redis';

const task = scratchFile('t.task.json', JSON.stringify(TASK));
const MODEL = ['--model', fixture('tiny', 'qwen2')];
const never = new Promise(() => undefined);

const runOn = ({ url }, workspace) => [
  'run',
  ...MODEL,
  '--task',
  task,
  '--workspace',
  workspace,
  '--editor',
  'm',
  '--editor-url',
  url,
];
const workerFor = (redis, { url }) =>
  startWorkerProcess(redis.url, [...MODEL, '--editor-url', url, '--lease', '2'], { INTRAWEIGHT_EDITOR_KEY: KEY });

/** All of a grade that doesn't depend on when or where it was made. */
function essenceOf(folder) {
  const { reward, metrics, counters, base, edited, items, episode, patch, provenance } = readJson(
    folder,
    'results.json',
  );
  const { graded_at: _at, grader_pid: _pid, worker: _worker, ...made } = provenance;
  return {
    reward,
    metrics,
    counters,
    base,
    edited,
    items,
    episode,
    made,
    patch: readFileSync(patch.path),
    files: readdirSync(folder),
  };
}

async function resultOf({ ended }) {
  const { code, stdout, stderr } = await ended;
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test('a queue that is not there is refused, without its password', async () => {
  const args = ['calibrate', ...MODEL, '--queue'];
  await expectRefusal(
    [...args, `redis://:${PASSWORD}@127.0.0.1:${await freePort()}`],
    /at redis:\/\/127.0.0.1:\d+ \(ECONNREFUSED\)/,
  );
  await expectRefusal([...args, 'localhost'], /not a Redis URL/);
});

describe.skipIf(!HAS_REDIS)('with a real Redis', () => {
  test('of two workers one is killed in a job, and every job finishes once, with the local result', async () => {
    let holds = 0;
    const server = await fakeLlm((turn, results) => (turn === 2 && holds-- > 0 ? never : solver(turn, results)));
    const local = await cliJson(runOn(server, scratch()));
    const [redis, workspace] = [await startRedis(), scratch()];
    const doomed = await workerFor(redis, server);
    [holds, server.requests.length] = [1, 0];
    const run = launch([...runOn(server, workspace), '--rollouts', '3', '--queue', redis.url, '--json']);
    await until(() => server.requests.some(({ turn }) => turn === 2));
    const survivor = await workerFor(redis, server);
    doomed.child.kill('SIGKILL');

    const { episodes, complete } = await resultOf(run);
    expect([complete, local.macro_reward]).toEqual([true, 1]);
    const runs = readdirSync(join(workspace, 'runs'));
    expect(episodes.map(({ run_dir }) => run_dir).toSorted()).toEqual(runs.map((id) => join(workspace, 'runs', id)));
    for (const { run_dir } of episodes) expect(essenceOf(run_dir)).toEqual(essenceOf(local.episodes[0].run_dir));
    expect(survivor.jobs('finished').toSorted()).toEqual(runs.map((id) => `episode-${id}-0`));
    expect(survivor.jobs('finished')).toContain(doomed.jobs('started').at(-1));
    expect(server.requests.every(({ key }) => key === `Bearer ${KEY}`)).toBe(true);
    for (const secret of [PASSWORD, KEY, survivor.workspace]) expect(filesWith(workspace, secret)).toEqual([]);
    expect(readdirSync(join(survivor.workspace, 'worker', 'runs'))).toEqual([]);

    const script = scratchFile('a.patch.py', SOLUTION);
    const [here, there] = await Promise.all(
      [[], ['--queue', redis.url]].map((more) =>
        cliJson(['grade', ...MODEL, '--task', task, '--script', script, ...more]),
      ),
    );
    expect(essenceOf(there.run_dir)).toEqual(essenceOf(here.run_dir));
    expect([here.provenance.worker, there.provenance.worker]).toEqual([
      undefined,
      expect.stringContaining(`-${survivor.child.pid}`),
    ]);
  });

  test('an outage that wipes Redis loses nothing, and an episode whose provider failed goes on from its last turn', async () => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const server = await fakeLlm(async (turn, results, { length }) => {
      if (length === 1) await held;
      return length === 7 ? { status: 500, body: {} } : solver(turn, results);
    });
    const redis = await startRedis();
    const worker = await workerFor(redis, server);
    const args = [...runOn(server, scratch()), '--rollouts', '2', '--retries', '0', '--queue', redis.url];
    const run = launch([...args, '--json']);
    await until(() => server.requests.length > 0);
    await redis.kill();
    release();
    await until(() => server.requests.length === 4 && run.output.stderr.includes('out of reach'));
    await redis.start();

    const { code, stdout, stderr } = await run.ended;
    expect([code, stderr]).toEqual([2, expect.stringMatching(/The queue is back[^]*On the worker .*HTTP 500/)]);
    expect(
      JSON.parse(stdout)
        .episodes.map(({ reward }) => reward)
        .toSorted(),
    ).toEqual([1, null]);
    expect((await cliJson(args)).episodes.map(({ reward }) => reward)).toEqual([1, 1]);
    // Four turns each, and the one that failed.
    expect(server.requests).toHaveLength(9);
    const stranger = await fakeLlm(solver);
    const refused = await cli([...runOn(stranger, scratch()), '--queue', redis.url]);
    expect([refused.stderr, stranger.requests]).toEqual([expect.stringMatching(/talks to editors only at/), []]);
    worker.child.kill('SIGTERM');
    expect((await worker.ended).code).toBe(0);
  });

  test('a job goes on while its command is stopped, and the same command collects it', async () => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const server = await fakeLlm(async (turn, results) => (await held, solver(turn, results)));
    const redis = await startRedis();
    const [worker, args] = [await workerFor(redis, server), [...runOn(server, scratch()), '--queue', redis.url]];
    const run = launch(args);
    await until(() => server.requests.length > 0);
    run.child.kill('SIGINT');
    expect((await run.ended).code).toBe(130);
    release();
    await until(() => worker.jobs('finished').length === 2);
    worker.child.kill('SIGKILL');
    expect([(await cliJson(args)).macro_reward, server.requests.length]).toEqual([1, 4]);
  });

  test.each(['checkpoint', 'runtime'])(
    'a worker with another %s refuses the job, which waits for one that fits',
    async (part) => {
      const [redis, notes, done] = [await startRedis(), [], []];
      const stamp = { checkpoint: 'a', runtime: 'a' };
      async function link() {
        const opened = await Link.open(redis.url, (text) => notes.push(text));
        onTestFinished(() => opened.close());
        return opened;
      }
      const worker = async (name, own) =>
        startWorker(await link(), {
          stamp: own,
          concurrency: 1,
          leaseMs: 5000,
          perform: async () => done.push(name) && { worker: name },
        });
      const unfit = [await worker('early', { ...stamp, [part]: 'b' })];
      const result = new Sender(await link(), stamp).send({
        id: 'job',
        job: { kind: 'calibrate' },
        take: (taken) => taken.worker,
      });
      await until(() => notes.length > 0);
      unfit.push(await worker('late', { ...stamp, [part]: 'b' }));
      await until(() => notes.length > 1);
      const reason = `the worker's ${part} is b, and the jobs' is a`;
      expect(notes).toEqual([
        expect.stringContaining(`refuses these jobs: ${reason}. Waiting`),
        expect.stringMatching(`^Refusing .*${reason}`),
      ]);
      const fit = await worker('fit', stamp);
      expect([await result, done]).toEqual(['fit', ['fit']]);
      await Promise.all([...unfit, fit].map((one) => one.stop()));
    },
  );
});
