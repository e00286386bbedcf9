// `cells.jsonl`: every reply as it came, so that a run resumes.
import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { makeFolder } from '../common/durable';
import { explainFileError } from '../common/files';
import { appendToJournal, readSharedJournal } from '../common/journal';
import { type Served, servedSchema } from './llm/served';

/** A remote model's reply names its `run`. An `ended` line closes that run. */
const entrySchema = z.union([
  z.object({
    key: z.string(),
    fp: z.string(),
    result: z.unknown(),
    run: z.string().optional(),
    served: servedSchema.optional().catch(undefined),
  }),
  z.object({ ended: z.string() }),
]);

type Entry = z.output<typeof entrySchema>;
type Cell = Extract<Entry, { key: string }>;

/** What a reply is to. `fp` is a digest of all that decides it. */
export interface CellKey {
  key: string;
  fp: string;
  /** Another model may take a remote one's name at any time, so its replies serve only the run that asked for them. */
  remote: boolean;
}

const idOf = ({ key, fp }: Pick<CellKey, 'key' | 'fp'>): string => `${fp} ${key}`;

/** The newest success wins. */
const successesIn = (cells: readonly Cell[]): Map<string, Cell> =>
  new Map(cells.filter(({ result }) => result !== null).map((cell) => [idOf(cell), cell]));

/** Replies that name no run are an unfinished one's if a failure is still open, or if no result lies beside them. */
async function isUnfinished(path: string, unnamed: readonly Cell[]): Promise<boolean> {
  const answered = successesIn(unnamed);
  if (unnamed.some((cell) => !answered.has(idOf(cell)))) return true;
  return unnamed.length > 0 && !(await readdir(dirname(path))).some((name) => name.endsWith('.json'));
}

export class CellCache {
  /** A remote model has failed, so the run is unfinished. */
  hasFailures = false;
  /** The remote replies that came from an earlier sitting. */
  readonly reused = new Set<string>();
  private readonly writes = pLimit(1);
  private readonly added = new Set<string>();

  private constructor(
    private readonly path: string,
    private readonly run: string,
    private readonly local: Map<string, Cell>,
    private readonly remote: Map<string, Cell>,
  ) {}

  /** `run` is the same in every sitting of a run. A `fresh` one uses no earlier remote reply. Torn lines are passed over. */
  static async open(path: string, run = '', fresh = false): Promise<CellCache> {
    const entries = (await readSharedJournal(path)).flatMap((line) => entrySchema.safeParse(line).data ?? []);
    const cellsOf = (some: Entry[], wanted?: string): Cell[] =>
      some.filter((entry): entry is Cell => 'key' in entry && entry.run === wanted);
    const unnamed = cellsOf(entries);
    const end = entries.findLastIndex((entry) => 'ended' in entry && entry.ended === run);
    const adopts = !entries.some((entry) => 'ended' in entry) && (await isUnfinished(path, unnamed));
    // A blank one of those may be a provider's failure.
    const own = [...unnamed.filter(({ result }) => adopts && result !== ''), ...cellsOf(entries.slice(end + 1), run)];
    const cache = new CellCache(path, run, successesIn(unnamed), successesIn(own));
    if (fresh) await cache.end();
    return cache;
  }

  get<Schema extends z.ZodType>(
    cell: CellKey,
    schema: Schema,
  ): { result: z.output<Schema>; served?: Served } | undefined {
    const known = (cell.remote ? this.remote : this.local).get(idOf(cell));
    const parsed = known && schema.safeParse(known.result);
    if (!parsed?.success) return undefined;
    if (cell.remote && !this.added.has(idOf(cell))) this.reused.add(idOf(cell));
    return { result: parsed.data, served: known!.served };
  }

  /** A failure has the result null. */
  add({ key, fp, remote }: CellKey, result: unknown, meta: Record<string, unknown>, served?: Served): Promise<void> {
    const cell = { key, fp, result, ...(remote && { run: this.run, served }) };
    if (result === null) this.hasFailures ||= remote;
    else (remote ? this.remote : this.local).set(idOf(cell), cell);
    this.added.add(idOf(cell));
    return this.append({ ...cell, ts: new Date().toISOString(), meta });
  }

  /** The next run asks the remote models again. */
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
