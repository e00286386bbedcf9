// A live transcript as the page shows it.
import { clip } from '../../../common/text';
import { requestOf } from '../../../episode/editors/llm/tools';
import type { TimedEntry, Transcript } from '../../../episode/editors/transcript';
import { FAILURES } from '../../../harness/llm/failure';
import { partNamingOf } from '../../../patch/naming';
import { CallShower, MAX_TEXT, shownReply } from '../../../episode/shown-call';
import type { Session } from '../../../episode/session';

function shownEntry(entry: TimedEntry, shower: CallShower) {
  switch (entry.type) {
    case 'start':
      return { type: entry.type, prompt: clip(entry.prompt, MAX_TEXT), characters: entry.prompt.length };
    case 'assistant':
      return {
        type: entry.type,
        text: clip(entry.text, MAX_TEXT),
        reasoning: clip(entry.reasoning ?? '', MAX_TEXT),
        calls: entry.calls.map((call) =>
          shower.show({
            tool: call.name,
            read: () => requestOf(call),
            raw: () => call.arguments,
            quoted: entry.quoted,
          }),
        ),
        usage: entry.usage,
        seconds: entry.seconds,
        wasCut: entry.finish_reason === 'length',
      };
    case 'tool':
      return { type: entry.type, ...shownReply(entry.name, entry.content, entry.ok) };
    case 'discarded': {
      const { type, usage, reason } = entry;
      return {
        type,
        usage,
        why: reason === 'prompt_check' ? 'a check that the whole prompt is read' : FAILURES[reason],
      };
    }
    default:
      return entry;
  }
}

function showerFor(transcript: Transcript, { model, trajectory }: Session): CallShower {
  const nameOf = (handle: string) => {
    const number = transcript
      .all('tool')
      .findIndex(({ call }) => call !== null && trajectory[call]?.handles?.includes(handle));
    return number < 0 ? { name: 'unknown_array' } : { name: `array_of_call_${number + 1}`, call: number + 1 };
  };
  return new CallShower(partNamingOf(model), model.checkpoint, nameOf);
}

/** A page asks again and again while a transcript grows, and each entry is worked out once. */
const shownSoFar = new WeakMap<Transcript, { shower: CallShower; entries: ReturnType<typeof shownEntry>[] }>();

export function shownEntries(transcript: Transcript, from: number, session: Session) {
  if (!shownSoFar.has(transcript)) shownSoFar.set(transcript, { shower: showerFor(transcript, session), entries: [] });
  const { shower, entries } = shownSoFar.get(transcript)!;
  for (const entry of transcript.entries.slice(entries.length)) entries.push(shownEntry(entry, shower));
  return entries.slice(from);
}
