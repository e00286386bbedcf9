import { resolve } from 'node:path';
import { patchRecord } from '../../patch/patch-file';
import { PatchFile } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { type ReportOptions, reportPatch } from './patch-report';

export async function run(path: string, options: CommonOptions & ReportOptions): Promise<void> {
  const file = await PatchFile.read(path);
  const model = await file.openModel(options, true);
  const patch = file.on(model);
  await reportPatch(options, patchRecord(patch, resolve(path), 0), patch, model);
}
