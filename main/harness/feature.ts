import type { Command } from '@commander-js/extra-typings';
import type { FastifyInstance } from 'fastify';
import type { IdleRule } from './commands/idle-flags';
import type { Host } from './host/host';
import type { JobKind } from './host/job-kind';

/** What a folder offers to the command line and to the host. Declaring one loads only its flags. */
export interface Feature {
  addCommands?(program: Command): void;
  idleFlags?: readonly IdleRule[];
  /** The calls that the page makes, by name. */
  endpoints?(): Promise<object>;
  /** The long jobs that the page can start, by kind. The call that starts one has the name of its kind. */
  jobs?(): Promise<Record<string, JobKind>>;
  /** Routes for other programs. */
  addRoutes?(app: FastifyInstance, host: Host): Promise<void>;
  /** Its endpoints and jobs can reach a rollout's reward or its labels, so blind mode has to allow each of them. */
  knowsRewards?: true;
}
