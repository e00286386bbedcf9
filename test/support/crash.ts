// Kills one kind of process at seeded moments. After each kill, all that was acknowledged must still be there.
import { readFileSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { Random } from '../../main/common/random';
import { childrenOf, isAlive, launch } from './cli';
import {
  checkFiles,
  DraftClient,
  EditorClient,
  entriesUnder,
  LabelClient,
  MODEL,
  startService,
  totalsOf,
  Unanswered,
} from './clients';
import { fakeLlm, solver, TASK } from './fake-llm';
import { scratch, scratchFile } from './files';
import { startRedis, startWorkerProcess, until } from './redis';

/** Nothing, for a process that has just ended. */
function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

export const childNamed = (host, name) =>
  childrenOf(host.child.pid).find((pid) => commandOf(pid).includes(`${name}.js`));

/** Its children must end by themselves. False if it had ended already. */
async function killWithChildren({ child, ended }) {
  if (child.exitCode !== null) return false;
  const children = childrenOf(child.pid);
  child.kill('SIGKILL');
  await ended;
  await until(() => !children.some(isAlive));
  return child.signalCode === 'SIGKILL';
}

/** As if the seconds had passed in which a killed holder's lock expires. */
function ageLocks(folder) {
  const locks = entriesUnder(folder).filter(({ path }) => path.endsWith('.lock'));
  for (const { path } of locks) utimesSync(path, new Date(0), new Date(0));
  return locks.length;
}

function pauses(seed) {
  const random = new Random(seed);
  return (most) => sleep(random.integer(0, Math.ceil(most)));
}

/** Keeps the clients busy until `event` has happened and each has its reply. Returns how many requests got none. */
async function during(host, clients, isExpected, event) {
  let [going, unanswered] = [true, 0];
  const work = async (client) => {
    try {
      // oxlint-disable-next-line no-unmodified-loop-condition -- the event ends it
      while (going) await client.step(host).then(() => sleep(client instanceof EditorClient ? 0 : 30));
    } catch (error) {
      if (!(error instanceof Unanswered && isExpected(error))) throw error;
      unanswered++;
    }
  };
  await Promise.all([event().finally(() => (going = false)), ...clients.map(work)]);
  return unanswered;
}

const VICTIMS = {
  host: { window: 2500, gradeEvery: 2, isExpected: ({ status }) => status === 'gone' },
  // The host repeats the call in another.
  target: { window: 800, gradeEvery: Infinity, isExpected: () => false },
  grader: { window: 1000, gradeEvery: 1, isExpected: ({ message }) => /^500: .*grader process ended/.test(message) },
};

/** The last round waits out the locks that its kill left, if `waitsForLocks`. */
export async function killInService(victim, kills, { seed = 'crash', waitsForLocks = false, ...changes } = {}) {
  const [workspace, pause] = [scratch(), pauses(`${seed} ${victim}`)];
  const { window, gradeEvery, isExpected, editors = 2 } = { ...VICTIMS[victim], ...changes };
  const clients = [new EditorClient('a', gradeEvery), new EditorClient('b', victim === 'grader' ? 1 : Infinity)].slice(
    0,
    editors,
  );
  if (victim === 'host') clients.push(new DraftClient(), new LabelClient());
  const found = { kills, unanswered: 0, locks: 0, temporary: new Set(), unfinished: new Set() };
  let host = await startService(workspace);

  async function killChild() {
    for (;;) {
      const pid = childNamed(host, victim);
      try {
        if (pid) return process.kill(pid, 'SIGKILL');
      } catch {
        // It ended first.
      }
      await sleep(5);
    }
  }

  for (let round = 1; round <= kills; round++) {
    // Most rounds wait for edits to flow, or a slow machine would only ever be killed while it starts.
    const before = totalsOf(clients).writes;
    found.unanswered += await during(host, clients, isExpected, async () => {
      if (victim === 'host' && round % 5 > 0) await until(() => totalsOf(clients).writes > before);
      await pause(window);
      await (victim === 'host' ? killWithChildren(host) : killChild());
    });
    const left = await checkFiles(workspace);
    for (const kind of ['temporary', 'unfinished']) for (const path of left[kind]) found[kind].add(path);
    if (victim === 'host') {
      if (round < kills || !waitsForLocks) found.locks += ageLocks(workspace);
      host = await startService(workspace);
    }
    for (const client of clients) await client.check(host);
  }

  // Each client must be able to go on to its end.
  for (const client of clients) {
    // Its first count is of sessions, drafts or labels.
    const done = () => Object.values(client.acknowledged)[0];
    for (const before = done(); done() === before;) await client.step(host);
    await client.check(host, true);
  }
  // A folder that a kill left unfinished hides no other.
  const { runs, damaged } = await host.page('runs');
  expect(damaged).toEqual([]);
  expect(runs.length).toBeGreaterThanOrEqual(totalsOf(clients).grades);
  await killWithChildren(host);
  const { temporary, unfinished } = await checkFiles(workspace);
  expect(unfinished).toEqual([]);
  return {
    ...found,
    temporary: found.temporary.size,
    unfinished: found.unfinished.size,
    temporaryAtTheEnd: temporary.length,
    acknowledged: totalsOf(clients),
  };
}

const ROLLOUTS = 2;

let task;

export function startRun(server, workspace, ...more) {
  task ??= scratchFile('t.task.json', JSON.stringify(TASK));
  const editor = ['--editor', 'm', '--editor-url', server.url, '--rollouts', `${ROLLOUTS}`];
  const run = launch(['run', ...MODEL, '--task', task, '--workspace', workspace, ...editor, '--json', ...more]);
  onTestFinished(() => void run.child.kill('SIGKILL'));
  return run;
}

export async function expectSolved({ ended }) {
  const { code, stdout, stderr } = await ended;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).episodes.map(({ reward }) => reward)).toEqual(Array(ROLLOUTS).fill(1));
}

