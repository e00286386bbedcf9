import { once } from 'node:events';
import { join } from 'node:path';
import { formatDuration } from '../../../common/text';
import { withModel } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import { terminal } from '../../../harness/commands/terminal';
import type { JudgeChoice } from '../../../harness/llm/choose-judge';
import { Workspace } from '../../../harness/workspace/workspace';
import { chooseJudge } from '../judge/choose';
import { Link, ownName } from '../queue/link';
import { type Machine, perform, sweepScratch } from '../queue/perform';
import { stampOf } from '../queue/stamp';
import { startWorker } from '../queue/worker';

interface Options extends CommonOptions, JudgeChoice {
  queue: string;
  concurrency: number;
  lease: number;
  editorUrl?: string;
  keyEnv?: string;
}

export async function run({ queue, ...options }: Options): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const judge = await chooseJudge(workspace, options);
  const scratch = await Workspace.open(join(await workspace.writable(), 'worker'));
  const link = await Link.open(queue, (text) => terminal.note(text), { patient: true });
  const totals = { finished: 0, failed: 0, dropped: 0 };
  await withModel(options, async (model, inference) => {
    const machine: Machine = { name: ownName(), model, inference, workspace, scratch, editor: options, judge };
    const stamp = stampOf(model.identity);
    await sweepScratch(machine);
    // Windows has no SIGTERM. Its service managers send Ctrl-Break.
    const stopped = Promise.race(['SIGINT', 'SIGTERM', 'SIGBREAK'].map((signal) => once(process, signal)));
    const worker = await startWorker(link, {
      stamp,
      concurrency: options.concurrency,
      leaseMs: 1000 * options.lease,
      perform: (job, input, signal) => perform(job, input, machine, signal),
      onJob({ id, event, seconds, error }) {
        if (event !== 'started') totals[event]++;
        terminal.note(
          `${id} ${event}${event === 'started' ? '' : ` after ${formatDuration(seconds)}`}${error ? `: ${error}` : ''}`,
        );
      },
    });
    terminal.note(
      `${machine.name} is taking jobs for ${stamp.checkpoint} from ${link.address}. Ctrl-C hands them back and stops.`,
    );
    await stopped;
    await worker.stop();
    terminal.result(options.json, { worker: machine.name, ...stamp, ...totals }, () => [
      `${totals.finished} finished, ${totals.failed} failed, ${totals.dropped} left to others.`,
    ]);
  }).finally(() => link.close());
  // During an outage, BullMQ's own connection would go on trying.
  process.stdout.write('', () => process.exit());
}
