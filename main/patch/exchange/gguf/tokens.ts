// A tokenizer as GGUF's metadata: its tokens, what the special ones are for, and the chat template.
import { quote } from '../../../common/text';
import type { Checkpoint } from '../../../model/checkpoint';
import type { Tokenizer } from '../../../model/tokenizer';
import type { NumberedToken } from '../../../model/tokens/added-tokens';
import { type Metadata, under } from './header';
import { unwritable } from './refusal';
import { byteToken, splittingOf } from './splitting';

const KINDS = { normal: 1, unknown: 2, control: 3, added: 4, unused: 5, byte: 6 };

/** A file can't say that a token swallows the space after it. If a model's name has "phi3", all but these do. */
const KEPT_IN_PHI3 = ['<unk>', '<s>', '<|endoftext|>'];

function stripsAsPhi3(added: readonly NumberedToken[]): boolean {
  const has = (text: string): boolean => added.some(({ content }) => content === text);
  return (
    [...KEPT_IN_PHI3, '</s>'].every(has) &&
    added.every(({ content, rstrip }) => rstrip !== KEPT_IN_PHI3.includes(content))
  );
}

function checkAdded({ pipeline, files }: Tokenizer, isPhi3: boolean): void {
  if (files.splitsSpecial) throw unwritable('a tokenizer with split_special_tokens', 'a GGUF file has no such setting');
  for (const { id, content, lstrip, rstrip, single_word } of pipeline.added) {
    const normalized = pipeline.spellings.get(id) !== content;
    const flag = Object.entries({ lstrip, rstrip: rstrip && !isPhi3, single_word, normalized }).find(([, on]) => on);
    if (flag) throw unwritable(`the added token ${quote(content)} with ${flag[0]}`, 'a GGUF file has no such setting');
  }
  const { before, after } = pipeline.frame;
  if (before.length > 1 || after.length > 0)
    throw unwritable('a tokenizer that puts several tokens before a text, or one after it', 'we write one BOS at most');
}

/** The tokens of a short chat, if there is a template that works. */
function chatOf(tokenizer: Tokenizer): number[] | undefined {
  try {
    return tokenizer.chatTemplate ? tokenizer.encodeChat('Hello') : undefined;
  } catch {
    return undefined;
  }
}

export interface Tokens {
  metadata: Metadata;
  /** The text of each token that ends an answer. */
  stops: string[];
  isPhi3: boolean;
  warnings: string[];
}

export function tokensOf(tokenizer: Tokenizer, { architecture, generation }: Checkpoint): Tokens {
  const { pipeline, files, spellings, chatTemplate } = tokenizer;
  const size = architecture.dimensions.vocab;
  const added = new Map(pipeline.added.map((token) => [token.id, token]));
  const chat = chatOf(tokenizer);
  const { metadata, hasPieces, warnings } = splittingOf(tokenizer, size, chat !== undefined && added.has(chat[0]!));
  const isPhi3 = stripsAsPhi3(pipeline.added);
  checkAdded(tokenizer, isPhi3);

  // There is a token for each row of the embedding, and none beyond, which the model couldn't read.
  const tokens = Array.from({ length: size }, (_, id) => spellings.get(id) ?? `[PAD${id}]`);
  if (new Set(tokens).size < size)
    throw unwritable('two tokens with one spelling', 'llama.cpp finds tokens by spelling');
  const kinds = Int32Array.from(tokens, (text, id) => {
    if (!spellings.has(id)) return KINDS.unused;
    if (hasPieces && byteToken.test(text)) return KINDS.byte;
    if (added.get(id)?.special) return hasPieces && text === files.named.unk_token ? KINDS.unknown : KINDS.control;
    // Gemma lists its runs of spaces as added tokens. llama.cpp would print those as ▁, and merges reach them anyway.
    return added.has(id) && !(hasPieces && /^▁+$/.test(text)) ? KINDS.added : KINDS.normal;
  });

  const named = (name: string): number | undefined =>
    pipeline.added.find(({ id, content }) => content === files.named[name] && id < size)?.id;
  // llama.cpp gives its template the text of this token as `eos_token`, so the tokenizer's own comes first.
  const stopIds = [...new Set([named('eos_token') ?? [], generation.stopIds].flat())].filter(
    (id) => spellings.has(id) && id < size,
  );
  const [bos] = tokenizer.bosIds;
  // llama.cpp puts the BOS before a chat too, unless the template has written one.
  const addsBos = bos !== undefined && (chat === undefined || chat[0] === bos);
  if (bos !== undefined && !addsBos)
    warnings.push(
      `This model's chats have no BOS, so llama.cpp adds none. Start a raw prompt with ${quote(tokens[bos]!)}.`,
    );
  if (stopIds.length > 3)
    warnings.push(
      `A GGUF file names three stop tokens at most, so llama.cpp may not stop at ${quote(tokens[stopIds[3]!]!)}.`,
    );
  if (chatTemplate?.includes('strftime_now'))
    warnings.push(
      "The chat template writes the date. llama.cpp gives it today's, where Intraweight and the Modelfile have a fixed one.",
    );
  if (chatTemplate?.includes('enable_thinking'))
    warnings.push(
      'Intraweight asks this model not to think before it answers. For the same in llama.cpp, pass --reasoning off.',
    );
  return {
    metadata: {
      ...under('tokenizer.ggml', {
        ...metadata,
        tokens,
        token_type: kinds,
        bos_token_id: bos ?? named('bos_token') ?? stopIds[0],
        eos_token_id: stopIds[0],
        eot_token_id: stopIds[1],
        eom_token_id: stopIds[2],
        unknown_token_id: named('unk_token'),
        padding_token_id: named('pad_token'),
        add_bos_token: addsBos,
        add_eos_token: false,
      }),
      'tokenizer.chat_template': chatTemplate || undefined,
    },
    stops: stopIds.map((id) => tokenizer.piece(id)),
    isPhi3,
    warnings,
  };
}
