import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { writeAtomic } from '../../common/files';
import { quote } from '../../common/text';
import { PatchFile, work } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { mergePatches } from '../../patch/merge';
import { checkPatchOutput } from '../../patch/output-path';
import { buildPatch } from '../../patch/patch-file';
import { reportImported } from './patch-report';

/** Splits `FILE:WEIGHT` at its last colon, unless that follows a drive's letter or the whole names a file. */
export function parseTerm(
  text: string,
  exists: (path: string) => boolean = existsSync,
): { path: string; weight: number } {
  const [, path, written] = /^(.+):([^:/\\]*)$/s.exec(text) ?? [];
  if (path === undefined || written === undefined || exists(text)) return { path: text, weight: 1 };
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(written) && Number.isFinite(Number(written)))
    return { path, weight: Number(written) };
  if (!exists(path)) return { path: text, weight: 1 };
  throw new UserError(
    `Found the weight ${quote(written)} for ${path}; expected a number, as in ${path}:0.5 or ${path}:-1.`,
  );
}

export async function run(given: string[], options: CommonOptions & { out: string }): Promise<void> {
  const out = resolve(options.out);
  const named = given.map((text) => parseTerm(text));
  await checkPatchOutput(out, '--out');
  const files = await Promise.all(named.map(({ path }) => PatchFile.read(path)));
  const model = await files[0]!.openModel(options, true);
  await checkPatchOutput(out, '--out', model.checkpoint);
  const terms = files.map((file, i) => {
    const { weights, sha256 } = file.on(model);
    return { weights, sha256, path: resolve(file.path), weight: named[i]!.weight };
  });
  const merged = await mergePatches(model.checkpoint, terms, work);
  const patch = buildPatch(merged.weights, model.identity);
  await writeAtomic(out, patch.bytes);
  if (patch.changes.length === 0) merged.warnings.push('The merged patch changes nothing.');
  const sources = terms.map(({ path, weight, sha256 }) => ({ path, weight, sha256 }));
  await reportImported(options, merged, patch, model, { sources });
}
