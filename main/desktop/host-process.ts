import { type ChildProcess, spawn } from 'node:child_process';
import { posix, win32 } from 'node:path';
import { entryPath } from '../common/package';

/** A host that dies this often within the window is not started again. */
const MAX_RESTARTS = 3;
const RESTART_WINDOW_MS = 60_000;

/** An installed app has its own, which scripts/after-pack.js puts there. Otherwise the launcher names the one it runs on. */
export function stockNode(env: NodeJS.ProcessEnv, resources: string | undefined, platform = process.platform): string {
  if (resources === undefined) return env.INTRAWEIGHT_NODE ?? 'node';
  return platform === 'win32' ? win32.join(resources, 'node', 'node.exe') : posix.join(resources, 'node', 'node');
}

export interface HostEvents {
  /** A one-time link to the page of a host that has just started. */
  onLink(link: string): void;
  onGaveUp(reason: string): void;
}

/**
 * Starts the host, restarts it if it dies, and ends it. It runs on stock Node, because Electron's allocator refuses
 * 2 GiB at once (electron/electron#44291). If the shell is killed, the host sees its channel close and ends, as do its children.
 */
export class HostProcess {
  private child: ChildProcess | undefined;
  private deaths: number[] = [];
  private stopped = false;

  constructor(
    private readonly node: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly events: HostEvents,
  ) {}

  get pid(): number | undefined {
    return this.child?.pid;
  }

  start(): void {
    const { env, events } = this;
    const flags = JSON.parse(env.INTRAWEIGHT_HOST_ARGUMENTS ?? '[]') as string[];
    const child = (this.child = spawn(this.node, [entryPath('cli'), 'shell-host', ...flags], {
      env,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      windowsHide: true,
    }));
    let lastWords = '';
    child.stderr!.on('data', (chunk: Buffer) => {
      process.stderr.write(chunk);
      lastWords = (lastWords + chunk.toString()).slice(-500);
    });
    child.on('message', ({ link }: { link: string }) => events.onLink(link));
    child.on('error', (error) => (lastWords = `Node could not be started: ${error.message}`));
    child.on('close', (code) => {
      if (this.stopped) return;
      this.deaths = [...this.deaths.filter((time) => Date.now() - time < RESTART_WINDOW_MS), Date.now()];
      // Exit 2 is the user's mistake, and would only repeat.
      if (code === 2 || this.deaths.length > MAX_RESTARTS)
        events.onGaveUp(lastWords.trim() || 'The host keeps stopping.');
      else this.start();
    });
  }

  stop(): void {
    this.stopped = true;
    if (this.child?.connected) this.child.disconnect();
  }
}
