// Tokens, and what the model computes under the weights as the script has left them so far.
import { UserError } from '../../common/errors';
import { quote } from '../../common/text';
import type { CaptureKind } from '../../model/architectures/types';
import { concatenate, type NdArray, rowOf } from '../../tensor/array';
import { resolveSelection } from '../../patch/selection';
import type { Context } from '../context';
import { steps } from '../layout';
import { modelMembers } from '../model-names';
import { apart, shared } from '../shared-probes';
import type { Probe } from '../target';
import { tokensOf } from '../text';
import { arrayValue, asInteger, asString, is, list, mismatch, type Value, wrapIndex } from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';
import { indicesIn, interventionsIn } from './interventions';
import { isMany, oneOrMany, textsOf, tokenIds } from './texts';

/** The same number of positions in each text, counted from 0. None is all of them. */
export async function positionsIn(
  position: Value,
  texts: readonly { text: string; length: number }[],
  context: Context,
): Promise<number[][]> {
  const wanted =
    position === null ? undefined : (await oneOrMany(position, context)).map((item) => asInteger(item, 'position'));
  if (wanted?.length === 0) throw mismatch('position', position, 'at least one position');
  const all = texts.map(
    ({ text, length }) =>
      wanted?.map((at) => wrapIndex(at, length, `A position in ${quote(text, 30)}`)) ?? steps(length, 1),
  );
  if (all.every(({ length }) => length === all[0]!.length)) return all;
  throw new UserError(
    "The texts have different lengths, so all their positions can't be stacked. Capture one text at a time.",
  );
}

/** Runs `read` on the probes that `text` and `position` name. A list for either one adds an axis to the result. */
async function probe(
  context: Context,
  text: Value,
  position: Value,
  isShared: boolean,
  read: (probes: Probe[]) => Promise<NdArray[]>,
): Promise<NdArray> {
  const texts = (await textsOf(text, 'text', context)).map((given) => {
    const tokens = tokensOf(given, context.target.model.tokenizer);
    if (tokens.length === 0) throw new UserError('The text is empty; the model needs at least one token.');
    return { text: asString(given, 'text'), tokens, length: tokens.length };
  });
  const positions = await positionsIn(position, texts, context);
  const probes = texts.map((one, i) => ({ text: one.text, tokens: one.tokens, positions: positions[i]! }));
  const count = positions[0]!.length;
  // An intervention's positions may count from the end of each text, and an episode packs its own calls.
  const { carriers, places } = isShared && context.target.mode === 'sandbox' ? shared(probes) : apart(probes);
  for (const { tokens } of carriers) context.meter.spend('modelTokens', tokens.length + 32);
  const carried = await read(carriers);
  const results = places.map(({ carrier, rows }) => ({
    shape: [rows.length, carried[carrier]!.shape[1]!],
    data: concatenate(rows.map((row) => rowOf(carried[carrier]!, row))),
  }));
  const shape = [
    ...(isMany(text) ? [probes.length] : []),
    ...(position === null || isMany(position) ? [count] : []),
    results[0]!.shape[1]!,
  ];
  context.meter.reserve(4 * probes.length * results[0]!.data.length);
  return { shape, data: concatenate(results.map(({ data }) => data)) };
}

/** [..., positions, layers, width] to [..., layers, positions, width], which is the order that `gradient` has. */
function layersFirst({ shape, data }: NdArray): NdArray {
  const [positions, layers, width] = shape.slice(-3) as [number, number, number];
  const rows = steps(data.length / width).map((i) => {
    const within = i % (positions * layers);
    return rowOf(
      { shape: [0, width], data },
      i - within + (within % positions) * layers + Math.floor(within / positions),
    );
  });
  return { shape: [...shape.slice(0, -3), layers, positions, width], data: concatenate(rows) };
}

