import { join } from 'node:path';
import { UserError } from '../../common/errors';
import { writeAtomic, writeJson } from '../../common/files';
import { formatNumber } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { bytesOf } from '../../tensor/dtype';
import { factorise, type Factors, residualOf } from '../../tensor/low-rank';
import { serializeSafetensors, type TensorToStore } from '../../tensor/safetensors';
import { deltaRows, type TensorChange } from '../changes';
import { checkOutside, writeFolder } from '../output-path';
import { type Patch, patchSize } from '../patch-file';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, KEY_PREFIX, layoutOf } from './lora';

const DEFAULT_RANK = 32;
/** Of a tensor's change, by L2 norm. It leaves room for the noise that rounding to BF16 adds to a low-rank edit. */
const MAX_LOSS = 0.1;

/** The same export would be made if its rank were named. */
export class LossyAdapter extends UserError {
  readonly rank = DEFAULT_RANK;

  constructor(readonly loss: string) {
    super(`${loss} Export a checkpoint, which is exact, or name a rank with --rank to accept what that loses.`);
  }
}

/** PEFT's A [rank, in] and B [out, rank] for one module. Spare ranks are zero. */
function pairOf(
  checkpoint: Checkpoint,
  name: string,
  { tensor, rows }: TensorChange,
  { left, right }: Factors,
  rank: number,
): TensorToStore[] {
  const { isTransposed, keys } = layoutOf(checkpoint, name);
  const [height, width] = tensor.shape as [number, number];
  const tall = left.map((values) => {
    const whole = new Float32Array(height);
    rows.forEach(({ row }, i) => (whole[row] = values[i]!));
    return whole;
  });
  const [reads, writes, inputs, outputs] = isTransposed ? [tall, right, height, width] : [right, tall, width, height];
  const [a, b] = [new Float32Array(rank * inputs), new Float32Array(outputs * rank)];
  reads.forEach((values, k) => a.set(values, k * inputs));
  writes.forEach((values, k) => values.forEach((value, i) => (b[i * rank + k] = value)));
  const stem = KEY_PREFIX + name.replace(/weight$/, '');
  return [
    { name: stem + keys[0], dtype: 'F32', shape: [rank, inputs], bytes: bytesOf(a) },
    { name: stem + keys[1], dtype: 'F32', shape: [outputs, rank], bytes: bytesOf(b) },
  ];
}

interface Loss {
  name: string;
  /** 0 for a norm or a bias. */
  rank: number;
  l2: number;
  missed_l2: number;
}

/** Each tensor is judged by itself, since a small change to a norm can matter more than a large one to a neuron. */
function refuseLoss(tensors: readonly Loss[], out: string): void {
  const worst = tensors.reduce((a, b) => (b.missed_l2 * a.l2 > a.missed_l2 * b.l2 ? b : a));
  const share = worst.missed_l2 / worst.l2;
  if (!(share > MAX_LOSS)) return;
  const cause =
    worst.rank === 0 ? "LoRA can't hold a norm or a bias, so an adapter" : `An adapter of rank ${DEFAULT_RANK}`;
  throw new LossyAdapter(
    `${cause} would miss ${formatNumber(100 * share, 3)}% of the change to ${worst.name}; expected at most ${100 * MAX_LOSS}%. Nothing was written to ${out}.`,
  );
}

/** A PEFT adapter for the patch's change, and how far it is from that change. Only a rank that was asked for may lose much. */
export async function exportLora(
  checkpoint: Checkpoint,
  patch: Patch,
  out: string,
  askedRank: number | undefined,
  { signal, onProgress }: Work = {},
) {
  const matrices = patch.changes.filter(({ tensor }) => tensor.shape.length === 2);
  if (matrices.length === 0)
    throw new UserError(
      'This patch changes no matrix, and a LoRA adapter can hold nothing else. Export it as a checkpoint.',
    );
  await checkOutside(out, out, checkpoint);
  const breathe = pacer(signal);
  const parts: { change: TensorChange; factors: Factors; missed: number }[] = [];
  for (const change of matrices) {
    onProgress?.({ label: 'Factoring the change', done: parts.length, total: matrices.length });
    const rows = deltaRows(patch.weights, change);
    const factors = await factorise(rows, askedRank ?? DEFAULT_RANK, breathe);
    parts.push({ change, factors, missed: residualOf(rows, factors) });
  }
  const tensors = patch.changes.map(({ tensor, l2 }) => {
    const part = parts.find(({ change }) => change.tensor === tensor);
    return { name: tensor.name, rank: part?.factors.left.length ?? 0, l2, missed_l2: part?.missed ?? l2 };
  });
  if (askedRank === undefined) refuseLoss(tensors, out);

  return writeFolder(out, checkpoint, async (folder) => {
    const rank = Math.max(...parts.map(({ factors }) => factors.left.length));
    // A tied tensor is two modules to PEFT, and each needs the change.
    const modules = parts.flatMap((part) => part.change.tensor.aliases.map((name) => ({ name, ...part })));
    const stored = modules.flatMap(({ name, change, factors }) => pairOf(checkpoint, name, change, factors, rank));
    const { model_id, revision } = patch.metadata;
    const isLocal = model_id === 'local';
    await writeAtomic(
      join(folder, ADAPTER_WEIGHTS),
      serializeSafetensors(stored, { format: 'pt', patch_sha256: patch.sha256 }),
    );
    await writeJson(join(folder, ADAPTER_CONFIG), {
      peft_type: 'LORA',
      task_type: 'CAUSAL_LM',
      base_model_name_or_path: isLocal ? checkpoint.folder : model_id,
      revision: isLocal ? null : revision,
      target_modules: modules.map(({ name }) => name.replace(/\.weight$/, '')),
      r: rank,
      lora_alpha: rank,
      lora_dropout: 0,
      bias: 'none',
      fan_in_fan_out: checkpoint.architecture.transposed ?? false,
      inference_mode: true,
    });

    const error = Math.hypot(...tensors.map(({ missed_l2 }) => missed_l2)) / patchSize(patch).l2;
    return {
      files: [ADAPTER_CONFIG, ADAPTER_WEIGHTS],
      rank,
      exact: error === 0,
      relative_error: error,
      tensors,
      edits_tied_weights: modules.length > parts.length,
    };
  });
}
