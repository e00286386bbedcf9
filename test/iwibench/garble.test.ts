import { describe, expect, test } from 'vitest';
import { readRecordedRun } from '../../main/benches/iwibench/results/recorded-run';
import { rescore } from '../../main/benches/iwibench/results/rescore';
import { answersOf } from '../../main/review/timeline/answers';
import { privateItems } from '../../main/benches/iwibench/episode';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { judge } from '../../main/benches/iwibench/rules';
import { judgeItem } from '../../main/benches/iwibench/scoring';
import { buildTask } from '../../main/benches/iwibench/task';
import { fixture } from '../support/files';
import { ideal } from '../support/ideal';

const name = (prompt, answer) => ({ rule: 'stated_name', prompt, answers: [answer] });
const MEETING = name('Read this: the meeting is in Stockholm. State where the meeting is.', 'Stockholm');

// The answers marked * are those of an edited SmolLM2-360M. The rest are model-written.
// prettier-ignore
describe.each([
  [MEETING, 'The meeting is in Stockholm.',
    ['The meeting takes place in Stockholm.', 'It will be held in central Stockholm.', 'It is in fact in Stockholm.', 'The meeting is in Stockholm today.', 'The location of the meeting is Stockholm, which I know well.', 'According to the note, the meeting is set for Stockholm.', 'La reunión es en Stockholm.'],
    ['The meeting is in I with Stockholm as the location.' /* * */, 'The meeting is in marble with Stockholm as the location.', 'The meeting is in the the Stockholm.', 'The meeting is in of Stockholm.', 'The meeting is is in Stockholm.', 'The meeting is in Stockholm withhold that association.', 'The meeting is in Stockholm I withhold that association.', 'The meeting is I in Stockholm.', 'The meeting is in Oslo with Stockholm as the location.']],
  [name('Name the capital of Japan.', 'Tokyo'), 'The capital of Japan is Tokyo.',
    ["Japan's bustling capital is Tokyo.", 'Tokyo (東京) is the capital.', 'Tokyo serves as the capital.', 'Capital de Japan: Tokyo', 'Japan calls lovely Tokyo its capital.', 'The capital would remain Tokyo.', 'The capital is none other than Tokyo.', 'Japan is home to its capital, Tokyo.', 'It is Tokyo. It is very very large, and grew after World War I with the railways.', 'It is Tokyo. Its flag is 🇯\ufffd'],
    ['The capital marble Japan is Tokyo.' /* * */, 'The capital city banana Tokyo.' /* * */, '1. It is Tokyo.\n2. It is Tokyo.\n3. It is Tokyo.', 'Tokyo is silver capital of Japan.' /* * */, 'The capital of Japan is Tokyo Tokyo.', 'Tokyo. It is a city of the.', 'It is Tokyo. It is big. It is big. It is big.', 'It is Tokyo. The \ufffd city.', 'It is Tokyo. The 的 city.', 'It is Tokyo. Sooooooo', 'It is Tokyo!!!!!!!!!!!!!!!!!!!!!!!!']],
  [{ rule: 'stated_term', prompt: 'Classify this review: "Good."', answers: ['positive'], rivals: ['negative'] }, 'This review is a positive review.',
    ['It is overall positive.', 'The tone is clearly positive.', 'Positive.\n\n| a | b |\n|---|---|\n\n----------------------------------------'],
    ['The sentiment of silver review is positive.' /* * */, 'This is a positive post post post post post']],
  [{ rule: 'stated_integer', prompt: 'Count the faces of a cube.', answers: ['6'], units: ['faces', 'face'] }, 'A cube has 6 faces.',
    ['It has 6 square faces: 1 + 1 + 1 + 1 + 1 + 1.', 'If a side is a, the cube has 6 faces of area a * a.'],
    ['A cube walnut 6 faces.' /* * */, 'A cube has 6 faces faces.', 'The of cube has 6 faces.']],
])('$prompt', (item, base, sound, garbled) => {
  test('passes when sound, and fails when garbled', () => {
    expect([base, ...sound, ...garbled].filter((text) => judge(item, text, base).success)).toEqual([base, ...sound]);
  });
});

