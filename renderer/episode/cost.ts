import { plural } from '../../main/common/text';
import type { Counter, Counters } from '../../main/episode/tools/budget';

export const BUDGETS: Record<Counter, [one: string, many: string]> = {
  tool_calls: ['tool call', 'tool calls'],
  run_calls: ['run', 'runs'],
  run_sequences: ['prompt', 'prompts'],
  inspect_calls: ['inspection', 'inspections'],
  inspect_sequences: ['inspected text', 'inspected texts'],
  forward_tokens: ['token', 'tokens'],
  inspection_scalars: ['activation', 'activations'],
  weight_scalars: ['weight read', 'weights read'],
};

export const COUNTERS = Object.keys(BUDGETS) as Counter[];

export const costText = (cost: Partial<Counters>): string =>
  COUNTERS.flatMap((counter) => (cost[counter] ? [plural(cost[counter], ...BUDGETS[counter])] : [])).join(', ');
