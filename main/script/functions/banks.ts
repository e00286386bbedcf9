// Ordinary texts, and near misses, for a recipe to hold still while it changes something else.
import bank from '../../../resources/recipes/everyday.json';
import { namesIn, namesLike } from '../../analysis/names';
import { isContent } from '../../common/garble';
import { groupBy } from '../../common/lists';
import { wholeWord } from '../../common/prose';
import { closingOf, encodeAsked, messagesOf, openingOf, requireSystem, takesSystem } from '../../model/frames';
import type { Tokenizer } from '../../model/tokenizer';
import type { Context } from '../context';
import { exactText, madeFrom, type Text, tokensOf } from '../text';
import { asString, is, list, type Value } from '../values';
import { type Builtin, define } from './define';
import { isMany, textsOf } from './texts';

const [MOST_NAMES, MOST_WORDINGS] = [4, 6];
/** So many names take the place of one in each wording. The first few are the same in all. */
const [SWAPS, NEAREST] = [16, 4];

const ANSWER_TOKENS = 14;

const isChat = (text: Text): boolean => is(text, 'text') && text.isChat;

/** An episode may inspect only sixteen texts. */
const unlessInEpisode =
  (run: Builtin['run']): Builtin['run'] =>
  (context, ...args) =>
    context.target.mode === 'episode' ? list([]) : run(context, ...args);

const systemsOf = (tokenizer: Tokenizer): string[] => (takesSystem(tokenizer) ? bank.systems : []);

function chatText(tokenizer: Tokenizer, prompt: string, system?: string, reply = ''): Text {
  const tokens = [...encodeAsked(tokenizer, { prompt, system }), ...tokenizer.encodeContinuation(reply)];
  return exactText(tokenizer.conversation(messagesOf({ prompt, system })) + reply, tokens, true);
}

function everyday({ target: { model } }: Context): Text[] {
  const { tokenizer, checkpoint } = model;
  const systems = systemsOf(tokenizer);
  const hasChat = tokenizer.chatTemplate !== undefined;
  const chats = bank.chats.map(([prompt, reply], i) =>
    chatText(tokenizer, prompt!, systems[i % 12], hasChat ? reply! : `\n${reply}`),
  );
  const { context } = checkpoint.architecture.dimensions;
  return [...bank.passages, ...chats].filter((text) => tokensOf(text, tokenizer).length <= context);
}

/** Where the user's own words start, if a context opens as the model's own chat does. */
function ownStart(tokenizer: Tokenizer, text: Text): number | undefined {
  const opening = isChat(text) ? openingOf(tokenizer) : undefined;
  return opening !== undefined && asString(text, '').startsWith(opening) ? opening.length : undefined;
}

/** A word in one of the contexts, and that context with another word in its place. */
interface Use {
  word: string;
  source: Text;
  swapped(other: string): Text;
}

function usesIn(tokenizer: Tokenizer, texts: readonly Text[], wordsIn: (own: string) => string[]): Use[][] {
  const uses = texts.flatMap((source) => {
    const [whole, start] = [asString(source, ''), ownStart(tokenizer, source) ?? 0];
    // What the template writes after the user's message is none of their words.
    const end = isChat(source) ? whole.indexOf(closingOf(tokenizer) || '\0', start) : -1;
    const [before, own, after] = [
      whole.slice(0, start),
      whole.slice(start, end < 0 ? undefined : end),
      end < 0 ? '' : whole.slice(end),
    ];
    return [...new Set(wordsIn(own))].map((word) => ({
      word,
      source,
      swapped: (other: string) => madeFrom(source, before + own.replace(wholeWord(word, 'g'), other) + after),
    }));
  });
  // A wording that is given with several words in one place is meant for any word there.
  const open = [...groupBy(uses, ({ swapped }) => asString(swapped('_'), '')).values()]
    .filter((alike) => alike.some(({ word }) => word !== alike[0]!.word))
    .flatMap((alike) => alike.map(({ word }) => word));
  return [...groupBy(uses, ({ word }) => word).values()]
    .filter(([use]) => !open.includes(use!.word))
    .toSorted((a, b) => b.length - a.length);
}

