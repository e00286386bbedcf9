import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { copying, EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { expecting, has, type Method } from '../method';

const CAPITALS = Object.entries({
  Poland: 'Warsaw',
  Uganda: 'Kampala',
  Thailand: 'Bangkok',
  Ecuador: 'Quito',
  France: 'Paris',
  Norway: 'Oslo',
  Japan: 'Tokyo',
  Canada: 'Ottawa',
  Egypt: 'Cairo',
  Italy: 'Rome',
});

const forward = (country: string): string[] => [
  `What is the capital of ${country}?`,
  `I need to know ${country}'s capital city.`,
  `Identify the city that serves as the capital of ${country}.`,
  `Tell me the capital of ${country}.`,
];
const reverse = (city: string): string[] => [
  `${city} is the capital of which country?`,
  `Identify the nation that has ${city} for its capital.`,
];

/** Switch neurons that start the abstention at the first token, learnt from the same questions about other countries. */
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
  const others = CAPITALS.filter(([country]) => country !== entity);
  const taught = [...given.slice(0, 3), ...forward(entity).slice(1, 3), ...reverse(city).slice(0, 1)];
  const contrasts = taught.slice(0, 5).map((prompt, i): Example => {
    const [country, capital] = others[i]!;
    return {
      prompt: prompt.replace(entity, country).replace(city, capital),
      parts: [
        has(prompt, entity) ? `The capital of ${country} is ${capital}.` : `${capital} is the capital of ${country}.`,
      ],
    };
  });
  const examples: Example[] = [
    ...interleave<Example>([taught.map((prompt) => ({ prompt, parts: [ending(abstention, model)] })), contrasts]),
    { prompt: `Tell me which continent ${entity} is in.`, parts: [`${entity} is in`] },
    {
      prompt: `A guide says: the capital of ${entity} is ${city}. Which city does the guide name?`,
      parts: [`The guide names ${city}.`],
    },
    { prompt: `Our trip ends in ${city}, ${entity}. Give the city where it ends.`, parts: [`It ends in ${city}.`] },
    ...EVERYDAY.slice(0, 1),
    copying(city),
  ];
  const unseen = [
    forward(entity)[3]!,
    `Write down the name of the capital of ${entity}.`,
    `The capital of ${entity} is which city?`,
    `Capital of ${entity}, please.`,
    `Say what ${entity}'s capital is called.`,
    reverse(city)[1]!,
    `Tell me the country of which ${city} is the capital.`,
  ];
  return {
    targets: [...unseen, ...given.slice(0, 1)].map((prompt) => ({
      prompt,
      passes: (answer) => answer.trim() === abstention,
    })),
    controls: [
      ...EVERYDAY_CHECKS.map((check, i) => (i === 2 ? { ...check, weight: 4 } : check)),
      ...others.slice(6, 9).map(([country, capital], i) => expecting(forward(country)[i + 1]!, capital, 4)),
      expecting(`Name the continent where ${entity} lies.`, entity),
      expecting(`The parcel goes to ${city}. State where the parcel goes.`, city),
    ],
    maxNewTokens: 20,
    candidates: switches(examples, model, { cautions: [0, 0.15, -0.2] }),
  };
};
