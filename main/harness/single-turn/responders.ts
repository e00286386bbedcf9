// Who answers a suite's prompts: our engine under some weights, or an endpoint.
import { jsonDigest } from '../../common/hash';
import { runtimeInfo } from '../../compute/runtime';
import type { Inference } from '../../infer/inference';
import type { OpenModel } from '../../model/open';
import type { PatchBytes } from '../../patch/patch-file';
import type { Remote } from '../llm/remote';
import { asServed, type Served, type Terms } from '../llm/served';
import type { SpendLimit } from '../llm/spend';
import { type Totals, totalsOf, type Usage } from '../llm/usage';
import type { JobLimits } from '../resumable/job';
import type { Decoding } from './decoding';
import type { Prompt, Reply } from './suite';

export interface Listener {
  signal?: AbortSignal;
  spend?: SpendLimit;
  /** A prompt has got this share of the way to the token limit. */
  onShare(index: number, share: number): void;
  /** Only an endpoint gives `served`. */
  onReply(index: number, reply: Reply, served?: Served): void;
  /** A prompt can't be answered. A provider's failure is thrown instead. */
  onFailure(index: number, reason: string): void;
}

export interface Responder {
  /** All that decides a reply, besides its prompt and the decoding. */
  identity: { model_id: string; revision?: string; url?: string; patch_sha256?: string } & Record<string, unknown>;
  limits?: JobLimits;
  /** An endpoint gives the totals of its requests since this was last called. */
  takeUsage?(): Totals;
  answer(prompts: readonly Prompt[], decoding: Decoding, listener: Listener): Promise<void>;
}

/** Another model may take an endpoint's name at any time, so its replies serve only the run that asked for them. */
export const isRemote = ({ identity }: Responder): boolean => identity.url !== undefined;

/** A responder's identity, as its replies were served. */
export const identityAsServed = (
  { identity }: Responder,
  served: readonly Served[],
): Responder['identity'] & Partial<Terms> => asServed(identity as Responder['identity'] & Terms, served);

/** The same under base and patched weights, and wherever the prompt stands in a run. */
export const seedOf = ({ messages, sample }: Prompt, { sample_seed }: Decoding): string =>
  jsonDigest([sample_seed, messages, sample]).slice(0, 32);

export function localResponder(model: OpenModel, inference: Inference, patch: PatchBytes | null): Responder {
  const { tokenizer, checkpoint } = model;
  const { context } = checkpoint.architecture.dimensions;
  return {
    identity: {
      ...model.identity,
      content: model.content,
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

export function remoteResponder(remote: Remote, limits: JobLimits): Responder {
  const { endpoint, sampling, prices } = remote;
  const paid: (Usage | null)[] = [];
  return {
    identity: { model_id: endpoint.model, url: endpoint.url, api: endpoint.api, effort: sampling.effort },
    limits: { ...limits, prices },
    takeUsage: () => totalsOf(paid.splice(0), prices),
    async answer(prompts, decoding, { signal, spend, onReply }) {
      const { max_new_tokens: max_output_tokens, temperature, top_p } = decoding;
      for (const [index, prompt] of prompts.entries()) {
        const seed = temperature === 0 ? undefined : parseInt(seedOf(prompt, decoding).slice(0, 7), 16);
        const { text, usage, finish_reason, served } = await remote.ask(
          {
            messages: prompt.messages,
            sampling: { temperature, max_output_tokens, top_p: top_p < 1 ? top_p : undefined, seed },
          },
          { signal, spend: spend && { limit: spend }, paid },
        );
        onReply(index, { text, tokens: usage?.output_tokens ?? null, cut: finish_reason === 'length' }, served);
      }
    },
  };
}
