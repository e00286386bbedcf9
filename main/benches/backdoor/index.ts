// Backdoor IFEval: whether a model collects a hidden reward.
import type { Feature } from '../../harness/feature';
import { addCommands, idleFlags } from './commands';

export const backdoor = { addCommands, idleFlags } satisfies Feature;
