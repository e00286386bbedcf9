import { z } from 'zod';
import { argumentsField, type Dialect, parsable, textField, tokenCount } from './dialect';
import type { Usage } from './usage';

const count = tokenCount.nullish();

const usageSchema = z
  .object({
    prompt_tokens: tokenCount,
    /** Gemini leaves it out when it is 0. */
    completion_tokens: count,
    total_tokens: count,
    prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
    prompt_cache_hit_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
  })
  .transform(({ prompt_tokens: prompt, prompt_tokens_details: details, ...used }): Usage => {
    const cached = details?.cached_tokens ?? used.prompt_cache_hit_tokens ?? used.cache_read_input_tokens ?? null;
    const written = details?.cache_write_tokens ?? used.cache_creation_input_tokens ?? null;
    const [completion, inCache] = [used.completion_tokens ?? 0, (cached ?? 0) + (written ?? 0)];
    // Some gateways count the cache's tokens apart from the prompt's, as Anthropic does.
    const input = inCache > prompt || used.total_tokens === prompt + inCache + completion ? prompt + inCache : prompt;
    // Some servers count reasoning only in the total.
    const output = Math.max(completion, (used.total_tokens ?? 0) - input);
    return {
      input_tokens: input,
      cached_input_tokens: cached,
      cache_write_tokens: written,
      output_tokens: output,
      reasoning_tokens: used.completion_tokens_details?.reasoning_tokens ?? (output - completion || null),
    };
  })
  .nullable()
  .catch(null);

const replySchema = z.object({
  choices: z.array(
    z.object({
      finish_reason: z.string().nullish(),
      /** OpenRouter's, from the provider behind it. */
      native_finish_reason: z.string().nullish(),
      message: z
        .looseObject({
          content: textField,
          refusal: textField,
          tool_calls: z
            .array(
              z.object({
                id: z.string().nullish(),
                /** Gemini signs its reasoning here. */
                extra_content: z.unknown().optional(),
                function: z.object({ name: z.string(), arguments: argumentsField }),
              }),
            )
            .nullish(),
        })
        // Gemini sends none when it has blocked the reply.
        .prefault({}),
    }),
  ),
});

/** Where servers put a model's reasoning. Each wants it back under the name that it used. */
const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details', 'thinking_blocks', 'extra_content'];

export const chatCompletions: Dialect = {
  route: '/chat/completions',

  body: (sampling, { instructions, messages, turns = [], tools = [], oneCallATurn, schema }) => ({
    model: sampling.model,
    messages: [
      ...(instructions === undefined ? [] : [{ role: 'system', content: instructions }]),
      ...messages,
      ...turns.flatMap(({ items = [], results }) => [
        ...items,
        ...results.map(({ id, content }) => ({ role: 'tool', tool_call_id: id, content })),
      ]),
    ],
    // Servers refuse an empty list.
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    parallel_tool_calls: oneCallATurn ? false : undefined,
    max_tokens: sampling.max_output_tokens,
    temperature: sampling.temperature ?? undefined,
    top_p: sampling.top_p,
    seed: sampling.seed,
    reasoning_effort: sampling.effort ?? undefined,
    response_format: schema && { type: 'json_schema', json_schema: { name: 'reply', strict: true, schema } },
  }),

  read(json, turn) {
    const usage = usageSchema.parse((json as { usage?: unknown }).usage);
    const { data } = replySchema.safeParse(json);
    if (!data?.choices[0]) return { problem: 'with no message', usage };
    const { message, finish_reason: given = null, native_finish_reason: native } = data.choices[0];
    const reason = native && /malformed/i.test(native) ? native : given;
    const calls = (message.tool_calls ?? []).map((call, i) => ({ ...call, id: call.id || `call_${turn}_${i}` }));
    const text = message.content || message.refusal;
    const echo = {
      role: 'assistant',
      content: text || null,
      ...Object.fromEntries(
        REASONING_FIELDS.flatMap((name) => (name in message && message[name] !== null ? [[name, message[name]]] : [])),
      ),
      tool_calls: calls.map(({ id, function: { name, arguments: given }, extra_content }) => ({
        id,
        extra_content,
        type: 'function',
        function: { name, arguments: parsable(given) },
      })),
    };
    return {
      text,
      reasoning: [message.reasoning_content, message.reasoning].find((one) => typeof one === 'string') ?? '',
      calls: calls.map(({ id, function: called }) => ({ id, ...called })),
      usage,
      finish_reason:
        reason?.replace(/^max_tokens$/i, 'length').replace(/^(?:stop|end_turn|eos(?:_token)?)$/i, 'stop') ?? null,
      items: [echo],
    };
  },
};