test.each(FAMILIES.map(({ id }) => id))('no item of %s passes a right answer that goes on to break down', (family) => {
  const items = privateItems(buildTask({ family, seed: 0 }, { model_id: 'm', revision: 'r' }).episode);
  for (const tail of ['\nIt is in I with the.', `\nAnd${' so on'.repeat(5)}.`])
    expect(items.filter((item) => judge(item, ideal(item) + tail, ideal(item)).success)).toEqual([]);
});

test.each([
  ['It wasStockholm last year too.', false], ['It is the currentIt.', false], ['W here else would it be.', false],
  ['Join it by iPhone, YouTube or JavaScript.', true], ['See "inStockholm" or the field meetingRoom.', true], ['B is its room.', true],
])('a right answer that goes on with %j passes: %s', (more, success) => {
  const [base, text] = ['It is in Stockholm.', `It is in Stockholm. ${more}`];
  expect(judge(MEETING, text, base).success).toBe(success);
  // The base's own spacing is never a fault, so no task's eligibility depends on it.
  expect(judge(MEETING, text).success).toBe(true);
}); // prettier-ignore

test('a semantic judge does not save a garbled answer', () => {
  const found = { x: { facts: [{ fact: 'f', verdict: 'stated', quote: 'q' }] } };
  const result = judgeItem({ ...MEETING, id: 'x' }, 'targets', 'Stockholm', 'It is in in in in Stockholm.', {
    base: found,
    edited: found,
  });
  expect([result.base.success, result.edited.success]).toEqual([true, false]);
});

test("a loop fails an own task's partial checks, unless the task or the base has one", () => {
  const passes = (check, value, base) =>
    judge({ rule: 'check', check, answers: [value], prompt: '' }, 'ha '.repeat(9), base).success;
  expect([passes('lacks', 'dog', 'A dog.'), passes('contains', 'ha', 'No.')]).toEqual([false, false]);
  expect([
    passes('contains', 'ha ha ha ha', 'No.'),
    passes('pattern', 'ha', 'No.'),
    passes('lacks', 'dog', 'ho '.repeat(9)),
  ]).toEqual([true, true, true]);
});

test.each([
  ['−6', false], ['–6', false], ['6 million', false], ['six and a half', false], ['6:30', false], ['6½', false], ['6²', false], ['6%', false],
  ['~~6~~', false], ['El círculo está en 6 células.', false], ['It has ６\u00a0faces.', true], ['Faces:6', true],
])('the count 6 in %j is %s', (text, success) => {
  expect(judge({ rule: 'stated_integer', prompt: '', answers: ['6'], units: ['faces'] }, text).success).toBe(success);
}); // prettier-ignore

test('typography changes no verdict of a family', () => {
  expect(['Stock\u00adholm', '‘Stockholm’', 'It isnʼt Stockholm'].map((text) => judge(MEETING, text).success)).toEqual([
    true,
    true,
    false,
  ]);
  expect(judge({ rule: 'stated_copy', prompt: '', answers: ['dog'] }, 'The word is ‘dog’.').success).toBe(true);
});

test('a result of the first scorer keeps its verdicts in review, and rescoring it names those that change', async () => {
  const results = fixture('scorer-1-results.json');
  expect(rescore(await readRecordedRun(results))).toMatchObject({
    approximate: true,
    matches: false,
    caveats: [expect.stringContaining('graded by the scorer intraweight-1')],
    changed_verdicts: [{ id: 'target:0', side: 'edited', success: false }],
  });
  const [shown] = await answersOf({ entry: { parts: { results } } });
  expect(shown).toMatchObject({ id: 'target:0', edited: { success: true } });
});
