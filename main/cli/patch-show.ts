import { resolve } from 'node:path';
import { UserError } from '../common/errors';
import { patchRecord } from '../patch/patch-file';
import { openNamedModel, PatchFile } from './context';
import type { CommonOptions } from './options';
import { reportPatch } from './patch-report';

export async function run(path: string, options: CommonOptions): Promise<void> {
  const file = await PatchFile.read(path);
  if (options.model === undefined && file.hubModel === undefined) {
    throw new UserError(`${path} is a patch for a local checkpoint. Name that folder with --model.`);
  }
  const model = await openNamedModel(options.model ?? file.hubModel!, options, options.model === undefined);
  const patch = file.on(model);
  reportPatch(options.json, patchRecord(patch, resolve(path), 0), patch, model);
}
