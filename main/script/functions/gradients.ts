// How likely a continuation is, and the gradient of that and of other losses.
import { UserError } from '../../common/errors';
import { mean } from '../../common/lists';
import { quote } from '../../common/text';
import type { GradientRequest, Gradients } from '../../infer/gradient';
import { isLowRank } from '../../infer/interventions';
import { continuationTerms, type Scored, type Term } from '../../infer/loss';
import { concatenate, sizeOf, sliceArray } from '../../tensor/array';
import { floats, gather, transpose } from '../array-math';
import type { Context } from '../context';
import { boxAround } from '../pieces';
import { tokensOf } from '../text';
import {
  arrayValue,
  asString,
  is,
  isString,
  mismatch,
  type TensorValue,
  truthOf,
  tuple,
  type Value,
  viewing,
} from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';
import { factorPlaces, interventionsIn, layersOf, siteNamed } from './interventions';
import { positionsIn } from './model';
import { isMany, textsOf, tokenIds } from './texts';

type Continued = Scored & { text: string; given: number };

/** Each text with its continuation, which is one for all or one for each. A list for either adds an axis. */
async function continued(
  context: Context,
  text: Value,
  continuation: Value,
): Promise<{ all: Continued[]; axes: number[] }> {
  const { tokenizer } = context.target.model;
  const [texts, ends] = [await textsOf(text, 'text', context), await textsOf(continuation, 'continuation', context)];
  if (isMany(text) && isMany(continuation) && texts.length !== ends.length)
    throw new UserError(
      `There are ${texts.length} texts and ${ends.length} continuations; expected one for each, or one for all.`,
    );
  const all = Array.from({ length: Math.max(texts.length, ends.length) }, (_, i) => {
    const [start, end] = [texts[i] ?? texts[0]!, ends[i] ?? ends[0]!];
    const read = tokensOf(start, tokenizer);
    if (read.length === 0) throw new UserError('The text is empty; the model needs at least one token.');
    const tokens = [...read, ...tokenizer.encodeContinuation(asString(end, 'continuation'))];
    context.meter.spend('modelTokens', tokens.length + 32);
    return { text: asString(start, 'text'), tokens, given: read.length, terms: continuationTerms(tokens, read.length) };
  });
  return { all, axes: isMany(text) || isMany(continuation) ? [all.length] : [] };
}

async function termsOf(
  context: Context,
  { tokens, given, terms }: Continued,
  loss: Value,
  versus: Value,
): Promise<readonly Term[]> {
  const kind = asString(loss, 'loss');
  if (kind !== 'logprob' && kind !== 'kl') throw mismatch('loss', loss, '"logprob" or "kl"');
  if (kind === 'kl' && versus !== null) throw new UserError('A KL has no rival. Leave out versus, or loss="kl".');
  if (kind === 'kl')
    return (terms.length > 0 ? terms : [{ position: given - 1 }]).map(({ position }) => ({ kind, position }));
  if (versus === null) return terms;
  const [rivals, own] = [await tokenIds(versus, context), tokens.slice(given)];
  if (rivals.length === 1 && own.length === 1)
    return [{ kind: 'logit', position: given - 1, token: own[0]!, rival: rivals[0]! }];
  const pieces = own.map((id) => quote(context.target.model.tokenizer.piece(id))).join(', ');
  throw new UserError(
    `A logit difference is between two single tokens, and the continuation is ${pieces || 'empty'}. Choose one token for each.`,
  );
}

type Differentiate = (wanted: Partial<GradientRequest>) => Promise<Gradients>;

/** Only the rows around a slice are asked for. */
async function ofWeights(context: Context, { tensor, view }: TensorValue, differentiate: Differentiate) {
  const rows =
    sizeOf(view.axes.map(({ length }) => length)) > 0
      ? (boxAround(tensor, view).selection[0] as [number, number])
      : ([0, 1] as const);
  const width = sizeOf(tensor.shape.slice(1));
  context.meter.reserve(4 * (rows[1] - rows[0]) * width);
  const { weights } = await differentiate({ weights: [{ tensor: tensor.name, rows }] });
  return gather(floats(weights[0]!), { ...view, offset: view.offset - rows[0] * width }, context.meter);
}

