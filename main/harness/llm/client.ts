// Questions to a judge, whose replies are JSON.
import { z } from 'zod';
import { tryJson } from '../../common/parse';
import { quote } from '../../common/text';
import type { Endpoint } from './endpoint';
import type { Advice, Failure } from './failure';
import { Remote } from './remote';
import type { Served } from './served';
import type { TransportOptions } from './transport';
import type { Usage } from './usage';

const ADVICE: Advice = { reasoning_limit: "Raise the server's limit on a reply, or choose a judge that reasons less." };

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

export class LlmClient {
  /** Of each request that was paid for. */
  readonly usage: (Usage | null)[] = [];
  private readonly remote: Remote;

  constructor(
    readonly endpoint: Endpoint,
    transport?: TransportOptions,
  ) {
    const { model, api } = endpoint;
    this.remote = new Remote(
      endpoint,
      { model, effort: null, temperature: api === 'chat' ? 0 : null },
      null,
      transport,
    );
  }

  async ask<Schema extends z.ZodType>(
    { instructions, input, schema }: Question<Schema>,
    signal?: AbortSignal,
  ): Promise<{ result: z.output<Schema>; served: Served }> {
    const check = ({ text }: { text: string }): Failure | undefined =>
      schema.safeParse(objectIn(text)).success
        ? undefined
        : {
            kind: 'wrong_form',
            found: `${this.endpoint.model} replied ${quote(text)} where we expected JSON in the form asked for`,
          };
    const { text, usage, served } = await this.remote.ask(
      { instructions, messages: [{ role: 'user', content: input }], schema: z.toJSONSchema(schema) },
      { signal, check, advice: ADVICE, onDiscard: (paid) => void this.usage.push(paid) },
    );
    this.usage.push(usage);
    return { result: schema.parse(objectIn(text)), served };
  }
}
