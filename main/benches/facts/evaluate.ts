// Edits some records and measures them, here or on a worker. Every edit is made by a script, as a user would make it.
import { z } from 'zod';
import { callText } from '../../analysis/solve/statement';
import type { Work } from '../../common/work';
import { type DamageReport, damageReport, readDamage, type Subject } from '../../harness/damage/run';
import type { Patch } from '../../patch/patch-file';
import { runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';
import { Workload } from '../../script/workload';
import { factOf } from '../../analysis/solve/records';
import { measureSides, sideSchema } from './measure';
import { askedAs, type FactRecord } from './records';
import { type Method, READ_EVERY } from './settings';

export const outcomeSchema = z.object({
  base: sideSchema,
  edited: sideSchema,
  /** Of this record's own patch, where that was read. */
  drift: z.number().optional(),
});

export type Outcome = z.output<typeof outcomeSchema>;

export interface FactsJob {
  kind: 'facts';
  method: Method;
  raw: boolean;
  /** To measure. */
  records: (FactRecord & { isRead: boolean })[];
  /** The records of one patch, which serves for all that are measured. Without it, each has its own. */
  together?: FactRecord[];
  /** Also give the whole damage report of that patch. */
  withReport?: boolean;
}

export interface FactsAnswer {
  outcomes: Outcome[];
  report?: DamageReport;
}

export function scriptFor(method: Method, raw: boolean, records: readonly FactRecord[]): string {
  const facts = records.map(({ prompt, subject, to }) => factOf(askedAs(prompt, raw), subject, to));
  if (method === 'none') return '';
  if (method === 'rome') return facts.map((fact) => `${callText.fact(fact)}\n`).join('');
  return `${method === 'memit' ? callText.facts(facts) : callText.teach(facts.map(({ prompt, to }) => ({ prompt, answer: to })))}\n`;
}

async function patchOf({ model, inference }: Subject, script: string, { signal, onProgress }: Work): Promise<Patch> {
  const sandbox = new Sandbox(model, inference, { signal, workload: new Workload({ onProgress }) });
  await runScript(script, sandbox, { signal, limits: { modelTokens: Infinity, arithmetic: Infinity } });
  return sandbox.patch;
}

/** The last patch of many records, since each batch of a run asks for it. */
let latest: { on: Subject['model']; script: string; patch: Patch } | undefined;

export async function answerJob(
  on: Subject,
  { method, raw, records, together, withReport }: FactsJob,
  work: Work & { onRecord?(): void },
): Promise<FactsAnswer> {
  const script = together && scriptFor(method, raw, together);
  if (script !== undefined && !(latest?.on === on.model && latest.script === script))
    latest = { on: on.model, script, patch: await patchOf(on, script, work) };
  const [shared, outcomes] = [together && latest!.patch, [] as Outcome[]];
  for (let first = 0; first < records.length; first += READ_EVERY) {
    const some = records.slice(first, first + READ_EVERY);
    const base = await measureSides(on, null, some, raw, work);
    if (method === 'none' || shared) {
      const edited = method === 'none' ? base : await measureSides(on, shared!, some, raw, work);
      outcomes.push(...base.map((side, i) => ({ base: side, edited: edited[i]! })));
      continue;
    }
    for (const [i, record] of some.entries()) {
      const patch = await patchOf(on, scriptFor(method, raw, [record]), { signal: work.signal });
      const [edited] = await measureSides(on, patch, [record], raw, work);
      work.onRecord?.();
      const drift = record.isRead ? (await readDamage(on, patch, { signal: work.signal })).drift : undefined;
      outcomes.push({ base: base[i]!, edited: edited!, drift });
    }
  }
  return { outcomes, report: withReport ? await damageReport(on, shared!, { script }, work) : undefined };
}
