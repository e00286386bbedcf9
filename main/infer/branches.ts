// Many changed runs of a few texts, each starting where it first differs from its text's plain run.
import { sum } from '../common/lists';
import type { Pause } from '../compute/unit';
import { concatenate } from '../tensor/array';
import type { Step } from './attention';
import { baselinesOf, type Branch } from './baseline';
import { affineBefore, applyAffine, type Change, entryOf, firstChanged, placeChanges } from './interventions';
import { changesOf, type Reached, type Scored, valuesOf } from './loss';
import type { Variant } from './variant';

export interface BranchesRequest {
  /** Their own changes, which all their runs share, are only to the embedding. No term is a KL. */
  texts: readonly Scored[];
  runs: readonly { text: number; changes: readonly Change[] }[];
}

type Run = Branch & { layer: number; reached: Reached[] };

/** The sum of its text's terms in each run. */
export async function branches(variant: Variant, { texts, runs }: BranchesRequest, pause: Pause): Promise<number[]> {
  const { dimensions, resources } = variant;
  const { layers, hidden } = dimensions;
  const plain = texts.map((text) => ({ tokens: text.tokens, changes: changesOf(variant, text, {}) }));
  const all = runs.map(({ text, changes: given }): Run => {
    const { tokens, terms } = texts[text]!;
    const [changes, read] = [placeChanges(given, dimensions, tokens.length), terms.map(({ position }) => position)];
    const from = Math.min(firstChanged({ changes }), ...read);
    return {
      text,
      changes,
      from,
      tokens: tokens.slice(0, Math.max(...read) + 1),
      layer: variant.startFor(Math.min(layers, ...changes.map(entryOf))),
      reached: [],
    };
  });

  await baselinesOf(resources).use(variant, plain, (baseline) =>
    baseline.branch(
      all.toSorted((a, b) => a.layer - b.layer),
      pause,
      async (whole) => {
        // A run joins the step at its own layer, so that those of different layers share one pass over the weights.
        let [x, step]: [Float32Array, Step<Run>] = [new Float32Array(), { tokens: [], parts: [] }];
        let plan;
        for (let layer = whole.parts[0]!.sequence.layer; layer <= layers; layer++) {
          const joining = whole.parts.filter(({ sequence }) => sequence.layer === layer);
          if (joining.length > 0) {
            x = concatenate([x, await baseline.entering(layer, joining, pause)]);
            step = { tokens: whole.tokens.slice(0, x.length / hidden), parts: [...step.parts, ...joining] };
            plan = variant.planOf(step);
          }
          applyAffine(x, affineBefore(layer, step, plan!));
          await pause();
          if (layer < layers) x = (await variant.runLayer(layer, x, { step, plan: plan!, cache: baseline.cache })).y;
        }
        for (const { sequence, row, first } of step.parts)
          sequence.reached = texts[sequence.text]!.terms.map((term) => {
            const start = (row + term.position - first) * hidden;
            return { term, state: x.slice(start, start + hidden) };
          });
      },
    ),
  );
  const values = await valuesOf(
    variant,
    all.flatMap(({ reached }) => reached),
    pause,
  );
  let next = 0;
  return all.map(({ reached }) => sum(reached.map(({ term }) => (term.weight ?? 1) * values[next++]!)));
}
