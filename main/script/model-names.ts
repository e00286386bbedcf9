// The names by which a script reaches the model's tensors: the checkpoint's own, and those that hold on every architecture.
import { biasName, headPartNames, headPartOf, type Part, partNames, partOf } from '../model/architectures/parts';
import { type Region, regionShape, wholeRegion } from '../tensor/array';
import type { TensorInfo } from '../tensor/weights';
import type { Context } from './context';
import { permuted, shapeOf, steps, viewOfRegion } from './layout';
import { boxAround } from './pieces';
import { is, type TensorValue, type Value } from './values';

export const viewOf = (tensor: TensorInfo, region = wholeRegion(tensor.shape)): TensorValue => ({
  kind: 'tensor',
  tensor,
  view: viewOfRegion(tensor.shape, region),
  shape: regionShape(region),
});

/** As [out, in]. */
function viewOfPart({ tensor, region, isTransposed }: Part, { catalogue }: Context): TensorValue {
  const stored = viewOf(catalogue.tensor(tensor), region);
  const view = isTransposed ? permuted(stored.view) : stored.view;
  return { ...stored, view, shape: shapeOf(view) };
}

const partsList = (items: Value[]): Value => ({ kind: 'list', items, isOfModel: true });

/** What may follow a dot, and how to get each. */
type Members = Map<string, () => Value>;

function headMembers(layer: number, head: number, context: Context): Members {
  const { architecture } = context.target.model.checkpoint;
  const members: Members = new Map();
  for (const name of headPartNames(architecture, layer)) {
    const part = headPartOf(architecture, layer, head, name);
    members.set(name, () => viewOfPart(part, context));
    // `q_proj` and its likes are the same weights as the checkpoint stores them.
    members.set(`${name[0]}_proj`, () => viewOf(context.catalogue.tensor(part.tensor), part.region));
  }
  return members;
}

function storedMembers(prefix: string, { catalogue }: Context): string[] {
  const names = catalogue.source.tensors.flatMap(({ aliases }) => aliases).filter((name) => name.startsWith(prefix));
  return [...new Set(names.map((name) => name.slice(prefix.length).split('.')[0]!))];
}

function storedMember(path: string, context: Context): Value {
  const tensor = context.catalogue.find(`${path}.weight`) ?? context.catalogue.find(path);
  if (tensor) return viewOf(tensor);
  const members = storedMembers(`${path}.`, context);
  if (members[0] !== '0') return { kind: 'module', prefix: `${path}.` };
  return partsList(members.map((index) => ({ kind: 'module', prefix: `${path}.${index}.` })));
}

function moduleMembers(prefix: string, context: Context): Members {
  const { architecture } = context.target.model.checkpoint;
  const { layers, byLayer } = architecture.dimensions;
  const members: Members = new Map();
  const layer = steps(layers).find((one) => prefix.startsWith(architecture.layerPrefix(one)));
  if (layer !== undefined) {
    const within = prefix.slice(architecture.layerPrefix(layer).length);
    for (const part of partNames(architecture, layer).filter((name) => name.startsWith(within))) {
      const [name, deeper] = part.slice(within.length).split('.') as [string, string?];
      members.set(name, () =>
        deeper
          ? { kind: 'module', prefix: `${prefix}${name}.` }
          : viewOfPart(partOf(architecture, layer, part), context),
      );
    }
    const { heads } = byLayer[layer]!;
    if (within === '' && heads > 0)
      members.set('heads', () => partsList(steps(heads).map((head) => ({ kind: 'head', layer, head }))));
  }
  for (const name of storedMembers(prefix, context)) members.set(name, () => storedMember(prefix + name, context));
  return members;
}

/** Some of a matrix's outputs have their share of its bias. Some of its inputs, such as a head's `out`, have none. */
function tensorMembers(object: TensorValue, { catalogue, target }: Context): Members {
  const { transposed, embedding, positions } = target.model.checkpoint.architecture;
  const { tensor, view } = object;
  const members: Members = new Map([['weight', () => object]]);
  if (positions && tensor.name === embedding) members.set('positions', () => viewOf(catalogue.tensor(positions)));
  const bias = catalogue.find(biasName(tensor.name));
  if (!bias) return members;
  const region = boxAround(tensor, view).selection as Region;
  const cut = regionShape(region).findIndex((length, axis) => length < tensor.shape[axis]!);
  if (cut < 0) members.set('bias', () => viewOf(bias));
  else if (cut === (transposed ? 1 : 0)) members.set('bias', () => viewOf(bias, [region[cut]!]));
  return members;
}

/** Undefined for a value that is no part of the model. */
export function modelMembers(object: Value, context: Context): Members | undefined {
  if (is(object, 'module')) return moduleMembers(object.prefix, context);
  if (is(object, 'head')) return headMembers(object.layer, object.head, context);
  return is(object, 'tensor') && !object.isSlice ? tensorMembers(object, context) : undefined;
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
