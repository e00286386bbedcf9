import { resolve } from 'node:path';
import { writeAtomic } from '../../common/files';
import { formatBytes } from '../../common/text';
import { PatchFile, work } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import { checkedCompactFile } from '../../patch/compact/write';
import { checkPatchOutput } from '../../patch/output-path';
import { buildPatch, COMPACT_FORMAT, patchRecord } from '../../patch/patch-file';

/** Writes a patch again, in the compact form or the plain one. */
export async function run(
  path: string,
  options: CommonOptions & { out: string },
  form: 'compact' | 'plain',
): Promise<void> {
  const out = resolve(options.out);
  await checkPatchOutput(out, '--out');
  const file = await PatchFile.read(path);
  const model = await file.openModel(options, true);
  const { checkpoint, identity } = model;
  await checkPatchOutput(out, '--out', checkpoint);
  const given = file.on(model);
  const patch = buildPatch(given.weights, identity);
  if (patch.sha256 !== given.sha256)
    terminal.note(`warning: Another program laid out ${path}. Its weights are kept exactly, under a new hash.`);
  const bytes = form === 'compact' ? await checkedCompactFile(patch, model, work) : patch.bytes;
  await writeAtomic(out, bytes);
  const format = form === 'compact' ? COMPACT_FORMAT : patch.metadata.format;
  const sizes = { file_format: format, bytes: bytes.length, plain_bytes: patch.bytes.length };
  terminal.result(options.json, { ...patchRecord(patch, out, 0), ...sizes }, () => [
    `Wrote ${formatBytes(bytes.length)} to ${out} (${format}).`,
    form === 'compact'
      ? `It rebuilds the patch of ${formatBytes(patch.bytes.length)} whose SHA-256 is ${patch.sha256}.`
      : `Its SHA-256 is ${patch.sha256}.`,
  ]);
}
