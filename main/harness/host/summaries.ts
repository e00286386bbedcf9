// What the page is told of a model and of a patch.
import { CAPTURE_KINDS } from '../../model/architectures/types';
import type { OpenModel } from '../../model/open';
import { hasTokenRows } from '../../patch/describe';
import { type Patch, patchSize } from '../../patch/patch-file';
import { FUNCTIONS } from '../../script/functions';
import { Printer } from '../../script/print';
import { recipes } from '../../script/recipes/library';

/** All that the page needs to name a model's parts. */
export function infoOf(model: OpenModel) {
  const { architecture, tensors } = model.checkpoint;
  const printer = new Printer(model);
  const layers = Array.from({ length: architecture.dimensions.layers }, (__, layer) => layer);
  return {
    ...model.identity,
    ...architecture.dimensions,
    hasChat: model.tokenizer.chatTemplate !== undefined,
    captureKinds: CAPTURE_KINDS,
    transposed: architecture.transposed ?? false,
    neurons: layers.map((layer) => architecture.neurons(layer)),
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
