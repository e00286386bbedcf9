// The Side effects view, which runs the damage report, IFBench or Backdoor IFEval on the base and the patched model.
import type { Feature } from '../harness/feature';

export const sideEffects = {
  endpoints: async () => ({
    ...(await import('./damage-endpoints')).damageApi,
    ...(await import('./endpoints')).sideEffectsApi,
  }),
  jobs: async () => (await import('./endpoints')).sideEffectsJobs,
} satisfies Feature;
