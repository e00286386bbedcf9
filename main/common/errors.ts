/** A mistake in what a user or editor gave us. Its message is one line: what was found, what was expected, what to try. */
export class UserError extends Error {
  override name = 'UserError';
}

/** Nothing was wrong with the request, and it may be repeated once there is room. */
export class DiskFull extends UserError {}

/** The full disk behind a failure, if that is what caused it. */
export const fullDiskBehind = (error: unknown): DiskFull | undefined =>
  error instanceof DiskFull ? error : error instanceof Error ? fullDiskBehind(error.cause) : undefined;

/** A child process died or a call failed inside it. Ours to fix, and never a score. */
export class ExecutionError extends Error {
  override name = 'ExecutionError';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const isAbort = (error: unknown): boolean => error instanceof Error && error.name === 'AbortError';

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
