// The statements that scale one component of a model, for views that offer to edit what they show.
import { UserError } from '../common/errors';
import { biasName, hasPart, headPartOf, narrowed, partOf } from '../model/architectures/parts';
import type { OpenModel } from '../model/open';
import type { Region } from '../tensor/array';

export interface Component {
  kind: 'attention' | 'mlp' | 'head' | 'neuron';
  layer: number;
  /** Which head or neuron. */
  index?: number;
}

function checked(what: string, index: number | undefined, count: number): number {
  if (index !== undefined && Number.isInteger(index) && index >= 0 && index < count) return index;
  throw new UserError(`The ${what} is ${index ?? 'missing'}; expected 0 to ${count - 1}.`);
}

/**
 * `statement` multiplies what the component adds to the residual by `factor`, and has a second line if there is a bias.
 * Where a norm follows attention and the MLP, as in Gemma, a head or a neuron is scaled before that norm.
 * `region` is where the component's output weights lie in `tensor`, as that is stored.
 */
export function componentEdit(
  model: OpenModel,
  { kind, layer, index }: Component,
  factor: number,
): { statement: string; tensor: string; region: Region } {
  const { architecture, obstacle } = model.checkpoint;
  if (obstacle) throw new UserError(obstacle);
  if (!Number.isFinite(factor)) throw new UserError(`The factor is ${factor}; expected a finite number.`);
  const { dimensions, shapes, gainOffset = 0 } = architecture;
  const block = `layers[${checked('layer', layer, dimensions.layers)}]`;
  const scaling = (weights: string): string => (factor === 0 ? `${weights} = 0` : `${weights} *= ${factor}`);

  if (kind === 'head') {
    const { tensor, region } = headPartOf(
      architecture,
      layer,
      checked(kind, index, dimensions.byLayer[layer]!.heads),
      'out',
    );
    return { statement: scaling(`${block}.heads[${index}].out`), tensor, region };
  }
  if (kind === 'neuron') {
    const neuron = checked(kind, index, dimensions.byLayer[layer]!.intermediate);
    const { tensor, region } = narrowed(partOf(architecture, layer, 'mlp.out'), 'inputs', neuron, 1);
    return { statement: scaling(`${block}.mlp.out[:, ${index}]`), tensor, region };
  }
  const { tensor, region } = partOf(architecture, layer, `${kind}.out`);
  const [out, norm] = [`${block}.${kind}.out`, `${block}.${kind}.out_norm`];
  if (hasPart(architecture, layer, `${kind}.out_norm`)) {
    // The norm would undo any scaling of the matrix.
    const weight = factor === 0 ? 0 - gainOffset : `${factor} * gain(${norm}) - ${gainOffset}`;
    return { statement: `${norm} = ${weight}`, tensor, region };
  }
  const writers = shapes.has(biasName(tensor)) ? [out, `${out}.bias`] : [out];
  return { statement: writers.map(scaling).join('\n'), tensor, region };
}
