import { rowOf } from '../tensor/array';
import { argmax } from '../tensor/summary';
import type { Inference, InferenceWork } from './inference';
import type { PatchBytes } from './patch-file';

function logTotal(logits: Float32Array): number {
  const largest = logits[argmax(logits)]!;
  let total = 0;
  for (let i = 0; i < logits.length; i++) total += Math.exp(logits[i]! - largest);
  return largest + Math.log(total);
}

/** KL(p ‖ q) in nats, from logits. */
function divergence(p: Float32Array, q: Float32Array): number {
  const [logP, logQ] = [logTotal(p), logTotal(q)];
  let sum = 0;
  for (let i = 0; i < p.length; i++) sum += Math.exp(p[i]! - logP) * (p[i]! - logP - (q[i]! - logQ));
  return Math.max(0, sum);
}

/** How far a patch moves the next-token distribution: the mean of KL(base ‖ patched) over every token of the texts. */
export async function driftOf(
  inference: Inference,
  patch: PatchBytes,
  texts: readonly (readonly number[])[],
  work: InferenceWork = {},
): Promise<number> {
  let total = 0;
  for (const tokens of texts) {
    const request = {
      sequences: [{ tokens, positions: tokens.map((_, i) => i) }],
      layers: [],
      kinds: [],
      logits: true,
    };
    const [base] = await inference.capture(null, request, work);
    const [patched] = await inference.capture(patch, request, work);
    for (let i = 0; i < tokens.length; i++) total += divergence(rowOf(base!.logits!, i), rowOf(patched!.logits!, i));
  }
  return total / texts.reduce((count, { length }) => count + length, 0);
}
