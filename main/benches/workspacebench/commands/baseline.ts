import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import type { Work } from '../../../common/work';
import { interruptible } from '../../../harness/commands/context';
import { table, terminal } from '../../../harness/commands/terminal';
import type { Judge } from '../../../harness/llm/judge';
import { Workspace } from '../../../harness/workspace/workspace';
import { selectItems } from '../banks/bank';
import { estimateFloor, type Floor } from '../floors/floor';
import { type Flooring, luckyFloor, nullFloors, promptOnlyFloor, saveFloor } from '../floors/measure';
import type { Subject } from '../gate/subject';
import { LENS_FOLDER } from '../places';
import { figure, range } from '../../../harness/report/cells';
import { soughtIn } from '../score/cases';
import { chooseScorer } from '../score/choose';
import { callerIn, banksOf, finishRun, judgeOf, type SubjectFlags, usable, withSubject } from './flags';
import { describeDryRuns } from './judge';
import { optionsFor, type ReadoutFlags, scoringOf, sourcesIn } from './sources';
import type { Variant } from './variants';

interface Options extends ReadoutFlags, SubjectFlags {
  readouts?: string;
  variant?: Variant[];
  draws: number;
  seed: number;
}

type Job = Flooring & { folder: string };

export const flooringOf = (scoring: Awaited<ReturnType<typeof scoringOf>>): Job => ({
  ...scoring,
  sought: scoring.lineup.sought,
  items: scoring.lineup.entries.filter(({ leftOut }) => !leftOut).map(({ item }) => item),
});

async function jobsOf(workspace: Workspace, options: Options, judge: Judge, { signal }: Work): Promise<Job[]> {
  const jobs: Job[] = [];
  if (options.readouts !== undefined) {
    for (const source of await sourcesIn(options.readouts, options, judge))
      jobs.push(flooringOf(await scoringOf(workspace, source, options, judge, signal)));
    return jobs;
  }
  if (options.variant?.includes('nulls'))
    throw new UserError('A null is measured on readouts. Name them with --readouts.');
  for (const bank of await banksOf(options, (family) =>
    usable(family, family.matching === 'none' && options.variant?.join() !== 'uniform', judge),
  )) {
    const folder = join(options.out ?? (await workspace.writable(LENS_FOLDER, 'floors')), bank.family.name);
    const { store, caller } = await callerIn(folder, judge, signal);
    const [sought, items] = [await soughtIn(bank, await optionsFor(bank, options)), selectItems(bank, options)];
    jobs.push({
      bank,
      folder,
      store,
      caller,
      sought,
      items,
      // Guessing needs none.
      get scorer() {
        return chooseScorer(bank.family, 'prose', options.scorer, caller);
      },
    });
  }
  return jobs;
}

async function floorsOf(job: Job, options: Options, subject: Subject | undefined, work: Work): Promise<Floor[]> {
  const { variant: named } = options;
  const floors = job.lineup && (named?.includes('nulls') ?? true) ? await nullFloors(job, work) : [];
  for (const variant of ['uniform', 'blind', 'described'] as const) {
    if (!(named?.includes(variant) ?? job.scorer.chooses)) continue;
    if (job.bank.family.options === undefined)
      terminal.note(`${job.bank.family.name} has no options, so no ${variant} guess.`);
    else floors.push(await luckyFloor(job, variant, options, work));
  }
  if (subject) floors.push(await promptOnlyFloor(job, subject, work));
  return floors;
}

export async function run(options: Options): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const judge = await judgeOf(workspace, options);
  await interruptible(async (work) => {
    const jobs = await jobsOf(workspace, options, judge, work);
    const measured: (Omit<Floor, 'rows' | 'items'> & ReturnType<typeof estimateFloor> & { path: string })[] = [];
    async function measure(subject?: Subject): Promise<void> {
      for (const job of jobs) {
        for (const floor of await floorsOf(job, options, subject, work)) {
          const { rows: _rows, items: _items, ...stamp } = floor;
          if (!options.dryRun)
            measured.push({
              ...stamp,
              ...estimateFloor(job.bank.family.metric, floor),
              path: await saveFloor(job.folder, floor),
            });
        }
      }
    }
    const model = jobs[0]!.lineup?.sidecar?.origin.model;
    const hubModel = model && model.model_id !== 'local' ? `${model.model_id}@${model.revision}` : undefined;
    if (options.dryRun || options.variant?.includes('prompt_only') === false) await measure();
    else await withSubject(workspace, { ...options, hubModel }, measure);

    const dry = jobs.flatMap(({ bank, caller }) => (caller ? { family: bank.family.name, ...caller.dry } : []));
    if (options.dryRun)
      return terminal.result(options.json, dry, () => [
        ...describeDryRuns(dry),
        'The calls of prompt_only are not counted.',
      ]);
    terminal.result(options.json, measured, () => [
      ...table([
        ['Family', 'Floor', 'Value', '95% interval', 'Items', 'Scorer'],
        ...measured.map(({ family, label, value, ci95, n, instrument }) => [
          family,
          label,
          figure(value),
          range(ci95),
          String(n),
          instrument,
        ]),
      ]),
      '',
      ...((options.items ?? options.limit)
        ? ['This was a pilot. A report shows it beside no score that has other items.']
        : []),
      ...jobs.map(({ folder }) => folder),
    ]);
  });
  await finishRun(judge);
}
