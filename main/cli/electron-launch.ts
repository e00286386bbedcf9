import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { messageOf } from '../common/errors';
import { PACKAGE_ROOT } from '../common/package';
import { SHELL_READY } from '../common/shell';
import { clip } from '../common/text';

const FETCH_TIMEOUT_MS = 300_000;

/** Why no window can open here, as far as can be told without trying. */
export function windowObstacle(env: NodeJS.ProcessEnv = process.env, platform = process.platform): string | undefined {
  return platform === 'linux' && !env.DISPLAY && !env.WAYLAND_DISPLAY ? 'there is no display' : undefined;
}

/** The `electron` package fetches its binary when first asked for it, noisily and synchronously, so a child asks. */
export async function findElectron(): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)(process.execPath, ['-p', "require('electron')"], {
      cwd: PACKAGE_ROOT,
      timeout: FETCH_TIMEOUT_MS,
    });
    return stdout.trim().split(/\r?\n/).at(-1)!;
  } catch (error) {
    throw new Error(
      messageOf(error).includes("Cannot find module 'electron'")
        ? 'Electron is not installed'
        : "Electron's binary could not be fetched",
      { cause: error },
    );
  }
}

/** Runs the shell until it ends, and gives its exit code. Throws the reason if it never got as far as starting. */
export async function runShell(command: readonly string[], hostArguments: readonly string[]): Promise<number> {
  // Editors' terminals set this, and it would make Electron behave as plain Node.
  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
  const shell = spawn(command[0]!, [...command.slice(1), PACKAGE_ROOT], {
    env: { ...env, INTRAWEIGHT_NODE: process.execPath, INTRAWEIGHT_HOST_ARGUMENTS: JSON.stringify(hostArguments) },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let [output, complaint] = ['', ''];
  shell.stdout.on('data', (chunk: Buffer) => (output += output.includes(SHELL_READY) ? '' : chunk.toString()));
  shell.stderr.on('data', (chunk: Buffer) =>
    output.includes(SHELL_READY) ? process.stderr.write(chunk) : (complaint += chunk.toString()),
  );
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => shell.kill());
  const [code, signal] = (await once(shell, 'close')) as [number | null, string | null];
  if (output.includes(SHELL_READY) || shell.killed) return code ?? 0;
  const reason = complaint
    .split(/\r?\n/)
    .find((line) => line.trim())
    ?.replace(/^\[.*?\]\s*/, '')
    .replace(/\.$/, '');
  throw new Error(`Electron stopped with ${clip(reason ?? signal ?? `exit code ${code}`, 200)}`);
}
