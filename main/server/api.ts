// The calls that the page makes. They change with the page, and are not for other programs.
import type { z } from 'zod';
import type { Feature } from '../harness/feature';
import type { Endpoint } from '../harness/host/endpoint';
import { weightsBytesApi } from '../workbench/endpoints/weights';
import { forViewer } from './blind';
import { FEATURES } from './features';

export type AnyEndpoint = Endpoint<z.ZodType, unknown, unknown>;

/** Each as it answers a viewer, who may be blind. */
export async function loadApi(features: readonly Feature[] = FEATURES): Promise<Record<string, AnyEndpoint>> {
  const api: Record<string, AnyEndpoint> = {};
  for (const feature of features) {
    for (const [name, endpoint] of Object.entries<AnyEndpoint>({ ...(await feature.endpoints?.()) })) {
      if (name in api) throw new Error(`Two features have an endpoint named ${name}.`);
      api[name] = feature.knowsRewards ? forViewer(name, endpoint) : endpoint;
    }
  }
  return api;
}

/** These answer with plain bytes. */
export const BYTES_API = weightsBytesApi;
