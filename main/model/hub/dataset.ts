import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { explainFileError, ifMissing, writeJson } from '../../common/files';
import { tryJson } from '../../common/parse';
import type { Work } from '../../common/work';
import { isCommit, RepoCache } from './cache';
import { HubClient, HubUnreachable, isOutOfReach, type Listed } from './client';
import { Downloader } from './download';
import type { HubSettings } from './settings';

/** The cached paths of a dataset's files, fetching what is missing. Of each list of names, the first that exists is taken. */
export async function fetchDatasetFiles(
  id: string,
  revision: string,
  choices: readonly (readonly string[])[],
  settings: HubSettings,
  work: Work,
): Promise<string[]> {
  const cache = new RepoCache(settings.cache, id, 'dataset');
  const cached = isCommit(revision) ? revision : ((await cache.commitOf(revision)) ?? revision);
  const held = (commit: string): string[] =>
    choices
      .flatMap((names) => names.find((name) => cache.has(commit, name)) ?? [])
      .map((name) => join(cache.snapshot(commit), name));
  // Without the Hub, a file that was never fetched can't be told from one that doesn't exist.
  const isWhole = choices.every(
    (names) => names.some((name) => cache.has(cached, name)) || names.every((name) => cache.knownAbsent(cached, name)),
  );
  if (isWhole && (settings.offline || isCommit(revision))) return held(cached);
  if (settings.offline)
    throw new UserError(
      `${id}@${revision} is not whole in the cache at ${settings.cache}, and HF_HUB_OFFLINE is set. Unset it to fetch the dataset.`,
    );
  const client = new HubClient(settings, id, work, 'dataset');
  try {
    const commit = isCommit(revision)
      ? revision
      : ((await client.commitOf(revision, choices[0]![0]!, isWhole)) ?? revision);
    const downloader = new Downloader(client, cache, commit, work);
    const absent: string[] = [];
    for (const names of choices) {
      for (const name of names) {
        if (await downloader.fetch(name, undefined, `${id}, ${name}`)) break;
        absent.push(name);
      }
    }
    const files = held(commit);
    for (const name of files.length > 0 ? absent : []) await cache.markAbsent(commit, name);
    if (commit !== cached && files.length > 0) await cache.setCommit(revision, commit);
    return files;
  } catch (error) {
    if (isOutOfReach(error) && isWhole) return held(cached);
    throw error;
  } finally {
    await client.close();
  }
}

/** The files are not in the cache, and the Hub can't supply them now. */
export class DatasetUnavailable extends UserError {}

const listingSchema = z.object({
  /** `main`, from a mirror that won't name the commit. */
  revision: z.string().refine((revision) => revision === 'main' || isCommit(revision)),
  files: z.array(z.string()),
  /** The front matter of the dataset's card. */
  card: z.unknown().optional(),
});
export type DatasetListing = z.output<typeof listingSchema>;

const infoSchema = z.object({
  sha: z.string().refine(isCommit).optional(),
  siblings: z.array(z.object({ rfilename: z.string() })).optional(),
  cardData: z.unknown().optional(),
});
const treeSchema = z.array(
  z.object({
    path: z.string(),
    type: z.string().default('file'),
    size: z.number().default(0),
    oid: z.string().optional(),
    lfs: z.object({ oid: z.string() }).optional(),
  }),
);

/** A listed name becomes a path in the cache, so it must not lead out of it. */
const isPlainPath = (name: string): boolean => name.split('/').every((part) => /^[^.\\][^\\]*$/.test(part));

async function listDataset(client: HubClient): Promise<{ listing: DatasetListing; listed: Map<string, Listed> }> {
  const info = infoSchema.safeParse((await client.api('revision/main'))?.json).data;
  // Asking for a file also explains a wrong id or a missing right.
  const revision = info?.sha ?? (await client.commitOf('main', 'README.md', false)) ?? 'main';
  const reply = await client.api(`tree/${revision}?recursive=true`);
  const tree = treeSchema.safeParse(reply?.json).data?.filter(({ type }) => type === 'file');
  const names =
    info?.siblings?.map(({ rfilename }) => rfilename) ?? (reply?.paged ? undefined : tree?.map(({ path }) => path));
  if (!names) throw new HubUnreachable(client.settings.endpoint, new Error("it does not list the dataset's files"));
  return {
    listing: { revision, files: names.filter(isPlainPath), card: info?.cardData },
    listed: new Map(
      tree?.map(({ path, size, oid, lfs }) => [
        path,
        { size, hash: /^[0-9a-f]{40}([0-9a-f]{24})?$/.exec(lfs?.oid ?? oid ?? '')?.[0] },
      ]),
    ),
  };
}

/** The cached files that `choose` picks from a dataset's listing. The listing is kept, so the same choice works offline. */
export async function fetchListedFiles(
  id: string,
  choose: (listing: DatasetListing) => string[],
  settings: HubSettings,
  work: Work,
): Promise<{ files: { name: string; path: string }[]; commit: string | undefined }> {
  const cache = new RepoCache(settings.cache, id, 'dataset');
  const keptListing = join(cache.root, '.listing.json');
  const located = (revision: string, names: string[]) => ({
    files: names.map((name) => ({ name: `${id}/${name}`, path: join(cache.snapshot(revision), name) })),
    commit: [revision].find(isCommit),
  });

  let obstacle = 'HF_HUB_OFFLINE is set. Unset it to fetch the dataset.';
  if (!settings.offline) {
    const client = new HubClient(settings, id, work, 'dataset');
    try {
      work.onProgress?.({ label: `Listing ${id}` });
      const { listing, listed } = await listDataset(client);
      const names = choose(listing);
      const downloader = new Downloader(client, cache, listing.revision, work);
      for (const name of names) {
        if (cache.has(listing.revision, name) || (await downloader.fetch(name, listed.get(name), `${id}, ${name}`)))
          continue;
        throw new HubUnreachable(settings.endpoint, new Error(`it lists ${name} but does not serve it`));
      }
      if (JSON.stringify(await readListing(keptListing)) !== JSON.stringify(listing)) {
        await writeJson(keptListing, listing);
        if (isCommit(listing.revision)) await cache.setCommit('main', listing.revision);
      }
      return located(listing.revision, names);
    } catch (error) {
      if (!(error instanceof HubUnreachable)) throw error;
      obstacle = error.message;
    } finally {
      await client.close();
    }
  }
  const kept = await readListing(keptListing);
  const names = kept && choose(kept);
  if (kept && names?.every((name) => cache.has(kept.revision, name))) return located(kept.revision, names);
  throw new DatasetUnavailable(`The wanted part of ${id} is not in the cache at ${settings.cache}. ${obstacle}`);
}

async function readListing(path: string): Promise<DatasetListing | undefined> {
  try {
    return listingSchema.safeParse(tryJson(await readFile(path, 'utf8').catch(ifMissing('')))).data;
  } catch (error) {
    throw explainFileError(error, `read ${path}`);
  }
}
