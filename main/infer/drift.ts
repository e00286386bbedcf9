import { rowOf } from '../tensor/array';
import { argmax } from '../tensor/summary';
import type { Model } from './model';
import { lastResiduals } from './pristine/states';
import type { Traces } from './pristine/traces';
import type { Pause } from '../compute/unit';
import type { Variant } from './variant';

/** KL(p ‖ q) in nats, from logits. */
function divergence(p: Float32Array, q: Float32Array): number {
  const [topP, topQ] = [p[argmax(p)]!, q[argmax(q)]!];
  let [totalP, totalQ, sum] = [0, 0, 0];
  for (let i = 0; i < p.length; i++) {
    const [logP, logQ] = [p[i]! - topP, q[i]! - topQ];
    const weight = Math.exp(logP);
    totalP += weight;
    totalQ += logQ === logP ? weight : Math.exp(logQ);
    sum += weight * (logP - logQ);
  }
  return Math.max(0, sum / totalP + Math.log(totalQ / totalP));
}

/** How far a variant moves the next-token distribution: the mean of KL(base ‖ variant) over every token of the texts. */
export async function driftOf(
  model: Model,
  variant: Variant,
  texts: readonly number[][],
  pause: Pause,
  traces?: Traces,
): Promise<number> {
  const read = async (reader: Variant, some: readonly number[][]): Promise<Map<number[], Float32Array>> => {
    for (const tokens of some) reader.checkInput(tokens);
    const states = await model.use(reader, () =>
      lastResiduals(
        reader,
        some.map((tokens) => ({ tokens, ownFrom: 0 })),
        pause,
      ),
    );
    return new Map(some.map((tokens, i) => [tokens, states[i]!]));
  };
  const editsLayers = variant.firstEditedLayer < variant.dimensions.layers;
  const edited = await read(
    variant,
    texts.filter((tokens) => editsLayers || variant.pristineInputs(tokens) < tokens.length),
  );
  const stored = await Promise.all(texts.map((tokens) => traces?.get(tokens, 0)));
  const fresh = await read(
    model.base,
    texts.filter((_, i) => !stored[i]),
  );
  for (const [tokens, states] of fresh)
    await traces?.set(tokens, 0, { answer: [], states, ids: new Int32Array(), values: new Float32Array() });

  let total = 0;
  for (const [i, tokens] of texts.entries()) {
    const states = stored[i]?.states ?? fresh.get(tokens)!;
    const before = await model.use(model.base, ({ head }) => head.logits(states, pause));
    const own = edited.get(tokens);
    const after = await model.use(variant, ({ head }) => head.logits(own ?? states, pause, own ? undefined : before));
    for (let row = 0; row < tokens.length; row++) total += divergence(rowOf(before, row), rowOf(after, row));
  }
  return total / texts.reduce((count, { length }) => count + length, 0);
}