export const GRADIENT_FUNCTIONS: Builtin[] = [
  define(
    'logprob(text, continuation, interventions=None)',
    "The log-probability that a text goes on so: the sum over the continuation's tokens.",
    async (context, text, continuation, interventions) => {
      const { all, axes } = await continued(context, text, continuation);
      const values = await context.target.ask!('measure', {
        sequences: all,
        interventions: interventionsIn(interventions),
      });
      return arrayValue({ shape: axes, data: Float32Array.from(values, (terms) => terms.reduce((a, b) => a + b)) });
    },
    SANDBOX_ONLY,
  ),
  define(
    'kl(texts, per_token=False, interventions=None)',
    "The drift on some texts: the mean over all their tokens of KL(base ‖ this model), or with per_token each one's.",
    async (context, given, perToken, interventions) => {
      const sequences = (await textsOf(given, 'texts', context)).map((text) => {
        const tokens = tokensOf(text, context.target.model.tokenizer);
        context.meter.spend('modelTokens', 2 * tokens.length + 32);
        return { tokens, terms: tokens.map((_, position): Term => ({ kind: 'kl', position })) };
      });
      const request = { sequences, interventions: interventionsIn(interventions) };
      const values = (await context.target.ask!('measure', request)).flat();
      return truthOf(perToken) ? arrayValue({ shape: [values.length], data: Float32Array.from(values) }) : mean(values);
    },
    SANDBOX_ONLY,
  ),
  define(
    'gradient(of, text, continuation="", layer=None, position=-1, versus=None, loss="logprob", interventions=None)',
    'The gradient of that log-probability, or of another loss, for weights, a site or the factors of a low_rank.',
    async (context, of, text, continuation, layer, position, versus, loss, given) => {
      const { all, axes } = await continued(context, text, continuation);
      for (const one of all) one.terms = await termsOf(context, one, loss, versus);
      const interventions = interventionsIn(given);
      const differentiate: Differentiate = (wanted) =>
        context.target.ask!('gradient', { sequences: all, interventions, ...wanted });

      if (isString(of) || is(of, 'function')) {
        const site = siteNamed(of, 'of');
        const layers = await layersOf(site, layer, context);
        const positions = await positionsIn(
          position,
          all.map((one) => ({ text: one.text, length: one.given })),
          context,
        );
        if (site === 'pattern' && all.some((one) => one.given !== all[0]!.given))
          throw new UserError(
            "The texts have different lengths, so their patterns can't be stacked. Take one text at a time.",
          );
        const sequences = all.map((one, i) => ({ ...one, positions: positions[i] }));
        const { sites } = await differentiate({ sequences, sites: layers.map((at) => ({ site, layer: at })) });
        // A pattern's keys are those of the text.
        const width = site === 'pattern' ? all[0]!.given : sites[0]![0]!.shape[1]!;
        const parts = sites.flat().map((array) =>
          sliceArray(
            array,
            array.shape.map((length, axis, { length: count }) => [0, axis === count - 1 ? width : length]),
          ),
        );
        const shape = [
          ...axes,
          ...(isMany(layer) ? [layers.length] : []),
          ...sites[0]![0]!.shape.slice(0, -2),
          ...(position === null || isMany(position) ? [positions[0]!.length] : []),
          width,
        ];
        context.meter.reserve(4 * sizeOf(shape));
        return arrayValue({ shape, data: concatenate(parts) });
      }

      if (layer !== null || position !== -1n)
        throw new UserError(
          'layer and position choose among the values of a site. Weights and factors act at every position, so leave them out.',
        );
      if (is(of, 'tensor')) return arrayValue(await ofWeights(context, of, differentiate));
      // A slice of the weights arrives as a copy, perhaps sliced again.
      if (is(of, 'array') && of.store.copyOf) {
        const { dtype, data } = await ofWeights(context, of.store.copyOf, differentiate);
        return viewing({ dtype, data }, of.view);
      }
      const factors = is(of, 'intervention') && of.parts.find(isLowRank);
      if (!factors) throw mismatch('of', of, 'a tensor or a plain slice of one, the name of a site, or a low_rank');
      if (!interventions.includes(factors)) interventions.push(factors);
      const place = interventions.filter(isLowRank).indexOf(factors);
      const { left, right } = (await differentiate({ factors: true })).factors[place]!;
      const { matrix, areVectors } = of.factorsOf!;
      const [ofRows, ofColumns] = factorPlaces(matrix, left.shape[0]!).map(({ axis, view }) =>
        gather(floats([left, right][axis]!), view, context.meter),
      );
      const both = [transpose(ofRows!, context.meter), ofColumns!];
      return tuple(both.map((one) => arrayValue(areVectors ? { ...one, shape: [one.data.length] } : one)));
    },
    SANDBOX_ONLY,
  ),
];
