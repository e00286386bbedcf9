// WSPBench: reading, writing and repairing the weights of small networks.
import type { Feature } from '../../harness/feature';
import { addCommands } from './commands';

export const wspbench = {
  addCommands,
  endpoints: async () => (await import('./endpoints')).circuitsApi,
} satisfies Feature;
