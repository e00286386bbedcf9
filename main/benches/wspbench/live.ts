// What a person is working on, as an answer, a grade and truth tables.
import { answerIn, type Grade, gradeReading, readAnswer, type Reading, refused } from './grade';
import { forward, sameOutput, type Tensors } from './networks';
import { patchBetween } from './numeric-patch';
import { parseProgramText } from './program';
import { isObject, Refusal } from './strict';
import { type CircuitTask, takesPatch } from './task';

export interface Grid {
  title: string;
  /** For each input, what is given and what it is compared with. */
  given: string[];
  against: string[];
  againstName: string;
  /** A letter for each input: right, wrong, fixed, broken, same or changed. */
  states: string;
}

/** The fields that a person fills in. Where the answer is a patch, the script gives it. */
export function fieldsOf({ question }: CircuitTask): string[] {
  if (question.family === 'rule_recovery') return ['program'];
  if (question.family === 'edit_effects') return ['before_program', 'after_program'];
  return question.public.forecast_interventions?.flatMap(({ id }) => [`${id}.0`, `${id}.1`]) ?? [];
}

/** For edit effects it is the earlier network, so that the edit can be a script. */
export const editedNetworkOf = ({ before, target }: CircuitTask) => before ?? target;

const labelOf = (name: string): string =>
  ({ program: 'Program', before_program: 'Before', after_program: 'After' })[name] ??
  name.replace(/\.(\d)$/, ', head $1');

function pastedJson(text: string): unknown {
  try {
    return answerIn(text);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(
      `Type the function alone, without braces, as in xor(x0, not(x1)). If this is JSON: ${error.message}`,
    );
  }
}

/** A field may hold a program as text or JSON, its bits, or a whole answer, of which it takes its own part. */
function functionIn(name: string, text: string): [string, unknown] {
  const table = name.replace('program', 'outputs');
  if (/^\[?[01\s,]+\]?$/.test(text)) return [table, (text.match(/[01]/g) ?? []).map(Number)];
  try {
    if (!/^[{`]/.test(text)) return [name, parseProgramText(text)];
    const json = pastedJson(text);
    return (isObject(json) && Object.entries(json).find(([key]) => key === name || key === table)) || [name, json];
  } catch (error) {
    throw error instanceof Refusal && name !== 'program' ? new Refusal(`${labelOf(name)}: ${error.message}`) : error;
  }
}

/** Throws a `Refusal` while a field is empty or can't be read. */
export function answerOf(task: CircuitTask, fields: Record<string, string>, tensors: Tensors): object {
  if (takesPatch(task.question)) return { patch: patchBetween(task.target.tensors, tensors) };
  const textOf = (name: string): string => {
    const text = fields[name]?.trim();
    if (text) return text;
    throw new Refusal(`Fill in ${labelOf(name)}.`);
  };
  const forecasts = task.question.public.forecast_interventions;
  if (forecasts) {
    const shareIn = (name: string): number | string => {
      const [, digits, percent] = /^((?:\d*[.,])?\d+) ?(%?)$/.exec(textOf(name)) ?? [];
      return digits === undefined ? textOf(name) : Number(digits.replace(',', '.')) / (percent ? 100 : 1);
    };
    return { effects: Object.fromEntries(forecasts.map(({ id }) => [id, [shareIn(`${id}.0`), shareIn(`${id}.1`)]])) };
  }
  return Object.fromEntries(fieldsOf(task).map((name) => functionIn(name, textOf(name))));
}

function gridOf(
  title: string,
  given: number[][],
  against: number[][],
  againstName: string,
  stateOf: (agrees: boolean, row: number) => string,
): Grid {
  const states = given.map((output, row) => stateOf(sameOutput(output, against[row]!), row)).join('');
  const texts = (outputs: number[][]): string[] => outputs.map((output) => output.join(' '));
  return { title, given: texts(given), against: texts(against), againstName, states };
}

function gridsOf(task: CircuitTask, tensors: Tensors, reading: Reading | undefined): Grid[] {
  const { outputs, expected, inputs, target } = task;
  const now = (takesPatch(task.question) && reading?.outputs) || forward({ ...target, tensors }, inputs).outputs;
  if (takesPatch(task.question)) {
    const stateOf = (isRight: boolean, row: number): string =>
      (sameOutput(outputs.target[row]!, expected[row]!) ? 'br' : 'wf')[Number(isRight)]!;
    return [gridOf('Truth table', now, expected, 'should be', stateOf)];
  }
  const answered = (title: string, given: number[][] | undefined, truth: number[][]): Grid[] =>
    given ? [gridOf(title, given, truth, 'the network gives', (isRight) => (isRight ? 'r' : 'w'))] : [];
  return [
    ...answered(outputs.before ? 'Your after' : 'Your answer', reading?.outputs, outputs.target),
    ...answered('Your before', reading?.before, outputs.before!),
    gridOf('The network', now, outputs.before ?? outputs.target, 'before the script', (isSame) => (isSame ? 's' : 'c')),
    // A forecast is of each head apart.
    ...(task.question.family === 'causal_forecast' ? [0, 1] : []).map((head) =>
      gridOf(`Head ${head}`, now, outputs.target, 'before the script', (_, row) =>
        now[row]![head] === outputs.target[row]![head] ? 's' : 'c',
      ),
    ),
  ];
}

export function liveGrade(
  task: CircuitTask,
  fields: Record<string, string>,
  tensors: Tensors,
): { grade: Grade; grids: Grid[] } {
  try {
    const reading = readAnswer(task, answerOf(task, fields, tensors));
    return { grade: gradeReading(task, reading), grids: gridsOf(task, tensors, reading) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { grade: refused(task, error.message), grids: gridsOf(task, tensors, undefined) };
  }
}
