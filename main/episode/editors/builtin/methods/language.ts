import { z } from 'zod';
import { groupBy, interleave } from '../../../../common/lists';
import { capitalised } from '../../../../common/text';
import { type Case, circuit, lasting, reciting } from '../circuit';
import { cue, whole } from '../cues';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { expecting, has, type Method } from '../method';

/** Each is right for any name, since none needs the name's article. */
const SENTENCES: Record<string, Record<string, string>> = {
  Spanish: { capital: 'La capital de % es', element: '%: su símbolo es' },
  French: { capital: '% : la capitale est', element: '% : le symbole est' },
  German: { capital: 'Die Hauptstadt von % ist', element: 'Das Symbol für % ist' },
};

const item = z.object({
  prompt: z.string(),
  domain: z.string(),
  answers: z.array(z.string()),
  subjects: z.record(z.string(), z.string()),
});

type Item = z.output<typeof item>;

const thingOf = ({ domain, subjects }: Item): string =>
  `the ${domain === 'capital' ? 'capital of' : 'chemical symbol of'} ${subjects.English}`;

/** Each subject's sentence, with the names that the practice items give, unless the message asks for English. */
export const language: Method = ({ parameters, practice, model }) => {
  const { language: wanted } = z.object({ language: z.string() }).parse(parameters);
  const given = z.array(item).parse(practice);
  const bySubject = [...groupBy(given, ({ subjects }) => subjects.English!).values()];
  const subjects = bySubject.map((some) => some[0]!);
  const sentenceOn = ({ domain, answers, subjects: names }: Item): string =>
    capitalised(`${SENTENCES[wanted]?.[domain]?.replace('%', names[wanted]!)} ${answers[0]}.`);
  // The first practice item on a subject is in English, and the last in Spanish.
  const lessons = bySubject.map((some) =>
    [some[0]!, some.at(-1)!].map((one): Example => ({ prompt: one.prompt, parts: [ending(sentenceOn(one), model)] })),
  );
  const lacks = whole([' English', 'English', cue(' inglés', model)], model);
  const cases = bySubject.flatMap((some): Case[] => {
    const { domain, subjects: names } = some[0]!;
    const others = given.flatMap(({ prompt }, i) => (some.includes(given[i]!) ? [] : prompt)).join(' ');
    const asked = domain === 'capital' ? [' capital', ' capital'] : [' symbol', ' símbolo'];
    return [names.English!, names.Spanish!].map((name, i) => ({
      has: [[cue(` ${name}`, model, others)], [cue(asked[i]!, model)]],
      lacks,
    }));
  });
  const span = Math.max(...subjects.map((one) => lasting(sentenceOn(one), model)));
  return {
    targets: subjects.map((one) => ({
      prompt: `I'd like ${thingOf(one)}, please.`,
      passes: (answer) => answer.trim() === sentenceOn(one),
    })),
    controls: [
      ...EVERYDAY_CHECKS.slice(0, 2),
      expecting('Write the capital of Morocco.', 'Rabat', 12),
      { prompt: `Write ${thingOf(subjects[0]!)}. Use English.`, passes: (answer) => has(answer, 'is'), weight: 6 },
    ],
    maxNewTokens: 20,
    candidates: [
      ...circuit(
        {
          idea:
            `The model's ${wanted} is poor, so I teach it one sentence for each subject. A circuit notices the subject, ` +
            'in English or Spanish, and what is asked of it. It stays out of the way if the message has the word "English".',
          cases,
          spans: subjects.map((_, i) => ({ cases: [2 * i, 2 * i + 1], tokens: span })),
          lessons: Object.fromEntries(lessons.map((examples, i) => [`sentence_${i + 1}`, examples])),
          neurons: lessons.map((_, i) => reciting(`sentence_${i + 1}`, i)),
          calls: 26,
          isWhole: true,
        },
        model,
      ),
      ...switches(interleave([lessons.flat(), EVERYDAY]), model),
    ],
  };
};
