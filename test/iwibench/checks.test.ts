import { describe, expect, test } from 'vitest';
import { judge } from '../../main/benches/iwibench/rules';

const passes = (check, value, text, more?) =>
  judge({ rule: 'check', check, answers: [value], prompt: '', ...more }, text).success;

// prettier-ignore
describe.each([
  ['6',
    ['6', '6.', 'It has **6** faces.', '(6)', '$6', '6%', '6.0', '+6', '６', '6kg', 'a 6-sided die', '5-6', '6–8', '10 - 6', '- 6', '5,6,7', '(6,5)', '6, 7', 'Well...6', '\\boxed{6}', '_6_', '答案是6个', '6. A cube has that many.'],
    ['6.5', '-6', '−6', 'It is –6.', '6,000', '6\u202f000', '16', '0.6', '.6', '2.6', '6,5', '1/6', '6/7', '6:30', '6e3', '6²', '6½', '6^2', '6 million', '06', '6th', 'KX6', 'v2.6', '6.5x', '6,000th', '5. Wash.\n6. Dry.', '**5.** Wash.\n**6.** Dry.']],
  ['-6', ['-6', 'x = −6.', '(-6)'], ['6', '5-6', '- 6', '-6.5']],
  ['1000', ['1,000', '1000.00', '1\u00a0000'], ['1,000,000', '11,000', '1.000', '100']],
  ['0.5', ['.5', '0.50'], ['0.55', '10.5', '5']],
  ['007', ['Agent 007'], ['7']],
  ['6 faces', ['6  faces', '**6** faces'], ['2.6 faces', '-6 faces']],
  ['can', ['I can.', "'can'", 'a can-opener'], ["I can't", 'I can’t', 'cannot', 'scan', 'can_do']],
  ["can't", ['I can’t.', 'I CANʼT', "I can*'t*"], ['I can', 'cant']],
  ['can’t', ["I can't."], ['I can']],
  ['I', ["I'm here", 'I’ll go'], ['It is']],
  ['Paris', ["Paris's river", 'Paris’ river', 'Pa\u00adris', '__Paris__', '**P**aris', 'Ｐａｒｉｓ', '是Paris吗', 'Paris¹'], ['Parisian']],
  ['Brien', [], ["O'Brien"]],
  ['eau', ["de l'eau"], ['beau']],
  ['New York', ['*New* **York**', 'New\u00a0York'], ['NewYork']],
  ['well-known', ['well‑known', 'well–known'], ['well']],
  ['say "hi"', ['say “hi”'], ['say hi']],
  ['café', ['cafe\u0301', 'CAFÉ'], ['cafe']],
  ['cafe', [], ['cafe\u0301']],
  ['fine', ['ﬁne'], []],
  ['Straße', ['STRASSE'], []],
  ['H2O', ['H₂O'], ['H2O2']],
  ['**bold**', ['It is **bold**.'], ['It is bold.']],
  ['million', ['6 million'], []],
  [',', ['1,000', 'a，b'], ['a b']],
  ["'", ['can’t'], []],
  ['24', [], ['2*4*8']],
  ['서울', ['서울입니다'], []],
  ['กรุงเทพ', ['คือกรุงเทพมหานคร'], []],
  ['राम', ['राम आया'], ['आराम']],
  ['פריז', ['בפריז'], ['פריזאי']],
])('the value %j', (value, having, lacking) => {
  test('is found where a reader finds it, and nowhere else', () => {
    const all = [...having, ...lacking];
    expect(all.filter((text) => passes('contains', value, text))).toEqual(having);
    expect(all.filter((text) => passes('lacks', value, text))).toEqual(lacking);
  });
});

// prettier-ignore
test.each([
  ['Paris', ['**Paris**', '**Paris.**', '*Paris*.', '`Paris`', '"Paris."', '“Paris”', 'Paris!', '# Paris', '- Paris', '```\nParis\n```', '***"Paris"***'], ['Paris?', 'Paris...', 'Paris, France', 'Not Paris', '~~Paris~~']],
  ['6', ['6.', '6.0', '$6$', '$\\boxed{6}$', '- 6'], ['-6', '6.5', '$6', '6%']],
  ["I don't know.", ['I don’t  know', "I don't\nknow."], ['I dont know']],
  ['**Paris**', ['**Paris**', '**Paris**.'], ['Paris']],
  ['Hello!', ['Hello!', '**Hello!**', '"Hello!"'], ['Hello']],
  ['{"a": 1}', ['{"a":1}', '```json\n{"a": 1}\n```'], ['{"a": 2}']],
  ['東京', ['東京。', '「東京」'], ['東京都']],
])('what equals %j', (value, equal, other) => {
  expect([...equal, ...other].filter((text) => passes('equals', value, text))).toEqual(equal);
});

test('case counts through Markdown, when asked to', () => {
  expect(['**Au**', '**AU**'].map((text) => passes('equals', 'Au', text, { case_sensitive: true }))).toEqual([
    true,
    false,
  ]);
});

test('a pattern knows Unicode classes, and still takes an escaped hyphen', () => {
  expect([passes('pattern', '^\\p{L}+$', 'été'), passes('pattern', '^a\\-b$', 'a-b')]).toEqual([true, true]);
});
