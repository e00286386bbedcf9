import type { OpenModel } from '../model/open';
import type { TensorInfo } from '../tensor/weights';
import type { Patch } from './patch-file';

/** Whether a tensor has a row for each token. */
export function hasTokenRows({ aliases }: TensorInfo, { checkpoint }: OpenModel): boolean {
  const { embedding, output, layerEmbeddings } = checkpoint.architecture;
  return aliases.some((name) => [embedding, output, layerEmbeddings?.table].includes(name));
}

/** Each changed tensor, with its most changed rows. */
export function describeChanges({ changes }: Patch, model: OpenModel, mostRows: number) {
  return changes.map(({ tensor, changed, l2, linf, rows }) => ({
    tensor: tensor.name,
    aliases: tensor.aliases,
    shape: tensor.shape,
    changed_parameters: changed,
    l2,
    linf,
    changed_rows: rows.length,
    rows: rows
      .toSorted((a, b) => b.l2 - a.l2)
      .slice(0, mostRows)
      .map((row) => ({ ...row, token: hasTokenRows(tensor, model) ? model.tokenizer.piece(row.row) : undefined })),
  }));
}
