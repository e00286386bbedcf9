import { z } from 'zod';
import { argumentsField, type Dialect, parsable, textField, tokenCount } from './dialect';
import type { Usage } from './usage';

const usageSchema = z
  .object({
    prompt_tokens: tokenCount,
    completion_tokens: tokenCount,
    total_tokens: tokenCount.nullish(),
    prompt_tokens_details: z.object({ cached_tokens: tokenCount.nullish() }).nullish(),
    prompt_cache_hit_tokens: tokenCount.nullish(),
    completion_tokens_details: z.object({ reasoning_tokens: tokenCount.nullish() }).nullish(),
  })
  .transform((used): Usage => {
    const cached = used.prompt_tokens_details?.cached_tokens ?? used.prompt_cache_hit_tokens ?? null;
    return {
      input_tokens: used.prompt_tokens,
      cached_input_tokens: cached && Math.min(cached, used.prompt_tokens),
      // Some servers count reasoning only in the total.
      output_tokens: Math.max(used.completion_tokens, (used.total_tokens ?? 0) - used.prompt_tokens),
      reasoning_tokens: used.completion_tokens_details?.reasoning_tokens ?? null,
    };
  });

const replySchema = z.object({
  choices: z.array(
    z.object({
      finish_reason: z.string().nullish(),
      message: z.looseObject({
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
      }),
    }),
  ),
  usage: usageSchema.nullable().catch(null),
});

/** Where servers put a model's reasoning. Each wants it back under the name that it used. */
const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details', 'thinking_blocks', 'extra_content'];

/** OpenAI's reasoning models refuse `max_tokens`. A gateway puts the maker's name first. */
const capField = (model: string): string =>
  /(^|\/)(gpt-[56]|o\d)[^/]*$/i.test(model) ? 'max_completion_tokens' : 'max_tokens';

export const chatCompletions: Dialect = {
  route: '/chat/completions',

  body: ({ model, effort, temperature, max_output_tokens }, tools, items) => ({
    model,
    messages: items,
    tools: tools.map((tool) => ({ type: 'function', function: tool })),
    [capField(model)]: max_output_tokens,
    ...(temperature !== null && { temperature }),
    ...(effort !== null && { reasoning_effort: effort }),
  }),

  toolResult: (id, content) => ({ role: 'tool', tool_call_id: id, content }),

  read(json, turn) {
    const { data } = replySchema.safeParse(json);
    if (!data?.choices[0]) return { problem: 'with no message' };
    const { message, finish_reason = null } = data.choices[0];
    if (finish_reason === 'error') return { problem: 'but the model failed' };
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
      usage: data.usage,
      finish_reason,
      items: [echo],
    };
  },
};
