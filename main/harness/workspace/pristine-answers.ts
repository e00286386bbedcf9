import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { jsonDigest } from '../../common/hash';
import { runtimeInfo } from '../../compute/runtime';
import type { OpenModel } from '../../model/open';
import { BY_ID, Store, type StoreKey } from '../resumable/store';
import type { Workspace } from './workspace';

const answerSchema = z.array(z.int().nonnegative()).min(1);

const keyOf = (prompt: readonly number[], maxNewTokens: number): StoreKey => ({
  id: jsonDigest([prompt, maxNewTokens]).slice(0, 32),
  remote: false,
});

/** What the pristine model said, keyed by everything that can change it. No tool can write here. */
export class PristineAnswers {
  /** It differs whenever anything that decides the model's results does. */
  readonly folder: string;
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

  /** A damaged or unreadable entry counts as absent, and is computed again. */
  async get(prompt: readonly number[], maxNewTokens: number): Promise<number[] | undefined> {
    const key = keyOf(prompt, maxNewTokens);
    const answer =
      this.recent.get(key.id) ?? (await this.storeOf(key).catch(() => undefined))?.get(key, answerSchema)?.value;
    if (answer) this.recent.set(key.id, answer);
    return answer;
  }

  async set(prompt: readonly number[], maxNewTokens: number, answer: readonly number[]): Promise<void> {
    const key = keyOf(prompt, maxNewTokens);
    await this.workspace.writable();
    await (await this.storeOf(key)).add(key, { value: answer });
  }

  /** Answers are spread over 256 small stores. Each is read when it is needed, so it has what other processes have added. */
  private storeOf({ id }: StoreKey): Promise<Store> {
    return Store.open(this.workspace.path('cache', 'answers', this.folder, `${id.slice(0, 2)}.jsonl`), BY_ID);
  }
}

/** The model, with its place in the workspace for edits that were solved for. */
export const withSolvedIn = (workspace: Workspace, model: OpenModel): OpenModel => ({
  ...model,
  solvedFolder: () => workspace.writable('cache', 'solved', new PristineAnswers(workspace, model).folder),
});
