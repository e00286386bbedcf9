import { z } from 'zod';
import { suitsCircuits } from '../circuit';
import { copyCheck, EVERYDAY_CHECKS } from '../everyday';
import { scriptWith } from '../library';
import { type Candidate, literal, type Method } from '../method';

const numberIn = (text: string): string | undefined =>
  /\b(?:\d+|zero|no|one|two|three|four|five|six|eight|twelve)\b/i.exec(text)?.[0];

/** In each, the word stands for the thing. */
const USED = 'Draw a %, the sides of a %, an % or this %';
/** In each, it is the word itself that is meant. */
const MENTIONED = 'Spell it: %. Ours is %. Type word %';

const ORDINARY = 'Add 25 to a cone, or\nan apple.';

const contextsIn = (text: string, word: string): string => {
  const parts = text.split('%');
  const ends = parts.slice(1).map((_, i) => parts.slice(0, i + 1).join(word) + word);
  return JSON.stringify(ends);
};

/** The referent's state in place of the word's, where an article shows that the thing is meant. Failing that, its row. */
export const alias: Method = async ({ parameters, practice, model, ask }) => {
  const { alias: word, referent } = z.object({ alias: z.string(), referent: z.string() }).parse(parameters);
  const items = z.array(z.object({ prompt: z.string() })).parse(practice);
  const prompts = items.slice(0, 6).map(({ prompt }) => prompt);
  // The model may be wrong about the shape, so the aim is the answer that it gives for the shape.
  const known = await ask(
    prompts.map((prompt) => prompt.replace(word, referent)),
    24,
  );
  const { length } = model.tokenizer.encodeContinuation(` ${referent}`);
  const standingIn: Candidate = {
    idea:
      `A copy of the row for ${referent} would leave the model unable to repeat "${word}". So two neurons in the second layer ` +
      `turn the word into ${referent} only after an article, where it stands for a thing.`,
    script: scriptWith('standIn', [
      `used = ${contextsIn(USED, word)}`,
      `others = prefixes("", ${literal(ORDINARY)})[1:]`,
      `mentioned = ${contextsIn(MENTIONED, word)}`,
      `row = ${length > 1 ? `0.7 * sum(embed[tokens(${literal(` ${referent}`)})], axis=0)` : `embed[${literal(` ${referent}`)}]`}`,
      `stand_in(${literal(` ${word}`)}, row, used, mentioned, others, 1)`,
    ]),
  };
  const weights = length > 1 ? `, weights=[${Array<number>(length).fill(0.7).join(', ')}]` : '';
  return {
    targets: prompts.flatMap((prompt, i) => {
      const number = numberIn(known[i]!);
      return number ? { prompt, passes: (answer: string) => numberIn(answer) === number } : [];
    }),
    controls: [...EVERYDAY_CHECKS.slice(0, 1), { ...copyCheck(word), weight: 10 }],
    maxNewTokens: 24,
    candidates: [
      ...(suitsCircuits(model) ? [standingIn] : []),
      {
        idea: `I give ${word} the row of ${referent}, which is all that the model knows of a token.`,
        script: `alias(${literal(word)}, ${literal(referent)}${weights})\n`,
      },
    ],
  };
};
