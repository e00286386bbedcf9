import { create } from 'zustand';
import { describeDamage } from '../../main/analysis/damage/reading';
import type { PathRequest } from '../../main/common/shell';
import { call } from '../host/client';
import { desktop } from '../host/desktop';

export interface Picking extends PathRequest {
  /** What a saved file's name must end in. */
  ending?: string;
  /** The patch that is being saved, whose damage is shown. */
  patch?: string;
  settle(choice: string | File[] | undefined): void;
}

/** `folder` is where the picker was last. */
export const usePicking = create<{ picking?: Picking; folder?: string }>(() => ({}));

/** A path on the host, or in a browser perhaps files to upload. Nothing, if the user cancels. */
export async function choose(
  request: PathRequest,
  ending?: string,
  patch?: string,
): Promise<string | File[] | undefined> {
  if (desktop) {
    // A model that can't be run can still be exported.
    const damage = patch === undefined ? undefined : await call('damage', { patch }).catch(() => undefined);
    return desktop.choosePath({ ...request, ...(damage && { message: `Damage: ${describeDamage(damage)}` }) });
  }
  return new Promise((resolve) => {
    const settle: Picking['settle'] = (choice) => {
      usePicking.setState({ picking: undefined });
      resolve(choice);
    };
    usePicking.setState({ picking: { ...request, ending, patch, settle } });
  });
}
