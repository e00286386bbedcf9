import { existsSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { UserError } from '../common/errors';
import { isInside, writeAtomic } from '../common/files';
import { hubSettings } from '../engine/hub/settings';
import { patchRecord, readPatchMetadata } from '../patch/patch-file';
import { ScriptFile, withModel } from './context';
import type { CommonOptions } from './options';
import { reportPatch } from './patch-report';

/** A slip of `--out` must not cost a checkpoint or a script. */
async function checkOutput(path: string): Promise<void> {
  const { cache } = hubSettings();
  const folder = await realpath(dirname(path)).catch(() => dirname(path));
  if (isInside(cache, folder))
    throw new UserError(
      `--out is inside the Hugging Face cache (${cache}), which other tools rely on. Choose another place.`,
    );
  if (!existsSync(path) || (await stat(path)).size === 0) return;
  try {
    readPatchMetadata(await readFile(path), path);
  } catch {
    throw new UserError(
      `${path} exists and is not a patch file, so it was left alone. Choose another name for --out, or delete it first.`,
    );
  }
}

export async function run(path: string, options: CommonOptions & { out: string }): Promise<void> {
  const script = await ScriptFile.read(path);
  const out = resolve(options.out);
  await checkOutput(out);
  await withModel(options, async (model, target) => {
    const { patch, writes } = await script.runInSandbox(model, target);
    await writeAtomic(out, patch.bytes);
    reportPatch(options.json, patchRecord(patch, out, writes.length), patch, model);
  });
}
