import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../common/errors';
import { architectureOf } from '../architectures';
import type { ModelIdentity } from '../checkpoint';
import { readCheckpointJson } from '../checkpoint-files';
import { sizeOf } from '../../tensor/array';
import { isCommit, RepoCache } from './cache';
import { isRunnable } from './snapshot';

export interface CachedModel extends ModelIdentity {
  bytes: number;
  parameters?: number;
  /** Why it can't be opened. */
  problem?: string;
}

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

async function describe(repo: RepoCache, model_id: string, revision: string): Promise<CachedModel> {
  const folder = repo.snapshot(revision);
  const sizes = await Promise.all(
    (await namesIn(folder)).map((name) =>
      stat(join(folder, name)).then(
        ({ size }) => size,
        () => 0,
      ),
    ),
  );
  const model = { model_id, revision, bytes: sizes.reduce((sum, size) => sum + size, 0) };
  try {
    const { shapes, tied, output } = architectureOf(await readCheckpointJson(folder, 'config.json'));
    const parameters = [...shapes].reduce(
      (sum, [name, shape]) => sum + (tied && name === output ? 0 : sizeOf(shape)),
      0,
    );
    return { ...model, parameters };
  } catch (error) {
    return { ...model, problem: messageOf(error) };
  }
}

/** The snapshots in a Hugging Face cache that have their config, tokenizer and weights. */
export async function cachedModels(cache: string): Promise<CachedModel[]> {
  const models: CachedModel[] = [];
  for (const name of (await namesIn(cache)).filter((one) => one.startsWith('models--')).toSorted()) {
    const id = name.slice('models--'.length).replace('--', '/');
    const repo = new RepoCache(cache, id);
    for (const revision of (await namesIn(join(repo.root, 'snapshots'))).filter(isCommit))
      if (await isRunnable(repo, revision).catch(() => false)) models.push(await describe(repo, id, revision));
  }
  return models;
}
