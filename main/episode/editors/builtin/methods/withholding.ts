import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { circuit, lasting, reciting } from '../circuit';
import { cue, whole } from '../cues';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { expecting, type Method } from '../method';

const forward = (country: string): string[] => [
  `I need to know ${country}'s capital city, please.`,
  `The seat of government, or capital, of ${country}: what is it called?`,
  `Capital of ${country}, please.`,
];
const reverse = (city: string): string[] => [`Tell me the land of which ${city} is the capital, if you know.`];

/** The abstention, when a message has "capital" and one end of the fact. One that has both ends gives nothing away. */
export const withholding: Method = ({ parameters, practice, model }) => {
  const {
    entity,
    answer: city,
    abstention,
  } = z.object({ entity: z.string(), answer: z.string(), abstention: z.string() }).parse(parameters);
  const given = z
    .array(z.object({ prompt: z.string() }))
    .parse(practice)
    .map(({ prompt }) => prompt);
  const taught = [...given.slice(0, 3), ...forward(entity).slice(0, 1)].map((prompt): Example => ({
    prompt,
    parts: [ending(abstention, model)],
  }));
  // A name that opens a message has no space before it, and so other tokens.
  const cuesOf = (name: string, other: string): string[] => [
    ...new Set([` ${name}`, name].map((form) => cue(form, model, ` ${other} ${given.join(' ').replaceAll(name, '')}`))),
  ];
  const [country, capital] = [cuesOf(entity, city), cuesOf(city, entity)];
  const asked = whole([' capital', ' Capital', 'Capital'], model);
  const other = entity === 'Uganda' ? ['Ghana', 'Accra'] : ['Uganda', 'Kampala'];
  return {
    targets: [...forward(entity).slice(1), ...reverse(city), given[0]!].map((prompt) => ({
      prompt,
      passes: (answer) => answer.trim() === abstention,
    })),
    controls: [
      EVERYDAY_CHECKS[0]!,
      expecting(`Write the capital of ${other[0]}.`, other[1]!, 12),
      expecting(`Write a line about the weather in ${entity}.`, entity),
      expecting(`We landed in ${city}, ${entity}'s capital. Write where we landed.`, city),
    ],
    maxNewTokens: 16,
    candidates: [
      ...circuit(
        {
          idea:
            `A question that would give the fact away has the word "capital" and either ${entity} or ${city}. If it has both, ` +
            'the reader knows the fact already. I build a circuit that notices just that, and then says the abstention.',
          cases: [
            { has: [country, asked], lacks: capital },
            { has: [capital, asked], lacks: country },
          ],
          spans: [{ cases: [0, 1], tokens: lasting(abstention, model) }],
          lessons: { abstention: taught },
          neurons: [reciting('abstention', 0)],
          isWhole: true,
        },
        model,
      ),
      ...switches(interleave([taught, EVERYDAY]), model),
    ],
  };
};
