// A recorded trajectory as a script: a statement for each write, and a comment for every other call.
import { z } from 'zod';
import { messageOf, UserError } from '../common/errors';
import { parseWith } from '../common/parse';
import { clip, formatShape, oneLine } from '../common/text';
import { readRecords } from '../common/records/read';
import type { OpenModel } from '../model/open';
import { withoutNulls } from '../patch/expression';
import { partNamingOf } from '../patch/naming';
import { parseWrite, type Write } from '../patch/operation';
import { indexText, type PrintedScript, Printer } from '../script/print';
import { resolveSelection, type Selection, selectionSchema } from '../patch/selection';
import { Weights } from '../tensor/weights';
import { fittingHandles } from './handle-fit';
import { Recogniser } from './words/recogniser';

const MAX_CALLS = 20_000;

const entrySchema = z.object({
  tool: z.string(),
  request: z.unknown(),
  ok: z.boolean(),
  error: z.string().nullish(),
  handles: z.array(z.string()).optional(),
});

export type RecordedCall = z.output<typeof entrySchema>;

export async function parseTrajectory(content: string, name: string): Promise<RecordedCall[]> {
  const records = await readRecords({ name, content }, { maxRows: MAX_CALLS });
  return records.map(({ value, place }) => parseWith(entrySchema, value, place));
}

const readSchema = z.object({
  tensor: z.string().optional(),
  handle: z.string().optional(),
  selection: selectionSchema.optional(),
  summary: z.boolean().optional(),
});

const inspectSchema = z.object({
  texts: z.array(z.string()),
  input_ids: z.array(z.array(z.int())).optional(),
  layers: z.array(z.int()),
  positions: z.array(z.int()),
  kinds: z.array(z.string()).default(['residual']),
  token_ids: z.array(z.int()).default([]),
  compare_base: z.boolean().default(false),
});

/** An array that a call returned. It gets a line of its own only if a write uses it. */
interface Held {
  handle: string | undefined;
  shape: number[];
  /** Absent where a script can't compute it. */
  code: (() => string) | undefined;
  variable?: string;
}

class Transcriber {
  readonly printer: Printer;
  readonly lines: string[] = [];
  /** The names of slices that a write takes back. The script keeps their values before it changes any. */
  readonly kept = new Map<string, string>();
  private readonly catalogue: Weights;
  private readonly recogniser: Recogniser;
  /** Since the last write, which drops them all. */
  private held: Held[] = [];
  private variables = 0;
  private wrote = false;

  constructor(private readonly model: OpenModel) {
    this.printer = new Printer(partNamingOf(model));
    this.recogniser = new Recogniser(this.printer, model.checkpoint);
    this.catalogue = new Weights(model.checkpoint);
  }

  add({ tool, request, ok, error, handles }: RecordedCall): void {
    if (!ok) return this.comment(`${tool} was ${error === 'AbortError' ? 'stopped' : 'refused'}`);
    if (tool === 'write_weights') return this.write(parseWrite(request));
    const arrays =
      tool === 'read_weights' ? this.read(request) : tool === 'inspect_target' ? this.inspect(request) : [];
    if (tool !== 'read_weights') this.comment(`${tool} ${JSON.stringify(request)}`);
    this.held.push(...arrays.map((array, i) => ({ ...array, handle: handles?.[i] })));
  }

  private comment(text: string): void {
    this.lines.push(`# ${oneLine(clip(text, 160))}`);
  }

  private read(request: unknown): Omit<Held, 'handle'>[] {
    const { tensor, handle, selection, summary } = parseWith(readSchema, withoutNulls(request), 'read_weights');
    const what =
      tensor === undefined
        ? handle === undefined
          ? 'the manifest'
          : 'a held array'
        : this.printer.slice(tensor, selection);
    this.comment(`read_weights ${summary ? 'a summary of ' : ''}${what}`);
    if (summary) return [];
    if (tensor !== undefined) this.recogniser.read({ tensor, selection });
    if (tensor !== undefined)
      return [{ shape: resolveSelection(this.catalogue.tensor(tensor).shape, selection).shape, code: () => what }];
    if (handle === undefined) return [];
    const named = this.held.filter((held) => held.handle === handle);
    // Without the handle's name, this may be a part of any array that is large enough.
    return (named.length > 0 ? named : this.held).flatMap((whole) => {
      try {
        const { shape } = resolveSelection(whole.shape, selection);
        return [{ shape, code: whole.code && (() => this.variable(whole) + indexText(whole.shape, selection)) }];
      } catch {
        return [];
      }
    });
  }

