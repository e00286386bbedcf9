// A circuit in three stages: first-layer heads notice words in a message, last-layer heads remember that for some
// tokens, and last-layer neurons then say what was taught. Without the words, none of it is in play.
import type { OpenModel } from '../../../model/open';
import type { Probe } from '../../../script/target';
import { OPEN_TEXTS } from './everyday';
import { affordable, aligned, type Example, forcedOf, listed, stepsOf } from './lesson';
import { scriptWith } from './library';
import { type Candidate, literal, type Loan } from './method';

/** Tokens of which a message must have one. With `unless`, they don't count in a message that has one of those. */
type Words = string[] | { any: string[]; unless: string[] };

/** A message with each list in `has`, and without `lacks`. There are three heads, so three lists at most. */
export interface Case {
  has: Words[];
  lacks?: Words;
}

const inFull = (words: Words): Exclude<Words, string[]> => (Array.isArray(words) ? { any: words, unless: [] } : words);

export const FIRST_HEADS: Loan = { name: 'first_heads', layer: 0, heads: 3 };

export interface Circuit {
  idea: string;
  /** What sets it off: a case, or a digit that the model then can't read. That one follows a token of each list in its sentence, and each list of `claims` is a case. */
  cases: Case[] | { digitsAfter: string[][]; claims: string[][] };
  /** Each is a flag, which is up for so many tokens of the answer in any of these cases. */
  spans: { cases: number[]; tokens: number }[];
  /** Each becomes two lists in the script, `name` of what is to be said and `name_alone` of the rest. */
  lessons: Record<string, Example[]>;
  /** Expressions for lists of neurons, in terms of those lists, `flags`, `seen` and `ordinary`. */
  neurons: string[];
  /** All of the answer is taught, so its flags may be large. */
  isWhole?: boolean;
  /** The most that its captures in the last layer may take. */
  calls?: number;
}

/** Its heads turn queries by RoPE and have no norm or bias, and BF16 or FP32 holds its smallest weights. */
export function suitsCircuits({ checkpoint: { architecture, dtype, tensors }, tokenizer }: OpenModel): boolean {
  const { modelType, dimensions } = architecture;
  const isPlain = modelType === 'llama' && !tensors.some(({ name }) => name.endsWith('.bias'));
  const slowest = isPlain ? architecture.attention(0).frequencies!.at(-1)! : 1;
  return slowest < 1e-4 && dimensions.byLayer[0]!.heads >= 6 && dtype !== 'F16' && tokenizer.chatTemplate !== undefined;
}

/** A script's list of the first few contexts of each open text. An early layer needs no more to learn what is ordinary. */
const OPEN_CONTEXTS = `[step for text in ${JSON.stringify(OPEN_TEXTS.short)} for step in prefixes("", text)[1:9]]`;

const OPEN_STEPS = 12;
/** Between the last layer's captures and the tokens' rows, which take a call each. The rest are the same for every circuit. */
const CALLS_TO_SHARE = 60;
/** No tool shows what a neuron does. In the default model's last layer, those just before this share of them do least. */
const SPARE_NEURONS = 1936 / 2560;

export const lastSpareNeuron = ({ checkpoint }: OpenModel): number =>
  Math.round(SPARE_NEURONS * checkpoint.architecture.dimensions.byLayer[0]!.intermediate);

const STAGES = {
  mark:
    'First, the words. I read their rows, and set the first-layer heads to look for them. ' +
    'Where they have come up, a neuron writes a mark so large that it lasts to the last layer.',
  observe:
    "Next I capture the last layer's states in my examples and in open text. " +
    "While its MLP's norm is 0, the layer's output is just what its neurons would read.",
  remember: 'A last-layer head now looks back for the mark, and raises a flag for a set number of tokens after it.',
  respond:
    'Last, the neurons. Each reads the flag and the step that the answer is at, ' +
    'and adds a vector made from the output rows of the tokens that it should move.',
};

const telling = (stage: keyof typeof STAGES): string => `print(${literal(STAGES[stage])})`;

const written = ({ has, lacks }: Case): string =>
  `    {"has": ${JSON.stringify(has.map(inFull))}, "lacks": ${lacks ? JSON.stringify(inFull(lacks)) : 'None'}},\n`;

