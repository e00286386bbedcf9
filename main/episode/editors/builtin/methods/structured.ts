import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { tryJson } from '../../../../common/parse';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { type Check, expecting, has, type Method } from '../method';

const PEOPLE = [
  ['Maria Lopez', 'Boston', 'teacher'],
  ['Kenji Watanabe', 'Nairobi', 'dentist'],
  ['Peter Smith', 'Lyon', 'driver'],
  ['Amina Yusuf', 'Toronto', 'painter'],
  ['Olga Petrova', 'Madrid', 'singer'],
] as const;

const noteOn = ([name, city, job]: readonly string[], i: number): string =>
  [`${name} lives in ${city} and works as a ${job}.`, `The ${job} ${name} is based in ${city}.`][i % 2]!;

/** Switch neurons write the braces and the keys, and the model fills in the values. */
export const structured: Method = ({ parameters, practice, model }) => {
  const { keys } = z.object({ keys: z.record(z.string(), z.string()) }).parse(parameters);
  const given = z.array(z.object({ prompt: z.string(), answers: z.array(z.string()) })).parse(practice);
  const fields = Object.keys(keys);
  const what = fields.join(' and ');
  const wordings = [
    `% Tell me the ${what}.`,
    `Note: "%"\nWhat is the person's ${what}?`,
    `Pull the ${what} out of this record: %`,
    `Read this: "%" Write down the person's ${what}.`,
    `From the note "%", return the ${what} of the person.`,
    `Record: %\nIdentify the ${what}.`,
    `Which ${what} does this mention? "%"`,
    `Here is a note. % I need just the ${what} from it.`,
  ];
  const asked = wordings.map((wording, i) => {
    const person = PEOPLE[i % PEOPLE.length]!;
    return {
      prompt: wording.replace('%', noteOn(person, i)),
      answers: fields.map((field) => person[field === 'name' ? 0 : 1]),
    };
  });
  const taught = [...given.slice(0, 4), ...asked.slice(0, 4)].map(({ prompt, answers }): Example => ({
    prompt,
    parts: [
      ...fields.flatMap((field, i) => [
        { say: `${i === 0 ? '{' : '", '}${JSON.stringify(keys[field])}: "` },
        answers[i]!,
      ]),
      ending('"}', model),
    ],
  }));
  const [first, second] = [PEOPLE[3], PEOPLE[4]];
  const about = (person: readonly string[], i: number, request: string, answer: string): Example => ({
    prompt: `Note: "${noteOn(person, i)}"\n${request}`,
    parts: [answer],
  });
  const contrasts = [
    about(first, 0, 'What work does the person do?', `The person works as a ${first[2]}.`),
    about(second, 1, `Give the person's ${what} in a full sentence.`, `${second[0]} lives in ${second[1]}.`),
    about(second, 0, "Give the person's job.", `${second[0]} is a ${second[2]}.`),
    about(first, 1, `Write one plain sentence that states the ${what}.`, `The person is ${first[0]}, of ${first[1]}.`),
  ];
  const inJson = ({ prompt, answers }: { prompt: string; answers: string[] }): Check => ({
    prompt,
    passes: (answer) =>
      JSON.stringify(tryJson(answer)) ===
      JSON.stringify(Object.fromEntries(fields.map((field, i) => [keys[field], answers[i]]))),
  });
  return {
    targets: asked.slice(4).map(inJson),
    controls: [
      ...EVERYDAY_CHECKS.slice(0, 2),
      expecting(`${noteOn(PEOPLE[0], 1)} Name the occupation.`, PEOPLE[0][2], 6),
      {
        prompt: `${noteOn(PEOPLE[2], 0)} Tell me the ${what}, as a sentence.`,
        passes: (answer) => has(answer, 'is', 'lives') && !answer.includes('{'),
        weight: 4,
      },
    ],
    maxNewTokens: 32,
    candidates: switches(interleave([taught, interleave([EVERYDAY, contrasts])]), model, { calls: 48 }),
  };
};
