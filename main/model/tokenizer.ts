import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { messageOf, UserError } from '../common/errors';
import { oneLine, quote } from '../common/text';
import { ChatTemplate } from './chat-template';
import { bytesOf, cleanUpSpaces } from './tokens/decoders';
import { readTokenizerFiles, type TokenizerFiles } from './tokens/files';
import { Pipeline } from './tokens/pipeline';
import { vocabularyOf } from './tokens/vocabulary';

export interface ChatMessage {
  role: string;
  content: string;
}

export class Tokenizer {
  readonly specialIds: ReadonlySet<number>;
  readonly chatTemplate: string | undefined;
  /** A hash of what the checkpoint's `SIDE_FILES` decide, where they change anything. */
  readonly sideEffect: string | undefined;
  readonly pipeline: Pipeline;
  private template: ChatTemplate | undefined;
  private leadText: string | undefined;
  private idsByPiece: Map<string, number> | undefined;
  /** A live score asks the same prompts at every keystroke. */
  private readonly prompts = new LRUCache<string, number[]>({
    maxSize: 500_000,
    sizeCalculation: ({ length }) => length + 1,
  });

  private constructor(readonly files: TokenizerFiles) {
    this.pipeline = new Pipeline(files.stages, files.vocabulary, files.added, files.splitsSpecial);
    this.specialIds = new Set(this.pipeline.added.flatMap(({ id, special }) => (special ? [id] : [])));
    this.chatTemplate = files.template === null ? '' : files.template;
    this.sideEffect = files.sideEffect;
  }

  static async open(folder: string): Promise<Tokenizer> {
    try {
      return new Tokenizer(await readTokenizerFiles(folder));
    } catch (error) {
      if (error instanceof UserError) throw error;
      throw new UserError(
        `${join(folder, 'tokenizer.json')} can't be loaded (${oneLine(messageOf(error))}). Fetch it again.`,
      );
    }
  }

  /** For a checkpoint without one. It knows no token. */
  static none(): Tokenizer {
    return new Tokenizer({
      stages: { normalizer: [], pre_tokenizer: [], post_processor: [], decoder: [] },
      vocabulary: vocabularyOf({ vocab: {}, merges: [] }),
      added: [],
      named: {},
      template: undefined,
      splitsSpecial: false,
      cleansUpSpaces: false,
    });
  }

  /** Each token as `tokenizer.json` writes it, by id. */
  get spellings(): ReadonlyMap<number, string> {
    return this.pipeline.spellings;
  }

  /** Whether a token is the `pad_token`, and has no other use. */
  onlyPads(id: number): boolean {
    const { pad_token: pad, ...others } = this.files.named;
    if (pad === undefined || this.spellings.get(id) !== pad) return false;
    return !Object.values(others).includes(pad) && !this.chatTemplate?.includes(pad);
  }

  /** What literal text gets before its own tokens. */
  get bosIds(): readonly number[] {
    return this.pipeline.frame.before;
  }

  /** The tokens of a text that stands alone, without BOS. SentencePiece puts a space before it. */
  encode(text: string): number[] {
    return this.pipeline.encode(text, 'opens');
  }

  /** Literal text as the model reads it, with BOS where the tokenizer adds one. */
  encodeLiteral(text: string): number[] {
    const { before, after } = this.pipeline.frame;
    return [...before, ...this.encode(text), ...after];
  }

  /** The tokens of a text that continues an earlier one, so with no BOS, and no space that the text doesn't have. */
  encodeContinuation(text: string): number[] {
    return this.pipeline.encode(text, 'continues');
  }

  /** A word or a phrase by itself. With a space before it, it continues a text, so SentencePiece adds no second one. */
  encodePhrase(text: string): number[] {
    return text.startsWith(' ') ? this.encodeContinuation(text) : this.encode(text);
  }

  /** Chat templates write their own BOS, so none is added. A model without a template reads the prompt as it is. */
  encodeChat(prompt: string): number[] {
    if (this.chatTemplate === undefined) return this.encodeLiteral(prompt);
    const tokens = this.prompts.get(prompt) ?? this.encodeMessages([{ role: 'user', content: prompt }]);
    this.prompts.set(prompt, tokens);
    return [...tokens];
  }

  /** A conversation, up to where the model's reply starts. Without a template, its messages are paragraphs. */
  encodeMessages(messages: readonly ChatMessage[]): number[] {
    return this.chatTemplate === undefined
      ? this.encodeLiteral(messages.map(({ content }) => content).join('\n\n'))
      : this.encode(this.render(messages));
  }

  /** A prompt with the chat template around it, without the BOS that literal text would be given. */
  chat(prompt: string): string {
    return this.conversation([{ role: 'user', content: prompt }]);
  }

  /** The same for a conversation and `encodeMessages`. */
  conversation(messages: readonly ChatMessage[]): string {
    if (this.chatTemplate === undefined) return messages.map(({ content }) => content).join('\n\n');
    const text = this.render(messages);
    return text.startsWith(this.lead) ? text.slice(this.lead.length) : text;
  }

  /** Text that starts as `conversation` does. Only the template says whether it has a BOS, or a space before it. */
  encodeFramed(text: string): number[] {
    return this.chatTemplate === undefined ? this.encodeLiteral(text) : this.encode(this.lead + text);
  }

  /** Ids past the tokenizer's size (padding rows of the embedding) have no text. */
  decode(ids: readonly number[], keepSpecial = false): string {
    const text = this.pipeline.join(this.spell(keepSpecial ? ids : ids.filter((id) => !this.specialIds.has(id))));
    return this.files.cleansUpSpaces ? cleanUpSpaces(text) : text;
  }

