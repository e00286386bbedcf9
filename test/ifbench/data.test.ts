import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parquetMetadata } from 'hyparquet';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { UserError } from '../../main/common/errors';
import { PACKAGE_ROOT } from '../../main/common/package';
import { hubSettings } from '../../main/model/hub/settings';
import { loadRows } from '../../main/benches/ifbench/data/load';
import { parsePythonLiteral } from '../../main/benches/ifbench/data/python-literal';
import { COMMIT, fakeDatasetHub } from '../support/fake-hub';
import { scratch, scratchFile } from '../support/files';
import { lacksPython, PYTHON } from '../support/python';

const REAL = join(
  process.env.IFBENCH_DATA ?? join(PACKAGE_ROOT, '..', 'shared', 'data', 'ifbench'),
  'IFBench_test.jsonl',
);

const offline = (home = scratch()) => hubSettings({ HF_HOME: home, HF_HUB_OFFLINE: '1' });
const online = ({ url }, home = scratch()) => hubSettings({ HF_HOME: home, HF_ENDPOINT: url });
const load = (data, choice = {}, work = {}) => loadRows({ mode: 'test', data, ...choice }, offline(), work);
const loadContent = (content, choice?, work?) => load(scratchFile('rows', content), choice, work);
const keys = ({ rows }) => rows.map(({ key }) => key);
const jsonl = (...records) => records.map((value) => `${JSON.stringify(value)}\n`).join('');
const user = (content) => ({ role: 'user', content });

const record = (key, id = 'count:numbers') => ({
  key,
  prompt: 'Café 🍵',
  instruction_id_list: [id],
  kwargs: [{ N: 2, word: null }],
});
const row = (key) => ({ key, messages: [user('Café 🍵')], instructions: [{ id: 'count:numbers', kwargs: { N: 2 } }] });

