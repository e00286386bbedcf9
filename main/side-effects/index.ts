// The Side effects view, which runs IFBench or Backdoor IFEval on the base and the patched model.
import type { Feature } from '../harness/feature';

export const sideEffects = {
  endpoints: async () => (await import('./endpoints')).sideEffectsApi,
  jobs: async () => (await import('./endpoints')).sideEffectsJobs,
} satisfies Feature;
