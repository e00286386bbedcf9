// `cells.jsonl`: every reply that was paid for, so that a run resumes.
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { explainFileError, ifMissing } from '../../../common/files';
import { appendToJournal } from '../../../common/journal';
import { tryJson } from '../../../common/parse';
import { Queue } from '../../../common/work';

const entrySchema = z.object({ key: z.string(), fp: z.string(), result: z.unknown() });

export class CellCache {
  private readonly writes = new Queue();
  private ready: Promise<void> | undefined;

  private constructor(
    private readonly path: string,
    private readonly known: Map<string, unknown>,
    private readonly torn: boolean,
  ) {}

  /** The newest success wins. Failures and torn lines are passed over. */
  static async open(path: string): Promise<CellCache> {
    const text = await readFile(path, 'utf8')
      .catch(ifMissing(''))
      .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
    const known = new Map<string, unknown>();
    for (const line of text.split('\n')) {
      const { data } = entrySchema.safeParse(tryJson(line));
      if (data && data.result !== null) known.set(`${data.fp} ${data.key}`, data.result);
    }
    return new CellCache(path, known, text !== '' && !text.endsWith('\n'));
  }

  /** `fp` is a digest of all that decides the reply. */
  get<Schema extends z.ZodType>(key: string, fp: string, schema: Schema): z.output<Schema> | undefined {
    return schema.safeParse(this.known.get(`${fp} ${key}`)).data;
  }

  /** A failure has the result null. */
  add(key: string, fp: string, result: unknown, meta: Record<string, unknown>): Promise<void> {
    if (result !== null) this.known.set(`${fp} ${key}`, result);
    return this.writes.run(async () => {
      await (this.ready ??= this.prepare());
      await appendToJournal(this.path, { key, fp, ts: new Date().toISOString(), result, meta });
    });
  }

  private async prepare(): Promise<void> {
    try {
      await mkdir(dirname(this.path), { recursive: true });
      if (this.torn) await appendFile(this.path, '\n');
    } catch (error) {
      throw explainFileError(error, `write ${this.path}`);
    }
  }
}
