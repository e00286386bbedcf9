import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { writeCached } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import type { OpenModel } from '../../model/open';
import { runtimeInfo } from '../../compute/runtime';
import type { Workspace } from './workspace';

const entrySchema = z.object({ token_ids: z.array(z.int().nonnegative()).min(1) });

/** What the pristine model said, a file a prompt, keyed by everything that can change it. No tool can write here. */
export class PristineAnswers {
  private readonly folder: string;
  private readonly recent = new LRUCache<string, number[]>({ max: 5000 });

  constructor(
    private readonly workspace: Workspace,
    { identity, content, checkpoint, execution }: OpenModel,
  ) {
    this.folder = jsonDigest([identity, content, checkpoint.generation, runtimeInfo(execution)]).slice(0, 32);
  }

  /** Where the engine keeps the states behind those answers. */
  traceFolder(): Promise<string> {
    return this.workspace.writable('cache', 'traces', this.folder);
  }

  /** A damaged entry counts as absent, and is computed again. */
  async get(prompt: readonly number[], maxNewTokens: number): Promise<number[] | undefined> {
    const key = `${maxNewTokens} ${prompt.join()}`;
    const answer =
      this.recent.get(key) ??
      (await this.workspace.read(entrySchema, ...this.pathOf(prompt, maxNewTokens)).catch(() => undefined))?.token_ids;
    if (answer) this.recent.set(key, answer);
    return answer;
  }

  async set(prompt: readonly number[], maxNewTokens: number, answer: readonly number[]): Promise<void> {
    const path = await this.workspace.writable(...this.pathOf(prompt, maxNewTokens));
    await writeCached(path, `${JSON.stringify({ token_ids: answer })}\n`);
  }

  private pathOf(prompt: readonly number[], maxNewTokens: number): string[] {
    return ['cache', 'answers', this.folder, `${jsonDigest([prompt, maxNewTokens]).slice(0, 32)}.json`];
  }
}
