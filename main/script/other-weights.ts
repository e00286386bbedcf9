// What `checkpoint(id)` and `patch(file)` may reach. A script may be a stranger's, so neither downloads anything.
import { existsSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { UserError } from '../common/errors';
import { isFolder, isInside } from '../common/files';
import { quote } from '../common/text';
import { Checkpoint } from '../model/checkpoint';
import { isCommit, RepoCache } from '../model/hub/cache';
import { hubSettings } from '../model/hub/settings';
import { type OpenModel, parseHubReference } from '../model/open';
import { parseAnyPatch } from '../patch/compact/read';
import { pairUp } from '../patch/exchange/import-checkpoint';
import { checkVocabulary } from '../patch/exchange/resized-vocabulary';
import { asMatrix, wholeRegion } from '../tensor/array';
import { decode } from '../tensor/dtype';
import { subtractFrom } from '../tensor/summary';
import { rowBytesOf, type TensorInfo, Weights } from '../tensor/weights';
import { isOpenTo, readLoaded } from './loads';
import type { OtherWeights } from './target';

const whole = (weights: Weights, tensor: TensorInfo): Float32Array => weights.read(tensor, wholeRegion(tensor.shape));

/** A patch's differences from the base. */
export async function patchBeside(folder: string, name: string, model: OpenModel): Promise<OtherWeights> {
  const { checkpoint: source, identity } = model;
  const { weights, changes } = parseAnyPatch(await readLoaded(folder, name, 'patch'), quote(name), {
    source,
    identity,
  });
  return {
    tensors: changes.map(({ tensor }) => tensor),
    read: (tensor) => subtractFrom(whole(weights, tensor), whole(new Weights(source), tensor)),
    warnings: [],
    bytes: changes.reduce((sum, { tensor, rows }) => sum + rows.length * rowBytesOf(tensor), 0),
  };
}

/** A folder below the script's, none of whose files is a link to somewhere else. */
async function folderBeside(folder: string | undefined, name: string): Promise<string | undefined> {
  if (folder === undefined || !isOpenTo(folder, name) || !isFolder(resolve(folder, name))) return undefined;
  const [root, path] = [await realpath(folder), await realpath(resolve(folder, name))];
  const files = isInside(root, path)
    ? (await readdir(path)).map((file) => join(path, file)).filter(existsSync)
    : [path];
  for (const file of files)
    if (!isInside(root, await realpath(file)))
      throw new UserError(
        `checkpoint got ${quote(name)}, which has a link out of the script's folder; expected files of its own. Copy them there.`,
      );
  return path;
}

async function cachedSnapshot(name: string): Promise<string> {
  const hub = parseHubReference(name);
  if (!hub)
    throw new UserError(
      `checkpoint got ${quote(name)}; expected a Hub id, or a folder below the script's folder, and not a hidden one.`,
    );
  const cache = new RepoCache(hubSettings().cache, hub.id);
  const revision = isCommit(hub.revision) ? hub.revision : ((await cache.commitOf(hub.revision)) ?? hub.revision);
  if (await (await import('../model/hub/snapshot')).isRunnable(cache, revision)) return cache.snapshot(revision);
  throw new UserError(
    `${quote(name)} is neither a folder beside the script nor a model in the Hub's cache, and a script downloads nothing. To fetch it, open it as a model once.`,
  );
}

/** Another checkpoint's values. Token rows that it lacks, and frozen tensors, are the base's. */
export async function checkpointNamed(
  folder: string | undefined,
  name: string,
  { checkpoint: base }: OpenModel,
): Promise<OtherWeights> {
  const other = await Checkpoint.open((await folderBeside(folder, name)) ?? (await cachedSnapshot(name)), [
    'config.json',
  ]);
  const twins = new Map(
    pairUp(base, other, "Choose a fine-tune of the script's model.").map((pair) => [pair.tensor, pair.twin]),
  );
  return {
    tensors: base.tensors.filter(({ writable }) => writable),
    read(tensor) {
      const twin = twins.get(tensor);
      const rows = twin ? Math.min(asMatrix(tensor.shape).rows, asMatrix(twin.shape).rows) : 0;
      const shared = twin ? decode(other.readRows(twin, 0, rows), twin.dtype) : new Float32Array();
      if (rows === asMatrix(tensor.shape).rows) return shared;
      const values = whole(new Weights(base), tensor);
      values.set(shared);
      return values;
    },
    warnings: await checkVocabulary(base, other),
    bytes: 0,
  };
}
