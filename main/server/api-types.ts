// The types of the page's calls, gathered from the features.
import type { weightsBytesApi } from '../workbench/endpoints/weights';
import type { FEATURES } from './features';

type Listed = (typeof FEATURES)[number];

/** The endpoints of all these features, as one object. */
type EndpointsOf<F> = (F extends { endpoints(): Promise<infer E> } ? (endpoints: E) => void : never) extends (
  all: infer All,
) => void
  ? All
  : never;

export type Api = EndpointsOf<Listed>;
export type GuardedApi = EndpointsOf<Extract<Listed, { knowsRewards: true }>>;

export type BytesApi = typeof weightsBytesApi;
