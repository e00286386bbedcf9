// A remote model's attempts at WSPBench tasks. Each is a file that is rewritten after every turn, so a run resumes at the turn.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { UserError } from '../../../common/errors';
import { jsonDigest } from '../../../common/hash';
import { withLock } from '../../../common/lock';
import { parseJson, parseWith } from '../../../common/parse';
import { SoleFile } from '../../../common/sole-writer';
import type { Work } from '../../../common/work';
import type { Request } from '../../../harness/llm/dialect';
import { FailureStreak, ProviderError } from '../../../harness/llm/failure';
import type { Remote } from '../../../harness/llm/remote';
import { asServed, type Served } from '../../../harness/llm/served';
import { SpendLimit } from '../../../harness/llm/spend';
import type { Usage } from '../../../harness/llm/usage';
import { addTurn, type AttemptRecord, attemptSchema, newRecord, restore } from '../access/record';
import { TOOLS } from '../access/tools';
import { promptOf, type Viewed } from '../prompt';
import type { Condition } from '../task';
import { type Account, accountOf } from './account';

/** So many failures in a row mean that the server is at fault, and not the task. */
const MAX_FAILURES = 4;

export interface Job {
  viewed: Viewed;
  condition: Condition;
  attempt: number;
}

export interface Solving extends Work {
  remote: Remote;
  folder: string;
  concurrency: number;
  maxSpend?: number;
}

export const solverLabel = ({ model, effort }: { model: string; effort?: string | null }): string =>
  effort ? `${model} (${effort})` : model;

/** `outputTokens` is what is left of the task's limit. */
export function nextRequest(
  { sampling }: Remote,
  { viewed, condition }: Job,
  outputTokens: number,
  turns: AttemptRecord['turns'] = [],
  served: Account['served'] = [],
): Request {
  return {
    messages: promptOf(viewed, condition).messages,
    turns: turns.map((turn) => ({
      ...turn,
      served: served.at(-1)!,
      results: [{ id: turn.calls[0]!.id, content: turn.result! }],
    })),
    tools: TOOLS[condition],
    oneCallATurn: condition !== 'A',
    sampling: { max_output_tokens: Math.min(outputTokens, sampling.max_output_tokens ?? Infinity) },
  };
}

const termsOf = ({ sampling, endpoint }: Remote, served: Account['served']) =>
  asServed({ ...sampling, api: endpoint.api }, served);

async function recordOf({ viewed, condition, attempt }: Job, { remote, folder }: Solving) {
  const fresh = {
    ...newRecord(viewed, solverLabel(termsOf(remote, [remote.preview().served])), condition, attempt),
    prices: remote.prices,
    sampling: { ...remote.sampling, api: remote.endpoint.api },
  };
  const { source: _, ...task } = fresh.task;
  const path = join(
    folder,
    'attempts',
    `${task.family}-${jsonDigest([task, viewed.view]).slice(0, 12)}-${condition}${attempt}.json`,
  );
  if (!existsSync(path)) return { path, record: fresh as AttemptRecord };
  const record = parseWith(attemptSchema, parseJson(await readFile(path, 'utf8'), path), path);
  if (jsonDigest(record.sampling ?? null) === jsonDigest(fresh.sampling))
    return { path, record: { ...record, prices: remote.prices ?? record.prices } };
  throw new UserError(
    `${folder} holds attempts by ${record.solver} with other settings. Use those, or choose another --out.`,
  );
}

/** Every job's record, finished or not, and what stopped the run if anything did. */
export async function solveAll(
  jobs: readonly Job[],
  solving: Solving,
): Promise<{ records: AttemptRecord[]; obstacle?: unknown }> {
  const { remote, maxSpend, signal, onProgress } = solving;
  const files = [];
  for (const job of jobs) files.push({ job, ...(await recordOf(job, solving)) });
  const records = files.map(({ record }) => record);
  const earlier = records.flatMap((record) => accountOf(record).requests);
  const limit = maxSpend === undefined ? undefined : new SpendLimit(maxSpend, remote.prices!, earlier);
  const failures = new FailureStreak(
    MAX_FAILURES,
    records.some(({ turns }) => turns.length > 0),
  );
  let obstacle: unknown;

  const solve = async (job: Job, record: AttemptRecord, file: SoleFile): Promise<void> => {
    const [attempt, account] = [restore(record, job.viewed), accountOf(record)];
    if (remote.prices) account.cache_write_price = remote.prices.cache_write;
    // An attempt without an account began in the API that was asked for.
    if (account.served.length === 0 && record.turns.length > 0)
      account.served.push({ api: remote.endpoint.api, dropped: [], reasoned: true });
    const save = (): Promise<void> => file.save(record);
    function pay(usage: Usage | null, served: Served): void {
      account.requests.push(usage);
      account.served.push(served);
      const terms = termsOf(remote, account.served);
      [account.dropped_parameters, account.ignored_parameters] = [terms.dropped_parameters, terms.ignored_parameters];
      record.solver = solverLabel(terms);
    }
    record.account = account;
    while (!attempt.outcome && obstacle === undefined) {
      signal?.throwIfAborted();
      const left = attempt.limits.output_tokens - attempt.counters.output_tokens;
      const request = nextRequest(remote, job, left, record.turns, account.served);
      try {
        // Only the try that was answered is charged to the solver, in time and in tokens.
        const { served, ...reply } = await remote.ask(request, {
          signal,
          spend: limit && { limit },
          capIsBudget: request.sampling!.max_output_tokens === left,
          onDiscard: (usage, _, how) => (pay(usage, how), save()),
        });
        pay(reply.usage, served);
        account.failure = undefined;
        addTurn(record, attempt, reply);
        failures.succeeded();
      } catch (error) {
        if (!(error instanceof ProviderError)) throw error;
        [record.failure, account.failure] = [error.message, error.kind];
        const fatal = failures.failed(error);
        obstacle ??= fatal;
        return save();
      }
      await save();
    }
  };

  const slots = pLimit(solving.concurrency);
  const report = (): void =>
    onProgress?.({
      label: 'Attempts',
      done: records.filter(({ outcome }) => outcome).length,
      total: records.length,
      unit: 'items',
    });
  await Promise.all(
    files.map(({ job, path }, i) =>
      slots(async () => {
        try {
          if (!records[i]!.outcome && obstacle === undefined)
            await withLock(join(dirname(path), `.${basename(path)}.lock`), { signal }, async () => {
              // Another command may have played it meanwhile.
              const record = (records[i] = (await recordOf(job, solving)).record);
              if (!record.outcome) await solve(job, record, await SoleFile.open(path));
            });
        } catch (error) {
          obstacle ??= error;
        }
        report();
      }),
    ),
  );
  return { records, obstacle };
}
