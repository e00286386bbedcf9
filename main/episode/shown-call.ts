// A call and its reply as the page shows them: writes as script lines, answers beside their prompts, and nothing too long.
import { z } from 'zod';
import { isRecord, tryJson } from '../common/parse';
import { clip } from '../common/text';
import { withoutNulls } from '../patch/expression';
import { parseWrite } from '../patch/operation';
import type { Printer } from '../script/print';
import { type Selection, selectionSchema } from '../patch/selection';
import { MAX_PROMPTS } from './tools/run-target';

export const MAX_TEXT = 21_000;
const MAX_REQUEST = 600;

const generations = z.array(z.object({ text: z.string() }));
const runReply = z.object({
  result: z.object({ edited: generations, base: generations.nullish().transform((base) => base ?? undefined) }),
  revision: z.int(),
});

const sliceRequest = z.object({
  tensor: z.string(),
  selection: selectionSchema.optional(),
  summary: z.boolean().optional(),
});

export interface CallContext {
  printer: Printer;
  /** What a write calls an array that an earlier call returned. */
  nameOf(handle: string, selection: Selection | undefined): string;
}

export const sliceOf = (request: unknown): z.output<typeof sliceRequest> | undefined =>
  sliceRequest.safeParse(withoutNulls(request)).data;

function requestText(name: string, request: object, { printer, nameOf }: CallContext): string {
  if (name === 'write_weights') return printer.write(parseWrite(request), nameOf);
  const slice = name === 'read_weights' ? sliceOf(request) : undefined;
  return slice
    ? `${slice.summary ? 'a summary of ' : ''}${printer.slice(slice.tensor, slice.selection)}`
    : JSON.stringify(withoutNulls(request));
}

/** `raw` is shown for a request that can't be read. */
export function shownCall(
  tool: string,
  read: () => unknown,
  raw: () => string,
  context: CallContext,
): { name: string; request: string; prompts?: string[] } {
  const name = clip(tool, 80);
  try {
    const request = z.looseObject({}).parse(read());
    const prompts = z.array(z.string()).safeParse(request.prompts).data;
    return {
      name,
      request: clip(requestText(name, request, context), MAX_REQUEST),
      prompts: prompts?.slice(0, MAX_PROMPTS).map((one) => clip(one, MAX_REQUEST)),
    };
  } catch {
    // A model may ask for anything, and its tool's reply says what is wrong with that.
    return { name, request: clip(raw(), MAX_REQUEST) };
  }
}

export function shownReply(tool: string, text: string, ok: boolean) {
  const json = tryJson(text);
  const run = tool === 'run_target' ? runReply.safeParse(json).data : undefined;
  // As the editor saw it, each number has a line of its own.
  const content = isRecord(json) ? JSON.stringify(json.result ?? json) : text.replace(/\n +/g, '');
  return { ok, content: clip(content, MAX_TEXT), answers: run && { ...run.result, writes: run.revision } };
}
