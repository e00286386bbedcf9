import { expect, test } from 'vitest';
import { openFolder } from '../../main/model/open';
import { histogramOf, profileOf } from '../../main/tensor/profile';
import { subtractFrom, summarize } from '../../main/tensor/summary';
import { reduceTile } from '../../main/tensor/tiles';
import { Weights } from '../../main/tensor/weights';
import { UP, valuesOf } from '../support/models';
import { notFiniteIn } from '../support/not-finite';

const weights = new Weights((await openFolder(notFiniteIn(UP))).checkpoint);
const tensor = weights.tensor(UP);

test.each(['mean', 'peak'])('the %s of a cell hides no infinity and no NaN', async (reduce) => {
  const tile = { side: 'base', row: 0, column: 0, rowStep: 4, size: 3, reduce, sampled: false };
  const cells = (columnStep) => reduceTile(weights, tensor, { ...tile, columnStep });
  expect([...(await cells(1)).slice(0, 3), (await cells(8))[0]]).toEqual([Infinity, -Infinity, NaN, NaN]);
});

test('a profile counts the values that are not finite, and describes the rest', async () => {
  const profile = await profileOf(weights, tensor, 'base', { rows: [0, 1], columns: [0, 32] });
  const rest = summarize([valuesOf(weights, UP).subarray(3, 32)]);
  expect([profile.summary, profile.notFinite]).toEqual([rest, { nan: 1, positive: 1, negative: 1 }]);
  expect([profile.rowNorms[0], profile.columnNorms[0], histogramOf(profile, -9, 9, 1)]).toEqual([rest.l2, 0, [29]]);
});

test("a summary's ends are NumPy's", () =>
  expect([summarize([Float32Array.of(1, NaN)]), summarize([Float32Array.of(Infinity, -Infinity)])]).toMatchObject([
    { min: NaN, max: NaN },
    { min: -Infinity, max: Infinity },
  ]));

test('a value that has not changed has a difference of 0', () =>
  expect([...subtractFrom(Float32Array.of(Infinity, NaN, 1), Float32Array.of(Infinity, NaN, Infinity))]).toEqual([
    0,
    0,
    -Infinity,
  ]));