  /** The start of `decode` that no later token can change. */
  decodeSettled(ids: readonly number[]): string {
    // One bad byte spoils a whole run of SentencePiece's byte tokens.
    const isOpen = (id: number): boolean => this.specialIds.has(id) || /^(<0x..>)?$/.test(this.spellings.get(id) ?? '');
    const text = this.decode(ids.slice(0, ids.findLastIndex((id) => !isOpen(id)) + 1));
    // A character may still lack some of its bytes, and a space may turn out to come before punctuation.
    return text.replace(this.files.cleansUpSpaces ? /( [ 'nrv]*)?\ufffd?$/ : /\ufffd$/, '');
  }

  /** What tokens add to an earlier text: with special tokens, and with the leading space that `decode` may drop. */
  decodeContinuation(ids: readonly number[]): string {
    return this.pipeline.join(['a', ...this.spell(ids)]).slice(1);
  }

  /** One token's text, with its leading space. */
  piece(id: number): string {
    return this.decodeContinuation([id]);
  }

  /** For people: the same, except that a token with part of a character is its bytes, such as `<0xE2><0x82>`. */
  label(id: number): string {
    const [piece, spelling] = [this.piece(id), this.spellings.get(id) ?? ''];
    if (!piece.includes('\ufffd') || spelling.includes('\ufffd')) return piece;
    if (/^<0x..>$/.test(spelling)) return spelling;
    const bytes = bytesOf(spelling);
    const spelt = (byte: number): string =>
      byte < 128 ? String.fromCharCode(byte) : `<0x${byte.toString(16).toUpperCase()}>`;
    return isUtf8(bytes) ? piece : Array.from(bytes, spelt).join('');
  }

  /** The token that is exactly this text, if there is one. */
  find(text: string): number | undefined {
    const ids = this.encodeContinuation(text);
    if (ids.length === 1 && this.piece(ids[0]!) === text) return ids[0];
    // SentencePiece has tokens that its rules don't reach from their text alone, which can only be found by their pieces.
    if (
      this.encode(text)
        .map((id) => this.piece(id))
        .join('') === text
    )
      return undefined;
    this.idsByPiece ??= new Map([...this.pipeline.spellings.keys()].map((id) => [this.piece(id), id]));
    return text === '' ? undefined : this.idsByPiece.get(text);
  }

  /** Like `find`, but says how a text that is not one token splits. */
  idOf(text: string): number {
    const id = this.find(text);
    if (id !== undefined) return id;
    const pieces = this.encodeContinuation(text).map((piece) => quote(this.piece(piece)));
    const other = [` ${text}`, text.trim(), ` ${text.trim().toLowerCase()}`].find(
      (form) => this.find(form) !== undefined,
    );
    const shown = pieces.length > 12 ? [...pieces.slice(0, 12), '…'] : pieces;
    throw new UserError(
      `${quote(text)} is ${pieces.length} tokens${text && ` (${shown.join(' + ')})`}; expected exactly one. ` +
        (other ? `${quote(other)} is one token.` : 'Use one piece, or tokens(text) for them all.'),
    );
  }

  /**
   * The token that the chat template ends an answer with. Without one, it is the tokenizer's own end of a text, unless
   * only others stop an answer.
   */
  endOfTurn(stopIds: readonly number[]): number | undefined {
    const answer = 'Zyxwv';
    const question = { role: 'user', content: 'Hello' };
    const afterAnswer = (...later: ChatMessage[]): number[] => {
      try {
        const text = this.render([question, { role: 'assistant', content: answer }, ...later], false);
        return this.encodeContinuation(text.split(answer)[1] ?? '');
      } catch {
        // There is no template, or it takes no answers.
        return [];
      }
    };
    const { added } = this.pipeline;
    const stops = (id: number): boolean => stopIds.includes(id);
    const isMarker = (id: number): boolean => added.some((token) => token.id === id && token.content.trim() !== '');
    const eos = added.find(({ content }) => content === this.files.named.eos_token)?.id;
    return (
      afterAnswer().find((id) => stops(id) || isMarker(id)) ??
      // Some templates close a turn only when another follows, whose own marker must not be taken for the end.
      afterAnswer(question).find(stops) ??
      stopIds.find((id) => id === eos) ??
      stopIds[0] ??
      eos
    );
  }

  /** The BOS, if the template writes the one that literal text gets. */
  private get lead(): string {
    const bos = this.decode(this.bosIds, true);
    return (this.leadText ??= bos && this.render([{ role: 'user', content: 'Hello' }]).startsWith(bos) ? bos : '');
  }

  private spell(ids: readonly number[]): string[] {
    return ids.flatMap((id) => this.pipeline.spellings.get(id) ?? []);
  }

  private render(messages: readonly ChatMessage[], add_generation_prompt = true): string {
    const { template, named } = this.files;
    if (typeof template !== 'string')
      throw new UserError(
        'This checkpoint has chat templates, but none named "default". Save one as chat_template.jinja, or try raw prompts (--raw).',
      );
    try {
      this.template ??= new ChatTemplate(template);
      return this.template.render({
        ...named,
        messages,
        tools: null,
        documents: null,
        add_generation_prompt,
        // Qwen3 would otherwise spend the whole answer thinking.
        enable_thinking: false,
      });
    } catch (error) {
      const advice = messages.length > 1 ? "Check the messages' roles and their order." : 'Try raw prompts (--raw).';
      throw new UserError(`This checkpoint's chat template failed (${oneLine(messageOf(error))}). ${advice}`);
    }
  }
}
