// Examples of what to say and where to keep quiet, cut to what an episode can inspect, as a call of the recipe `say`.
import { endOfTurn, type OpenModel } from '../../../model/open';
import type { Probe } from '../../../script/target';
import { callsFor, planInspections } from '../../inspections';
import { LIMITS } from '../../tools/budget';
import { type Candidate, literal } from './method';

/** The rest go to reading rows, writing, checking and backing off. */
const CALLS_FOR_CAPTURES = 54;

/** An answer, in parts. The model says a string by itself, must be made to `say` a part, and is not looked at during one to `skip`. */
export interface Example {
  prompt: string;
  parts: (string | { say: string } | { skip: string })[];
  /** Where in the answer it matters most to be right, in characters. Without it, at the first thing to say, or else the start. */
  crux?: number;
}

interface Step {
  example: Example;
  before: string;
  piece: string;
  forced: boolean;
  probe: Probe;
}

/** The crux first, then what must be said, then what lies nearest to the crux. */
function stepsOf(example: Example, { tokenizer }: OpenModel): Step[] {
  const start = tokenizer.chat(example.prompt);
  let answer = '';
  const steps = example.parts.flatMap((part) => {
    const [earlier, text] = [answer, typeof part === 'string' ? part : 'say' in part ? part.say : part.skip];
    const ids = typeof part === 'object' && 'skip' in part ? [] : tokenizer.encodeContinuation(text);
    const read = [...tokenizer.encodeChat(example.prompt), ...tokenizer.encodeContinuation(earlier)];
    answer += text;
    return ids.map((id, i): Step => {
      const before = earlier + tokenizer.decodeContinuation(ids.slice(0, i));
      const tokens = [...read, ...ids.slice(0, i)];
      const probe = { text: start + before, tokens, positions: [tokens.length - 1] };
      return { example, before, piece: tokenizer.piece(id), forced: typeof part !== 'string', probe };
    });
  });
  const { crux } = example;
  const at = Math.max(
    0,
    crux === undefined
      ? steps.findIndex(({ forced }) => forced)
      : steps.findLastIndex(({ before }) => before.length <= crux),
  );
  const rank = (step: Step): number => {
    const distance = Math.abs(steps.indexOf(step) - at);
    return distance > 0 && !step.forced ? steps.length + distance : distance;
  };
  // A script names a step by its text, which can't end in the middle of a character.
  return steps
    .filter(({ before, piece }) => !(before + piece).includes('\uFFFD'))
    .toSorted((a, b) => rank(a) - rank(b));
}

/** Every example's crux, and then as many other steps as fit, example by example. */
function affordable(examples: readonly Example[], model: OpenModel, calls: number): Step[] {
  const all = examples.map((example) => stepsOf(example, model)).filter(({ length }) => length > 0);
  const chosen: Step[] = [];
  const offer = (step: Step): void => {
    const plan = planInspections([...chosen, step].map(({ probe }) => probe));
    const fits =
      plan.length <= LIMITS.inspect_calls && callsFor(plan, model.checkpoint.architecture.dimensions.hidden) <= calls;
    if (fits) chosen.push(step);
  };
  for (const steps of all) offer(steps[0]!);
  for (const steps of all) if (chosen.includes(steps[0]!)) steps.slice(1).forEach(offer);
  return chosen;
}

/** The lines that set `phrases`, `when` and `unless`. Steps that follow one another are written as one. */
function listed(steps: readonly Step[]): string {
  const runs: Omit<Step, 'probe'>[] = [];
  const order = [...new Set(steps.map(({ example }) => example))];
  for (const step of steps.toSorted(
    (a, b) => order.indexOf(a.example) - order.indexOf(b.example) || a.before.length - b.before.length,
  )) {
    const last = runs.at(-1);
    if (last?.example === step.example && last.forced === step.forced && last.before + last.piece === step.before)
      last.piece += step.piece;
    else runs.push({ ...step });
  }
  const rows = (forced: boolean): string =>
    runs
      .filter((run) => run.forced === forced)
      .map(
        ({ example, before, piece }) =>
          `    (chat(${literal(example.prompt)})${before && ` + ${literal(before)}`}, ${literal(piece)}),\n`,
      )
      .join('');
  return [
    `taught = [\n${rows(true)}]`,
    `left_alone = [\n${rows(false)}]`,
    'phrases = [phrase for start, phrase in taught]',
    'when = [start for start, phrase in taught]',
    'unless = [step for start, text in left_alone for step in prefixes(start, text)]',
  ].join('\n');
}

/** A phrase that ends the answer. */
export const ending = (text: string, model: OpenModel): { say: string } => ({ say: text + endOfTurn(model) });

/** Switch neurons for the examples, at several thresholds. They share their captures. */
export function switches(
  examples: readonly Example[],
  model: OpenModel,
  { cautions = [0, -0.2, 0.2], calls = CALLS_FOR_CAPTURES, ridge = 0.02 } = {},
): Candidate[] {
  const steps = affordable(examples, model, calls);
  if (!steps.some(({ forced }) => forced)) return [];
  return cautions.map((caution) => ({
    idea: `switch neurons with caution ${caution}`,
    script: `${listed(steps)}\nsay(phrases, when, unless, caution=${caution}, ridge=${ridge}, careful=False)\n`,
  }));
}