const capture = (kind: CaptureKind, summary: string, options = {}): Builtin =>
  define(
    `${kind}(text, layer=-1, position=-1, interventions=None)`,
    summary,
    async (context, text, layer, position, interventions) => {
      const { target } = context;
      const { layers } = target.model.checkpoint.architecture.dimensions;
      const wanted = (await oneOrMany(layer, context)).map((one) =>
        wrapIndex(asInteger(one, 'layer'), layers, 'layer'),
      );
      if (wanted.length === 0) throw mismatch('layer', layer, 'at least one layer');
      // The layers of one position lie side by side.
      const { shape, data } = await probe(context, text, position, interventions === null, async (probes) =>
        (await target.capture(probes, wanted, kind, interventionsIn(interventions))).map((arrays) => {
          const [count, width] = arrays[0]!.shape as [number, number];
          const rows = steps(count).flatMap((row) => arrays.map((array) => rowOf(array, row)));
          return { shape: [count, arrays.length * width], data: concatenate(rows) };
        }),
      );
      if (!isMany(layer)) return arrayValue({ shape, data });
      const byPosition = { shape: [...shape.slice(0, -1), wanted.length, shape.at(-1)! / wanted.length], data };
      return arrayValue(position === null || isMany(position) ? layersFirst(byPosition) : byPosition);
    },
    options,
  );

