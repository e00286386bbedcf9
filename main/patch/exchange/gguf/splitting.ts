// Which of llama.cpp's tokenizers splits text as a checkpoint's does. It has a fixed set, and a wrong one gives no error.
import { quote } from '../../../common/text';
import type { Tokenizer } from '../../../model/tokenizer';
import { BYTE_CHARACTERS } from '../../../model/tokens/pre-tokenizers';
import type { Step } from '../../../model/tokens/steps';
import type { Vocabulary } from '../../../model/tokens/vocabulary';
import type { Metadata } from './header';
import { unwritable } from './refusal';

export interface Splitting {
  metadata: Metadata;
  /** It is SentencePiece's kind, which writes a space as ▁ and has a token for each byte. */
  hasPieces: boolean;
  warnings: string[];
}

type Pairs = NonNullable<Vocabulary['pairs']>;

export const byteToken = /^<0x[0-9A-F]{2}>$/;

const wordsWith = (digits: string): string =>
  String.raw`Split /(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+/, bytes`;

/** `tokenizer.ggml.pre`, by the steps that it stands for. */
const BYTE_LEVEL = new Map([
  ['ByteLevel', 'gpt-2'],
  ['Digits, ByteLevel', 'smollm'],
  [wordsWith(String.raw`\p{N}`), 'qwen2'],
  [wordsWith(String.raw`\p{N}{1,3}`), 'dbrx'],
  [`${wordsWith(String.raw`\p{N}{1,3}`)}, ignore_merges`, 'llama-bpe'],
]);

/** Where SentencePiece puts a space, by the steps. `each` is before every text, and after every special token. */
const PREFIXES = new Map([
  ['Replace " " ▁', 'never'],
  // No space is left for this split to find.
  ['Replace " " ▁, Split " " MergedWithPrevious', 'never'],
  ['Prepend ▁, Replace " " ▁', 'each'],
  ...['never', 'first', 'always'].map((scheme) => [`Metaspace ▁ ${scheme}`, scheme] as const),
]);

/** A step, with every option that bears on the tokens. */
function describe(step: Step): string {
  const { type, pattern, behavior, invert } = step;
  const { Regex, String: text } = (pattern ?? {}) as { Regex?: string; String?: string };
  const found = Regex === undefined ? JSON.stringify(text) : `/${Regex}/`;
  if (type === 'ByteLevel')
    return `${step.use_regex === false ? 'bytes' : type}${step.add_prefix_space ? ' with add_prefix_space' : ''}`;
  if (type === 'Digits') return step.individual_digits ? type : 'Digits in runs';
  if (type === 'Prepend') return `${type} ${String(step.prepend)}`;
  if (type === 'Replace') return `${type} ${found} ${String(step.content)}`;
  if (type === 'Metaspace') {
    const scheme = step.add_prefix_space === false ? 'never' : (step.prepend_scheme ?? 'always');
    return `${type} ${String(step.replacement)} ${String(scheme)}${step.split === false ? '' : ' with split'}`;
  }
  if (type !== 'Split') return type;
  // The patterns that we know match all of a text, so to keep only their matches is to isolate them.
  const isolates = behavior === 'Isolated' || (behavior === 'Removed' && invert);
  return `${type} ${found}${isolates ? '' : ` ${String(behavior)}`}`;
}

/** Some vocabularies, such as SmolLM2's, lack bytes that only control characters and unassigned code points have. */
const isOrdinary = (byte: number): boolean =>
  [9, 10, 13].includes(byte) || (byte >= 0x20 && byte <= 0xf0 && ![0x7f, 0xc0, 0xc1].includes(byte));

const spelt = (merge: Pairs['merges'][number]): string => (typeof merge === 'string' ? merge : merge.join(' '));

/**
 * llama.cpp has no merges for SentencePiece. It joins any two neighbours that spell a token, the best score first.
 * That is the same only if every such pair is a merge, as it is in a vocabulary that SentencePiece made.
 */
