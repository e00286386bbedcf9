// transformers picks a class for a tokenizer, and the class decides what the settings in tokenizer_config.json do.
import type { Stages } from './pipeline';
import type { Step } from './steps';

/** The class that runs tokenizer.json as it is, and reads none of the settings here. */
export const PLAIN = 'PreTrainedTokenizer';

const BY_MODEL_TYPE: Record<string, string> = {
  gemma2: 'GemmaTokenizer',
  gemma3: 'GemmaTokenizer',
  gemma3_text: 'GemmaTokenizer',
  gpt_neox: 'GPTNeoXTokenizer',
  gpt2: 'GPT2Tokenizer',
  qwen3: 'Qwen2Tokenizer',
  qwen3_5_text: 'Qwen2Tokenizer',
};

/** For these, transformers takes no notice of the class that the files name, since so many published checkpoints name the wrong one. */
const OVERRULED: Record<string, string> = {
  granite: PLAIN,
  mistral: PLAIN,
  olmo2: PLAIN,
  phi3: PLAIN,
  qwen2: 'Qwen2Tokenizer',
  qwen3_5: 'Qwen2Tokenizer',
};

const END = '<|endoftext|>';
const LLAMA_TOKENS = { bos_token: '<s>', eos_token: '</s>', unk_token: '<unk>' };

/** The special tokens that a class has where the files name none. */
export const DEFAULT_TOKENS: Record<string, Record<string, string>> = {
  LlamaTokenizer: LLAMA_TOKENS,
  CodeLlamaTokenizer: LLAMA_TOKENS,
  GemmaTokenizer: {
    bos_token: '<bos>',
    eos_token: '<eos>',
    unk_token: '<unk>',
    pad_token: '<pad>',
    mask_token: '<mask>',
  },
  GPT2Tokenizer: { bos_token: END, eos_token: END, unk_token: END },
  GPTNeoXTokenizer: { bos_token: END, eos_token: END, unk_token: END, pad_token: '<|padding|>' },
  Qwen2Tokenizer: { eos_token: END, unk_token: END, pad_token: END },
  BertTokenizer: {
    unk_token: '[UNK]',
    sep_token: '[SEP]',
    pad_token: '[PAD]',
    cls_token: '[CLS]',
    mask_token: '[MASK]',
  },
};

const has = (steps: readonly Step[], type: string): boolean => steps.some((step) => step.type === type);

export function classOf(declared: string | null | undefined, modelType: string | undefined, stages: Stages): string {
  const name = OVERRULED[modelType ?? ''] ?? declared?.replace(/Fast$/, '') ?? BY_MODEL_TYPE[modelType ?? ''] ?? PLAIN;
  // It overrules this one too.
  if (name === 'LlamaTokenizer' && has([...stages.pre_tokenizer, ...stages.decoder], 'ByteLevel')) return PLAIN;
  return name === 'TokenizersBackend' ? PLAIN : name;
}

export interface ClassSettings {
  legacy?: boolean | null;
  add_prefix_space?: boolean | null;
  do_lower_case?: boolean | null;
  strip_accents?: boolean | null;
  tokenize_chinese_chars?: boolean | null;
}

/** Sets options of each step of a type, apart from those that are given no value. */
const setIn = (steps: readonly Step[], type: string, options: Record<string, unknown>): Step[] =>
  steps.map((step) =>
    step.type === type
      ? { ...step, ...Object.fromEntries(Object.entries(options).filter(([, value]) => (value ?? null) !== null)) }
      : step,
  );

/** SentencePiece puts a space before a text. `always` puts one after each added token too. */
function withPrefixScheme(stages: Stages, prepend_scheme: string): Stages {
  const scheme = { prepend_scheme, add_prefix_space: true };
  const marksSpaces = ({ type, prepend, pattern, content }: Step): boolean =>
    (type === 'Prepend' && prepend === '▁') ||
    (type === 'Replace' && content === '▁' && (pattern as { String?: string } | undefined)?.String === ' ');
  const decoder = setIn(stages.decoder, 'Metaspace', scheme).filter(({ type }) => type !== 'Strip');
  const strips = prepend_scheme !== 'never' && has(decoder, 'Fuse') && !has(decoder, 'Metaspace');
  return {
    ...stages,
    normalizer: stages.normalizer.filter((step) => !marksSpaces(step)),
    pre_tokenizer: has(stages.pre_tokenizer, 'Metaspace')
      ? setIn(stages.pre_tokenizer, 'Metaspace', scheme)
      : [{ type: 'Metaspace', replacement: '▁', split: false, ...scheme }, ...stages.pre_tokenizer],
    decoder: strips ? [...decoder, { type: 'Strip', content: ' ', start: 1, stop: 0 }] : decoder,
  };
}

/** A setting that the file has overrules tokenizer.json. One that it lacks leaves the steps as they are. */
export function withSettings(stages: Stages, name: string, settings: ClassSettings): Stages {
  const { legacy, add_prefix_space } = settings;
  if (name === PLAIN) return stages;
  if (/^(Code)?LlamaTokenizer$/.test(name) && typeof (legacy ?? add_prefix_space) === 'boolean') {
    const where = legacy && name === 'LlamaTokenizer' ? 'always' : 'first';
    return withPrefixScheme(stages, add_prefix_space === false ? 'never' : where);
  }
  return {
    ...stages,
    normalizer: setIn(stages.normalizer, 'BertNormalizer', {
      lowercase: settings.do_lower_case,
      strip_accents: settings.strip_accents,
      handle_chinese_chars: settings.tokenize_chinese_chars,
    }),
    pre_tokenizer: setIn(stages.pre_tokenizer, 'ByteLevel', { add_prefix_space }),
  };
}
