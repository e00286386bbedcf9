import type { Seat } from '../seat';

/** Plays an episode with no remote model. The script makes the patch that it leaves. */
export async function playBuiltin({ say }: Seat): Promise<{ script: string }> {
  await say('I have no method for this family, so I leave the weights as they are.');
  return { script: '' };
}
