import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../main/common/package';

export function launch(args, env = {}, cwd?) {
  const child = spawn(process.execPath, [join(PACKAGE_ROOT, 'bin', 'intraweight.js'), ...args], {
    env: { ...process.env, ...env },
    cwd,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

export const cli = (args, env = {}) => launch(args, env).ended;

export async function cliJson(args, env = {}) {
  const { code, stdout, stderr } = await cli([...args, '--json'], env);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** A command prints such a line only if it takes over five seconds, as any may on a busy machine. */
const PROGRESS = /^(?!intraweight:).*(…|: \d+%|: [\d.,]+( \w+)? of [\d.,]+( \w+)?)$/;

/** The contract for a user's mistake: exit 2, no result, and one line. */
export async function expectRefusal(args, pattern, env = {}) {
  const { code, stdout, stderr } = await cli(args, env);
  const lines = stderr
    .trimEnd()
    .split('\n')
    .filter((line) => !PROGRESS.test(line));
  expect({ code, stdout, lines }).toEqual({
    code: 2,
    stdout: '',
    lines: [expect.stringMatching(pattern)],
  });
}

/** A real host in a process of its own, on a free port. */
export async function serve(args, env = {}) {
  const { child, output, ended } = launch([...args, '--port', '0', '--json'], env);
  while (!output.stdout.endsWith('}\n')) {
    if (await Promise.race([once(child.stdout, 'data').then(() => false), ended]))
      throw new Error(`The host ended: ${output.stderr}`);
  }
  const stop = (signal = 'SIGTERM') => child.kill(signal) && ended;
  return { ...JSON.parse(output.stdout), child, output, stop };
}

export function isAlive(pid) {
  // In a container without an init, an orphan that has ended stays as a zombie.
  try {
    if (existsSync(`/proc/${pid}/stat`)) return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Linux only. */
export const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
export const CAN_LIST_CHILDREN = existsSync(`/proc/${process.pid}/task/${process.pid}/children`);

/** The IPv4 addresses that a process listens on. Linux only. */
export function listeningOf(pid) {
  const held = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
  return readFileSync(`/proc/${pid}/net/tcp`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/[\s:]+/))
    .filter((fields) => fields[5] === '0A' && held.includes(`socket:[${fields[13]}]`))
    .map(([, address, port]) => `${Buffer.from(address, 'hex').toReversed().join('.')}:${parseInt(port, 16)}`);
}
