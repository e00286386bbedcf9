// A live transcript as the page shows it.
import { clip } from '../../../common/text';
import { requestOf } from '../../../episode/editors/llm/tools';
import type { TimedEntry, Transcript } from '../../../episode/editors/transcript';
import { FAILURES } from '../../../harness/llm/failure';
import { partNamingOf } from '../../../patch/naming';
import { CallShower, MAX_TEXT, shownReply } from '../../../episode/shown-call';
import type { Session } from '../../../episode/session';
import type { WeightSource } from '../../../tensor/weights';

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
      return {
        type: entry.type,
        number: entry.call === null ? undefined : entry.call + 1,
        ...shownReply(entry.name, entry.content, entry.ok),
      };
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

/** A call's number is its line in the trajectory, as in Review. */
export function showerFor({ model, trajectory }: Session, pristine: WeightSource | undefined): CallShower {
  const nameOf = (handle: string) => {
    const call = trajectory.findIndex(({ handles }) => handles?.includes(handle)) + 1;
    return call > 0 ? { name: `array_of_call_${call}`, call } : { name: 'unknown_array' };
  };
  return new CallShower(partNamingOf(model), pristine, nameOf);
}

/** A page asks again and again while a transcript grows, and each entry is worked out once. */
const shownSoFar = new WeakMap<Transcript, { shower: CallShower; entries: ReturnType<typeof shownEntry>[] }>();

export function shownEntries(transcript: Transcript, from: number, session: Session) {
  if (!shownSoFar.has(transcript))
    shownSoFar.set(transcript, { shower: showerFor(session, session.model.checkpoint), entries: [] });
  const { shower, entries } = shownSoFar.get(transcript)!;
  for (const entry of transcript.entries.slice(entries.length)) entries.push(shownEntry(entry, shower));
  return entries.slice(from);
}
