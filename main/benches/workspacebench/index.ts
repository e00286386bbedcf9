// WorkspaceBench: reading what a model was thinking from its activations.
import type { Feature } from '../../harness/feature';
import { addCommands } from './commands';
import { idleFlags } from './commands/idle-flags';

export const workspacebench = {
  addCommands,
  idleFlags,
  endpoints: async () => (await import('./endpoints')).banksApi,
} satisfies Feature;
