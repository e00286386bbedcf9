// IWIBench: an editor changes a model's weights through four tools, and a fresh process grades the patch.
import type { Feature } from '../../harness/feature';
import { addCommands } from './commands';
import { idleFlags } from './commands/idle-flags';

export const iwibench = {
  addCommands,
  idleFlags,
  endpoints: async () => (await import('./endpoints')).endpoints,
  jobs: async () => (await import('./endpoints/jobs')).jobs,
  addRoutes: async (app, host) => (await import('./routes')).addIwibenchRoutes(app, host),
  knowsRewards: true,
} satisfies Feature;
