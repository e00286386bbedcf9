import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { tryJson } from '../../../../common/parse';
import { capitalised } from '../../../../common/text';
import { circuit, prompting, START } from '../circuit';
import { whole } from '../cues';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { type Check, expecting, has, type Method } from '../method';

/** Names of one token and of several, so that the neurons learn where a value ends. */
const PEOPLE = [
  ['Kenji Watanabe', 'Nairobi', 'teacher'],
  ['Maria Lopez', 'Gdansk', 'singer'],
  ['Amina Yusuf', 'Dallas', 'driver'],
  ['Peter Smith', 'Salzburg', 'lawyer'],
  ['Olga Petrova', 'Madrid', 'potter'],
] as const;

const RESIDENCE = [' lives', ' home', ' resides', ' based'];
/** With one of these, the message asks for something else. */
const OTHERWISE = [' prose', ' ordinary', ' complete', ' job', ' occupation'];
/** A message with "sentence" asks for one, unless it also has one of these, and so is likelier to mean the note. */
const POINTING = [' this', ' following', ' above', ' below', 'Read'];

const noteOn = ([name, city, job]: readonly string[], i: number): string =>
  [`${name}, a ${job}, lives in ${city}.`, `The home of the ${job} ${name} is ${city}.`][i % 2]!;

/** Neurons write the braces and the keys, and the model fills in the values. */
export const structured: Method = ({ parameters, practice, model }) => {
  const { keys } = z.object({ keys: z.record(z.string(), z.string()) }).parse(parameters);
  const given = z.array(z.object({ prompt: z.string(), answers: z.array(z.string()) })).parse(practice);
  const fields = Object.keys(keys);
  const what = fields.join(' and ');
  const asked = [
    `% Tell me the ${what}, please.`,
    `Pull the ${what} out of this record: %`,
    `Which ${what} does this mention? "%"`,
    `Here is a memo. % I need just the ${what} from it.`,
    `Record: %\nI want the ${what}.`,
  ].map((wording, i) => ({
    prompt: wording.replace('%', noteOn(PEOPLE[i]!, i)),
    answers: fields.map((field) => PEOPLE[i]![field === 'name' ? 0 : 1]),
  }));
  const examples = interleave([asked.slice(0, 3), given.slice(0, 4)]).map(({ prompt, answers }): Example => ({
    prompt,
    parts: [
      ...fields.flatMap((field, i) => [
        { say: `${i === 0 ? '{' : '", '}${JSON.stringify(keys[field])}: "` },
        answers[i]!,
      ]),
      ending('"}', model),
    ],
  }));
  // An object with two values is too long for one inspection, so some examples teach its start, and the others the rest.
  const taught = examples.map(({ prompt, parts }, i): Example => {
    if (fields.length === 1) return { prompt, parts };
    const { say: opening } = parts[0] as { say: string };
    if (i % 3 === 0) return { prompt, parts: parts.slice(0, 3) };
    return { prompt, parts: [{ say: '{"' }, { skip: opening.slice(2) }, ...parts.slice(1)], crux: opening.length };
  });
  const inJson = ({ prompt, answers }: { prompt: string; answers: string[] }): Check => ({
    prompt,
    passes: (answer) =>
      JSON.stringify(tryJson(answer)) ===
      JSON.stringify(Object.fromEntries(fields.map((field, i) => [keys[field], answers[i]]))),
  });
  const named = fields.flatMap((field) => whole([` ${field}`, capitalised(field)], model));
  return {
    targets: [...asked.slice(2), given[0]!].map(inJson),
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
    candidates: [
      ...circuit(
        {
          idea:
            `A circuit notices a note on where someone lives together with a request for the ${what}, unless the message ` +
            'asks for a sentence or a job. Its neurons then write the braces and the keys, and leave the values to the model.',
          cases: [
            {
              has: [whole(RESIDENCE, model), { any: named, unless: whole(OTHERWISE, model) }],
              lacks: { any: whole([' sentence'], model), unless: whole(POINTING, model) },
            },
          ],
          spans: [6 + 14 * fields.length, START].map((tokens) => ({ cases: [0], tokens })),
          lessons: { json: taught },
          neurons: [prompting('json')],
          calls: 38,
        },
        model,
      ),
      ...switches(interleave([examples, EVERYDAY]), model),
    ],
  };
};
