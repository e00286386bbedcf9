// The library's calls over HTTP. docs/library.md is their contract. No request names a path of the host's.
import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import type { z } from 'zod';
import { UserError } from '../common/errors';
import { randomHex } from '../common/hash';
import { parseWith } from '../common/parse';
import { quote } from '../common/text';
import { type Endpoint, endpoint, patchHash } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import { CALLS } from '../library/calls';
import { describeModel, exportChoice, held } from '../library/fields';
import type { RunContext } from '../library/run';
import { parseAnyPatch } from '../patch/compact/read';
import { exportPatch } from '../patch/exchange/export';
import { MAX_PATCH_BYTES } from '../patch/patch-file';
import { replyInFrames, unwatched, type Watching } from './frames';

const MAX_BODY_BYTES = 256e6;
const BYTES = 'application/octet-stream';

const admin = { config: { role: 'admin' as const } };

const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

const run = endpoint(CALLS.run.schema, async (input, context: RunContext) => {
  const result = await CALLS.run.handle(input, context);
  const files = Object.entries(result.files).map(
    ([name, bytes]) => [name, bufferOf(bytes).toString('base64')] as const,
  );
  return { ...result, files: Object.fromEntries(files) };
});

/** An export waits in the workspace until its caller has fetched and deleted it, or the host ends. */
function addExports(app: FastifyInstance, host: Host) {
  const exports = new Map<string, { out: string; files: string[] }>();
  async function remove(id: string): Promise<void> {
    const out = exports.get(id)?.out;
    if (exports.delete(id)) await rm(out!, { recursive: true, force: true });
  }
  host.closers.push(async () => void (await Promise.all([...exports.keys()].map(remove))));

  app.get<{ Params: { id: string; name: string } }>(
    '/model/exports/:id/:name',
    admin,
    ({ params: { id, name } }, reply) => {
      const found = exports.get(id);
      if (!found?.files.includes(name))
        throw new UserError(`The host has no export ${quote(id)} with a file ${quote(name)}. Export the patch again.`);
      return reply.type(BYTES).send(createReadStream(join(found.out, name)));
    },
  );
  app.delete<{ Params: { id: string } }>('/model/exports/:id', admin, ({ params: { id } }) =>
    remove(id).then(() => ({})),
  );

  return endpoint(exportChoice.safeExtend({ patch: patchHash }), async ({ patch, ...choice }, work) => {
    const [loaded, id] = [await host.loaded(), randomHex(32)];
    const out = await host.workspace.writable('exports', id);
    const result = await exportPatch(loaded.model.checkpoint, loaded.patch(patch), { ...choice, out }, work);
    exports.set(id, result);
    return { id, ...result };
  });
}

export function addModelRoutes(app: FastifyInstance, host: Host): void {
  app.get('/model', admin, async () => describeModel((await host.loaded()).model));

  const calls: Record<string, Endpoint<z.ZodType, unknown, unknown>> = { ...CALLS, run, export: addExports(app, host) };
  for (const [name, { schema, handle }] of Object.entries(calls))
    app.post(`/model/${name}`, { ...admin, bodyLimit: MAX_BODY_BYTES }, async ({ body = {}, headers }, reply) => {
      const answer = (watching: Watching) => handle(parseWith(schema, body, 'The call'), { ...watching, host });
      if (headers.accept?.includes('application/x-ndjson')) return replyInFrames(reply, answer);
      return answer(unwatched(reply));
    });

  app.get<{ Params: { hash: string } }>('/model/patches/:hash', admin, async ({ params: { hash } }, reply) =>
    reply.type(BYTES).send(bufferOf((await host.loaded()).patch(hash).bytes)),
  );
  void app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
    scope.post<{ Body?: Buffer }>('/model/patches', { ...admin, bodyLimit: MAX_PATCH_BYTES }, async ({ body }) => {
      const loaded = await host.loaded();
      const { checkpoint: source, identity } = loaded.model;
      return held(loaded, parseAnyPatch(body ?? Buffer.of(), 'The patch', { source, identity }));
    });
  });
}
