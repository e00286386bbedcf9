// How much a patch changes each module of each layer, and in how many directions.
import type { Heatmap } from '../common/figures';
import { pacer, type Work } from '../common/work';
import type { OpenModel } from '../model/open';
import { wholeRegion } from '../tensor/array';
import { stableRank } from '../tensor/stable-rank';
import { type TensorInfo, Weights } from '../tensor/weights';
import { deltaRows } from './changes';
import { partNamingOf } from './naming';
import type { Patch } from './patch-file';

export interface ModuleChange {
  tensor: string;
  /** Null outside the layers. */
  layer: number | null;
  /** As a script names it, after `layers[i].` if it has a layer. */
  module: string;
  /** The change's L2 norm over the pristine tensor's. Null if that is 0. */
  relative_norm: number | null;
  /** The change's stable rank. Null for a vector. */
  effective_rank: number | null;
}

/** Of the finite values. */
function normOfTensor(weights: Weights, tensor: TensorInfo): number {
  let sum = 0;
  for (const block of weights.blocks(tensor, wholeRegion(tensor.shape)))
    for (let i = 0; i < block.length; i++) if (Number.isFinite(block[i])) sum += block[i]! * block[i]!;
  return Math.sqrt(sum);
}

/** One for each of the patch's changes, in their order. */
export async function moduleChanges(
  { weights, changes }: Patch,
  model: OpenModel,
  { signal, onProgress }: Work = {},
): Promise<ModuleChange[]> {
  const [naming, pristine, breathe] = [partNamingOf(model), new Weights(weights.source), pacer(signal)];
  const modules: ModuleChange[] = [];
  for (const change of changes) {
    onProgress?.({ label: 'Measuring the change', done: modules.length, total: changes.length });
    await breathe();
    const { tensor, l2 } = change;
    const { short } = naming.tensor(tensor.name);
    const [, layer, module = short] = /^layers\[(\d+)\]\.(.+)$/.exec(short) ?? [];
    const [norm, hasRank] = [normOfTensor(pristine, tensor), tensor.shape.length > 1 && Number.isFinite(l2)];
    modules.push({
      tensor: tensor.name,
      layer: layer === undefined ? null : Number(layer),
      module,
      relative_norm: Number.isFinite(l2 / norm) ? l2 / norm : null,
      effective_rank: hasRank ? await stableRank(deltaRows(weights, change), breathe) : null,
    });
  }
  return modules;
}

const MEASURES = {
  norm: {
    title: 'Relative norm of the change, in %',
    of: ({ relative_norm: share }: ModuleChange) => share && 100 * share,
  },
  rank: { title: 'Effective rank of the change', of: ({ effective_rank: rank }: ModuleChange) => rank },
};

/** The changed layers down and the changed modules across, with the tensor behind each cell. `others` are in no layer. */
export function overviewOf(modules: readonly ModuleChange[]) {
  const inLayers = modules.filter(({ layer }) => layer !== null);
  const layers = [...new Set(inLayers.map(({ layer }) => layer!))].toSorted((a, b) => a - b);
  const gridOf = ({ title, of }: (typeof MEASURES)['rank']) => {
    const known = inLayers.filter((one) => of(one) !== null);
    const names = [...new Set(known.map(({ module }) => module))];
    const cells = layers.map((layer) =>
      names.map((name) => known.find((one) => one.layer === layer && one.module === name)),
    );
    const heatmap: Heatmap = {
      title,
      rows: { name: 'layer', labels: layers.map(String) },
      columns: { name: 'module', labels: names },
      values: cells.map((row) => row.map((cell) => (cell ? of(cell) : null))),
    };
    return { heatmap, tensors: cells.map((row) => row.map((cell) => cell?.tensor ?? null)) };
  };
  return {
    norm: gridOf(MEASURES.norm),
    rank: gridOf(MEASURES.rank),
    others: modules.filter(({ layer }) => layer === null),
  };
}
