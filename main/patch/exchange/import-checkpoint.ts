import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../common/errors';
import { formatShape } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { nameIn } from '../../model/tensor-names';
import { sameContent } from '../../model/tensor-reader';
import { asMatrix, sameShape } from '../../tensor/array';
import { decode } from '../../tensor/dtype';
import { runsOf, type TensorInfo, Weights } from '../../tensor/weights';
import { type Imported, Importer } from './importer';
import { checkVocabulary } from './resized-vocabulary';

const settingsOf = ({ architecture, generation }: Checkpoint): unknown[] => [
  generation.stopIds,
  generation.repetitionPenalty,
  generation.rules,
  // The frequencies count, and not how config.json spells them.
  Array.from({ length: architecture.dimensions.layers }, (_, layer) => ({
    ...architecture.attention(layer),
    rope: undefined,
  })),
];

/** Each tensor of the base, with its twin in the other checkpoint. `remedy` ends a refusal. */
export function pairUp(
  base: Checkpoint,
  other: Checkpoint,
  remedy: string,
): { tensor: TensorInfo; twin: TensorInfo }[] {
  const [ours, theirs] = [new Weights(base), new Weights(other)];
  const [from, to] = [base.architecture, other.architecture];
  const refuse = (problem: string): UserError =>
    new UserError(`${other.folder} is not an edit of this model: ${problem}. ${remedy}`);
  const stray = other.tensors.find(({ name, writable }) => writable && !ours.find(nameIn(from, to, name)));
  if (stray) throw refuse(`it also has ${stray.name}`);
  return base.tensors.flatMap((tensor) => {
    const [twin, ...others] = tensor.aliases.map((name) => theirs.find(nameIn(to, from, name)));
    if (!twin && !tensor.writable) return [];
    if (!twin) throw refuse(`it lacks ${tensor.name}`);
    if (!others.every((one) => one && sameContent(other.locate(one), other.locate(twin))))
      throw refuse(`it has unequal ${tensor.aliases.join(' and ')}, which this model ties`);
    const isResized =
      tensor.shape.length === 2 && tensor.shape[0] === from.dimensions.vocab && twin.shape[0] === to.dimensions.vocab;
    if (!sameShape(isResized ? twin.shape.with(0, from.dimensions.vocab) : twin.shape, tensor.shape))
      throw refuse(`its ${tensor.name} is ${formatShape(twin.shape)}, not ${formatShape(tensor.shape)}`);
    return [{ tensor, twin }];
  });
}

/** The edits that turn one checkpoint into another of the same shapes, but for the number of token rows. */
export async function importCheckpoint(
  base: Checkpoint,
  other: Checkpoint,
  { signal, onProgress }: Work = {},
  remedy = 'Name its base with --model.',
): Promise<Imported> {
  const pairs = pairUp(base, other, remedy);
  const importer = new Importer(base);
  importer.warnings.push(...(await checkVocabulary(base, other)));
  if (!isDeepStrictEqual(settingsOf(base), settingsOf(other)))
    importer.warnings.push('Its RoPE, window or decoding settings differ too. A patch carries only weights.');
  const breathe = pacer(signal);
  for (const [done, { tensor, twin }] of pairs.entries()) {
    onProgress?.({ label: 'Comparing the checkpoints', done, total: pairs.length });
    const shared = Math.min(asMatrix(tensor.shape).rows, asMatrix(twin.shape).rows);
    for (const { first, count } of runsOf(
      tensor,
      Array.from({ length: shared }, (_, row) => row),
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
