// A remote model's attempts at WSPBench tasks. Each is a file that is rewritten after every turn, so a run resumes at the turn.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isAbort, messageOf, UserError } from '../../common/errors';
import { writeJson } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { parseJson, parseWith } from '../../common/parse';
import { Slots, type Work } from '../../common/work';
import { bodyOf, DIALECTS, type Remote, send } from '../../llm/remote';
import { SpendLimit } from '../../llm/spend';
import { ProviderError } from '../../llm/transport';
import type { Usage } from '../../llm/usage';
import { addTurn, type AttemptRecord, attemptSchema, newRecord, restore } from '../../suites/wspbench/access/record';
import { TOOLS } from '../../suites/wspbench/access/tools';
import { promptOf, type Viewed } from '../../suites/wspbench/prompt';
import type { Condition } from '../../suites/wspbench/task';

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

export const solverLabel = ({ sampling: { model, effort } }: Remote): string =>
  effort ? `${model} (${effort})` : model;

export function nextRequest(
  remote: Remote,
  { viewed, condition }: Job,
  turns: AttemptRecord['turns'],
  outputTokens: number,
) {
  const dialect = DIALECTS[remote.endpoint.api];
  const history = turns.flatMap(({ items = [], calls, result }) => [
    ...items,
    dialect.toolResult(calls[0]!.id, result!),
  ]);
  const sampling = { ...remote.sampling, max_output_tokens: Math.min(outputTokens, remote.sampling.max_output_tokens) };
  const body = {
    ...bodyOf({ ...remote, sampling }, [...promptOf(viewed, condition).messages, ...history], TOOLS[condition]),
    ...(condition !== 'A' && { parallel_tool_calls: false }),
  };
  // Weights are nearly all digits and commas, which some tokenizers take one at a time.
  const worst: Usage = {
    input_tokens: Buffer.byteLength(JSON.stringify(body)),
    cached_input_tokens: 0,
    output_tokens: sampling.max_output_tokens,
    reasoning_tokens: null,
  };
  return { body, worst };
}

async function recordOf({ viewed, condition, attempt }: Job, { remote, folder }: Solving) {
  const fresh = {
    ...newRecord(viewed, solverLabel(remote), condition, attempt),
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
  const earlier = records.flatMap(({ turns }) => turns.map(({ usage }) => usage ?? null));
  const spend = maxSpend === undefined ? undefined : new SpendLimit(maxSpend, remote.prices!, earlier);
  let [failures, obstacle]: [number, unknown] = [0, undefined];

  const solve = async (job: Job, record: AttemptRecord, path: string): Promise<void> => {
    const attempt = restore(record, job.viewed);
    while (!attempt.outcome && obstacle === undefined) {
      signal?.throwIfAborted();
      const { body, worst } = nextRequest(
        remote,
        job,
        record.turns,
        attempt.limits.output_tokens - attempt.counters.output_tokens,
      );
      // Time spent on retries is the provider's, and is not charged to the solver.
      let since = performance.now();
      const onRetry = (_: string, wait: number): void => void (since = performance.now() + wait);
      const ask = () => (
        (since = performance.now()),
        send(remote.endpoint, body, record.turns.length + 1, { ...remote.transport, signal, onRetry })
      );
      const reply = await (spend ? spend.within(worst, ask) : ask());
      addTurn(record, attempt, { ...reply, seconds: Math.max(0, performance.now() - since) / 1000 });
      await writeJson(path, record);
      failures = 0;
    }
  };

  const slots = new Slots(solving.concurrency);
  const report = (): void =>
    onProgress?.({
      label: 'Attempts',
      done: records.filter(({ outcome }) => outcome).length,
      total: records.length,
      unit: 'items',
    });
  await Promise.all(
    files.map(({ job, record, path }) =>
      slots.run(async () => {
        try {
          if (!record.outcome) await solve(job, record, path);
        } catch (error) {
          if (!(error instanceof ProviderError) || ++failures >= MAX_FAILURES) obstacle ??= error;
          if (error instanceof ProviderError && !isAbort(error))
            await writeJson(path, Object.assign(record, { failure: messageOf(error) }));
        }
        report();
      }),
    ),
  );
  return { records, obstacle };
}
