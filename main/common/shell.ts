// What the launcher, the Electron shell and the host say to each other.

/** The shell prints this once Electron has started, so that the launcher can tell a failed start from a closed window. */
export const SHELL_READY = 'intraweight: shell ready';
