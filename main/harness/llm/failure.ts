// The ways in which a provider can fail.
import { z } from 'zod';
import { UserError } from '../../common/errors';

/** Results count failures under these names. */
export const FAILURES = {
  content_filter: 'blocked by a content filter',
  malformed_call: 'a malformed tool call',
  reasoning_limit: 'the token limit spent on reasoning',
  empty_reply: 'an empty reply',
  wrong_form: 'not the JSON asked for',
  prompt_cut: 'the prompt cut by the server',
  context_full: "the model's context full",
  quota: 'out of quota',
  access: 'a wrong key, name or address',
  refused: 'the request refused',
  unavailable: 'the server unavailable',
} as const;

export type FailureKind = keyof typeof FAILURES;

export const failureKind = z.enum(Object.keys(FAILURES) as FailureKind[]);

/** No other request would fare better. */
export const LASTING: FailureKind[] = ['quota', 'access'];

/** These are one reply's. Another try, or another prompt, may go well. */
export const OF_ONE_REPLY: FailureKind[] = [
  'content_filter',
  'malformed_call',
  'reasoning_limit',
  'empty_reply',
  'wrong_form',
];

export interface Failure {
  kind: FailureKind;
  /** What was found, as a clause with no full stop. */
  found: string;
}

/** What to try, by kind. */
export type Advice = Partial<Record<FailureKind, string>>;

const ADVICE: Record<FailureKind, string> = {
  content_filter: "Try again, or relax the provider's filter, or use another provider.",
  malformed_call: 'Try again, or use another model.',
  reasoning_limit: 'Allow more with --max-output-tokens, or lower the --effort.',
  empty_reply: 'Try again, or use another model.',
  wrong_form: 'Try a stronger model.',
  prompt_cut: 'Give the server a longer context. In Ollama, that is OLLAMA_CONTEXT_LENGTH.',
  context_full: 'Give the server a longer context, or use another model.',
  quota: 'Add credit, or wait until the quota is renewed. What has been answered is kept.',
  access: "Check the model's name, the address (it usually ends in /v1) and the API.",
  refused: "Check the model's name and the API.",
  unavailable: 'Try again: what has been answered is kept.',
};

/** The server failed or refused, or its reply can't be used. That is never a verdict on what was sent. */
export class ProviderError extends UserError {
  override name = 'ProviderError';

  constructor(
    message: string,
    readonly kind: FailureKind,
  ) {
    super(message);
  }
}

export const kindOf = (error: unknown): FailureKind | undefined =>
  error instanceof ProviderError ? error.kind : undefined;

export const errorOf = ({ kind, found }: Failure, advice = ADVICE[kind]): ProviderError =>
  new ProviderError(`${found}. ${advice}`, kind);

/** As in `{ content_filter: 2 }`. */
export function countFailures(kinds: Iterable<FailureKind>): Partial<Record<FailureKind, number>> {
  const counts: Partial<Record<FailureKind, number>> = {};
  for (const kind of kinds) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

/** As in `blocked by a content filter (2), out of quota (1)`. */
export const describeFailures = (counts: ReturnType<typeof countFailures>): string =>
  Object.entries(counts)
    .map(([kind, count]) => `${FAILURES[kind as FailureKind]} (${count})`)
    .join(', ');
