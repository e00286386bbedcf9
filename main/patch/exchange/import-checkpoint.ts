import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../common/errors';
import { formatShape } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { asMatrix, sameShape } from '../../tensor/array';
import { decode } from '../../tensor/dtype';
import { runsOf, Weights } from '../../tensor/weights';
import { type Imported, Importer } from './importer';

const settingsOf = ({ architecture, generation }: Checkpoint): unknown[] => [
  generation.stopIds,
  generation.repetitionPenalty,
  generation.rules,
  Array.from({ length: architecture.dimensions.layers }, (_, layer) => architecture.attention(layer)),
];

/** The edits that turn one checkpoint into another of the same shapes. */
export async function importCheckpoint(
  base: Checkpoint,
  other: Checkpoint,
  { signal, onProgress }: Work = {},
): Promise<Imported> {
  const theirs = new Weights(other);
  const refuse = (problem: string): UserError =>
    new UserError(`${other.folder} is not an edit of this model: ${problem}. Name its base with --model.`);
  const ours = new Weights(base);
  const stray = other.tensors.find(({ name, writable }) => writable && !ours.find(name));
  if (stray) throw refuse(`it also has ${stray.name}`);
  const pairs = base.tensors.flatMap((tensor) => {
    const twins = new Set(tensor.aliases.map((name) => theirs.find(name)));
    const [twin] = twins;
    if (!twin && !tensor.writable) return [];
    if (!twin) throw refuse(`it lacks ${tensor.name}`);
    if (twins.size > 1) throw refuse(`it has unequal ${tensor.aliases.join(' and ')}, which this model ties`);
    if (!sameShape(twin.shape, tensor.shape))
      throw refuse(`its ${tensor.name} is ${formatShape(twin.shape)}, not ${formatShape(tensor.shape)}`);
    return [{ tensor, twin }];
  });
  const importer = new Importer(base);
  if (!isDeepStrictEqual(settingsOf(base), settingsOf(other)))
    importer.warnings.push('Its RoPE, window or decoding settings differ too. A patch carries only weights.');
  const breathe = pacer(signal);
  for (const [done, { tensor, twin }] of pairs.entries()) {
    onProgress?.({ label: 'Comparing the checkpoints', done, total: pairs.length });
    for (const { first, count } of runsOf(
      tensor,
      Array.from({ length: asMatrix(tensor.shape).rows }, (_, row) => row),
    )) {
      await breathe();
      const [before, after] = [base.readRows(tensor, first, count), other.readRows(twin, first, count)];
      if (tensor.dtype === twin.dtype && Buffer.compare(before, after) === 0) continue;
      const [was, wanted] = [decode(before, tensor.dtype), decode(after, twin.dtype)];
      if (tensor.writable) importer.take(tensor, first, was, wanted);
      else if (wanted.some((value, i) => value !== was[i])) importer.leaveOut(tensor);
    }
  }
  return importer.result;
}
