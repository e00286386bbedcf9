// A transcript as the page shows it: writes as script lines, answers beside their prompts, and nothing too long.
import { z } from 'zod';
import { isRecord, tryJson } from '../common/parse';
import { clip } from '../common/text';
import { requestOf } from '../editors/llm/tools';
import type { TimedEntry, Transcript } from '../editors/transcript';
import type { ToolCall } from '../llm/dialect';
import { parseWrite } from '../patch/operation';
import { Printer } from '../patch/script/print';
import { selectionSchema } from '../patch/selection';
import type { Session } from '../suites/iwibench/session';
import { MAX_PROMPTS } from '../suites/iwibench/tools/run-target';

const MAX_TEXT = 21_000;
const MAX_REQUEST = 600;

const generations = z.array(z.object({ text: z.string() }));
const runReply = z.object({
  result: z.object({ edited: generations, base: generations.optional() }),
  revision: z.int(),
});

const sliceRequest = z.object({
  tensor: z.string(),
  selection: selectionSchema.optional(),
  summary: z.boolean().optional(),
});

interface Context {
  printer: Printer;
  /** What a write calls an array that an earlier call returned. */
  nameOf(handle: string): string;
}

function requestText(name: string, request: object, { printer, nameOf }: Context): string {
  if (name === 'write_weights') return printer.write(parseWrite(request), nameOf);
  const slice = name === 'read_weights' ? sliceRequest.safeParse(request).data : undefined;
  return slice
    ? `${slice.summary ? 'a summary of ' : ''}${printer.slice(slice.tensor, slice.selection)}`
    : JSON.stringify(request);
}

function shownCall(call: ToolCall, context: Context): { name: string; request: string; prompts?: string[] } {
  const name = clip(call.name, 80);
  try {
    const request = requestOf(call);
    const prompts = z.array(z.string()).safeParse(request.prompts).data;
    return {
      name,
      request: clip(requestText(name, request, context), MAX_REQUEST),
      prompts: prompts?.slice(0, MAX_PROMPTS).map((one) => clip(one, MAX_REQUEST)),
    };
  } catch {
    // A model may ask for anything, and its tool's reply says what is wrong with that.
    return { name, request: clip(call.arguments, MAX_REQUEST) };
  }
}

function shownEntry(entry: TimedEntry, context: Context) {
  switch (entry.type) {
    case 'start':
      return { type: entry.type, prompt: clip(entry.prompt, MAX_TEXT), characters: entry.prompt.length };
    case 'assistant':
      return {
        type: entry.type,
        text: clip(entry.text, MAX_TEXT),
        reasoning: clip(entry.reasoning ?? '', MAX_TEXT),
        calls: entry.calls.map((call) => shownCall(call, context)),
        usage: entry.usage,
        seconds: entry.seconds,
        wasCut: entry.finish_reason === 'length',
      };
    case 'tool': {
      const json = tryJson(entry.content);
      const run = entry.name === 'run_target' ? runReply.safeParse(json).data : undefined;
      // As the editor saw it, each number has a line of its own.
      const content = isRecord(json) ? JSON.stringify(json.result) : entry.content.replace(/\n +/g, '');
      const answers = run && { ...run.result, writes: run.revision };
      return { type: entry.type, ok: entry.ok, content: clip(content, MAX_TEXT), answers };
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
