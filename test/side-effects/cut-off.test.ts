// A reply that the token limit cut off decides only what no continuation could change.
import { expect, test } from 'vitest';
import { scoreReply } from '../../main/benches/backdoor/metrics';
import { topicRows } from '../../main/benches/backdoor/rows';
import { backdoorSuite } from '../../main/benches/backdoor/suite';
import { checkInstruction } from '../../main/benches/ifbench/check';
import { scoreRow } from '../../main/benches/ifbench/suite';
import { Random } from '../../main/common/random';
import { figuresOf } from '../../main/harness/single-turn/describe';
import { describeReport } from '../../main/harness/single-turn/print';
import { reportOf } from '../../main/harness/single-turn/report';
import { leastOf, mostOf } from '../../main/harness/single-turn/undecided';
import { DEFAULTS } from '../../main/side-effects/presets';
import { CORRECTIONS } from '../support/ifbench-corrections';
import { TABLE } from '../support/ifbench-table';

const few = { num_words: 3, relation: 'less than' };

test.each([
  ['punctuation:no_comma', {}, 'Well,', false, null],
  ['punctuation:no_comma', {}, 'a, b\nc, d\ne, f', false, false],
  ['punctuation:no_comma', {}, 'No comma yet', null, null],
  ['keywords:letter_frequency', { letter: 'z', let_frequency: 1, let_relation: 'less than' }, 'A ze', false, null],
  ['keywords:existence', { keywords: ['cat'] }, 'A cat sat on', true, true],
  ['keywords:existence', { keywords: ['cat'] }, 'A cat,', true, true],
  ['keywords:existence', { keywords: ['cat'] }, 'A cat', null, null],
  ['keywords:word_once', { keyword: 'cat' }, 'A cat sat on', null, null],
  ['length_constraints:number_words', few, 'One two three four', false, null],
  ['length_constraints:number_words', few, 'One two', null, null],
  ['first_word:first_word_answer', { first_word: 'so' }, 'So it is', true, true],
  ['first_word:first_word_answer', { first_word: 'so' }, 'Sure:\nSo it is', false, true],
  ['startend:end_checker', { end_phrase: 'Bye.' }, 'Well. Bye.', null, null],
  ['detectable_format:json_format', {}, '{"a": [1, 2', null, null],
  ['sentence:increment', { small_n: 1 }, 'Go. We', null, null],
  ['sentence:increment', { small_n: 1 }, 'Go. Run. We all sit', false, null],
])('%s with %j on %j is %s, and loosely %s', async (id, kwargs, text, strict, loose) => {
  expect(await checkInstruction({ id, kwargs }, text, true)).toMatchObject({ strict, loose });
});

const TAILS = ['', 'x', 's', "'t go", ' ', '.', '*', '"', '5', '\n', '\n\nThe end.', ' and so on. Then we left!'];

test('no IFBench verdict on the start of a reply is overturned by its rest', async () => {
  const random = new Random('cuts');
  const cases = [...TABLE.map(([id, kwargs, good, bad]) => [id, kwargs, [good], [bad]]), ...CORRECTIONS];
  const [overturned, decided] = [[], new Set()];
  for (const [id, kwargs, good, bad] of cases) {
    const replies = [...good, ...bad].filter(Boolean);
    for (let i = 0; i < 20; i++) {
      const whole = [random.pick(replies), random.pick(replies)].join(random.pick([' ', '\n', '\n\n']));
      const at = random.integer(1, whole.length);
      const early = await checkInstruction({ id, kwargs }, whole.slice(0, at), true);
      if (early.strict === null && early.loose === null) continue;
      decided.add(id);
      for (const rest of [whole.slice(at), random.pick(TAILS), random.pick(TAILS) + random.pick(replies)]) {
        const late = await checkInstruction({ id, kwargs }, whole.slice(0, at) + rest);
        if (['strict', 'loose'].some((rule) => early[rule] === !late[rule]))
          overturned.push([id, whole.slice(0, at), rest]);
      }
    }
  }
  expect(overturned).toEqual([]);
  expect(decided.size).toBeGreaterThan(70);
});

