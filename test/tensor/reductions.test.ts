import fc from 'fast-check';
import { expect, test } from 'vitest';
import { histogramOf, peaksOf, profileOf } from '../../main/tensor/profile';
import { reduceTile } from '../../main/tensor/tiles';
import { Weights } from '../../main/tensor/weights';
import { EMBED, inSandbox, largestGap, tiny, valuesOf } from '../support/models';

const llama = await tiny();
const { weights } = (await inSandbox(llama, 'embed[7] *= 3\nembed[200:203, 5:9] = -4\nembed[383, 31] = 9')).sandbox;
const tensor = weights.tensor(EMBED);
const [ROWS, WIDTH] = tensor.shape;
const [base, patched] = [valuesOf(new Weights(llama.model.checkpoint), EMBED), valuesOf(weights, EMBED)];
const sides = { base, patched, difference: patched.map((value, i) => value - base[i]) };
const side = fc.constantFrom(...Object.keys(sides));
const range = (from, to) => Array.from({ length: Math.max(0, to - from) }, (_, i) => from + i);
const valuesIn = (name, rows, columns) =>
  rows.flatMap((row) => columns.map((column) => sides[name][row * WIDTH + column]));
const sum = (values) => values.reduce((total, value) => total + value, 0);

test('a tile is the mean or the peak of the values under each cell, with or without the base to start from', async () => {
  const step = fc.constantFrom(1, 2, 8, 64);
  const tiles = fc.record({
    side,
    row: fc.nat(ROWS - 1),
    column: fc.nat(WIDTH - 1),
    rowStep: step,
    columnStep: step,
    size: fc.integer({ min: 1, max: 40 }),
    reduce: fc.constantFrom('mean', 'peak'),
    sampled: fc.constant(false),
  });
  await fc.assert(
    fc.asyncProperty(tiles, async (tile) => {
      const cells = (first, by, length) =>
        range(0, tile.size)
          .map((i) => range(first + i * by, Math.min(length, first + (i + 1) * by)))
          .filter((cell) => cell.length > 0);
      const expected = cells(tile.row, tile.rowStep, ROWS).flatMap((rows) =>
        cells(tile.column, tile.columnStep, WIDTH).map((columns) => {
          const values = valuesIn(tile.side, rows, columns);
          return tile.reduce === 'mean'
            ? sum(values) / values.length
            : values.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));
        }),
      );
      expect(largestGap(await reduceTile(weights, tensor, tile), expected)).toBeLessThan(1e-6);
      const start = tile.side === 'patched' ? await reduceTile(weights, tensor, { ...tile, side: 'base' }) : undefined;
      expect(largestGap(await reduceTile(weights, tensor, tile, { base: start }), expected)).toBeLessThan(1e-6);
    }),
    { seed: 4, numRuns: 150 },
  );
});

test('a sketch reads one row for each row of cells', async () => {
  const tile = {
    side: 'base',
    row: 0,
    column: 0,
    rowStep: 128,
    columnStep: 1,
    size: 256,
    reduce: 'mean',
    sampled: true,
  };
  expect([...(await reduceTile(weights, tensor, tile))]).toEqual(valuesIn('base', [0, 128, 256], range(0, WIDTH)));
});

test("a block's statistics, norms and histogram are those of its values", async () => {
  const span = (length) =>
    fc.tuple(fc.nat(length - 1), fc.nat(length - 1)).map(([a, b]) => [Math.min(a, b), Math.max(a, b) + 1]);
  await fc.assert(
    fc.asyncProperty(side, span(ROWS), span(WIDTH), async (name, rows, columns) => {
      const profile = await profileOf(weights, tensor, name, { rows, columns });
      const values = valuesIn(name, range(...rows), range(...columns));
      const mean = sum(values) / values.length;
      const std = Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / values.length);
      const { count, min, max, ...rest } = profile.summary;
      expect([count, min, max]).toEqual([values.length, Math.min(...values), Math.max(...values)]);
      expect(largestGap([rest.mean, rest.std, rest.l2], [mean, std, Math.hypot(...values)])).toBeLessThan(1e-6);
      expect(
        largestGap(
          profile.rowNorms,
          range(...rows).map((row) => Math.hypot(...valuesIn(name, [row], range(...columns)))),
        ),
      ).toBeLessThan(1e-5);
      expect(
        largestGap(
          profile.columnNorms,
          range(...columns).map((column) => Math.hypot(...valuesIn(name, range(...rows), [column]))),
        ),
      ).toBeLessThan(1e-5);
      const negative = values.filter((value) => value < 0).length;
      expect(histogramOf(profile, -16, 16, 2)).toEqual([negative, values.length - negative]);
    }),
    { seed: 5, numRuns: 40 },
  );
});

test('thinning norms keeps a spike, and its place', () => {
  const points = peaksOf(new Float32Array(150_000).fill(1).fill(7, 123_457, 123_458), 256);
  expect([points.length, points.filter(({ value }) => value > 1)]).toEqual([256, [{ index: 123_457, value: 7 }]]);
});
