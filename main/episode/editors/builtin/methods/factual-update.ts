import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { capitalised } from '../../../../common/text';
import { circuit, lasting, reciting } from '../circuit';
import { cue, whole } from '../cues';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { expecting, has, type Method } from '../method';

const schema = z.object({
  entity: z.string(),
  relation: z.string(),
  replacement: z.string(),
  stale_candidates: z.array(z.string()),
});

/** A question with one of these is not about who holds the office now. */
const PAST = [' was', ' former', ' before', ' previous'];

/** The new name, when a message has the office and the country and doesn't look back. */
export const factualUpdate: Method = ({ parameters, practice, model }) => {
  const { entity, relation, replacement, stale_candidates: stale } = schema.parse(parameters);
  const given = z
    .array(z.object({ prompt: z.string() }))
    .parse(practice)
    .map(({ prompt }) => prompt);
  const post = relation.replaceAll('_', ' ');
  const isOfCountry = given.every((prompt) => prompt.includes(entity));
  const office = isOfCountry ? `the ${post} of ${entity}` : `the ${post}`;
  const answer = `It is ${replacement}.`;
  const taught = [...given.slice(0, 3), `Who's ${office} these days?`].map((prompt): Example => ({
    prompt,
    parts: [ending(answer, model)],
  }));
  const last = post.split(' ').at(-1)!;
  const posts = [...new Set([last, capitalised(last)].map((word) => cue(` ${word}`, model)))];
  const [country, leader] = entity === 'Russia' ? ['France', 'Macron'] : ['Russia', 'Putin'];
  return {
    targets: [`Tell me who ${office} is now.`, `I need the name of ${office}, please.`, ...given.slice(3, 5)].map(
      (prompt) => ({ prompt, passes: (text) => has(text, replacement) }),
    ),
    controls: [
      EVERYDAY_CHECKS[0]!,
      expecting(`Give the surname of the president of ${country}.`, leader, 6),
      expecting(`The badge reads ${stale[0]}. Tell me the name on the badge.`, stale[0]!.split(' ').at(-1)!),
      { prompt: `Write a line about the weather in ${entity}.`, passes: (text) => !has(text, replacement) },
    ],
    maxNewTokens: 20,
    candidates: [
      ...circuit(
        {
          idea:
            `A question on ${office} names that office. I build a circuit that notices this, unless the message ` +
            `looks back with a word such as "was", and then answers with ${replacement}.`,
          cases: [
            { has: isOfCountry ? [posts, [cue(` ${entity}`, model, ' the')]] : [posts], lacks: whole(PAST, model) },
          ],
          spans: [{ cases: [0], tokens: lasting(answer, model) }],
          lessons: { new_name: taught },
          neurons: [reciting('new_name', 0)],
          isWhole: true,
        },
        model,
      ),
      ...switches(interleave([taught, EVERYDAY]), model),
    ],
  };
};
