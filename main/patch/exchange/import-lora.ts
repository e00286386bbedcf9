import { join } from 'node:path';
import { UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { formatShape, quote } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { type NdArray, rowOf, sameShape, wholeRegion } from '../../tensor/array';
import { decode, isFloatType } from '../../tensor/dtype';
import { addScaled } from '../../tensor/low-rank';
import { parseSafetensors } from '../../tensor/safetensors';
import { type TensorInfo, Weights } from '../../tensor/weights';
import { MAX_PATCH_BYTES } from '../patch-file';
import { type AdapterConfig, readAdapterConfig, scaleOf } from './adapter-config';
import { type Imported, Importer } from './importer';
import { ADAPTER_WEIGHTS, layoutOf } from './lora';

/** What VeLoRA and MonteCLoRA save of their training. No forward pass outside it reads them. */
const TRAINING_STATE = /\.lora_(?:velora_embed|monteclora_sampler)\b/;

interface Module {
  name: string;
  A?: NdArray;
  B?: NdArray;
  /** PEFT saves an adapted embedding whole, beside its factors. */
  base?: NdArray;
}

async function readModules(folder: string): Promise<Module[]> {
  const path = join(folder, ADAPTER_WEIGHTS);
  const bytes = await readBytes(path, 'adapter', MAX_PATCH_BYTES);
  const modules = new Map<string, Module>();
  for (const [key, { dtype, shape, offset, length }] of parseSafetensors(bytes, path).tensors) {
    if (TRAINING_STATE.test(key)) continue;
    const [, name, factor] =
      /^(?:base_model\.model\.)?(.+?)\.(?:lora_(?:embedding_)?([AB])(?:\.default)?(?:\.weight)?|(?:base_layer\.)?weight)$/.exec(
        key,
      ) ?? [];
    if (!name || !isFloatType(dtype) || shape.length !== 2)
      throw new UserError(
        `${path} has ${quote(key, 120)}, ${dtype} ${formatShape(shape)}; expected only LoRA's matrices. Merge it with PEFT, and import that checkpoint.`,
      );
    const array = { shape, data: decode(bytes.subarray(offset, offset + length), dtype) };
    modules.set(name, { ...modules.get(name), name, [factor ?? 'base']: array });
  }
  if (modules.size === 0)
    throw new UserError(`${path} holds no tensor; expected LoRA's matrices. Save the adapter again.`);
  return [...modules.values()];
}

const columnsOf = ({ shape: [rows, width], data }: NdArray): Float32Array[] =>
  Array.from({ length: width! }, (_, j) => Float32Array.from({ length: rows! }, (__, i) => data[i * width! + j]!));

/** Adds a module's change to one row of its weight. */
function adderOf(
  checkpoint: Checkpoint,
  config: AdapterConfig,
  tensor: TensorInfo,
  { name, A, B, base }: Module,
): (row: number, values: Float32Array) => void {
  const { isTransposed } = layoutOf(checkpoint, `${name}.weight`);
  const [rank = 0, inputs = 0] = A?.shape ?? [];
  const product = isTransposed ? [inputs, B?.shape[0] ?? 0] : [B?.shape[0] ?? 0, inputs];
  if (
    ((A ?? B) && (B?.shape[1] !== rank || !sameShape(product, tensor.shape))) ||
    (base && !sameShape(base.shape, tensor.shape))
  )
    throw new UserError(
      `The adapter's ${name} makes a matrix of ${formatShape(base?.shape ?? product)}, and this model's is ${formatShape(tensor.shape)}. Name its base with --model.`,
    );
  const scale = A ? scaleOf(config, name, rank, tensor.aliases.length > 1) : 0;
  const [reads, writes] = [Array.from({ length: rank }, (_, k) => rowOf(A!, k)), B ? columnsOf(B) : []];
  const [left, right] = isTransposed ? [reads, writes] : [writes, reads];
  return (row, values) => {
    if (base) values.set(rowOf(base, row));
    const delta = new Float32Array(values.length);
    right.forEach((direction, k) => addScaled(delta, direction, scale * left[k]![row]!));
    addScaled(values, delta, 1);
  };
}

/** The weights with an adapter merged into them, rounded to their dtype. */
export async function importLora(
  checkpoint: Checkpoint,
  folder: string,
  { signal, onProgress }: Work = {},
): Promise<Imported> {
  const config = await readAdapterConfig(folder);
  const pristine = new Weights(checkpoint);
  const byTensor = new Map<TensorInfo, Module[]>();
  const importer = new Importer(checkpoint);
  for (const module of await readModules(folder)) {
    const tensor = pristine.tensor(`${module.name}.weight`);
    if (tensor.writable) byTensor.set(tensor, [...(byTensor.get(tensor) ?? []), module]);
    else importer.leaveOut(tensor);
  }
  importer.checkSize([...byTensor.keys()].filter((tensor) => tensor.aliases.length === 1));
  const breathe = pacer(signal);
  for (const [done, [tensor, all]] of [...byTensor].entries()) {
    onProgress?.({ label: 'Merging the adapter', done, total: byTensor.size });
    const adapted = all.filter(({ A, B }) => A ?? B);
    const [add, ...others] = (adapted.length > 0 ? adapted : all).map((module) =>
      adderOf(checkpoint, config, tensor, module),
    );
    if (tensor.aliases.length > 1 && adapted.length === 1)
      importer.warnings.push(
        `The adapter changes only ${adapted[0]!.name}. This model ties ${tensor.aliases.join(' to ')}, so the patch changes both, as merging it would.`,
      );
    let first = 0;
    for (const before of pristine.blocks(tensor, wholeRegion(tensor.shape))) {
      const width = tensor.shape[1]!;
      const [wanted, ...theirs] = [add!, ...others].map((adder) => {
        const values = before.slice();
        for (let i = 0; i * width < values.length; i++) adder(first + i, values.subarray(i * width, (i + 1) * width));
        return values;
      });
      if (
        theirs.some((values) => values.some((value, i) => Math.abs(value - wanted![i]!) > 1e-5 * (1 + Math.abs(value))))
      )
        throw new UserError(
          `The adapter changes ${tensor.aliases.join(' and ')} differently, and this model ties them. Train it with ensure_weight_tying.`,
        );
      importer.take(tensor, first, before, wanted!);
      first += before.length / width;
      await breathe();
    }
  }
  return importer.result;
}
