import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { loadRollout } from '../../main/review/rollouts/load';
import { scan } from '../../main/review/rollouts/scan';
import { serializeSafetensors } from '../../main/tensor/safetensors';
import { scratch, scratchFile } from '../support/files';
import { under } from '../support/labelled-rollouts';
import {
  filesIn,
  jsonLines,
  MODEL,
  originalRollout,
  parquetOf,
  patchBytes,
  traceLine,
  writeDataset,
  writeFiles,
  zipOf,
} from '../support/original-rollouts';

const open = (path, columns?, work = {}) => scan(path, { unpackInto: scratch(), columns }, work);
const tree = (files) => writeFiles(scratch(), files);
const ids = ({ entries }) => entries.map(({ id }) => id).toSorted();
const partsOf = ({ parts }) => Object.keys(parts).toSorted();
const [one, two, three] = [1, 2, 3].map((n) => originalRollout(n));

async function only(path) {
  const { entries, problems } = await open(path);
  expect(entries).toHaveLength(1);
  return { ...(await loadRollout(entries[0])), scanned: problems };
}

describe('folders', () => {
  test('a session is read whatever its files are called, and is left as it was', async () => {
    const files = Object.fromEntries(
      Object.values(one.session).map((content, i) => [`file-${i}`, Buffer.from(content)]),
    );
    const folder = tree(files);
    const rollout = await only(folder);
    expect(rollout).toMatchObject({
      entry: { trace_id: one.trace_id, family: 'alias_acquisition', seed: '1', reward: 0.5, ...MODEL },
      objective: 'Make "purse" mean cube.',
      calls: [{ tool: 'read_weights', request: { slices: [[7, 8]] } }, { revision: 1 }],
      completions: { edited: { 'target:0': 'Six faces.' } },
      patchRecords: [{ file: 'file-3' }, { file: 'file-5' }],
      problems: [],
      scanned: [],
    });
    expect(rollout.entry.id).toBe((await only(tree(one.session))).entry.id);
    expect(filesIn(folder)).toEqual(files);
  });

  test('a published folder gives the same conversation from its trace and from its readable file', async () => {
    const { 'native.jsonl': _trace, ...rest } = one.published;
    const traced = await only(tree(under('by-model/acme--agent-1/high/r1', one.published)));
    const readable = await only(tree(under('by-model/acme--agent-1/high/r1', rest)));
    expect(traced).toMatchObject({
      entry: { editor: 'acme/agent-1', effort: 'high' },
      claim: 'Edit 1 is done.',
      tokenIds: { ' cube': [7] },
    });
    expect(traced.messages[1]).toMatchObject({ reasoning: 'Step 1.', calls: [{ id: 'call_0', name: 'read_weights' }] });
    expect(readable.messages).toEqual(traced.messages);
    expect(readable.entry).toMatchObject({ editor: 'acme--agent-1', reward: null });
  });

  test('our transcript comes before the trace, and unknown fields are kept', async () => {
    const transcript = [
      { type: 'start', format: 'intraweight.transcript.v1', editor: { model: 'ours', effort: 'low' }, prompt: 'Go.' },
      { type: 'retry', error: 'HTTP 429' },
      { type: 'tool', id: 'a', name: 'x', content: 'No such tool.', call: null },
    ];
    const trace = traceLine({ ...one.trace, sampler: 'warm' });
    const results = JSON.stringify({ ...JSON.parse(one.session['results.json']), gpu: 'A100' });
    expect(
      await only(tree({ t: jsonLines(transcript), 'traces.jsonl': trace, 'results.json': results })),
    ).toMatchObject({
      entry: { editor: 'ours', effort: 'low' },
      messages: [{ text: 'Go.' }, { role: 'note' }, { role: 'tool', call: null }],
      unknown: { 'results.json': { gpu: 'A100' }, 'traces.jsonl': { sampler: 'warm' } },
    });
  });

  test('what is no rollout is passed over', async () => {
    const tensors = (format) => serializeSafetensors([], { format });
    const { entries, bundles, problems } = await open(
      tree({
        'rejected/calibration.json': one.session['calibration.json'],
        'harness/trajectory.jsonl': jsonLines([{ type: 'tool_call', tool: 'run_target', ok: true }]),
        'model/model.safetensors': tensors('pt'),
        'rows.bin': tensors('intraweight.rows.v1'),
        'audit.json': JSON.stringify({ format: 'intraweight.audit.v1', reward: 1, episode: {} }),
        'replay.json': JSON.stringify({ run_type: 'replay', reward: 1, episode: {} }),
        'results.csv': 'trace_id,family,reward,source\nabc,x,1,a/results.json\n',
        'example/note.json': JSON.stringify({ format: 'intraweight.example.v1', planted: ['no_op'] }),
        ...under('example', two.session),
      }),
    );
    expect({ entries, bundles: bundles.map((path) => basename(path)), problems }).toMatchObject({
      entries: [{ name: 'example', planted: ['no_op'] }],
      bundles: ['rows.bin'],
      problems: [],
    });
  });

  test('several patches in a folder are several rollouts, and a record joins its own', async () => {
    const folder = tree({
      'a.safetensors': patchBytes(1),
      'b.safetensors': patchBytes(2),
      'patch.json': two.session['patch.json'],
    });
    const expected = [
      ['a.safetensors', ['patch']],
      ['b.safetensors', ['patch', 'patchRecord']],
    ];
    const listed = ({ entries }) => entries.map((entry) => [entry.name, partsOf(entry)]);
    expect(listed(await open(folder)).toSorted()).toEqual(expected);
    for (const row of expected) expect(listed(await open(join(folder, row[0])))).toEqual([row]);
  });

  test.skipIf(process.platform === 'win32')(
    "a dataset's snapshot in the Hub's cache is read through its links",
    async () => {
      const repository = join(scratch(), 'datasets--acme--rollouts');
      const [blobs, snapshot] = [join(repository, 'blobs'), join(repository, 'snapshots', 'abc')];
      writeFiles(blobs, two.session);
      mkdirSync(snapshot, { recursive: true });
      for (const name of readdirSync(blobs)) symlinkSync(join(blobs, name), join(snapshot, name));
      expect(await scan(snapshot, { unpackInto: scratch() })).toMatchObject({
        entries: [{ trace_id: two.trace_id }],
        problems: [],
      });
    },
  );

  test('a link out of the folder is not followed', async () => {
    const folder = tree(under('a', one.session));
    symlinkSync(tree(two.session), join(folder, 'out'), 'junction');
    symlinkSync(folder, join(folder, 'loop'), 'junction');
    expect(await open(folder)).toMatchObject({
      entries: [{ name: 'a' }],
      problems: [expect.stringMatching(/out is a link out/)],
    });
  });

  test('a scan can be cancelled', async () => {
    const controller = new AbortController();
    const onProgress = ({ label }) => label === 'Reading rollouts' && controller.abort();
    await expect(open(tree(one.session), undefined, { signal: controller.signal, onProgress })).rejects.toMatchObject({
      name: 'AbortError',
    });
  });
});

