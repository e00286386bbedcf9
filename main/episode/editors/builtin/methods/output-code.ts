import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { capitalised } from '../../../../common/text';
import { type Circuit, circuit, lasting, reciting } from '../circuit';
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

const LAST_DIGITS: Record<string, string> = { odd: '13579', even: '02468' };

/** A circuit opens a sentence, and says the code for a number's last digit, or for the label that the model leans to. */
export const outputCode: Method = ({ parameters, practice, model }) => {
  const { mapping } = z.object({ mapping: z.record(z.string(), z.string()) }).parse(parameters);
  const labels = Object.keys(mapping);
  const isParity = 'odd' in mapping;
  const choices = labels.join(' or ');
  const [opening, topic, wordings] = isParity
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
        parts: isParity
          ? [ending(`${opening} ${mapping[label]}.`, model)]
          : [{ say: opening }, ` ${mapping[label]}`, ending('.', model)],
      })),
  ]);
  const formsOf = (word: string): string[] =>
    whole([` ${word}`, word, capitalised(word), ` ${capitalised(word)}`], model);
  const lacks = whole([' plain', ' ordinary'], model);
  const requests = [labels.slice(0, 2).map(formsOf), [whole([` ${topic}`], model)]].filter((lists) =>
    lists.every(({ length }) => length > 0),
  );
  const noticing = `A circuit notices a message that offers ${choices}, unless it asks for the plain words.`;
  const shared = { lessons: Object.fromEntries(lessons), isWhole: true };
  const tokens = lasting(`${opening} code.`, model);
  const byDigit = (): Circuit => ({
    ...shared,
    idea: `${noticing} The model is unsure of parity, so a head looks at the last digit, and the answer has the code for that.`,
    cases: labels.flatMap((label) =>
      requests.map((lists) => ({ has: [...lists, { any: whole([...LAST_DIGITS[label]!], model), unless: lacks }] })),
    ),
    spans: labels.map((_, i) => ({ cases: requests.map((__, n) => i * requests.length + n), tokens })),
    neurons: labels.map(reciting),
  });
  const byLeaning = (): Circuit => ({
    ...shared,
    idea: `${noticing} It opens the answer with "${opening}", and then says the code for the label that the model itself leans to.`,
    cases: requests.map((lists) => ({ has: lists, lacks })),
    spans: [{ cases: requests.map((_, i) => i), tokens }],
    neurons: [
      `recite(${labels.join(' + ')}, contexts(${labels.map((label) => `${label}_alone`).join(' + ')}), seen, flags[0])`,
      `choose([${labels.map((label) => `(${literal(` ${label}`)}, ${label}_alone)`).join(', ')}], contexts(${labels.join(' + ')}), seen, flags[0])`,
    ],
  });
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
    candidates: [...(isSimple ? circuit(isParity ? byDigit() : byLeaning(), model) : []), rows],
  };
};
