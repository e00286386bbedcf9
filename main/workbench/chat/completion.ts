// From a request to its replies, on the base or on the patch that `serve` was given.
import { isDeepStrictEqual } from 'node:util';
import { sum } from '../../common/lists';
import { formatCount, quote } from '../../common/text';
import type { Host } from '../../harness/host/host';
import type { LoadedModel } from '../../harness/host/loaded-model';
import type { ModelIdentity } from '../../model/checkpoint';
import { encodeConversation } from '../../model/conversation';
import type { Patch } from '../../patch/patch-file';
import { ChatRefusal } from './errors';
import { Reply } from './reply';
import type { ChatRequest } from './request';

declare module '../../harness/host/host' {
  interface HostChoices {
    /** What the model `patched` is: a patch, and the model that it was checked against. */
    served?: { patch: Patch; identity: ModelIdentity };
  }
}

/** A damaged model may never end its turn, and a whole context takes very long. */
const DEFAULT_MAX_TOKENS = 1024;

export const modelNames = (host: Host): string[] => (host.choices.served ? ['base', 'patched'] : ['base']);

export function requireModel(host: Host, name: string): void {
  if (modelNames(host).includes(name)) return;
  const advice = name === 'patched' ? ' Start the host with serve --patch FILE.' : '';
  throw new ChatRefusal(
    `There is no model ${quote(name)}; expected ${modelNames(host).join(' or ')}.${advice}`,
    'model',
    'model_not_found',
    404,
  );
}

export class Completion {
  readonly replies: Reply[];
  private readonly prompt: number[];
  private readonly maxNewTokens: number;

  private constructor(
    private readonly loaded: LoadedModel,
    private readonly patch: Patch | null,
    private readonly request: ChatRequest,
  ) {
    const { tokenizer, checkpoint } = loaded.model;
    const { context } = checkpoint.architecture.dimensions;
    this.prompt = encodeConversation(tokenizer, request.messages);
    const room = context - this.prompt.length;
    this.maxNewTokens = request.maxTokens ?? Math.max(1, Math.min(room, DEFAULT_MAX_TOKENS));
    if (this.maxNewTokens > room)
      throw new ChatRefusal(
        `The messages have ${formatCount(this.prompt.length)} tokens and the reply may have ${formatCount(this.maxNewTokens)}; this model's maximum context length is ${formatCount(context)}. Shorten the messages${room > 0 ? `, or lower max_tokens to ${room}` : ''}.`,
        'messages',
        'context_length_exceeded',
      );
    this.replies = Array.from(
      { length: request.count },
      () => new Reply(tokenizer, checkpoint.generation.stopIds, request.stops),
    );
  }

  /** Refuses what it can before the model runs, while a stream can still get an error's status. */
  static async prepare(host: Host, request: ChatRequest): Promise<Completion> {
    requireModel(host, request.model);
    const [loaded, { served }] = [await host.loaded(), host.choices];
    // The base too, since it would no longer be what `patched` is compared with.
    if (served && !isDeepStrictEqual(served.identity, loaded.model.identity))
      throw new ChatRefusal(
        `The workbench has opened another model; expected ${served.identity.model_id}@${served.identity.revision}, which the served patch is for. Open that one again.`,
        'model',
      );
    return new Completion(loaded, request.model === 'patched' ? served!.patch : null, request);
  }

  /** It names the weights. */
  get fingerprint(): string {
    const { model_id, revision } = this.loaded.model.identity;
    return `${model_id}@${revision}${this.patch ? `+${this.patch.sha256}` : ''}`;
  }

  get usage() {
    const [read, written] = [this.prompt.length, sum(this.replies.map(({ tokens }) => tokens.length))];
    return { prompt_tokens: read, completion_tokens: written, total_tokens: read + written };
  }

  /** `onText` hears what each token adds to a reply, which may be nothing. */
  async run(signal: AbortSignal, onText?: (index: number, added: string, reply: Reply) => void): Promise<void> {
    const { replies, maxNewTokens } = this;
    // The engine knows nothing of stop strings, so it is cancelled once every reply has ended.
    const enough = new AbortController();
    try {
      await this.loaded.target.generate(
        this.patch,
        { prompts: replies.map(() => this.prompt), maxNewTokens, sampling: this.request.sampling },
        {
          background: true,
          signal: AbortSignal.any([signal, enough.signal]),
          onToken({ index, token, last }) {
            const reply = replies[index]!;
            if (reply.finish) return;
            const added = reply.add(token, last);
            onText?.(index, added, reply);
            if (replies.every(({ finish }) => finish)) enough.abort();
          },
        },
      );
    } catch (error) {
      if (!enough.signal.aborted) throw error;
    }
  }
}
