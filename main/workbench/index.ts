// The workbench itself: models, files, drafts, scripts, the probe, the weights and the chat routes.
import type { Feature } from '../harness/feature';
import { addCommands, idleFlags } from './commands';

export const workbench = {
  addCommands,
  idleFlags,
  endpoints: async () => (await import('./endpoints')).endpoints,
  addRoutes: async (app, host) => (await import('./chat/routes')).addChatRoutes(app, host),
  knowsRewards: true,
} satisfies Feature;
