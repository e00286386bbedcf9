// Solve as a call: from the answers that are wanted to a patch, by way of the statement that the workbench would write.
import { z } from 'zod';
import { TEACH_LIMITS } from '../analysis/solve/teach';
import { checkPrompt } from '../analysis/solve/keys';
import { solvingFor } from '../analysis/solve/wishes';
import { UserError } from '../common/errors';
import { endpoint, patchHash } from '../harness/host/endpoint';
import { encodeAsked } from '../model/frames';
import { ScriptError } from '../script/diagnostic';
import { asking, checkAsking, oneOrMore, startOf, text } from './fields';
import { type RunContext, runIn } from './run';

/** So many tokens are read beyond the longest answer that is wanted. */
const MORE_TOKENS = 16;

export const solveCall = endpoint(
  z.strictObject({
    examples: oneOrMore(z.strictObject({ prompt: text, answer: text }), TEACH_LIMITS.examples),
    ...asking,
    patch: patchHash.optional(),
    keep: z.array(text).max(TEACH_LIMITS.keep).default([]),
    kind: z.enum(['fact', 'behaviour']).optional(),
    subject: text.optional(),
    steps: z.int().positive().optional(),
  }),
  async ({ examples, keep, system, patch, kind, subject, steps, ...input }, context: RunContext) => {
    if (examples.length > 1 && (kind === 'fact' || subject !== undefined))
      throw new UserError(
        `There are ${examples.length} examples; a fact takes one. Solve them in turn, or run a script with edit_facts.`,
      );
    const loaded = await context.host.loaded();
    const { model, inference } = loaded;
    const { tokenizer, checkpoint } = model;
    const raw = input.raw || tokenizer.chatTemplate === undefined;
    checkAsking(raw, system !== undefined);
    const asked = examples.map(({ prompt, answer: to }) => ({ prompt, raw, system, to }));
    for (const one of asked) checkPrompt(model, one, one.to);

    const prompts = asked.map((one) => encodeAsked(tokenizer, one));
    const maxNewTokens = Math.min(
      MORE_TOKENS + Math.max(...asked.map(({ to }) => tokenizer.encodeContinuation(to).length)),
      ...prompts.map(({ length }) => checkpoint.architecture.dimensions.context - length),
    );
    const answersUnder = async (hash: string | undefined): Promise<string[]> =>
      (
        await inference.generate(startOf(loaded, hash) ?? null, { prompts, maxNewTokens }, { signal: context.signal })
      ).map((ids) => tokenizer.decode(ids));
    const before = await answersUnder(patch);
    const solving = solvingFor(model, {
      wishes: asked.map((one, i) => ({ ...one, from: before[i]! })),
      keep: keep.map((prompt) => ({ prompt, raw, system })),
      kind: kind ?? (subject === undefined ? undefined : 'fact'),
      subject,
    });
    const statement = solving.statement(steps);
    // The caller wrote no script, so a place in one would mean nothing.
    const solved = await runIn({ script: statement, patch }, context).catch((error: unknown) =>
      Promise.reject(error instanceof ScriptError ? new UserError(error.diagnostic.message) : error),
    );
    const after = await answersUnder(solved.patch.sha256);
    return {
      kind: solving.fact ? ('fact' as const) : ('behaviour' as const),
      statement,
      warnings: solved.warnings.map(({ message }) => message),
      answers: examples.map(({ prompt }, i) => ({ prompt, before: before[i]!, after: after[i]! })),
      patch: solved.patch,
    };
  },
);
