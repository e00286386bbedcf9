// A remote model's attempts at WSPBench tasks. Each is a file that is rewritten after every turn, so a run resumes at the turn.
import { basename, dirname, join } from 'node:path';
import { jsonDigest } from '../../../common/hash';
import { isRecord } from '../../../common/parse';
import type { Work } from '../../../common/work';
import type { Request } from '../../../harness/llm/dialect';
import { ProviderError } from '../../../harness/llm/failure';
import type { Remote } from '../../../harness/llm/remote';
import { asServed, type Served } from '../../../harness/llm/served';
import type { SpendLimit } from '../../../harness/llm/spend';
import { type Conversation, runToolLoop } from '../../../harness/llm/tool-loop';
import type { Usage } from '../../../harness/llm/usage';
import { ResumableJob } from '../../../harness/resumable/job';
import { readJobRecord, requireSameSettings, type SaveRecord, withJobRecord } from '../../../harness/resumable/record';
import { addTurn, type AttemptRecord, attemptSchema, newRecord, restore } from '../access/record';
import { TOOLS } from '../access/tools';
import { promptOf, type Viewed } from '../prompt';
import type { Condition } from '../task';
import { type Account, accountOf } from './account';

export interface PlannedAttempt {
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
  { viewed, condition }: PlannedAttempt,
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

async function recordOf({ viewed, condition, attempt }: PlannedAttempt, { remote, folder }: Solving) {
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
  const record = await readJobRecord(path, attemptSchema);
  if (!record) return { path, record: fresh as AttemptRecord };
  requireSameSettings(folder, isRecord(record.sampling) ? record.sampling : {}, fresh.sampling);
  return { path, record: { ...record, prices: remote.prices ?? record.prices } };
}

async function solve(
  planned: PlannedAttempt,
  record: AttemptRecord,
  save: SaveRecord,
  { remote, signal, spend }: Solving & { spend: SpendLimit | undefined },
): Promise<void> {
  const [attempt, account] = [restore(record, planned.viewed), accountOf(record)];
  if (remote.prices) account.cache_write_price = remote.prices.cache_write;
  // An attempt without an account began in the API that was asked for.
  if (account.served.length === 0 && record.turns.length > 0)
    account.served.push({ api: remote.endpoint.api, dropped: [], reasoned: true });
  record.account = account;
  function pay(usage: Usage | null, served: Served): void {
    account.requests.push(usage);
    account.served.push(served);
    const terms = termsOf(remote, account.served);
    [account.dropped_parameters, account.ignored_parameters] = [terms.dropped_parameters, terms.ignored_parameters];
    record.solver = solverLabel(terms);
  }
  const conversation: Conversation<unknown> = {
    // Weights are nearly all digits and commas, which some tokenizers take one at a time.
    leastBytesAToken: 1,
    settle: async () => attempt.outcome,
    next() {
      const left = attempt.limits.output_tokens - attempt.counters.output_tokens;
      const request = nextRequest(remote, planned, left, record.turns, account.served);
      return { ...request, capIsBudget: request.sampling!.max_output_tokens === left };
    },
    // Only the try that was answered is charged to the solver, in time and in tokens.
    add({ served, ...reply }) {
      pay(reply.usage, served);
      account.failure = undefined;
      addTurn(record, attempt, reply);
      return save(record);
    },
    onDiscard: (usage, _, served) => (pay(usage, served), save(record)),
  };
  await runToolLoop(remote, conversation, { signal, spend }).catch(async (error: unknown) => {
    if (!(error instanceof ProviderError)) throw error;
    [record.failure, account.failure] = [error.message, error.kind];
    await save(record);
    throw error;
  });
}

/** The record of every attempt, finished or not, and the gravest reason why one is unfinished. */
export async function solveAll(
  attempts: readonly PlannedAttempt[],
  solving: Solving,
): Promise<{ records: AttemptRecord[]; obstacle: unknown }> {
  const files = [];
  for (const planned of attempts) files.push({ planned, ...(await recordOf(planned, solving)) });
  const paidBefore = files.flatMap(({ record }) => accountOf(record).requests);
  const job = new ResumableJob({ ...solving, prices: solving.remote.prices, paidBefore }, solving);
  await job.run({
    items: files,
    isDone: ({ record }) => record.outcome !== undefined,
    label: () => 'Attempts',
    perform(batch) {
      const file = batch[0]!;
      const lock = { path: join(dirname(file.path), `.${basename(file.path)}.lock`), signal: solving.signal };
      return withJobRecord(file.path, lock, async (save) => {
        // Another command may have played it meanwhile.
        file.record = (await recordOf(file.planned, solving)).record;
        if (!file.record.outcome) await solve(file.planned, file.record, save, { ...solving, spend: job.spend });
      });
    },
  });
  return { records: files.map(({ record }) => record), obstacle: job.obstacle };
}
