import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../common/errors';
import { chunks } from '../common/lists';
import { formatCount } from '../common/text';
import type { CaptureKind } from '../model/architectures/types';
import type { OpenModel } from '../model/open';
import { type Write, writeToWire } from '../patch/operation';
import type { Location } from '../script/diagnostic';
import type { Probe, Quoted, ScriptTarget } from '../script/target';
import { resolveSelection, type Selection } from '../patch/selection';
import { concatenate, fromNested, type NdArray, rowOf, sizeOf } from '../tensor/array';
import type { TensorInfo } from '../tensor/weights';
import { covers, planInspections, rangesOver } from './inspections';
import { mlpInput } from './mlp-input';
import { checkRequestSize, type Session, type ToolName, type ToolResult } from './session';
import { LIMITS } from './tools/budget';
import { type Inspection, MAX_TOKEN_IDS } from './tools/inspect-target';
import { MAX_PROMPTS } from './tools/run-target';
import type { HeldArray } from './tools/tool';

/** Cuts a selection into parts of at most `limit` elements, in row-major order. */
function split(shape: readonly number[], selection: Selection | undefined, limit: number): Selection[] {
  const whole = selection ?? shape.map((length): [number, number] => [0, length]);
  const size = sizeOf(resolveSelection(shape, whole).shape);
  if (size <= limit) return [whole];
  const axis = whole.findIndex((entry) => typeof entry !== 'number' && entry[1] - entry[0] > 1);
  const [start, stop] = whole[axis] as [number, number];
  const step = Math.max(1, Math.floor(limit / (size / (stop - start))));
  return Array.from({ length: Math.ceil((stop - start) / step) }, (_, i) => start + i * step).flatMap((from) =>
    split(shape, whole.with(axis, [from, Math.min(stop, from + step)]), limit),
  );
}

/** Runs a script as an agent would have to: every read, capture and write is a charged call of the four tools. */
export class EpisodeTarget implements ScriptTarget {
  readonly mode = 'episode';
  readonly model: OpenModel;

  constructor(
    private readonly session: Session,
    private readonly signal?: AbortSignal,
    /** Hears of each write that a script has made. */
    private readonly onWrite?: ScriptTarget['write'],
  ) {
    this.model = session.model;
  }

  get callsLeft(): number {
    return this.session.budget.left('tool_calls');
  }

  read(tensor: TensorInfo, selection: Selection | undefined): Promise<Float32Array> {
    return this.fetch({ tensor: tensor.name }, tensor.shape, selection);
  }

  async write(write: Write, statement: Location, quoted?: Quoted): Promise<void> {
    await this.send(write, quoted);
    await this.onWrite?.(write, statement);
  }

  /** Without `quoted`, no statement of a script asked for it. */
  async send(write: Write, quoted?: Quoted): Promise<void> {
    const { shape } = this.model.checkpoint.tensors.find(({ name }) => name === write.tensor)!;
    const splittable = write.operation === 'fill' || write.operation === 'scale';
    const parts = splittable ? split(shape, write.selection, LIMITS.tensor_elements) : [];
    for (const part of parts.length > 1 ? parts.map((selection) => ({ ...write, selection })) : [write])
      await this.call('write_weights', writeToWire(part), { cancellable: false, quoted });
  }

  async capture(probes: readonly Probe[], layers: number[], kind: CaptureKind): Promise<NdArray[][]> {
    const byLayer: NdArray[][] = [];
    for (const layer of layers) byLayer.push(await this.captureAt(probes, layer, kind));
    return probes.map((_, i) => byLayer.map((arrays) => arrays[i]!));
  }

  /** For each kind and each probe. The kinds share their inspections. */
  captureKinds(probes: readonly Probe[], layer: number, kinds: readonly CaptureKind[]): Promise<NdArray[][]> {
    return this.inspect(probes, { layers: [layer], kinds }, ({ activations }) =>
      kinds.map((kind) => activations[layer]![kind]!),
    );
  }

  private async captureAt(probes: readonly Probe[], layer: number, kind: CaptureKind): Promise<NdArray[]> {
    return kind === 'mlp_input' ? mlpInput(this, probes, layer) : (await this.captureKinds(probes, layer, [kind]))[0]!;
  }

  async probabilities(probes: readonly Probe[], ids: readonly number[]): Promise<NdArray[]> {
    if (ids.length > MAX_TOKEN_IDS)
      throw new UserError(`Found ${ids.length} tokens; an episode's limit is ${MAX_TOKEN_IDS} a call.`);
    const fields = { layers: [0], kinds: ['probabilities'], token_ids: ids };
    return (await this.inspect(probes, fields, ({ probabilities }) => [probabilities!]))[0]!;
  }

