import { z } from 'zod';
import type { Progress } from '../../common/work';
import type { Host } from './host';

/** What a page says of itself with each call. */
export const viewerSchema = z.object({
  /** The reviewer at this browser. */
  name: z.string().trim().normalize('NFC').default(''),
  blind: z.boolean().default(false),
  /** The patch that its draft was made from, if it was made from recorded weights. */
  origin: z.string().optional(),
});

export type Viewer = z.output<typeof viewerSchema>;

export interface CallContext<Event> {
  host: Host;
  viewer?: Viewer;
  /** Aborted when the page drops the call. */
  signal: AbortSignal;
  emit(event: Event): void;
  onProgress(progress: Progress): void;
}

export interface Endpoint<Schema extends z.ZodType = z.ZodType, Result = unknown, Event = never> {
  schema: Schema;
  handle(input: z.output<Schema>, context: CallContext<Event>): Result | Promise<Result>;
}

export const endpoint = <Schema extends z.ZodType, Result, Event = never>(
  schema: Schema,
  handle: (input: z.output<Schema>, context: CallContext<Event>) => Result | Promise<Result>,
): Endpoint<Schema, Result, Event> => ({ schema, handle });

/** One line of a reply. The last is a result or an error. */
export type Frame<Result = unknown, Event = unknown> =
  | { progress: Progress }
  | { event: Event }
  | { result: Result }
  | { error: { name: string; message: string; status: 400 | 500 } };

export const nothing = z.object({});
export const patchHash = z.string().regex(/^[0-9a-f]{64}$/);
