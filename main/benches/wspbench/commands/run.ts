import { join, resolve } from 'node:path';
import { UserError } from '../../../common/errors';
import { writeAtomic, writeJson } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { formatDollars, plural } from '../../../common/text';
import { interruptible } from '../../../harness/commands/context';
import { terminal } from '../../../harness/commands/terminal';
import { chooseRemote, type RemoteChoice } from '../../../harness/llm/choose';
import { describeTerms } from '../../../harness/llm/served';
import { mostCostOf } from '../../../harness/llm/usage';
import { endCommand } from '../../../harness/resumable/ending';
import { readSettings } from '../../../harness/workspace/settings';
import { Workspace } from '../../../harness/workspace/workspace';
import type { WeightView } from '../prompt';
import { circuitCsv, circuitReport } from '../report';
import { type PlannedAttempt, nextRequest, solveAll, solverLabel } from '../solver/solve';
import { type Condition, LIMITS } from '../task';
import { describeReport } from './report';
import { type TaskFlags, tasksOf, viewOf } from './tasks';

interface Options extends TaskFlags, RemoteChoice<'solver'> {
  condition?: Condition[];
  view: WeightView;
  attempts: number;
  concurrency: number;
  out?: string;
  dryRun?: boolean;
}

async function attemptsOf(options: Options): Promise<PlannedAttempt[]> {
  const { tasks, problems } = await tasksOf(options);
  for (const problem of problems) terminal.note(`warning: ${problem}`);
  const attempts: PlannedAttempt[] = [];
  for (const task of tasks) {
    const viewed = await viewOf(task, options.view, options);
    for (const condition of task.question.conditions.filter((one) => options.condition?.includes(one) ?? true)) {
      if (condition === 'C' && !task.split)
        terminal.note(`warning: ${task.source} has no evaluation.npz, so condition C is left out.`);
      else for (let attempt = 1; attempt <= options.attempts; attempt++) attempts.push({ viewed, condition, attempt });
    }
  }
  if (attempts.length === 0)
    throw new UserError('None of these tasks is played under those conditions. Leave out --condition.');
  return attempts;
}

export async function run(options: Options): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const choice = { maxOutputTokens: LIMITS.output_tokens, timeout: LIMITS.wall_seconds, ...options };
  const remote = chooseRemote('solver', choice, await readSettings(workspace), { sends: !options.dryRun });
  const attempts = await attemptsOf(options);
  const name = `${solverLabel(remote.sampling)
    .replace(/[^\w.-]+/g, '-')
    .slice(
      0,
      60,
    )}-${jsonDigest([remote.sampling, remote.endpoint.url, remote.endpoint.api]).slice(0, 8)}${options.view === 'full' ? '' : `-${options.view}`}`;
  if (options.dryRun) {
    const { body, cap } = remote.preview(nextRequest(remote, attempts[0]!, LIMITS.output_tokens));
    const bytes = Buffer.byteLength(JSON.stringify(body));
    // Weights are nearly all digits and commas, which some tokenizers take one at a time.
    const most = remote.prices && mostCostOf(bytes, cap!, remote.prices);
    return terminal.result(
      options.json,
      { attempts: attempts.length, request: body, first_request_most_usd: most },
      () => [
        `${plural(attempts.length, 'attempt')}. The first request has ${plural(bytes, 'byte')}${most === null ? '' : `, and costs at most ${formatDollars(most)}`}. Nothing was sent, and --json shows it.`,
      ],
    );
  }

  const folder = options.out === undefined ? await workspace.writable('circuits', name) : resolve(options.out);
  await interruptible(async (work) => {
    const { records, obstacle } = await solveAll(attempts, { ...options, ...work, remote, folder });
    const report = circuitReport(records);
    await writeJson(join(folder, 'report.json'), report);
    await writeAtomic(join(folder, 'results.csv'), circuitCsv(report));
    const complete = records.every(({ outcome }) => outcome);
    const lines = () => [...describeReport(report), ...describeTerms(report), folder];
    await endCommand(
      { obstacle, signal: work.signal },
      (stopped) => terminal.result(options.json, { ...report, complete, stopped, folder }, lines),
      'Run it again to finish the attempts that are left.',
    );
  });
}
