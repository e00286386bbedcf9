// IWIBench's five routes. Their paths, bodies and replies are a contract with its clients.
import type { FastifyInstance } from 'fastify';
import { MAX_REQUEST_BYTES } from '../suites/iwibench/tools/budget';
import type { Host } from './host';

type Params = { Params: { id: string; name: string } };

export function addIwibenchRoutes(app: FastifyInstance, host: Host): void {
  const { service } = host;
  const admin = { config: { role: 'admin' as const }, bodyLimit: MAX_REQUEST_BYTES };
  const editor = { config: { role: 'editor' as const }, bodyLimit: MAX_REQUEST_BYTES };

  app.post('/sessions', admin, async ({ body }) => (await service.open((await host.loaded()).bench, body)).briefing());

  app.get<Params>('/sessions/:id', admin, async ({ params }) => service.get(params.id).status());

  app.post<Params>('/sessions/:id/tools/:name', editor, ({ params, body }) =>
    service.get(params.id).session.call(params.name, body ?? {}),
  );

  app.post<Params>('/sessions/:id/submit', admin, ({ params }) => service.get(params.id).submit());

  app.post<Params>('/sessions/:id/grade', admin, async ({ params }) => {
    const { trace_id, run_type, reward, metrics, counters, patch, trajectory, provenance } = await service
      .get(params.id)
      .grade();
    return { trace_id, run_type, reward, metrics, counters, patch, trajectory, provenance };
  });
}
