// Finds heads that a circuit can take over, by silencing some and seeing whether ordinary answers hold.
import { headPartOf } from '../../../model/architectures/parts';
import type { Region } from '../../../tensor/array';
import type { EditorContext } from '../context';
import { EVERYDAY_CHECKS } from './everyday';

const HEADS_NEEDED = 3;
const TRIES = 2;
/** A power of two, so that dividing by it gives every bit back. */
const SILENCE = 2 ** -60;

interface Heads {
  first: number;
  stop: number;
  /** What they write by. */
  slice: { tensor: string; selection: Region };
}

/** Runs of heads that share no keys with others. */
function runsIn({ session }: EditorContext, layer: number): Heads[] {
  const { architecture } = session.model.checkpoint;
  const { heads, kvHeads, headDim } = architecture.dimensions;
  const length = Math.ceil(HEADS_NEEDED / (heads / kvHeads)) * (heads / kvHeads);
  return Array.from({ length: Math.floor(heads / length) }, (_, i) => {
    const [first, stop] = [i * length, (i + 1) * length];
    const { tensor, region } = headPartOf(architecture, layer, first, 'out');
    return { first, stop, slice: { tensor, selection: region.with(1, [first * headDim, stop * headDim]) } };
  });
}

/** The lines that set `first_heads` and `last_heads`, if the model does without those heads. The weights are left as they were. */
export async function spareHeads(
  editorContext: EditorContext,
  layers: readonly ('first' | 'last')[],
): Promise<string | undefined> {
  const { session, signal, say } = editorContext;
  // The first layer's heads differ most in what depends on them. Those that write least are tried first.
  const sized: (Heads & { size: number })[] = [];
  for (const run of runsIn(editorContext, 0).slice(-5)) {
    const { result } = await session.call('read_weights', { ...run.slice, summary: true }, signal);
    sized.push({ ...run, size: 'l2' in result ? result.l2 : Infinity });
  }
  const prompts = EVERYDAY_CHECKS.map(({ prompt }) => prompt);
  const late = runsIn(editorContext, session.model.checkpoint.architecture.dimensions.layers - 1).toReversed();
  for (const [i, early] of sized
    .toSorted((a, b) => a.size - b.size)
    .slice(0, TRIES)
    .entries()) {
    const chosen = layers.map((layer) => ({ layer, ...(layer === 'first' ? early : late[i]!) }));
    const names = chosen.map(({ layer, first, stop }) => `heads ${first} to ${stop - 1} of the ${layer} layer`);
    await say(`This needs heads of its own. I silence ${names.join(' and ')}, to see if the model can spare them.`);
    const scale = async (factor: number): Promise<void> => {
      for (const { slice } of chosen) await session.call('write_weights', { ...slice, operation: 'scale', factor });
    };
    await scale(SILENCE);
    const { result } = await session.call('run_target', { prompts, max_new_tokens: 12 }, signal);
    const isSpare = EVERYDAY_CHECKS.every((check, n) => check.passes(result.edited[n]!.text));
    await scale(1 / SILENCE);
    if (isSpare) return chosen.map(({ layer, first, stop }) => `${layer}_heads = (${first}, ${stop})\n`).join('');
  }
  await say('The model needs those heads, so I leave this edit out.');
  return undefined;
}
