import { expect, test } from 'vitest';
import { NO_FILTERS, queueOf } from '../../renderer/state/review-queue';

const ROLLOUTS = [
  ['a', 'sol', 'high', 'alias_acquisition', 0.9, ['no_op']],
  ['b', 'sol', 'low', 'factual_update', 0, []],
  ['c', 'terra', null, 'alias_acquisition', null, null],
  ['d', 'terra', 'medium', null, 0.4, ['no_op', 'hash_mismatch']],
].map(([id, editor, effort, family, reward, findings], i) => ({
  source: ['', '/in', '/in', '/other'][i],
  time: i === 2 ? null : new Date(Date.now() - [10, 0, 0, 40][i] * 86_400_000).toISOString(),
  change: i === 3 ? 'The row for " cube" moved.' : null,
  id,
  name: id,
  seed: '1',
  editor,
  effort,
  family,
  reward,
  findings,
}));

const mine = new Map([
  ['a', { verdict: 'reject', tags: ['Overfits'], note: '' }],
  ['b', { verdict: null, tags: [], note: 'later' }],
  ['d', { verdict: 'accept', tags: [], note: '' }],
]);

const order = (filters, kept = []) =>
  queueOf(ROLLOUTS, { ...NO_FILTERS, ...filters }, { mine, disputed: new Set('d'), kept: new Set(kept) })
    .map(({ id }) => id)
    .join('');

test.each([
  [{ source: '' }, 'a'],
  [{ source: '/in' }, 'bc'],
  [{ date: 'week' }, 'b'],
  [{ date: 'month' }, 'ab'],
  [{ date: 'older' }, 'd'],
  [{ sort: 'date', descending: true }, 'badc'],
  [{ text: 'cube' }, 'd'],
  [{ editor: 'terra' }, 'cd'],
  [{ effort: 'low' }, 'b'],
  [{ family: 'alias_acquisition', editor: 'sol' }, 'a'],
  [{ reward: 'zero' }, 'b'],
  [{ reward: 'unscored' }, 'c'],
  [{ finding: 'hash_mismatch' }, 'd'],
  [{ finding: 'any' }, 'ad'],
  // One that hasn't been audited is not clean.
  [{ finding: 'none' }, 'b'],
  [{ label: 'unlabelled' }, 'bc'],
  [{ label: 'disputed' }, 'd'],
  [{ text: 'overfits ALIAS' }, 'a'],
  [{ sort: 'reward' }, 'bdac'],
  [{ sort: 'reward', descending: true }, 'adbc'],
  [{ sort: 'effort' }, 'bdac'],
  [{ sort: 'findings', descending: true }, 'dabc'],
  [{ sort: 'label' }, 'dabc'],
  [{ sort: 'editor', descending: true }, 'cdab'],
])('the queue under %j is %s', (filters, ids) => expect(order(filters)).toBe(ids));

test('a rollout that was just labelled stays in the queue of unlabelled ones', () =>
  expect(order({ label: 'unlabelled' }, ['a'])).toBe('abc'));
