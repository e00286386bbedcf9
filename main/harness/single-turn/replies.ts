// The files under `side-effects/`. Each keeps one responder's replies under one decoding, keyed by `seedOf`.
import { z } from 'zod';
import { jsonDigest } from '../../common/hash';
import type { Layout } from '../resumable/store';
import type { Decoding } from './decoding';
import type { Responder } from './responders';

export const replySchema = z.object({ text: z.string(), tokens: z.number().nullable(), cut: z.boolean() });

const lineSchema = replySchema.extend({ key: z.string() });

export function repliesPlace({ identity }: Responder, { max_new_tokens, temperature, top_p }: Decoding): string[] {
  const name = jsonDigest([identity, max_new_tokens, temperature, temperature === 0 ? 1 : top_p]).slice(0, 32);
  return ['side-effects', `${name}.jsonl`];
}

/** `wanted` are the keys of a run's prompts. */
export const repliesLayout = (wanted: ReadonlySet<string>): Layout => ({
  read(line) {
    const value = lineSchema.safeParse(line).data;
    return value && { id: value.key, value };
  },

  write: (key, reply) => ({ key, ...replySchema.parse(reply) }),

  /** The run was unfinished if they answer only some of its prompts. A blank reply may be a failure. */
  async unfinished(unnamed) {
    if (unnamed.length >= wanted.size || unnamed.some(([key]) => !wanted.has(key))) return [];
    return unnamed.filter(([, { value }]) => replySchema.parse(value).text.trim() !== '');
  },
});
