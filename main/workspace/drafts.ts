// Work in progress, saved as it is typed. A save names the revision that it builds on, so none can overwrite another.
import { readdir, rm, stat } from 'node:fs/promises';
import { z } from 'zod';
import { UserError } from '../common/errors';
import { ifMissing } from '../common/files';
import { jsonDigest, randomHex } from '../common/hash';
import type { Workspace } from './workspace';

export const draftId = z.string().regex(/^[0-9a-f]{16}$/);

export interface Stored<Content> {
  id: string;
  revision: number;
  saved_at: string;
  content: Content;
}

export class Drafts<Content> {
  private readonly schema: z.ZodType<Stored<Content>>;

  constructor(
    private readonly workspace: Workspace,
    content: z.ZodType<Content>,
  ) {
    this.schema = z.object({ id: draftId, revision: z.int(), saved_at: z.string(), content });
  }

  get(id: string): Promise<Stored<Content> | undefined> {
    return this.workspace.read(this.schema, 'drafts', `${id}.json`);
  }

  /** Newest first. A damaged draft is left on disk, and out of the list. */
  async list(most: number): Promise<Stored<Content>[]> {
    const names = (await readdir(this.workspace.path('drafts')).catch(ifMissing([]))).filter((name) =>
      /^\w+\.json$/.test(name),
    );
    const files = await Promise.all(
      names.map(async (name) => ({
        name,
        time: (await stat(this.workspace.path('drafts', name)).catch(ifMissing(undefined)))?.mtimeMs ?? 0,
      })),
    );
    const newest = files.toSorted((a, b) => b.time - a.time).slice(0, most);
    const drafts = await Promise.all(newest.map(({ name }) => this.get(name.replace('.json', '')).catch(unreadable)));
    return drafts.filter((draft) => draft !== undefined);
  }

  /** If the draft has moved on since `revision`, the content becomes a new draft and the reply has its id. */
  save(id: string, revision: number, content: Content): Promise<{ id: string; revision: number }> {
    return this.workspace.exclusively('drafts', async () => {
      const current = await this.get(id).catch(() => null);
      if (current && jsonDigest(current.content) === jsonDigest(content)) return { id, revision: current.revision };
      const free = current === undefined || current?.revision === revision;
      const saved = free ? { id, revision: revision + 1 } : { id: randomHex(16), revision: 1 };
      await this.workspace.write(
        { ...saved, saved_at: new Date().toISOString(), content },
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
