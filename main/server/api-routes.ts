import type { FastifyInstance } from 'fastify';
import { isAbort, messageOf, UserError } from '../common/errors';
import { parseWith } from '../common/parse';
import { API } from './api';
import type { Endpoint, Frame } from './api/endpoint';
import type { Host } from './host';
import type { z } from 'zod';

const MAX_BODY_BYTES = 32e6;
const PROGRESS_INTERVAL_MS = 80;

/** Each call is a POST whose reply is JSON Lines: progress and events, then a result or an error. Closing it cancels the work. */
export function addApiRoutes(app: FastifyInstance, host: Host): void {
  for (const [name, { schema, handle }] of Object.entries<Endpoint<z.ZodType, unknown, unknown>>(API)) {
    app.post(`/api/${name}`, { config: { role: 'workbench' }, bodyLimit: MAX_BODY_BYTES }, async (request, reply) => {
      const response = reply.hijack().raw;
      const controller = new AbortController();
      response.on('close', () => controller.abort());
      response.writeHead(200, {
        ...(reply.getHeaders() as Record<string, string>),
        'content-type': 'application/x-ndjson',
      });
      const send = (frame: Frame): void =>
        void (response.writableEnded || response.write(`${JSON.stringify(frame)}\n`));
      let last = { label: '', time: 0 };
      try {
        const result = await handle(parseWith(schema, request.body ?? {}, 'The request'), {
          host,
          signal: controller.signal,
          emit: (event) => send({ event }),
          onProgress(progress) {
            if (progress.label === last.label && Date.now() - last.time < PROGRESS_INTERVAL_MS) return;
            last = { label: progress.label, time: Date.now() };
            send({ progress });
          },
        });
        send({ result: result ?? null });
      } catch (error) {
        if (!(error instanceof UserError) && !isAbort(error)) console.error(error);
        send({ error: { name: error instanceof Error ? error.name : 'Error', message: messageOf(error) } });
      }
      response.end();
    });
  }
}
