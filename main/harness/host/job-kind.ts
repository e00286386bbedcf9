// What a feature declares for each kind of long job that the page can start.
import type { z } from 'zod';
import type { Progress } from '../../common/work';
import type { Host } from './host';
import type { LoadedModel } from './loaded-model';

export interface JobContext<Partial = unknown> {
  host: Host;
  /** The model that the job was started on. */
  loaded: LoadedModel;
  /** Aborted when the job is cancelled, and when it has to wait because the host stops or opens another model. */
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  /** What the job kept last, if it was interrupted and is being taken up again. */
  partial: Partial | undefined;
  /** Records how far the job has come. The page sees it too. */
  keep(partial: Partial): Promise<void>;
  /** Ends the job as if the user had cancelled it, so that it is not taken up again. */
  cancel(): Promise<never>;
}

/** A job's input, partial result and result are stored as JSON, so none of them may hold a key. */
export interface JobKind<Schema extends z.ZodType = z.ZodType, Result = unknown, Partial = unknown> {
  schema: Schema;
  /** The names of the input's fields that may hold a path. */
  pathFields?: readonly string[];
  /** What the list of jobs calls it. A blind page reads it too. If this throws, the job is refused. */
  title(input: z.output<Schema>, on: Pick<JobContext, 'host' | 'loaded'>): string | Promise<string>;
  /** It runs again from the top each time that the job is taken up. */
  run(input: z.output<Schema>, context: JobContext<Partial>): Promise<Result>;
}

export const jobKind = <Schema extends z.ZodType, Result, Partial = never>(
  kind: JobKind<Schema, Result, Partial>,
): JobKind<Schema, Result, Partial> => kind;
