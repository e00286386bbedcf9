import { concatenate, type NdArray } from '../tensor/array';
import { Batch } from './batch';
import { type Intervened, isInner, placeChanges, type Site } from './interventions';
import { type Term, valuesOf } from './loss';
import type { Pause } from '../compute/unit';
import type { Variant } from './variant';

type Kind = Exclude<Site, 'pattern'>;

export interface CaptureRequest extends Intervened {
  /** Positions count from 0 and must exist. `terms` are scored too, and must be at such positions, and no KL. */
  sequences: readonly { tokens: readonly number[]; positions: readonly number[]; terms?: readonly Term[] }[];
  layers: readonly number[];
  /** Each is read after any change to it. The embedding is there only for layer 0. */
  kinds: readonly Kind[];
  /** Also return the logits of the token after each position. */
  logits?: boolean;
}

export interface Captured {
  /** By layer, then by kind: [positions, width]. */
  activations: Record<number, Partial<Record<Kind, NdArray>>>;
  /** [positions, vocab] */
  logits?: NdArray;
  /** Of its terms. */
  values?: number[];
}

/** Reads activations at chosen positions, running no layer and no token that comes after them. */
export async function capture(
  variant: Variant,
  request: CaptureRequest,
  pause: Pause = () => undefined,
): Promise<Captured[]> {
  const { layers, kinds } = request;
  const sequences = request.sequences.map(({ tokens, positions, terms }) => {
    variant.checkInput(tokens);
    return {
      tokens: tokens.slice(0, Math.max(...positions) + 1),
      ownFrom: Math.min(...positions),
      positions,
      terms,
      changes: placeChanges(request.interventions, variant.dimensions, tokens.length),
      rows: new Map<string, Float32Array[]>(),
    };
  });
  const needsLast = request.logits || sequences.some(({ terms }) => terms);
  const lastLayer = needsLast ? variant.dimensions.layers - 1 : Math.max(...layers);
  await variant.resources.withCache(async (cache) => {
    const batch = new Batch(sequences, cache);
    for (let step; (step = batch.next());) {
      const { parts, tokens } = step;
      const keep = (key: string, output: Float32Array): void => {
        const width = output.length / tokens.length;
        for (const { sequence, row, first, count } of parts) {
          const rows = sequence.rows.get(key) ?? [];
          sequence.rows.set(key, rows);
          sequence.positions.forEach((position, i) => {
            const at = row + position - first;
            if (position >= first && position < first + count) rows[i] = output.slice(at * width, (at + 1) * width);
          });
        }
      };
      const wants = (layer: number): readonly Kind[] => (layers.includes(layer) ? kinds : []);
      const last = await variant.forward(step, cache, pause, {
        lastLayer,
        wants: (layer) => wants(layer).filter(isInner),
        sees(layer, outputs, _, x) {
          for (const kind of wants(layer))
            keep(`${layer} ${kind}`, isInner(kind) ? outputs[kind]! : kind === 'residual' ? outputs.y : x);
        },
      });
      if (needsLast) keep('last', last);
    }
  });

  const results: Captured[] = [];
  const reached = sequences.flatMap(({ terms = [], positions, rows }) =>
    terms.map((term) => ({ term, state: rows.get('last')![positions.indexOf(term.position)]! })),
  );
  const values = reached.length > 0 ? await valuesOf(variant, reached, pause) : [];
  for (const { rows, terms } of sequences) {
    const stacked = (key: string): NdArray => {
      const list = rows.get(key)!;
      return { shape: [list.length, list[0]!.length], data: concatenate(list) };
    };
    const ofLayer = (layer: number): Captured['activations'][number] =>
      Object.fromEntries(kinds.map((kind) => [kind, stacked(`${layer} ${kind}`)]));
    results.push({
      activations: Object.fromEntries(layers.map((layer) => [layer, ofLayer(layer)])),
      ...(terms && { values: values.splice(0, terms.length) }),
      ...(request.logits && { logits: await variant.head.logits(stacked('last').data, pause) }),
    });
  }
  return results;
}
