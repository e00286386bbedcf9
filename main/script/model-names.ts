// The names by which a script reaches the model's tensors.
import { regionShape, wholeRegion } from '../tensor/array';
import type { TensorInfo } from '../tensor/weights';
import type { Context } from './context';
import { viewOfRegion } from './layout';
import type { TensorValue, Value } from './values';

export const viewOf = (tensor: TensorInfo, region = wholeRegion(tensor.shape)): TensorValue => ({
  kind: 'tensor',
  tensor,
  view: viewOfRegion(tensor.shape, region),
  shape: regionShape(region),
});

const partsList = (items: Value[]): Value => ({ kind: 'list', items, isOfModel: true });

export const HEAD_PARTS = ['q_proj', 'k_proj', 'v_proj', 'o_proj'];

/** A head owns rows of q, k and v, and columns of o. Heads in one group share their k and v. */
export function headPart(prefix: string, head: number, name: string, { catalogue, target }: Context): TensorValue {
  const { dimensions, transposed } = target.model.checkpoint.architecture;
  const { heads, kvHeads, headDim } = dimensions;
  if (transposed) {
    // GPT-2 has q, k and v side by side in the columns of one matrix.
    const fused = catalogue.tensor(`${prefix}attn.${name === 'o_proj' ? 'c_proj' : 'c_attn'}.weight`);
    const first = ((HEAD_PARTS.indexOf(name) % 3) * heads + head) * headDim;
    return viewOf(fused, wholeRegion(fused.shape).with(name === 'o_proj' ? 0 : 1, [first, first + headDim]));
  }
  const tensor = catalogue.tensor(`${prefix}self_attn.${name}.weight`);
  const index = name === 'k_proj' || name === 'v_proj' ? Math.floor(head / (heads / kvHeads)) : head;
  return viewOf(
    tensor,
    wholeRegion(tensor.shape).with(name === 'o_proj' ? 1 : 0, [index * headDim, (index + 1) * headDim]),
  );
}

export function moduleMembers(prefix: string, { catalogue }: Context): string[] {
  const names = catalogue.source.tensors.flatMap(({ aliases }) => aliases).filter((name) => name.startsWith(prefix));
  const members = new Set(names.map((name) => name.slice(prefix.length).split('.')[0]!));
  return members.has('self_attn') || members.has('attn') ? [...members, 'heads'] : [...members];
}

export function moduleMember(prefix: string, name: string, context: Context): Value {
  const tensor = context.catalogue.find(`${prefix}${name}.weight`);
  if (tensor) return viewOf(tensor);
  if (name === 'heads') {
    const { heads } = context.target.model.checkpoint.architecture.dimensions;
    return partsList(Array.from({ length: heads }, (_, head) => ({ kind: 'head', prefix, head })));
  }
  const members = moduleMembers(`${prefix}${name}.`, context);
  if (members[0] !== '0') return { kind: 'module', prefix: `${prefix}${name}.` };
  return partsList(members.map((index) => ({ kind: 'module', prefix: `${prefix}${name}.${index}.` })));
}

/** The names that every script starts with. */
export function modelNames({ target, catalogue }: Context): Map<string, Value> {
  const { architecture } = target.model.checkpoint;
  const { layers } = architecture.dimensions;
  return new Map<string, Value>([
    ...Object.entries({
      embed: architecture.embedding,
      unembed: architecture.output,
      final_norm: architecture.finalGain,
    })
      // A checkpoint that is only browsed may lack them.
      .filter(([, name]) => name !== '')
      .map(([short, name]): [string, Value] => [short, viewOf(catalogue.tensor(name))]),
    [
      'layers',
      partsList(
        Array.from({ length: layers }, (_, layer) => ({ kind: 'module', prefix: architecture.layerPrefix(layer) })),
      ),
    ],
    ...(architecture.hasBareNames ? catalogue.source.tensors : []).map((tensor): [string, Value] => [
      tensor.name,
      viewOf(tensor),
    ]),
    ['W', { kind: 'module', prefix: '' }],
  ]);
}
