// OpenAI's Chat Completions, for the base and the patched model. docs/services.md is their contract.
import type { FastifyInstance, FastifyReply } from 'fastify';
import pLimit from 'p-limit';
import { isAbort, UserError } from '../../common/errors';
import { randomHex } from '../../common/hash';
import type { Host } from '../../harness/host/host';
import { Completion, modelNames, requireModel } from './completion';
import { chatFailure, ChatRefusal } from './errors';
import { parseChatRequest } from './request';

/** Each request in the target process holds a cache and a copy of the patch, so the rest of a harness's wait here. */
const AT_ONCE = 2;

const now = (): number => Math.floor(Date.now() / 1000);

type Run = (onText?: Parameters<Completion['run']>[1]) => Promise<void>;

/** Server-sent events. A failure after the first is an event too, which OpenAI's clients throw. */
async function stream(reply: FastifyReply, head: object, completion: Completion, run: Run, withUsage: boolean) {
  const response = reply.hijack().raw;
  response.writeHead(200, {
    ...(reply.getHeaders() as Record<string, string>),
    'content-type': 'text/event-stream; charset=utf-8',
  });
  const send = (data: object): void => void response.write(`data: ${JSON.stringify(data)}\n\n`);
  const chunk = { ...head, object: 'chat.completion.chunk', ...(withUsage && { usage: null }) };
  const sendDelta = (index: number, delta: object, finish_reason: string | null = null): void =>
    send({ ...chunk, choices: [{ index, delta, logprobs: null, finish_reason }] });
  try {
    for (const index of completion.replies.keys()) sendDelta(index, { role: 'assistant', content: '' });
    await run((index, content, { finish }) => {
      if (content) sendDelta(index, { content });
      if (finish) sendDelta(index, {}, finish);
    });
    if (withUsage) send({ ...chunk, choices: [], usage: completion.usage });
    response.write('data: [DONE]\n\n');
  } catch (error) {
    if (!(error instanceof UserError) && !isAbort(error)) console.error(error);
    send(chatFailure(error instanceof UserError ? 400 : 500, error));
  }
  response.end();
}

export function addChatRoutes(app: FastifyInstance, host: Host): void {
  const admin = { config: { role: 'admin' as const } };
  const [started, inTurn] = [now(), pLimit(AT_ONCE)];
  const describe = (id: string) => ({ id, object: 'model', created: started, owned_by: 'intraweight' });

  app.get('/v1/models', admin, () => ({ object: 'list', data: modelNames(host).map(describe) }));

  app.get<{ Params: { name: string } }>('/v1/models/:name', admin, ({ params: { name } }) => {
    requireModel(host, name);
    return describe(name);
  });

  app.post('/v1/chat/completions', admin, async ({ body }, reply) => {
    const left = new AbortController();
    reply.raw.on('close', () => left.abort());
    const request = parseChatRequest(body);
    const completion = await Completion.prepare(host, request);
    const run: Run = (onText) => inTurn(() => completion.run(left.signal, onText));
    const head = {
      id: `chatcmpl-${randomHex(24)}`,
      created: now(),
      model: request.model,
      system_fingerprint: completion.fingerprint,
    };
    if (request.stream) return stream(reply, head, completion, run, request.streamsUsage);
    // A client that has left is no fault of ours.
    await run().catch((error: unknown) => left.signal.aborted || Promise.reject(error));
    return {
      ...head,
      object: 'chat.completion',
      choices: completion.replies.map(({ text, finish }, index) => ({
        index,
        message: { role: 'assistant', content: text, refusal: null },
        logprobs: null,
        finish_reason: finish,
      })),
      usage: completion.usage,
    };
  });

  for (const path of ['/v1/completions', '/v1/responses', '/v1/embeddings'])
    app.post(path, admin, () => {
      const message = `${path} is not supported; expected /v1/chat/completions. Set the client to use Chat Completions.`;
      throw new ChatRefusal(message, null, 'unknown_url', 404);
    });
}
