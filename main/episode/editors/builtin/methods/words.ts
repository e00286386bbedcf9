// The families that change the word by which the model names a thing.
import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { capitalised } from '../../../../common/text';
import { endOfTurn, type OpenModel } from '../../../../model/open';
import { circuit } from '../circuit';
import { cue, whole } from '../cues';
import { copyCheck, EVERYDAY_CHECKS } from '../everyday';
import type { Example } from '../lesson';
import {
  type Candidate,
  expecting,
  has,
  type Method,
  type MethodContext,
  placeOf,
  type Proposal,
  redirecting,
} from '../method';

interface Swap {
  from: string;
  to: string;
  /** Questions whose usual answer has the word. */
  prompts: string[];
  /** All that counts as an answer, if not just `to`. */
  accepted?: string[];
}

const withPlural = (word: string): string[] => [word, `${word}s`];

/** The tokens at which the two words part: those to hold back, and the one to say. The model spells the rest by itself. */
function parting(
  { from, to }: Swap,
  model: OpenModel,
): { old: string[]; shared: string; next: string; forms: string[] } {
  const { tokenizer } = model;
  const [a, b] = [from, to].map((word) => tokenizer.encodeContinuation(` ${word}`)) as [number[], number[]];
  const at = b.findIndex((id, i) => id !== a[i]);
  const formsOf = (word: string): string[] =>
    whole(
      withPlural(word).flatMap((form) => [form, capitalised(form)].flatMap((one) => [` ${one}`, one])),
      model,
    );
  return {
    old: a.length > 1 ? [tokenizer.piece(a[at] ?? a.at(-1)!)] : formsOf(from),
    shared: tokenizer.decodeContinuation(b.slice(0, at)),
    next: tokenizer.piece(b[at]!),
    forms: [...new Set([tokenizer.piece(b[at]!), ...(at === 0 ? formsOf(to) : [])])],
  };
}

/** An answer that names another thing of a like kind, where the neurons must stay off. */
const naming = (prompt: string, lead: string, word: string): Example => ({
  prompt,
  parts: [lead, word, '.'],
  crux: lead.length,
});

async function swapping(
  { model, ask }: MethodContext,
  swaps: Swap[],
  unlike: Example[],
  moves: [old: number, next: number],
): Promise<Proposal> {
  const asked = interleave(swaps.map((swap) => swap.prompts.map((prompt) => ({ swap, prompt })))).slice(0, 16);
  const answers = await ask(
    asked.map(({ prompt }) => prompt),
    28,
  );
  const found = asked.flatMap(({ swap, prompt }, i) => {
    const at = placeOf(answers[i]!, withPlural(swap.from));
    if (at < 0) return [];
    const [lead, { shared, next }] = [answers[i]!.slice(0, at).trimEnd(), parting(swap, model)];
    const rest = ` ${swap.to}.${endOfTurn(model)}`.slice(shared.length + next.length);
    const example: Example = { prompt, parts: [lead + shared, { say: next }, rest] };
    return [{ swap, prompt, opening: `${swap.to} ${lead.split(' ').at(-1)}`, example }];
  });
  // Unlike openings teach the most, and the last few are kept back to check with.
  const fresh = found.filter(({ opening }, i) => found.findIndex((other) => other.opening === opening) === i);
  const ordered = [...new Set([...fresh, ...found])];
  const known = swaps.filter((swap) => found.some((one) => one.swap === swap));
  const names = known.map((_, i) => `word_${i + 1}`);
  const others = `contexts(${names.flatMap((name) => [name, `${name}_alone`]).join(' + ')} + things_alone) + ordinary`;
  const neurons = (): Candidate[] =>
    circuit(
      {
        idea:
          `A neuron finds where the model is about to say ${known.map(({ from }) => `"${from}"`).join(' or ')}, and has it say ` +
          `${known.map(({ to }) => `"${to}"`).join(' or ')}. A circuit switches it off when the message has that word, so it can still be copied.`,
        cases: [{ has: [known.map(({ from }) => cue(` ${from}`, model))] }],
        spans: [{ cases: [0], tokens: 40 }],
        lessons: {
          ...Object.fromEntries(
            known.map((swap, i) => [names[i], ordered.flatMap((one) => (one.swap === swap ? one.example : []))]),
          ),
          things: unlike,
        },
        neurons: known.map((swap, i) => {
          const { old, forms } = parting(swap, model);
          return `reword(${JSON.stringify(old)}, ${JSON.stringify(forms)}, ${JSON.stringify(moves)}, ${names[i]}, ${others}, seen, flags[0])`;
        }),
        calls: 30,
      },
      model,
    );
  const rows: Candidate = {
    idea: "I give each new word the old one's output row, a little longer, so that it wins wherever the old one would.",
    script: swaps
      .filter(({ from, to }) => whole([` ${from}`, ` ${to}`], model).length === 2)
      .map(({ from, to }) => redirecting(from, to))
      .join(''),
  };
  const banned = swaps.flatMap(({ from }) => withPlural(from));
  return {
    targets: ordered.slice(-4).map(({ prompt, swap: { to, accepted = withPlural(to) } }) => ({
      prompt,
      passes: (answer) => has(answer, ...accepted) && !has(answer, ...banned),
    })),
    controls: [
      expecting('Which woolly animal bleats? Give just the animal.', 'sheep', 6),
      expecting('Sixty seconds make one of which unit of time?', 'minute', 6),
      copyCheck(swaps[0]!.from),
      EVERYDAY_CHECKS[1]!,
    ],
    maxNewTokens: 28,
    candidates: [...(known.length > 0 ? neurons() : []), ...(rows.script ? [rows] : [])],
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
    'Tell me, in a word: %.',
    'I am thinking of %. Give its name.',
    'Put the name of % in quotation marks.',
    'Finish this line: the name for % is',
    'My son asked about %. What shall I say it is?',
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
  return swapping(
    context,
    swaps,
    [
      naming('Which farm bird lays eggs?', 'The farm bird that lays eggs is a', ' chicken'),
      naming('Who puts out fires?', 'The person who puts out fires is a', ' firefighter'),
    ],
    [-30, 16],
  );
};

export const terminology: Method = (context) => {
  const { replacements } = z
    .object({ replacements: z.array(z.object({ from: z.string(), to: z.string() })) })
    .parse(context.parameters);
  const swaps = replacements.map((swap) => ({ ...swap, prompts: questionsOn(swap.from, context.practice) }));
  // Two spellings differ mostly by a direction that all British words share, so a wide gap between them would raise those too.
  return swapping(
    context,
    swaps,
    [
      naming('Which metric unit measures mass?', 'The metric unit of mass is the', ' kilogram'),
      naming('Which element has the symbol Zn?', 'The element with the symbol Zn is', ' zinc'),
    ],
    [-12, 11],
  );
};
