// The calls that the page makes. They change with the page, and are not for other programs.
import { z } from 'zod';
import type { Feature } from '../harness/feature';
import { type Endpoint, endpoint } from '../harness/host/endpoint';
import type { JobKind } from '../harness/host/job-kind';
import { jobsOf } from '../harness/host/jobs';
import { sandboxBytesApi } from '../workbench/endpoints/sandbox';
import { weightsBytesApi } from '../workbench/endpoints/weights';
import { forViewer } from './blind';
import { FEATURES } from './features';

export type AnyEndpoint = Endpoint<z.ZodType, unknown, unknown>;

export const loadJobKinds = async (features: readonly Feature[] = FEATURES): Promise<Record<string, JobKind>> =>
  Object.assign({}, ...(await Promise.all(features.map((feature) => feature.jobs?.())))) as Record<string, JobKind>;

/** The call that starts a job of this kind, and answers with its id. */
const starterOf = (name: string, kind: JobKind): AnyEndpoint =>
  endpoint(
    z.object({ subject: z.string().max(1000).default(''), input: kind.schema }),
    ({ subject, input }, { host }) => jobsOf(host).start(name, kind, subject, input),
  );

/** Each as it answers a viewer, who may be blind. */
export async function loadApi(features: readonly Feature[] = FEATURES): Promise<Record<string, AnyEndpoint>> {
  const api: Record<string, AnyEndpoint> = {};
  for (const feature of features) {
    const starters = Object.entries(await loadJobKinds([feature])).map(
      ([name, kind]) => [name, starterOf(name, kind)] as const,
    );
    for (const [name, call] of [...Object.entries<AnyEndpoint>({ ...(await feature.endpoints?.()) }), ...starters]) {
      if (name in api) throw new Error(`Two features have an endpoint named ${name}.`);
      api[name] = feature.knowsRewards ? forViewer(name, call) : call;
    }
  }
  return api;
}

/** These answer with plain bytes. */
export const BYTES_API = { ...weightsBytesApi, ...sandboxBytesApi };
