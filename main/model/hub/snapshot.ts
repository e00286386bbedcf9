import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../common/errors';
import type { Work } from '../../common/work';
import { architectureOf } from '../architectures';
import {
  formatIn,
  OPTIONAL_FILES,
  readCheckpointJson,
  readShardIndex,
  SIDE_FILES,
  TEMPLATE_FOLDER,
  WEIGHT_FORMATS,
  type WeightFormat,
} from '../checkpoint-files';
import { sideFilesNeeded } from '../tokens/files';
import { isCommit, RepoCache } from './cache';
import { HubClient, isOutOfReach, type Listed } from './client';
import { Downloader } from './download';
import type { HubSettings } from './settings';

const shardsIn = async (folder: string, format: WeightFormat): Promise<string[]> => [
  ...new Set(Object.values(await readShardIndex(folder, format))),
];

/** Whether the cache holds enough of a revision to run it. Snapshots may be partial. */
export async function isRunnable(cache: RepoCache, revision: string): Promise<boolean> {
  const has = (name: string): boolean => cache.has(revision, name);
  const format = formatIn(cache.snapshot(revision));
  if (!format || !has('config.json') || !has('tokenizer.json')) return false;
  return has(format.single) || (await shardsIn(cache.snapshot(revision), format)).every(has);
}

async function complete(
  client: HubClient,
  cache: RepoCache,
  id: string,
  revision: string,
  work: Work & { browse?: boolean },
): Promise<void> {
  const downloader = new Downloader(client, cache, revision, work);
  let listing: Promise<Map<string, Listed> | undefined> | undefined;
  const want = async (name: string, label = name): Promise<boolean> => {
    if (cache.has(revision, name)) return true;
    if (cache.knownAbsent(revision, name)) return false;
    const files = await (listing ??= client.list(revision));
    const found = (!files || files.has(name.split('/')[0]!)) && (await downloader.fetch(name, files?.get(name), label));
    if (!found) await cache.markAbsent(revision, name);
    return found;
  };
  const need = async (name: string, label?: string): Promise<void> => {
    if (!(await want(name, label))) throw client.notFound(revision, name);
  };

  await need('config.json');
  // Refuse a model that we can't run before fetching gigabytes of it.
  if (!work.browse) architectureOf(await readCheckpointJson(cache.snapshot(revision), 'config.json'));
  await (work.browse ? want : need)('tokenizer.json');
  for (const name of OPTIONAL_FILES) await want(name);
  const folder = cache.snapshot(revision);
  const wantSideFiles = async (names: readonly string[]): Promise<void> => {
    for (const name of names) await want(name);
    // That it has named templates matters even where none is the default.
    if ((await listing)?.has(TEMPLATE_FOLDER)) await mkdir(join(folder, TEMPLATE_FOLDER), { recursive: true });
  };
  if (listing || !(await isRunnable(cache, revision))) await wantSideFiles(SIDE_FILES);
  else {
    // A snapshot that is otherwise whole asks only for what can change its tokens. It still opens without a token for
    // the Hub, or in a cache that can't be written to, as it does offline.
    await sideFilesNeeded(folder)
      .then(wantSideFiles)
      .catch((error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)));
  }
  for (const format of WEIGHT_FORMATS) {
    if (!cache.has(revision, format.index) && (await want(format.single, id))) return;
    if (!(await want(format.index))) continue;
    const shards = await shardsIn(folder, format);
    for (const [i, shard] of shards.entries()) await need(shard, `${id}, part ${i + 1} of ${shards.length}`);
    return;
  }
  throw client.notFound(revision, WEIGHT_FORMATS.map(({ single }) => single).join(' or '));
}

/** The cached folder of a Hub model, fetching what it lacks. A whole snapshot of a commit needs no network. */
export async function fetchSnapshot(
  id: string,
  revision: string,
  settings: HubSettings,
  work: Work & { browse?: boolean },
): Promise<string> {
  const cache = new RepoCache(settings.cache, id);
  const cached = isCommit(revision) ? revision : ((await cache.commitOf(revision)) ?? revision);
  if (settings.offline) {
    if (await isRunnable(cache, cached)) return cache.snapshot(cached);
    throw new UserError(
      `${id}@${revision} is not whole in the cache at ${settings.cache}, and HF_HUB_OFFLINE is set. Unset it to fetch the model.`,
    );
  }
  const client = new HubClient(settings, id, work);
  try {
    const commit = isCommit(revision)
      ? revision
      : ((await client.commitOf(revision, 'config.json', await isRunnable(cache, cached))) ?? revision);
    await complete(client, cache, id, commit, work);
    if (commit !== cached) await cache.setCommit(revision, commit);
    return cache.snapshot(commit);
  } catch (error) {
    if (isOutOfReach(error) && (await isRunnable(cache, cached))) return cache.snapshot(cached);
    throw error;
  } finally {
    await client.close();
  }
}
