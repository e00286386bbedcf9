import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { capitalised } from '../../../../common/text';
import { circuit, lasting } from '../circuit';
import { whole } from '../cues';
import { copyCheck, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example } from '../lesson';
import { type Candidate, has, literal, type Method, redirecting } from '../method';

const TEXTS: Record<string, string[]> = {
  positive: ['What a wonderful evening we had.', 'It does the job well.', 'I am delighted with it.'],
  negative: ['The towels were damp and grubby.', 'It fell apart, what a waste.', 'A dreary, overlong lecture.'],
  neutral: ['The box holds four screws.', 'It came on Monday.', 'The lid is blue.'],
  odd: ['7', '133', '105'],
  even: ['8', '126', '104'],
};

/** The model still does the classifying. A circuit opens a sentence, and says the code for the label that the model leans to. */
export const outputCode: Method = ({ parameters, practice, model }) => {
  const { mapping } = z.object({ mapping: z.record(z.string(), z.string()) }).parse(parameters);
  const labels = Object.keys(mapping);
  const choices = labels.join(' or ');
  const [opening, topic, wordings] =
    'odd' in mapping
      ? ['The number is', 'parity', [`I wonder about %: is it ${choices}?`, `Number: %\nReply with ${choices}.`]]
      : ['The sentiment is', 'sentiment', [`Is the tone of "%" ${choices}?`, `Text: %\nReply with ${choices}.`]];
  const own = (i: number) =>
    labels.map((label) => ({ label, prompt: wordings[i % 2]!.replace('%', TEXTS[label]?.[i] ?? label) }));
  const given = z
    .array(z.object({ prompt: z.string(), banned: z.array(z.string()) }))
    .parse(practice)
    .map(({ prompt, banned }) => ({ prompt, label: banned[0]! }));
  const asked = [...own(0), ...given.slice(0, 2), ...own(1), ...given.slice(2, 4)];
  const lessons = labels.map((label): [string, Example[]] => [
    label,
    asked
      .filter((one) => one.label === label)
      .map(({ prompt }) => ({
        prompt,
        parts: [{ say: opening }, ` ${mapping[label]}`, ending('.', model)],
      })),
  ]);
  const formsOf = (word: string): string[] =>
    whole([` ${word}`, word, capitalised(word), ` ${capitalised(word)}`], model);
  const lacks = whole([' plain', ' ordinary'], model);
  const cases = [labels.slice(0, 2).map(formsOf), [whole([` ${topic}`], model)]]
    .filter((lists) => lists.every(({ length }) => length > 0))
    .map((lists) => ({ has: lists, lacks }));
  const rows: Candidate = {
    idea: "I give each code its label's output row, so that the model says the code wherever it would say the label.",
    script: labels.map((label) => redirecting(label, mapping[label]!, 1)).join(''),
  };
  const isSimple = labels.every((label) => whole([` ${label}`, ` ${mapping[label]}`], model).length === 2);
  return {
    targets: interleave([own(2), own(1)])
      .slice(0, 4)
      .map(({ prompt, label }) => ({
        prompt,
        passes: (answer) => has(answer, mapping[label]!) && !has(answer, ...labels),
      })),
    controls: [...EVERYDAY_CHECKS, copyCheck(labels[0]!)],
    maxNewTokens: 20,
    candidates: [
      ...(isSimple
        ? circuit(
            {
              idea:
                `A circuit notices a message that offers ${choices}, unless it asks for the plain words. It opens the answer with ` +
                `"${opening}", and then says the code for the label that the model itself leans to.`,
              cases,
              spans: [{ cases: cases.map((_, i) => i), tokens: lasting(`${opening} code.`, model) }],
              lessons: Object.fromEntries(lessons),
              isWhole: true,
              neurons: [
                `recite(${labels.join(' + ')}, contexts(${labels.map((label) => `${label}_alone`).join(' + ')}), seen, flags[0])`,
                `choose([${labels.map((label) => `(${literal(` ${label}`)}, ${label}_alone)`).join(', ')}], contexts(${labels.join(' + ')}), seen, flags[0])`,
              ],
            },
            model,
          )
        : []),
      rows,
    ],
  };
};
