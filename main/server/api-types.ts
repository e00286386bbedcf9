// The types of the page's calls, gathered from the features.
import type { z } from 'zod';
import type { Endpoint } from '../harness/host/endpoint';
import type { JobKind } from '../harness/host/job-kind';
import type { ListedJob } from '../harness/host/jobs';
import type { sandboxBytesApi } from '../workbench/endpoints/sandbox';
import type { weightsBytesApi } from '../workbench/endpoints/weights';
import type { FEATURES } from './features';

type Listed = (typeof FEATURES)[number];

type Guarded = Extract<Listed, { knowsRewards: true }>;

/** The endpoints or the kinds of job of all these features, as one object. */
type Gathered<F, Part extends string> = (
  F extends Record<Part, () => Promise<infer One>> ? (one: One) => void : never
) extends (all: infer All) => void
  ? All
  : never;

type Starters<Kinds> = {
  [Name in keyof Kinds]: Kinds[Name] extends { schema: infer Schema extends z.ZodType }
    ? Endpoint<z.ZodObject<{ subject: z.ZodDefault<z.ZodString>; input: Schema }>, string>
    : never;
};

export type JobKinds = Gathered<Listed, 'jobs'>;
export type GuardedJobKinds = Gathered<Guarded, 'jobs'>;

export type JobOf<Name extends keyof JobKinds> =
  JobKinds[Name] extends JobKind<infer Schema, infer Result, infer Partial>
    ? ListedJob<z.output<Schema>, Result, Partial>
    : never;

export type Api = Gathered<Listed, 'endpoints'> & Starters<JobKinds>;
export type GuardedApi = Gathered<Guarded, 'endpoints'> & Starters<GuardedJobKinds>;

export type BytesApi = typeof weightsBytesApi & typeof sandboxBytesApi;
