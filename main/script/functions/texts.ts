// Between texts and tokens.
import { encodeAsked, messagesOf, requireSystem } from '../../model/frames';
import { endOfTurn } from '../../model/open';
import type { Tokenizer } from '../../model/tokenizer';
import type { Context } from '../context';
import { exactText, type Text, tokensOf } from '../text';
import {
  asInteger,
  asString,
  integers,
  is,
  isArrayLike,
  isString,
  list,
  mismatch,
  truthOf,
  type Value,
  wrapIndex,
} from '../values';
import { type Builtin, define } from './define';
import { WORD_FUNCTIONS } from './words';

export const isMany = (value: Value): boolean => is(value, 'list', 'tuple') || isArrayLike(value);

export const oneOrMany = async (value: Value, context: Context): Promise<Value[]> =>
  isMany(value) ? context.iterate(value) : [value];

export async function tokenIds(value: Value, context: Context): Promise<number[]> {
  const { tokenizer, checkpoint } = context.target.model;
  return (await oneOrMany(value, context)).map((item) =>
    isString(item)
      ? tokenizer.idOf(asString(item, 'A token'))
      : wrapIndex(asInteger(item, 'A token'), checkpoint.architecture.dimensions.vocab, 'A token'),
  );
}

/** Charges for splitting it into tokens. */
function asText(value: Value, what: string, { meter }: Context): Text {
  meter.spend('arithmetic', 5000 * asString(value, what).length);
  return value as Text;
}

export async function textsOf(value: Value, what: string, context: Context): Promise<Text[]> {
  const texts = (await oneOrMany(value, context)).map((item) => asText(item, what, context));
  if (texts.length === 0) throw mismatch(what, value, 'a string or a list of strings');
  return texts;
}

/** A text's tokens, apart from a BOS that the model reads and the text doesn't show. */
function splitOffBos(text: Text, tokenizer: Tokenizer): { bos: number[]; own: number[] } {
  const [all, bos] = [tokensOf(text, tokenizer), tokenizer.bosIds];
  const isShown = asString(text, 'text').startsWith(tokenizer.decodeContinuation(bos)) && is(text, 'text');
  const length = !isShown && bos.every((id, i) => id === all[i]) ? bos.length : 0;
  return { bos: all.slice(0, length), own: all.slice(length) };
}

export const TEXT_FUNCTIONS: Builtin[] = [
  define('token(text)', 'The id of the one token that is this text.', ({ target }, text) =>
    BigInt(target.model.tokenizer.idOf(asString(text, 'text'))),
  ),
  define(
    'tokens(text, continues=False)',
    'The ids of the tokens of a text. With continues=True, as they are straight after other text.',
    (context, given, continues) => {
      const [{ tokenizer }, text] = [context.target.model, asText(given, 'text', context)];
      if (truthOf(continues)) return list(integers(tokenizer.encodeContinuation(asString(text, 'text'))));
      if (typeof text === 'string') return list(integers(tokenizer.encodePhrase(text)));
      return list(integers(text.isChat ? tokensOf(text, tokenizer) : splitOffBos(text, tokenizer).own));
    },
  ),
  define('piece(id)', "A token's text, or a list of them for a list of ids.", async (context, id) => {
    const pieces = (await tokenIds(id, context)).map((one) => context.target.model.tokenizer.piece(one));
    return isMany(id) ? list(pieces) : pieces[0]!;
  }),
  define('from_tokens(ids)', 'The text that the model reads as exactly these tokens.', async (context, given) => {
    const ids = await tokenIds(given, context);
    const text = context.target.model.tokenizer.decodeContinuation(ids);
    context.meter.items(text.length);
    return exactText(text, ids, false);
  }),
  ...WORD_FUNCTIONS,
  define(
    'chat(prompt, system=None)',
    'A prompt as the model sees it in a chat, ending where the answer begins.',
    (context, given, instructions) => {
      const [{ tokenizer }, prompt] = [context.target.model, asString(asText(given, 'prompt', context), 'prompt')];
      const system = instructions === null ? undefined : asString(asText(instructions, 'system', context), 'system');
      if (system !== undefined) requireSystem(tokenizer);
      const text = tokenizer.conversation(messagesOf({ prompt, system }));
      context.meter.items(text.length);
      return {
        ...exactText(text, encodeAsked(tokenizer, { prompt, system }), true),
        ...(system === undefined && { prompt }),
      };
    },
  ),
  define(
    'prefixes(start, text)',
    'What the model has read before each token of a text: start, then start and the first token, and so on.',
    (context, ...args) => {
      const { tokenizer } = context.target.model;
      const [start, text] = [asText(args[0]!, 'start', context), asText(args[1]!, 'text', context)];
      const [before, after] = [asString(start, 'start'), asString(text, 'text')];
      // With nothing before it, the text is read as it would be alone.
      const opening = before === '' ? text : start;
      const { bos, own } = splitOffBos(opening, tokenizer);
      const [read, ids] = before === '' ? [bos, own] : [[...bos, ...own], tokenizer.encodeContinuation(after)];
      context.meter.items(ids.length * (before.length + after.length));
      const added = (i: number): string =>
        before === '' ? tokenizer.decode(ids.slice(0, i), true) : tokenizer.decodeContinuation(ids.slice(0, i));
      const isChat = is(opening, 'text') && opening.isChat;
      return list(ids.map((_, i) => exactText(before + added(i), [...read, ...ids.slice(0, i)], isChat)));
    },
  ),
  define('end_of_turn()', 'The text of the token that the chat template ends an answer with.', ({ target }) =>
    endOfTurn(target.model),
  ),
];
