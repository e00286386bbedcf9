import { existsSync } from 'node:fs';
import { UserError } from '../../../common/errors';
import { isFolder, writeAtomic } from '../../../common/files';
import { jsonLines } from '../../../common/journal';
import { plural, quote } from '../../../common/text';
import { fromGenDir, fromReadJson } from '../readouts/convert';
import type { Kind } from '../readouts/read';
import { terminal } from '../../../harness/commands/terminal';

interface Options {
  out: string;
  kind: Kind;
  layers?: number[];
  json?: boolean;
}

export async function run(source: string, { out, kind, layers, json }: Options): Promise<void> {
  if (!/\.jsonl$/i.test(out)) throw new UserError(`--out got ${quote(out)}; expected a name that ends in .jsonl.`);
  if (existsSync(out)) throw new UserError(`${out} exists, and would be lost. Choose another name, or remove it.`);
  const { rows, malformed } = await (isFolder(source)
    ? fromGenDir(source, kind, layers)
    : fromReadJson(source, layers));
  await writeAtomic(out, jsonLines(rows));
  const items = new Set(rows.map(({ id }) => id)).size;
  terminal.result(json, { path: out, n_rows: rows.length, n_items: items, n_malformed: malformed }, () => [
    `Wrote ${plural(rows.length, 'cell')} of ${plural(items, 'item')} to ${out}.${malformed > 0 ? ` Skipped ${plural(malformed, 'malformed row')}.` : ''}`,
  ]);
}
