// Seeded sampling with a temperature and top-p, and with the checkpoint's own top-k and min-p.
import { Random } from '../common/random';
import { argmax, topIndices } from '../tensor/summary';
import { discard } from '../compute/discard';
import type { Rules } from '../model/generation-config';
import { applyRules, type ContextOf } from './logit-rules';
import type { Pause } from '../compute/unit';
import type { Variant } from './variant';

/** Bounds the logits held at once. */
const MAX_LOGITS = 1 << 22;

export interface Sampling {
  /** Above 0. */
  temperature: number;
  /** The likeliest tokens are kept until they hold this share of the probability, after the temperature. */
  topP: number;
  /** In place of the checkpoint's own. */
  topK?: number;
}

/** MurmurHash3's finaliser. */
function mix(x: number): number {
  x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return (x ^ (x >>> 16)) >>> 0;
}

/** The least logit in the nucleus. */
function floorOf(logits: Float32Array, { temperature, topP }: Sampling): number {
  if (topP >= 1) return -Infinity;
  let [top, total] = [-Infinity, 0];
  for (let id = 0; id < logits.length; id++) if (logits[id]! > top) top = logits[id]!;
  for (let id = 0; id < logits.length; id++) total += Math.exp((logits[id]! - top) / temperature);
  // All the tokens below this hold less than 1 − topP together, and need no sorting.
  const least = Math.min(top, top + temperature * Math.log(((1 - topP) * total) / logits.length));
  const likely = logits.filter((logit) => logit >= least).sort();
  let [at, held] = [likely.length, 0];
  do held += Math.exp((likely[--at]! - top) / temperature);
  while (at > 0 && held < topP * total);
  return likely[at]!;
}

/**
 * One token, by the Gumbel-max rule. A token's noise depends only on `key` and its id, so two models that are given one
 * key draw the same token unless their probabilities differ enough. That is what makes base and patched replies a pair.
 */
export function draw(logits: Float32Array, sampling: Sampling, key: string, rules: Rules = {}): number {
  const random = new Random(key);
  const [a, b] = [random.next() * 2 ** 32, random.next() * 2 ** 32];
  const [top_k, min_p] = [sampling.topK ?? rules.top_k ?? 0, rules.min_p ?? 0];
  // In transformers' order: the nucleus is of what top-k leaves.
  const ranked = top_k > 0 ? logits[topIndices(logits, top_k).at(-1)!]! : -Infinity;
  const floor = Math.max(
    ranked,
    floorOf(top_k > 0 ? logits.filter((logit) => logit >= ranked) : logits, sampling),
    min_p > 0 ? logits[argmax(logits)]! + sampling.temperature * Math.log(min_p) : -Infinity,
  );
  let [best, chosen] = [-Infinity, 0];
  for (let id = 0; id < logits.length; id++) {
    if (logits[id]! < floor) continue;
    const [scaled, bits] = [logits[id]! / sampling.temperature, mix(mix(id ^ a) ^ b)];
    // The leading zeros bound the noise, which spares nearly every token its logarithms.
    if (scaled + (Math.clz32(bits) + 1) * Math.LN2 < best) continue;
    const value = scaled - Math.log(-Math.log1p(-(bits + 0.5) / 2 ** 32));
    if (value > best) [best, chosen] = [value, id];
  }
  return chosen;
}

/** The next token at each position, from its last residual. */
export async function sample(
  { head, dimensions: { hidden, vocab }, checkpoint }: Variant,
  residuals: Float32Array,
  sampling: Sampling,
  { contextOf, keyOf }: { contextOf: ContextOf; keyOf(position: number): string },
  pause: Pause,
): Promise<number[]> {
  const [{ generation }, most] = [checkpoint, Math.ceil(MAX_LOGITS / vocab)];
  const tokens: number[] = [];
  for (let first = 0; first * hidden < residuals.length; first += most) {
    const { data } = await head.logits(residuals.subarray(first * hidden, (first + most) * hidden), pause);
    for (let i = 0; i * vocab < data.length; i++) {
      const logits = data.subarray(i * vocab, (i + 1) * vocab);
      applyRules(generation, () => contextOf(first + i), logits);
      tokens.push(draw(logits, sampling, keyOf(first + i), generation.rules));
    }
    discard(data);
  }
  return tokens;
}
