// Results by key, each added to a JSON Lines file as it comes, so that a job can resume. Several processes may share one.
//
// What our engine computed serves every later job. Another model may take a remote model's name at any time, so a remote
// reply serves only the unfinished run that asked for it. Its line names that run, and an `ended` line closes the run.
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { makeFolder } from '../../common/durable';
import { explainFileError } from '../../common/files';
import { appendToJournal, readSharedJournal } from '../../common/journal';
import { sum } from '../../common/lists';
import { type Served, servedSchema } from '../llm/served';

const lineSchema = z.looseObject({
  run: z.string().optional(),
  served: servedSchema.optional().catch(undefined),
  forget: z.array(z.string()).optional(),
  ended: z.string().optional(),
});

export interface StoreKey {
  /** It differs whenever anything that decides the result does. */
  id: string;
  remote: boolean;
}

/** A failure has the value null. */
export interface Stored<Value = unknown> {
  value: Value;
  served?: Served;
}

/** How one kind of file spells its lines. */
export interface Layout {
  read(line: unknown): { id: string; value: unknown } | undefined;
  write(id: string, value: unknown, meta?: object): object;
  /** Release 0.1.0 named no runs. Of the lines that name none, this picks those that an unfinished run left. */
  unfinished?(unnamed: [string, Stored][], path: string): Promise<[string, Stored][]>;
}

const plainSchema = z.object({ id: z.string(), value: z.unknown() });

/** For a cache, whose lines nobody else reads. */
export const BY_ID: Layout = {
  read: (line) => plainSchema.safeParse(line).data,
  write: (id, value) => ({ id, value }),
};

export class Store {
  /** Whether a remote model has failed since the store was opened. */
  hasFailures = false;
  private readonly local = new Map<string, Stored>();
  private readonly remote = new Map<string, Stored & { isNew?: boolean }>();
  private readonly reused = new Set<string>();
  private readonly writes = pLimit(1);

  private constructor(
    private readonly path: string,
    private readonly layout: Layout,
    private readonly run: string,
  ) {}

  /** `run` is the same each time that a run is resumed. A `fresh` run uses no remote reply from before. */
  static async open(path: string, layout: Layout, run = '', fresh = false): Promise<Store> {
    const store = new Store(path, layout, run);
    const lines = (await readSharedJournal(path)).map((line) => lineSchema.safeParse(line).data ?? {});
    function replay(owner: string | undefined, known: Map<string, Stored>): void {
      for (const line of lines.filter((one) => (one.run ?? one.ended) === owner)) {
        const entry = layout.read(line);
        if (line.ended !== undefined) known.clear();
        for (const id of line.forget ?? []) known.delete(id);
        if (entry && (entry.value !== null || !known.has(entry.id)))
          known.set(entry.id, { value: entry.value, served: line.served });
      }
    }
    replay(undefined, store.local);
    if (
      layout.unfinished &&
      store.local.size > 0 &&
      lines.every((line) => line.ended === undefined && (line.run ?? run) === run)
    )
      for (const [id, stored] of await layout.unfinished([...store.local], path)) store.remote.set(id, stored);
    replay(run, store.remote);
    if (fresh) await store.end();
    return store;
  }

  /** How many remote replies were used that the run already had when the store was opened. */
  get reusedCount(): number {
    return this.reused.size;
  }

  /** A failure, or a value that doesn't fit the schema, counts as absent. */
  get<Schema extends z.ZodType>({ id, remote }: StoreKey, schema: Schema): Stored<z.output<Schema>> | undefined {
    const known = (remote ? this.remote : this.local).get(id);
    const parsed = known && schema.safeParse(known.value);
    if (!parsed?.success) return undefined;
    if (remote && !this.remote.get(id)!.isNew) this.reused.add(id);
    return { value: parsed.data, served: known!.served };
  }

  add({ id, remote }: StoreKey, { value, served }: Stored, meta?: object): Promise<void> {
    if (value === null) this.hasFailures ||= remote;
    else if (remote) this.remote.set(id, { value, served, isNew: true });
    else this.local.set(id, { value });
    return this.append({ ...this.layout.write(id, value, meta), ...(remote && { run: this.run, served }) });
  }

  /** Has our engine compute these results again. */
  async forget(ids: readonly string[]): Promise<void> {
    const forget = ids.filter((id) => this.local.delete(id));
    if (forget.length > 0) await this.append({ forget });
  }

  /** Ends the run, so that the next one asks the remote models again. */
  async end(): Promise<void> {
    if (this.remote.size === 0) return;
    this.remote.clear();
    await this.append({ ended: this.run });
  }

  private append(line: object): Promise<void> {
    return this.writes(async () => {
      await makeFolder(dirname(this.path)).catch((error: unknown) =>
        Promise.reject(explainFileError(error, `write ${this.path}`)),
      );
      await appendToJournal(this.path, line);
    });
  }
}

/** The stores of a run that has several. */
export class RunStores {
  private readonly stores = new Map<string, Promise<Store>>();

  constructor(
    private readonly layout: Layout,
    private readonly run: string,
    private readonly fresh = false,
  ) {}

  at(path: string): Promise<Store> {
    if (!this.stores.has(path)) this.stores.set(path, Store.open(path, this.layout, this.run, this.fresh));
    return this.stores.get(path)!;
  }

  /** Ends the run unless a remote model failed in it. Gives how many remote replies it had from before. */
  async finish(): Promise<number> {
    const stores = await Promise.all(this.stores.values());
    if (!stores.some(({ hasFailures }) => hasFailures)) for (const store of stores) await store.end();
    return sum(stores.map(({ reusedCount }) => reusedCount));
  }
}
