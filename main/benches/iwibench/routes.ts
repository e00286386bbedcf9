// IWIBench's five routes. Their paths, bodies and replies are a contract with its clients.
import type { FastifyInstance } from 'fastify';
import { MAX_REQUEST_BYTES } from '../../episode/tools/budget';
import type { Host } from '../../harness/host/host';
import { serviceOf } from './hosted';
import { idempotencyKeyIn } from './idempotency';

type Params = { Params: { id: string; name: string } };

export function addIwibenchRoutes(app: FastifyInstance, host: Host): void {
  const service = serviceOf(host);
  const admin = { config: { role: 'admin' as const }, bodyLimit: MAX_REQUEST_BYTES };
  const editor = { config: { role: 'editor' as const }, bodyLimit: MAX_REQUEST_BYTES };

  app.post('/sessions', admin, ({ body, headers }) => service.open(body, idempotencyKeyIn(headers)));

  app.get<Params>('/sessions/:id', admin, ({ params }) => service.with(params.id, (opened) => opened.status()));

  app.post<Params>('/sessions/:id/tools/:name', editor, ({ params, body, headers }) => {
    const [key, request] = [idempotencyKeyIn(headers), body ?? {}];
    return service.with(params.id, ({ session, keyed }) =>
      key === undefined ? session.call(params.name, request) : keyed.call(key, params.name, request),
    );
  });

  app.post<Params>('/sessions/:id/submit', admin, ({ params }) => service.with(params.id, (opened) => opened.submit()));

  app.post<Params>('/sessions/:id/grade', admin, async ({ params }) => {
    const { trace_id, run_type, reward, metrics, counters, patch, trajectory, provenance } = await service.grade(
      params.id,
    );
    return { trace_id, run_type, reward, metrics, counters, patch, trajectory, provenance };
  });
}
