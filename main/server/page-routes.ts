import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { PACKAGE_ROOT } from '../common/package';
import type { Access } from './access';

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.ttf': 'font/ttf',
  '.woff2': 'font/woff2',
};

/** Monaco positions its lines with inline styles. Nothing else is inline, and nothing comes from another origin. */
export const CONTENT_SECURITY_POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data: blob:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** A route for each built file, so no request ever names a path. */
export function addPageRoutes(app: FastifyInstance, access: Access): void {
  // A HEAD from a link previewer must not use up the code.
  app.get('/login', { config: { role: 'login' }, exposeHeadRoute: false }, (request, reply) =>
    access.logIn(request, reply),
  );

  const root = join(PACKAGE_ROOT, 'out', 'renderer');
  const files = [
    ['/', 'index.html'],
    ...readdirSync(join(root, 'assets')).map((name) => [`/assets/${name}`, join('assets', name)]),
  ];
  for (const [url, file] of files as [string, string][]) {
    app.get(url, { config: { role: 'page' } }, async (_, reply) => {
      // An asset's name holds its hash.
      if (url !== '/') reply.header('cache-control', 'private, max-age=31536000, immutable');
      return reply.type(TYPES[extname(file)] ?? 'application/octet-stream').send(await readFile(join(root, file)));
    });
  }
}
