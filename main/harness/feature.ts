import type { Command } from '@commander-js/extra-typings';
import type { FastifyInstance } from 'fastify';
import type { IdleRule } from './commands/idle-flags';
import type { Host } from './host/host';

/** What a folder offers to the command line and to the host. Declaring one loads only its flags. */
export interface Feature {
  addCommands?(program: Command): void;
  idleFlags?: readonly IdleRule[];
  /** The calls that the page makes, by name. */
  endpoints?(): Promise<object>;
  /** Routes for other programs. */
  addRoutes?(app: FastifyInstance, host: Host): Promise<void>;
  /** Its endpoints can reach a rollout's reward or its labels, so blind mode has to allow each of them. */
  knowsRewards?: true;
}
