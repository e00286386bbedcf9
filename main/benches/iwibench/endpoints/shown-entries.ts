// A live transcript as the page shows it.
import { clip } from '../../../common/text';
import { requestOf } from '../../../episode/editors/llm/tools';
import type { TimedEntry, Transcript } from '../../../episode/editors/transcript';
import { FAILURES } from '../../../harness/llm/failure';
import { Printer } from '../../../script/print';
import { type CallContext, MAX_TEXT, shownCall, shownReply } from '../../../episode/shown-call';
import type { Session } from '../../../episode/session';

function shownEntry(entry: TimedEntry, context: CallContext) {
  switch (entry.type) {
    case 'start':
      return { type: entry.type, prompt: clip(entry.prompt, MAX_TEXT), characters: entry.prompt.length };
    case 'assistant':
      return {
        type: entry.type,
        text: clip(entry.text, MAX_TEXT),
        reasoning: clip(entry.reasoning ?? '', MAX_TEXT),
        calls: entry.calls.map((call) =>
          shownCall(
            call.name,
            () => requestOf(call),
            () => call.arguments,
            context,
          ),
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

export function shownEntries(transcript: Transcript, from: number, { model, trajectory }: Session) {
  const nameOf = (handle: string): string => {
    const number = transcript
      .all('tool')
      .findIndex(({ call }) => call !== null && trajectory[call]?.handles?.includes(handle));
    return number < 0 ? 'unknown_array' : `array_of_call_${number + 1}`;
  };
  const context = { printer: new Printer(model), nameOf };
  return transcript.entries.slice(from).map((entry) => shownEntry(entry, context));
}
