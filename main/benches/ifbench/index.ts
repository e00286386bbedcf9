// IFBench: whether a model follows precise instructions.
import type { Feature } from '../../harness/feature';
import { addCommands, idleFlags } from './commands';

export const ifbench = { addCommands, idleFlags } satisfies Feature;
