// Every reply is kept as it ends, so a run resumes. Our engine's also serve every later run, and an endpoint's don't.
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { makeFolder } from '../../common/durable';
import { explainFileError } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { appendToJournal, readSharedJournal } from '../../common/journal';
import type { Served } from '../llm/served';
import type { Workspace } from '../workspace/workspace';
import type { Decoding } from './decoding';
import { isRemote, seedOf, type Responder } from './responders';
import type { Prompt, Reply, Suite } from './suite';

/** `read` changes nothing on the disk. `fresh` first forgets the replies to a run's own prompts. */
export type Access = 'read' | 'add' | 'fresh';

/** `run` is a digest of all the prompts of the run that an endpoint's reply belongs to. */
type Entry = (Reply & { key: string; run?: string; served?: Served }) | { forget: string[]; run?: string };

type Kept = Reply & { served?: Served };

function keptIn(entries: readonly Entry[]): Map<string, Kept> {
  const known = new Map<string, Kept>();
  for (const entry of entries) {
    if ('forget' in entry) entry.forget.forEach((key) => known.delete(key));
    else known.set(entry.key, { text: entry.text, tokens: entry.tokens, cut: entry.cut, served: entry.served });
  }
  return known;
}

/** Replies that name no run are an unfinished one's if they answer only some of `keys`, and no run has begun since. */
function keptFor(run: string, keys: readonly string[], entries: readonly Entry[]): Map<string, Kept> {
  const unnamed = entries.filter((entry) => entry.run === undefined);
  const [earlier, wanted] = [[...keptIn(unnamed).keys()], new Set(keys)];
  const isResumed =
    earlier.length < wanted.size &&
    earlier.every((key) => wanted.has(key)) &&
    entries.every((entry) => (entry.run ?? run) === run);
  // A blank one of those may be a provider's failure.
  const adopted = isResumed ? unnamed.filter((entry) => 'forget' in entry || entry.text.trim() !== '') : [];
  return keptIn([...adopted, ...entries.filter((entry) => entry.run === run)]);
}

/** One responder's replies under one decoding, in a journal. */
export class Replies {
  private readonly writes = pLimit(1);
  private failure: unknown;

  private constructor(
    private readonly path: string,
    private readonly decoding: Decoding,
    private readonly known: Map<string, Kept>,
    private readonly run?: string,
  ) {}

  static async open(
    workspace: Workspace,
    responder: Responder,
    { request: decoding, prompts }: Suite,
    access: Access,
  ): Promise<Replies> {
    const { max_new_tokens, temperature, top_p } = decoding;
    const name = jsonDigest([responder.identity, max_new_tokens, temperature, temperature === 0 ? 1 : top_p]).slice(
      0,
      32,
    );
    const place = ['side-effects', `${name}.jsonl`];
    const path = access === 'read' ? workspace.path(...place) : await workspace.writable(...place);
    if (access !== 'read')
      await makeFolder(dirname(path)).catch((error: unknown) =>
        Promise.reject(explainFileError(error, `write ${path}`)),
      );
    const entries = (await readSharedJournal(path)) as Entry[];
    if (!isRemote(responder)) return new Replies(path, decoding, keptIn(entries));
    const keys = prompts.map((prompt) => seedOf(prompt, decoding));
    const run = jsonDigest(keys).slice(0, 32);
    return new Replies(path, decoding, keptFor(run, keys, entries), run);
  }

  /** How each of an endpoint's replies was served. */
  get served(): Served[] {
    return [...this.known.values()].flatMap(({ served }) => served ?? []);
  }

  async forget(prompts: readonly Prompt[]): Promise<void> {
    const forget = prompts.map((prompt) => seedOf(prompt, this.decoding)).filter((key) => this.known.delete(key));
    if (forget.length > 0) await appendToJournal(this.path, { forget, run: this.run });
  }

  get(prompt: Prompt): Reply | undefined {
    const kept = this.known.get(seedOf(prompt, this.decoding));
    return kept && { text: kept.text, tokens: kept.tokens, cut: kept.cut };
  }

  add(prompt: Prompt, reply: Reply, served?: Served): void {
    const key = seedOf(prompt, this.decoding);
    this.known.set(key, { ...reply, served });
    this.writes(() => appendToJournal(this.path, { key, ...reply, run: this.run, served })).catch(
      (error: unknown) => (this.failure ??= error),
    );
  }

  /** Waits until all are on the disk, and throws if one couldn't be written. */
  async flush(): Promise<void> {
    await this.writes(() => undefined);
    if (this.failure) throw this.failure;
  }
}
