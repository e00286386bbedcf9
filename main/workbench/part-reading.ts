// What one part of a model does on a text: where it looks, and what it writes, as words.
import { UserError } from '../common/errors';
import type { LoadedModel } from '../harness/host/loaded-model';
import type { Change } from '../infer/interventions';
import { added } from '../patch/expression';
import type { Patch } from '../patch/patch-file';
import { promotedTokens, type Ranked } from '../patch/readout';
import { topIndices } from '../tensor/summary';
import { Weights } from '../tensor/weights';

const LISTED_TOKENS = 6;

export interface PartRequest {
  tokens: number[];
  /** Without it, the last token, or for a neuron the one at which it is most active. */
  position?: number;
  /** The chat template takes the positions before this. */
  own: number;
  kind: 'residual' | 'attention' | 'mlp' | 'head' | 'neuron';
  layer: number;
  index?: number;
  /** Reads what the patch adds to the part's output, in place of that output. */
  between: boolean;
}

export async function readPart(
  { model, inference }: LoadedModel,
  patch: Patch | null,
  request: PartRequest,
  signal: AbortSignal,
) {
  const { tokens, kind, layer, index = 0 } = request;
  const { heads = 0, intermediate = 0, recurrence } = model.checkpoint.architecture.dimensions.byLayer[layer] ?? {};
  if (index >= (kind === 'neuron' ? intermediate : heads))
    throw new UserError(`Layer ${layer} of this model has no ${kind} ${index}. Choose another cell.`);
  const capture = async (
    on: Patch | null,
    site: 'residual' | 'attention' | 'mlp' | 'mlp_hidden',
    positions: number[],
    interventions: Change[] = [],
  ) => {
    const wanted = { sequences: [{ tokens, positions }], layers: [layer], kinds: [site], interventions };
    return (await inference.read('capture', on, wanted, { signal }))[0]!.activations[layer]![site]!.data;
  };

  let [position, activation] = [request.position ?? tokens.length - 1, undefined as number | undefined];
  if (kind === 'neuron') {
    // A first token's activations are huge whatever the text.
    const positions = [...tokens.keys()].slice(Math.min(Math.max(1, request.own), tokens.length - 1));
    const all = await capture(patch, 'mlp_hidden', positions);
    const own = Float32Array.from(positions, (_, row) => all[row * intermediate + index]!);
    const [peak] = topIndices(own.map(Math.abs), 1);
    [position, activation] = [positions[peak!]!, own[peak!]];
  }

  /** A head's or a neuron's output is what its layer loses without it, which holds where a norm follows too. */
  const output = async (on: Patch | null): Promise<Float32Array> => {
    const site = kind === 'head' ? 'attention' : kind === 'neuron' ? 'mlp' : kind;
    const whole = await capture(on, site, [position]);
    if (site === kind) return whole;
    const unit =
      kind === 'head'
        ? ({ site: 'attention_heads', head: index } as const)
        : ({ site: 'mlp_hidden', neuron: index } as const);
    const off: Change = {
      ...unit,
      layer,
      action: 'scale',
      positions: [position],
      values: { shape: [], data: Float32Array.of(0) },
    };
    return added(whole, await capture(on, site, [position], [off]), -1);
  };
  const vector = request.between ? added(await output(patch), await output(null), -1) : await output(patch);
  const words = await promotedTokens(
    model,
    patch?.weights ?? new Weights(model.checkpoint),
    vector,
    LISTED_TOKENS,
    signal,
  );
  const named = (list: Ranked[]) => list.map(({ id, value }) => ({ piece: model.tokenizer.label(id), value }));

  /** In thousandths: a head's [queries × keys], or for a whole layer each head's row at the position. */
  let attention: number[] | undefined;
  if ((kind === 'head' || kind === 'attention') && !recurrence) {
    const { data } = await inference.read('attention', patch, { tokens, layer }, { signal });
    const { length } = tokens;
    const row = (head: number, query: number): number[] =>
      Array.from(data.subarray((head * length + query) * length).subarray(0, length), (weight) =>
        Math.round(1000 * weight),
      );
    attention = (
      kind === 'head'
        ? tokens.map((_, query) => row(index, query))
        : Array.from({ length: heads }, (_, head) => row(head, position))
    ).flat();
  }
  const pieces = tokens.map((id) => model.tokenizer.label(id));
  return {
    pieces,
    position,
    activation,
    attention,
    promoted: named(words.promoted),
    suppressed: named(words.suppressed),
  };
}
