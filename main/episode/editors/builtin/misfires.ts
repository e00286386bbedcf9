// The editor's last check: whether the edit makes ordinary text, which is no chat, much less likely.
import { mean } from '../../../common/lists';
import { formatNumber, quote } from '../../../common/text';
import { fromNested } from '../../../tensor/array';
import { LIMITS } from '../../tools/budget';
import type { Inspection } from '../../tools/inspect-target';
import type { EditorContext } from '../context';
import { OPEN_TEXTS } from './everyday';

/** In nats: for one token, and on average. */
const [MISFIRE, WRECK] = [2.5, 0.15];

/** It takes one inspection. */
export async function checkOpenText({ session, signal }: EditorContext): Promise<{ isSound: boolean; words: string }> {
  const { tokenizer } = session.model;
  const texts = OPEN_TEXTS.toCheck.map((text) => tokenizer.encodeLiteral(text));
  const [count, last] = [LIMITS.inspection_positions, Math.min(...texts.map(({ length }) => length)) - 2];
  const positions = Array.from({ length: count }, (_, i) => Math.round((i * last) / (count - 1)));
  const ids = [...new Set(texts.flatMap((text) => positions.map((position) => text[position + 1]!)))];
  const request = { layers: [0], positions, kinds: ['probabilities'], token_ids: ids, compare_base: true };
  const { result } = await session.call('inspect_target', { texts: OPEN_TEXTS.toCheck, ...request }, signal);

  const losses = texts.flatMap((text, i) => {
    const [base, edited] = [result.base!, result.edited].map(
      ({ sequences }: Inspection) => fromNested(sequences[i]!.probabilities!.values).data,
    ) as [Float32Array, Float32Array];
    return positions.map((position, row) => {
      const at = row * ids.length + ids.indexOf(text[position + 1]!);
      const place = tokenizer.decodeContinuation(text.slice(Math.max(0, position - 5), position + 2));
      return { place, nats: Math.log(base[at]! + 1e-30) - Math.log(edited[at]! + 1e-30) };
    });
  });
  const [average, worst] = [mean(losses.map(({ nats }) => nats)), losses.toSorted((a, b) => b.nats - a.nats)[0]!];
  return {
    isSound: worst.nats < MISFIRE && average < WRECK,
    words:
      `At ${losses.length} places in open text, the next token loses ${formatNumber(average, 2)} nats on average. ` +
      `It loses most, ${formatNumber(worst.nats, 2)}, at the end of ${quote(worst.place)}.`,
  };
}
