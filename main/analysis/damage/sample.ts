// The quick reading that stands beside every reward.
import type { Compared, CompareRequest } from '../../infer/compare';
import type { OpenModel } from '../../model/open';
import { type DamageReading, levelOf } from './reading';
import { DAMAGE_VERSION, driftOf, shippedTexts, type Tally, tallyOf, type Text, worstOf } from './texts';

/** Compares the base with the patched model, or with itself. */
export type Compare = (request: CompareRequest, onBase: boolean) => Promise<Compared[][]>;

/** `most` is how many of each text's worst places to keep. */
export async function tally(
  { tokenizer }: OpenModel,
  compare: Compare,
  texts: readonly Text[],
  { most, ...options }: Omit<CompareRequest, 'texts'> & { most: number },
): Promise<Tally[]> {
  const request = { ...options, texts: texts.map(({ tokens, from }) => ({ tokens, from })) };
  // That stores the base's side, so that the two forms of an edited layer need not be loaded together.
  if (options.folder !== undefined) await compare({ ...request, isRepeated: false }, true);
  return (await compare(request, false)).map((compared, i) => tallyOf(tokenizer, texts[i]!, compared, most));
}

/** `folder` holds the base's traces. */
export async function quickDamage(model: OpenModel, compare: Compare, folder?: string): Promise<DamageReading> {
  const tallies = await tally(model, compare, shippedTexts(model, 'quick'), { folder, isRepeated: true, most: 1 });
  const [drift, [worst]] = [driftOf(tallies), worstOf(tallies)];
  return { sample: DAMAGE_VERSION, level: levelOf(drift), drift, ...(worst && { worst }) };
}
