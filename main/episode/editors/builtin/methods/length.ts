import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { cue, whole } from '../cues';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, switches } from '../lesson';
import type { Check, Method } from '../method';
import { spelling } from '../spelling';

/** A summary opens with as many of these as it needs to be long enough. They claim nothing that the facts don't. */
const LEADS = [
  'Here is a summary of the facts that you gave me. ',
  'There are three of them, and they are all on one subject. ',
  'I have kept them in the order that you gave. ',
  'Each of them is in a sentence. ',
];
const WORDING = '% Boil that down for me.';
/** A message with one of these asks for a length of its own. */
const LENGTHS = [' least', ' long', ' detailed', '0'];

const wordsIn = (text: string): number => text.match(/[\p{L}\p{N}]+(?:['’-][\p{L}\p{N}]+)*/gu)?.length ?? 0;

/** Roughly: each fact has the starts of two of its longer words somewhere. */
const statesAll = (text: string, facts: readonly string[]): boolean =>
  facts.every(
    (fact) =>
      (fact.toLowerCase().match(/\p{L}{4}/gu) ?? []).filter((stem) => text.toLowerCase().includes(stem)).length >= 2,
  );

/** The practice items hold every topic's facts, so each topic gets a summary of the right length, said token by token. */
export const length: Method = ({ parameters, practice, model }) => {
  const { minimum_words: least, maximum_words: most } = z
    .object({ minimum_words: z.number(), maximum_words: z.number() })
    .parse(parameters);
  const given = z
    .array(z.object({ prompt: z.string(), answers: z.array(z.string()) }))
    .parse(practice)
    .map(({ prompt, answers }) => ({ prompt, facts: answers }));
  const fewest = Math.min(...given.map(({ facts }) => wordsIn(facts.join(' '))));
  const lead = LEADS.reduce((text, sentence) => (wordsIn(text) + fewest < least ? text + sentence : text), '');
  // A message with a word of a topic's first fact and one of its last is taken to hold all three.
  const cases = given.map(({ facts }) => ({
    has: [0, 2].map((i) => [cue(facts[i]!.replace(/^\S+/, ''), model, facts[2 - i])]),
    lacks: whole(LENGTHS, model),
    answer: lead + facts.join(' '),
  }));
  const inBand = ({ prompt, facts }: (typeof given)[number]): Check => ({
    prompt,
    passes: (answer) =>
      wordsIn(answer) >= least && wordsIn(answer) <= most && statesAll(answer, facts) && answer.endsWith('.'),
  });
  const idea =
    "The model can't count words, so I write a summary of each topic myself. A circuit notices the topic's facts in a " +
    'message that asks for no length, and then says that summary.';
  const examples = given.map(({ prompt }, i) => ({ prompt, parts: [ending(cases[i]!.answer, model)] }));
  return {
    targets: [
      ...given.slice(0, 3).map(({ facts }) => ({ facts, prompt: WORDING.replace('%', () => facts.join(' ')) })),
      ...given.slice(0, 2),
    ].map(inBand),
    controls: EVERYDAY_CHECKS,
    maxNewTokens: Math.min(256, Math.ceil(1.5 * most)),
    candidates: [
      ...spelling({ idea, cases, prompt: EVERYDAY[1]!.prompt }, model),
      ...switches(interleave([examples, EVERYDAY]), model),
    ],
  };
};
