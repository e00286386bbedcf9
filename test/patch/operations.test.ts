import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyWrite, parseWrite, writeToWire } from '../../main/patch/operation';
import { encode } from '../../main/tensor/dtype';
import { Weights } from '../../main/tensor/weights';
import { valuesOf } from '../support/models';

/** `m` is [[1, 2, 3], [4, 5, 6]], also called `tied`. */
function scope(maxElements = 100) {
  const tensors = [
    { name: 'm', aliases: ['m', 'tied'], shape: [2, 3], dtype: 'BF16', writable: true },
    { name: 'frozen', aliases: ['frozen'], shape: [2, 3], dtype: 'BF16', writable: false },
  ];
  const readRows = (_, first, count) =>
    encode(Float32Array.of(1, 2, 3, 4, 5, 6).subarray(3 * first, 3 * (first + count)), 'BF16');
  const handles = new Map([['h', { shape: [2, 2], data: Float32Array.of(10, 20, 30, 40) }]]);
  return { weights: new Weights({ tensors, readRows }), handles, maxElements };
}

const write = (state, fields) => applyWrite(parseWrite({ tensor: 'm', ...fields }), state);
const now = (state) => [...valuesOf(state.weights, 'm')];
const row = (index) => ({ tensor: 'm', selection: [index, [0, 3]] });
const FIRST = { selection: [0, [0, 3]] };

test.each([
  [{ operation: 'fill', value: 7, selection: [[0, 2], 1] }, [1, 7, 3, 4, 7, 6]],
  [{ operation: 'scale', factor: -2, tensor: 'tied', selection: null }, [-2, -4, -6, -8, -10, -12]],
  [{ operation: 'copy', source: row(1), ...FIRST }, [4, 5, 6, 4, 5, 6]],
  [{ operation: 'replace', value: 9, selection: [1, 2] }, [1, 2, 3, 4, 5, 9]],
  [
    { operation: 'replace', value: { handle: 'h', selection: [[0, 2], 1] }, selection: [1, [1, 3]] },
    [1, 2, 3, 4, 20, 40],
  ],
  [
    {
      operation: 'add',
      value: { op: 'subtract', left: row(1), right: { op: 'scale', left: row(0), factor: 2 } },
      ...FIRST,
    },
    [3, 3, 3, 4, 5, 6],
  ],
  [{ operation: 'add', value: { op: 'outer', left: { values: [1, -1] }, right: row(0) } }, [2, 4, 6, 3, 3, 3]],
  [
    {
      operation: 'low_rank_add',
      left: {
        values: [
          [1, 0],
          [1, 1],
        ],
      },
      right: { tensor: 'm' },
    },
    [2, 4, 6, 9, 12, 15],
  ],
  [
    {
      operation: 'low_rank_add',
      left: { values: [[2]] },
      right: { values: [[1, 3]] },
      factor: 0.5,
      selection: [
        [1, 2],
        [0, 2],
      ],
    },
    [1, 2, 3, 5, 8, 6],
  ],
])('%j', (fields, expected) => {
  const state = scope();
  write(state, fields);
  expect(now(state)).toEqual(expected);
  const parsed = parseWrite({ tensor: 'm', ...fields });
  expect(parseWrite(writeToWire(parsed))).toEqual(parsed);
});

test('each write is rounded to BF16, so ten small steps vanish where one large step does not', () => {
  const [steps, leap] = [scope(), scope()];
  for (let i = 0; i < 10; i++) write(steps, { operation: 'add', value: 0.003, selection: [0, 0] });
  write(leap, { operation: 'add', value: 0.03, selection: [0, 0] });
  expect([now(steps)[0], now(leap)[0]]).toEqual([1, 1.03125]);
});

const nested = (depth) => (depth === 0 ? 1 : { op: 'scale', left: nested(depth - 1), factor: 1 });
const tree = (leaves) =>
  leaves === 1 ? 1 : { op: 'add', left: tree(leaves >> 1), right: tree(leaves - (leaves >> 1)) };
const ONE = { operation: 'replace', selection: [0, 0] };

