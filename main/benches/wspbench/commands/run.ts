import { join, resolve } from 'node:path';
import { isAbort, messageOf, UserError } from '../../../common/errors';
import { writeAtomic, writeJson } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { formatDollars, plural } from '../../../common/text';
import { interruptible } from '../../../harness/commands/context';
import { type RemoteFlags, requirePrices } from '../../../harness/commands/remote-options';
import { terminal } from '../../../harness/commands/terminal';
import { chooseRemote } from '../../../harness/llm/choose';
import { describeTerms } from '../../../harness/llm/served';
import { SpendLimitReached } from '../../../harness/llm/spend';
import { mostCostOf } from '../../../harness/llm/usage';
import { readSettings } from '../../../harness/workspace/settings';
import { Workspace } from '../../../harness/workspace/workspace';
import type { WeightView } from '../prompt';
import { circuitCsv, circuitReport } from '../report';
import { type Job, nextRequest, solveAll, solverLabel } from '../solver/solve';
import { type Condition, LIMITS } from '../task';
import { describeReport } from './report';
import { type TaskFlags, tasksOf, viewOf } from './tasks';

interface Options extends TaskFlags, RemoteFlags {
  solver: string;
  solverUrl?: string;
  solverApi?: 'chat' | 'responses';
  condition?: Condition[];
  view: WeightView;
  attempts: number;
  concurrency: number;
  maxSpend?: number;
  out?: string;
  dryRun?: boolean;
}

async function jobsOf(options: Options): Promise<Job[]> {
  const { tasks, problems } = await tasksOf(options);
  for (const problem of problems) terminal.note(`warning: ${problem}`);
  const jobs: Job[] = [];
  for (const task of tasks) {
    const viewed = await viewOf(task, options.view, options);
    for (const condition of task.question.conditions.filter((one) => options.condition?.includes(one) ?? true)) {
      if (condition === 'C' && !task.split)
        terminal.note(`warning: ${task.source} has no evaluation.npz, so condition C is left out.`);
      else for (let attempt = 1; attempt <= options.attempts; attempt++) jobs.push({ viewed, condition, attempt });
    }
  }
  if (jobs.length === 0)
    throw new UserError('None of these tasks is played under those conditions. Leave out --condition.');
  return jobs;
}

export async function run(options: Options): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const choice = {
    maxOutputTokens: LIMITS.output_tokens,
    timeout: LIMITS.wall_seconds,
    ...options,
    editor: options.solver,
    editorUrl: options.solverUrl,
    editorApi: options.solverApi,
  };
  const remote = chooseRemote(choice, await readSettings(workspace), { sends: !options.dryRun, role: 'solver' });
  requirePrices(options.maxSpend, remote.prices);
  const jobs = await jobsOf(options);
  const name = `${solverLabel(remote.sampling)
    .replace(/[^\w.-]+/g, '-')
    .slice(
      0,
      60,
    )}-${jsonDigest([remote.sampling, remote.endpoint.url, remote.endpoint.api]).slice(0, 8)}${options.view === 'full' ? '' : `-${options.view}`}`;
  if (options.dryRun) {
    const { body, cap } = remote.preview(nextRequest(remote, jobs[0]!, LIMITS.output_tokens));
    const bytes = Buffer.byteLength(JSON.stringify(body));
    // Weights are nearly all digits and commas, which some tokenizers take one at a time.
    const most = remote.prices && mostCostOf(bytes, cap!, remote.prices);
    return terminal.result(options.json, { attempts: jobs.length, request: body, first_request_most_usd: most }, () => [
      `${plural(jobs.length, 'attempt')}. The first request has ${plural(bytes, 'byte')}${most === null ? '' : `, and costs at most ${formatDollars(most)}`}. Nothing was sent, and --json shows it.`,
    ]);
  }

  const folder = options.out === undefined ? await workspace.writable('circuits', name) : resolve(options.out);
  await interruptible(async (work) => {
    const { records, obstacle } = await solveAll(jobs, { ...options, ...work, remote, folder });
    const report = circuitReport(records);
    await writeJson(join(folder, 'report.json'), report);
    await writeAtomic(join(folder, 'results.csv'), circuitCsv(report));
    const complete = records.every(({ outcome }) => outcome);
    const stopped = obstacle === undefined ? null : isAbort(obstacle) ? 'It was interrupted.' : messageOf(obstacle);
    terminal.result(options.json, { ...report, complete, stopped, folder }, () => [
      ...describeReport(report),
      ...describeTerms(report),
      folder,
    ]);
    await new Promise((done) => process.stdout.write('', done));
    if (obstacle instanceof SpendLimitReached) return terminal.note(obstacle.message);
    if (isAbort(obstacle)) return terminal.note(`${stopped} Run it again to go on.`);
    if (obstacle !== undefined) throw obstacle;
    if (!complete) throw new UserError(`${report.failures[0]} Run it again to finish the attempts that are left.`);
  });
}