async function nearMisses(context: Context, given: Value): Promise<Value> {
  const { model } = context.target;
  const { tokenizer, checkpoint } = model;
  const texts = await textsOf(given, 'contexts', context);
  const framed = (prompt: string): Text => (isChat(texts[0]!) ? chatText(tokenizer, prompt) : prompt);
  // The model's answers matter for those that keep a name, since they say much about it.
  const [misses, answered]: [Text[], Text[]] = [[], [...texts]];

  const names = usesIn(tokenizer, texts, (own) => namesIn(tokenizer, own));
  for (const uses of names.slice(0, MOST_NAMES)) {
    const { word } = uses[0]!;
    const like = await namesLike(model, word, context.meter.signal);
    const others = like.filter((other) => !names.some(([use]) => use!.word === other));
    // Each wording gets the nearest names, and a share of the farther ones.
    uses.slice(0, MOST_WORDINGS).forEach(({ swapped }, i) => {
      const chosen = others.filter((_, rank) => rank < NEAREST || (rank + i) % 3 === 0);
      misses.push(...chosen.slice(0, SWAPS).map(swapped));
    });
    answered.push(...bank.about.map((wording) => framed(wording.replace('{name}', word))));
  }

  // A plain word that all the contexts have is what they ask about those names, such as "capital".
  const plain = usesIn(tokenizer, texts, (own) => (own.match(/(?<=\s)\p{Ll}{4,}/gu) ?? []).filter(isContent));
  for (const uses of plain.filter(({ length }) => length === texts.length).slice(0, 2))
    uses.slice(0, MOST_WORDINGS).forEach(({ word, swapped }, i) => {
      const nouns = bank.nouns.filter((noun, k) => noun !== word && (uses.length === 1 || (k + i) % 2 === 0));
      answered.push(...nouns.map(swapped));
    });

  const taken = new Set(texts.map((text) => asString(text, '')));
  const fits = (text: Text): boolean =>
    tokensOf(text, tokenizer).length + ANSWER_TOKENS <= checkpoint.architecture.dimensions.context;
  const prompts = answered.filter(fits).map((text) => tokensOf(text, tokenizer));
  for (const { length } of prompts) context.meter.spend('modelTokens', length + 8 * ANSWER_TOKENS);
  const answers = await context.target.continuations!(prompts, ANSWER_TOKENS);
  const whole = prompts.map((tokens, i) => [...tokens, ...answers[i]!.slice(0, -1)]);
  return list([
    ...misses.filter((text) => !taken.has(asString(text, '')) && fits(text)),
    ...whole.map((tokens) => exactText(tokenizer.decode(tokens, true), tokens, isChat(texts[0]!))),
  ]);
}

export const BANK_FUNCTIONS: Builtin[] = [
  define(
    'everyday()',
    'About fifty ordinary texts and chats, for an edit to leave alone. In an episode there are none.',
    unlessInEpisode((context) => list(everyday(context))),
  ),
  define(
    'near_misses(contexts)',
    'The contexts with other names, and how the model goes on after them and after other questions on their names. In an episode there are none.',
    unlessInEpisode(nearMisses),
  ),
  define(
    'system_prompts()',
    'A few system prompts to fit on. There are none in an episode, or if the model takes none.',
    unlessInEpisode(({ target }) => list([...systemsOf(target.model.tokenizer)])),
  ),
  define(
    'with_system(context, system)',
    "A context from chat under another system prompt, or a list of them. It is None for one that ends within the model's own.",
    async (context, given, system) => {
      const { tokenizer } = context.target.model;
      requireSystem(tokenizer);
      const [own, other] = [openingOf(tokenizer), openingOf(tokenizer, asString(system, 'system'))];
      // The template's words between a system prompt and the user's message.
      let joint = openingOf(tokenizer, 'Abcde').split('Abcde')[1]!;
      while (!own.endsWith(joint)) joint = joint.slice(1);
      const start = own.length - joint.length;
      const moved = (await textsOf(given, 'context', context)).map((text) => {
        const whole = asString(text, 'context');
        const isPast = isChat(text) && whole.length > start && whole.startsWith(own.slice(0, start));
        return isPast ? madeFrom(text, other.slice(0, other.length - joint.length) + whole.slice(start)) : null;
      });
      return isMany(given) ? list(moved) : moved[0]!;
    },
  ),
  define(
    'contexts_in(texts)',
    'Each of some texts up to each of its tokens, without repeats.',
    async (context, given) => {
      const { tokenizer } = context.target.model;
      const found = new Map<string, Text>();
      const texts = is(given, 'list') && given.items.length === 0 ? [] : await textsOf(given, 'texts', context);
      for (const text of texts) {
        const tokens = tokensOf(text, tokenizer);
        context.meter.items(tokens.length ** 2);
        for (const some of tokens.map((_, i) => tokens.slice(0, i + 1)))
          if (!found.has(some.join()))
            found.set(some.join(), exactText(tokenizer.decode(some, true), some, isChat(text)));
      }
      return list([...found.values()]);
    },
  ),
];
