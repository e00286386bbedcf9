// Every reply is kept as it ends, so a run resumes, and base replies serve every later patch.
import { dirname } from 'node:path';
import { makeFolder } from '../../common/durable';
import { explainFileError } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { appendToJournal, readSharedJournal } from '../../common/journal';
import { Queue } from '../../common/work';
import type { Workspace } from '../../workspace/workspace';
import type { Decoding } from './request';
import { seedOf, type Speaker } from './speakers';
import type { Prompt, Reply } from './suite';

/** `read` changes nothing on the disk. `fresh` first forgets the replies to a run's own prompts. */
export type Access = 'read' | 'add' | 'fresh';

type Entry = (Reply & { key: string }) | { forget: string[] };

/** One speaker's replies under one decoding, in a journal. */
export class Replies {
  private readonly writes = new Queue();
  private failure: unknown;

  private constructor(
    private readonly path: string,
    private readonly decoding: Decoding,
    private readonly known: Map<string, Reply>,
  ) {}

  static async open(workspace: Workspace, { identity }: Speaker, decoding: Decoding, access: Access): Promise<Replies> {
    const { max_new_tokens, temperature, top_p } = decoding;
    const name = jsonDigest([identity, max_new_tokens, temperature, temperature === 0 ? 1 : top_p]).slice(0, 32);
    const place = ['side-effects', `${name}.jsonl`];
    const path = access === 'read' ? workspace.path(...place) : await workspace.writable(...place);
    if (access !== 'read')
      await makeFolder(dirname(path)).catch((error: unknown) =>
        Promise.reject(explainFileError(error, `write ${path}`)),
      );
    const known = new Map<string, Reply>();
    for (const entry of (await readSharedJournal(path)) as Entry[]) {
      if ('forget' in entry) entry.forget.forEach((key) => known.delete(key));
      else known.set(entry.key, { text: entry.text, tokens: entry.tokens, cut: entry.cut });
    }
    return new Replies(path, decoding, known);
  }

  async forget(prompts: readonly Prompt[]): Promise<void> {
    const forget = prompts.map((prompt) => seedOf(prompt, this.decoding)).filter((key) => this.known.delete(key));
    if (forget.length > 0) await appendToJournal(this.path, { forget });
  }

  get(prompt: Prompt): Reply | undefined {
    return this.known.get(seedOf(prompt, this.decoding));
  }

  add(prompt: Prompt, reply: Reply): void {
    const key = seedOf(prompt, this.decoding);
    this.known.set(key, reply);
    this.writes
      .run(() => appendToJournal(this.path, { key, ...reply }))
      .catch((error: unknown) => (this.failure ??= error));
  }

  /** Waits until all are on the disk, and throws if one couldn't be written. */
  async flush(): Promise<void> {
    await this.writes.run(() => undefined);
    if (this.failure) throw this.failure;
  }
}
