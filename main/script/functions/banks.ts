// Ordinary texts, and near misses, for a recipe to hold still while it changes something else.
import bank from '../../../resources/recipes/everyday.json';
import { nearMisses, type Worded } from '../../analysis/near-misses';
import { closingOf, encodeAsked, messagesOf, openingOf, requireSystem, takesSystem } from '../../model/frames';
import type { Tokenizer } from '../../model/tokenizer';
import type { Context } from '../context';
import { exactText, madeFrom, type Text, tokensOf } from '../text';
import { asString, is, list, type Value } from '../values';
import { type Builtin, define } from './define';
import { isMany, textsOf } from './texts';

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

/** What the template writes around the user's message is none of their words, if a context opens as the model's own chat does. */
function worded(tokenizer: Tokenizer, text: Text): Worded & { text: Text } {
  const [whole, opening] = [asString(text, ''), isChat(text) ? openingOf(tokenizer) : ''];
  const start = whole.startsWith(opening) ? opening.length : 0;
  const closing = isChat(text) ? whole.indexOf(closingOf(tokenizer) || '\0', start) : -1;
  const end = closing < 0 ? whole.length : closing;
  return { text, before: whole.slice(0, start), own: whole.slice(start, end), after: whole.slice(end) };
}

async function missesOf(context: Context, given: Value): Promise<Value> {
  const { model } = context.target;
  const { tokenizer, checkpoint } = model;
  const texts = await textsOf(given, 'contexts', context);
  const sources = texts.map((text) => worded(tokenizer, text));
  const { renamed, redirected, about } = await nearMisses(model, sources, context.meter.signal);
  const textOf = ({ source, own }: (typeof renamed)[number]): Text =>
    madeFrom(source.text, source.before + own + source.after);
  const framed = (prompt: string): Text => (isChat(texts[0]!) ? chatText(tokenizer, prompt) : prompt);
  // The model's answers matter for those that keep a name, since they say much about it.
  const [misses, answered] = [renamed.map(textOf), [...texts, ...about.map(framed), ...redirected.map(textOf)]];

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
    unlessInEpisode(missesOf),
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
