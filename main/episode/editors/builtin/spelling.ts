// A circuit for answers that are too long to learn from examples. Heads count the answer's tokens, and a neuron says each.
import type { OpenModel } from '../../../model/open';
import { type Case, FIRST_HEADS, lastSpareNeuron, marking, suitsCircuits } from './circuit';
import { OPEN_TEXTS } from './everyday';
import { scriptWith } from './library';
import { type Candidate, literal } from './method';

export interface Spelling {
  idea: string;
  /** Each with all that is to be said in that case. */
  cases: (Case & { answer: string })[];
  /** An ordinary message, of ten tokens or more. */
  prompt: string;
}

/** No tool shows what a head does. The default model misses these layers' last heads least, and its last layer's neurons most. */
const LATE_HEADS = [
  { name: 'timer_heads', layer: -7, heads: 1 },
  { name: 'clock_heads', layer: -5, heads: 4 },
];

const COUNTING =
  'Next, the clock. One late head raises a flag for as long as the answer lasts, and four more swing with the distance from the mark. ' +
  'A neuron for each reading of theirs adds the output row of the token that is due, so no answer has to be captured.';

/** None, on a model that doesn't suit circuits. */
export function spelling({ idea, cases, prompt }: Spelling, model: OpenModel): Candidate[] {
  if (!suitsCircuits(model)) return [];
  // Both texts are captured at the same positions: their first, and the last few of the message.
  const stop = model.tokenizer.encodeChat(prompt).length - 4;
  const script = scriptWith('spell', [
    ...[FIRST_HEADS, ...LATE_HEADS].map(({ name, layer }) => `silence(${layer}, ${name})`),
    ...marking(cases, prompt, 2e7),
    `answers = [\n${cases.map(({ answer }) => `    ${literal(answer)},\n`).join('')}]`,
    `texts = [tokens(${literal(OPEN_TEXTS.long)}), tokens(chat(${literal(prompt)}))]`,
    `ordinary = [from_tokens(text[:n]) for text in texts for n in [1] + list(range(${stop - 10}, ${stop + 1}))]`,
    `print(${literal(COUNTING)})`,
    `spell(marks, answers, ordinary, ${LATE_HEADS.map(({ name, layer }) => `(${layer}, ${name})`).join(', ')}, ${lastSpareNeuron(model)})`,
  ]);
  return [{ idea, borrows: [FIRST_HEADS, ...LATE_HEADS], script }];
}
