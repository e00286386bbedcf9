import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { launch } from './cli';
import { scratch } from './files';

export const HAS_REDIS = spawnSync('redis-server', ['--version']).status === 0;
export const PASSWORD = 'queue-secret-4417';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export const until = (condition) => expect.poll(condition, { timeout: 90_000, interval: 20 }).toBeTruthy();

/** A real server that keeps nothing on disk, so a restart loses all that it held. */
export async function startRedis() {
  const port = await freePort();
  let child;
  async function start() {
    const args = ['--port', port, '--bind', '127.0.0.1', '--save', '', '--requirepass', PASSWORD, '--dir', scratch()];
    child = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'inherit'] });
    let log = '';
    child.stdout.on('data', (text) => (log += text));
    await until(() => log.includes('Ready to accept'));
  }
  await start();
  onTestFinished(() => void child.kill('SIGKILL'));
  return {
    url: `redis://:${PASSWORD}@127.0.0.1:${port}`,
    start,
    kill: () => child.kill('SIGKILL') && once(child, 'close'),
  };
}

/** With a workspace of its own, as on another machine. */
export async function startWorkerProcess(url, args, env = {}) {
  const workspace = scratch();
  const worker = launch(['worker', '--queue', url, '--workspace', workspace, ...args], env);
  onTestFinished(() => void worker.child.kill('SIGKILL'));
  await until(() => worker.output.stderr.includes('is taking jobs'));
  const jobs = (event) => [...worker.output.stderr.matchAll(new RegExp(`^(\\S+) ${event}`, 'gm'))].map(([, id]) => id);
  return { ...worker, workspace, jobs };
}
