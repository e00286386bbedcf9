import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdit, outlineOf, setFactor } from '../../main/script/outline';
import { fillAt, rampOf } from '../../renderer/charts/colours';
import { factorsOf, placeLabels, runsText } from '../../renderer/score/factors';
import { numberIn } from '../../renderer/ui/numbers';
import { assignmentFor, rangeIn } from '../../renderer/weights/typed';
import { inSandbox, tiny } from '../support/models';

test.each([
  ['', [0, 384]],
  ['12', [12, 13]],
  ['-1', [383, 384]],
  ['−384', [0, 1]],
  ['-0', [0, 1]],
  [' [10 : 20] ', [10, 20]],
  ['0:600', [0, 384]],
  ['-5:', [379, 384]],
  [':-1', [0, 383]],
  ['2:8:1', [2, 8]],
  ['10-20', [10, 21]],
  ['10 – 20', [10, 21]],
  ['10 to 20', [10, 21]],
])('the rows %j of 384 are %j', (text, range) => expect(rangeIn(text, 384, 'row')).toEqual(range));

test.each([
  '384',
  '-385',
  '0-600',
  '20-10',
  '20:10',
  '400:500',
  '5:5',
  '::2',
  '1,2',
  '1 2',
  '1.5',
  '1..4',
  '-',
  '[]',
  'x',
])('the rows %j are a mistake', (text) => expect(rangeIn(text, 384, 'row').mistake).toContain(`Found "${text}"`));

test('a slice selects what it does in any array', () => {
  const end = fc.option(fc.integer({ min: -15, max: 15 }), { nil: undefined });
  const rows = Array.from({ length: 10 }, (_, i) => i);
  fc.assert(
    fc.property(end, end, (start, stop) => {
      const range = rangeIn(`${start ?? ''}:${stop ?? ''}`, 10, 'row');
      expect(range.mistake ? [] : rows.slice(...range)).toEqual(rows.slice(start, stop));
    }),
    { seed: 1 },
  );
});

test('a number is decimal, and nothing else passes for one', () => {
  expect(['−.5', ' 1e-3 ', '+2.', '１２'].map(numberIn)).toEqual([-0.5, 0.001, 2, 12]);
  expect(
    ['', '0,5', '0x10', '1e999', 'Infinity', '1 2', '5%', '10²'].filter((text) => numberIn(text) !== undefined),
  ).toEqual([]);
});

test('typed numbers are written as they were laid out, or refused', async () => {
  const type = (text, action = 'Type') => assignmentFor({ action, text }, [3, 2]);
  expect(['1 2 3 4 5 6', '[[1, 2], [3, 4], [5, 6]]', '1,2; 3,4; 5,6'].map((text) => type(text))).toEqual(
    Array(3).fill('= [[1, 2], [3, 4], [5, 6]]'),
  );
  expect(() => type('[[1, 2, 3], [4, 5, 6]]')).toThrow('a row of 3 numbers');
  expect(() => type(',5', 'Fill')).toThrow('no number before it');
  expect(() => type('0,5', 'Scale')).toThrow('Use a point');
  expect((await inSandbox(await tiny(), `embed[:3, :2] ${type('1 2 3 4 5 1e20')}`)).writes).toHaveLength(1);
});

test.each([
  [1, 1.01, 5, [1, 1.0025, 1.005, 1.0075, 1.01]],
  [0, 1, 4, [0, 0.333333, 0.666667, 1]],
  [0.2, -0.1, 4, [0.2, 0.1, 0, -0.1]],
  [-0.3, 0.30002, 3, [-0.3, 0.00001, 0.30002]],
  [1000, 1001, 3, [1000, 1000.5, 1001]],
  [1.23456789, 1.23456791, 3, [1.23456789, 1.2345679, 1.23456791]],
  [0, 3e-9, 4, [0, 1e-9, 2e-9, 3e-9]],
  [0, 2e20, 3, [0, 1e20, 2e20]],
])('a sweep from %d to %d in %d steps writes each factor as it is', (from, to, steps, factors) => {
  expect(factorsOf(from, to, steps)).toEqual(factors);
  const factorIn = (script) => outlineOf(script).entries[0].factor;
  const script = 'embed[5] *= 2';
  expect(factors.map((value) => factorIn(applyEdit(script, setFactor(factorIn(script), value))).value)).toEqual(
    factors,
  );
});

test('a sweep whose factors would repeat is refused', () => {
  expect(() => factorsOf(1, 1, 3)).toThrow('both 1');
  expect(() => factorsOf(1, 1 + 1e-14, 9)).toThrow('no room');
});

test("a point's label names only the factors that scored there", () =>
  expect(runsText([0, 1, 2, 3, 4, 5], [0, 2, 3, 4])).toBe('0, 2 … 4'));

test('the infinities take the ends of a colour scale, and NaN a colour that is not on it', () =>
  expect([-Infinity, Infinity, NaN].map((share) => fillAt(rampOf('diverging', false), share))).toEqual([
    'rgb(18,63,130)',
    'rgb(131,56,10)',
    'rgb(255,0,255)',
  ]));

test("a sweep's labels make way for each other", () => {
  const at = (retention, text) => ({ gain: 1, retention, text });
  const placed = placeLabels([at(0.872, '0 … 0.6'), at(0.965, '0.8 … 1'), at(0.9, '1.2'), at(0.2, '2')]);
  expect(placed.map(({ label, isBelow }) => [label.text, isBelow])).toEqual([
    ['0 … 0.6', false],
    ['0.8 … 1', true],
    ['2', false],
  ]);
});
