// All that an editor said and saw in an episode. docs/formats.md describes the file.
import { join } from 'node:path';
import pLimit from 'p-limit';
import { ExecutionError, messageOf } from '../../common/errors';
import { writeAtomic } from '../../common/files';
import { jsonLines, readJournal, reopenJournal } from '../../common/journal';
import { SoleJournal, TakenOver } from '../../common/sole-writer';
import type { ToolCall, Turn } from '../../harness/llm/dialect';
import type { FailureKind } from '../../harness/llm/failure';
import type { Answer } from '../../harness/llm/remote';
import { asServed, type Served } from '../../harness/llm/served';
import type { Usage } from '../../harness/llm/usage';
import type { Quoted } from '../../script/target';
import { type EditorSettings, type Finish, labelOf } from './settings';

export const TRANSCRIPT_FILE = 'transcript.jsonl';

/** Only a `Finish` is followed by a grade. After any other, the episode can be taken up again. */
export type StopCondition = Finish | 'provider_error' | 'harness_error' | 'spend_limit' | 'interrupted';

export type Entry =
  | { type: 'start'; format: 'intraweight.transcript.v1'; editor_label: string; editor: EditorSettings; prompt: string }
  /** The built-in editor's have only text or a call. Its script's writes have `quoted`. */
  | ({ type: 'assistant'; text: string; calls: ToolCall[]; quoted?: Quoted } & Partial<Answer>)
  /** `call` is its line in the trajectory, from 0, or null if it never reached a tool. */
  | { type: 'tool'; id: string; name: string; content: string; ok: boolean; call: number | null }
  | { type: 'retry'; error: string; wait_seconds: number; change?: string }
  /** A reply that was paid for, and is no part of the conversation. */
  | { type: 'discarded'; reason: FailureKind | 'prompt_check'; usage: Usage | null; served: Served }
  /** `seconds` are those since the episode was started or last taken up. */
  | { type: 'stop'; condition: StopCondition; error?: string; failure?: FailureKind; seconds: number }
  | { type: 'grade_failure'; error: string; failure?: FailureKind };

export type TimedEntry = Entry & { time: string };

type OfType<Type extends Entry['type']> = Extract<TimedEntry, { type: Type }>;

export class Transcript {
  private readonly writes = pLimit(1);

  private constructor(
    private readonly journal: SoleJournal,
    readonly entries: TimedEntry[],
  ) {}

  /** Replaces any that the folder has. */
  static async create(folder: string, entries: TimedEntry[]): Promise<Transcript> {
    const path = join(folder, TRANSCRIPT_FILE);
    await writeAtomic(path, jsonLines(entries));
    return new Transcript(new SoleJournal(path), entries);
  }

  static async read(folder: string, { toAdd = false } = {}): Promise<Transcript> {
    const path = join(folder, TRANSCRIPT_FILE);
    const entries = await (toAdd ? reopenJournal : readJournal)<TimedEntry>(path);
    return new Transcript(new SoleJournal(path), entries);
  }

  get start(): OfType<'start'> {
    return this.all('start')[0]!;
  }

  /** Of each request that was paid for. */
  get usage(): (Usage | null)[] {
    return this.entries.flatMap((entry) => ('usage' in entry && entry.usage !== undefined ? [entry.usage] : []));
  }

  /** An LLM's replies, each with the results of its calls. */
  get turns(): Turn[] {
    const { editor } = this.start;
    if (editor.kind !== 'llm') return [];
    const turns: Turn[] = [];
    for (const entry of this.entries) {
      if (entry.type === 'tool') turns.at(-1)!.results.push({ id: entry.id, content: entry.content });
      if (entry.type === 'assistant')
        turns.push({ served: { api: editor.api, dropped: [], reasoned: true }, ...entry, results: [] });
    }
    return turns;
  }

  /** Of each reply that was paid for. Those that were used come last. */
  get served(): Served[] {
    return [...this.all('discarded'), ...this.turns].map(({ served }) => served);
  }

  /** The editor's settings, as its replies were served. */
  get settings(): EditorSettings {
    const { editor } = this.start;
    return editor.kind === 'llm' ? asServed(editor, this.served) : editor;
  }

  get label(): string {
    return labelOf(this.settings);
  }

  get seconds(): number {
    return this.all('stop').reduce((sum, { seconds }) => sum + seconds, 0);
  }

  all<Type extends Entry['type']>(type: Type): OfType<Type>[] {
    return this.entries.filter((entry): entry is OfType<Type> => entry.type === type);
  }

  /** Entries keep their order, whether or not each is waited for. */
  add(entry: Entry): Promise<void> {
    const timed = { ...entry, time: new Date().toISOString() };
    return this.writes(async () => {
      // As a `UserError`, a full disk would pass for a mistake of the editor's, and lower its score.
      await this.journal
        .add(timed)
        .catch((cause: unknown) =>
          Promise.reject(cause instanceof TakenOver ? cause : new ExecutionError(messageOf(cause), { cause })),
        );
      this.entries.push(timed);
    });
  }
}
