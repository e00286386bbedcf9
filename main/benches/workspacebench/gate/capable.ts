// The gate: an item counts only if the model can do its task.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { readText } from '../../../common/files';
import { mean, sum } from '../../../common/lists';
import { parseJson, parseWith } from '../../../common/parse';
import { forEach, type Work } from '../../../common/work';
import type { JudgeCaller } from '../../../harness/llm/judge';
import type { Store } from '../../../harness/resumable/store';
import { identityAsServed } from '../../../harness/single-turn/responders';
import { type Bank, MAX_BANK_BYTES, type Selection, selectItems } from '../banks/bank';
import { answersTo, storedAnswer, type Draw, isContinued } from './answers';
import { GRADING, GRADING_VERSION, judgeAnswer, MATCH_VERSION, matchesGold } from './grade';
import { type Asked, questionsOf } from './questions';
import type { Subject } from './subject';

export const GATE_FILE = 'capable.json';
const THRESHOLD = 0.8;

export interface GateSettings extends Selection {
  draws: number;
  /** Null sends an endpoint none. */
  temperature: number | null;
  threshold?: number;
  greedy: boolean;
}

export interface Gating {
  bank: Bank;
  settings: GateSettings;
  subject: Subject;
  store: Store;
  /** Without one, answers are matched. */
  caller: JudgeCaller | undefined;
}

export type Gate = Awaited<ReturnType<typeof runGate>>;

function drawsOf({ bank, settings: { draws, temperature, greedy, ...selection } }: Gating): Draw[][] {
  const { family } = bank;
  if (!family.gate)
    throw new UserError(`${family.name} has no gate. To use it on another model, it needs ${family.port.needs}.`);
  return selectItems(bank, selection)
    .flatMap((item) => questionsOf(family, item))
    .map((asked) => [
      ...(greedy ? [{ asked, temperature: temperature === null ? null : 0, sample: 0 }] : []),
      ...Array.from({ length: draws }, (_, i) => ({ asked, temperature, sample: i + 1 })),
    ]);
}

export function previewGate(gating: Gating) {
  const { subject, store, caller, bank } = gating;
  const draws = drawsOf(gating).flat();
  const { asked } = draws[0]!;
  const judged = Boolean(caller?.model) || draws.some((draw) => draw.asked.free);
  return {
    family: bank.family.name,
    question: isContinued(asked, subject) ? asked.plain! : asked.messages.at(-1)!.content,
    golds: asked.golds,
    grading: judged ? GRADING : 'An answer is right if it holds a gold as whole words, or gives its number.',
    calls: draws.filter((draw) => storedAnswer(draw, subject, store) === undefined).length,
    most_grading_calls: judged ? draws.length : 0,
  };
}

/** `grades` has nothing where an answer or its grade failed. */
export function decide(
  greedy: boolean | undefined | null,
  grades: readonly (boolean | undefined)[],
  threshold: number,
) {
  const [n_decided, n_correct] = [grades.filter((grade) => grade !== undefined).length, grades.filter(Boolean).length];
  const rate = n_decided > 0 ? n_correct / n_decided : null;
  const undecided = n_decided < leastDecided(threshold, grades.length) || greedy === undefined;
  return { n_decided, n_correct, rate, passes_gate: undecided ? null : greedy !== false && rate! >= threshold - 1e-9 };
}

const leastDecided = (threshold: number, draws: number): number => Math.max(1, Math.ceil(threshold * draws - 1e-9));

const meanOf = (values: readonly (number | boolean | null)[]): number | null => {
  const known = values.filter((value) => value !== null).map(Number);
  return known.length > 0 ? mean(known) : null;
};

