// Measures floors, and stamps each with what it was measured with.
import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import { writeJson } from '../../../common/files';
import type { Work } from '../../../common/work';
import type { JudgeCaller } from '../../../harness/llm/judge';
import type { Store } from '../../../harness/resumable/store';
import type { Bank, Item } from '../banks/bank';
import type { Subject } from '../gate/subject';
import { CHOICE_VERSION } from '../judge/scorers';
import { modelLabel } from '../places';
import type { Lineup } from '../score/cases';
import { NULL_LABELS } from '../score/nulls';
import { measureNull } from '../score/score';
import type { Scorer, Sought } from '../score/scorer';
import { type Floor, floorFile } from './floor';
import { guessAll, type Guessing } from './lucky';
import { promptOnly } from './prompt-only';

export interface Flooring {
  bank: Bank;
  sought: ReadonlyMap<string, Sought>;
  items: readonly Item[];
  scorer: Scorer;
  store: Store;
  caller: JudgeCaller | undefined;
  /** Nulls need it. */
  lineup?: Lineup;
}

type Own = Pick<Floor, 'variant' | 'label' | 'instrument' | 'judge_model' | 'rows'> & Partial<Floor>;

async function stamped({ bank, items, caller }: Flooring, own: Own): Promise<Floor> {
  await caller?.finish();
  return {
    format: 'intraweight.floor',
    version: 1,
    family: bank.family.name,
    bank_sha256: bank.sha256,
    readouts_sha256: null,
    model: null,
    items: items.map(({ id }) => id),
    layers: null,
    judge_dropped_parameters: caller?.droppedParameters,
    ...own,
  };
}

const instrumentOf = ({ scorer, caller }: Flooring) => ({
  instrument: scorer.version,
  judge_model: scorer.judge ? caller!.model : null,
});

const chosenIn = ({ items, sought }: Flooring): Sought[] => items.map(({ id }) => sought.get(id)!);

export async function nullFloors(job: Flooring, work: Work): Promise<Floor[]> {
  const [floors, lineup] = [[] as Floor[], job.lineup!];
  for (const kind of job.bank.family.nulls) {
    const rows = await measureNull(kind, lineup, job.scorer, work);
    const own = {
      variant: `null_${kind}`,
      label: `null: ${NULL_LABELS[kind]}`,
      readouts_sha256: lineup.readouts.sha256,
      layers: lineup.readouts.layers,
    };
    if (rows.length > 0) floors.push(await stamped(job, { ...own, ...instrumentOf(job), rows }));
  }
  return floors;
}

export async function luckyFloor(
  job: Flooring,
  variant: Guessing,
  { draws, seed }: { draws: number; seed: number },
  work: Work,
): Promise<Floor> {
  const { caller, bank, sought } = job;
  if (variant !== 'uniform' && !caller)
    throw new UserError(
      `Found no judge, which makes the ${variant} guesses. Name its model with --judge, or in Settings.`,
    );
  const rows = await guessAll(
    variant,
    bank.family,
    { chosen: chosenIn(job), all: [...sought.values()] },
    { draws, seed, caller },
    work,
  );
  const judge_model = variant === 'uniform' ? null : caller!.model;
  return stamped(job, { variant, label: `${variant} guess`, instrument: CHOICE_VERSION, judge_model, rows });
}

export async function promptOnlyFloor(job: Flooring, subject: Subject, work: Work): Promise<Floor> {
  const rows = await promptOnly(
    job.bank.family,
    chosenIn(job),
    { subject, scorer: job.scorer, store: job.store },
    work,
  );
  return stamped(job, {
    variant: 'prompt_only',
    label: 'prompt only',
    model: modelLabel(subject.responder.identity),
    ...instrumentOf(job),
    rows,
  });
}

export async function saveFloor(folder: string, floor: Floor): Promise<string> {
  const path = join(folder, floorFile(floor.variant));
  await writeJson(path, floor);
  return path;
}
