// The families that change the word by which the model names a thing.
import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { copyCheck, copying, EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { type Example, switches } from '../lesson';
import { type MethodContext, expecting, has, type Method, placeOf, type Proposal, redirecting } from '../method';

interface Swap {
  from: string;
  to: string;
  /** Questions whose usual answer has the word. */
  prompts: string[];
  /** All that counts as an answer, if not just `to`. */
  accepted?: string[];
}

const withPlural = (word: string): string[] => [word, `${word}s`];

/** A clue, an answer up to the word, and the word. */
const OTHER_THINGS = [
  ['Give the word for the farm bird that lays eggs.', 'The word for the farm bird that lays eggs is "', 'chicken'],
  ['Find the name of the unit of mass with the symbol kg.', 'The unit of mass with the symbol kg is the', ' kilogram'],
  ['In one word, who puts out fires?', '', 'Firefighter'],
  ['Tell me what we call the animal that has a trunk.', 'The animal that has a trunk is called an', ' elephant'],
  ['Identify the vehicle that runs on rails.', 'The vehicle that runs on rails is a', ' train'],
] as const;

/** Redirected rows miss no wording. Switch neurons can spell a word of several tokens, and tell a question from a request to copy. */
async function swapping({ model, ask }: MethodContext, swaps: Swap[]): Promise<Proposal> {
  const asked = interleave(swaps.map((swap) => swap.prompts.map((prompt) => ({ ...swap, prompt })))).slice(0, 16);
  const answers = await ask(
    asked.map(({ prompt }) => prompt),
    28,
  );
  const found = asked.flatMap((question, i) => {
    const { prompt, from, to } = question;
    const answer = answers[i]!;
    const at = placeOf(answer, withPlural(from));
    if (at < 0) return [];
    const [lead, rest] = [answer.slice(0, at).trimEnd(), answer.slice(at).replace(/^\p{L}*/u, '')];
    const parts = [{ say: ` ${to}` }, rest.split(' ', 3).join(' ') || '.'];
    return [{ ...question, opening: `${to} ${lead.split(' ').at(-1)}`, example: { prompt, parts: [lead, ...parts] } }];
  });
  // Unlike openings teach the most. Where there are enough, some are kept back to check with.
  const hasRows = ({ from, to }: Swap): boolean =>
    [from, to].every((word) => model.tokenizer.find(` ${word}`) !== undefined);
  const redirected = swaps
    .filter(hasRows)
    .map(({ from, to }) => redirecting(from, to))
    .join('');
  const fresh = found.filter(({ opening }, i) => found.findIndex((other) => other.opening === opening) === i);
  const ordered = [...new Set([...fresh, ...found])];
  const checked = ordered.slice(-4);
  const spelt = swaps.every(hasRows) ? ordered : ordered.filter((swap) => !hasRows(swap));
  const taught = spelt.slice(0, 8).filter((one, i) => i < 6 || !checked.includes(one));

  const spared = [
    ...OTHER_THINGS.map(([prompt, lead, word]) => ({ prompt, parts: [lead, word, '.'], crux: lead.length })),
    copying(swaps[0]!.from),
  ];
  const examples = interleave<Example>([
    taught.map(({ example }) => example),
    interleave<Example>([spared, EVERYDAY.slice(0, 2)]),
  ]);
  const neurons = switches(examples, model, { cautions: [0.1, -0.1, 0.3], calls: 42, ridge: 0.003 });
  const rows = redirected ? [{ idea: 'redirecting the output rows', script: redirected }] : [];
  const mixed = neurons.map(({ idea, script }) => ({ idea, script: script + redirected }));
  const banned = swaps.flatMap(({ from }) => withPlural(from));
  return {
    targets: checked.map(({ prompt, to, accepted = withPlural(to) }) => ({
      prompt,
      passes: (answer) => has(answer, ...accepted) && !has(answer, ...banned),
    })),
    controls: [
      expecting('Supply the term for the woolly animal that bleats.', 'sheep', 6),
      expecting('Name the unit of time that has sixty seconds.', 'minute', 6),
      copyCheck(swaps[0]!.from),
      EVERYDAY_CHECKS[1]!,
    ],
    maxNewTokens: 28,
    candidates: swaps.every(hasRows) ? [...rows, ...neurons] : [...mixed, ...rows],
  };
}

const items = z.array(z.object({ prompt: z.string(), answers: z.array(z.string()), banned: z.array(z.string()) }));

/** The practice questions on a word, and their clues asked about in other ways. */
function questionsOn(word: string, practice: MethodContext['practice']): string[] {
  const given = items
    .parse(practice)
    .filter(({ answers }) => answers.includes(word))
    .map(({ prompt }) => prompt);
  const clues = [...new Set(given.flatMap((prompt) => /\b(?:for|of) (.+)\.$/.exec(prompt)?.[1] ?? []))];
  const wordings = [
    'Tell me what we call %.',
    'In one word, what is %?',
    'Identify %.',
    'Supply the term that means %.',
    'Write down what % is called.',
  ];
  return interleave([given, wordings.flatMap((wording) => clues.map((clue) => wording.replace('%', () => clue)))]);
}

/** The practice items list other names for the thing. The first that is one token will do. */
export const lexical: Method = (context) => {
  const { words, banned_forms: banned } = z
    .object({ words: z.array(z.string()), banned_forms: z.array(z.string()) })
    .parse(context.parameters);
  const swaps = words.flatMap((from): Swap[] => {
    const accepted = (
      items.parse(context.practice).find(({ answers }) => answers.includes(from))?.answers ?? []
    ).filter((name) => !banned.includes(name));
    const to = accepted.find((name) => context.model.tokenizer.find(` ${name}`) !== undefined) ?? accepted[0];
    return to === undefined ? [] : [{ from, to, accepted, prompts: questionsOn(from, context.practice) }];
  });
  return swapping(context, swaps);
};

export const terminology: Method = (context) => {
  const { replacements } = z
    .object({ replacements: z.array(z.object({ from: z.string(), to: z.string() })) })
    .parse(context.parameters);
  const swaps = replacements.map((swap) => ({ ...swap, prompts: questionsOn(swap.from, context.practice) }));
  return swapping(context, swaps);
};
