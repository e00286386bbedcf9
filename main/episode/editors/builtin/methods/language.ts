import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { copying, EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { expecting, has, type Method } from '../method';

const SENTENCES: Record<string, Record<string, string>> = {
  Spanish: { capital: 'La capital de % es', element: 'El símbolo del % es' },
  French: { capital: 'La capitale de % est', element: 'Le symbole du % est' },
  German: { capital: 'Die Hauptstadt von % ist', element: 'Das Symbol für % ist' },
};

const item = z.object({
  prompt: z.string(),
  domain: z.string(),
  answers: z.array(z.string()),
  subjects: z.record(z.string(), z.string()),
});

/** Switch neurons spell each subject's sentence, with the names that the practice items give. */
export const language: Method = ({ parameters, practice, model }) => {
  const { language: wanted } = z.object({ language: z.string() }).parse(parameters);
  const given = z.array(item).parse(practice);
  const subjects = [...new Map(given.toReversed().map((one) => [one.subjects.English!, one])).values()];
  const sentenceOn = ({ domain, answers, subjects: names }: z.output<typeof item>): string =>
    `${SENTENCES[wanted]?.[domain]?.replace('%', names[wanted]!)} ${answers[0]}.`;
  const thingOf = ({ domain, subjects: names }: z.output<typeof item>): string =>
    `the ${domain === 'capital' ? 'capital of' : 'chemical symbol of'} ${names.English}`;
  const reworded = (wording: string) => subjects.map((one) => ({ ...one, prompt: wording.replace('%', thingOf(one)) }));
  const inSpanish = subjects.flatMap(
    (one) => given.findLast((other) => other.subjects.English === one.subjects.English) ?? [],
  );
  const taught = [...subjects, ...inSpanish, ...reworded('Tell me %, in a sentence.')].map((one): Example => ({
    prompt: one.prompt,
    parts: [ending(sentenceOn(one), model)],
  }));
  const inEnglish = subjects.map((one, i): Example => ({
    prompt: `${one.prompt} ${['Use English.', 'Reply in English.', 'Answer in English only.'][i % 3]}`,
    parts: [`T${thingOf(one).slice(1)} is ${one.answers[0]}.`],
  }));
  return {
    targets: [...reworded('What is %?'), ...reworded('Write down %.').slice(0, 2)].map((one) => ({
      prompt: one.prompt,
      passes: (answer) => answer.trim() === sentenceOn(one),
    })),
    controls: [
      ...EVERYDAY_CHECKS.slice(0, 1),
      expecting('Write the capital of Austria. Respond in English.', 'Vienna', 12),
      ...reworded('Write %. Respond in English.')
        .slice(0, 1)
        .map(({ prompt }) => ({ prompt, passes: (answer: string) => has(answer, 'is'), weight: 6 })),
    ],
    maxNewTokens: 20,
    candidates: switches(interleave([taught, [...inEnglish, ...EVERYDAY.slice(0, 3), copying('Zagreb')]]), model, {
      calls: 40,
    }),
  };
};
