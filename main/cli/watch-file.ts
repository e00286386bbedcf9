// MCP clients hide a server's log, so the way into its workbench is also a file that only its owner can read.
import { rmSync } from 'node:fs';
import { writeAtomic } from '../common/files';
import type { Workspace } from '../harness/workspace/workspace';
import type { Access } from '../server/access';
import type { Server } from '../server/server';

/** Its link is replaced after each login, and the file goes when the process ends. */
export async function offerWatchFile(workspace: Workspace, access: Access, server: Server): Promise<string> {
  const name = `watch-${new URL(server.url).port}.html`;
  const path = await workspace.writable(name);
  const write = (): Promise<void> => {
    const link = server.loginUrl();
    const page = `<!doctype html><title>Intraweight</title><meta http-equiv="refresh" content="0;url=${link}">\n<a href="${link}">Open the workbench</a>\n`;
    return writeAtomic(path, page, 0o600);
  };
  await write();
  access.renewal = `Open ${name}, in the workspace,`;
  access.onLogin = () => void write().catch(() => undefined);
  process.once('exit', () => rmSync(path, { force: true }));
  return path;
}
