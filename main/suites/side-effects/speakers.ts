// Who answers a suite's prompts: our engine under some weights, or an endpoint.
import { isAbort, messageOf, UserError } from '../../common/errors';
import { jsonDigest } from '../../common/hash';
import type { OpenModel } from '../../engine/open';
import { runtimeInfo } from '../../engine/runtime';
import { bodyOf, type Remote, send } from '../../llm/remote';
import type { SpendLimit } from '../../llm/spend';
import { ProviderError } from '../../llm/transport';
import type { Usage } from '../../llm/usage';
import type { Inference } from '../../patch/inference';
import type { PatchBytes } from '../../patch/patch-file';
import type { Decoding } from './request';
import type { Prompt, Reply } from './suite';

/** An endpoint that fails so many prompts in a row is not asked for more. */
const MAX_FAILURES = 5;

export interface Listener {
  signal?: AbortSignal;
  /** A prompt has got this share of the way to the token limit. */
  onShare(index: number, share: number): void;
  onReply(index: number, reply: Reply): void;
  onFailure(index: number, reason: string): void;
}

export interface Speaker {
  /** All that decides a reply, besides its prompt and the decoding. */
  identity: { model_id: string; revision?: string; url?: string; patch_sha256?: string } & Record<string, unknown>;
  answer(prompts: readonly Prompt[], decoding: Decoding, listener: Listener): Promise<void>;
}

/** The same under base and patched weights, and wherever the prompt stands in a run. */
export const seedOf = ({ messages, sample }: Prompt, { sample_seed }: Decoding): string =>
  jsonDigest([sample_seed, messages, sample]).slice(0, 32);

export function localSpeaker(model: OpenModel, inference: Inference, patch: PatchBytes | null): Speaker {
  const { tokenizer, checkpoint } = model;
  const { context } = checkpoint.architecture.dimensions;
  return {
    identity: {
      ...model.identity,
      generation: checkpoint.generation,
      runtime: runtimeInfo(model.execution),
      ...(patch && { patch_sha256: patch.sha256 }),
    },
    async answer(prompts, decoding, listener) {
      const { max_new_tokens: maxNewTokens, temperature, top_p: topP } = decoding;
      const asked = prompts.flatMap((prompt, index) => {
        const { plain, messages } = prompt;
        const tokens = plain === undefined ? tokenizer.encodeMessages(messages) : tokenizer.encodeLiteral(plain);
        if (tokens.length + maxNewTokens <= context)
          return { index, tokens, seed: seedOf(prompt, decoding), answer: [] as number[] };
        listener.onFailure(
          index,
          `It needs ${tokens.length} tokens and ${maxNewTokens} new ones; the context is ${context}. Allow fewer new tokens.`,
        );
        return [];
      });
      const sampling = temperature ? { temperature, topP, seeds: asked.map(({ seed }) => seed) } : undefined;
      await inference.generate(
        patch,
        { prompts: asked.map(({ tokens }) => tokens), maxNewTokens, sampling },
        {
          signal: listener.signal,
          background: true,
          onToken(event) {
            const { index, answer } = asked[event.index]!;
            listener.onShare(index, answer.push(event.token) / maxNewTokens);
            if (!event.last) return;
            const cut = !checkpoint.generation.stopIds.includes(event.token);
            listener.onReply(index, {
              text: tokenizer.decode(cut ? answer : answer.slice(0, -1)),
              tokens: answer.length,
              cut,
            });
          },
        },
      );
    },
  };
}

/** `usage` gains an entry for each request that was answered. */
export function remoteSpeaker(
  remote: Remote,
  { concurrency, spend, usage }: { concurrency: number; spend?: SpendLimit; usage: (Usage | null)[] },
): Speaker {
  const { endpoint, sampling, transport } = remote;
  let failuresInARow = 0;

  async function ask(prompt: Prompt, decoding: Decoding, signal: AbortSignal | undefined): Promise<Reply> {
    const { max_new_tokens: max_output_tokens, temperature, top_p } = decoding;
    const body = {
      ...bodyOf({ ...remote, sampling: { ...sampling, temperature, max_output_tokens } }, prompt.messages),
      ...(top_p < 1 && { top_p }),
      // The Responses API has no seed.
      ...(temperature !== 0 && endpoint.api === 'chat' && { seed: parseInt(seedOf(prompt, decoding).slice(0, 7), 16) }),
    };
    const input_tokens = Buffer.byteLength(JSON.stringify(body));
    const worst = { input_tokens, cached_input_tokens: 0, output_tokens: max_output_tokens, reasoning_tokens: null };
    const request = () => send(endpoint, body, 1, { ...transport, signal });
    const reply = await (spend ? spend.within(worst, request) : request());
    usage.push(reply.usage);
    return { text: reply.text, tokens: reply.usage?.output_tokens ?? null, cut: reply.finish_reason === 'length' };
  }

  return {
    identity: { model_id: endpoint.model, url: endpoint.url, api: endpoint.api, effort: sampling.effort },
    async answer(prompts, decoding, listener) {
      const waiting = prompts.entries();
      let obstacle: unknown;
      // Requests in flight are paid for, so they finish even after an obstacle.
      const work = async (): Promise<void> => {
        for (const [index, prompt] of waiting) {
          if (obstacle) return;
          try {
            listener.onReply(index, await ask(prompt, decoding, listener.signal));
            failuresInARow = 0;
          } catch (error) {
            if (isAbort(error) || !(error instanceof ProviderError)) obstacle ??= error;
            else if (++failuresInARow < MAX_FAILURES) listener.onFailure(index, messageOf(error));
            else obstacle ??= new UserError(`${MAX_FAILURES} requests in a row failed. The last: ${messageOf(error)}`);
          }
        }
      };
      await Promise.all(Array.from({ length: concurrency }, work));
      if (obstacle) throw obstacle;
    },
  };
}
