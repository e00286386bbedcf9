// The third stage of a tokenizer, its "model": it turns a word into tokens.
import { BPE, Unigram } from '@huggingface/tokenizers';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { isRecord } from '../../common/parse';
import { quote } from '../../common/text';
import { build, type Builder, unsupported, withOptions } from './steps';

export interface Vocabulary {
  type: string;
  ids: ReadonlyMap<string, number>;
  /** Only for BPE: its merges, the first to be made first, and its settings. */
  pairs?: {
    merges: readonly (string | readonly [string, string])[];
    byteFallback: boolean;
    ignoresMerges: boolean;
    suffix: string;
  };
  /** `isRest` says that it is the rest of a word whose start has been read. */
  split(word: string, isRest: boolean): number[];
}

type Ids = Vocabulary['ids'];

// A schema for each entry would take seconds on a large vocabulary.
const vocabSchema = z.custom<Record<string, number>>(
  (vocab) => isRecord(vocab) && Object.values(vocab).every((id) => Number.isInteger(id) && (id as number) >= 0),
  'expected tokens with their ids',
);
const listOf = <Item>(isItem: (item: unknown) => boolean, expected: string) =>
  z.custom<Item[]>((list) => Array.isArray(list) && list.every(isItem), `expected ${expected}`);
const flag = z.boolean().nullish();

function unknownIn(ids: Ids, token: string | undefined, text: string): number {
  const id = token === undefined ? undefined : ids.get(token);
  if (id !== undefined) return id;
  throw new UserError(`This tokenizer has no token for ${quote(text)}, and none for unknown text. Leave it out.`);
}

/** The byte tokens that spell a text, if the vocabulary has them all. */
function bytesIn(ids: Ids, text: string): number[] | undefined {
  const bytes = [...Buffer.from(text)].map((byte) =>
    ids.get(`<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`),
  );
  return bytes.every((id) => id !== undefined) ? bytes : undefined;
}

const bytePairs = withOptions(
  {
    vocab: vocabSchema,
    merges: listOf<[string, string]>((merge) => typeof merge === 'string' || Array.isArray(merge), 'pairs of tokens'),
    unk_token: z.string().nullish(),
    dropout: z.number().nullish(),
    continuing_subword_prefix: z.string().nullish(),
    end_of_word_suffix: z.string().nullish(),
    fuse_unk: flag,
    byte_fallback: flag,
    ignore_merges: flag,
  },
  ({ vocab, merges, unk_token, fuse_unk, byte_fallback, ignore_merges, ...options }): Omit<Vocabulary, 'type'> => {
    if (options.dropout) throw unsupported('tokenizer.json', 'a BPE dropout, for training', 'Set "dropout" to null');
    if (options.continuing_subword_prefix)
      throw unsupported('tokenizer.json', 'BPE with a continuing_subword_prefix', 'Use another checkpoint');
    const suffix = options.end_of_word_suffix ?? '';
    const model = new BPE({ type: 'BPE', vocab, merges, end_of_word_suffix: suffix, ignore_merges: false });
    const ids = model.tokens_to_ids;
    const fallback = (text: string): number[] | undefined => (byte_fallback ? bytesIn(ids, text) : undefined);
    return {
      ids,
      pairs: { merges, byteFallback: Boolean(byte_fallback), ignoresMerges: Boolean(ignore_merges), suffix },
      split(word) {
        if (ignore_merges && ids.has(word)) return [ids.get(word)!];
        // With no token for unknown text, such a character is dropped before its neighbours are merged.
        const kept = unk_token || suffix ? word : [...word].filter((one) => ids.has(one) || fallback(one)).join('');
        const isUnknown = (piece: string | undefined): boolean =>
          piece !== undefined && !ids.has(piece) && !fallback(piece);
        return model.bpe(kept).flatMap((piece, i, pieces) => {
          const known = ids.get(piece) ?? fallback(piece);
          return (
            known ?? (!unk_token || (fuse_unk && isUnknown(pieces[i - 1])) ? [] : unknownIn(ids, unk_token, piece))
          );
        });
      },
    };
  },
);

const unigram = withOptions(
  {
    vocab: listOf<[string, number]>(
      (entry) => Array.isArray(entry) && typeof entry[0] === 'string' && typeof entry[1] === 'number',
      'tokens with their scores',
    ),
    unk_id: z.int().nullish(),
    byte_fallback: flag,
  },
  ({ vocab, unk_id, byte_fallback }): Omit<Vocabulary, 'type'> => {
    const model = new Unigram({ type: 'Unigram', vocab, unk_id: unk_id ?? -1 }, '');
    const ids = model.tokens_to_ids;
    return {
      ids,
      split(word) {
        const pieces: string[] = [];
        let inUnknown = false;
        for (const piece of model.tokenize(word)) {
          pieces.push(inUnknown && !ids.has(piece) ? pieces.pop()! + piece : piece);
          inUnknown = !ids.has(piece);
        }
        return pieces.flatMap(
          (piece) =>
            ids.get(piece) ??
            (byte_fallback ? bytesIn(ids, piece) : undefined) ??
            unknownIn(ids, model.unk_token, piece),
        );
      },
    };
  },
);

const wordPieces = withOptions(
  {
    vocab: vocabSchema,
    unk_token: z.string(),
    continuing_subword_prefix: z.string(),
    max_input_chars_per_word: z.int().default(100),
  },
  ({ vocab, unk_token, continuing_subword_prefix: prefix, max_input_chars_per_word }): Omit<Vocabulary, 'type'> => {
    const ids = new Map(Object.entries(vocab));
    return {
      ids,
      split(word, isRest) {
        const [characters, tokens] = [[...word], [] as number[]];
        if (characters.length > max_input_chars_per_word) return [unknownIn(ids, unk_token, word)];
        for (let start = 0, end; start < characters.length; start = end) {
          const idUpTo = (stop: number): number | undefined =>
            ids.get((start > 0 || isRest ? prefix : '') + characters.slice(start, stop).join(''));
          for (end = characters.length; idUpTo(end) === undefined;)
            if (--end === start) return [unknownIn(ids, unk_token, word)];
          tokens.push(idUpTo(end)!);
        }
        return tokens;
      },
    };
  },
);

const wholeWords = withOptions(
  { vocab: vocabSchema, unk_token: z.string() },
  ({ vocab, unk_token }): Omit<Vocabulary, 'type'> => {
    const ids = new Map(Object.entries(vocab));
    return { ids, split: (word) => [ids.get(word) ?? unknownIn(ids, unk_token, word)] };
  },
);

const MODELS: Record<string, Builder<Omit<Vocabulary, 'type'>>> = {
  BPE: bytePairs,
  Unigram: unigram,
  WordPiece: wordPieces,
  WordLevel: wholeWords,
};

/** The oldest files, such as GPT-2's, don't name it. */
function typeOf(model: Record<string, unknown>): string {
  if (typeof model.type === 'string') return model.type;
  if ('merges' in model) return 'BPE';
  if (Array.isArray(model.vocab)) return 'Unigram';
  return 'continuing_subword_prefix' in model ? 'WordPiece' : 'WordLevel';
}

export function vocabularyOf(model: Record<string, unknown>): Vocabulary {
  const type = typeOf(model);
  return { type, ...build(MODELS, 'model', { ...model, type }) };
}
