// Prompts that are like some given ones, and that an edit for those should leave alone.
import bank from '../../resources/recipes/everyday.json';
import { isContent } from '../common/garble';
import { groupBy } from '../common/lists';
import { wholeWord } from '../common/prose';
import type { OpenModel } from '../model/open';
import { namesIn, namesLike } from './names';

const [MOST_NAMES, MOST_WORDINGS] = [4, 6];
/** So many names take the place of one in each wording. The first few are the same in all. */
const [SWAPS, NEAREST] = [16, 4];

/** A user's own words, with whatever a chat template writes around them. */
export interface Worded {
  before: string;
  own: string;
  after: string;
}

/** One of the given texts, with other words of the user's. */
export interface Changed<Source> {
  source: Source;
  own: string;
}

interface Use<Source> {
  word: string;
  source: Source;
}

const swapped = <Source extends Worded>({ word, source }: Use<Source>, other: string): Changed<Source> => ({
  source,
  own: source.own.replace(wholeWord(word, 'g'), other),
});

function usesIn<Source extends Worded>(
  sources: readonly Source[],
  wordsIn: (own: string) => string[],
): Use<Source>[][] {
  const uses = sources.flatMap((source) => [...new Set(wordsIn(source.own))].map((word) => ({ word, source })));
  // A wording that is given with several words in one place is meant for any word there.
  const open = [...groupBy(uses, (use) => use.source.before + swapped(use, '_').own + use.source.after).values()]
    .filter((alike) => alike.some(({ word }) => word !== alike[0]!.word))
    .flatMap((alike) => alike.map(({ word }) => word));
  return [...groupBy(uses, ({ word }) => word).values()]
    .filter(([use]) => !open.includes(use!.word))
    .toSorted((a, b) => b.length - a.length);
}

/** `renamed` ask the same of other names, `redirected` ask something else in the same words, and `about` are other questions on their names. */
export async function nearMisses<Source extends Worded>(
  model: OpenModel,
  sources: readonly Source[],
  signal?: AbortSignal,
) {
  const [renamed, redirected, about]: [Changed<Source>[], Changed<Source>[], string[]] = [[], [], []];
  const names = usesIn(sources, (own) => namesIn(model.tokenizer, own));
  for (const uses of names.slice(0, MOST_NAMES)) {
    const { word } = uses[0]!;
    const like = await namesLike(model, word, signal);
    const others = like.filter((other) => !names.some(([use]) => use!.word === other));
    // Each wording gets the nearest names, and a share of the farther ones.
    uses.slice(0, MOST_WORDINGS).forEach((use, i) => {
      const chosen = others.filter((_, rank) => rank < NEAREST || (rank + i) % 3 === 0);
      renamed.push(...chosen.slice(0, SWAPS).map((other) => swapped(use, other)));
    });
    about.push(...bank.about.map((wording) => wording.replace('{name}', word)));
  }

  // A plain word that all the texts have is what they ask about those names, such as "capital".
  const plain = usesIn(sources, (own) => (own.match(/(?<=\s)\p{Ll}{4,}/gu) ?? []).filter(isContent));
  const shared = plain.filter(({ length }) => length === sources.length).slice(0, 2);
  for (const uses of shared)
    uses.slice(0, MOST_WORDINGS).forEach((use, i) => {
      const nouns = bank.nouns.filter((noun, k) => noun !== use.word && (uses.length === 1 || (k + i) % 2 === 0));
      redirected.push(...nouns.map((noun) => swapped(use, noun)));
    });
  const wordsOf = (all: Use<Source>[][]): string[] => all.map(([use]) => use!.word);
  return { names: wordsOf(names), words: wordsOf(shared), renamed, redirected, about };
}
