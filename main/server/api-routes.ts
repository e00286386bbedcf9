import type { FastifyInstance, FastifyRequest } from 'fastify';
import { isAbort, messageOf, UserError } from '../common/errors';
import { parseJson, parseWith } from '../common/parse';
import { type Endpoint, type Frame, type Viewer, viewerSchema } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import { jobsOf } from '../harness/host/jobs';
import { BYTES_API, loadApi, loadJobKinds } from './api';
import { forViewer } from './blind';
import type { z } from 'zod';

const MAX_BODY_BYTES = 32e6;
const PROGRESS_INTERVAL_MS = 80;

function viewerOf({ headers }: FastifyRequest): Viewer {
  const what = "The page's viewer";
  return parseWith(viewerSchema, parseJson(String(headers['intraweight-viewer'] ?? '{}'), what), what);
}

/** Each call is a POST whose reply is JSON Lines: progress and events, then a result or an error. Closing it cancels the work. */
export async function addApiRoutes(app: FastifyInstance, host: Host): Promise<void> {
  jobsOf(host).watch(await loadJobKinds());
  for (const [name, { schema, handle }] of Object.entries(await loadApi())) {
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
          viewer: viewerOf(request),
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
        send(failureOf(error));
      }
      response.end();
    });
  }

  for (const [name, endpoint] of Object.entries<Endpoint<z.ZodType, Uint8Array>>(BYTES_API)) {
    const { schema, handle } = forViewer(name, endpoint);
    app.post(`/api/${name}`, { config: { role: 'workbench' } }, async (request, reply) => {
      const controller = new AbortController();
      reply.raw.on('close', () => controller.abort());
      const context = { host, signal: controller.signal, emit: () => undefined, onProgress: () => undefined };
      try {
        const bytes = await handle(parseWith(schema, request.body ?? {}, 'The request'), {
          ...context,
          viewer: viewerOf(request),
        });
        return reply.type('application/octet-stream').send(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
      } catch (error) {
        return reply.send(failureOf(error));
      }
    });
  }
}

/** Failures come with status 200, since a browser logs any other as an error of the page's. */
function failureOf(error: unknown): Frame {
  if (!(error instanceof UserError) && !isAbort(error)) console.error(error);
  return { error: { name: error instanceof Error ? error.name : 'Error', message: messageOf(error) } };
}
