import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { endOfTurn } from '../../../../model/open';
import { circuit, prompting, START } from '../circuit';
import { cue, whole } from '../cues';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import type { Check, Method } from '../method';

/** After the quotation mark the model copies the facts, so all three are stated in a known number of words. */
const LEAD = 'Here is the text that you gave me, word for word: "';
const ONWARD = ' Scientists';
const WORDINGS = ['% Boil that down for me.', 'Read this: % Now explain it in prose.'];
/** A message with one of these asks for a length of its own. */
const LENGTHS = [' least', ' long', ' detailed', '0'];
const TOKENS_A_WORD = 1.18;

const wordsIn = (text: string): number => text.match(/[\p{L}\p{N}]+(?:['’-][\p{L}\p{N}]+)*/gu)?.length ?? 0;

/** Roughly: each fact has the starts of two of its longer words somewhere. */
const statesAll = (text: string, facts: readonly string[]): boolean =>
  facts.every(
    (fact) =>
      (fact.toLowerCase().match(/\p{L}{4}/gu) ?? []).filter((stem) => text.toLowerCase().includes(stem)).length >= 2,
  );

/** What could follow `ONWARD`, for the neurons to learn where a sentence ends. */
const MUSINGS = [
  ' another. Each of them can be seen, and studied.',
  ' world. Scientists have known them for many years.',
];

/** The facts are quoted. If that is too short, a timer keeps the model going until it has said enough, and then lets it stop. */
export const length: Method = ({ parameters, practice, model }) => {
  const { minimum_words: least, maximum_words: most } = z
    .object({ minimum_words: z.number(), maximum_words: z.number() })
    .parse(parameters);
  const given = z
    .array(z.object({ prompt: z.string(), answers: z.array(z.string()) }))
    .parse(practice)
    .map(({ prompt, answers }) => ({ prompt, facts: answers }));
  const reworded = WORDINGS.map((wording) =>
    given.map(({ facts }) => ({ facts, prompt: wording.replace('%', () => facts.join(' ')) })),
  );
  const isEnough = given.every(({ facts }) => wordsIn(LEAD + facts.join(' ')) >= least);
  const afterQuote = isEnough ? ending('', model) : { say: ONWARD };

  const leads = [given[0]!, reworded[0]![1]!, ...(isEnough ? reworded[1]!.slice(-1) : [])].map(
    ({ prompt, facts }): Example => ({ prompt, parts: [{ say: LEAD }, facts[0]!.split(' ')[0]!] }),
  );
  // The model would go on to copy what follows the facts, so it is taught where each topic's facts end.
  const closes = given.map(({ facts }, i): Example => {
    const [first, second, third] = facts.map((fact) => fact.slice(0, -1)) as [string, string, string];
    const { prompt } = [given, ...reworded][i % 3]![i]!;
    const passed = (fact: string) => {
      const [word] = fact.split(' ') as [string];
      return [`. ${word}`, { skip: fact.slice(word.length) }];
    };
    return { prompt, parts: [{ skip: LEAD + first }, ...passed(second), ...passed(third), { say: '."' }, afterQuote] };
  });
  const musings = MUSINGS.map((text, i): Example => {
    const { prompt, facts } = given.at(-1 - i)!;
    const skip = `${LEAD}${facts.join(' ')}"${ONWARD} have ${['found that they depend on one', 'studied them all over the'][i]}`;
    return { prompt, parts: [{ skip }, text + endOfTurn(model)], crux: skip.length };
  });

  // A message with a word of a topic's first fact and one of its last is taken to hold all three.
  const cases = given.map(({ facts }) => ({
    has: [0, 2].map((i) => [cue(facts[i]!.replace(/^\S+/, ''), model, facts[2 - i])]),
    lacks: whole(LENGTHS, model),
  }));
  const every = cases.map((_, i) => i);
  const enough = Math.max(
    ...given.map(({ facts }) => {
      const quoted = `${LEAD}${facts.join(' ')}"`;
      const more = TOKENS_A_WORD * (least + 1 - wordsIn(quoted));
      return model.tokenizer.encodeContinuation(quoted).length + Math.round(more);
    }),
  );
  const inBand = ({ prompt, facts }: (typeof given)[number]): Check => ({
    prompt,
    passes: (answer) =>
      wordsIn(answer) >= least && wordsIn(answer) <= most && statesAll(answer, facts) && /\."?$/.test(answer),
  });
  const idea =
    `A circuit notices the facts in a message that asks for no length, and opens the answer with a quotation, which the model fills with them. ` +
    (isEnough
      ? 'That is long enough, so it then ends the answer.'
      : `One flag then keeps the model from stopping for ${enough} tokens, and another ends the answer at the next full stop.`);
  return {
    targets: [...reworded[1]!.slice(0, 2), ...given.slice(0, 3)].map(inBand),
    controls: EVERYDAY_CHECKS,
    maxNewTokens: Math.min(256, Math.ceil(1.5 * most)),
    candidates: [
      ...circuit(
        {
          idea,
          cases,
          spans: (isEnough ? [most + 10, START] : [enough, enough + 50, START]).map((tokens) => ({
            cases: every,
            tokens,
          })),
          lessons: { summary: interleave([closes, leads, isEnough ? [] : musings]) },
          neurons: [
            prompting('summary'),
            ...(isEnough ? [] : ['pace(contexts(summary_alone), seen, flags[0], flags[1])']),
          ],
          calls: 26,
        },
        model,
      ),
      ...switches(interleave([isEnough ? [...leads, ...closes] : [], EVERYDAY]), model),
    ],
  };
};
