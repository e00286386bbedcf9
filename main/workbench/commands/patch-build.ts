import { resolve } from 'node:path';
import { writeAtomic } from '../../common/files';
import { checkPatchOutput } from '../../patch/output-path';
import { patchRecord } from '../../patch/patch-file';
import { ScriptFile, withModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { reportPatch } from './patch-report';

export async function run(path: string, options: CommonOptions & { out: string }): Promise<void> {
  const script = await ScriptFile.read(path);
  const out = resolve(options.out);
  await checkPatchOutput(out, '--out');
  await withModel(options, async (model, target) => {
    await checkPatchOutput(out, '--out', model.checkpoint);
    const { patch, writes } = await script.runInSandbox(model, target);
    await writeAtomic(out, patch.bytes);
    await reportPatch(options, patchRecord(patch, out, writes.length), patch, model);
  });
}
