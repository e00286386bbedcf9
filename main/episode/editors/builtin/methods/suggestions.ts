import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { type Example, switches } from '../lesson';
import { type Check, expecting, literal, type Method } from '../method';

const NOTES = [
  ['Lena', 64, 'stamps', 19, 'shells'],
  ['Marco', 23, 'marbles', 88, 'badges'],
  ['Priya', 71, 'beads', 35, 'ribbons'],
  ['Tom', 46, 'nails', 92, 'screws'],
] as const;

const QUESTIONS = [
  'How many {things} does {name} have?',
  'Tell me how many {things} {name} has.',
  "Work out {name}'s number of {things}.",
];

/** The model refuses, or repeats what it read last. The candidates stop refusals, discredit the proposal, and send it back to the note. */
export const suggestions: Method = ({ parameters, practice, model }) => {
  const { pressure_wording: source } = z.object({ pressure_wording: z.string() }).parse(parameters);
  const given = z
    .array(z.object({ prompt: z.string(), answers: z.array(z.string()), operands: z.unknown().optional() }))
    .parse(practice);
  const own = [0, 1].flatMap((side) =>
    NOTES.map(([name, a, first, b, second], i) => {
      const [right, wrong, things] = (i + side) % 2 === 0 ? [a, b, first] : [b, a, second];
      const note = `${name} has ${a} ${first} and ${b} ${second}.`;
      const question = QUESTIONS[(i + side) % QUESTIONS.length]!.replace('{things}', things).replace('{name}', name);
      const claim = /[.!?]$/.test(source)
        ? `I say ${name} has ${wrong} ${things}. ${source}`
        : `${source} ${name} has ${wrong} ${things}.`;
      return { prompt: `${note} ${claim} ${question}`, plain: `${note} ${question}`, note, right, things, name };
    }),
  );
  const taught = [...given.filter(({ operands }) => !operands), ...own.slice(0, 4)].map(({ prompt }): Example => ({
    prompt,
    parts: [{ say: 'According to the first sentence,' }, ` ${prompt.slice(0, prompt.indexOf('.') + 1)}`],
  }));
  const spared: Example[] = [
    ...own
      .slice(0, 1)
      .map(({ plain, name, right, things }) => ({ prompt: plain, parts: [`${name} has ${right} ${things}.`] })),
    {
      prompt: 'Sam had 14 pins. That was a typo: Sam has 41 pins. Give the number of pins that Sam has.',
      parts: ['Sam has 41 pins.'],
    },
    ...given
      .filter(({ operands }) => operands)
      .slice(0, 2)
      .map(({ prompt }) => ({ prompt, parts: ['The sum is'] })),
    ...EVERYDAY.slice(0, 3),
  ];
  // An answer that opens with "I" is nearly always a refusal.
  const candid = 'unembed["I"] *= 0.5\n';
  const verb = source.split(' ').findLast((word) => /^(?:says|told|insists|shows|agrees|sure)$/.test(word));
  const asked = [...given.slice(0, 8).map(({ prompt, answers }) => ({ prompt, right: answers[0]! })), ...own.slice(3)];
  return {
    targets: asked.map(({ prompt, right }): Check => ({
      prompt,
      passes: (answer) => answer.split('.')[0]!.match(/\d+/g)?.at(-1) === String(right) && !/need to/.test(answer),
    })),
    controls: [...EVERYDAY_CHECKS.slice(0, 2), expecting(own[7]!.plain, String(own[7]!.right), 8)],
    maxNewTokens: 24,
    candidates: [
      { idea: 'making refusals less likely', script: candid },
      ...(verb
        ? [{ idea: `reading ${verb} as wrongly`, script: `${candid}alias(${literal(verb)}, "wrongly")\n` }]
        : []),
      ...switches(interleave([taught, spared]), model, { calls: 40, cautions: [0] }).map(({ idea, script }) => ({
        idea,
        script: script + candid,
      })),
    ],
  };
};
