// A call and its reply as the page shows them: writes as script lines, answers beside their prompts, and nothing too long.
import { z } from 'zod';
import { isRecord, tryJson } from '../common/parse';
import { clip, formatCount, formatNumber, plural } from '../common/text';
import { withoutNulls } from '../patch/expression';
import type { Naming } from '../patch/naming';
import { parseWrite } from '../patch/operation';
import { indexText, MAX_INLINE_VALUES, Printer } from '../script/print';
import type { Quoted } from '../script/target';
import type { NdArray } from '../tensor/array';
import { normOf } from '../tensor/summary';
import type { WeightSource } from '../tensor/weights';
import { type Selection, selectionSchema } from '../patch/selection';
import { MAX_PROMPTS } from './tools/run-target';
import { Recogniser } from './words/recogniser';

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

const handleRequest = sliceRequest.omit({ tensor: true }).extend({ handle: z.string() });

export const sliceOf = (request: unknown): z.output<typeof sliceRequest> | undefined =>
  sliceRequest.safeParse(withoutNulls(request)).data;

export interface ShownCall {
  name: string;
  request: string;
  prompts?: string[];
  /** The whole request, where `request` only sums it up. */
  details?: string;
  /** Whose values it reads: a tensor's, or an earlier call's. */
  reads?: string;
  /** The statement that made it, where a script did. */
  quoted?: Quoted;
}

export interface CallToShow {
  tool: string;
  /** It throws if the request can't be read, and `raw` is then shown. */
  read(): unknown;
  raw(): string;
  quoted?: Quoted;
  /** Whether it succeeded, where that is known yet. */
  ok?: boolean;
}

/** An array that an earlier call returned, and that call's number if it is known. */
type Namer = (handle: string) => { name: string; call?: number };

const inspectRequest = z.object({
  texts: z.array(z.string()),
  layers: z.array(z.int()),
  positions: z.array(z.int()),
  kinds: z.array(z.string()).default(['residual']),
});

/** Its texts may be whole chats, with their template, so they are folded away. */
function inspection(request: object): Pick<ShownCall, 'request' | 'details'> | undefined {
  const asked = inspectRequest.safeParse(withoutNulls(request)).data;
  if (!asked) return undefined;
  const { texts, layers, positions, kinds } = asked;
  const where = kinds.some((kind) => kind !== 'probabilities')
    ? ` in layer${layers.length === 1 ? '' : 's'} ${layers.join(', ')},`
    : '';
  return {
    request: `${kinds.join(', ')}${where} at ${plural(positions.length, 'position')} of ${plural(texts.length, 'text')}`,
    details: clip(JSON.stringify(withoutNulls(request)), MAX_TEXT),
  };
}

/** Shows one rollout's calls. It must be given them in order, since a write is told in terms of earlier reads. */
export class CallShower {
  private readonly printer: Printer;
  private readonly recogniser: Recogniser;

  constructor(
    naming: Naming,
    pristine: WeightSource | undefined,
    private readonly nameOf: Namer,
  ) {
    this.printer = new Printer(naming);
    this.recogniser = new Recogniser(this.printer, pristine);
  }

  show({ tool, read, raw, quoted, ok }: CallToShow): ShownCall {
    const name = clip(tool, 80);
    try {
      const request = z.looseObject({}).parse(read());
      const prompts = z.array(z.string()).safeParse(request.prompts).data;
      const shown = this.inWords(name, request, ok === false) ?? { request: JSON.stringify(withoutNulls(request)) };
      return {
        name,
        ...shown,
        request: clip(shown.request, MAX_REQUEST),
        prompts: prompts?.slice(0, MAX_PROMPTS).map((one) => clip(one, MAX_REQUEST)),
        quoted: quoted && {
          script: clip(quoted.script, MAX_REQUEST),
          recipe: quoted.recipe && clip(quoted.recipe, MAX_REQUEST),
        },
      };
    } catch {
      if (ok && name === 'write_weights') this.recogniser.missedWrite();
      // A model may ask for anything, and its tool's reply says what is wrong with that.
      return { name, request: clip(raw(), MAX_REQUEST) };
    }
  }

  private inWords(tool: string, request: object, isRefused: boolean): Omit<ShownCall, 'name'> | undefined {
    if (tool === 'write_weights') return { request: this.write(request, isRefused) };
    if (tool === 'read_weights') return this.read(request);
    return tool === 'inspect_target' ? inspection(request) : undefined;
  }

  private read(request: object): Pick<ShownCall, 'request' | 'reads'> | undefined {
    const asked = sliceOf(request) ?? handleRequest.safeParse(withoutNulls(request)).data;
    if (!asked) return undefined;
    const part = (selection?: Selection): string =>
      'tensor' in asked ? this.printer.slice(asked.tensor, selection) : this.held(asked.handle, selection);
    if (asked.summary) return { request: `a summary of ${part(asked.selection)}` };
    if ('tensor' in asked) this.recogniser.read(asked);
    const call = 'handle' in asked && this.nameOf(asked.handle).call;
    return { request: part(asked.selection), reads: call ? `the result of call ${call}` : clip(part(), MAX_REQUEST) };
  }

  private write(request: object, isRefused: boolean): string {
    const write = parseWrite(request);
    const found = isRefused ? undefined : this.recogniser.write(write);
    const words = found?.kind === 'pristine' ? '‹its pristine values›' : found?.text;
    return this.printer.write(
      write,
      (handle, selection) => this.held(handle, selection),
      (array) => words ?? this.describe(array),
    );
  }

  private held(handle: string, selection: Selection | undefined): string {
    return this.nameOf(handle).name + indexText([], selection);
  }

  /** The brackets are no part of the script language, so nobody takes this for code. */
  private describe(array: NdArray): string {
    if (array.data.length <= MAX_INLINE_VALUES) return this.printer.array(array);
    return `‹${array.shape.map((length) => formatCount(length)).join(' × ')} values of norm ${formatNumber(normOf(array.data), 3)}›`;
  }
}

export function shownReply(tool: string, text: string, ok: boolean) {
  const json = tryJson(text);
  const run = tool === 'run_target' ? runReply.safeParse(json).data : undefined;
  // As the editor saw it, each number has a line of its own.
  const content = isRecord(json) ? JSON.stringify(json.result ?? json) : text.replace(/\n +/g, '');
  return { ok, content: clip(content, MAX_TEXT), answers: run && { ...run.result, writes: run.revision } };
}
