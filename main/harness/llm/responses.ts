import { z } from 'zod';
import { isRecord } from '../../common/parse';
import { argumentsField, type Dialect, parsable, textField, tokenCount } from './dialect';
import type { Usage } from './usage';

const usageSchema = z
  .object({
    input_tokens: tokenCount,
    output_tokens: tokenCount,
    input_tokens_details: z
      .object({ cached_tokens: tokenCount.nullish(), cache_write_tokens: tokenCount.nullish() })
      .nullish(),
    output_tokens_details: z.object({ reasoning_tokens: tokenCount.nullish() }).nullish(),
  })
  .transform(({ input_tokens, output_tokens, input_tokens_details, output_tokens_details }): Usage => {
    const { cached_tokens: cached = null, cache_write_tokens: written = null } = input_tokens_details ?? {};
    const inCache = (cached ?? 0) + (written ?? 0);
    return {
      // Some gateways count the cache's tokens apart from the input's, as Anthropic does.
      input_tokens: inCache > input_tokens ? input_tokens + inCache : input_tokens,
      cached_input_tokens: cached,
      cache_write_tokens: written,
      output_tokens,
      reasoning_tokens: output_tokens_details?.reasoning_tokens ?? null,
    };
  })
  .nullable()
  .catch(null);

const replySchema = z.object({
  status: z.string().nullish(),
  incomplete_details: z.object({ reason: z.string().nullish() }).nullish(),
  output: z.array(
    z.object({
      type: z.string(),
      content: textField.catch(''),
      summary: z.array(z.object({ text: z.string() })).catch([]),
      call_id: z.string().optional(),
      name: z.string().default(''),
      arguments: argumentsField,
    }),
  ),
});

const withParsableArguments = (item: unknown): unknown =>
  isRecord(item) && typeof item.arguments === 'string' ? { ...item, arguments: parsable(item.arguments) } : item;

/** Nothing is stored on the server, so each turn's items go back whole, with their encrypted reasoning. */
export const responses: Dialect = {
  route: '/responses',

  body: (sampling, { instructions, messages, turns = [], tools = [], oneCallATurn, schema }) => ({
    model: sampling.model,
    instructions,
    input:
      instructions === undefined
        ? [
            ...messages,
            ...turns.flatMap(({ items = [], results }) => [
              ...items.map(withParsableArguments),
              ...results.map(({ id, content }) => ({ type: 'function_call_output', call_id: id, output: content })),
            ]),
          ]
        : messages[0]!.content,
    ...(tools.length > 0 && {
      // Strict schemas can't have optional fields.
      tools: tools.map((tool) => ({ type: 'function', ...tool, strict: false })),
      include: ['reasoning.encrypted_content'],
    }),
    parallel_tool_calls: oneCallATurn ? false : undefined,
    max_output_tokens: sampling.max_output_tokens,
    store: false,
    temperature: sampling.temperature ?? undefined,
    top_p: sampling.top_p,
    reasoning: sampling.effort === null ? undefined : { effort: sampling.effort },
    text: schema && { format: { type: 'json_schema', name: 'reply', strict: true, schema } },
  }),

  read(json) {
    const usage = usageSchema.parse((json as { usage?: unknown }).usage);
    const { data } = replySchema.safeParse(json);
    if (!data) return { problem: 'with no output', usage };
    const { status, incomplete_details, output } = data;
    if (status && !['completed', 'incomplete'].includes(status))
      return { problem: `but its status is ${status}`, usage };
    const ofType = (wanted: string): typeof output => output.filter(({ type }) => type === wanted);
    const calls = ofType('function_call');
    if (calls.some(({ call_id }) => !call_id)) return { problem: 'but a call has no call_id', usage };
    return {
      text: ofType('message')
        .map(({ content }) => content)
        .join('\n\n'),
      reasoning: ofType('reasoning')
        .flatMap(({ content, summary }) => content || summary.map(({ text }) => text))
        .join('\n\n'),
      calls: calls.map((call) => ({ id: call.call_id!, name: call.name, arguments: call.arguments })),
      usage,
      finish_reason:
        status === 'incomplete'
          ? (incomplete_details?.reason ?? status).replace('max_output_tokens', 'length')
          : calls.length > 0
            ? 'tool_calls'
            : 'stop',
      items: (json as { output: unknown[] }).output,
    };
  },
};
