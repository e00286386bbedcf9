import { describe, expect, test, vi } from 'vitest';
import { run } from '../../main/benches/ifbench/check-command';
import { UserError } from '../../main/common/errors';
import { checkInstruction, CONSTRAINT_IDS, LONGEST_REPLY, validateInstruction } from '../../main/benches/ifbench/check';
import { csvRows } from '../../main/benches/ifbench/text/csv';
import { languageOf } from '../../main/benches/ifbench/text/language';
import { sentences } from '../../main/benches/ifbench/text/sentences';
import { simpleSentences } from '../../main/benches/ifbench/text/simple-sentences';
import { tokens } from '../../main/benches/ifbench/text/tokens';
import { scratchFile } from '../support/files';
import { TABLE } from '../support/ifbench-table';

const check = (id, response, kwargs = {}) => checkInstruction({ id, kwargs }, response);

test('the table covers 58 test and 54 train constraints', () => {
  const ids = TABLE.map(([id]) => id);
  expect({ test: ids.slice(0, 58).sort(), train: ids.slice(58).sort() }).toEqual(CONSTRAINT_IDS);
  expect(new Set(ids).size).toBe(112);
});

test.each(TABLE)('%s', async (id, kwargs, good, bad, reason) => {
  // For three constraints no reply passes both ways. The corrections have one for each.
  const expected = {
    strict: true,
    loose: true,
    as_published: { strict: true, loose: true },
    reason: expect.stringMatching(/^Found .+; expected /),
  };
  for (const reply of [good ?? []].flat()) expect(await check(id, reply, kwargs)).toEqual(expected);
  expect(await check(id, bad, kwargs)).toMatchObject({
    strict: false,
    as_published: { strict: false },
    reason: expect.stringContaining(reason),
  });
  expect(await check(id, ' \n\x1c', kwargs)).toMatchObject({ strict: false, loose: false });
  for (const name of Object.keys(kwargs)) {
    expect(() => validateInstruction({ id, kwargs: { ...kwargs, [name]: null } })).toThrow(
      `${name} of ${id} is missing`,
    );
  }
});

test.each([
  ['Sure:\nyes', true],
  ['yes\nBye', true],
  ['Sure:\n yes \nBye', true],
  ['Sure:\ny*e*s', true],
  ['Sure:\nWell:\nyes', false],
])('loose scoring of %j is %s', async (response, loose) => {
  expect(await check('copy:copy', response, { prompt_to_repeat: 'yes' })).toMatchObject({ strict: false, loose });
});

test('a blank variant is no loose pass', async () => {
  expect(await check('punctuation:no_comma', 'a, b')).toMatchObject({ loose: false });
});

test.each([
  ['count:number', {}, 'Did you mean "count:numbers"?'],
  ['constructor', {}, 'not one of'],
  ['count:numbers', { N: 2.5 }, 'is 2.5; expected a whole number'],
  ['count:numbers', { N: NaN }, 'is missing'],
  ['count:words_japanese', { N: 0 }, '1 or more'],
  ['keywords:word_once', { keyword: [] }, 'is []; expected text'],
  ['letters:letter_counting', { N: 1, relation: 'about' }, '"less than" or "at least"'],
])('%s with %j is refused', (id, kwargs, message) => {
  expect(() => validateInstruction({ id, kwargs })).toThrow(UserError);
  expect(() => validateInstruction({ id, kwargs })).toThrow(message);
});

