// The arrays that an agent held before a write, made again from the requests that gave them.
import { UserError } from '../../common/errors';
import { isRecord } from '../../common/parse';
import type { Work } from '../../common/work';
import type { OpenModel } from '../../model/open';
import { evaluate, withoutNulls } from '../../patch/expression';
import type { Inference } from '../../infer/inference';
import { buildPatch } from '../../patch/patch-file';
import { resolveSelection, type Selection, selectionSchema } from '../../patch/selection';
import { inspectTarget } from '../../episode/tools/inspect-target';
import type { ToolState } from '../../episode/tools/tool';
import { type NdArray, sliceArray } from '../../tensor/array';
import type { Weights } from '../../tensor/weights';
import { handlesInReply } from '../timeline/reply-handles';
import { sliceOf } from '../../episode/shown-call';
import type { Step } from '../timeline/steps';

export type NumberedStep = Step & { number: number };

export interface Held {
  /** The call that gave it, and its place among that call's arrays. */
  call: number;
  index: number;
  description: string;
  shape: readonly number[];
  /** Its handle, where a record gives that. */
  name?: string;
  /** A handle that is probably its own. */
  guess?: string;
  /** The weights that it was read from. A capture has none. */
  slice?: { tensor: string; selection?: Selection };
  /** It is a part of an array that the record doesn't name. */
  isUnsure?: boolean;
  /** No write has come since the call, so `weights` are those of then. `blur` goes over what the model computed. */
  value(weights: Weights, blur?: (array: NdArray) => NdArray): NdArray;
}

export interface Replayer extends Work {
  model: OpenModel;
  inference: Inference;
}

function read(step: NumberedStep, weights: Weights, earlier: readonly Held[]): Held[] {
  const request = withoutNulls(step.request) as Record<string, unknown>;
  if (request.summary) return [];
  const own = {
    call: step.number,
    index: 0,
    name: step.handles?.[0] ?? handlesInReply(step.reply ?? '').placed.get(''),
  };
  const found = sliceOf(request);
  if (found) {
    const slice = { tensor: found.tensor, selection: found.selection };
    const { shape } = resolveSelection(weights.tensor(slice.tensor).shape, slice.selection);
    const value = (now: Weights): NdArray =>
      evaluate(slice, { weights: now, handles: new Map(), maxElements: Infinity });
    return [{ ...own, shape, slice, value, description: `the read of call ${step.number}` }];
  }
  if (request.handle === undefined) return [];
  const selection = selectionSchema.safeParse(request.selection).data;
  const named = earlier.filter(({ name }) => name === request.handle);
  return (named.length > 0 ? named : earlier.filter(({ name }) => name === undefined)).flatMap((whole): Held[] => {
    try {
      const { region, shape } = resolveSelection(whole.shape, selection);
      const value: Held['value'] = (...args) => ({ shape, data: sliceArray(whole.value(...args), region) });
      const isUnsure = named.length === 0 || whole.isUnsure;
      return [{ ...own, shape, slice: whole.slice, value, isUnsure, description: `a part of ${whole.description}` }];
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  });
}

/** The place of each array in a result, in the order of its JSON. */
function placesIn(value: unknown, path: string[] = []): [handle: string, place: string][] {
  if (isRecord(value) && typeof value.handle === 'string') return [[value.handle, path.join('.')]];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => placesIn(item, [...path, key]));
}

function describe(place: string, call: number): string {
  const [side, , text, , layer, kind = 'probabilities'] = place.split('.');
  const where = `text ${Number(text) + 1}${layer === undefined ? '' : `, layer ${layer}`}`;
  return `the ${side === 'base' ? "base's " : ''}${kind} of ${where} in call ${call}`;
}

async function inspect(step: NumberedStep, weights: Weights, { model, inference, signal }: Replayer): Promise<Held[]> {
  const handles = new Map<string, NdArray>();
  const patch = () => buildPatch(weights, model.identity);
  const state: ToolState = {
    model,
    inference,
    weights,
    handles,
    patch,
    maxElements: Infinity,
    wrote: () => 0,
    refundTokens: () => undefined,
  };
  const { edited, base } = await inspectTarget(step.request, state).run(signal);
  const { placed, afterGap } = handlesInReply(step.reply ?? '');
  const baseIsFirst = [...placed.keys()][0]?.startsWith('base');
  const places = new Map(placesIn(baseIsFirst ? { base, edited } : { edited, base }));
  const guesses = new Map([...places.keys()].toReversed().map((handle, i) => [handle, afterGap.at(-1 - i)]));
  return [...handles].map(([handle, array], index) => ({
    call: step.number,
    index,
    description: describe(places.get(handle)!, step.number),
    shape: array.shape,
    name: step.handles?.[index] ?? placed.get(places.get(handle)!),
    guess: guesses.get(handle),
    value: (_, blur) => blur?.(array) ?? array,
  }));
}

/** `steps` are the successful calls since the last write. An inspection is run again only if one of `wanted` may be its. */
export async function heldAfter(
  steps: readonly NumberedStep[],
  wanted: readonly string[],
  weights: Weights,
  replayer: Replayer,
): Promise<Held[]> {
  const gather = async (withCaptures: boolean): Promise<Held[]> => {
    const held: Held[] = [];
    for (const step of steps.filter(({ request }) => isRecord(request))) {
      if (step.tool === 'read_weights') held.push(...read(step, weights, held));
      if (step.tool === 'inspect_target' && withCaptures) held.push(...(await inspect(step, weights, replayer)));
    }
    return held;
  };
  const reads = await gather(false);
  const isEnough = wanted.every((handle) => reads.some(({ name, isUnsure }) => name === handle && !isUnsure));
  return isEnough ? reads : gather(true);
}
