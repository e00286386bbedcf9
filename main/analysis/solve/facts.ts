// Many facts at once, spread over several MLPs (MEMIT, Meng et al. 2023).
import { UserError } from '../../common/errors';
import { formatCount } from '../../common/text';
import { hasPart, partOf } from '../../model/architectures/parts';
import type { OpenModel } from '../../model/open';
import { wholeRegion } from '../../tensor/array';
import { normOf } from '../../tensor/summary';
import { within } from '../trace/pairs';
import { corpusFor } from './corpus';
import {
  bySubject,
  checkFact,
  earlierSpots,
  type Fact,
  factLayer,
  type FactOptions,
  firmnessOf,
  keySpots,
  solveFact,
} from './fact';
import { meanRow, outputsFor, rowsOf, type Spot, spotsIn, stacked, statesAt } from './keys';
import { type Edit, factorsOf, kept, type Solver } from './solver';

export const MAX_FACTS = 2000;

const LAYERS = 3;
/** How much of each key's value a layer gives up, so as to change other text less. Later layers make up for it. */
const RIDGE = 0.1;
const KEYS_A_CALL = 24;
/** The readers ignore what comes before the subject in so many of the prompts. */
const SPARED_PROMPTS = 200;

function factLayers(model: OpenModel): number[] {
  const last = factLayer(model);
  return Array.from({ length: Math.min(LAYERS, last + 1) }, (_, i) => last - i).toReversed();
}

/** For each key, the mean of a state over its tokens. */
async function meansAt(
  solver: Solver,
  kind: 'mlp_hidden' | 'residual',
  keys: readonly Spot[][],
  layer: number,
  edits: readonly Edit[],
): Promise<Float32Array[]> {
  const [means, factors] = [[] as Float32Array[], edits.map((edit) => factorsOf(solver.model, edit))];
  for (let first = 0; first < keys.length; first += KEYS_A_CALL) {
    const some = keys.slice(first, first + KEYS_A_CALL);
    const states = [...(await statesAt(solver, kind, some.flat(), [layer], factors))[0]!];
    means.push(...some.map(({ length }) => meanRow(states.splice(0, length))));
  }
  return means;
}

/** What a gain of the residual within one layer has been multiplied by when the last one ends. */
function carried({ model, patch: { weights } }: Solver, layer: number, last: number): number {
  const { layerFactor, layerPrefix } = model.checkpoint.architecture;
  let product = 1;
  for (let at = layer; layerFactor && at <= last; at++)
    product *= weights.read(weights.tensor(layerPrefix(at) + layerFactor), [[0, 1]])[0]!;
  return product;
}

/** Where a norm or a factor follows the MLP, what the MLP must add for the residual to gain about so much. */
function beforeNorm(solver: Solver, layer: number, keys: Float32Array[], gains: Float32Array[]): Float32Array[] {
  const [{ architecture }, { weights }] = [solver.model.checkpoint, solver.patch];
  if (!hasPart(architecture, layer, 'mlp.out_norm'))
    return gains.map((gain) => gain.map((value) => value / (architecture.branchScale ?? 1)));
  const norm = weights.tensor(partOf(architecture, layer, 'mlp.out_norm').tensor);
  const gain = weights.read(norm, wholeRegion(norm.shape)).map((weight) => weight + (architecture.gainOffset ?? 0));
  // A gain near 0 passes nothing, however much it is given.
  const floor = (0.01 * normOf(gain) ** 2) / gain.length;
  return outputsFor(solver, layer, keys).map((output, i) => {
    const scale = normOf(output) / Math.sqrt(output.length);
    return gains[i]!.map((value, j) => (scale * value * gain[j]!) / (gain[j]! ** 2 + floor));
  });
}

/** Each subject's result is kept as it is found, so work that was stopped resumes. */
export function solveFacts(
  solver: Solver,
  facts: readonly (Fact & { place?: string })[],
  options: Pick<FactOptions, 'corpus' | 'earlier'> & { layers?: readonly number[] } = {},
): Promise<Edit[]> {
  const { model, patch } = solver;
  const { hidden, byLayer } = model.checkpoint.architecture.dimensions;
  const { earlier = [] } = options;
  const layers = [...new Set(options.layers ?? factLayers(model))].toSorted((a, b) => a - b);
  if (facts.length === 0 || facts.length > MAX_FACTS)
    throw new UserError(
      `There are ${formatCount(facts.length)} facts; expected 1 to ${formatCount(MAX_FACTS)} in one call.`,
    );
  for (const fact of facts) within(fact, () => checkFact(model, fact));
  const plain = facts.map(({ prompt, subject, to }) => ({ prompt, subject, to }));

  return kept(solver, ['facts', patch.sha256, plain, layers, earlier, options.corpus], async () => {
    const [corpus, last] = [await corpusFor(solver, layers, options.corpus), layers.at(-1)!];
    const { edited, untouched } = bySubject(plain, earlier);
    // What each subject's residual should be after the last layer: what an edit for it alone would make it.
    const targets: Float32Array[] = [];
    for (const [done, group] of edited.entries()) {
      solver.onProgress?.({ label: 'Solving', done, total: edited.length, unit: 'items' });
      const find = async (): Promise<Float32Array[]> => {
        const alone = { layer: last, corpus: options.corpus, earlier: group.slice(1).toReversed() };
        const { edits } = await solveFact({ ...solver, onStep: undefined, onProgress: undefined }, group[0]!, alone);
        return meansAt(solver, 'residual', keySpots(model, group), last, edits);
      };
      targets.push(...(await kept(solver, ['target', patch.sha256, group, last, options.corpus], find)));
    }

    const spots = edited.flatMap((group) => keySpots(model, group));
    const prompts = spots.slice(0, SPARED_PROMPTS).map(([first]) => first!.tokens.slice(0, first!.positions[0]));
    const [others, firm] = [spotsIn(prompts), earlierSpots(model, untouched)];
    const firmness = firmnessOf(others, firm);
    const edits: Edit[] = [];
    for (const [done, layer] of layers.entries()) {
      solver.onProgress?.({ label: 'Spreading the facts over the layers', done, total: layers.length, unit: 'items' });
      const { intermediate } = byLayer[layer]!;
      const keys = await meansAt(solver, 'mlp_hidden', spots, layer, edits);
      const reached = await meansAt(solver, 'residual', spots, last, edits);
      const divisor = (layers.length - done) * carried(solver, layer, last);
      const shares = targets.map((target, i) => target.map((value, j) => (value - reached[i]![j]!) / divisor));
      const [spared] = await statesAt(
        solver,
        'mlp_hidden',
        [...others, ...firm],
        [layer],
        edits.map((edit) => factorsOf(model, edit)),
      );
      const request = {
        corpus,
        layer,
        keys: stacked(keys, intermediate),
        spared: { keys: stacked(spared!.flatMap(rowsOf), intermediate), firmness },
        ridge: RIDGE,
      };
      const { readers } = await solver.ask('readers', request, true);
      edits.push({ layer, readers, values: stacked(beforeNorm(solver, layer, keys, shares), hidden) });
    }
    return edits;
  });
}