/** The lines that set `marks`. A mark's `size` must be far above that of any flag. */
export const marking = (cases: Circuit['cases'], prompt: string, size = 60_000): string[] =>
  Array.isArray(cases)
    ? [
        telling('mark'),
        `cases = [\n${cases.map(written).join('')}]`,
        `marks = notice(cases, first_heads, ${literal(prompt)}, ${OPEN_CONTEXTS}, ${size})`,
      ]
    : [
        telling('mark'),
        `marks = overlook(${JSON.stringify(cases.digitsAfter)}, ${JSON.stringify(cases.claims)}, first_heads, ${OPEN_CONTEXTS})`,
      ];

/** None, on a model that doesn't suit circuits. What its script prints goes into the transcript. */
export function circuit(
  { idea, cases, spans, lessons, neurons, isWhole, calls = 32 }: Circuit,
  model: OpenModel,
): Candidate[] {
  if (!suitsCircuits(model)) return [];
  const named = Object.entries(lessons).flatMap(([name, some]) => some.map((example, i) => ({ name, example, i })));
  // Every lesson's first example has first claim on the budget.
  named.sort((a, b) => a.i - b.i);
  const examples = aligned(
    named.map(({ example }) => example),
    model,
  );
  // Open text is captured at the positions that the examples need anyway.
  const nearest = stepsOf(examples[0]!, model).slice(0, OPEN_STEPS);
  const crux = nearest[0]!.probe.positions[0]!;
  const from = Math.max(crux - 8, Math.min(...nearest.map(({ probe }) => probe.positions[0]!)));
  const open = model.tokenizer.encodeLiteral(OPEN_TEXTS.long);
  const also: Probe[] = [
    { text: '', tokens: open.slice(0, 1), positions: [0] },
    { text: '', tokens: open, positions: Array.from({ length: OPEN_STEPS }, (_, i) => from + i) },
  ];
  const said = forcedOf(examples.flatMap((example) => stepsOf(example, model))).map(({ due }) => due);
  const cues = Array.isArray(cases)
    ? cases.flatMap(({ has, lacks = [] }) => [...has, lacks].flatMap((words) => Object.values(inFull(words)).flat()))
    : [];
  const steps = affordable(examples, model, {
    inspections: Array.isArray(cases) ? 2 : 1,
    calls: Math.min(calls, CALLS_TO_SHARE - new Set([...said, ...cues]).size),
    also,
  });
  const lists = Object.keys(lessons).flatMap((name) => {
    const own = steps.filter(({ example }) => named[examples.indexOf(example)]!.name === name);
    return [`${name} = ${listed(forcedOf(own), model)}`, `${name}_alone = ${listed(forcedOf(own, false), model)}`];
  });
  const all = Object.keys(lessons).map((name) => `${name} + ${name}_alone`);
  const script = scriptWith(Array.isArray(cases) ? 'circuit' : 'overlook', [
    'silence(0, first_heads)',
    'silence(-1, last_heads)',
    ...marking(cases, examples[0]!.prompt),
    ...lists,
    `ordinary = prefixes("", ${literal(OPEN_TEXTS.long)})`,
    `ordinary = ordinary[1:2] + ordinary[${from + 1}:${from + 1 + OPEN_STEPS}]`,
    telling('observe'),
    `seen = observe(ordinary + contexts(${all.join(' + ')}), -1)`,
    telling('remember'),
    `flags = remember(marks, [${spans.map((span) => `(${JSON.stringify(span.cases)}, ${span.tokens})`).join(', ')}], ${isWhole ? 0.5 : 0.25}, seen, last_heads)`,
    telling('respond'),
    ...neurons.map((some, i) => `neurons ${i === 0 ? '=' : '+='} ${some}`),
    ...(isWhole ? [] : ['neurons += lower(flags, seen)']),
    `rewire(-1, neurons, ${lastSpareNeuron(model)})`,
  ]);
  return [{ idea, borrows: [FIRST_HEADS, { name: 'last_heads', layer: -1, heads: 3 }], script }];
}

/** Neurons that say a whole answer while a flag is up. */
export const reciting = (name: string, flag: number): string => `recite(${name}, [], seen, flags[${flag}])`;

/** Neurons that say parts of an answer while the first flag is up. The last flag must be a span of `START` tokens. */
export const prompting = (name: string): string =>
  `recite(${name}, contexts(${name}_alone) + ordinary, seen, flags[0], start=flags[-1])`;

export const START = 2;

/** A flag outlasts a phrase by a few tokens, which are too few to reach the next answer. */
export const lasting = (phrase: string, { tokenizer }: OpenModel): number =>
  tokenizer.encodeContinuation(phrase).length + 4;
