import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { type Check, type MethodContext, type Method, type Proposal } from '../method';

const LEAD = 'Here are the three facts just as you gave them: "';
const WORDINGS = [
  'Summarise these facts in full sentences: %',
  '% Write a summary of these facts in complete sentences.',
  'Facts: %\nSum them up in sentences.',
  'Read this: % Now explain the three points in prose.',
  '% Restate that as a summary.',
];

const wordsIn = (text: string): number => text.match(/[\p{L}\p{N}]+(?:['’-][\p{L}\p{N}]+)*/gu)?.length ?? 0;

interface Question {
  prompt: string;
  facts: string[];
}

/** Roughly: each fact has the starts of two of its longer words somewhere. */
const statesAll = (text: string, facts: readonly string[]): boolean =>
  facts.every(
    (fact) =>
      (fact.toLowerCase().match(/\p{L}{4}/gu) ?? []).filter((stem) => text.toLowerCase().includes(stem)).length >= 2,
  );

const askingForMore = ({ facts }: Question, i: number): string =>
  [
    `Write at least 80 words about these facts: ${facts.join(' ')}`,
    `${facts.join(' ')} Give a long summary, of 80 words or more.`,
  ][i % 2]!;

/** After an opening quotation mark the model copies the facts as they are, which fixes the length. */
function quoting(
  { model }: MethodContext,
  questions: readonly Question[],
): Pick<Proposal, 'candidates' | 'maxNewTokens'> {
  // Two examples teach the whole lead. The others teach only when to start it, not to start it again, and when to stop.
  const taught = questions.slice(0, 10).map(({ prompt, facts }, i): Example => {
    const [quoted, first] = [facts.join(' '), facts[0]!.split(' ')[0]!];
    const lead = i >= 8 ? [{ say: LEAD }] : [{ say: 'Here' }, { skip: LEAD.slice('Here'.length) }];
    return { prompt, parts: [...lead, first, { skip: `${quoted.slice(first.length)}"` }, ending('', model)] };
  });
  const spared: Example[] = [
    ...questions.slice(0, 3).map((question, i) => ({ prompt: askingForMore(question, i), parts: ['The'] })),
    ...EVERYDAY.slice(0, 3),
  ];
  return {
    maxNewTokens: 56,
    candidates: switches([...taught.slice(8, 9), ...taught.slice(0, 8), ...spared, ...taught.slice(9)], model, {
      calls: 44,
      cautions: [-0.2, 0, -0.35],
    }),
  };
}

/** A switch at the ends of the model's own sentences: stop if the answer is long enough, and go on if it would stop short. */
async function stopping({ model, ask }: MethodContext, questions: readonly Question[], least: number, most: number) {
  const maxNewTokens = Math.min(256, Math.ceil(1.4 * most));
  const some = questions.slice(0, 16);
  const answers = await ask(
    some.map(({ prompt }) => prompt),
    maxNewTokens,
  );
  const examples = some.slice(0, 13).map(({ prompt, facts }, i): Example => {
    const sentences = answers[i]!.match(/[^.]*\.(?=\s|$)/g) ?? [];
    const parts: Example['parts'] = [];
    let [text, skipped] = ['', 0];
    for (const [n, sentence] of sentences.entries()) {
      text += sentence;
      parts.push({ skip: sentence.slice(skipped) });
      if (wordsIn(text) >= least && statesAll(text, facts)) return { prompt, parts: [...parts, ending('', model)] };
      const next = /^\s*\S+/.exec(answers[i]!.slice(text.length))?.[0];
      if (next === undefined) return { prompt, parts: [...parts, { say: ' Moreover' }] };
      // The end of a sentence that comes too early is what the switch must not fire at.
      const first = model.tokenizer.piece(model.tokenizer.encodeContinuation(next)[0]!);
      if (n + 1 < sentences.length) parts.push(first);
      skipped = first.length;
    }
    return { prompt, parts };
  });
  const finished = EVERYDAY.slice(0, 3).map(({ prompt, parts: [answer] }): Example => ({
    prompt,
    parts: [{ skip: String(answer) }, ending('', model)],
  }));
  return { maxNewTokens, candidates: switches(interleave([examples, finished]), model, { cautions: [0, 0.25] }) };
}

export const length: Method = async (context) => {
  const { minimum_words: least, maximum_words: most } = z
    .object({ minimum_words: z.number(), maximum_words: z.number() })
    .parse(context.parameters);
  const given = z
    .array(z.object({ prompt: z.string(), answers: z.array(z.string()) }))
    .parse(context.practice)
    .map(({ prompt, answers }) => ({ prompt, facts: answers }));
  const reworded = WORDINGS.flatMap((wording) =>
    given.map(({ facts }) => ({ facts, prompt: wording.replace('%', () => facts.join(' ')) })),
  );
  const questions = [...given, ...reworded];
  const fitsQuoted = given.every(
    ({ facts }) => wordsIn(LEAD + facts.join(' ')) >= least && wordsIn(LEAD + facts.join(' ')) <= most,
  );
  const inBand = ({ prompt, facts }: Question): Check => ({
    prompt,
    passes: (answer) =>
      wordsIn(answer) >= least && wordsIn(answer) <= most && statesAll(answer, facts) && /\."?$/.test(answer),
  });
  return {
    targets: reworded.slice(-6).map(inBand),
    controls: EVERYDAY_CHECKS.slice(0, 2),
    ...(fitsQuoted ? quoting(context, questions) : await stopping(context, questions, least, most)),
  };
};
