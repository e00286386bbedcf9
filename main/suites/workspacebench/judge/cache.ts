// `cells.jsonl`: every reply that was paid for, so that a run resumes.
import { dirname } from 'node:path';
import { z } from 'zod';
import { makeFolder } from '../../../common/durable';
import { explainFileError } from '../../../common/files';
import { appendToJournal, readSharedJournal } from '../../../common/journal';
import { Queue } from '../../../common/work';

const entrySchema = z.object({ key: z.string(), fp: z.string(), result: z.unknown() });

export class CellCache {
  private readonly writes = new Queue();

  private constructor(
    private readonly path: string,
    private readonly known: Map<string, unknown>,
  ) {}

  /** The newest success wins. Failures and torn lines are passed over. */
  static async open(path: string): Promise<CellCache> {
    const known = new Map<string, unknown>();
    for (const entry of await readSharedJournal(path)) {
      const { data } = entrySchema.safeParse(entry);
      if (data && data.result !== null) known.set(`${data.fp} ${data.key}`, data.result);
    }
    return new CellCache(path, known);
  }

  /** `fp` is a digest of all that decides the reply. */
  get<Schema extends z.ZodType>(key: string, fp: string, schema: Schema): z.output<Schema> | undefined {
    return schema.safeParse(this.known.get(`${fp} ${key}`)).data;
  }

  /** A failure has the result null. */
  add(key: string, fp: string, result: unknown, meta: Record<string, unknown>): Promise<void> {
    if (result !== null) this.known.set(`${fp} ${key}`, result);
    return this.writes.run(async () => {
      await makeFolder(dirname(this.path)).catch((error: unknown) =>
        Promise.reject(explainFileError(error, `write ${this.path}`)),
      );
      await appendToJournal(this.path, { key, fp, ts: new Date().toISOString(), result, meta });
    });
  }
}
