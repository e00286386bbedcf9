// A run over a file's records. Each outcome is stored as it comes, so a run that was stopped resumes.
import { z } from 'zod';
import { checkFact } from '../../analysis/solve/fact';
import { MAX_FACTS } from '../../analysis/solve/facts';
import { factOf } from '../../analysis/solve/records';
import { SOLVER_VERSION } from '../../analysis/solve/solver';
import { TEACH_LIMITS } from '../../analysis/solve/teach';
import { within } from '../../analysis/trace/pairs';
import { UserError } from '../../common/errors';
import { jsonDigest } from '../../common/hash';
import { VERSION } from '../../common/package';
import { formatCount, plural } from '../../common/text';
import type { Work } from '../../common/work';
import { runtimeInfo } from '../../compute/runtime';
import type { DamageReport, Subject } from '../../harness/damage/run';
import { ResumableJob } from '../../harness/resumable/job';
import { BY_ID, Store, type StoreKey } from '../../harness/resumable/store';
import { PristineAnswers } from '../../harness/workspace/pristine-answers';
import { answerJob, type FactsAnswer, type FactsJob, outcomeSchema } from './evaluate';
import { askedAs, type FactRecord } from './records';
import { type Method, newTokens, READ_EVERY, SCORER } from './settings';
import { type Scored, summariseDrift, summariseSide } from './summary';

/** So many jobs wait in the queue at once, for as many workers. */
const QUEUED = 64;

export interface RunSettings {
  method: Method;
  raw: boolean;
  together: boolean;
}

/** Has a worker do a job. The same id finds a job that went on while this command was stopped. */
export type Send = (id: string, job: FactsJob, work: Work) => Promise<FactsAnswer>;

export type FactsReport = Awaited<ReturnType<typeof runFacts>>['summary'];

function check(
  { model }: Subject,
  { method, raw, together }: RunSettings,
  records: readonly (FactRecord & { place: string })[],
): void {
  const most = method === 'teach' ? TEACH_LIMITS.examples : MAX_FACTS;
  if (together && method !== 'none' && records.length > most)
    throw new UserError(
      `There are ${formatCount(records.length)} records, and ${method} takes ${formatCount(most)} together. Add --limit ${most}.`,
    );
  for (const record of records)
    within(record, () => checkFact(model, factOf(askedAs(record.prompt, raw), record.subject, record.to)));
}

/** `obstacle` is why the run is unfinished, if it is. The summary is then of the records that are done. */
export async function runFacts(
  on: Subject,
  settings: RunSettings,
  placed: readonly (FactRecord & { place: string })[],
  work: Work,
  send?: Send,
) {
  check(on, settings, placed);
  const [{ model, workspace }, { method, raw }] = [on, settings];
  const records = placed.map(({ place: _, ...record }) => record);
  const together = settings.together && method !== 'none' ? records : undefined;
  const items = records.map((record, i) => ({ ...record, isRead: i % READ_EVERY === 0 }));
  // A worker's processor may give other answers than this machine's.
  const name = jsonDigest([
    new PristineAnswers(workspace, model).folder,
    send !== undefined,
    SCORER,
    SOLVER_VERSION,
    method,
    raw,
    together,
  ]).slice(0, 32);
  const store = await Store.open(await workspace.writable('cache', 'facts', `${name}.jsonl`), BY_ID);
  const keyOf = (what: unknown): StoreKey => ({ id: jsonDigest(what).slice(0, 32), remote: false });
  const outcomeOf = (item: (typeof items)[number]) => store.get(keyOf(item), outcomeSchema)?.value;
  const reportOf = (edited: FactRecord[]) =>
    store.get(keyOf(edited), z.looseObject({}))?.value as DamageReport | undefined;

  let edited = 0;
  const onRecord = (): void => void edited++;

  async function perform(part: Pick<FactsJob, 'records' | 'together' | 'withReport'>): Promise<void> {
    const job: FactsJob = { kind: 'facts', method, raw, ...part };
    const { outcomes, report } = await (send?.(`facts-${jsonDigest([name, job]).slice(0, 32)}`, job, work) ??
      answerJob(on, job, { ...work, onRecord }));
    for (const [i, value] of outcomes.entries()) await store.add(keyOf(job.records[i]), { value });
    if (report) await store.add(keyOf(job.together), { value: report });
  }

  // Solving them together says for itself how far it is.
  if (together && !send && !items.every(outcomeOf)) await perform({ records: [], together });
  const job = new ResumableJob({ concurrency: send ? QUEUED : 1 }, work);
  // Only the worker that solved a shared patch has it.
  const size = send && together ? items.length : READ_EVERY;
  await job.run({
    items,
    isDone: (item) => outcomeOf(item) !== undefined,
    batchesOf: (left) =>
      Array.from({ length: Math.ceil(left.length / size) }, (_, i) => left.slice(i * size, (i + 1) * size)),
    label: () => `Scoring the records${edited > 0 ? `, with ${plural(edited, 'edit')} made` : ''}`,
    perform: (batch) => perform({ records: batch, together, withReport: send !== undefined && together !== undefined }),
  });
  const scored = items.flatMap((item, i): Scored[] => {
    const outcome = outcomeOf(item);
    return outcome ? [{ ...outcome, record: records[i]! }] : [];
  });
  const [worst] = scored.filter(({ drift }) => drift !== undefined).toSorted((a, b) => b.drift! - a.drift!);
  const examined = together ?? (worst && [worst.record]);
  if (examined && job.obstacle === undefined && !reportOf(examined))
    await job.attempt(() => perform({ records: [], together: examined, withReport: true }));
  if (scored.length === 0) job.throwIfBroken();

  const summary = {
    format: 'intraweight.facts.v1',
    mode: 'sandbox',
    method,
    together: together !== undefined,
    form: raw ? 'plain' : 'chat',
    scoring: [...new Set(records.map(({ scoring }) => scoring))].join(' and '),
    max_new_tokens: newTokens(raw),
    model_id: model.identity.model_id,
    revision: model.identity.revision,
    provider: send ? 'workers' : runtimeInfo(model.execution).provider,
    scorer: SCORER,
    solver: SOLVER_VERSION,
    intraweight: VERSION,
    records: scored.length,
    planned: records.length,
    base: summariseSide(scored, 'base'),
    edited: summariseSide(scored, 'edited'),
    drift: summariseDrift(scored),
    /** Of the shared patch, or else of the single edit that drifted most. */
    damage: (examined && reportOf(examined)) ?? null,
    damage_of: together ? null : (worst?.record.prompt ?? null),
  };
  return { summary, scored, obstacle: job.obstacle };
}