describe('traces', () => {
  test('join their folders by either id', async () => {
    const unnamed = { 'trajectory.jsonl': two.session['trajectory.jsonl'] };
    const files = { ...under('x', one.session), ...under(two.session_id, unnamed) };
    const before = await open(tree(files));
    const traces = [one, two, three].map(({ trace }) => traceLine(trace)).join('');
    const { entries } = await open(tree({ ...files, 'logs/traces.jsonl': traces }));
    const bySeed = entries.toSorted((a, b) => a.seed - b.seed);
    expect(bySeed.map((entry) => [partsOf(entry).length, entry.editor])).toEqual(
      [7, 2, 1].map((n) => [n, 'acme/agent-1']),
    );
    expect(ids(before)).toContain(bySeed[0].id);
    const alone = await loadRollout(bySeed[2]);
    expect(alone.claim).toBe('Edit 3 is done.');
    expect(alone.calls.map((call) => 'request' in call)).toEqual([false, false]);
  });

  test.each([
    [{ rewards: { editing_reward: { score: 0 } } }, true, 0],
    [{}, false, null],
    [{ ok: false }, true, null],
    [{ is_completed: false }, true, null],
    [{ errors: [{ message: 'timeout' }] }, true, null],
    [{ rewards: { editing_reward: { score: 1.5 } } }, true, null],
    [{ rewards: {} }, true, null],
  ])('%j in an episode whose ok is %s has the reward %s', async (change, ok, reward) => {
    expect((await only(scratchFile('t', traceLine({ ...one.trace, ...change }, ok)))).entry.reward).toBe(reward);
  });

  test("Python's NaN is no damage", async () => {
    const claim = 'It gave \\" and "NaN", or NaN.';
    const line = traceLine(originalRollout(1, { claim }).trace).replace('"gain":1', '"gain":NaN,"low":-Infinity');
    expect(await only(scratchFile('t', line))).toMatchObject({
      claim,
      metrics: { gain: null, low: null },
      scanned: [],
    });
  });

  test('parents are followed, even in a circle, and a 64-bit seed keeps its digits', async () => {
    const node = (parent, content) => ({ parent, message: { role: 'assistant', content } });
    const line = traceLine({ ...one.trace, nodes: [node(2, 'first'), node(0, 'dropped'), node(0, 'last')] });
    const { entry, messages } = await only(
      scratchFile('t', line.replaceAll('"seed":1', '"seed":18446744073709551557')),
    );
    expect(messages.map(({ text }) => text)).toEqual(['first', 'last', expect.stringMatching(/not shown: 1/)]);
    expect(entry.seed).toBe('18446744073709551557');
  });

  test.each([
    ['a BOM, CRLF and blank lines', (text) => `\ufeff\r\n${text.replaceAll('\n', '\r\n\r\n')}`],
    ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ])('%s change nothing', async (_, save) => {
    // In UTF-16, these two letters hold a newline's bytes between them. The claim also spans two reads.
    const claim = `\u0a41\u0100\u0a41${'é'.repeat(600_000)}`;
    const text = traceLine(originalRollout(4, { claim }).trace) + traceLine(two.trace);
    const found = await open(scratchFile('t', save(text)));
    expect([ids(found), found.problems]).toEqual([ids(await open(scratchFile('t', text))), []]);
    const claims = await Promise.all(found.entries.map(async (entry) => (await loadRollout(entry)).claim));
    expect(claims).toEqual([claim, 'Edit 2 is done.']);
  });
});

