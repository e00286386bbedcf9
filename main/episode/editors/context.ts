import type { Briefing } from '../briefing';
import type { Session } from '../session';

/** All that an editor is given. It has no way to read the items that it will be graded on. */
export interface EditorContext {
  briefing: Briefing;
  /** The task's public parameters, which its objective puts into words. */
  task: { family: string; parameters: Record<string, unknown> };
  session: Session;
  /** Adds a message of the editor's to the rollout. */
  say(text: string): void | Promise<void>;
  signal?: AbortSignal;
}