test('an expression may have depth 8 and 32 nodes', () => {
  const state = scope();
  write(state, { ...ONE, value: nested(8) });
  write(state, { ...ONE, value: { op: 'scale', left: tree(16), factor: 2 } });
  expect(now(state)[0]).toBe(32);
});

test.each([
  [{ ...ONE, value: nested(9) }, /at most 32 nodes and depth 8/],
  [{ ...ONE, value: tree(17) }, /at most 32 nodes/],
  [{ operation: 'fill', value: 0, selection: [0] }, /has 1 entries; the shape \[2, 3\] needs 2/],
  [{ operation: 'fill', value: 0, selection: [2, 0] }, /index below 2/],
  [{ operation: 'fill', value: 0, selection: [0, [1, 1]] }, /non-empty range/],
  [{ operation: 'fill', value: 0, selection: [-1, 0] }, /selection.0/],
  [{ operation: 'fill', value: row(0) }, /value of fill: expected number/],
  [{ operation: 'fill', value: 3.4e38 }, /not finite in bfloat16/],
  [{ operation: 'fill', value: 0, tensor: 'frozen' }, /frozen/],
  [{ operation: 'fill', value: 0, tensor: 'tyed' }, /Did you mean "tied"/],
  [{ operation: 'scale' }, /needs the field factor/],
  [{ operation: 'scale', factor: 1e38 }, /not finite/],
  [{ operation: 'add', value: 1, ...FIRST }, /shape \[\]; the selected slice has \[3\]/],
  [{ operation: 'add', value: { op: 'add', left: row(0), right: 1 }, ...FIRST }, /nothing is broadcast/],
  [
    { ...ONE, value: { op: 'scale', left: { op: 'scale', left: 1e30, factor: 1e30 }, factor: 0 } },
    /not finite in FP32/,
  ],
  [{ operation: 'replace', value: { values: [[1, 2, 3], [4]] } }, /ragged/],
  [{ operation: 'copy', source: { handle: 'gone' } }, /no handle "gone"/],
  [
    {
      operation: 'low_rank_add',
      left: { values: [Array(9).fill(1), Array(9).fill(1)] },
      right: { values: Array.from({ length: 9 }, () => [1, 1, 1]) },
    },
    /r from 1 to 8/,
  ],
  [{ operation: 'multiply' }, /operation: expected one of/],
])('refuses %j and changes nothing', (fields, message) => {
  const state = scope();
  expect(() => write(state, fields)).toThrow(message);
  expect(state.weights.touched).toEqual([]);
});

test('only low_rank_add may pass the element limit', () => {
  const state = scope(5);
  expect(() => write(state, { operation: 'scale', factor: 2 })).toThrow(/6 elements; the limit is 5/);
  expect(
    write(state, { operation: 'low_rank_add', left: { values: [[1], [1]] }, right: { values: [[1, 1, 1]] } }).selected,
  ).toBe(6);
});

test('undo restores every earlier state bit for bit, and undoing an undo redoes', () => {
  const range = (length) =>
    fc.nat(length - 1).chain((start) => fc.tuple(fc.constant(start), fc.integer({ min: start + 1, max: length })));
  const number = fc.double({ min: -3, max: 3, noNaN: true });
  const edit = fc.oneof(
    fc.record({ operation: fc.constant('scale'), factor: number }),
    fc.record({ operation: fc.constant('fill'), value: number }),
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(edit, range(2), range(3)), { minLength: 1 }), (edits) => {
      const state = scope();
      const history = edits.map(([fields, ...selection]) => ({
        before: now(state),
        undo: write(state, { ...fields, selection }).undo,
      }));
      const last = now(state);
      const redos = history.toReversed().map(({ before, undo }) => {
        const redo = state.weights.undo(undo);
        expect(now(state)).toEqual(before);
        return redo;
      });
      expect(state.weights.touched).toEqual([]);
      for (const redo of redos.toReversed()) state.weights.undo(redo);
      expect(now(state)).toEqual(last);
    }),
    { seed: 2 },
  );
});
