import { z } from 'zod';
import { isRecord } from '../common/parse';
import { argumentsField, type Dialect, parsable, textField, tokenCount } from './dialect';
import type { Usage } from './usage';

const usageSchema = z
  .object({
    input_tokens: tokenCount,
    output_tokens: tokenCount,
    input_tokens_details: z.object({ cached_tokens: tokenCount.nullish() }).nullish(),
    output_tokens_details: z.object({ reasoning_tokens: tokenCount.nullish() }).nullish(),
  })
  .transform(({ input_tokens, output_tokens, input_tokens_details, output_tokens_details }): Usage => {
    const cached = input_tokens_details?.cached_tokens ?? null;
    return {
      input_tokens,
      cached_input_tokens: cached && Math.min(cached, input_tokens),
      output_tokens,
      reasoning_tokens: output_tokens_details?.reasoning_tokens ?? null,
    };
  });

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
  usage: usageSchema.nullable().catch(null),
});

/** Nothing is stored on the server, so each turn's items go back whole, with their encrypted reasoning. */
export const responses: Dialect = {
  route: '/responses',

  body: ({ model, effort, temperature, max_output_tokens }, tools, items) => ({
    model,
    input: items.map((item) =>
      isRecord(item) && typeof item.arguments === 'string' ? { ...item, arguments: parsable(item.arguments) } : item,
    ),
    // Strict schemas can't have optional fields.
    tools: tools.map((tool) => ({ type: 'function', ...tool, strict: false })),
    max_output_tokens,
    store: false,
    include: ['reasoning.encrypted_content'],
    ...(temperature !== null && { temperature }),
    ...(effort !== null && { reasoning: { effort } }),
  }),

  toolResult: (id, content) => ({ type: 'function_call_output', call_id: id, output: content }),

  read(json) {
    const { data } = replySchema.safeParse(json);
    if (!data) return { problem: 'with no output' };
    const { status, incomplete_details, output, usage } = data;
    if (status && !['completed', 'incomplete'].includes(status)) return { problem: `but its status is ${status}` };
    const ofType = (wanted: string): typeof output => output.filter(({ type }) => type === wanted);
    const calls = ofType('function_call');
    if (calls.some(({ call_id }) => !call_id)) return { problem: 'but a call has no call_id' };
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
