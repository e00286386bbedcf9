import { withModel } from '../../../harness/commands/context';
import { terminal } from '../../../harness/commands/terminal';
import type { Workspace } from '../../../harness/workspace/workspace';
import type { Target } from '../../../infer/processes/target';
import type { OpenModel } from '../../../model/open';
import type { Queued } from './queued';

export interface OpenQueue {
  workersFor(model: OpenModel, workspace: Workspace): Queued;
  close(): void;
}

/** Nothing without `--queue`: jobs then run in this process, and the queue's libraries are never loaded. */
export async function openQueue(url: string | undefined): Promise<OpenQueue | undefined> {
  if (!url) return undefined;
  const [{ Link }, { Queued }] = await Promise.all([import('../../../harness/queue/link'), import('./queued')]);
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

/** Like `withModel`, for a command that takes `--queue`. */
export async function withModelOrWorkers(
  options: Parameters<typeof withModel>[0],
  job: (model: OpenModel, target: Target, workersFor?: OpenQueue['workersFor']) => Promise<void>,
): Promise<void> {
  const queue = await openQueue(options.queue);
  try {
    // The workers may have a model that this machine has no room for.
    await withModel(options, (model, target) => job(model, target, queue?.workersFor), { runs: !queue });
  } finally {
    queue?.close();
  }
}
