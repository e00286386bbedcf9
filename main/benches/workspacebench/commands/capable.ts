import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import { writeJson } from '../../../common/files';
import { plural } from '../../../common/text';
import type { Work } from '../../../common/work';
import { interruptible } from '../../../harness/commands/context';
import { table, terminal } from '../../../harness/commands/terminal';
import type { Judge } from '../../../harness/llm/judge';
import { describeTerms } from '../../../harness/llm/served';
import { Workspace } from '../../../harness/workspace/workspace';
import type { Bank } from '../banks/bank';
import { type Gate, GATE_FILE, type GateSettings, previewGate, runGate } from '../gate/capable';
import type { Subject } from '../gate/subject';
import { gatePlace } from '../places';
import { figure } from '../../../harness/report/cells';
import { callerIn, type BankFlags, banksOf, finishRun, judgeOf, type SubjectFlags, usable, withSubject } from './flags';

export const USUAL_GATE = { draws: 10, temperature: 0.7, greedy: true } satisfies GateSettings;

interface Options extends BankFlags, SubjectFlags {
  draws: number;
  threshold?: number;
  greedy: boolean;
  out?: string;
}

export async function gateInto(
  folder: string,
  bank: Bank,
  settings: GateSettings,
  { subject, judge }: { subject: Subject; judge: Judge },
  work: Work,
) {
  const gate = await runGate({ bank, settings, subject, ...(await callerIn(folder, judge, work.signal)) }, work);
  const used = subject.responder.takeUsage?.();
  const [asking, grading] = [used ? used.estimated_cost_usd : 0, gate.aggregate.spend_usd];
  gate.aggregate.spend_usd = asking === null || grading === null ? null : asking + grading;
  const path = join(folder, GATE_FILE);
  await writeJson(path, gate);
  return { ...gate, path };
}

function describe(gates: readonly (Gate & { path: string })[]): string[] {
  const rows = gates.map(({ family, threshold, aggregate, rows: all }) => [
    family,
    `${all.filter(({ passes_gate }) => passes_gate).length} of ${aggregate.n_items_decided}`,
    ...[aggregate.gate_rate, aggregate.mean_accuracy, aggregate.greedy_rate, aggregate.reference_rate, threshold].map(
      figure,
    ),
    String(aggregate.n_items - aggregate.n_items_decided),
  ]);
  return [
    ...table([
      ['Family', 'Passed', 'Gate rate', 'Accuracy', 'Greedy', "Bank's model", 'Threshold', 'Undecided'],
      ...rows,
    ]),
    '',
    `${gates[0]!.model.model_id}, ${plural(gates[0]!.draws, 'draw')} an item, graded by ${gates[0]!.judge_model ?? 'matching'}.`,
    ...describeTerms(gates[0]!.model),
    ...gates.flatMap(({ family, partial }) => (partial ? `${family} is gated in part. ${partial}` : [])),
    ...gates.flatMap(({ family, failure }) =>
      failure ? `Some calls for ${family} failed; run it again to retry them. The last: ${failure}` : [],
    ),
    ...gates.map(({ path }) => path),
  ];
}

export async function run(options: Options): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const judge = await judgeOf(workspace, options);
  const banks = await banksOf(
    options,
    (family) => Boolean(family.gate) && usable(family, ['asked', 'outcome'].includes(family.gate!.question), judge),
  );
  const { draws, threshold, greedy, items, limit, temperature = USUAL_GATE.temperature } = options;
  const settings = { draws, threshold, greedy, items, limit, temperature: temperature === 'none' ? null : temperature };

  await withSubject(workspace, options, async (subject) => {
    const folderOf = (bank: Bank): string =>
      options.out === undefined
        ? workspace.path(...gatePlace(subject.responder.identity, bank))
        : join(options.out, bank.family.name);
    if (options.dryRun) {
      const previews = await Promise.all(
        banks.map(async (bank) => previewGate({ bank, settings, subject, ...(await callerIn(folderOf(bank), judge)) })),
      );
      return terminal.result(options.json, previews, () =>
        previews.flatMap(({ family, question, golds, grading, calls, most_grading_calls }) =>
          `${family}: ${plural(calls, 'answer')} to get, and at most ${plural(most_grading_calls, 'call')} to the judge.\n\nThe first question (right: ${golds.join(', ')}):\n${question}\n\nGrading:\n${grading}\n`.split(
            '\n',
          ),
        ),
      );
    }
    if (options.out === undefined) await workspace.writable();
    const gates: (Gate & { path: string })[] = [];
    await interruptible(async (work) => {
      for (const bank of banks) gates.push(await gateInto(folderOf(bank), bank, settings, { subject, judge }, work));
    });
    terminal.result(options.json, gates, () => describe(gates));
    await finishRun(judge);
    if (gates.every(({ aggregate }) => aggregate.n_items_decided === 0))
      throw new UserError(`No item was decided. ${gates[0]!.failure}`);
  });
}
