// Ordinary texts, and near misses, for a recipe to hold still while it changes something else.
import bank from '../../../resources/recipes/everyday.json';
import { namesIn, namesLike } from '../../analysis/names';
import { groupBy } from '../../common/lists';
import { encodeAsked, messagesOf, openingOf, requireSystem, takesSystem } from '../../model/frames';
import type { Tokenizer } from '../../model/tokenizer';
import type { Context } from '../context';
import { exactText, madeFrom, type Text, tokensOf } from '../text';
import { asString, is, list, type Value } from '../values';
import { type Builtin, define } from './define';
import { isMany, textsOf } from './texts';

/** The places, among the names nearest to one, of those that take its place. Far ones keep the rest of the field off. */
const RANKS = [0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144];
const SWAPS_A_TEXT = 6;
const MOST_NAMES = 8;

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

async function nearMisses(context: Context, given: Value): Promise<Value> {
  const { model } = context.target;
  const { tokenizer } = model;
  const texts = await textsOf(given, 'contexts', context);
  const uses = texts.flatMap((source) => {
    const [whole, start] = [asString(source, ''), ownStart(tokenizer, source) ?? 0];
    return [...new Set(namesIn(tokenizer, whole.slice(start)))].map((name) => ({
      source,
      name,
      swapped: (other: string) =>
        whole.slice(0, start) + whole.slice(start).replace(new RegExp(`(?<!\\p{L})${name}(?!\\p{L})`, 'gu'), other),
    }));
  });
  const own = new Set(uses.map(({ name }) => name));
  // A wording that is given with several names is meant for any name.
  const open = [...groupBy(uses, ({ swapped }) => swapped('_')).values()]
    .filter((alike) => alike.some(({ name }) => name !== alike[0]!.name))
    .flatMap((alike) => alike.map(({ name }) => name));
  const byName = [...groupBy(uses, ({ name }) => name)]
    .filter(([name]) => !open.includes(name))
    .toSorted((a, b) => b[1].length - a[1].length);
  const misses: Text[] = [];
  for (const [name, some] of byName.slice(0, MOST_NAMES)) {
    const like = (await namesLike(model, name, context.meter.signal)).filter((other) => !own.has(other));
    const others = RANKS.flatMap((rank) => like[rank] ?? []);
    some.slice(0, RANKS.length).forEach(({ source, swapped }, i) => {
      // Each wording gets every other name, so that near and far ones are in each.
      const chosen = others.filter((_, k) => some.length === 1 || (k + i) % (RANKS.length / SWAPS_A_TEXT) === 0);
      misses.push(...chosen.map((other) => madeFrom(source, swapped(other))));
    });
    for (const prompt of bank.about.map((wording) => wording.replace('{name}', name)))
      misses.push(isChat(some[0]!.source) ? chatText(tokenizer, prompt) : prompt);
  }
  const taken = new Set(texts.map((text) => asString(text, '')));
  return list(misses.filter((text) => !taken.has(asString(text, ''))));
}

export const BANK_FUNCTIONS: Builtin[] = [
  define(
    'everyday()',
    'About fifty ordinary texts and chats, for an edit to leave alone. In an episode there are none.',
    unlessInEpisode((context) => list(everyday(context))),
  ),
  define(
    'near_misses(contexts)',
    'The contexts with other names in place of theirs, and other questions on those names. In an episode there are none.',
    unlessInEpisode(nearMisses),
  ),
  define(
    'system_prompts()',
    'A few system prompts to fit on. There are none in an episode, or if the model takes none.',
    unlessInEpisode(({ target }) => list([...systemsOf(target.model.tokenizer)])),
  ),
  define(
    'with_system(context, system)',
    "A context from chat under another system prompt, or a list of them. It is None for one that doesn't reach the user's message.",
    async (context, given, system) => {
      const { tokenizer } = context.target.model;
      requireSystem(tokenizer);
      const opening = openingOf(tokenizer, asString(system, 'system'));
      const moved = (await textsOf(given, 'context', context)).map((text) => {
        const start = ownStart(tokenizer, text);
        return start === undefined ? null : madeFrom(text, opening + asString(text, '').slice(start));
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
