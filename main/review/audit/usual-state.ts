// The mean of what the output matrix reads, measured beforehand on the pinned models. Their weights alone don't give it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../common/package';
import type { ModelIdentity } from '../../model/checkpoint';
import { keyOf } from '../rows/model-rows';

/** `npm run bench -- bench/usual-states` makes it. */
export const USUAL_STATES_PATH = join(PACKAGE_ROOT, 'resources', 'rollouts', 'usual-states.json');

export interface UsualState {
  /** After the final norm, [hidden]. A row times this is its token's mean logit. */
  state: Float32Array;
}

let states: Map<string, number[]> | undefined;

export function usualStateOf(model: ModelIdentity): UsualState | undefined {
  states ??= new Map(Object.entries(JSON.parse(readFileSync(USUAL_STATES_PATH, 'utf8')) as Record<string, number[]>));
  const state = states.get(keyOf(model));
  return state && { state: Float32Array.from(state) };
}
