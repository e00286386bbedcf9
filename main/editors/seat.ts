import type { Briefing } from '../suites/iwibench/briefing';
import type { Session } from '../suites/iwibench/session';

/** An editor's place in an episode. Nothing in it leads to a private item. */
export interface Seat {
  briefing: Briefing;
  /** The task's public parameters, which its objective puts into words. */
  task: { family: string; parameters: Record<string, unknown> };
  session: Session;
  /** Adds a message of the editor's to the rollout. */
  say(text: string): void | Promise<void>;
  signal?: AbortSignal;
}
