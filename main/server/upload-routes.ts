// A browser can't tell the host where a dropped file lies, so it sends a copy, which is kept in the workspace.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { replaceWhole, syncAll } from '../common/durable';
import { DiskFull, UserError } from '../common/errors';
import { explainFileError } from '../common/files';
import { parseWith } from '../common/parse';
import { formatBytes } from '../common/text';
import { windowsAllows } from '../common/file-names';
import type { Host } from '../harness/host/host';

const MAX_UPLOAD_BYTES = 20e9;

const MAX_DEPTH = 32;

const isPlainName = (name: string): boolean =>
  /^[^./\\\p{Cc}][^/\\\p{Cc}]{0,254}$/u.test(name) && (process.platform !== 'win32' || windowsAllows(name));

const querySchema = z.object({
  /** Files that are dropped together share a folder. */
  batch: z.string().regex(/^[0-9a-f]{16}$/),
  /** After the names of the folders that it lies in, if it was dropped in one. */
  name: z
    .string()
    .transform((name) => name.split('/'))
    .refine((names) => names.length <= MAX_DEPTH && names.every(isPlainName), "expected a plain file's name"),
});

export function addUploadRoutes(app: FastifyInstance, host: Host): void {
  void app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_, __, done) => done(null));
    scope.post('/api/upload', { config: { role: 'workbench' } }, async ({ query, headers, raw }) => {
      const { batch, name } = parseWith(querySchema, query, 'The upload');
      const size = Number(headers['content-length']);
      if (!(size <= MAX_UPLOAD_BYTES))
        throw new UserError(
          `The upload must state its size, up to ${formatBytes(MAX_UPLOAD_BYTES)}. Use Open instead.`,
        );
      const path = await host.workspace.writable('uploads', batch, ...name);
      try {
        await replaceWhole(path, (temporary) =>
          pipeline(raw, createWriteStream(temporary)).then(() => syncAll(temporary)),
        );
      } catch (error) {
        const explained = explainFileError(error, `write ${path}`);
        throw raw.complete || explained instanceof DiskFull ? explained : new UserError('The upload was cut short.');
      }
      return { folder: await host.paths.open(host.workspace.path('uploads', batch)), path };
    });
  });
}
