// Requests that use every site, action and kind of loss on a tiny model.
import { Random } from '../../main/common/random';
import { SITES, widthAt } from '../../main/infer/interventions';
import { continuationTerms } from '../../main/infer/loss';
import { sizeOf } from '../../main/tensor/array';

export function noise(shape, seed, { size = 0.3, around = 0 } = {}) {
  const random = new Random(String(seed));
  return { shape, data: Float32Array.from({ length: sizeOf(shape) }, () => around + size * random.normal()) };
}

export const number = (value) => ({ shape: [], data: Float32Array.of(value) });

export const everyPlace = ({ layers, byLayer }) =>
  SITES.flatMap((site) =>
    Array.from({ length: site === 'embedding' ? 1 : layers }, (_, layer) => ({ site, layer })),
  ).filter(({ site, layer }) => site !== 'pattern' || !byLayer[layer].recurrence);

export const matricesOf = ({ architecture }, layer) =>
  [...architecture.shapes].filter(
    ([name, shape]) => name.startsWith(architecture.layerPrefix(layer)) && shape.length === 2,
  );

/** For a text of at least 12 tokens. */
export function everyIntervention(checkpoint, length) {
  const { dimensions } = checkpoint.architecture;
  const wide = SITES.filter((site) => site !== 'pattern').flatMap((site, i) => {
    const layer = site === 'embedding' ? 0 : i % 3;
    const width = widthAt(site, layer, dimensions);
    return [
      { site, layer, action: 'add', values: noise([width], i) },
      { site, layer, action: 'scale', positions: [9, 2], values: noise([2, width], i + 20, { around: 1 }) },
      { site, layer, action: 'set', positions: [4 + i], values: noise([width], i + 40) },
    ];
  });
  const ofHeads = [
    { site: 'attention_heads', layer: 1, head: 2, action: 'set', values: number(0) },
    {
      site: 'attention_heads',
      layer: 2,
      head: 1,
      action: 'add',
      positions: [7],
      values: noise([dimensions.byLayer[2].headDim], 1),
    },
    { site: 'pattern', layer: 0, head: 3, action: 'scale', values: number(0.5) },
    { site: 'pattern', layer: 1, head: 0, action: 'set', positions: [10], values: noise([length], 2, { size: 0.1 }) },
    {
      site: 'pattern',
      layer: 2,
      action: 'add',
      values: noise([dimensions.byLayer[2].heads, length, length], 3, { size: 0.02 }),
    },
  ].filter(({ site, layer }) => site !== 'pattern' || !dimensions.byLayer[layer].recurrence);
  const recurrent = dimensions.byLayer[2].recurrence ? matricesOf(checkpoint, 2) : [];
  const adapted = [...matricesOf(checkpoint, 1), matricesOf(checkpoint, 1).at(-1), ...recurrent];
  const factors = adapted.map(([tensor, [rows, columns]], i) => ({
    tensor,
    left: noise([1 + (i % 2), rows], i + 60, { size: 0.2 }),
    right: noise([1 + (i % 2), columns], i + 80, { size: 0.2 }),
  }));
  return [...wide, ...ofHeads, ...factors];
}

export const everyTerm = (tokens) => [
  ...continuationTerms(tokens, tokens.length - 3),
  { kind: 'logit', position: tokens.length - 1, token: 30, rival: 300, weight: -0.5 },
  { kind: 'kl', position: tokens.length - 1, weight: 2 },
  { kind: 'kl', position: 5 },
];

/** All that has a gradient. */
export const everythingOf = (checkpoint) => ({
  sites: everyPlace(checkpoint.architecture.dimensions),
  weights: checkpoint.tensors.filter(({ writable }) => writable).map(({ name }) => ({ tensor: name })),
  factors: true,
});

/** The largest difference, as a share of the largest expected value. */
export function relativeGap(found, expected) {
  let [gap, size] = [found.length === expected.length ? 0 : Infinity, 0];
  for (const [i, value] of expected.entries())
    [gap, size] = [Math.max(gap, Math.abs(found[i] - value)), Math.max(size, Math.abs(value))];
  return gap === 0 ? 0 : gap / size;
}

/** On the tiny Gemma 4, torch's own gradients move by up to 5e-3 when its weights change in their last bit. */
export const gradientLimit = (name, usual) => (name.startsWith('gemma4') ? 5e-3 : usual);
