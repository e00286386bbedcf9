// Runs the stages of a tokenizer in turn. @huggingface/tokenizers supplies only BPE, Unigram and the translation of
// patterns: its other steps differ from those of tokenizers, which transformers runs.
import { z } from 'zod';
import { type AddedToken, AddedTokenFinder, type NumberedToken, numberTokens } from './added-tokens';
import { decoderOf } from './decoders';
import { type Normalizer, normalizerOf } from './normalizers';
import { type PreTokenizer, preTokenizerOf, type Word } from './pre-tokenizers';
import { build, type Builder, type Step, withOptions } from './steps';
import type { Vocabulary } from './vocabulary';

export interface Stages {
  normalizer: Step[];
  pre_tokenizer: Step[];
  post_processor: Step[];
  decoder: Step[];
}

/** The special tokens that go around a whole text. */
interface Frame {
  before: number[];
  after: number[];
}

const tokenAndId = z.tuple([z.string(), z.int()]);
const clsAndSep = withOptions({ cls: tokenAndId, sep: tokenAndId }, ({ cls, sep }) => ({
  before: [cls[1]],
  after: [sep[1]],
}));

const POST_PROCESSORS: Record<string, Builder<Frame>> = {
  ByteLevel: () => ({ before: [], after: [] }),
  TemplateProcessing: withOptions(
    {
      single: z
        .array(z.object({ SpecialToken: z.object({ id: z.string() }).optional() }))
        .refine((parts) => parts.filter((part) => !part.SpecialToken).length === 1, 'expected the text once'),
      special_tokens: z.record(z.string(), z.object({ ids: z.array(z.int()) })),
    },
    ({ single, special_tokens }) => {
      const text = single.findIndex((part) => !part.SpecialToken);
      const idsOf = (parts: typeof single): number[] =>
        parts.flatMap((part) => special_tokens[part.SpecialToken!.id]!.ids);
      return { before: idsOf(single.slice(0, text)), after: idsOf(single.slice(text + 1)) };
    },
  ),
  BertProcessing: clsAndSep,
  RobertaProcessing: clsAndSep,
};

export class Pipeline {
  readonly added: readonly NumberedToken[];
  readonly frame: Frame;
  /** Each token as the decoder gets it. */
  readonly spellings: ReadonlyMap<number, string>;
  readonly join: (spellings: readonly string[]) => string;
  private readonly normalize: Normalizer;
  private readonly cut: PreTokenizer;
  private readonly inRawText: AddedTokenFinder;
  private readonly inNormalizedText: AddedTokenFinder;

  constructor(
    stages: Stages,
    private readonly vocabulary: Vocabulary,
    added: readonly AddedToken[],
    splitsSpecial: boolean,
  ) {
    this.normalize = normalizerOf(stages.normalizer);
    this.cut = preTokenizerOf(stages.pre_tokenizer);
    this.join = decoderOf(stages.decoder);
    const frames = stages.post_processor.map((step) => build(POST_PROCESSORS, 'post-processor', step));
    this.frame = {
      before: frames.toReversed().flatMap(({ before }) => before),
      after: frames.flatMap(({ after }) => after),
    };
    this.added = numberTokens(added, vocabulary.ids);
    const spelt = this.added.map(
      (token) => [token.normalized ? this.normalize(token.content) : token.content, token] as const,
    );
    const finder = (normalized: boolean): AddedTokenFinder =>
      new AddedTokenFinder(new Map(spelt.filter(([, token]) => token.normalized === normalized)), splitsSpecial);
    [this.inRawText, this.inNormalizedText] = [finder(false), finder(true)];
    const spellings = new Map<number, string>();
    for (const [spelling, id] of vocabulary.ids) spellings.set(id, spelling);
    for (const [spelling, { id }] of spelt) spellings.set(id, spelling);
    this.spellings = spellings;
  }

  encode(text: string, place: Word['place']): number[] {
    return this.inRawText.split(text).flatMap((raw, i) => {
      if (typeof raw === 'number') return raw;
      const isFirst = i === 0 && (place === 'continues' || this.keepsStart(raw));
      return this.inNormalizedText
        .split(this.normalize(raw, isFirst && place === 'continues'))
        .flatMap((part, j) =>
          typeof part === 'number'
            ? part
            : this.tokensOf({ text: part, place: isFirst && j === 0 ? place : undefined }),
        );
    });
  }

  /** A text whose first character is normalized away no longer starts where the whole text does. */
  private keepsStart([first]: string): boolean {
    return this.normalize(`${first}a`) !== this.normalize('a');
  }

  private tokensOf(section: Word): number[] {
    // A continuation that starts with a letter is the rest of a word, but one that starts with a comma may not be.
    const isRest = section.place === 'continues' && this.cut({ ...section, text: `a${section.text}` })[0]?.text !== 'a';
    return this.cut(section).flatMap(({ text, place }) => this.vocabulary.split(text, isRest && place !== undefined));
  }
}
