import { once } from 'node:events';
import { join } from 'node:path';
import { answerJob, type FactsJob } from '../benches/facts/evaluate';
import type { Job as BenchJob } from '../benches/iwibench/queue/jobs';
import { SCORER_VERSION } from '../benches/iwibench/rules';
import { LATEST_ITEMS } from '../benches/iwibench/item-versions';
import { formatDuration } from '../common/text';
import { withModel } from '../harness/commands/context';
import type { CommonOptions } from '../harness/commands/options';
import { terminal } from '../harness/commands/terminal';
import type { JudgeChoice } from '../harness/llm/choose-judge';
import { Workspace } from '../harness/workspace/workspace';
import { chooseJudge } from '../benches/iwibench/judge/choose';
import { Link, ownName } from '../harness/queue/link';
import { type Machine, perform, sweepScratch } from '../benches/iwibench/queue/perform';
import { failureOf, type Job, type Result } from '../harness/queue/result';
import { stampOf } from '../harness/queue/stamp';
import { startWorker } from '../harness/queue/worker';

interface Options extends CommonOptions, JudgeChoice {
  queue: string;
  concurrency: number;
  lease: number;
  editorUrl?: string;
  keyEnv?: string;
}

/** A failure is a result too. Only a cancelled job has none. */
async function resultOf(job: Job, input: Buffer | null, machine: Machine, signal: AbortSignal): Promise<Result> {
  const { name: worker, model, inference, scratch: workspace } = machine;
  try {
    if (job.kind === 'facts')
      return { worker, value: await answerJob({ model, inference, workspace }, job as FactsJob, { signal }) };
    return { worker, ...(await perform(job as BenchJob, input, machine, signal)) };
  } catch (error) {
    signal.throwIfAborted();
    return { worker, failure: failureOf(error) };
  }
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
      perform: (job, input, signal) => resultOf(job, input, machine, signal),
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
    terminal.result(
      options.json,
      { worker: machine.name, ...stamp, scorer: `${SCORER_VERSION} on items ${LATEST_ITEMS}`, ...totals },
      () => [`${totals.finished} finished, ${totals.failed} failed, ${totals.dropped} left to others.`],
    );
  }).finally(() => link.close());
  // During an outage, BullMQ's own connection would go on trying.
  process.stdout.write('', () => process.exit());
}