export const MODEL_FUNCTIONS: Builtin[] = [
  define(
    'gain(norm)',
    'What a norm multiplies by: its weights, or in Gemma 2, Gemma 3 and Qwen3.5 1 + its weights.',
    async (context, norm) => {
      const { gainOffset = 0 } = context.target.model.checkpoint.architecture;
      const { shape, data } = await context.array(norm, 'norm');
      return arrayValue({ shape, data: data.map((weight) => weight + gainOffset) });
    },
  ),
  define(
    'multiplier(matrix)',
    "What the model multiplies the products of unembed, or of a layer's attention.out or mlp.out, by. It is 1 except in Granite.",
    ({ target }, matrix) => {
      if (!is(matrix, 'tensor')) throw mismatch('matrix', matrix, "one of the model's matrices");
      const { output, logitScale = 1, branchScale = 1 } = target.model.checkpoint.architecture;
      return matrix.tensor.aliases.includes(output) ? logitScale : branchScale;
    },
  ),
  define(
    'frequencies(layer)',
    "The radians by which RoPE turns each pair of a head's rows from one token to the next.",
    ({ target }, layer) => {
      const { architecture } = target.model.checkpoint;
      const at = wrapIndex(asInteger(layer, 'layer'), architecture.dimensions.layers, 'layer');
      const { frequencies } = architecture.attention(at);
      if (!frequencies)
        throw new UserError(
          architecture.positions
            ? 'This model has no RoPE; its positions are the rows of embed.positions.'
            : `Layer ${at} has no RoPE. Choose another.`,
        );
      return arrayValue({ shape: [frequencies.length], data: frequencies.slice() });
    },
  ),
  define(
    'hasattr(part, name)',
    'Whether a part of the model has a member of this name, as in hasattr(layers[0].mlp, "gate").',
    (context, part, name) => {
      const members = modelMembers(part, context);
      if (!members) throw mismatch('part', part, 'a layer, a module, a head or a tensor');
      return members.has(asString(name, 'name'));
    },
  ),
  define(
    'spare_rows(matrix, count, last=-1)',
    "Where the last so many rows start that the script hasn't replaced, up to the row last. Recipes take their neurons there.",
    (context, matrix, wanted, last) => {
      const axis = is(matrix, 'tensor') ? matrix.view.axes[0]!.along : undefined;
      if (!is(matrix, 'tensor') || axis === undefined) throw mismatch('matrix', matrix, "one of the model's matrices");
      const [{ tensor, view }, count] = [matrix, asInteger(wanted, 'count')];
      // It may be one part of a tensor that holds several.
      const first = Math.floor(view.offset / view.axes[0]!.stride) % tensor.shape[axis]!;
      const taken = (context.replaced.get(tensor) ?? []).map((one) => {
        const [from, to] = resolveSelection(tensor.shape, one).region[axis]!;
        return [from - first, to - first] as const;
      });
      let stop = wrapIndex(asInteger(last, 'last'), matrix.shape[0]!, 'The last row') + 1;
      for (const [from, to] of taken.toSorted((a, b) => b[1] - a[1]))
        if (from < stop && to > stop - count) stop = Math.max(0, from);
      if (count >= 0 && stop >= count) return BigInt(stop - count);
      throw new UserError(
        `This needs ${count} neurons in a row, and ${stop} are left. Ask for less, or use another layer.`,
      );
    },
  ),
  capture('residual', "A layer's output. The last layer's is before the final norm."),
  capture('attention', "What a layer's attention adds to the residual."),
  capture('mlp', "What a layer's MLP adds to the residual."),
  capture('attention_input', 'The normed residual that attention reads.', SANDBOX_ONLY),
  capture('attention_heads', "The heads' outputs side by side, before o_proj.", SANDBOX_ONLY),
  capture('mlp_input', 'The normed residual that the MLP reads.'),
  capture('mlp_hidden', "The MLP's neurons, before down_proj.", SANDBOX_ONLY),
  define(
    'attention_pattern(text, layer=-1, head=None, interventions=None)',
    'How much each token attends to each token, by head, query and key.',
    async (context, text, layer, head, interventions) => {
      const { target, meter } = context;
      const { layers, byLayer } = target.model.checkpoint.architecture.dimensions;
      if (isMany(text)) throw mismatch('text', text, 'one string');
      const tokens = tokensOf((await textsOf(text, 'text', context))[0]!, target.model.tokenizer);
      const [at, area] = [wrapIndex(asInteger(layer, 'layer'), layers, 'layer'), tokens.length ** 2];
      const { heads } = byLayer[at]!;
      const wanted = head === null ? steps(heads) : await indicesIn(head, heads, 'head', context);
      meter.spend('modelTokens', tokens.length + 32);
      const { data } = await target.ask!('attention', {
        tokens,
        layer: at,
        interventions: interventionsIn(interventions),
      });
      meter.reserve(4 * wanted.length * area);
      return arrayValue({
        shape: [...(head === null || isMany(head) ? [wanted.length] : []), tokens.length, tokens.length],
        data: concatenate(wanted.map((one) => data.subarray(one * area, (one + 1) * area))),
      });
    },
    SANDBOX_ONLY,
  ),
  define(
    'logits(text, position=-1, interventions=None)',
    'The logits of the next token. A string indexes them.',
    async (context, text, position, interventions) =>
      arrayValue(
        await probe(context, text, position, interventions === null, (probes) =>
          context.target.logits!(probes, interventionsIn(interventions)),
        ),
      ),
    SANDBOX_ONLY,
  ),
  define(
    'probabilities(text, tokens, position=-1, interventions=None)',
    'The probability of each of these tokens coming next.',
    async (context, text, tokens, position, interventions) => {
      const ids = await tokenIds(tokens, context);
      if (ids.length === 0) throw mismatch('tokens', tokens, 'at least one token');
      const { shape, data } = await probe(context, text, position, interventions === null, (probes) =>
        context.target.probabilities(probes, ids, interventionsIn(interventions)),
      );
      return arrayValue({ shape: isMany(tokens) ? shape : shape.slice(0, -1), data });
    },
  ),
  define(
    'generate(prompt, max_new_tokens=32, interventions=None)',
    'The greedy answer to a chat prompt, or to each of a list.',
    async (context, prompt, limit, interventions) => {
      const [given, most] = [await textsOf(prompt, 'prompt', context), asInteger(limit, 'max_new_tokens')];
      const { target, meter } = context;
      const { tokenizer } = target.model;
      const messages = given.map((one) =>
        typeof one === 'string' || !one.isChat || !tokenizer.chatTemplate ? asString(one, 'prompt') : one.prompt,
      );
      if (most < 1 || most > 256) throw mismatch('max_new_tokens', limit, '1 to 256');
      const prompts = messages.map((one, i) =>
        one === undefined ? tokensOf(given[i]!, tokenizer) : tokenizer.encodeChat(one),
      );
      for (const { length } of prompts) meter.spend('modelTokens', length + 8 * most);
      if (!target.continuations && messages.includes(undefined))
        throw new UserError(
          "In an episode, generate takes only a user's message, and this is a chat with more in it. Pass the message alone.",
        );
      const answers = target.continuations
        ? (await target.continuations(prompts, most, interventionsIn(interventions))).map((ids) =>
            tokenizer.decode(ids),
          )
        : await target.generate(messages as string[], most);
      return isMany(prompt) ? list(answers) : answers[0]!;
    },
  ),
  define(
    'words(vector, k=10)',
    'The tokens that a vector of the residual promotes most, as a list of their texts.',
    async (context, vector, k) => {
      const { target, meter } = context;
      const { vocab, hidden } = target.model.checkpoint.architecture.dimensions;
      const count = asInteger(k, 'k');
      if (count < 1 || count > 1000) throw mismatch('k', k, '1 to 1000');
      meter.spend('arithmetic', 4 * vocab * hidden);
      const ids = await target.promoted!((await context.array(vector, 'vector')).data, count);
      return list(ids.map((id) => target.model.tokenizer.piece(id)));
    },
    SANDBOX_ONLY,
  ),
];
