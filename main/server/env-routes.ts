// Our suites as RL environments: rows out, rewards in. docs/services.md is their contract.
import type { FastifyInstance } from 'fastify';
import { idempotencyKeyIn } from '../benches/iwibench/idempotency';
import { MAX_REQUEST_BYTES } from '../episode/tools/budget';
import type { SingleTurnEnvs } from '../side-effects/envs';
import type { Host } from '../harness/host/host';

type Query = { Querystring: Record<string, unknown> };
type Named = Query & { Params: { name: string } };

export function addEnvRoutes(app: FastifyInstance, host: Host): void {
  const admin = { config: { role: 'admin' as const }, bodyLimit: MAX_REQUEST_BYTES };
  const episodes = () => import('../benches/iwibench/envs/episodes');
  let loading: Promise<SingleTurnEnvs> | undefined;
  const singleTurn = () =>
    (loading ??= import('../side-effects/envs').then(({ SingleTurnEnvs }) => new SingleTurnEnvs(host)));

  app.get('/envs', admin, async () => ({ envs: [(await episodes()).DESCRIPTION, ...(await singleTurn()).describe()] }));

  app.get<Named>('/envs/:name/rows', admin, async ({ params: { name }, query }) =>
    name === 'iwibench' ? (await episodes()).taskRows(host, query) : (await singleTurn()).rows(name, query),
  );

  app.post<Named>('/envs/:name/score', admin, async ({ params, query, body }) =>
    (await singleTurn()).score(params.name, query, body),
  );

  app.post('/envs/replies', admin, async ({ body }) => (await episodes()).checkReply(body));

  app.get('/envs/iwibench/tools', admin, async () => ({ tools: (await episodes()).TOOL_DEFINITIONS }));

  app.post('/envs/iwibench/sessions', admin, async ({ body, headers }) =>
    (await episodes()).openSession(host, body, idempotencyKeyIn(headers)),
  );
}
