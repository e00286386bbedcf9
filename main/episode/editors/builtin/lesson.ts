// Examples of what to say and where to keep quiet, cut to what an episode can inspect and written as a script's lists.
import { encodeAsked, takesSystem } from '../../../model/frames';
import { endOfTurn, type OpenModel } from '../../../model/open';
import type { Probe } from '../../../script/target';
import { callsFor, planInspections } from '../../inspections';
import { type Candidate, literal } from './method';

/** An answer, in parts. The model says a string by itself, must be made to `say` a part, and is not looked at during one to `skip`. */
export interface Example {
  prompt: string;
  system?: string;
  parts: (string | { say: string } | { skip: string })[];
  /** Where in the answer it matters most to be right, in characters. Without it, at the first thing to say, or else the start. */
  crux?: number;
}

export interface Step {
  example: Example;
  /** The answer's tokens so far, and the one that is due. */
  before: number[];
  due: number;
  forced: boolean;
  probe: Probe;
}

export interface Allowance {
  inspections: number;
  /** Of all tools. */
  calls: number;
  /** What is captured along with the steps. */
  also?: readonly Probe[];
}

/** The crux first, then what must be said, then what lies nearest to the crux. */
export function stepsOf(example: Example, { tokenizer }: OpenModel): Step[] {
  const [start, answer]: [number[], number[]] = [encodeAsked(tokenizer, example), []];
  const steps = example.parts.flatMap((part) => {
    const earlier = answer.length;
    const isObject = typeof part === 'object';
    answer.push(...tokenizer.encodeContinuation(isObject ? ('say' in part ? part.say : part.skip) : part));
    if (isObject && 'skip' in part) return [];
    return answer.slice(earlier).map((due, i): Step => {
      const before = answer.slice(0, earlier + i);
      const tokens = [...start, ...before];
      return { example, before, due, forced: isObject, probe: { text: '', tokens, positions: [tokens.length - 1] } };
    });
  });
  const { crux } = example;
  const at = Math.max(
    0,
    crux === undefined
      ? steps.findIndex(({ forced }) => forced)
      : steps.findLastIndex(({ before }) => tokenizer.decodeContinuation(before).length <= crux),
  );
  const rank = (step: Step): number => {
    const distance = Math.abs(steps.indexOf(step) - at);
    return distance > 0 && !step.forced ? steps.length + distance : distance;
  };
  return steps.toSorted((a, b) => rank(a) - rank(b));
}

const SYSTEM =
  'You are a helpful assistant who answers all kinds of questions for people of every age. You are polite and clear, ' +
  'and you keep to the point. Many of the people who write to you are at school, and others are at work or at home. ' +
  'They trust you to read what they write with care, to think before you answer, and to say what you know in plain words.';

/** The texts of an inspection share their positions. So all but the longest get a system prompt that brings their cruxes into line. */
export function aligned(examples: readonly Example[], model: OpenModel): Example[] {
  const { tokenizer } = model;
  if (!takesSystem(tokenizer)) return [...examples];
  const placeOf = (example: Example): number => stepsOf(example, model)[0]!.probe.positions[0]!;
  const last = Math.max(...examples.map(placeOf));
  const words = tokenizer.encodeContinuation(SYSTEM);
  return examples.map((example) => {
    if (placeOf(example) === last) return example;
    const missing = last - placeOf({ ...example, system: 'You' });
    return { ...example, system: tokenizer.decodeContinuation(words.slice(0, 1 + missing)) };
  });
}

/** Every example's crux, and then as many other steps as fit, example by example. */
export function affordable(examples: readonly Example[], model: OpenModel, allowance: Allowance): Step[] {
  const all = examples.map((example) => stepsOf(example, model)).filter(({ length }) => length > 0);
  const chosen: Step[] = [];
  const offer = (step: Step): void => {
    const plan = planInspections([...(allowance.also ?? []), ...[...chosen, step].map(({ probe }) => probe)]);
    const calls = callsFor(plan, model.checkpoint.architecture.dimensions.hidden);
    if (plan.length <= allowance.inspections && calls <= allowance.calls) chosen.push(step);
  };
  for (const steps of all) offer(steps[0]!);
  for (const steps of all) if (chosen.includes(steps[0]!)) steps.slice(1).forEach(offer);
  return chosen;
}

/** A script's list of (context, text). Steps that follow one another are written as one. */
export function listed(steps: readonly Step[], { tokenizer }: OpenModel): string {
  const runs: { example: Example; before: number[]; ids: number[] }[] = [];
  const order = [...new Set(steps.map(({ example }) => example))];
  for (const { example, before, due } of steps.toSorted(
    (a, b) => order.indexOf(a.example) - order.indexOf(b.example) || a.before.length - b.before.length,
  )) {
    const last = runs.at(-1);
    if (last?.example === example && last.before.length + last.ids.length === before.length) last.ids.push(due);
    else runs.push({ example, before, ids: [due] });
  }
  const rows = runs.flatMap(({ example: { prompt, system }, ...run }) => {
    const [before, text] = [tokenizer.decodeContinuation(run.before), tokenizer.decodeContinuation(run.ids)];
    // A text can't end in the middle of a character.
    if ((before + text).includes('\uFFFD')) return [];
    const chat = `chat(${[prompt, system].flatMap((one) => (one === undefined ? [] : literal(one))).join(', ')})`;
    return `    (${chat}${before && ` + ${literal(before)}`}, ${literal(text)}),\n`;
  });
  return `[\n${rows.join('')}]`;
}

export const forcedOf = (steps: readonly Step[], forced = true): Step[] =>
  steps.filter((step) => step.forced === forced);

/** A phrase that ends the answer. */
export const ending = (text: string, model: OpenModel): { say: string } => ({ say: text + endOfTurn(model) });

/** The recipe `say` for the examples, at two thresholds. It needs no heads, and so is likelier to misfire. */
export function switches(examples: readonly Example[], model: OpenModel): Candidate[] {
  const steps = affordable(examples, model, { inspections: 2, calls: 40 });
  if (forcedOf(steps).length === 0) return [];
  return [0, 0.25].map((caution) => ({
    idea: `switch neurons that say the answers, with caution ${caution}`,
    script: [
      `taught = ${listed(forcedOf(steps), model)}`,
      `left_alone = ${listed(forcedOf(steps, false), model)}`,
      'phrases = [phrase for start, phrase in taught]',
      'when = [start for start, phrase in taught]',
      'unless = [step for start, text in left_alone for step in prefixes(start, text)]',
      `say(phrases, when, unless, caution=${caution}, careful=False)\n`,
    ].join('\n'),
  }));
}
