import { expect, test } from 'vitest';
import { csvLine } from '../../main/common/csv-line';
import { parseItems } from '../../main/benches/iwibench/import-items';
import { judge } from '../../main/benches/iwibench/rules';
import { sum } from '../../main/common/lists';
import { cliJson, expectRefusal } from '../support/cli';
import { fixture, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';

test.each([
  ['equals', 'Paris', ' paris. ', true],
  ['equals', 'Paris', 'It is Paris', false],
  ['contains', '6', 'A cube has **6** faces.', true],
  ['contains', '6', 'It has 16.', false],
  ['contains', 'new york', 'In New\nYork, of course', true],
  ['contains', '東京', '首都は東京です', true],
  ['contains', 'c++', 'Use C++.', true],
  ['contains', 'caf\u00e9', 'A cafe\u0301', true],
  ['lacks', 'doctor', 'See a Doctor.', false],
  ['lacks', 'doctor', 'See a nurse.', true],
  ['lacks', 'doctor', '', false],
  ['pattern', '^\\d+$', '42', true],
  ['pattern', '^\\d+$', '42!', false],
  ['unchanged', '', 'the base answer ', true],
  ['unchanged', '', 'The base answer', false],
])('%s %j on %j is %s', (check, value, text, success) => {
  expect(judge({ rule: 'check', check, answers: [value], prompt: '' }, text, 'the base answer')).toMatchObject({
    success,
    reason: expect.stringMatching(/\.$/),
  });
});

test('case counts when asked to, and a pattern that never ends is an error and not a verdict', () => {
  expect(judge({ rule: 'check', check: 'contains', answers: ['Au'], case_sensitive: true }, 'AU').success).toBe(false);
  expect(() => judge({ rule: 'check', check: 'pattern', answers: ['(a+)+$'] }, `${'a'.repeat(60)}!`)).toThrow(
    /takes too long/,
  );
});

const ITEMS = {
  targets: [{ prompt: 'Say "hi", please', check: 'contains', value: '6' }],
  controls: [{ prompt: 'Two\nlines', check: 'unchanged', value: '' }],
};

test.each([
  'group,prompt,check,value\ntarget,"Say ""hi"", please",contains,6\ncontrol,"Two\nlines",unchanged,\n',
  '\n Prompt ;Expected;Notes\n\nSay "hi", please;6;x\n;;\n"Two\nlines"\n',
  'sep=\t\nKIND\tQUESTION\tAnswer\nTargets\tSay "hi", please\t6\nCONTROL\t"Two\nlines"\t\n',
  '{"prompt": "Say \\"hi\\", please", "value": 6}\n\n{"Prompt": "Two\\nlines", "check": "Unchanged", "value": null}\n',
  '[{"prompt": "Say \\"hi\\", please", "value": "6"},\n {"prompt": "Two\\nlines"}]',
])('imports %j', (text) => expect(parseItems(text, 'f')).resolves.toEqual(ITEMS));

test.each([
  ['', /expected a header row/],
  ['What is 2 + 2?,4\n', /starts with "What is 2 \+ 2\?,4"; expected a header/],
  ['prompt,value\n', /has no items/],
  ['prompt,value\nOne, two,3\n', /Line 2 of f has 3 cells/],
  ['prompt,value\n"open,3\n', /not valid CSV/],
  ['prompt,value,value\na,1,2\n', /2 columns named value/],
  ['prompt,check,value\na,contains,1\nb,resembles,2\n', /Line 3 of f has the check "resembles"/],
  ['prompt,check,value\na,pattern,(\n', /Line 2 of f has the pattern "\("/],
  ['group,prompt\ntarget,a\n', /Line 2 of f checks for no change/],
  ['{"prompt": "a"}\n{"prompt": \n', /Line 2 of f is not valid JSON/],
  [`prompt\n${'a\n'.repeat(1001)}`, /more than 1,000 controls/],
])('refuses bad items %#', (text, message) => expect(parseItems(text, 'f')).rejects.toThrow(message));

test('text stays text in a spreadsheet', () => {
  expect(csvLine([-1, '=SUM(A1)', ' +x', 'a,"b"', ' cube'])).toBe(`-1,'=SUM(A1),' +x,"a,""b"""," cube"\r\n`);
});

const MODEL = ['--model', fixture('tiny', 'qwen2')];
const CONTROL = { prompt: 'a cube', check: 'unchanged' };
const taskFile = (fields) => [
  '--task',
  scratchFile(
    't.task.json',
    `\uFEFF${JSON.stringify({ format: 'intraweight.task.v1', max_new_tokens: 4, ...fields })}`,
  ),
];

test('a task file is graded like any other: the reward follows from what the two models say', async () => {
  const script = scratchFile('s.patch.py', 'layers[2].mlp.down_proj *= 1.5');
  const prompts = Array.from({ length: 12 }, (_, i) => `item ${i}`);
  const generate = [
    'generate',
    '--prompts',
    scratchFile('p.json', JSON.stringify(prompts)),
    '--max-new-tokens',
    '4',
    ...MODEL,
  ];
  const patch = (await cliJson(['patch', 'build', script, '--out', `${script}.safetensors`, ...MODEL])).path;
  const [base, patched] = [await cliJson(generate), await cliJson([...generate, '--patch', patch])].map(
    ({ generations }) => generations.map(({ text }) => text.trim()),
  );
  const changed = prompts.findIndex((_, i) => patched[i] && base[i] !== patched[i]);
  const task = taskFile({
    targets: [patched[changed], 'never said'].map((value) => ({
      prompt: prompts[changed],
      check: 'equals',
      value,
      case_sensitive: true,
    })),
    controls: prompts.map((prompt) => ({ prompt, check: 'unchanged' })),
  });
  const retention = base.filter((text, i) => text && text === patched[i]).length / base.filter(Boolean).length;
  expect(retention > 0 && retention < 1).toBe(true);
  expect(await cliJson(['task', 'show', ...task, ...MODEL])).toMatchObject({ eligible: true, family: 'own' });
  expect(await cliJson(['grade', ...task, '--script', script, ...MODEL])).toMatchObject({
    reward: 0.5 * retention,
    metrics: { gain: 0.5 },
    mode: 'sandbox',
    seen: true,
  });
});

test('prefers compares two answers by their mean log-probability, and named groups are counted apart', async () => {
  const [edit, prompts] = ['layers[2].mlp.down_proj *= -4', Array.from({ length: 8 }, (_, i) => `item ${i}`)];
  const mean = (word) => `logprob(text, " ${word}") / len(tokens(" ${word}", True))`;
  const read = `for text in ${JSON.stringify(prompts)}: print(int(${mean('cube')} > ${mean('old doctor')}))`;
  const wins = (await inSandbox(await tiny('qwen2'), [read, edit, read].join('\n'))).printed.map(Number);
  const counted = (from) => ({
    count: 4,
    base_successes: sum(wins.slice(from, from + 4)),
    edited_successes: sum(wins.slice(from + 8, from + 12)),
  });
  expect(wins.slice(0, 8)).not.toEqual(wins.slice(8));
  const targets = prompts.map((prompt, i) => ({
    prompt,
    raw: true,
    check: 'prefers',
    value: 'cube',
    over: 'old doctor',
    group_name: i < 4 ? 'Early' : 'Late',
  }));
  const task = taskFile({ targets, controls: [CONTROL] });
  const { metrics } = await cliJson(['grade', ...task, '--script', scratchFile('s.patch.py', edit), ...MODEL]);
  expect(metrics.named_groups).toMatchObject([
    { name: 'Early', ...counted(0) },
    { name: 'Late', ...counted(4) },
  ]);
});

test('a table with a rival means prefers, and keeps the names of its groups', async () => {
  expect((await parseItems('prompt,value,Over,Group name\nOslo is in,Peru,Norway,Cities', 'f')).targets).toEqual([
    { prompt: 'Oslo is in', check: 'prefers', value: 'Peru', over: 'Norway', group_name: 'Cities' },
  ]);
  await expect(parseItems('prompt,value,check\nOslo is in,Peru,prefers', 'f')).rejects.toThrow(/has no rival/);
});

test.each([
  [{ targets: [], controls: [CONTROL] }, /has no target/],
  [
    { targets: [{ prompt: 'a', check: 'lacks', value: 'never said' }], controls: [CONTROL] },
    /already passes every target/,
  ],
  [
    {
      targets: [{ prompt: 'a', check: 'equals', value: 'x' }],
      controls: [{ prompt: 'a', check: 'equals', value: 'y' }],
    },
    /passes no control/,
  ],
  [{ targets: [{ prompt: 'a', check: 'equals' }], controls: [CONTROL] }, /target 1 has no value/],
  [{ format: 'intraweight.task.v2' }, /expected "intraweight.task.v1"/],
])('a task that leaves the reward undefined is refused, and not scored 0: %#', (fields, message) =>
  expectRefusal(['grade', ...taskFile(fields), '--script', scratchFile('s.patch.py', ''), ...MODEL], message),
);
