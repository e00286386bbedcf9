// The body of a Chat Completions request. A field is followed, known to change no answer, or refused.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { randomHex } from '../../common/hash';
import { isRecord, parseWith } from '../../common/parse';
import { didYouMean, quote } from '../../common/text';
import type { GenerateRequest } from '../../infer/inference';
import { parseMessages } from '../../model/conversation';
import type { ChatMessage } from '../../model/tokenizer';
import { ChatRefusal } from './errors';

const FIELDS = {
  model: z.string(),
  max_tokens: z.int().min(1).optional(),
  max_completion_tokens: z.int().min(1).optional(),
  temperature: z.number().min(0).max(2).optional(),
  top_p: z.number().min(0).max(1).default(1),
  /** Not OpenAI's, but most local servers have it. Both 0 and -1 turn it off. */
  top_k: z.int().min(-1).optional(),
  /** It may have 64 bits, which `z.int` refuses. */
  seed: z.number().refine(Number.isInteger, 'expected a whole number').optional(),
  n: z.int().min(1).max(128).default(1),
  stop: z.preprocess((given) => [given ?? []].flat(), z.array(z.string().max(1000)).max(64)),
  stream: z.boolean().default(false),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).optional(),
};

/** These are about billing, storage or speed. */
// prettier-ignore
const IGNORED = new Set([
  'user', 'metadata', 'store', 'service_tier', 'safety_identifier',
  'prompt_cache_key', 'prompt_cache_retention', 'prediction', 'parallel_tool_calls',
]);

/** Each with the values that ask for nothing, which many clients always send. */
const UNSUPPORTED = new Map<string, unknown[]>([
  ['frequency_penalty', [0]],
  ['presence_penalty', [0]],
  ['logit_bias', [{}]],
  ['logprobs', [false]],
  ['top_logprobs', [0]],
  ['tools', [[]]],
  ['tool_choice', ['none', 'auto']],
  ['functions', [[]]],
  ['function_call', ['none', 'auto']],
  ['response_format', [{ type: 'text' }]],
  ['modalities', [['text']]],
  ['reasoning_effort', ['none']],
]);

/** Below this, dividing the logits could overflow, and the draw is the likeliest token anyway. */
const LEAST_TEMPERATURE = 1e-5;

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  /** How many replies. */
  count: number;
  maxTokens?: number;
  sampling?: GenerateRequest['sampling'];
  stops: string[];
  stream: boolean;
  streamsUsage: boolean;
}

function refuseUnsupported(name: string, value: unknown): void {
  const neutral = UNSUPPORTED.get(name) ?? [];
  if (name === 'messages' || Object.hasOwn(FIELDS, name) || IGNORED.has(name)) return;
  if (neutral.some((one) => isDeepStrictEqual(one, value))) return;
  const advice =
    neutral.length > 0
      ? `Leave it out, or send ${JSON.stringify(neutral[0])}.`
      : `Leave it out.${didYouMean(name, ['messages', ...Object.keys(FIELDS)])}`;
  throw new ChatRefusal(
    `The request sets ${quote(name)}, which is not supported and could change the answer. ${advice}`,
    name,
    'unsupported_parameter',
  );
}

export function parseChatRequest(body: unknown): ChatRequest {
  if (!isRecord(body)) throw new UserError('The body is not a JSON object; expected one with model and messages.');
  // Clients write null for a field that they don't set.
  const given = Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null));
  for (const [name, value] of Object.entries(given)) refuseUnsupported(name, value);
  const fields = parseWith(z.object(FIELDS), given, 'The request');
  const { max_tokens, max_completion_tokens: maxTokens = max_tokens, top_p: topP, top_k, seed, n } = fields;
  if (max_tokens !== undefined && max_tokens !== maxTokens)
    throw new ChatRefusal(
      `Found max_tokens ${max_tokens} and max_completion_tokens ${maxTokens}; expected one limit. Leave one out.`,
      'max_tokens',
    );
  // Answers are greedy, as everywhere in Intraweight, unless a field would then mean nothing.
  const { temperature = topP < 1 || (top_k ?? 0) > 0 || seed !== undefined || n > 1 ? 1 : 0 } = fields;
  // These are the seeds of `generate --seed`.
  const seeds = Array.from({ length: n }, (_, i) => `${seed ?? randomHex(16)} ${i}`);
  return {
    model: fields.model,
    messages: parseMessages(given.messages, 'The request'),
    count: n,
    maxTokens,
    sampling: temperature < LEAST_TEMPERATURE ? undefined : { temperature, topP, topK: top_k, seeds },
    stops: fields.stop.filter((stop) => stop !== ''),
    stream: fields.stream,
    streamsUsage: fields.stream_options?.include_usage ?? false,
  };
}
