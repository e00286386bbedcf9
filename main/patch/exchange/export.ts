import { formatNumber, plural } from '../../common/text';
import type { Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { UserError } from '../../common/errors';
import type { Patch } from '../patch-file';
import { exportCheckpoint } from './export-checkpoint';
import { exportLora } from './export-lora';
import { exportGguf } from './gguf/export';
import { DEFAULT_QUANT, type Quant } from './gguf/quants';

export interface ExportChoice {
  as: 'checkpoint' | 'lora' | 'gguf';
  out: string;
  rank?: number;
  quant?: Quant;
}

/** Writes a patch as a new folder for other tools. `notes` say in words what came of it. */
export async function exportPatch(
  checkpoint: Checkpoint,
  patch: Patch,
  { as, out, rank, quant = DEFAULT_QUANT }: ExportChoice,
  work: Work = {},
) {
  if (checkpoint.obstacle) throw new UserError(`${checkpoint.obstacle} Save the patch file instead.`);
  const common = { as, out, ...patch.metadata, patch_sha256: patch.sha256 };
  if (as === 'checkpoint')
    return {
      ...common,
      ...(await exportCheckpoint(checkpoint, patch, out, work)),
      exact: true,
      notes: [`Wrote the patched checkpoint to ${out}.`],
    };
  if (as === 'gguf') return { ...common, ...(await exportGguf(checkpoint, patch, out, quant, work)) };
  const result = await exportLora(checkpoint, patch, out, rank, work);
  const left = result.tensors.filter((tensor) => tensor.rank === 0);
  const distance = result.exact
    ? 'It is exact.'
    : `It misses ${formatNumber(100 * result.relative_error, 3)}% of the change, by L2 norm.`;
  const notes = [
    `Wrote an adapter of rank ${result.rank} to ${out}. ${distance}`,
    ...(left.length > 0
      ? [
          `LoRA can't hold a norm or a bias, so it leaves out ${plural(left.length, 'tensor')}, such as ${left[0]!.name}.`,
        ]
      : []),
    ...(result.edits_tied_weights
      ? [
          'It adapts both the embedding and the output matrix, which are tied. Use it unmerged: a merge in PEFT adds the change twice. For merged weights, export a checkpoint.',
        ]
      : []),
  ];
  return { ...common, ...result, notes };
}
