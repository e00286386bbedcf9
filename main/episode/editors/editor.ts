import type { Remote } from '../../harness/llm/remote';
import { asServed, type Served } from '../../harness/llm/served';
import type { SpendLimit } from '../../harness/llm/spend';
import type { Prices } from '../../harness/llm/usage';
import type { Briefing } from '../briefing';
import type { EditorContext } from './context';
import { type EditorSettings, type Finish } from './settings';
import type { Transcript } from './transcript';

export interface Editor {
  /** As they were asked for. A transcript has them as they were served. */
  settings: EditorSettings;
  /** An LLM's. */
  remote?: Remote;
  prices: Prices | null;
  hasKey: boolean;
  /** Whether it can go on from an unfinished transcript. Otherwise it starts again. */
  resumes: boolean;
  opening(briefing: Briefing): string;
  /** `script`, if there is one, makes the same patch. */
  play(
    editorContext: Omit<EditorContext, 'say'>,
    transcript: Transcript,
    spend?: SpendLimit,
  ): Promise<{ finish: Finish; script?: string }>;
}

/** An editor's settings under these replies. With none, they are as far as its server is known. */
export function servedSettings({ settings, remote }: Editor, served: readonly Served[] = []): EditorSettings {
  if (settings.kind !== 'llm' || !remote) return settings;
  return asServed(settings, served.length > 0 ? served : [remote.preview().served]);
}