const group = (name, num_children, more = {}) => ({ name, num_children, repetition_type: 'OPTIONAL', ...more });
const text = (name) => ({ name, type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' });
const list = (name) => [group(name, 1, { converted_type: 'LIST' }), group('list', 1, { repetition_type: 'REPEATED' })];

/** Nested as Arrow writes it, with 64-bit integers, and a column that we don't need. */
const parquet = (...names) =>
  Buffer.from(
    parquetWriteBuffer({
      rowGroupSize: 2,
      schema: [
        { name: 'root', num_children: 5 },
        text('key'),
        text('prompt'),
        ...list('instruction_id_list'),
        text('element'),
        ...list('kwargs'),
        group('element', 2),
        { name: 'N', type: 'INT64', repetition_type: 'OPTIONAL' },
        text('word'),
        text('notes'),
      ],
      columnData: [
        { name: 'key', data: names },
        { name: 'prompt', data: names.map(() => 'Café 🍵') },
        { name: 'instruction_id_list', data: names.map(() => ['count:numbers']) },
        { name: 'kwargs', data: names.map(() => [{ N: 2n, word: null }]) },
        { name: 'notes', data: names },
      ],
    }),
  );

function damage(bytes, rowGroup, column) {
  const { meta_data } = parquetMetadata(new Uint8Array(bytes).buffer).row_groups[rowGroup].columns.at(column);
  const start = Number(meta_data.dictionary_page_offset ?? meta_data.data_page_offset);
  return bytes.fill(0xff, start, start + Number(meta_data.total_compressed_size));
}

describe('Python literals', () => {
  test.skipIf(lacksPython())("equal what Python's repr was given", () => {
    const script = String.raw`
import json, random
random.seed(1)
pieces = list("'\"\\\n\r\t\0\x7f\x85\xa0\xad\u2028\ud800é日🍵\U000e0001 ,:]}nxuUN0") + ["None", "\\x41"]
words = ["".join(random.choices(pieces, k=random.randrange(9))) for _ in range(2000)]
value = [words, {w: None for w in words}, (1,), (), [True, False, -3, 5.0, 1e-07, 1e22], {"__proto__": {"a": 1}}]
print(json.dumps([repr(value), ascii(value), value]))`;
    const [repr, ascii, value] = JSON.parse(execFileSync(PYTHON, ['-c', script], { encoding: 'utf8' }));
    expect(parsePythonLiteral(repr, 'It')).toEqual(value);
    expect(parsePythonLiteral(ascii, 'It')).toEqual(value);
  });

  test.each(["[len('a')]", '[1 + 1]', "['open]", "{'a' 1}", '[] []', '['.repeat(60)])('refuse %s', (literal) =>
    expect(() => parsePythonLiteral(literal, 'It')).toThrow(`It is not a Python literal: found "${literal}"`),
  );

  test.each([String.raw`'\x4'`, String.raw`'\U00110000'`])('refuse the escape in %s', (literal) =>
    expect(() => parsePythonLiteral(literal, 'It')).toThrow(`found ${JSON.stringify(literal.slice(1, 3))}`),
  );

  test('refuse endless nesting', () =>
    expect(() => parsePythonLiteral('('.repeat(300) + ')'.repeat(300), 'It')).toThrow('not a Python literal'));
});

describe('files', () => {
  const plain = jsonl(record('a'), record('b'));
  const pretty = JSON.stringify([record('a'), record('b')], null, 2);
  test.each([
    ['JSON Lines', plain],
    ['a BOM, CRLF and blank lines', `\ufeff\r\n${plain.replaceAll('\n', '\r\n \r\n')}`],
    ['CR', plain.replaceAll('\n', '\r')],
    ['no last newline', plain.trim()],
    ['UTF-16 LE', Buffer.from(`\ufeff${plain}`, 'utf16le')],
    ['UTF-16 BE', Buffer.from(`\ufeff${plain}`, 'utf16le').swap16()],
    ['JSON', pretty],
    ['JSON in UTF-16', Buffer.from(`\ufeff${pretty}`, 'utf16le')],
    ['Parquet', parquet('a', 'b')],
  ])('%s', async (_, content) => {
    expect(await loadContent(content)).toMatchObject({ problems: [] });
    expect((await loadContent(content)).rows).toEqual([row('a'), row('b')]);
  });

  test("a row's shape decides how it is read", async () => {
    const turns = [user('Hi'), { role: 'assistant', content: 'Hello' }, user('Again')];
    const truth = { instruction_id: ['a:b', 'a:b'], kwargs: [null, { keyword: "it's", N: null }] };
    const truths = [
      `[{'instruction_id': ['a:b', 'a:b'], 'kwargs': [None, {'keyword': "it's", 'N': None}]}]`,
      `['${JSON.stringify(truth).replace("'", "\\'")}']`,
      JSON.stringify([truth]),
    ];
    const { rows } = await loadContent(
      jsonl(
        { ...record(7), messages: turns },
        ...truths.map((ground_truth) => ({ messages: [user('Go')], ground_truth })),
      ),
    );
    const instructions = [
      { id: 'a:b', kwargs: {} },
      { id: 'a:b', kwargs: { keyword: "it's" } },
    ];
    expect(rows).toEqual([
      { ...row('7'), messages: turns },
      ...['1', '2', '3'].map((key) => ({ key, messages: [user('Go')], instructions })),
    ]);
  });

  test('bad rows are reported with their place, and the rest kept', async () => {
    const loaded = await loadContent(
      `{"key": "cut\n\n${jsonl(
        record('a'),
        { ...record('x'), kwargs: [] },
        { ...record('x'), prompt: ' ' },
        { ...record('x'), messages: [{ role: 'assistant', content: 'Hi' }] },
        { messages: [user('Go')], ground_truth: '[oops]' },
        null,
        record('b'),
      )}`,
    );
    expect(keys(loaded)).toEqual(['a', 'b']);
    expect(loaded.problems).toEqual(
      [
        /^Line 1 of .* not valid JSON/,
        /^Line 4 of .* 1 id and 0 sets of kwargs/,
        /^Line 5 of .* text in prompt or messages/,
        /^Line 6 of .* message of the assistant/,
        /^Line 7 of .* ground_truth is not a Python literal/,
        /^Line 8 of .* not a JSON object/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    const { problems } = await loadContent('{}\n'.repeat(1005) + plain);
    expect(problems.slice(1000)).toEqual(['5 more rows could not be read.']);
  });

  test('a CRLF or a character may straddle two reads', async () => {
    const crlf = await loadContent(`${' '.repeat(2 ** 20 - 1)}\r\nbad\r\n${plain}`);
    expect(crlf.problems).toEqual([expect.stringMatching(/^Line 2 /)]);
    const split = await loadContent(' '.repeat(2 ** 20 - Buffer.from(plain).indexOf('🍵') - 2) + plain);
    expect(split.rows).toEqual([row('a'), row('b')]);
  });

  test('the filter ignores case and comes before the count, and reading stops there', async () => {
    const content = `${jsonl(record('a'), record('b', 'words:vowel'), record('c'), record('d', 'sentence:keyword'))}bad`;
    const loaded = await loadContent(content, { constraint_filter: 'WORD', num_examples: 2 });
    expect([keys(loaded), loaded.problems]).toEqual([['b', 'd'], []]);
    expect(keys(await loadContent(content, { num_examples: -1 }))).toEqual(['a', 'b', 'c', 'd']);
    await expect(loadContent(content, { constraint_filter: 'wrods' })).rejects.toThrow(
      /contains "wrods".*"count, sentence, words".*Did you mean "words"/,
    );
    await expect(loadContent(content, { num_examples: 0 })).rejects.toThrow('num_examples is 0');
  });

  test('Parquet is read only in the row groups and columns that are needed', async () => {
    const bytes = damage(damage(parquet('a', 'b', 'c', 'd', 'e'), 0, -1), 2, 0);
    expect(keys(await loadContent(bytes, { num_examples: 4 }))).toEqual(['a', 'b', 'c', 'd']);
    await expect(loadContent(bytes)).rejects.toThrow('damaged Parquet');
  });

  test('reports progress, and stops when cancelled', async () => {
    const stop = new AbortController();
    const seen = [];
    const onProgress = ({ done, total }) => seen.push([done, total]) === 2 && stop.abort();
    await expect(
      loadContent(parquet('a', 'b', 'c', 'd', 'e'), {}, { signal: stop.signal, onProgress }),
    ).rejects.toMatchObject({ name: 'AbortError' });
    expect(seen).toEqual([
      [0, 5],
      [2, 5],
    ]);
  });

  test('a folder is read in order of name, past a damaged file', async () => {
    const folder = scratch();
    await expect(load(folder)).rejects.toThrow('holds no data files');
    const files = { p10: parquet('c'), p2: plain, p3: 'PAR1', 'README.md': '# Rows', '.hidden': 'x' };
    for (const [name, content] of Object.entries(files)) scratchFile(name, content, folder);
    const loaded = await load(folder);
    expect(keys(loaded)).toEqual(['a', 'b', 'c']);
    expect(loaded.problems).toEqual([expect.stringContaining('p3 is a damaged Parquet file')]);
  });

  test.each([
    ['nothing', '', /no readable row. It is empty/],
    ['other rows', jsonl({ question: 'Why?' }), /no readable row. Line 1 .*"question"; expected/],
    ['an archive', gzipSync(plain), /not UTF-8 text/],
    ['UTF-16 without a BOM', Buffer.from(plain, 'utf16le').swap16(), /nor UTF-16 with a byte order mark/],
    ['cut JSON', pretty.slice(0, -9), /not valid JSON/],
    ['other columns', Buffer.from(parquetWriteBuffer({ columnData: [{ name: 'q', data: ['a'] }] })), /columns "q"/],
    ['an endless line', 'x'.repeat(17e6), /Line 1 .* over the limit of 16 MB/],
  ])('refuses %s', async (_, content, message) => {
    const error = await loadContent(content).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(message);
  });

  test('a missing file is not taken for a Hub id', () =>
    expect(load('data/rows.jsonl')).rejects.toThrow('Found no file or folder "data/rows.jsonl"'));

  test.skipIf(!existsSync(REAL))("IFBench's own test file (needs IFBENCH_DATA)", async () => {
    const { rows, problems } = await load(REAL);
    const instructions = rows.flatMap((found) => found.instructions);
    expect([rows.length, instructions.length, problems]).toEqual([300, 344, []]);
    expect(new Set(instructions.map(({ id }) => id)).size).toBe(58);
    expect(instructions.flatMap(({ kwargs }) => Object.values(kwargs))).not.toContain(null);
  });
});

describe('the Hub', () => {
  const MULTI = 'allenai/IFBench_multi-turn';
  const multi = {
    'README.md': '# Card',
    'ifbench_constraints/test-00001-of-00002.parquet': parquet('b'),
    'ifbench_constraints/test-00000-of-00002.parquet': parquet('a'),
    'ifbench_constraints/train-00000-of-00001.parquet': parquet('train'),
    'ifeval_constraints/test-00000-of-00001.parquet': parquet('ifeval'),
  };

  test.each([false, true])(
    'fetches one split of one config, then needs no network (tree only: %s)',
    async (treeOnly) => {
      const hub = await fakeDatasetHub(MULTI, multi, { treeOnly });
      const home = scratch();
      const first = await loadRows({ mode: 'multi_test' }, online(hub, home), {});
      expect(first).toEqual({ rows: [row('a'), row('b')], problems: [], source: { name: MULTI, revision: COMMIT } });
      expect([...hub.fetched].filter((name) => name !== 'README.md')).toEqual(Object.keys(multi).slice(1, 3).sort());
      hub.fetched.clear();
      expect(await loadRows({ mode: 'multi_test' }, online(hub, home), {})).toEqual(first);
      expect([...hub.fetched].filter((name) => name !== 'README.md')).toEqual([]);

      hub.server.close().closeAllConnections();
      for (const settings of [online(hub, home), offline(home)]) {
        expect(await loadRows({ mode: 'multi_test' }, settings, {})).toEqual(first);
        await expect(loadRows({ mode: 'multi_test', config: 'ifeval_constraints' }, settings, {})).rejects.toThrow(
          /not in the cache.*--data own.*--data FILE/,
        );
        await expect(loadRows({ mode: 'train' }, settings, {})).rejects.toThrow(
          /IF_multi_constraints_upto5.*--data own/,
        );
      }
    },
  );

  test('takes the config that is asked for, or names those there are', async () => {
    const settings = online(await fakeDatasetHub(MULTI, multi));
    expect(keys(await loadRows({ mode: 'multi_test', config: 'ifeval_constraints' }, settings, {}))).toEqual([
      'ifeval',
    ]);
    await expect(loadRows({ mode: 'multi_test', config: 'ifeval' }, settings, {})).rejects.toThrow(
      'no config "ifeval"; expected one of "ifbench_constraints, ifeval_constraints"',
    );
    await expect(loadRows({ mode: 'test', data: 'acme/none' }, settings, {})).rejects.toThrow('no such dataset');
  });

  const yes = jsonl(record('yes'));
  const no = jsonl(record('no'));
  const configs = [
    { config_name: 'other', data_files: 'a/*' },
    { config_name: 'default', data_files: [{ split: 'test', path: ['b/**/part-*'] }] },
  ];
  test.each([
    ['test', undefined, { 'data/train-00000-of-00001.parquet': parquet('yes'), 'copy.jsonl': no }, undefined],
    ['test', 'acme/rows', { 'train.jsonl': no, 'test.jsonl': yes, 'dataset_infos.json': '{}' }, undefined],
    ['train', 'acme/rows', { 'data/train/0.jsonl': yes, 'data/test/0.jsonl': no }, undefined],
    ['train', 'acme/rows', { 'rows.json': `[${yes}]` }, undefined],
    ['test', 'acme/rows', { 'a/test.jsonl': no, 'b/c/part-0.jsonl': yes, 'b/test.jsonl': no }, { configs }],
    ['train', 'acme/rows', { 'a(1)/2.jsonl': yes, 'a(1)/x.jsonl': no }, { configs: [{ data_files: 'a(1)/[0-9].*' }] }],
    ['train', 'acme/rows', { 'train.jsonl': yes, 'data/../../train.jsonl': no }, undefined],
  ])('finds the files of layout %#', async (mode, data, files, card) => {
    const hub = await fakeDatasetHub(data ?? 'allenai/IFBench_test', files, { card });
    const loaded = await loadRows({ mode, data, config: 'ifbench_constraints' }, online(hub), {});
    expect([keys(loaded), loaded.problems, hub.fetched.size]).toEqual([['yes'], [], 1]);
  });

  test('keeps nothing of a damaged download', async () => {
    const settings = online(await fakeDatasetHub(MULTI, multi, { corrupt: true }));
    await expect(loadRows({ mode: 'multi_test' }, settings, {})).rejects.toThrow('arrived damaged');
    expect(readdirSync(join(settings.cache, 'datasets--allenai--IFBench_multi-turn', 'blobs'))).toEqual([]);
  });
});
