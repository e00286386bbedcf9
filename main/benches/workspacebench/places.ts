// Where gates, readouts and results go in a workspace, unless a command is told otherwise.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, extname, join, resolve } from 'node:path';
import { ifMissing, isInside } from '../../common/files';
import { sha256 } from '../../common/hash';
import { isRecord, tryJson } from '../../common/parse';
import { followPath, storedPath, wholePath } from '../../harness/workspace/stored-paths';
import type { Workspace } from '../../harness/workspace/workspace';
import type { Bank } from './banks/bank';
import { filesUnder } from './banks/bank-folder';

export const LENS_FOLDER = 'lens';

export interface ModelName {
  model_id: string;
  revision?: string;
}

const safe = (text: string): string => text.replace(/[^\w.@-]|^\./g, '_').slice(-80);

export const modelLabel = ({ model_id, revision }: ModelName): string =>
  revision ? `${model_id}@${revision.replace('sha256:', '').slice(0, 7)}` : model_id;

/** The banks that a folder's sidecars name, and the readouts that its results name. */
async function inputsOf(folder: string): Promise<string[]> {
  const inputs: unknown[] = [];
  for (const path of (await filesUnder(folder)).filter((one) => /(\.meta|[/\\]results)\.json$/.test(one))) {
    const json = tryJson(await readFile(path, 'utf8'));
    if (isRecord(json)) inputs.push(isRecord(json.config) ? json.config.readouts : json.bank);
  }
  return inputs.filter((input) => typeof input === 'string');
}

/** The name of the folder under `parent` for what is made from the file or folder `input`. No other input has it, and a move keeps it. */
export async function folderFor(
  workspace: Workspace,
  parent: string[],
  prefix: string,
  input: string,
): Promise<string> {
  const [whole, stored] = [resolve(input), storedPath(workspace, resolve(input))];
  const stem = `${prefix}${safe(basename(input, extname(input)))}-`;
  const nameOf = (path: string): string => stem + sha256(path).slice(0, 6);
  const usual = nameOf(stored);
  if (stored === whole || existsSync(workspace.path(...parent, usual))) return usual;
  // Version 0.1.0 named it after the whole path, wherever the workspace then was.
  const isOurs = (path: string): boolean =>
    isInside(wholePath(workspace, stored), wholePath(workspace, storedPath(workspace, followPath(workspace, path))));
  for (const name of await readdir(workspace.path(...parent)).catch(ifMissing([]))) {
    if (!name.startsWith(stem) || name.length !== usual.length) continue;
    if (name === nameOf(whole) || (await inputsOf(join(workspace.path(...parent), name))).some(isOurs)) return name;
  }
  return usual;
}

export const modelPlace = (model: ModelName): string[] => [LENS_FOLDER, safe(modelLabel(model))];

export const gatePlace = (model: ModelName, { family, sha256: digest }: Bank): string[] => [
  ...modelPlace(model),
  'gates',
  `${family.name}-${digest.slice(0, 7)}`,
];