  async generate(prompts: readonly string[], maxNewTokens: number): Promise<string[]> {
    const answers: string[] = [];
    for (const some of chunks(prompts, MAX_PROMPTS)) {
      const { edited } = await this.call('run_target', { prompts: some, max_new_tokens: maxNewTokens });
      answers.push(...edited.map(({ text }) => text));
    }
    return answers;
  }

  /** The parts of one write can't be cancelled, or it would be left half made. */
  private async call<Name extends ToolName>(
    tool: Name,
    request: unknown,
    { cancellable = true, quoted }: { cancellable?: boolean; quoted?: Quoted } = {},
  ): Promise<ToolResult<Name>> {
    checkRequestSize(request);
    return (await this.session.call(tool, request, cancellable ? this.signal : undefined, undefined, quoted)).result;
  }

  /** A reply shows only so many numbers, so a large slice takes several calls. */
  private async fetch(
    source: { tensor: string } | { handle: string },
    shape: readonly number[],
    selection?: Selection,
  ): Promise<Float32Array> {
    const parts = split(shape, selection, LIMITS.returned_scalars);
    if (parts.length > Math.max(1, this.callsLeft)) {
      throw new UserError(
        `Reading this takes ${formatCount(parts.length)} calls of ${formatCount(LIMITS.returned_scalars)} numbers, which is more than are left. Read a smaller slice.`,
      );
    }
    const values: Float32Array[] = [];
    for (const part of parts)
      values.push(
        fromNested(((await this.call('read_weights', { ...source, selection: part })) as HeldArray).values).data,
      );
    return concatenate(values);
  }

  /** For each array that is picked from a reply, and each probe. */
  private async inspect(
    probes: readonly Probe[],
    fields: object,
    pick: (sequence: Inspection['sequences'][number]) => HeldArray[],
  ): Promise<NdArray[][]> {
    const found: (Probe & { rows: Map<number, Float32Array> })[][] = [];
    for (const { sequences, positions } of planInspections(probes)) {
      const texts = this.reaching(sequences, positions.at(-1)!);
      const { edited } = await this.call('inspect_target', { ...texts, positions, ...fields });
      for (const [i, sequence] of sequences.entries())
        for (const [n, array] of pick(edited.sequences[i]!).entries())
          (found[n] ??= []).push({ ...sequence, rows: await this.rowsOf(array, positions, sequence.positions) });
    }
    return found.map((sequences) =>
      probes.map((probe) => {
        const holders = sequences.filter((sequence) => covers(sequence, probe));
        const data = concatenate(probe.positions.map((at) => holders.find(({ rows }) => rows.has(at))!.rows.get(at)!));
        return { shape: [probe.positions.length, data.length / probe.positions.length], data };
      }),
    );
  }

  /** By position. Values that the reply had no room for are read back through their handle. */
  private async rowsOf(
    { handle, shape, values }: HeldArray,
    positions: readonly number[],
    wanted: readonly number[],
  ): Promise<Map<number, Float32Array>> {
    const [rows, width] = [new Map<number, Float32Array>(), shape[1]!];
    const own = wanted.map((position) => positions.indexOf(position));
    const ranges = values ? [[0, shape[0]!] as const] : rangesOver(own, Math.floor(LIMITS.returned_scalars / width));
    for (const [first, stop] of ranges) {
      const data = values
        ? fromNested(values).data
        : await this.fetch({ handle }, shape, [
            [first, stop],
            [0, width],
          ]);
      for (let row = first; row < stop; row++) rows.set(positions[row]!, rowOf({ shape, data }, row - first));
    }
    return rows;
  }

  /**
   * The texts of one call share their positions, so a short one is padded. Later tokens can't affect earlier ones.
   * Their tokens go with them only where the tool would find others.
   */
  private reaching(sequences: readonly Probe[], position: number): { texts: string[]; input_ids?: number[][] } {
    const { tokenizer } = this.model;
    const [padding = 0] = tokenizer.specialIds;
    const gaps = sequences.map(({ tokens }) => Math.max(0, position + 1 - tokens.length));
    const texts = sequences.map(({ text }, i) => text + tokenizer.piece(padding).repeat(gaps[i]!));
    const ids = sequences.map(({ tokens }, i) => [...tokens, ...Array<number>(gaps[i]!).fill(padding)]);
    const areSame = texts.every((text, i) => isDeepStrictEqual(tokenizer.encodeLiteral(text), ids[i]));
    return areSame ? { texts } : { texts, input_ids: ids };
  }
}
