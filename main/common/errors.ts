/** A mistake in what a user or editor gave us. Its message is one line: what was found, what was expected, what to try. */
export class UserError extends Error {
  override name = 'UserError';
}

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
