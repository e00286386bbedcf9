// What the page is told of a model and of a patch.
import {
  headPartNames,
  headPartOf,
  neuronTensors,
  type Part,
  partNames,
  partOf,
} from '../../model/architectures/parts';
import { type Architecture, CAPTURE_KINDS } from '../../model/architectures/types';
import { takesSystem } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import { hasTokenRows } from '../../patch/describe';
import { type Patch, patchSize } from '../../patch/patch-file';
import { FUNCTIONS } from '../../script/functions';
import { Printer } from '../../script/print';
import { recipes } from '../../script/recipes/library';
import { regionShape } from '../../tensor/array';

/** The names that hold on every architecture, as they follow `layers[i].`, each with its shape and the tensor that holds it. */
function partsOf(architecture: Architecture, layer: number) {
  const entry = (name: string, { tensor, region, isTransposed }: Part) => ({
    name,
    shape: isTransposed ? regionShape(region).toReversed() : regionShape(region),
    stored: tensor.slice(architecture.layerPrefix(layer).length).replace(/\.weight$/, ''),
    isTransposed,
  });
  return [
    ...partNames(architecture, layer).map((name) => entry(name, partOf(architecture, layer, name))),
    ...headPartNames(architecture, layer).map((name) =>
      entry(`heads[0].${name}`, headPartOf(architecture, layer, 0, name)),
    ),
  ];
}

/** All that the page needs to name a model's parts. */
export function infoOf(model: OpenModel) {
  const { architecture, tensors } = model.checkpoint;
  const printer = new Printer(model);
  const layers = Array.from({ length: architecture.dimensions.layers }, (__, layer) => layer);
  return {
    ...model.identity,
    ...architecture.dimensions,
    /** Without its architecture, a model can't be exported, and no vector can be read as words. */
    hasArchitecture: model.checkpoint.obstacle === undefined,
    hasChat: model.tokenizer.chatTemplate !== undefined,
    takesSystem: takesSystem(model.tokenizer),
    captureKinds: CAPTURE_KINDS,
    transposed: architecture.transposed ?? false,
    neurons: layers.map((layer) => neuronTensors(architecture, layer)),
    parts: layers.map((layer) => partsOf(architecture, layer)),
    tensors: tensors.map((tensor) => ({
      ...tensor,
      code: printer.name(tensor),
      layer: layers.find((layer) => tensor.name.startsWith(architecture.layerPrefix(layer))),
      tokenRows: hasTokenRows(tensor, model),
    })),
    isCircuit: architecture.hasBareNames ?? false,
    functions: [...FUNCTIONS.values(), ...(architecture.hasBareNames ? [] : recipes().values())].map(
      ({ name, signature, summary, sandboxOnly }) => ({
        name,
        signature,
        summary,
        sandboxOnly,
      }),
    ),
  };
}

/** So many edited rows of a tensor are marked beside its picture. */
const MARKED_ROWS = 512;

export function summaryOf(patch: Patch) {
  const tensors = patch.changes.map(({ tensor, changed, rows }) => ({
    name: tensor.name,
    changed,
    rows: rows.length <= MARKED_ROWS ? rows.map(({ row }) => row) : [],
  }));
  return { sha256: patch.sha256, ...patchSize(patch), tensors, isOfCircuit: patch.metadata.model_id === 'circuit' };
}