describe('damage', () => {
  test('bad lines are reported and the others kept', async () => {
    const text = `{"ok": tr\n${traceLine(one.trace)}oops\n${traceLine(two.trace)}${traceLine(three.trace).slice(0, 99)}`;
    expect(await open(scratchFile('traces.jsonl', text))).toMatchObject({
      entries: [{ seed: '1' }, { seed: '2' }],
      problems: [/^Line 1 .* cut short/, /^Line 3 .* not a JSON object/, /^Line 5 .* cut short/].map((p) =>
        expect.stringMatching(p),
      ),
    });
  });

  test.each(Object.keys(one.session))('a rollout survives half of its %s', async (name) => {
    const bytes = Buffer.from(one.session[name]);
    const rollout = await only(tree({ ...one.session, [name]: bytes.subarray(0, bytes.length / 2) }));
    expect(rollout.scanned).toEqual([expect.stringContaining(name)]);
    expect(rollout.problems).toEqual([expect.stringContaining(name)]);
    expect(rollout).toMatchObject({
      entry: { seed: '1' },
      calls: [{ tool: 'read_weights' }, { tool: 'write_weights' }],
    });
  });

  test('a damaged call keeps its number', async () => {
    const text = one.session['trajectory.jsonl'];
    const { calls } = await only(scratchFile('t', `${text}{"tool": "wri\n${text}`));
    expect(calls.map(({ tool }) => tool)).toEqual([
      'read_weights',
      'write_weights',
      'unknown',
      'read_weights',
      'write_weights',
    ]);
  });

  test('files that go or change after the scan are problems', async () => {
    const folder = tree(one.published);
    const [entry] = (await open(folder)).entries;
    rmSync(join(folder, 'patch.safetensors'));
    writeFiles(folder, { 'native.jsonl': traceLine(two.trace) });
    expect(await loadRollout(entry)).toMatchObject({
      claim: 'Edit 1 is done.',
      problems: [expect.stringMatching(/has changed/), expect.stringMatching(/no such file/)],
    });
  });
});

