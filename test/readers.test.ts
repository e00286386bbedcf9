// Files as people, pandas and spreadsheets write them. Each gives the right value, or a message that names the cause.
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { parsePrompts } from '../main/workbench/commands/prompt-file';
import { parseLoosely } from '../main/common/loose';
import { parseData, parseJson } from '../main/common/parse';
import { readRecords } from '../main/common/records/read';
import { hubSettings } from '../main/model/hub/settings';
import { Labels } from '../main/review/labels/labels';
import { gather } from '../main/benches/iwibench/report/sources';
import { scan } from '../main/review/rollouts/scan';
import { loadRows } from '../main/benches/ifbench/data/load';
import { loadTasks } from '../main/benches/iwibench/catalogue/load';
import { parseItems, parseTaskOrItems } from '../main/benches/iwibench/import-items';
import { Workspace } from '../main/harness/workspace/workspace';
import { cliJson } from './support/cli';
import { fixture, scratch, scratchFile } from './support/files';
import { jsonLines, labelOf, originalRollout, parquetOf, traceLine } from './support/original-rollouts';

const OFFLINE = hubSettings({ HF_HUB_OFFLINE: '1' });
const MODEL = ['--model', fixture('tiny', 'qwen2')];

describe('prompts', () => {
  test.each([
    ['p.csv', 'prompt\n"One, two"\nThree\n'],
    ['p.CSV', 'Export of 3 May\n\nID;Prompt ;Notes\n1;One, two;x\n;;\n2;Three;\n'],
    ['p.csv', 'id, question\n1, "One, two"\nid, question\n2, Three\n'],
    ['p.tsv', 'text\tlabel\nOne, two\t1\nThree\t0\n'],
    ['p.txt', 'id\tprompt\n1\tOne, two\n2\tThree\n'],
    ['/dev/stdin', 'prompt\n"One, two"\nThree\n'],
    ['p.txt', 'One, two\nThree\n'],
    ['p.jsonl', '{"prompt": "One, two", "score": NaN}\n\uFEFF{"Question": "Three",}\n'],
  ])('%s: %j', (name, text) => expect(parsePrompts(text, name)).resolves.toEqual(['One, two', 'Three']));

  test('a line that only starts like a header is a prompt', () =>
    expect(parsePrompts('Prompt, and then answer\nb', 'p.txt')).resolves.toEqual(['Prompt, and then answer', 'b']));

  test.each([
    ['Frage\nWie spät ist es?\n', /starts with "Frage"; expected a header row with the column prompt/],
    ['prompt\nOne, two\n', /Line 2 of p.csv has 2 cells/],
    ['prompt,Prompt\na,b\n', /2 columns named prompt and Prompt/],
    ['id,prompt\n1,a\n2,\n', /Line 3 of p.csv has no prompt/],
    ['prompt,n\na,1\nTotal,1\n', /Line 3 of p.csv starts with "Total"/],
  ])('refuses %j', (text, message) => expect(parsePrompts(text, 'p.csv')).rejects.toThrow(message));
});

