import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { messageOf } from '../common/errors';
import { PACKAGE_ROOT } from '../common/package';
import { SHELL_READY } from '../common/shell';
import { clip } from '../common/text';
import type { HubSettings } from '../model/hub/settings';
import { lacksSandbox, sandboxRemedy } from './chromium-sandbox';

const FETCH_TIMEOUT_MS = 300_000;

/** Why the window did not open. The remedy is printed on a line of its own, and never shortened. */
export class NoWindow extends Error {
  constructor(
    reason: string,
    readonly remedy?: string,
  ) {
    super(reason);
  }
}

/** Why no window can open here, as far as can be told without trying. */
export function windowObstacle(env: NodeJS.ProcessEnv = process.env, platform = process.platform): string | undefined {
  return platform === 'linux' && !env.DISPLAY && !env.WAYLAND_DISPLAY ? 'there is no display' : undefined;
}

/** Electron's downloader ignores the usual variables unless it is told to read them. */
function proxyVariables({ httpProxy, httpsProxy, noProxy }: HubSettings['proxy']): NodeJS.ProcessEnv {
  if (!httpsProxy) return {};
  // It prefers the lower case, but Windows keeps only the upper where a child is given both.
  const upper = { HTTP_PROXY: httpProxy, HTTPS_PROXY: httpsProxy, NO_PROXY: noProxy };
  return { ...upper, http_proxy: httpProxy, https_proxy: httpsProxy, no_proxy: noProxy, ELECTRON_GET_USE_PROXY: '1' };
}

function fetchFailure(complaint: string): NoWindow {
  if (complaint.includes("Cannot find module 'electron'")) return new NoWindow('Electron is not installed');
  // The program that unpacks it is native too, and blames npm when it can't be loaded.
  if (process.platform === 'win32' && complaint.includes('native binding'))
    return new NoWindow(
      "Electron's binary could not be unpacked",
      "Unpacking it needs Microsoft's Visual C++ runtime. `intraweight doctor` says whether that is missing, and where to get it.",
    );
  return new NoWindow(
    "Electron's binary could not be fetched",
    'It comes from github.com. Set HTTPS_PROXY to go through a proxy, or ELECTRON_MIRROR to use a mirror.',
  );
}

/** The `electron` package fetches its binary when first asked for it, noisily and synchronously, so a child asks. */
export async function findElectron(proxy: HubSettings['proxy'], cwd = PACKAGE_ROOT): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)(process.execPath, ['-p', "require('electron')"], {
      cwd,
      env: { ...process.env, ...proxyVariables(proxy) },
      timeout: FETCH_TIMEOUT_MS,
    });
    return stdout.trim().split(/\r?\n/).at(-1)!;
  } catch (error) {
    throw fetchFailure(messageOf(error));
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
  if (lacksSandbox(complaint))
    throw new NoWindow(
      "this system denies Chromium's sandbox a user namespace, as AppArmor does on Ubuntu 24.04",
      sandboxRemedy(command[0]!),
    );
  const lines = complaint.split(/\r?\n/).filter((line) => line.trim());
  // Warnings may come before the cause, and Chromium's own advice comes at the end of a long line.
  const reason = (lines.find((line) => line.includes('FATAL')) ?? lines[0])
    ?.replace(/^\[.*?\]\s*/, '')
    .replace(/\.$/, '');
  throw new NoWindow(`Electron stopped with ${clip(reason ?? signal ?? `exit code ${code}`, 1000)}`);
}
