import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Camera } from '../../renderer/weights/camera';
import { searchTokens } from '../../renderer/weights/token-search';

const frame = fc.record({
  rows: fc.constantFrom(1, 32, 960, 151_936),
  columns: fc.constantFrom(8, 960, 2560),
  width: fc.integer({ min: 200, max: 1600 }),
  height: fc.integer({ min: 100, max: 900 }),
  rowsFirst: fc.boolean(),
});

test('any tensor starts whole, can be zoomed to single numbers at any cell, and never leaves the view', () => {
  fc.assert(
    fc.property(
      frame,
      fc.nat(),
      fc.array(fc.tuple(fc.double({ min: 0.1, max: 50, noNaN: true }), fc.integer({ min: -3000, max: 3000 }))),
      (size, place, moves) => {
        const camera = new Camera(size);
        const whole = { rows: [0, size.rows], columns: [0, size.columns] };
        expect(camera.visible).toEqual(whole);
        for (const [factor, by] of moves) {
          camera.zoomBy(factor, 10, 10);
          camera.pan(by, -by);
          for (const [axis, [from, to]] of Object.entries(camera.visible))
            expect(from >= 0 && from < to && to <= size[axis]).toBe(true);
        }
        const [row, column] = [place % size.rows, place % size.columns];
        camera.seek({ rows: [row, row + 1], columns: [column, column + 1] });
        const { rows, columns } = camera.visible;
        expect([
          camera.rowHeight >= 14,
          camera.columnWidth >= 52,
          rows[0] <= row && row < rows[1],
          columns[0] <= column && column < columns[1],
        ]).toEqual([true, true, true, true]);
        camera.zoomBy(0);
        expect(camera.visible).toEqual(whole);
      },
    ),
    { seed: 7 },
  );
});

test('a block that is sought is thick enough to see, and choosing whole rows never zooms out', () => {
  const camera = new Camera({ rows: 960, columns: 2560, width: 800, height: 400, rowsFirst: false });
  camera.seek({ rows: [0, 960], columns: [2000, 2001] });
  const { columns } = camera.visible;
  expect([camera.columnWidth >= 10, columns[0] < 2000, columns[1] > 2001]).toEqual([true, true, true]);
  const { rowHeight } = camera;
  camera.seek({ rows: [500, 503], columns: [0, 2560] });
  expect(camera.rowHeight).toBeGreaterThanOrEqual(rowHeight);
  expect(camera.visible.rows[0] <= 500 && camera.visible.rows[1] >= 503).toBe(true);
});

test('token search puts the word itself first, then its other forms', () => {
  const vocabulary = ['incubate', ' cubes', 'Cube', ' cube', 'x', 'cubed'];
  expect(searchTokens(vocabulary, ' cube', 9).map((id) => vocabulary[id])).toEqual([
    ' cube',
    'Cube',
    ' cubes',
    'cubed',
  ]);
});
