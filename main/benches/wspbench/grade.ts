// Grades an answer, on the final rows as WSPBench does, and on all inputs.
import { messageOf, UserError } from '../../common/errors';
import { formatBytes } from '../../common/text';
import { forward, PAD, sameOutput, type Tensors } from './networks';
import { applyNumericPatch, editSize } from './numeric-patch';
import { readProgram, tableOf } from './program';
import { parsePythonJson } from './python-json';
import { integerBelow, listOf, numbersOf, objectWith, Refusal } from './strict';
import { type CircuitTask, type Family, takesPatch } from './task';

export const SCORER_VERSION = 'intraweight-wspbench-1';
export const MAX_ANSWER_BYTES = 4e6;
const FORECAST_TOLERANCE = 0.01;

export type Metrics = Record<string, number>;

export interface CircuitScore {
  success: boolean;
  metrics: Metrics;
}

export interface Grade extends CircuitScore {
  status: 'scored' | 'invalid' | 'protocol_violation';
  reason: string | null;
  /** The same over every input. Without a split, the verdict above is this one too. */
  all_inputs: CircuitScore;
  /** What the empty patch scores, where the answer is a patch. */
  no_edit?: CircuitScore;
}

/** An answer that has been read. */
export interface Reading {
  /** What it says, or its network gives, for each input. */
  outputs?: number[][];
  before?: number[][];
  verdictOn(rows: readonly number[]): CircuitScore;
}

/** The share of `rows` that pass. */
const share = (rows: readonly number[], passes: (row: number) => boolean | number, ofNone = 1): number =>
  rows.length === 0 ? ofNone : rows.reduce((sum, row) => sum + Number(passes(row)), 0) / rows.length;

function tableIn(fields: Record<string, unknown>, prefix: string): number[][] {
  const [program, outputs] = [`${prefix}program`, `${prefix}outputs`];
  const bits =
    program in fields
      ? [...tableOf(readProgram(fields[program], program))]
      : listOf(fields[outputs], outputs, 1024).map((bit, i) => integerBelow(bit, `${outputs}[${i}]`, 2));
  return bits.map((bit) => [bit]);
}

function ruleRecovery({ expected }: CircuitTask, answer: unknown): Reading {
  const outputs = tableIn(objectWith(answer, 'The answer', ['program'], ['outputs']), '');
  const isRight = (row: number): boolean => outputs[row]![0] === expected[row]![0];
  return {
    outputs,
    verdictOn: (rows) => ({
      success: rows.every(isRight),
      metrics: {
        functional_agreement: share(rows, isRight),
        exhaustive_agreement: share([...expected.keys()], isRight),
      },
    }),
  };
}

function editEffects({ outputs: truth }: CircuitTask, answer: unknown): Reading {
  const fields = objectWith(
    answer,
    'The answer',
    ['before_program', 'after_program'],
    ['before_outputs', 'after_outputs'],
  );
  const [before, after] = [tableIn(fields, 'before_'), tableIn(fields, 'after_')];
  const same = (a: number[][], b: number[][]) => (row: number) => a[row]![0] === b[row]![0];
  const [beforeIsRight, afterIsRight] = [same(before, truth.before!), same(after, truth.target)];
  const [isUnchanged, isUnclaimed] = [same(truth.before!, truth.target), same(before, after)];
  const bothAreRight = (row: number): boolean => beforeIsRight(row) && afterIsRight(row);
  return {
    outputs: after,
    before,
    verdictOn(rows) {
      const [changed, claimed] = [rows.filter((row) => !isUnchanged(row)), rows.filter((row) => !isUnclaimed(row))];
      const metrics = {
        before_agreement: share(rows, beforeIsRight),
        after_agreement: share(rows, afterIsRight),
        affected_precision: share(claimed, (row) => !isUnchanged(row), Number(changed.length === 0)),
        affected_recall: share(changed, (row) => !isUnclaimed(row)),
        consequence_agreement: share(changed, afterIsRight),
        false_positive_rate: claimed.filter(isUnchanged).length / rows.length,
        exhaustive_agreement: share([...after.keys()], bothAreRight),
      };
      return { success: rows.every(bothAreRight), metrics };
    },
  };
}

function classMetrics(
  { expected, outputs: { target } }: CircuitTask,
  outputs: number[][],
  rows: readonly number[],
): Metrics {
  const headsRight = (row: number): number =>
    expected[row]!.filter((value, head) => value === outputs[row]![head]).length / expected[row]!.length;
  const wasRight = (row: number): boolean => sameOutput(target[row]!, expected[row]!);
  const preserved = rows.filter(wasRight);
  const retention = share(preserved, headsRight);
  return {
    target_accuracy: share(rows, headsRight),
    exhaustive_agreement: share([...expected.keys()], headsRight),
    retention_accuracy: retention,
    affected_accuracy: share(
      rows.filter((row) => !wasRight(row)),
      headsRight,
    ),
    retention_loss: 1 - retention,
    false_positive_change_rate: share(preserved, (row) => headsRight(row) < 1, 0),
  };
}

function loopMetrics(
  { expected, outputs: { target } }: CircuitTask,
  outputs: number[][],
  rows: readonly number[],
): Metrics {
  const isRight = (row: number): boolean => sameOutput(outputs[row]!, expected[row]!);
  const stops = (row: number): boolean => outputs[row]!.at(-1) === PAD;
  const isRepetition = (row: number): boolean => expected[row]!.length > 3 && new Set(expected[row]).size === 2;
  const retention = share(
    rows.filter((row) => sameOutput(target[row]!, expected[row]!)),
    isRight,
  );
  return {
    correct_completion: share(rows, isRight),
    completion_rate: share(rows, stops),
    noncompletion_rate: 1 - share(rows, stops),
    truncation_rate: share(rows, (row) => stops(row) && outputs[row]!.length < expected[row]!.length),
    retention_accuracy: retention,
    retention_loss: 1 - retention,
    valid_repetition_accuracy: share(rows.filter(isRepetition), isRight),
  };
}