function scoresOf({ pipeline, files }: Tokenizer, pairs: Pairs, size: number): Float32Array {
  const { ids } = files.vocabulary;
  const merges = new Set(pairs.merges.map(spelt));
  const ranks = new Map<string, number>();
  for (const piece of [...merges].map((merge) => merge.replace(' ', '')))
    if (!ranks.has(piece)) ranks.set(piece, ranks.size);
  const arises = (piece: string): boolean => ranks.has(piece) || (ids.has(piece) && [...piece].length === 1);
  const added = new Set(pipeline.added.map(({ content }) => content));
  const scores = new Float32Array(size);
  for (const [piece, id] of ids) {
    scores[id] = -(ranks.get(piece) ?? ranks.size);
    if (added.has(piece)) continue;
    for (let cut = 1; cut < piece.length; cut++) {
      const [left, right] = [piece.slice(0, cut), piece.slice(cut)];
      if (arises(left) && arises(right) && !merges.has(`${left} ${right}`))
        throw unwritable(
          `a tokenizer that doesn't merge ${quote(left)} and ${quote(right)} into its token ${quote(piece)}`,
          "llama.cpp's SentencePiece would",
        );
    }
  }
  return scores;
}

/** llama.cpp puts a space before every text and after every special token, or nowhere. A chat's tokens come first. */
function prefixOf(scheme: string, opensWithToken: boolean): { isAdded: boolean; warnings: string[] } {
  if (scheme === 'never' || scheme === 'each') return { isAdded: scheme === 'each', warnings: [] };
  if (scheme === 'first' && opensWithToken) {
    const warning =
      "Chats have the same tokens in llama.cpp, but it won't put this tokenizer's space before raw text. Start a raw prompt with a space.";
    return { isAdded: false, warnings: [warning] };
  }
  const where = scheme === 'first' ? 'after each special token, and before' : 'before';
  const warning = `llama.cpp puts a space ${where} a text that already starts with one. This tokenizer doesn't, so such texts get other tokens.`;
  return { isAdded: true, warnings: [warning] };
}

const NFC_WARNING =
  "This tokenizer joins letters and their accents (NFC) before it reads a text, and llama.cpp doesn't. Typed text is nearly always joined already. Normalise any other text first, or it gets other tokens.";

/** `size` is the number of tokens in the file, and `opensWithToken` says whether a chat starts with a special token. */
export function splittingOf(tokenizer: Tokenizer, size: number, opensWithToken: boolean): Splitting {
  const { stages, vocabulary } = tokenizer.files;
  const { pairs } = vocabulary;
  if (!pairs || pairs.suffix)
    throw unwritable(
      `a ${vocabulary.type} tokenizer${pairs ? ' with an end_of_word_suffix' : ''}`,
      'we write plain BPE',
    );
  const normalizers = stages.normalizer.filter(({ type }) => type !== 'NFC');
  const warnings = normalizers.length < stages.normalizer.length ? [NFC_WARNING] : [];
  const steps = [...normalizers, ...stages.pre_tokenizer].map(describe);
  const key = [...steps, ...(pairs.ignoresMerges ? ['ignore_merges'] : [])].join(', ');
  const [pre, scheme] = [BYTE_LEVEL.get(key), PREFIXES.get(key)];
  if (pre) {
    const lacked = BYTE_CHARACTERS.findIndex((character, byte) => isOrdinary(byte) && !vocabulary.ids.has(character));
    if (lacked >= 0)
      throw unwritable(
        `a tokenizer with no token for the byte ${lacked}`,
        'llama.cpp would split the text around it in another way',
      );
    return { hasPieces: false, warnings, metadata: { model: 'gpt2', pre, merges: pairs.merges.map(spelt) } };
  }
  if (!scheme)
    throw unwritable(
      `a tokenizer with the steps ${quote(key, 300)}`,
      `we know llama.cpp to match only SentencePiece and the pre-tokenizers ${[...BYTE_LEVEL.values()].join(', ')}`,
    );
  if (!pairs.byteFallback || [...vocabulary.ids.keys()].filter((piece) => byteToken.test(piece)).length < 256)
    throw unwritable('a SentencePiece tokenizer without byte_fallback', 'llama.cpp needs a token for every byte');
  const prefix = prefixOf(scheme, opensWithToken);
  return {
    hasPieces: true,
    warnings: [...warnings, ...prefix.warnings],
    metadata: {
      model: 'llama',
      pre: 'default',
      scores: scoresOf(tokenizer, pairs, size),
      add_space_prefix: prefix.isAdded,
    },
  };
}
