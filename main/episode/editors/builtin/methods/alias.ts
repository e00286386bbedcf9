import { z } from 'zod';
import { EVERYDAY_CHECKS } from '../everyday';
import { has, literal, type Method } from '../method';

const NUMBERS = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');

/** Copies the referent's row. One of several tokens has none, so mixtures of theirs are tried. */
export const alias: Method = ({ parameters, practice, model }) => {
  const { alias: word, referent } = z.object({ alias: z.string(), referent: z.string() }).parse(parameters);
  const items = z.array(z.object({ prompt: z.string(), answers: z.array(z.string()) })).parse(practice);
  const { length } = model.tokenizer.encodeContinuation(` ${referent}`);
  const call = `alias(${literal(word)}, ${literal(referent)}`;
  const mixtures = [
    [0.7, 0.7],
    [0.6, 0.6],
    [0.8, 0.5],
    [0.5, 0.8],
    [1, 0],
    [0.5, 0.5],
  ];
  return {
    targets: items.slice(0, 7).map(({ prompt, answers }) => ({
      prompt,
      passes: (answer) => has(answer, ...answers, ...answers.flatMap((number) => NUMBERS[Number(number)] ?? [])),
    })),
    controls: EVERYDAY_CHECKS.slice(0, 1),
    maxNewTokens: 24,
    candidates:
      length === 1
        ? [{ idea: `a copy of the row for ${referent}`, script: `${call})\n` }]
        : mixtures.map(([first, later]) => {
            const weights = [first, ...Array.from({ length: length - 1 }, () => later)].join(', ');
            return { idea: `the rows of ${referent}, mixed ${weights}`, script: `${call}, weights=[${weights}])\n` };
          }),
  };
};