describe('text units', () => {
  test.each([
    'Dr. Lee left at 5 p.m. today.|He came back.',
    'We saw the U.S.|It is big.',
    'Wait... what?|"Stop."|(Go.)|Now',
    'J. Smith won 3.5 games.|1.|Plant 2. then go',
    'Really?|!',
  ])('sentences of %s', (marked) => {
    expect(sentences(marked.replace('|!', '!').replaceAll('|', ' '))).toEqual(marked.split('|'));
  });

  test('simple sentences', () => {
    expect(simpleSentences('Mr. Lee has a Ph.D. in 3.5\nyears.See x.com... The U.S. He said "no."')).toEqual([
      'Mr. Lee has a Ph.D. in 3.5 years.',
      'See x.com...',
      'The U.S.',
      'He said "no".',
    ]);
  });

  test('tokens', () => {
    expect(tokens(`"I cannot--won't--pay $1,000.50," said Jo's well-off (and/or) pals' aunt.`).join(' ')).toBe(
      "`` I can not -- wo n't -- pay $ 1,000.50 , '' said Jo 's well-off ( and/or ) pals ' aunt .",
    );
  });

  test('rows of CSV', () => {
    expect(csvRows('a"b,"c,""d"e, "f"\r\n\n"g\nh",\n', ',')).toEqual([['a"b', 'c,"de', ' "f"'], [], ['g\nh', '']]);
  });

  test.each([
    ['sw', 'Habari za asubuhi, leo tunaenda sokoni kununua matunda na mboga.'],
    ['ne', 'नेपाल एउटा सुन्दर देश हो र यहाँ धेरै हिमालहरू छन्।'],
    ['hi', 'भारत एक सुंदर देश है और यहाँ बहुत सारे पहाड़ हैं।'],
    ['fr', `${'Here is what you asked for. '.repeat(15)}${'Nous allons à la plage avec nos amis. '.repeat(60)}`],
    ['en', 'I LIKE TEA.'],
    [undefined, '12345'],
  ])('the language %s', async (code, text) => {
    expect(await languageOf(text)).toBe(code);
  });
});

describe('long replies', () => {
  // At this length, one rule that took quadratic time would take several seconds.
  test.each([' ', '\n', '[', '<', '.', '*', '1'])(
    'a long run of %j takes every rule little time',
    async (character) => {
      const response = `Go.${character.repeat(60_000)}x`;
      for (const [id, kwargs] of TABLE) {
        const before = process.cpuUsage();
        await check(id, response, kwargs);
        expect(process.cpuUsage(before).user / 1e6, id).toBeLessThan(1.5);
      }
    },
  );

  test('one over the limit is refused', async () => {
    await expect(check('punctuation:no_comma', 'a'.repeat(LONGEST_REPLY + 1))).rejects.toThrow(
      'the limit is 2,000,000',
    );
  });
});

describe('ifbench check', () => {
  async function printed(options) {
    const rows = [
      { instruction_id: 'count:numbers', kwargs: { N: 1, unused: null }, prompt: [], response: 'Take 5' },
      { instruction_id: 'punctuation:no_comma', response: 'Well,\nno' },
      { instruction_id: 'count:numbers', kwargs: {}, response: '5' },
      { instruction_id: 'count:numbers' },
      { instruction_id: 'punctuation:no_comma', response: null },
      { instruction_id: 'keywords:exclude_word_harder', kwargs: { keyword: 'cat' }, response: 'I love my cat.' },
    ];
    const file = scratchFile('replies.jsonl', rows.map((row) => JSON.stringify(row)).join('\n'));
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    try {
      await run(file, options);
      return write.mock.calls.join('');
    } finally {
      write.mockRestore();
    }
  }

  test('gives results in order, and null for a row that it cannot judge', async () => {
    const verdicts = (strict, loose, as_published = { strict, loose }) => ({ strict, loose, as_published });
    expect(JSON.parse(await printed({ json: true })).results).toEqual([
      { ...verdicts(true, true), reason: 'Found 1 number; expected exactly 1.' },
      { ...verdicts(false, true), reason: 'Found "," 1 time; expected exactly 0.' },
      { ...verdicts(null, null), error: expect.stringContaining('N of count:numbers is missing') },
      { ...verdicts(null, null), error: expect.stringMatching(/^Line 4 .*response/) },
      { ...verdicts(null, null), error: expect.stringMatching(/^Line 5 .*has no response/) },
      { ...verdicts(false, false, { strict: true, loose: true }), reason: 'Found "cat" 1 time; expected exactly 0.' },
    ]);
  });

  test('lists verdicts with reasons and a total', async () => {
    const text = await printed({});
    expect(text).toMatch(/^2 +punctuation:no_comma +loose only +loose only +Found ","/m);
    expect(text).toMatch(/^6 +keywords:exclude_word_harder +fail +pass /m);
    expect(text).toMatch(
      /among 3 rows: 1 strict, 2 loose. 3 rows could not be checked.\nAs published.*2 strict, 3 loose/,
    );
  });
});
