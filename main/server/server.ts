import { type AddressInfo, isIPv6 } from 'node:net';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply } from 'fastify';
import { codeOf, DiskFull, ExecutionError, isAbort, messageOf, UserError } from '../common/errors';
import { parseData, parseJson } from '../common/parse';
import { formatCount } from '../common/text';
import type { Feature } from '../harness/feature';
import type { Host } from '../harness/host/host';
import { jobsOf } from '../harness/host/jobs';
import { chatFailure, ChatRefusal } from '../workbench/chat/errors';
import { type Access, isEveryAddress, LOOPBACK } from './access';
import { addApiRoutes } from './api-routes';
import { addEnvRoutes } from './env-routes';
import { FEATURES } from './features';
import { addModelRoutes } from './model-routes';
import { addPageRoutes, CONTENT_SECURITY_POLICY } from './page-routes';
import { addUploadRoutes } from './upload-routes';

export const DEFAULT_PORT = 8768;

const HEADERS = {
  'content-security-policy': CONTENT_SECURITY_POLICY,
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

export interface Server {
  url: string;
  /** It listens on another address than the usual loopback. */
  isExposed: boolean;
  /** A new one-time link to the page. */
  loginUrl(): string;
  close(): Promise<void>;
}

/** OpenAI's routes have their own shape of error. */
const fail = (reply: FastifyReply, status: number, error: Error | string): FastifyReply =>
  reply
    .code(status)
    .send(reply.request.url.startsWith('/v1/') ? chatFailure(status, error) : { detail: messageOf(error) });

export function buildApp(host: Host, access: Access): FastifyInstance {
  const app = Fastify({ forceCloseConnections: true });
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    const refusal = access.refusal(request);
    if (!refusal) return undefined;
    const forPeople = ['page', 'login'].includes(request.routeOptions.config.role ?? '');
    return forPeople ? reply.code(refusal.status).send(refusal.detail) : fail(reply, refusal.status, refusal.detail);
  });
  // Clients send an empty body to submit and grade, with any content type or none.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, async ({ url }: { url: string }, text: string) =>
    text.trim() ? (url === '/sessions' ? parseData : parseJson)(text, 'The body') : undefined,
  );
  app.setErrorHandler((error: FastifyError, request, reply) => {
    if (error.statusCode === 413)
      return fail(
        reply,
        413,
        `The body is too large; the limit is ${formatCount(request.routeOptions.bodyLimit)} bytes.`,
      );
    // A judge's server failed. The request was good, and may be repeated.
    if (error.name === 'ProviderError') return fail(reply, 502, error);
    if (error instanceof DiskFull) return fail(reply, 507, error);
    if (error instanceof ChatRefusal) return fail(reply, error.status, error);
    if (error instanceof UserError || (error.statusCode ?? 500) < 500) return fail(reply, 400, error);
    // A caller that has left is no fault of ours.
    if (!isAbort(error)) console.error(error);
    const told = error instanceof ExecutionError || request.routeOptions.config.role !== 'editor';
    return fail(reply, 500, told ? error : 'The host failed.');
  });
  app.register(async (scope) => {
    for (const feature of FEATURES as readonly Feature[]) await feature.addRoutes?.(scope, host);
    await addApiRoutes(scope, host);
  });
  addEnvRoutes(app, host);
  addModelRoutes(app, host);
  addUploadRoutes(app, host);
  addPageRoutes(app, access);
  return app;
}

/** Listens on the address of `access`. Without a port, it takes the default one or, if that is busy, a free one. */
export async function startServer(host: Host, access: Access, port?: number): Promise<Server> {
  const app = buildApp(host, access);
  const { address } = access;
  await app.listen({ host: address, port: port ?? DEFAULT_PORT }).catch((error: unknown) => {
    if (['EADDRNOTAVAIL', 'EAFNOSUPPORT', 'EINVAL', 'ENOTFOUND', 'EAI_AGAIN'].includes(codeOf(error) ?? ''))
      throw new UserError(
        `Can't listen on ${address}; expected an address or a name of this machine. Use --host 0.0.0.0 for all of them.`,
      );
    if (!['EADDRINUSE', 'EACCES'].includes(codeOf(error) ?? '')) throw error;
    if (port === undefined) return app.listen({ host: address, port: 0 });
    throw new UserError(
      `Port ${port} is ${codeOf(error) === 'EACCES' ? 'reserved' : 'in use'}. Choose another, or use --port 0 for a free one.`,
    );
  });
  const bound = app.server.address() as AddressInfo;
  const name = isEveryAddress(address) ? LOOPBACK : address;
  const url = `http://${isIPv6(name) ? `[${name}]` : name}:${bound.port}`;
  return {
    url,
    isExposed: ![LOOPBACK, '::1'].includes(bound.address),
    loginUrl: () => url + access.loginPath(),
    async close() {
      // Jobs are put down first. Otherwise a child process that Ctrl-C has also ended would pass for their failure.
      await Promise.all([jobsOf(host).close(), app.close().then(() => host.close())]);
    },
  };
}