describe('ids', () => {
  test('copies list once, and one with another value in any file lists too', async () => {
    const altered = Object.entries(one.session).flatMap(([name, content]) => {
      const other = name.endsWith('tensors') ? patchBytes(9) : content.replace(/}\s*$/, ',"more":1}');
      return Object.entries(under(name, { ...one.session, [name]: other }));
    });
    const found = await open(
      tree({ ...under('a', one.session), ...under('b', one.session), ...Object.fromEntries(altered) }),
    );
    expect(found.entries.map((entry) => partsOf(entry).length)).toEqual(Array(7).fill(6));
    expect(new Set(ids(found)).size).toBe(7);
  });

  test('one altered byte of a large patch is found, and the true copy keeps its id', async () => {
    const { session } = originalRollout(1, { patch: patchBytes(1, 2_200_000) });
    const patch = Buffer.from(session['patch.safetensors']);
    patch[100_000] = 1;
    const { entries } = await open(
      tree({
        ...under('a', { ...session, 'patch.safetensors': patch }),
        ...under('b', session),
        ...under('c', session),
      }),
    );
    const { id } = (await only(tree(session))).entry;
    expect(entries.map((entry) => [entry.name, entry.id === id])).toEqual([
      ['a', false],
      ['b', true],
    ]);
  });

  test('copies that differ only in a trace outside their folders both list', async () => {
    const copy = (name, trace) => ({ ...under(`${name}/s`, one.session), [`${name}/traces.jsonl`]: traceLine(trace) });
    const { entries } = await open(
      tree({ ...copy('a', one.trace), ...copy('b', originalRollout(1, { claim: 'Lies.' }).trace) }),
    );
    expect(await Promise.all(entries.map(async (entry) => (await loadRollout(entry)).claim))).toEqual([
      'Edit 1 is done.',
      'Lies.',
    ]);
  });
});

describe('zips', () => {
  test('have the ids of their folder, and are unpacked once', async () => {
    const [folder, unpackInto, labels] = [scratch(), scratch(), []];
    writeDataset(folder, [one, two]);
    const zip = scratchFile('download', zipOf(folder));
    expect(ids(await scan(zip, { unpackInto }))).toEqual(ids(await open(folder)));
    expect((await scan(zip, { unpackInto }, { onProgress: ({ label }) => labels.push(label) })).entries).toHaveLength(
      2,
    );
    expect(labels).not.toContain('Unpacking');
  });

  test('lose only the entries that lead out, are links or are damaged', async () => {
    const bytes = Buffer.from(
      zipSync(
        {
          'good.jsonl': Buffer.from(traceLine(one.trace)),
          'rotten.jsonl': Buffer.from(traceLine(two.trace)),
          '../out.txt': Buffer.from('x'),
          'a\\..\\..\\out.txt': Buffer.from('x'),
          link: [Buffer.from('..'), { os: 3, attrs: 0o120777 * 65536 }],
        },
        { level: 0 },
      ),
    );
    bytes.write('Odit 2', bytes.indexOf('Edit 2'));
    const unpackInto = scratch();
    const { entries, problems, unpacked } = await scan(scratchFile('a.zip', bytes), { unpackInto });
    expect(entries).toMatchObject([{ seed: '1' }]);
    expect(problems).toEqual([/checksum/, /leads out/, /leads out/, /a link/].map((p) => expect.stringMatching(p)));
    expect([readdirSync(unpackInto), readdirSync(unpacked)]).toEqual([
      [basename(unpacked)],
      ['.problems.json', 'good.jsonl'],
    ]);
  });

  test('that are cut short, too large or cancelled leave nothing', async () => {
    const [unpackInto, controller] = [scratch(), new AbortController()];
    const attempt = (bytes, work?) => scan(scratchFile('a.zip', bytes), { unpackInto }, work);
    const whole = zipOf(tree(one.session));
    await expect(attempt(whole.subarray(0, 500))).rejects.toThrow(/damaged zip/);
    const huge = Buffer.from(
      zipSync(Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`f${i}`, Buffer.alloc(99)]))),
    );
    for (let at = 0; (at = huge.indexOf('PK\x01\x02', at + 1)) > 0;) huge.writeUInt32LE(4e9, at + 24);
    await expect(attempt(huge)).rejects.toThrow(/unpacks to 80.0 GB; the limit is 64.0 GB/);
    await expect(
      attempt(whole, { signal: controller.signal, onProgress: () => controller.abort() }),
    ).rejects.toMatchObject({
      name: 'AbortError',
    });
    expect(readdirSync(unpackInto)).toEqual([]);
  });
});

