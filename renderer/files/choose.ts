import { create } from 'zustand';
import type { PathRequest } from '../../main/common/shell';
import { desktop } from '../host/desktop';

export interface Picking extends PathRequest {
  /** What a saved file's name must end in. */
  ending?: string;
  settle(choice: string | File[] | undefined): void;
}

/** `folder` is where the picker was last. */
export const usePicking = create<{ picking?: Picking; folder?: string }>(() => ({}));

/** A path on the host, or in a browser perhaps files to upload. Nothing, if the user cancels. */
export function choose(request: PathRequest, ending?: string): Promise<string | File[] | undefined> {
  if (desktop) return desktop.choosePath(request);
  return new Promise((resolve) => {
    const settle: Picking['settle'] = (choice) => {
      usePicking.setState({ picking: undefined });
      resolve(choice);
    };
    usePicking.setState({ picking: { ...request, ending, settle } });
  });
}
