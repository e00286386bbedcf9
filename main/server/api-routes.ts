import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import { parseJson, parseWith } from '../common/parse';
import { type Endpoint, type Viewer, viewerSchema } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import { jobsOf } from '../harness/host/jobs';
import { BYTES_API, loadApi, loadJobKinds } from './api';
import { forViewer } from './blind';
import { failureOf, replyInFrames, unwatched, type Watching } from './frames';

const MAX_BODY_BYTES = 32e6;

function viewerOf({ headers }: FastifyRequest): Viewer {
  const what = "The page's viewer";
  return parseWith(viewerSchema, parseJson(String(headers['intraweight-viewer'] ?? '{}'), what), what);
}

/** Each call is a POST. Failures come with status 200, since a browser logs any other as an error of the page's. */
export async function addApiRoutes(app: FastifyInstance, host: Host): Promise<void> {
  const answer = <Result>(
    { schema, handle }: Endpoint<z.ZodType, Result, unknown>,
    request: FastifyRequest,
    watching: Watching,
  ) => handle(parseWith(schema, request.body ?? {}, 'The request'), { ...watching, host, viewer: viewerOf(request) });

  jobsOf(host).watch(await loadJobKinds());
  for (const [name, endpoint] of Object.entries(await loadApi()))
    app.post(`/api/${name}`, { config: { role: 'workbench' }, bodyLimit: MAX_BODY_BYTES }, (request, reply) =>
      replyInFrames(reply, (watching) => answer(endpoint, request, watching)),
    );

  for (const [name, endpoint] of Object.entries<Endpoint<z.ZodType, Uint8Array>>(BYTES_API))
    app.post(`/api/${name}`, { config: { role: 'workbench' } }, async (request, reply) => {
      try {
        const bytes = await answer(forViewer(name, endpoint), request, unwatched(reply));
        return reply.type('application/octet-stream').send(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
      } catch (error) {
        return reply.send(failureOf(error));
      }
    });
}
