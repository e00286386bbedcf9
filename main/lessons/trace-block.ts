// A lesson's `trace` block: lines of `name: value`, where each `clean` starts another pair.
import { z } from 'zod';
import type { TextPair } from '../analysis/trace/pairs';
import { METHODS, OVER, type TraceSettings } from '../analysis/trace/settings';
import { UserError } from '../common/errors';
import { parseLoosely } from '../common/loose';
import { tryJson } from '../common/parse';
import { quote } from '../common/text';

const MAX_PAIRS = 32;
const OF_A_PAIR = ['clean', 'corrupt', 'noise', 'start', 'answer', 'versus'];

const cells = z
  .string()
  .default('')
  .transform((text) => text.split(',').flatMap((one) => one.trim() || []));

const blockSchema = z.strictObject({
  over: z.enum(OVER).default('residual'),
  method: z.enum(METHODS).default('patch'),
  window: z.coerce.number().int().min(1).max(1024).optional(),
  raw: z.stringbool().default(false),
  highest: cells,
  lowest: cells,
});

export interface TraceBlock {
  pairs: TextPair[];
  raw: boolean;
  settings: TraceSettings;
  /** Heads such as 9.6, or tokens, that should be among the cells at each end of the ranking. */
  highest: string[];
  lowest: string[];
}

export function parseTraceBlock(text: string): TraceBlock {
  const [given, pairs] = [new Map<string, string>(), [] as Map<string, string>[]];
  for (const line of text.split('\n').filter((one) => one.trim())) {
    const [, key, rest = ''] = /^\s*(\w+)\s*:(.*)$/.exec(line) ?? [];
    if (!key)
      throw new UserError(
        `Found the line ${quote(line)}; expected a name, a colon and a value, as in clean: The capital of France is.`,
      );
    const [name, quoted] = [key.toLowerCase(), tryJson(rest)];
    if (name === 'clean') pairs.push(new Map());
    const into = OF_A_PAIR.includes(name) ? pairs.at(-1) : given;
    if (!into || into.has(name))
      throw new UserError(
        `${name} ${into ? 'is given twice' : 'comes before any prompt'}. Start each pair with a line for clean.`,
      );
    into.set(name, typeof quoted === 'string' ? quoted : rest.trim());
  }
  if (pairs.length === 0 || pairs.length > MAX_PAIRS || pairs.some((pair) => !pair.has('answer')))
    throw new UserError(`A trace needs 1 to ${MAX_PAIRS} pairs, each with a line for clean and one for answer.`);
  const { raw, highest, lowest, ...settings } = parseLoosely(blockSchema, Object.fromEntries(given), 'This block');
  return {
    pairs: pairs.map((pair) => ({ clean: '', answer: '', ...Object.fromEntries(pair) })),
    raw,
    settings,
    highest,
    lowest,
  };
}
