// IWIBench's three kinds of job.
import type { EditorSettings } from '../../../episode/editors/settings';
import type { Episode } from '../episode';
import type { TaskKey } from '../task';

export interface JudgeIdentity {
  model: string;
  url: string;
  api: string;
  rubric: string;
}

/** None holds a key or a path. An `answer` has a patch as its input, and a `resumed` episode its run folder. */
export type Job =
  | { kind: 'calibrate'; key: TaskKey }
  | { kind: 'answer'; episode: Episode; sha256: string }
  | {
      kind: 'episode';
      key: TaskKey;
      editor: EditorSettings;
      apiIsFixed?: boolean;
      retries?: number;
      timeout?: number;
      judge?: JudgeIdentity;
      resumed: boolean;
    };
