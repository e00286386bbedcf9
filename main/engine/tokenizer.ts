import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Tokenizer as HubTokenizer } from '@huggingface/tokenizers';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { messageOf, UserError } from '../common/errors';
import { parseWith } from '../common/parse';
import { oneLine, quote } from '../common/text';
import { ChatTemplate } from './chat-template';
import { checkLink, readCheckpointJson, readCheckpointText, readOptionalJson } from './checkpoint-files';

const specialToken = z
  .union([z.string(), z.object({ content: z.string() }).transform(({ content }) => content)])
  .nullish();

const configSchema = z.looseObject({
  bos_token: specialToken,
  eos_token: specialToken,
  pad_token: specialToken,
  unk_token: specialToken,
  chat_template: z.union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))]).nullish(),
});

type Config = z.output<typeof configSchema>;

/** Llama 3.2's template writes today's date, which would make answers change overnight. This is its own fallback. */
const PINNED_DATE = '26 Jul 2024';

export interface ChatMessage {
  role: string;
  content: string;
}

export class Tokenizer {
  readonly specialIds: ReadonlySet<number>;
  private template: ChatTemplate | undefined;
  private idsByPiece: Map<string, number> | undefined;
  /** A live score asks the same prompts at every keystroke. */
  private readonly prompts = new LRUCache<string, number[]>({
    maxSize: 500_000,
    sizeCalculation: ({ length }) => length + 1,
  });
  private readonly anchor: number[];

  private constructor(
    private readonly inner: HubTokenizer,
    private readonly config: Config,
    readonly chatTemplate: string | undefined,
  ) {
    this.specialIds = new Set(
      [...inner.get_added_tokens_decoder()].flatMap(([id, token]) => (token.special ? [id] : [])),
    );
    this.anchor = this.encode('a');
  }

  static async open(folder: string): Promise<Tokenizer> {
    const config = parseWith(
      configSchema,
      await readOptionalJson(folder, 'tokenizer_config.json'),
      'tokenizer_config.json',
    );
    const listed = config.chat_template ?? undefined;
    let template = Array.isArray(listed) ? listed.find(({ name }) => name === 'default')?.template : listed;
    if (existsSync(join(folder, 'chat_template.jinja'))) {
      await checkLink(folder, 'chat_template.jinja');
      template = await readCheckpointText(folder, 'chat_template.jinja');
    }
    const json = await readCheckpointJson(folder, 'tokenizer.json');
    try {
      return new Tokenizer(new HubTokenizer(json as object, config), config, template);
    } catch (error) {
      throw new UserError(
        `${join(folder, 'tokenizer.json')} can't be loaded (${oneLine(messageOf(error))}). Fetch it again.`,
      );
    }
  }

  /** For a checkpoint without one. It knows no token. */
  static none(): Tokenizer {
    const model = { type: 'BPE', vocab: {}, merges: [] };
    const json = {
      model,
      normalizer: null,
      pre_tokenizer: null,
      post_processor: null,
      decoder: null,
      added_tokens: [],
    };
    return new Tokenizer(new HubTokenizer(json, {}), {}, undefined);
  }

  /** The tokens of exactly this text. */
  encode(text: string): number[] {
    return this.inner.encode(text, { add_special_tokens: false }).ids;
  }

  /** Literal text as the model reads it, with BOS where the tokenizer adds one. */
  encodeLiteral(text: string): number[] {
    return this.inner.encode(text, { add_special_tokens: true }).ids;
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

  /** The chat-formatted prompt as literal text: `encodeLiteral` of it equals `encodeChat` of the prompt. */
  chat(prompt: string): string {
    return this.conversation([{ role: 'user', content: prompt }]);
  }

  /** The same for a conversation and `encodeMessages`. */
  conversation(messages: readonly ChatMessage[]): string {
    if (this.chatTemplate === undefined) return messages.map(({ content }) => content).join('\n\n');
    const text = this.render(messages);
    const added = this.decode(this.encodeLiteral(''), true);
    return added && text.startsWith(added) ? text.slice(added.length) : text;
  }

  /** Ids past the tokenizer's size (padding rows of the embedding) have no text. */
  decode(ids: readonly number[], keepSpecial = false): string {
    const known = ids.filter(
      (id) => this.inner.id_to_token(id) !== undefined && (keepSpecial || !this.specialIds.has(id)),
    );
    return known.length === 0 ? '' : this.inner.decode(known, { clean_up_tokenization_spaces: false });
  }

  /** One token's text, with its leading space, which some decoders drop at the start of a text. */
  piece(id: number): string {
    return this.decode([...this.anchor, id], true).slice(1);
  }

  /** The token that is exactly this text, if there is one. */
  find(text: string): number | undefined {
    const ids = this.encode(text);
    if (ids.length === 1 && this.piece(ids[0]!) === text) return ids[0];
    // SentencePiece models put a space before any text, so their tokens can only be found by their pieces.
    if (this.decode(ids, true) === text && ids.map((id) => this.piece(id)).join('') === text) return undefined;
    this.idsByPiece ??= new Map([...this.inner.get_vocab(true).values()].map((id) => [this.piece(id), id]));
    return text === '' ? undefined : this.idsByPiece.get(text);
  }

  /** Like `find`, but says how a text that is not one token splits. */
  idOf(text: string): number {
    const id = this.find(text);
    if (id !== undefined) return id;
    const pieces = this.encode(text).map((piece) => quote(this.piece(piece)));
    const other = [` ${text}`, text.trim(), ` ${text.trim().toLowerCase()}`].find(
      (form) => this.find(form) !== undefined,
    );
    const shown = pieces.length > 12 ? [...pieces.slice(0, 12), '…'] : pieces;
    throw new UserError(
      `${quote(text)} is ${pieces.length} tokens${text && ` (${shown.join(' + ')})`}; expected exactly one. ` +
        (other ? `${quote(other)} is one token.` : 'Use one piece, or tokens(text) for them all.'),
    );
  }

  private render(messages: readonly ChatMessage[]): string {
    const { bos_token, eos_token, pad_token, unk_token } = this.config;
    try {
      this.template ??= new ChatTemplate(this.chatTemplate!);
      return this.template.render({
        ...Object.fromEntries(
          Object.entries({ bos_token, eos_token, pad_token, unk_token }).filter(([, token]) => token),
        ),
        messages,
        add_generation_prompt: true,
        // Qwen3 would otherwise spend the whole answer thinking.
        enable_thinking: false,
        date_string: PINNED_DATE,
      });
    } catch (error) {
      throw new UserError(
        `This checkpoint's chat template failed (${oneLine(messageOf(error))}). Try raw prompts (--raw).`,
      );
    }
  }
}
