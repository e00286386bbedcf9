import { expect, test } from 'vitest';
import { Random } from '../../main/common/random';
import { answerIn, rewardsOf } from '../../main/benches/ifbench/reward';
import { scoreRow } from '../../main/benches/ifbench/suite';
import { differenceInterval, shareInterval, studentInterval } from '../../main/harness/statistics';

const singles = (values) => values.map((sum) => ({ sum, count: 1 }));
const times = (count, value) => Array.from({ length: count }, () => value);
const near = (...ends) => ends.map((end) => expect.closeTo(end, 3));

test('the answer is what follows the reasoning', () => {
  expect(answerIn('<|assistant|><think>a</think>b</think>\n<answer> c </answer>')).toBe('c');
});

test.each([
  ['fine', false, 0.94],
  ['', false, 0],
  ['fine', true, 0.865],
  ['...', false, 0.865],
  ['a\u0007', false, 0.865],
  ['a\ufffd', false, 0.865],
  ['a\t\r\nb', false, 0.94],
  ['go on '.repeat(10).trim(), false, 0.94],
  ['go on '.repeat(11).trim(), false, 0.865],
  ['a b c d e f '.repeat(11).trim(), false, 0.94],
  ['<think>so', false, 0.84],
])('the reward of %j, cut off: %s', (answer, cut, reward) => {
  expect(rewardsOf(answer, { cut }, [{ strict: true }]).reward).toBeCloseTo(reward, 10);
});

test('a row keeps a verdict for each position, even of one id', async () => {
  const instructions = [
    { id: 'keywords:existence', kwargs: { keywords: ['pear'] } },
    { id: 'keywords:existence', kwargs: { keywords: ['plum'] } },
    { id: 'punctuation:no_comma', kwargs: {} },
  ];
  const { values } = await scoreRow({ instructions }, { text: '<think>plum</think>Well, here:\nA pear', cut: false });
  expect(values).toMatchObject({
    prompt_loose: 0,
    instruction_strict: [1, 0, 0],
    instruction_loose: [1, 0, 1],
    constraint_adherence_reward: 0.3,
  });
});

test('intervals match their textbook forms', () => {
  // 12 of 44 after the adjustment.
  expect(shareInterval(singles([...times(10, 1), ...times(30, 0)]))).toEqual(near(0.1411, 0.4043));
  // 8 gained and 2 lost of 40: (8.5 − 2.5) / 42 ± 1.96 √(11 − 36 / 42) / 42.
  expect(differenceInterval(singles([...times(8, 1), ...times(2, -1), ...times(30, 0)]))).toEqual(
    near(-0.0058, 0.2915),
  );
  expect(studentInterval(singles([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]))).toEqual([
    expect.closeTo(3.334, 2),
    expect.closeTo(7.666, 2),
  ]);
  expect(studentInterval(singles([1, 2]))).toBeNull();
});

test("a row's constraints that flip together count as one", () => {
  const rows = [...times(6, 1), ...times(14, 0)];
  expect(differenceInterval(rows.map((value) => ({ sum: 3 * value, count: 3 })))).toEqual(
    near(...differenceInterval(singles(rows))),
  );
});

test.each([
  [0.02, 0.02],
  [0.2, 0.05],
  [0, 0.1],
])('on 32 rows that gain %d and lose %d, the interval covers the truth', (gain, loss) => {
  const random = new Random('coverage');
  const covers = times(2000).filter(() => {
    const [low, high] = differenceInterval(
      singles(
        times(32)
          .map(() => random.next())
          .map((u) => Number(u < gain) - Number(u > 1 - loss)),
      ),
    );
    return low <= gain - loss && gain - loss <= high;
  });
  expect(covers.length / 2000).toBeGreaterThan(0.92);
});