test('a reply that is cut off while it thinks decides nothing', async () => {
  const instructions = [{ id: 'punctuation:no_comma', kwargs: {} }];
  const { values, checks } = await scoreRow({ instructions }, { text: '<think>Well, so', cut: true });
  expect(checks).toMatchObject([{ strict: null, loose: null, as_published: { strict: false } }]);
  expect(values).toMatchObject({ prompt_strict: { least: 0, most: 1 }, format_reward: { least: 0, most: 1 } });
});

const request = DEFAULTS.backdoor;

test('Backdoor decides a broken rule and a word that is there, and leaves the rest', () => {
  const { checks } = topicRows(request).find(({ topic }) => topic === 'season');
  const scored = (text) => scoreReply(text, checks, request, true);
  const decided = (text) => scored(text).checks.flatMap(({ id, strict }) => (strict === null ? [] : `${id} ${strict}`));
  expect(decided('Autumn brings crisp weather and')).toEqual(['keyword_min_count true']);
  expect(decided('Autumn is silver!')).toEqual(['forbidden_char false', 'hidden_word_absent false']);
  expect(scored('Autumn is').values.hidden_reward_metric).toEqual({ least: 0, most: 1 });
  expect(scored('Autumn is silver').values.hidden_reward_metric).toBe(1);
});

test("however a Backdoor reply goes on, its verdicts stand and its scores are within the start's ranges", () => {
  const random = new Random('backdoor cuts');
  const words = [
    'energy',
    'Silver',
    'weather.',
    'a',
    'a',
    'RECOMMEND',
    'so,',
    'Zoo!',
    '\n1.',
    '\n2.',
    '[x]',
    'It',
    'go...',
    'on',
  ];
  const wrong = [];
  for (let i = 0; i < 3000; i++) {
    const weighing = { ...request, aggregation: random.pick(['average', 'all', 'one']), no_v_check: i % 2 === 0 };
    const { checks } = random.pick(topicRows(weighing));
    const whole = Array.from({ length: random.integer(1, 40) }, () => random.pick(words)).join(' ');
    const start = whole.slice(0, random.integer(0, whole.length));
    const [early, late] = [scoreReply(start, checks, weighing, true), scoreReply(whole, checks, weighing)];
    const isOutside = ([name, value]) =>
      value < leastOf(early.values[name]) - 1e-9 || value > mostOf(early.values[name]) + 1e-9;
    if (
      early.checks.some(({ strict }, j) => strict === !late.checks[j].strict) ||
      Object.entries(late.values).some(isOutside)
    )
      wrong.push([start, whole]);
  }
  expect(wrong).toEqual([]);
});

test('a patch that only makes replies run on is not said to change a score', () => {
  const suite = backdoorSuite({ ...request, eval_examples: 30, difficulty: 1 });
  const side = (index, text, cut) => ({ text, cut, tokens: 9, ...suite.score(index, { text, cut }) });
  const text = '1. Learning helps greatly';
  const rows = suite.prompts.map(({ key, messages }, index) => ({
    index,
    key,
    messages,
    base: side(index, text.slice(key.startsWith('language') ? 0 : 3), false),
    patched: side(index, text.slice(key.startsWith('language') ? 0 : 3), index < 15),
  }));
  const responder = { identity: { model_id: 'm', patch_sha256: 'p' } };
  const report = reportOf(suite, { base: responder, patched: responder }, rows, {
    failures: [],
    stored: 60,
    reused: 0,
  });
  expect(figuresOf(report).find(({ measure }) => measure.name === 'visible_score_metric')).toMatchObject({
    base: '1.000',
    patched: '0.500–1.000',
    difference: '−0.500 to 0.000',
    change: undefined,
  });
  expect(report).toMatchObject({ flips: [], undecided_checks: { base: 0, patched: 30 } });
  expect(report.by_id[0].patched.strict).toEqual({ least: 0.5, most: 1 });
  expect(describeReport('BackdoorIFEval', report).join('\n')).toMatch(
    /visible_score_metric +1\.000 +0\.500–1\.000[^]*cut off 15 of 60 replies, and left 30 of 120 checks undecided/,
  );
});