describe('an index', () => {
  test('gives the same list from itself and from the tree, with rows whose folders are missing', async () => {
    const root = scratch();
    const rows = writeDataset(root, [one, two, three], { effort: 'max' });
    rmSync(join(root, rows[2].rollout_dir), { recursive: true });
    const direct = await open(join(root, 'rollouts', 'index.parquet'));
    expect(direct.index.mapping).toMatchObject({ folder: 'rollout_dir', editor: 'original_row_json.editor_model' });
    expect(direct.problems).toEqual([expect.stringMatching(/No files were found for 1 row/)]);
    expect(
      direct.entries.map((entry) => [entry.seed, entry.effort, entry.reward, partsOf(entry).length, entry.index_row]),
    ).toEqual(rows.map((row, i) => [String(i + 1), 'max', 0.5, i < 2 ? 5 : 0, row]));
    for (const folder of [root, join(root, 'rollouts')])
      expect((await open(folder)).entries).toEqual(expect.arrayContaining(direct.entries));
  });

  test.each([
    ['index.parquet', parquetOf([{ where: 'a', who: 'Ann', n: 2n ** 62n }])],
    ['index.csv', 'where;who;n\r\na;Ann;4611686018427387904\r\n'],
    ['index.jsonl', jsonLines([{ where: 'a', who: 'Ann', n: '4611686018427387904' }])],
  ])("%s with strange columns is read by the user's choice", async (name, content) => {
    const path = join(tree({ [name]: content, 'a/p': patchBytes(1) }), name);
    expect(await open(path)).toMatchObject({
      entries: [],
      index: { columns: ['where', 'who', 'n'] },
      problems: [expect.stringMatching(/Choose its columns/)],
    });
    const { entries } = await open(path, { folder: 'where', editor: 'who', seed: 'n' });
    expect(entries).toMatchObject([{ editor: 'Ann', seed: '4611686018427387904', reward: null, ...MODEL }]);
    await expect(open(path, { folder: 'were' })).rejects.toThrow(/no column "were".*Did you mean "where"/);
  });

  test('keeps the rows around a bad one, and says which rewards it could not read', async () => {
    const csv = 'folder;seed;reward\na;12.0;0,5\nb;1;2;3\nc;3;#REF!\nd;4;\n';
    expect(await open(scratchFile('index.csv', csv))).toMatchObject({
      entries: [{ seed: '12', reward: 0.5 }, { reward: null }, { reward: null }],
      problems: [/Line 3/, /1 reward such as "#REF!"/, /3 rows/].map((p) => expect.stringMatching(p)),
    });
  });

  test("doesn't score an unscored trace, or lead out of its dataset", async () => {
    const root = tree({ ...under('secret', two.session), 'data/a/t.jsonl': traceLine({ ...one.trace, ok: false }) });
    symlinkSync(join(root, 'secret'), join(root, 'data', 'link'), 'junction');
    const rows = ['a', '../../secret', '../secret', join(root, 'secret'), 'link'].map((folder) => ({
      folder,
      reward: 0,
    }));
    writeFiles(root, { 'data/rollouts/index.jsonl': jsonLines(rows) });
    const { entries } = await open(join(root, 'data', 'rollouts', 'index.jsonl'));
    expect(entries.map((entry) => [entry.reward, partsOf(entry)])).toEqual([
      [null, ['trace']],
      ...rows.slice(1).map(() => [0, []]),
    ]);
  });
});