describe('a task of your own', () => {
  const ITEMS = {
    targets: [{ prompt: 'a', check: 'contains', value: '6' }],
    controls: [{ prompt: 'b', check: 'unchanged', value: '' }],
  };

  test.each([
    ...['target', 'Expected answer', 'answer', 'target_new', 'targetNew', 'completion'].map(
      (name) => `prompt,${name}\na,6\nb,\n`,
    ),
    'prompt,answer,ground_truth,target_new\na,5,5,6\nb,,,\n',
    ',prompt,value,why\n0,a,6,\n1,b,,to be safe\n',
    '{"prompt": "a", "target": 6, "set": "x"}\n{"prompt": "b", "set": "y"}\n',
    '{"prompt": "a", "value": 6}\n{"prompt": "b", "value": NaN, "check": NaN}\n',
  ])('items: %j', (text) => expect(parseItems(text, 'f')).resolves.toEqual(ITEMS));

  test.each([
    ['prompt,Antwort\na,6\n', /has the column "Antwort" and no value/],
    ['group,prompt,wanted\ncontrol,a,6\n', /"wanted" and no value/],
    ['{"prompt": "a", "value": "6"}\n{"prompt": "b", "valeu": "7"}\n', /Line 2 of f has the column "valeu"/],
    ['prompt,value,split\na,6,target\nb,7,control\n', /"split" and no group/],
    ['prompt,value,match\na,6,lacks\n', /"match" and no check/],
    ['prompt,answer,target\na,5,6\n', /2 columns named answer and target/],
    ['instruction,input,output\nAdd,1 and 5,6\n', /2 columns named instruction and input/],
    ['prompt,value\na,6\nTotal,6\n', /like a row of totals/],
  ])('refuses %j', (text, message) => expect(parseItems(text, 'f')).rejects.toThrow(message));

  test('a list of controls may have ids and notes, and a prompt may end in "mean"', () =>
    expect(parseItems('prompt,id,notes\nb,1,x\nWhat does it mean,2,y\n', 'f')).resolves.toHaveProperty(
      'controls.length',
      2,
    ));

  const TASK = `{"Format": "intraweight.task.v1", "Max New Tokens": "6", "title": null, "author": "me",
    "Targets": [{"Prompt": "a", "check": " CONTAINS", "value": 6, "caseSensitive": "TRUE"},],
    "controls": [{"prompt": "b", "check": "Unchanged", "value": null}]}`;

  test('a task file takes any case, and numbers and booleans as text', () =>
    expect(parseTaskOrItems(`\`\`\`json\n${TASK}\n\`\`\`\n`, 't.json')).resolves.toEqual({
      format: 'intraweight.task.v1',
      title: '',
      objective: '',
      max_new_tokens: 6,
      targets: [{ ...ITEMS.targets[0], case_sensitive: true }],
      controls: ITEMS.controls,
    }));

  test.each([
    ['Max New Tokens', 'max_tokens', /has "max_tokens"; expected max_new_tokens/],
    ['"6", "title"', '"1,000", "title"', /max_new_tokens: expected number/],
    ['"TRUE"', '"perhaps"', /case_sensitive: expected boolean/],
  ])('a task file with %s as %s is refused', (from, to, message) =>
    expect(parseTaskOrItems(TASK.replace(from, to), 't.json')).rejects.toThrow(message),
  );

  test('the command takes a table of items, with CR line ends', async () => {
    const task = scratchFile('t.csv', 'prompt,target\ra cube,6\rsilver,\r');
    expect((await cliJson(['task', 'show', '--task', task, ...MODEL])).parameters).toMatchObject({
      targets: [{ prompt: 'a cube', value: '6' }],
      controls: [{ prompt: 'silver', check: 'unchanged' }],
    });
  });
});

test('a key that is spelled exactly wins, and a long number is never rounded', () => {
  const schema = z.object({ id: z.string(), n: z.int().optional() });
  expect(parseLoosely(schema, { ID: 'b', id: 'a', N: '' }, 'x')).toEqual({ id: 'a' });
  expect(() => parseLoosely(schema, { id: 2 ** 60 }, 'x')).toThrow(/expected string/);
  expect(() => parseLoosely(schema, { id: 'a', n: '12345678901234567890' }, 'x')).toThrow(/x: n:/);
});

describe("Python's NaN", () => {
  test("is null in data, is left alone in text, and is still no JSON in a model's answer", () => {
    const text = String.raw`{"a": [NaN, -Infinity, Infinity], "b": "NaN \" Infinity,]"}`;
    expect(parseData(text, 'x')).toEqual({ a: [null, null, null], b: 'NaN " Infinity,]' });
    expect(() => parseJson(text, 'x')).toThrow(/not valid JSON/);
  });

  test('is null in Parquet', async () =>
    expect(await readRecords({ name: 'x', content: parquetOf([{ a: 0.5 }, { a: NaN }]) }, {})).toMatchObject([
      { value: { a: 0.5 } },
      { value: { a: null } },
    ]));

  const ROW = '{"key": 1, "prompt": "p", "instruction_id_list": ["count:numbers"], "kwargs": [{"N": 1.0, "m": NaN}]}';

  test.each([
    `${ROW}\r`,
    `[${ROW}]`,
    `\`\`\`jsonl\n${ROW.replace('prompt', 'Prompt')}\n\`\`\``,
    `{"key": 1, "messages": [{"Role": "USER", "content": "p"}], "prompt": NaN, "ground_truth": "[{'instruction_id': ['count:numbers'], 'kwargs': [{'N': 1, 'm': nan}]}]"}`,
  ])("is a kwarg that is absent in IFBench's data: %j", async (text) => {
    const { rows, problems } = await loadRows({ mode: 'test', data: scratchFile('rows', text) }, OFFLINE, {});
    const instructions = [{ id: 'count:numbers', kwargs: { N: 1 } }];
    expect([rows, problems]).toEqual([[{ key: '1', messages: [{ role: 'user', content: 'p' }], instructions }], []]);
  });

  test('stops neither ifbench check nor ifbench run', async () => {
    const reply = '{"instruction_id": "count:numbers", "kwargs": {"N": 1, "m": NaN}, "response": "I have 3."}';
    const { results } = await cliJson([
      'ifbench',
      'check',
      scratchFile('r.jsonl', `${reply}\n${reply.replace('3', 'it')}`),
    ]);
    expect(results.map(({ strict }) => strict)).toEqual([true, false]);
    const data = scratchFile('d.json', `[${ROW}]`);
    expect(await cliJson(['ifbench', 'run', '--data', data, '--max-new-tokens', '2', ...MODEL])).toMatchObject({
      complete: true,
    });
  });
});

