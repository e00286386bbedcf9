import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { ownTaskSchema } from '../../benches/iwibench/own-task';
import { UserError } from '../../common/errors';
import { explainFileError, readText, writeAtomic, writeJson } from '../../common/files';
import { sha256 } from '../../common/hash';
import { endpoint, nothing, patchHash } from '../../harness/host/endpoint';
import { anyPath, fullPath, destination } from '../../harness/host/paths';
import { addRecentFile, recentFiles } from '../../harness/workspace/recent-files';
import { checkedCompactFile } from '../../patch/compact/write';
import { exportPatch } from '../../patch/exchange/export';
import { LossyAdapter } from '../../patch/exchange/export-lora';
import { previewGguf } from '../../patch/exchange/gguf/export';
import { QUANTS } from '../../patch/exchange/gguf/quants';
import { checkPatchOutput } from '../../patch/output-path';
import { buildPatch } from '../../patch/patch-file';
import { copyLoaded } from '../../script/loads';
import { LIMITS } from '../../script/meter';
import { openByContent } from '../opening';

const MAX_ENTRIES = 2000;

export const filesApi = {
  /** The file picker's view of a folder: names only. `file` is set where the path named one. */
  browse: endpoint(z.object({ path: anyPath.optional() }), async ({ path: typed }, { host }) => {
    const latest = (await recentFiles(host.workspace)).find(
      (entry) => !host.isInWorkspace(entry.path) && existsSync(entry.path),
    );
    const asked = resolve(
      homedir(),
      (typed ?? (latest ? dirname(latest.path) : '')).trim().replace(/^~(?=$|[/\\])/, homedir()),
    );
    try {
      const file = (await stat(asked)).isDirectory() ? undefined : asked;
      const folder = file ? dirname(file) : asked;
      const names = (await readdir(folder))
        .filter((name) => !name.startsWith('.'))
        .toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true }));
      const entries = await Promise.all(
        names.slice(0, MAX_ENTRIES).map(async (name) => {
          const found = await stat(join(folder, name)).catch(() => undefined);
          return found ? [{ name, path: join(folder, name), isFolder: found.isDirectory(), bytes: found.size }] : [];
        }),
      );
      const sorted = entries.flat().toSorted((a, b) => Number(b.isFolder) - Number(a.isFolder));
      return { folder, file, parent: dirname(folder), entries: sorted, more: Math.max(0, names.length - MAX_ENTRIES) };
    } catch (error) {
      throw explainFileError(error, `open ${asked}`);
    }
  }),

  /** The user has picked this path, in a dialog or by dropping it. No other call opens one. */
  open: endpoint(z.object({ path: fullPath }), async (input, { host }) => {
    const real = await host.paths.open(input.path);
    const opened = await openByContent(host, real);
    if (opened.kind === 'model') host.open(real).catch(() => undefined);
    if (opened.kind === 'script') await host.paths.open(opened.folder!);
    if (opened.kind !== 'items' && opened.kind !== 'needs-model' && opened.kind !== 'rollouts')
      await addRecentFile(host.workspace, real, opened.kind);
    // An upload is a copy, so saving back to it would leave the user's own file as it was.
    return opened.kind === 'script' && host.isInWorkspace(real) ? { ...opened, file: undefined } : opened;
  }),

  recentFiles: endpoint(nothing, async (_, { host }) =>
    (await recentFiles(host.workspace)).filter((entry) => existsSync(entry.path) && !host.isInWorkspace(entry.path)),
  ),

  /** `replaces` is the hash of the text that the file should still hold. Without it, the user has agreed to replace any. */
  saveScript: endpoint(
    z.object({ path: anyPath, script: z.string(), folder: anyPath.optional(), replaces: z.string().optional() }),
    async ({ path: chosen, script, folder, replaces }, { host }) => {
      const to = await destination(chosen, '.py');
      if (
        replaces !== undefined &&
        existsSync(to) &&
        sha256(await readText(to, 'script', 2 * LIMITS.scriptBytes)) !== replaces
      )
        throw new UserError(`${to} has changed since it was opened here, so it was left alone. Use Save as.`);
      await copyLoaded(script, await host.scriptFolder(folder), dirname(to));
      await writeAtomic(to, script);
      await addRecentFile(host.workspace, to, 'script');
      return { file: { path: to, sha256: sha256(script) }, folder: await host.paths.open(dirname(to)) };
    },
  ),

  savePatch: endpoint(
    z.object({ path: anyPath, patch: patchHash, compact: z.boolean().optional() }),
    async ({ path: chosen, patch, compact }, { host, ...work }) => {
      const to = await destination(chosen, '.safetensors');
      const loaded = await host.loaded();
      await checkPatchOutput(to, to, loaded.model.checkpoint);
      const [{ model }, plain] = [loaded, loaded.patch(patch)];
      const bytes = compact
        ? await checkedCompactFile(buildPatch(plain.weights, model.identity), model, work)
        : plain.bytes;
      await writeAtomic(to, bytes);
      await addRecentFile(host.workspace, to, 'patch');
      return { bytes: bytes.length, plain_bytes: plain.bytes.length };
    },
  ),

  /** What `exportPatch` would say of a GGUF file. Nothing is written. */
  previewGguf: endpoint(
    z.object({ patch: patchHash, quant: z.enum(QUANTS) }),
    async ({ patch, quant }, { host, ...work }) => {
      const loaded = await host.loaded();
      const { checkpoint, tokenizer } = loaded.model;
      const { plan, summary, warnings } = await previewGguf(checkpoint, tokenizer, loaded.patch(patch), quant, work);
      return { bytes: plan.bytes, summary, warnings };
    },
  ),

  /** With `accept`, nothing was written, and the same call with that rank would write what it can. */
  exportPatch: endpoint(
    z.object({
      path: anyPath,
      patch: patchHash,
      as: z.enum(['checkpoint', 'lora', 'gguf']),
      quant: z.enum(QUANTS).optional(),
      rank: z.int().min(1).max(1024).optional(),
    }),
    async ({ path: chosen, patch, ...choice }, { host, ...work }): Promise<{ notes: string[]; accept?: number }> => {
      const [out, loaded] = [await destination(chosen, ''), await host.loaded()];
      try {
        const { notes } = await exportPatch(loaded.model.checkpoint, loaded.patch(patch), { ...choice, out }, work);
        return { notes };
      } catch (error) {
        if (error instanceof LossyAdapter)
          return { notes: [error.loss, 'A checkpoint would be exact.'], accept: error.rank };
        throw error;
      }
    },
  ),

  saveTask: endpoint(z.object({ path: anyPath, task: ownTaskSchema }), async ({ path: chosen, task }, { host }) => {
    const to = await destination(chosen, '.task.json');
    await writeJson(to, task);
    await addRecentFile(host.workspace, to, 'task');
  }),
};