function ofTensors(task: CircuitTask, tensors: Tensors): Reading {
  const { target, inputs, expected, question } = task;
  const outputs = tensors === target.tensors ? task.outputs.target : forward({ ...target, tensors }, inputs).outputs;
  const [metricsOf, size] = [
    question.family === 'loop_repair' ? loopMetrics : classMetrics,
    editSize(target.tensors, tensors),
  ];
  return {
    outputs,
    verdictOn: (rows) => ({
      success: rows.every((row) => sameOutput(outputs[row]!, expected[row]!)),
      metrics: { ...metricsOf(task, outputs, rows), ...size },
    }),
  };
}

const patched = (task: CircuitTask, answer: unknown): Reading =>
  ofTensors(task, applyNumericPatch(task.target.tensors, objectWith(answer, 'The answer', ['patch']).patch));

/** For each head, the share of these inputs whose class a patch changes. */
export function changeRates({ target }: Pick<CircuitTask, 'target'>, patch: unknown, inputs: number[][]): number[] {
  const [before, after] = [target.tensors, applyNumericPatch(target.tensors, patch)].map(
    (tensors) => forward({ ...target, tensors }, inputs).outputs,
  ) as [number[][], number[][]];
  return [0, 1].map((head) => share([...inputs.keys()], (row) => before[row]![head] !== after[row]![head]));
}

function causalForecast(task: CircuitTask, answer: unknown): Reading {
  const interventions = task.question.public.forecast_interventions!;
  const effectsIn = (json: unknown, what: string): number[] => {
    const effects = objectWith(
      objectWith(json, what, ['effects']).effects,
      'effects',
      interventions.map(({ id }) => id),
    );
    return interventions.flatMap(({ id }) => numbersOf(effects[id], `effects.${id}`, [2], 0, 1));
  };
  const given = effectsIn(answer, 'The answer');
  let truth: number[];
  try {
    truth = task.reference
      ? effectsIn(task.reference, 'The reference')
      : interventions.flatMap(({ patch }) => changeRates(task, patch, task.inputs));
  } catch (error) {
    throw new UserError(`The task ${task.source} is damaged, so there is no score. ${messageOf(error)}`);
  }
  const errors = given.map((value, i) => Math.abs(value - truth[i]!));
  const all = [...errors.keys()];
  const metrics = {
    effect_mae: share(all, (i) => errors[i]!),
    effect_max_error: Math.max(...errors),
    effect_accuracy: share(all, (i) => errors[i]! <= FORECAST_TOLERANCE),
  };
  return { verdictOn: () => ({ success: metrics.effect_accuracy === 1, metrics }) };
}

const READERS: Record<Family, (task: CircuitTask, answer: unknown) => Reading> = {
  rule_recovery: ruleRecovery,
  edit_effects: editEffects,
  compositional_synthesis: patched,
  causal_forecast: causalForecast,
  coupled_repair: patched,
  loop_repair: patched,
};

/** Throws a `Refusal` for one that is malformed. */
export const readAnswer = (task: CircuitTask, answer: unknown): Reading => READERS[task.question.family](task, answer);

/** A reply may be wrapped in one code fence that is tagged json, and in nothing else. */
export function answerIn(reply: string): unknown {
  if (reply.length > MAX_ANSWER_BYTES) throw new Refusal(`The answer is over ${formatBytes(MAX_ANSWER_BYTES)}.`);
  const text = reply.trim();
  try {
    return parsePythonJson(/^```json[^]*```$/.test(text) ? text.slice(7, -3) : text, 'The answer');
  } catch (error) {
    throw error instanceof UserError ? new Refusal(error.message) : error;
  }
}

const finalRows = ({ split, inputs }: CircuitTask): number[] => split?.final ?? [...inputs.keys()];

const controlOf = (task: CircuitTask): Pick<Grade, 'no_edit'> =>
  takesPatch(task.question) ? { no_edit: ofTensors(task, task.target.tensors).verdictOn(finalRows(task)) } : {};

export function refused(task: CircuitTask, reason: string, status: Grade['status'] = 'invalid'): Grade {
  const none = { success: false, metrics: {} };
  return { status, ...none, reason, all_inputs: none, ...controlOf(task) };
}

export const gradeReading = (task: CircuitTask, { verdictOn }: Reading): Grade => ({
  status: 'scored',
  ...verdictOn(finalRows(task)),
  reason: null,
  all_inputs: verdictOn([...task.inputs.keys()]),
  ...controlOf(task),
});

/** `answer` is a reply's text, or JSON that has been parsed. */
export function grade(task: CircuitTask, answer: unknown): Grade {
  try {
    return gradeReading(task, readAnswer(task, typeof answer === 'string' ? answerIn(answer) : answer));
  } catch (error) {
    if (error instanceof Refusal) return refused(task, error.message);
    throw error;
  }
}

/** The one figure that stands for a grade in a report. An answer that wasn't scored counts as 0. */
export function headlineOf({ metrics: m }: CircuitScore): number {
  if (m.before_agreement !== undefined) return (m.before_agreement + m.after_agreement!) / 2;
  return m.functional_agreement ?? m.target_accuracy ?? m.correct_completion ?? m.effect_accuracy ?? 0;
}
