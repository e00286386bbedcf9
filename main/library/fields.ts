// What several of the library's calls take or give.
import { z } from 'zod';
import { UserError } from '../common/errors';
import type { LoadedModel } from '../harness/host/loaded-model';
import type { OpenModel } from '../model/open';
import { QUANTS } from '../patch/exchange/gguf/quants';
import { type Patch, patchSize } from '../patch/patch-file';
import type { ModelInfo, PatchSummary } from './public';

export const text = z.string().min(1, 'expected some text').max(1_000_000);

export const oneOrMore = <Item extends z.ZodType>(item: Item, most: number) =>
  z.preprocess(
    (given) => (given === undefined || Array.isArray(given) ? given : [given]),
    z.array(item).min(1).max(most),
  );

export const asking = { raw: z.boolean().optional(), system: text.optional() };

export function checkAsking(raw: boolean | undefined, needsChat: boolean): void {
  if (raw && needsChat)
    throw new UserError(
      'A system prompt or a conversation needs the chat template, which raw leaves out. Drop one of them.',
    );
}

export const exportChoice = z
  .strictObject({
    as: z.enum(['checkpoint', 'lora', 'gguf']).default('checkpoint'),
    rank: z.int().min(1).max(1024).optional(),
    quant: z.enum(QUANTS).optional(),
  })
  .refine(({ as, rank }) => rank === undefined || as === 'lora', 'found a rank; expected it only for a lora')
  .refine(({ as, quant }) => quant === undefined || as === 'gguf', 'found a quant; expected it only for a gguf');

export const startOf = (loaded: LoadedModel, hash: string | undefined): Patch | undefined =>
  hash === undefined ? undefined : loaded.patch(hash);

/** Holds a patch for later calls, and describes it. */
export const held = (loaded: LoadedModel, patch: Patch): PatchSummary => ({
  ...loaded.model.identity,
  sha256: loaded.remember(patch).sha256,
  ...patchSize(patch),
  tensors: patch.changes.map(({ tensor, changed }) => ({ name: tensor.name, changed })),
});

export function describeModel({ identity, checkpoint, tokenizer }: OpenModel): ModelInfo {
  const { modelType: architecture, dimensions } = checkpoint.architecture;
  const { layers, hidden, vocab, context } = dimensions;
  return { ...identity, architecture, layers, hidden, vocab, context, chat: tokenizer.chatTemplate !== undefined };
}