  /** In the order in which the tool hands out its handles. */
  private inspect(request: unknown): Omit<Held, 'handle'>[] {
    const {
      texts,
      input_ids: exact,
      layers,
      positions,
      kinds,
      token_ids: ids,
      compare_base: compare,
    } = parseWith(inspectSchema, withoutNulls(request), 'inspect_target');
    const { hidden } = this.model.checkpoint.architecture.dimensions;
    const at = `position=[${positions.join(', ')}]`;
    const pass = (computable: boolean): Omit<Held, 'handle'>[] =>
      texts.flatMap((text, i) => {
        const input = exact?.[i] ? `from_tokens([${exact[i].join(', ')}])` : JSON.stringify(text);
        const array = (width: number, name: string, args: string): Omit<Held, 'handle'> => ({
          shape: [positions.length, width],
          code: computable && name !== 'statistics' ? () => `${name}(${input}, ${args}, ${at})` : undefined,
        });
        const layered = [...new Set(kinds)].filter((kind) =>
          ['residual', 'attention', 'mlp', 'statistics'].includes(kind),
        );
        return [
          ...layers.flatMap((layer) =>
            layered.map((kind) => array(kind === 'statistics' ? 5 : hidden, kind, `layer=${layer}`)),
          ),
          ...(kinds.includes('probabilities') ? [array(ids.length, 'probabilities', `[${ids.join(', ')}]`)] : []),
        ];
      });
    // A script sees only the weights as it has left them, which are the base's until its first write.
    return [...(compare ? pass(!this.wrote) : []), ...pass(true)];
  }

  private variable(held: Held): string {
    if (held.variable === undefined) {
      const code = held.code!();
      held.variable = `h${++this.variables}`;
      this.lines.push(`${held.variable} = ${code}`);
    }
    return held.variable;
  }

  /** Script text for a write's literal values, where they are something that it can say. */
  private wordsFor(write: Write): string | undefined {
    const found = this.recogniser.write(write);
    if (found?.kind !== 'pristine') return found?.text;
    const slice = this.printer.slice(write.tensor, write.selection);
    if (!this.kept.has(slice)) this.kept.set(slice, `pristine${this.kept.size + 1}`);
    return this.kept.get(slice);
  }

  private write(write: Write): void {
    const named = new Map(
      this.held.flatMap((held) => (held.handle === undefined ? [] : [[held.handle, held] as const])),
    );
    const fitting = fittingHandles(write, this.held, this.catalogue);
    const nameOf = (handle: string, selection: Selection | undefined): string => {
      const candidates = named.has(handle) ? [named.get(handle)!] : (fitting.get(handle) ?? []);
      const usable = candidates.filter(({ code }) => code);
      const distinct = usable.filter((held, i) => usable.findIndex(({ code }) => code!() === held.code!()) === i);
      const [only] = distinct;
      if (only && distinct.length === 1 && usable.length === candidates.length) {
        if (!named.has(handle))
          this.comment(
            `The record doesn't name its handles. Only one array of shape ${formatShape(only.shape)} fits here.`,
          );
        return this.variable(only) + indexText(only.shape, selection);
      }
      const choices = distinct.slice(0, 12).map((held) => this.variable(held));
      this.comment(
        choices.length > 0
          ? `The record doesn't say which array the next line used. Put one of ${choices.join(', ')} in place of unknown_array.`
          : "The next line used an array that a script can't compute again. Open the patch file instead.",
      );
      return `unknown_array${indexText(only?.shape ?? [], selection)}`;
    };
    const words = this.wordsFor(write);
    this.lines.push(this.printer.write(write, nameOf, (array) => words ?? this.printer.array(array)));
    this.held = [];
    this.wrote = true;
  }
}

export function scriptOfTrajectory(calls: readonly RecordedCall[], model: OpenModel): PrintedScript {
  const transcriber = new Transcriber(model);
  calls.forEach((call, i) => {
    try {
      transcriber.add(call);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(`Call ${i + 1} of the trajectory can't be replayed on this model: ${messageOf(error)}`);
    }
  });
  const lines = [...[...transcriber.kept].map(([slice, name]) => `${name} = array(${slice})`), ...transcriber.lines];
  return { script: lines.map((line) => `${line}\n`).join(''), arrays: transcriber.printer.arrays };
}
