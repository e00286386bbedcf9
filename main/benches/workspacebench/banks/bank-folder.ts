// Finds the banks in a folder: ours, or a copy of the original's in any of its layouts.
import { readdir } from 'node:fs/promises';
import { basename, dirname, extname, join, sep } from 'node:path';
import { UserError } from '../../../common/errors';
import { explainFileError } from '../../../common/files';
import { PACKAGE_ROOT } from '../../../common/package';
import { formatCount } from '../../../common/text';
import { findFamily } from '../families';
import type { Family } from '../family';
import { type Bank, readBank } from './bank';

export const OWN_BANKS = join(PACKAGE_ROOT, 'resources', 'workspacebench');

const MAX_DEPTH = 4;
const MAX_ENTRIES = 50_000;

/** The files under a folder, the shallowest first. Links to folders are not followed. */
export async function filesUnder(root: string): Promise<string[]> {
  const files: string[] = [];
  let [folders, entries] = [[root], 0];
  for (let depth = 0; depth <= MAX_DEPTH; depth++) {
    const next: string[] = [];
    for (const folder of folders) {
      const listed = await readdir(folder, { withFileTypes: true }).catch((error: unknown) =>
        folder === root ? Promise.reject(explainFileError(error, `read the folder ${root}`)) : [],
      );
      if ((entries += listed.length) > MAX_ENTRIES)
        throw new UserError(`${root} holds over ${formatCount(MAX_ENTRIES)} files. Choose a folder further in.`);
      for (const entry of listed.toSorted((a, b) => (a.name < b.name ? -1 : 1)))
        if (!/^(\.|node_modules$)/.test(entry.name))
          (entry.isDirectory() ? next : files).push(join(folder, entry.name));
    }
    folders = next;
  }
  return files;
}

/** `multihop.json`, `lens-eval-multihop.json` or `multihop/items.json`. */
export function familyOfBank(path: string): Family | undefined {
  if (extname(path).toLowerCase() !== '.json') return undefined;
  const name = basename(path, extname(path));
  return findFamily(/^(items|bank)$/i.test(name) ? basename(dirname(path)) : name.replace(/^lens-eval-/i, ''));
}

export class BankFolder {
  private constructor(
    readonly folder: string,
    private readonly files: readonly string[],
  ) {}

  static async open(folder = OWN_BANKS): Promise<BankFolder> {
    return new BankFolder(folder, await filesUnder(folder));
  }

  pathOf(family: Family): string | undefined {
    return this.files.find((path) => familyOfBank(path) === family);
  }

  /** Its frozen lists of options, `options/<family>.jsonl`. */
  optionsOf(family: Family): string | undefined {
    return this.files.find((path) => path.toLowerCase().endsWith(`${sep}options${sep}${family.name}.jsonl`));
  }

  bankOf(family: Family): Promise<Bank> {
    const path = this.pathOf(family);
    if (path !== undefined) return readBank(path, family);
    throw new UserError(
      this.folder === OWN_BANKS
        ? `Intraweight has no bank of its own for ${family.name}. Name a file with --bank, or a folder with --banks.`
        : `${this.folder} has no bank for ${family.name}; expected ${family.name}.json or ${family.name}/items.json in it.`,
    );
  }
}