const textsOf = (workspace, name) =>
  new Map(
    entriesUnder(workspace).flatMap(({ path }) => (path.endsWith(name) ? [[path, readFileSync(path, 'utf8')]] : [])),
  );

/** Starts the same `run` again after each kill, until it ends. A tool's reply is acknowledged once the editor has it. */
export async function killRun(kills, { seed = 'crash' } = {}) {
  const [server, pause] = [await fakeLlm(solver), pauses(`${seed} run`)];
  const started = performance.now();
  await expectSolved(startRun(server, scratch()));
  const window = performance.now() - started;
  const found = { kills: 0, runs: 0, replies: 0, results: 0, temporaryAtTheEnd: 0 };
  while (found.kills < kills) {
    const workspace = scratch();
    let results = new Map();
    const replies = new Set();
    server.requests.length = 0;
    for (let isKilled = true; isKilled;) {
      const run = startRun(server, workspace);
      isKilled = found.kills < kills && (await pause(window).then(() => killWithChildren(run)));
      if (isKilled) found.kills++;
      else await expectSolved(run);
      await checkFiles(workspace);
      ageLocks(workspace);
      const transcripts = [...textsOf(workspace, 'transcript.jsonl').values()].join('');
      for (const reply of server.requests.flatMap((request) => request.results)) replies.add(reply);
      expect([...replies].filter((reply) => !transcripts.includes(JSON.stringify(reply)))).toEqual([]);
      const now = textsOf(workspace, 'results.json');
      for (const [path, text] of results) expect(now.get(path)).toBe(text);
      results = now;
    }
    expect(results.size).toBe(ROLLOUTS);
    found.runs++;
    found.replies += replies.size;
    found.results += results.size;
    found.temporaryAtTheEnd += (await checkFiles(workspace)).temporary.length;
  }
  return found;
}

/** A job that loses more than five workers is given up, so no run loses as many. */
const KILLS_A_RUN = 4;

/** The only worker is killed while a `run` waits for it, and another is started. Each episode must be graded once. */
export async function killWorker(kills, { seed = 'crash' } = {}) {
  const [server, redis, pause] = [await fakeLlm(solver), await startRedis(), pauses(`${seed} worker`)];
  const startWorker = () => startWorkerProcess(redis.url, [...MODEL, '--editor-url', server.url, '--lease', '2']);
  const found = { kills: 0, runs: 0, results: 0 };
  let worker = await startWorker();
  while (found.kills < kills) {
    const workspace = scratch();
    const run = startRun(server, workspace, '--queue', redis.url);
    const isOver = () => run.child.exitCode !== null;
    for (let lost = 0; lost < KILLS_A_RUN && found.kills < kills; lost++) {
      await until(() => isOver() || worker.jobs('started').length > worker.jobs('finished').length);
      await pause(1500);
      if (isOver()) break;
      await killWithChildren(worker);
      found.kills++;
      await checkFiles(worker.workspace);
      worker = await startWorker();
    }
    await expectSolved(run);
    expect(await checkFiles(workspace)).toEqual({ temporary: [], unfinished: [] });
    expect(textsOf(workspace, 'results.json').size).toBe(ROLLOUTS);
    found.runs++;
    found.results += ROLLOUTS;
  }
  return found;
}
