import { z } from 'zod';
import { jsonDigest } from '../common/hash';
import { tryJson } from '../common/parse';
import { quote } from '../common/text';
import type { Workspace } from '../workspace/workspace';
import type { Endpoint } from './endpoint';
import { DIALECTS } from './remote';
import { post, ProviderError, type TransportOptions } from './transport';
import type { Usage } from './usage';

/** Replies in a row that don't fit, before giving up. */
const ASKS = 3;

const parts = z.array(z.object({ type: z.string(), text: z.string().optional() }));
const chatReply = z.object({
  choices: z.array(z.object({ message: z.object({ content: z.union([z.string(), parts]).nullish() }) })),
});
const responsesReply = z.object({ output: z.array(z.object({ type: z.string(), content: parts.nullish() })) });

export interface Question<Schema extends z.ZodType> {
  instructions: string;
  input: string;
  /** The form of the reply. */
  schema: Schema;
}

/** The JSON object in a reply, which may have reasoning before it or a fence around it. */
function objectIn(text: string): unknown {
  const bare = text.replace(/^[^]*<\/think>/, '');
  return tryJson(bare.slice(bare.indexOf('{'), bare.lastIndexOf('}') + 1));
}

/** Asks a remote model for JSON. Each reply that fits is kept in the workspace, if it is given one, so a question is paid for once. */
export class LlmClient {
  /** Until the server refuses them, requests ask for a schema and for temperature 0. */
  private withExtras = true;
  /** Of each request that was answered. */
  readonly usage: (Usage | null)[] = [];

  constructor(
    readonly endpoint: Endpoint,
    private readonly workspace: Workspace | undefined,
    private readonly options: TransportOptions = {},
  ) {}

  async ask<Schema extends z.ZodType>(question: Question<Schema>, signal?: AbortSignal): Promise<z.output<Schema>> {
    const { model, url, api } = this.endpoint;
    const { instructions, input, schema } = question;
    const path = ['cache', 'llm', `${jsonDigest([model, url, api, instructions, input]).slice(0, 32)}.json`];
    const known = await this.workspace?.read(schema, ...path).catch(() => undefined);
    if (known !== undefined) return known;
    let text = '';
    for (let i = 0; i < ASKS; i++) {
      text = await this.complete(question, signal);
      const reply = schema.safeParse(objectIn(text));
      if (!reply.success) continue;
      // A cache that can't be written to only makes the next run dearer.
      await this.workspace?.write(reply.data, ...path).catch(() => undefined);
      return reply.data;
    }
    throw new ProviderError(
      `${model} replied ${quote(text)} ${ASKS} times; expected JSON in the form asked for. Try a stronger model.`,
    );
  }

  private async complete(question: Question<z.ZodType>, signal?: AbortSignal): Promise<string> {
    const withExtras = this.withExtras;
    try {
      return await this.send(question, withExtras, signal);
    } catch (error) {
      if (!withExtras || !(error instanceof ProviderError) || ![400, 422].includes(error.status ?? 0)) throw error;
      this.withExtras = false;
      return this.send(question, false, signal);
    }
  }

  private async send(
    { instructions, input, schema }: Question<z.ZodType>,
    withExtras: boolean,
    signal?: AbortSignal,
  ): Promise<string> {
    const { model, api } = this.endpoint;
    const format = { name: 'reply', strict: true, schema: z.toJSONSchema(schema) };
    const request = async (body: unknown): Promise<unknown> => {
      const json = await post(this.endpoint, DIALECTS[api].route, body, { ...this.options, signal });
      const reply = DIALECTS[api].read(json, 1);
      this.usage.push('usage' in reply ? reply.usage : null);
      return json;
    };
    const textOf = (content: string | z.output<typeof parts> | null | undefined): string =>
      typeof content === 'string' ? content : (content ?? []).map(({ text = '' }) => text).join('');
    if (api === 'responses') {
      const body = {
        model,
        instructions,
        input,
        store: false,
        ...(withExtras && { text: { format: { type: 'json_schema', ...format } } }),
      };
      const { data } = responsesReply.safeParse(await request(body));
      return (data?.output ?? []).map(({ type, content }) => (type === 'message' ? textOf(content) : '')).join('');
    }
    const body = {
      model,
      messages: [
        { role: 'system', content: instructions },
        { role: 'user', content: input },
      ],
      ...(withExtras && { temperature: 0, response_format: { type: 'json_schema', json_schema: format } }),
    };
    const { data } = chatReply.safeParse(await request(body));
    return textOf(data?.choices[0]?.message.content);
  }
}
