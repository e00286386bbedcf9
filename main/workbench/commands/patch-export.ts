import { resolve } from 'node:path';
import { type ExportChoice, exportPatch } from '../../patch/exchange/export';
import { interruptible, PatchFile } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';

export async function run(path: string, options: CommonOptions & ExportChoice): Promise<void> {
  const file = await PatchFile.read(path);
  const model = await file.openModel(options);
  const result = await interruptible((work) =>
    exportPatch(model.checkpoint, file.on(model), { ...options, out: resolve(options.out) }, work),
  );
  for (const warning of 'warnings' in result ? result.warnings : []) terminal.note(`warning: ${warning}`);
  terminal.result(options.json, result, () => result.notes);
}
