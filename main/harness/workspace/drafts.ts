// Work in progress, saved as it is typed. A save names the revision that it builds on, so none can overwrite another.
import { readdir, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { ifMissing } from '../../common/files';
import { jsonDigest, randomHex } from '../../common/hash';
import { isRecord } from '../../common/parse';
import { followPath, storedPath, wholePath } from './stored-paths';
import type { Workspace } from './workspace';

export const draftId = z.string().regex(/^[0-9a-f]{16}$/);

export interface Stored<Content> {
  id: string;
  revision: number;
  saved_at: string;
  content: Content;
}

/** The fields of a draft's content that hold a path. */
const PATHS = [['folder'], ['file', 'path'], ['model', 'folder'], ['circuit', 'task', 'folder']];

function withPaths<Content>(content: Content, convert: (path: string) => string): Content {
  const at = (value: unknown, [key, ...rest]: string[]): unknown => {
    if (key === undefined) return typeof value === 'string' ? convert(value) : value;
    return isRecord(value) && key in value ? { ...value, [key]: at(value[key], rest) } : value;
  };
  return PATHS.reduce<unknown>(at, content) as Content;
}

/** For a draft of version 0.1.0. Its folder may have been the workspace itself, which only its script's file can show. */
function follow(workspace: Workspace, path: string, content: unknown): string {
  if (isRecord(content) && path === content.folder && typeof content.name === 'string') {
    const script = `${path}/${content.name}`;
    const found = followPath(workspace, script);
    if (found !== script) return dirname(found);
  }
  return followPath(workspace, path);
}

export class Drafts<Content> {
  /** With `relative`, a file of the workspace has a relative path. */
  private readonly schema: z.ZodType<Stored<Content> & { relative?: boolean }>;

  constructor(
    private readonly workspace: Workspace,
    content: z.ZodType<Content>,
  ) {
    const relative = z.boolean().optional();
    this.schema = z.object({ id: draftId, revision: z.int(), saved_at: z.string(), relative, content });
  }

  async get(id: string): Promise<Stored<Content> | undefined> {
    const { workspace } = this;
    const stored = await workspace.read(this.schema, 'drafts', `${id}.json`);
    if (!stored) return undefined;
    const { relative, content, ...draft } = stored;
    const find = (path: string): string => (relative ? wholePath(workspace, path) : follow(workspace, path, content));
    return { ...draft, content: withPaths(content, find) };
  }

  /** Newest first, by the time in each, since a copy has other file times. A damaged draft is left on disk, and out of the list. */
  async list(most: number): Promise<Stored<Content>[]> {
    const names = (await readdir(this.workspace.path('drafts')).catch(ifMissing([]))).filter((name) =>
      /^\w+\.json$/.test(name),
    );
    const slots = pLimit(16);
    const drafts = await Promise.all(
      names.map((name) => slots(() => this.get(name.replace('.json', '')).catch(unreadable))),
    );
    return drafts
      .filter((draft) => draft !== undefined)
      .toSorted((a, b) => b.saved_at.localeCompare(a.saved_at))
      .slice(0, most);
  }

  /** If the draft has moved on since `revision`, the content becomes a new draft and the reply has its id. */
  save(id: string, revision: number, content: Content): Promise<{ id: string; revision: number }> {
    const toStore = (one: Content): Content => withPaths(one, (path) => storedPath(this.workspace, path));
    return this.workspace.exclusively('drafts', async () => {
      const current = await this.get(id).catch(() => null);
      if (current && jsonDigest(toStore(current.content)) === jsonDigest(toStore(content)))
        return { id, revision: current.revision };
      const free = current === undefined || current?.revision === revision;
      const saved = free ? { id, revision: revision + 1 } : { id: randomHex(16), revision: 1 };
      await this.workspace.write(
        { ...saved, saved_at: new Date().toISOString(), relative: true, content: toStore(content) },
        'drafts',
        `${saved.id}.json`,
      );
      return saved;
    });
  }

  remove(id: string): Promise<void> {
    return this.workspace.exclusively('drafts', () => rm(this.workspace.path('drafts', `${id}.json`), { force: true }));
  }
}

function unreadable(error: unknown): undefined {
  if (!(error instanceof UserError)) throw error;
}
