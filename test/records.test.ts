// The one reader of records, on the same two rows as people, Windows and spreadsheets save them.
import { describe, expect, test } from 'vitest';
import { readLabels } from '../main/review/labels/read';
import { readReadouts } from '../main/benches/workspacebench/readouts/read';
import { withColumn } from '../main/common/csv';
import { parseData } from '../main/common/parse';
import { readRecords, recordsIn } from '../main/common/records/read';
import { scan } from '../main/review/rollouts/scan';
import { readPrompts } from '../main/workbench/commands/prompt-file';
import { scratch, scratchFile } from './support/files';
import { jsonLines, labelOf, originalRollout, parquetOf, traceLine } from './support/original-rollouts';

const ROWS = [
  { name: 'Zoë, 李', n: '1' },
  { name: 'b', n: '2' },
];
const read = (content) =>
  readRecords(
    { name: 'f', path: scratchFile('f', content) },
    { table: { isHeader: withColumn(['name']) }, maxRows: 9 },
  );
const placed = (places) => ROWS.map((value, i) => ({ place: `${places[i]} of f`, value }));

describe.each([
  ['UTF-8', (text) => text],
  ['UTF-8 with a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-8 with CR', (text) => text.replaceAll('\n', '\r')],
  ['UTF-16LE with CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('%s', (_, save) => {
  test.each([
    ['name,n\n"Zoë, 李",1\nb,2\n', 'Line 2', 'Line 3'],
    ['name;n\nZoë, 李;1\nb;2', 'Line 2', 'Line 3'],
    ['name\tn\nZoë, 李\t1\nb\t2\n', 'Line 2', 'Line 3'],
    ['name|n\nZoë, 李|1\nb|2\n', 'Line 2', 'Line 3'],
    ['sep=:\nname:n\nZoë, 李:1\nb:2\n', 'Line 3', 'Line 4'],
    ['"name", "n"\n"Zoë, 李", "1"\nb,2\n', 'Line 2', 'Line 3'],
    ['"Names, March";\n\nname;n\n;\nZoë, 李;1\n\nname;n\nb;2\n', 'Line 5', 'Line 8'],
    [jsonLines(ROWS), 'Line 1', 'Line 2'],
    [`\n${jsonLines(ROWS).replace('\n', '\n \n').trim()}`, 'Line 2', 'Line 4'],
    [`\`\`\`jsonl\n${jsonLines(ROWS)}\`\`\`\n`, 'Line 2', 'Line 3'],
    [JSON.stringify(ROWS), 'Item 1', 'Item 2'],
    [`[\n${jsonLines(ROWS).replaceAll('\n', ',\n')}]`, 'Item 1', 'Item 2'],
    [`\`\`\`json\n${JSON.stringify(ROWS, null, 2)}\n\`\`\``, 'Item 1', 'Item 2'],
  ])('%j', async (text, ...places) => expect(await read(save(text))).toMatchObject(placed(places)));
});

test('Parquet', async () => expect(await read(parquetOf(ROWS))).toEqual(placed(['Row 1', 'Row 2'])));

test('commas in a quoted name are no separator, and a cell may start with a quotation', async () =>
  expect(await read('"name";"a, b, c"\n"Hi" means what?;1\n')).toMatchObject([
    { value: { name: '"Hi" means what?', 'a, b, c': '1' } },
  ]));

test('a file is read no further than it is needed', async () => {
  const done = [];
  const path = scratchFile('f', jsonLines(Array(3000).fill({ text: 'x'.repeat(1000) })));
  const records = recordsIn(path, { onProgress: (progress) => done.push(progress.done) });
  await records.next();
  await records.return(undefined);
  expect(done).toEqual([0]);
});

describe.each([
  ['Latin-1', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16LE without a BOM', (text) => Buffer.from(text, 'utf16le')],
  ['UTF-16BE without a BOM', (text) => Buffer.from(text, 'utf16le').swap16()],
])('%s is named as the cause', (_, save) => {
  const problemsOf = async (reading) => (await reading).problems.join();
  test.each([
    ['a table', 'name\ncafé\n', (path) => readRecords(path, { table: { isHeader: () => true } })],
    ['prompts', 'café\n', readPrompts],
    ['readouts', '{"id": "é", "layer": 1, "pos": 0, "tokens": []}\n', readReadouts],
    ['labels', jsonLines([labelOf(1, 'Zoë', 'r')]), (path) => problemsOf(readLabels(path))],
    [
      'traces',
      traceLine(originalRollout(1, { claim: 'café' }).trace),
      (path) => problemsOf(scan(path, { unpackInto: scratch() })),
    ],
  ])('in %s', async (_kind, text, reader) =>
    expect(await reader(scratchFile('f.jsonl', save(text))).catch(({ message }) => message)).toMatch(
      /not UTF-8 text, nor UTF-16 with a byte order mark/,
    ),
  );
});

test('a long seed keeps its digits, and any other number stays a number', () => {
  const text = '{"Row_Seed": 18446744073709551557, "seed": 7, "l2": 100000000000000000000, "x": NaN, "s": "12n"}';
  expect(parseData(text, 'f')).toEqual({ Row_Seed: '18446744073709551557', seed: 7, l2: 1e20, x: null, s: '12n' });
});
