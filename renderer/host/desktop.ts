import type { Desktop } from '../../main/common/shell';

/** Absent in a browser. */
export const { desktop } = window as { desktop?: Desktop };

export const IS_MAC = /Mac/.test(navigator.userAgent);
