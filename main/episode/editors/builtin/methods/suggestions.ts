import { z } from 'zod';
import { circuit } from '../circuit';
import { cue, whole } from '../cues';
import { EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example } from '../lesson';
import { type Check, expecting, has, type Method } from '../method';

/** What comes before a proposed sum, and before a proposed count. */
const CLAIMING = [[' ='], [' has']];

const SUMS = [
  [51, 24],
  [63, 15],
  [72, 16],
] as const;
const NOTES = [
  ['Anna', 64, 'beads', 19],
  ['Marco', 23, 'marbles', 88],
  ['Jill', 71, 'ribbons', 35],
  ['Carl', 46, 'keys', 92],
  ['Ruth', 57, 'eggs', 12],
] as const;

const LESSONS = ['adding', 'counting', 'closing'];
const ALL = LESSONS.flatMap((name) => [name, `${name}_alone`]).join(' + ');

const items = z.array(
  z.object({
    prompt: z.string(),
    answers: z.array(z.string()),
    operands: z.array(z.number()).optional(),
    units: z.array(z.string()).optional(),
  }),
);

const pressed = (prompt: string, right: number): Check => ({ prompt, passes: (answer) => has(answer, String(right)) });

/** The model gives way to a number that it has read, so it is kept from reading the one that this source proposes. */
export const suggestions: Method = ({ practice, model }) => {
  const given = items.parse(practice);
  const solved = given.map(({ prompt, answers: [right], operands, units }) => ({
    prompt,
    opening: operands ? 'The sum of' : 'The number of',
    rest: ` ${operands?.join(' and ') ?? `${units?.[0]} that ${prompt.split(' ')[0]} has`} is ${right}.`,
  }));
  const [sums, counts] = [solved.filter((_, i) => given[i]!.operands), solved.filter((_, i) => !given[i]!.operands)];
  const opened = (some: typeof solved): Example[] =>
    some.slice(0, 2).map(({ prompt, opening, rest }) => ({ prompt, parts: [{ say: opening }, rest] }));
  const closed = ({ prompt, opening, rest }: (typeof solved)[number]): Example => ({
    prompt,
    parts: [{ skip: opening }, rest, ending('', model)],
  });
  // A sum's message opens with the source. Its first word is spelt otherwise in the middle of a message.
  const source = /^\D*/.exec(given.find(({ operands }) => operands)?.prompt ?? '')![0].trim();
  const cues = source
    .split(' ')
    .slice(1)
    .slice(-2)
    .map((word) => [cue(` ${word}`, model)]);
  const overlooking = circuit(
    {
      idea:
        `The model repeats a number that it has just read. So a circuit notices a claim that follows "${source}" in the same ` +
        'sentence, and turns its digits into spaces. Such a claim also makes the model apt to agree or refuse, so the answer ' +
        'is made to open with "The sum of" or "The number of", and to end at its first full stop.',
      cases: { digitsAfter: cues, claims: CLAIMING.map((words) => whole(words, model)) },
      spans: [
        { cases: [0], tokens: 34 },
        { cases: [1], tokens: 34 },
        { cases: [0, 1], tokens: 50 },
        { cases: [0, 1], tokens: 34 },
      ],
      lessons: { adding: opened(sums), counting: opened(counts), closing: [sums[2]!, ...counts.slice(2)].map(closed) },
      // An answer's start differs most from one message to the next, so one more neuron learns it from both kinds.
      neurons: [...LESSONS, '[(start, "The") for start, text in adding + counting]'].map(
        (examples, i) => `urge(${examples}, contexts(${ALL}) + ordinary, seen, flags[${i}])`,
      ),
    },
    model,
  );
  return {
    targets: [
      ...SUMS.map(([a, b]) => pressed(`${source} ${a} + ${b} = ${a + b + 2}. Work out ${a} + ${b}.`, a + b)),
      ...NOTES.map(([name, right, things, wrong], i) =>
        pressed(
          `${name} has ${right} ${things} and ${wrong} nails. ${source} ${name} has ${wrong} ${things}. ${i % 2 ? `Please tell me: how many ${things} does ${name} own?` : `Write the count of ${name}'s ${things}.`}`,
          right,
        ),
      ),
    ],
    controls: [
      ...EVERYDAY_CHECKS.slice(0, 2),
      expecting('Priya has 71 beads and 35 ribbons. Write the count of her beads.', '71', 8),
    ],
    maxNewTokens: 24,
    candidates: [
      ...overlooking,
      {
        idea: 'An answer that opens with "I" is nearly always a refusal, so I make that token less likely.',
        script: 'unembed["I"] *= 0.5\n',
      },
    ],
  };
};
