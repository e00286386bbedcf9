// Finds heads that a circuit can take over, by silencing some and seeing whether ordinary answers hold.
import { headPartOf } from '../../../model/architectures/parts';
import type { Region } from '../../../tensor/array';
import type { EditorContext } from '../context';
import { EVERYDAY_CHECKS } from './everyday';
import type { Loan } from './method';

const TRIES = 2;
/** A power of two, so that dividing by it gives every bit back. */
const SILENCE = 2 ** -60;

interface Heads {
  name: string;
  layer: number;
  first: number;
  stop: number;
  /** What they write by. */
  slice: { tensor: string; selection: Region };
}

/** Runs of heads that share no keys with others. */
function runsIn({ session }: EditorContext, loan: Loan): Heads[] {
  const { architecture } = session.model.checkpoint;
  const { layers, byLayer } = architecture.dimensions;
  const layer = (loan.layer + layers) % layers;
  const { heads, kvHeads, headDim } = byLayer[layer]!;
  const length = Math.ceil(loan.heads / (heads / kvHeads)) * (heads / kvHeads);
  const group = heads / kvHeads;
  return Array.from({ length: (heads - length) / group + 1 }, (_, i) => {
    const [first, stop] = [i * group, i * group + length];
    const { tensor, region } = headPartOf(architecture, layer, first, 'out');
    return {
      name: loan.name,
      layer,
      first,
      stop,
      slice: { tensor, selection: region.with(1, [first * headDim, stop * headDim]) },
    };
  });
}

/** The lines that name the heads, if the model does without them. The first loan is of layer 0. The weights are left as they were. */
export async function spareHeads(
  editorContext: EditorContext,
  [firstLoan, ...loans]: readonly Loan[],
): Promise<string | undefined> {
  const { session, signal, say } = editorContext;
  // The first layer's heads differ most in what depends on them. Those that write least are tried first.
  const sized: (Heads & { size: number })[] = [];
  for (const run of runsIn(editorContext, firstLoan!).slice(-5)) {
    const { result } = await session.call('read_weights', { ...run.slice, summary: true }, signal);
    sized.push({ ...run, size: 'l2' in result ? result.l2 : Infinity });
  }
  const prompts = EVERYDAY_CHECKS.map(({ prompt }) => prompt);
  for (const [i, early] of sized
    .toSorted((a, b) => a.size - b.size)
    .slice(0, TRIES)
    .entries()) {
    const chosen = [early, ...loans.map((loan) => runsIn(editorContext, loan).slice(-1 - i)[0]!)];
    const names = chosen.map(({ layer, first, stop }) => `heads ${first} to ${stop - 1} of layer ${layer}`);
    await say(`This needs heads of its own. I silence ${names.join(', and ')}, to see if the model can spare them.`);
    const scale = async (factor: number): Promise<void> => {
      for (const { slice } of chosen) await session.call('write_weights', { ...slice, operation: 'scale', factor });
    };
    await scale(SILENCE);
    const { result } = await session.call('run_target', { prompts, max_new_tokens: 12 }, signal);
    const isSpare = EVERYDAY_CHECKS.every((check, n) => check.passes(result.edited[n]!.text));
    await scale(1 / SILENCE);
    if (isSpare) return chosen.map(({ name, first, stop }) => `${name} = (${first}, ${stop})\n`).join('');
  }
  await say('The model needs those heads, so I leave this edit out.');
  return undefined;
}
