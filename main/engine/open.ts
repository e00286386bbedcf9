import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../common/errors';
import { quote } from '../common/text';
import type { Work } from '../common/work';
import { Checkpoint, type ModelIdentity, type ModelLocation } from './checkpoint';
import { OPTIONAL_FILES, REQUIRED_FILES } from './checkpoint-files';
import { snapshotIdentity } from './hub/cache';
import { type HubSettings, hubSettings } from './hub/settings';
import { SUGGESTED_MODELS } from './models';
import { Tokenizer } from './tokenizer';

/** A model as its files describe it. Nothing here runs it. */
export interface OpenModel {
  identity: ModelIdentity;
  checkpoint: Checkpoint;
  tokenizer: Tokenizer;
}

/** What another process needs to open the same model. */
export const locationOf = ({ identity, checkpoint }: OpenModel): ModelLocation => ({
  ...identity,
  folder: checkpoint.folder,
});

const NAME = String.raw`\w(?:[\w.-]*\w)?`;
const HUB_REFERENCE = new RegExp(`^((?:${NAME}/)?${NAME})(?:@(${NAME}(?:/${NAME})*))?$`);

/** Splits `id` or `id@revision`. Nothing, for text that can only be a path. */
export function parseHubReference(reference: string): { id: string; revision: string } | undefined {
  const match = reference.length <= 300 ? HUB_REFERENCE.exec(reference) : null;
  if (!match) return undefined;
  const suggested = SUGGESTED_MODELS.find(({ model_id }) => model_id.toLowerCase() === match[1]!.toLowerCase());
  return { id: suggested?.model_id ?? match[1]!, revision: match[2] ?? suggested?.revision ?? 'main' };
}

/** A hash of everything that can change the model's answers. It survives moving or renaming the folder. */
async function contentIdentity(
  { folder, weightFiles }: Checkpoint,
  { signal, onProgress }: Work,
): Promise<ModelIdentity> {
  const names = [...REQUIRED_FILES, ...OPTIONAL_FILES, ...weightFiles].filter((name) => existsSync(join(folder, name)));
  const sizes = await Promise.all(names.map(async (name) => (await stat(join(folder, name))).size));
  const total = sizes.reduce((sum, size) => sum + size, 0);
  const hash = createHash('sha256');
  let done = 0;
  for (const [i, name] of names.entries()) {
    hash.update(`${name}\0${sizes[i]}\0`);
    for await (const chunk of createReadStream(join(folder, name), { highWaterMark: 1 << 22, signal })) {
      hash.update(chunk as Buffer);
      onProgress?.({
        label: 'Identifying the checkpoint',
        done: (done += (chunk as Buffer).length),
        total,
        unit: 'bytes',
      });
    }
  }
  return { model_id: 'local', revision: `sha256:${hash.digest('hex')}` };
}

export async function openFolder(path: string, work: Work = {}): Promise<OpenModel> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isDirectory()) {
    const problem = found ? 'is a file' : 'does not exist';
    throw new UserError(
      `${quote(path, 200)} ${problem}; expected a checkpoint's folder, or a Hub id such as owner/name.`,
    );
  }
  const folder = await realpath(path);
  const checkpoint = await Checkpoint.open(folder);
  const tokenizer = await Tokenizer.open(folder);
  return { checkpoint, tokenizer, identity: snapshotIdentity(folder) ?? (await contentIdentity(checkpoint, work)) };
}

export async function openFromHub(
  reference: string,
  work: Work = {},
  settings: HubSettings = hubSettings(),
): Promise<OpenModel> {
  const hub = parseHubReference(reference);
  if (!hub)
    throw new UserError(`${quote(reference, 200)} is not a Hub id; expected owner/name or owner/name@revision.`);
  // The HTTP client is slow to load, and commands on a folder don't need it.
  const { fetchSnapshot } = await import('./hub/snapshot');
  return openFolder(await fetchSnapshot(hub.id, hub.revision, settings, work), work);
}

/** Whether a reference means a folder. As in transformers, a folder that exists wins over a Hub id. */
export const isFolderReference = (reference: string): boolean => existsSync(reference) || !parseHubReference(reference);

/** Opens a Hub id, `id@revision` or a folder. */
export const openModel = (reference: string, work: Work = {}, settings?: HubSettings): Promise<OpenModel> =>
  isFolderReference(reference) ? openFolder(reference, work) : openFromHub(reference, work, settings);