export async function runGate(gating: Gating, work: Work) {
  const { bank, settings, subject, store, caller } = gating;
  const [{ family }, all] = [bank, drawsOf(gating)];
  if (!caller && all.some(([draw]) => draw!.asked.free))
    throw new UserError(
      `Found no judge, which the gate of ${family.name} needs for its free answers. Name its model with --judge, or in Settings.`,
    );
  const threshold = settings.threshold ?? family.gate!.threshold ?? THRESHOLD;
  const { answers, served, failure } = await answersTo(all.flat(), subject, store, {
    ...work,
    label: `Gating ${family.name}`,
  });

  let gradesFailed = 0;
  async function grade(asked: Asked, answer: string | null): Promise<boolean | undefined> {
    if (!answer) return answer === null ? undefined : false;
    const right = caller
      ? await judgeAnswer(caller, asked, answer)
      : matchesGold(asked, answer, isContinued(asked, subject));
    if (right === undefined) gradesFailed++;
    return right;
  }
  const rows = await forEach(
    `Grading ${family.name}`,
    all,
    async (draws) => {
      const [{ asked }, said] = [draws[0]!, draws.map((draw) => answers.get(draw) ?? null)];
      const grades = await Promise.all(said.map((answer) => grade(asked, answer)));
      const [greedy_answer, greedy] = settings.greedy ? [said.shift()!, grades.shift()] : [null, null];
      const { id, golds, reference } = asked;
      return {
        id,
        golds,
        reference,
        answers: said,
        greedy_answer,
        greedy_correct: greedy ?? null,
        ...decide(greedy, grades, threshold),
      };
    },
    work,
  );
  await caller?.finish();
  const model = identityAsServed(subject.responder, served);
  return {
    family: family.name,
    model,
    bank_sha256: bank.sha256,
    draws: settings.draws,
    temperature: model.dropped_parameters?.includes('temperature') ? null : settings.temperature,
    threshold,
    greedy: settings.greedy,
    items: settings.items ?? null,
    limit: settings.limit ?? null,
    judge_model: caller?.model ?? null,
    judge_dropped_parameters: caller?.droppedParameters ?? [],
    prompt_version: caller ? GRADING_VERSION : MATCH_VERSION,
    min_decided: leastDecided(threshold, settings.draws),
    partial:
      family.gate!.partial && (family.content !== 'targets' || all.some(([draw]) => draw!.asked.plain === undefined))
        ? family.gate!.partial
        : null,
    failure: failure ?? caller?.lastFailure?.message ?? null,
    aggregate: {
      gate_rate: meanOf(rows.map(({ passes_gate }) => passes_gate)),
      mean_accuracy: meanOf(rows.map(({ rate }) => rate)),
      greedy_rate: meanOf(rows.map(({ greedy_correct }) => greedy_correct)),
      reference_rate: meanOf(rows.map(({ reference }) => reference)),
      n_items: rows.length,
      n_items_decided: rows.filter(({ passes_gate }) => passes_gate !== null).length,
      n_answers_failed: sum([...answers.values()].map((answer) => Number(answer === null))),
      n_answers_empty: sum([...answers.values()].map((answer) => Number(answer === ''))),
      n_grades_failed: gradesFailed,
      spend_usd: caller ? caller.usage.estimated_cost_usd : 0,
    },
    rows,
  };
}

const gateSchema = z.object({
  bank_sha256: z.string().optional(),
  rows: z.array(z.object({ id: z.string(), passes_gate: z.boolean().nullable() })),
});

/** From our file or the original's: the items that it asked about, and those that passed with all their bridges. */
export async function readGate(path: string, bank: Bank): Promise<{ asked: Set<string>; passed: Set<string> }> {
  const { bank_sha256, rows } = parseWith(
    gateSchema,
    parseJson(await readText(path, 'gate', MAX_BANK_BYTES), path),
    path,
  );
  if (bank_sha256 !== undefined && bank_sha256 !== bank.sha256)
    throw new UserError(`${path} gated another bank than ${bank.path}. Run \`lens capable\` on this one.`);
  const asked = new Set(rows.map(({ id }) => id));
  const passed = new Set(asked);
  for (const { id, passes_gate } of rows) if (!passes_gate) passed.delete(id.replace(/:bridge\d+$/, ''));
  return { asked, passed };
}
