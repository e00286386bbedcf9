import type { OpenModel } from '../engine/open';
import type { Queued } from '../queue/queued';
import type { Workspace } from '../workspace/workspace';
import { terminal } from './terminal';

export interface OpenQueue {
  workersFor(model: OpenModel, workspace: Workspace): Queued;
  close(): void;
}

/** Nothing without `--queue`: jobs then run in this process, and the queue's libraries are never loaded. */
export async function openQueue(url: string | undefined): Promise<OpenQueue | undefined> {
  if (!url) return undefined;
  const [{ Link }, { Queued }] = await Promise.all([import('../queue/link'), import('../queue/queued')]);
  const link = await Link.open(url, (text) => terminal.note(text));
  const made = new Map<string, Queued>();
  return {
    workersFor({ identity }, workspace) {
      const name = JSON.stringify(identity);
      if (!made.has(name)) made.set(name, new Queued(link, identity, workspace));
      return made.get(name)!;
    },
    close: () => link.close(),
  };
}
