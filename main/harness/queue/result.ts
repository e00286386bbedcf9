// How a job's result or its failure travels.
import { z } from 'zod';
import { ExecutionError, messageOf, UserError } from '../../common/errors';
import { formatBytes } from '../../common/text';
import { failureKind, kindOf, ProviderError } from '../llm/failure';

/** Redis takes no value above 512 MiB. */
export const MAX_PARCEL_BYTES = 500e6;

/** Each benchmark has its own kinds, with their own fields. The sender says whether an input lies beside it. */
export interface Job {
  kind: string;
  hasInput?: boolean;
}

const failureSchema = z.object({
  kind: z.enum(['provider', 'user', 'execution']),
  message: z.string(),
  /** A provider's. */
  cause: failureKind.optional(),
});

const headSchema = z.object({ worker: z.string(), value: z.unknown().optional(), failure: failureSchema.optional() });

/** An episode that failed still has its run folder as `bytes`. */
export type Result = z.output<typeof headSchema> & { bytes?: Uint8Array };

export const failureOf = (error: unknown): Result['failure'] => ({
  kind: error instanceof ProviderError ? 'provider' : error instanceof UserError ? 'user' : 'execution',
  message: messageOf(error),
  cause: kindOf(error),
});

export function throwIfFailed({ worker, failure }: Result): void {
  if (!failure) return;
  const message = `On the worker ${worker}: ${failure.message}`;
  if (failure.kind === 'provider') throw new ProviderError(message, failure.cause ?? 'unavailable');
  throw failure.kind === 'user' ? new UserError(message) : new ExecutionError(message);
}

export function checkParcel(what: string, bytes: Uint8Array): Uint8Array {
  if (bytes.length <= MAX_PARCEL_BYTES) return bytes;
  throw new UserError(
    `The ${what} is ${formatBytes(bytes.length)}; the queue's limit is ${formatBytes(MAX_PARCEL_BYTES)}. Run it without --queue.`,
  );
}

/** A line of JSON, then any bytes. */
export const encodeResult = ({ bytes = new Uint8Array(), ...head }: Result): Buffer =>
  Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), bytes]);

export function decodeResult(data: Buffer): Result {
  const end = data.indexOf('\n');
  return {
    ...headSchema.parse(JSON.parse(data.toString('utf8', 0, end))),
    bytes: end + 1 < data.length ? data.subarray(end + 1) : undefined,
  };
}