const scanned = (name, text) => scan(scratchFile(name, text), { unpackInto: scratch() });

describe('an index', () => {
  const [HEADER, ROWS] = ['folder,editor,family,seed,reward\n', 'runs/a,gpt,f,0,0.5\nb,gpt,f,1,0.25\n'];

  test.each([
    ...[
      'Total,,,1,0.75',
      'Grand total:,,,,0.75',
      ',Mean,,,0.375',
      'gpt Average,gpt,,,0.375',
      ',,,1,0.75',
      'Yhteensä,,,1,0.75',
    ].map((row) => `${HEADER}${ROWS}${row}\n`),
    ...[',,,-,-', 'path,name,name,#,0-1'].map((row) => `${HEADER}${row}\n${ROWS}`),
  ])('lists no row of totals or units: %j', async (text) => {
    const { entries, problems } = await scanned('i.csv', text);
    expect(entries.map(({ name, reward }) => `${name} ${reward}`)).toEqual(['a 0.5', 'b 0.25']);
    expect(problems[0]).toMatch(/Left out 1 row .* with no rollout/);
  });

  test('keeps a rollout whose folder or reward is missing, with CR line ends', async () => {
    const text = 'Results\rfolder,trace_id,family,seed,reward\r,t1,,,failed\r,,f,4,1\rruns/total,,,,\r';
    expect((await scanned('i.csv', text)).entries).toMatchObject([
      { trace_id: 't1' },
      { seed: '4' },
      { name: 'total' },
    ]);
  });
});

describe('a result CSV', () => {
  const [HEADER, ROWS] = ['family,parameter_seed,reward,editor\n', 'f,0,0.5,mean\nf,1,,mean\n'];

  test.each([
    ...['Mean,0.5,0.5,', 'Total,1,0.5,', ',,0.5,Average', 'f Total,,0.5,'].map((row) => `${HEADER}${ROWS}${row}\n`),
    ...[',-,-,', 'name,#,0-1,name'].map((row) => `${HEADER}${row}\n${ROWS}`),
  ])('counts no row of totals or units: %j', async (text) => {
    const { rows, problems } = await gather([scratchFile('r.csv', text)]);
    expect(rows.map(({ family, reward }) => `${family} ${reward}`)).toEqual(['f 0.5', 'f null']);
    expect(problems).toEqual([expect.stringMatching(/is no episode/)]);
  });

  test('may be two files joined', async () =>
    expect((await gather([scratchFile('r.csv', `${HEADER}f,0,1,a\n${HEADER}f,1,0,a\n`)])).rows).toHaveLength(2));
});

describe.each(['utf8', 'utf16le'])('CR line ends in %s', (encoding) => {
  const saved = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r')}`, encoding);

  test('part traces and labels', async () => {
    const traces = [1, 2].map((n) => traceLine(originalRollout(n).trace)).join('');
    const [plain, old] = [await scanned('t.jsonl', traces), await scanned('t.jsonl', saved(traces))];
    expect([old.entries.map(({ id }) => id), old.problems]).toEqual([plain.entries.map(({ id }) => id), []]);
    expect(old.entries).toHaveLength(2);
    const file = scratchFile('l.jsonl', saved(jsonLines([labelOf(1, 'a', 'x'), labelOf(2, 'a', 'y')])));
    expect(await new Labels(await Workspace.open(scratch())).merge(file)).toEqual({ added: 2, known: 0, problems: [] });
  });

  test('a CRLF across two chunks is one line end', async () => {
    // The CR is the last character of the first megabyte.
    const width = Buffer.byteLength('x', encoding);
    const first = `\uFEFF{"a": "${'x'.repeat(((1 << 20) - Buffer.byteLength('\uFEFF', encoding)) / width - 10)}"}`;
    const records = await readRecords({ name: 'a', content: Buffer.from(`${first}\r\n{}\r{}`, encoding) }, {});
    expect(records.map(({ place }) => place)).toEqual(['Line 1 of a', 'Line 2 of a', 'Line 3 of a']);
  });
});

test("a catalogue's rows take any case, and a name with both sides names neither", async () => {
  const row =
    `{"ID": "x", "Family": "Alias_Acquisition", "model_id": "m", "checkpoint_revision": "r", "Seed": 12345678901234567890,
    "variant_index": "3.0", "catalog_version": "v", "parameters_json": "{}", "objective": NaN`.replace('\n', '');
  expect(
    await loadTasks(scratchFile('train_test.jsonl', `${row}}\n${row}, "partition": "Test"}`), {}, OFFLINE),
  ).toMatchObject([
    { id: 'x', family: 'alias_acquisition', seed: '12345678901234567890', variant_index: 3, partition: null },
    { partition: 'test' },
  ]);
});
