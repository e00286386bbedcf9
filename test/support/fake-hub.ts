import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const isWeights = (name) => /\.(safetensors|bin)$/.test(name);

export const COMMIT = 'c0ffee'.padEnd(40, '0');

export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

/**
 * Serves a folder as the model `acme/tiny`, with its weights behind a redirect to another origin, as the Hub does.
 * `behaviour.limited` may give the headers of a 429 for a URL. `behaviour.badLogin` is what the Hub says of any token.
 */
export async function fakeHub(folder, behaviour = {}) {
  const requests = [];
  const note = (request, server) =>
    requests.push({ server, url: request.url, range: request.headers.range, token: request.headers.authorization });

  const sendFile = (request, response, name, headers = {}) => {
    const bytes = readFileSync(join(folder, name));
    const weights = isWeights(name);
    if (weights && behaviour.corrupt) bytes[bytes.length - 1] ^= 1;
    const from = behaviour.ignoreRange ? 0 : Number(/bytes=(\d+)-/.exec(request.headers.range ?? '')?.[1] ?? 0);
    response.writeHead(from > 0 ? 206 : 200, { ...headers, 'content-length': bytes.length - from });
    if (!weights || behaviour.cutAt === undefined) return response.end(bytes.subarray(from));
    response.write(bytes.subarray(from, Math.max(from, behaviour.cutAt)), () =>
      setTimeout(() => response.destroy(), 50),
    );
    if (behaviour.cutOnce) behaviour.cutAt = undefined;
  };
  const cdn = await listen(
    (request, response) => note(request, 'cdn') && sendFile(request, response, request.url.slice(1)),
  );

  const hub = await listen((request, response) => {
    note(request, 'hub');
    const refuse = (status, code) => response.writeHead(status, behaviour.bare ? {} : { 'x-error-code': code }).end();
    const limit = behaviour.limited?.(request.url);
    if (limit) return response.writeHead(429, limit).end();
    // A gated model's refusal doesn't say that the token is at fault.
    if (behaviour.badLogin && request.headers.authorization && (!behaviour.token || request.url === '/api/whoami-v2'))
      return response.writeHead(401, { 'x-error-message': behaviour.badLogin }).end();
    const [, action, revision, name] =
      /^(?:\/api\/models)?\/acme\/tiny\/(resolve|tree)\/([^/]+)(?:\/(.+))?$/.exec(request.url) ?? [];
    if (!action) return refuse(behaviour.bare ? 404 : 401, 'RepoNotFound');
    if (![COMMIT, 'main'].includes(revision)) return refuse(404, 'RevisionNotFound');
    if (action === 'tree') {
      if (behaviour.bare) return refuse(404);
      const files = readdirSync(folder).map((path) => {
        if (statSync(join(folder, path)).isDirectory()) return { path, type: 'directory' };
        const bytes = readFileSync(join(folder, path));
        const oid = createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
        return {
          path,
          oid,
          size: bytes.length,
          ...(isWeights(path) && { lfs: { oid: createHash('sha256').update(bytes).digest('hex') } }),
        };
      });
      return response.end(JSON.stringify(files));
    }
    if (behaviour.token && request.headers.authorization !== `Bearer ${behaviour.token}`)
      return refuse(401, 'GatedRepo');
    if (!existsSync(join(folder, name))) return refuse(404, 'EntryNotFound');
    const headers = behaviour.bare ? {} : { 'x-repo-commit': COMMIT };
    if (isWeights(name)) return response.writeHead(302, { ...headers, location: `${cdn.url}/${name}` }).end();
    sendFile(request, response, name, headers);
  });
  return { ...hub, requests, behaviour };
}

/** Serves `files` (name to content) as a dataset. `behaviour` may hold its `card`, and `treeOnly`, `corrupt` or `limited`. */
export async function fakeDatasetHub(id, files, behaviour = {}) {
  const fetched = new Set();
  const hub = await listen((request, response) => {
    const refuse = (status, code) => response.writeHead(status, { 'x-error-code': code }).end();
    const [, repo, action, name] =
      /^(?:\/api)?\/datasets\/([^/]+\/[^/]+)\/(resolve|tree|revision)\/[^/?]+\/?(.*)$/.exec(request.url) ?? [];
    const limit = behaviour.limited?.(request.url);
    if (limit) return response.writeHead(429, limit).end();
    if (repo !== id) return refuse(401, 'RepoNotFound');
    if (action === 'revision') {
      if (behaviour.treeOnly) return response.writeHead(404).end();
      const siblings = Object.keys(files).map((rfilename) => ({ rfilename }));
      return response.end(JSON.stringify({ sha: COMMIT, siblings, cardData: behaviour.card }));
    }
    if (action === 'tree') {
      const tree = Object.entries(files)
        .filter(([path]) => name === '?recursive=true' || !path.includes('/'))
        .map(([path, bytes]) => ({
          type: 'file',
          path,
          size: Buffer.byteLength(bytes),
          lfs: { oid: createHash('sha256').update(bytes).digest('hex') },
        }));
      return response.end(JSON.stringify(tree));
    }
    response.setHeader('x-repo-commit', COMMIT);
    if (!(name in files)) return refuse(404, 'EntryNotFound');
    fetched.add(name);
    response.end(behaviour.corrupt ? 'damaged' : files[name]);
  });
  return { ...hub, fetched };
}
