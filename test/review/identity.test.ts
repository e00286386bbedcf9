// A label stays with its rollout, whatever becomes of the rollout's files or of the workspace.
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Audits } from '../../main/review/audit/audits';
import { EXAMPLES_PATH } from '../../main/review/audit/examples';
import { loadRollout } from '../../main/review/rollouts/load';
import { filesOf } from '../../main/review/rollouts/rollout';
import { scan } from '../../main/review/rollouts/scan';
import { RowSources } from '../../main/review/rows/row-sources';
import { fixture, scratch, scratchFile } from '../support/files';
import { AFTERWARDS, session, under, unfinished, withCrlf } from '../support/labelled-rollouts';
import {
  filesIn,
  labelOf,
  originalRollout,
  patchBytes,
  traceLine,
  writeFiles,
  zipOf,
} from '../support/original-rollouts';
import { openReview } from '../support/review';

const RELEASED = fixture('released-review', 'workspace');
const [RUN] = readdirSync(join(RELEASED, 'runs'));

const tree = (files) => writeFiles(scratch(), files);
const idsOf = async (files) => (await scan(tree(files), { unpackInto: scratch() })).entries.map(({ id }) => id);
const one = originalRollout(1);

/** A real run of an LLM editor, and what its folder held after two calls. */
const graded = Object.fromEntries(
  Object.entries(filesIn(join(RELEASED, 'runs', RUN))).map(([name, bytes]) => [
    name,
    name.endsWith('tensors') ? bytes : String(bytes),
  ]),
);
const firstLines = (name, count) => ({ [name]: `${graded[name].split('\n').slice(0, count).join('\n')}\n` });
const begun = { ...unfinished(graded), ...firstLines('trajectory.jsonl', 2), ...firstLines('transcript.jsonl', 4) };

/** Imports `files` in place of whatever the folder held. */
async function reviewing(files) {
  const [at, folder] = [await openReview(), join(scratch(), 'batch')];
  async function become(next) {
    rmSync(folder, { recursive: true, force: true });
    await at.library.add(writeFiles(folder, next));
    return at.shown();
  }
  await become(files);
  return { ...at, become };
}

describe('an id', () => {
  test('never changes between releases, and nor does a fingerprint', async () => {
    const [entry] = (await scan(tree(one.session), { unpackInto: scratch() })).entries;
    expect([entry.id, entry.fingerprint]).toMatchInlineSnapshot(`
      [
        "fdf11890b6c1b3f6960e",
        {
          "calls": "fbd5be48d227",
          "first": "6c3c85d46032",
          "holds": {
            "calibration": "ef1ec1f2d238",
            "completions": "eb197916701f",
            "patch": "182d5215e77d",
            "patchRecord": "c975d58a66f6",
            "results": "4124c4db7cd9",
            "stage": "graded",
            "trajectory": "a4b6849d4e10",
          },
          "submitted": "182d5215e77d",
          "task": "30a25e757de0",
          "trace": "3055331acb4c",
        },
      ]
    `);
  });

  test.each([
    [
      "our editor's run",
      [graded, begun, { ...begun, 'trajectory.jsonl': '' }, withCrlf(graded), { t: graded['traces.jsonl'] }],
    ],
    ["IWIBench's", [one.session, one.published, unfinished(one.session), { t: traceLine(one.trace) }]],
    ['a session with no trace id', [session(1, ''), unfinished(session(1, '')), withCrlf(session(1, ''))]],
  ])('is the same in every form of %s', async (_, forms) => {
    const ids = (await Promise.all(forms.map(idsOf))).flat();
    expect(ids).toEqual(forms.map(() => ids[0]));
    expect(await idsOf(Object.assign({}, ...forms.map((files, i) => under(i, files))))).toEqual([ids[0]]);
  });

  test.each(['shared', ''])('differs between sessions on one task that have the trace id %j', async (traceId) => {
    const sessions = [1, 2, 3].map((seconds) => session(1, traceId, { seconds }));
    const apart = (await Promise.all([sessions[0], unfinished(sessions[1]), sessions[2]].map(idsOf))).flat();
    expect(new Set(apart).size).toBe(3);
    expect(await idsOf(Object.assign({}, ...sessions.map((files, i) => under(i, files))))).toEqual(apart);
  });

  test("keeps a folder from taking another rollout's trace", async () => {
    const other = session(1, one.trace_id, { seconds: 9 });
    const found = await scan(tree({ ...under('a', other), 't.jsonl': traceLine(one.trace) }), {
      unpackInto: scratch(),
    });
    expect(found.entries.map(({ parts }) => Object.keys(parts).length).toSorted()).toEqual([1, 6]);
  });
});

describe('a label', () => {
  test.each([
    ["our editor's run", begun, graded],
    ['a session', unfinished(session(1, '')), session(1, '')],
  ])('on %s outlasts the grade, and says so until it is given again', async (_, before, after) => {
    const { judge, become, shown } = await reviewing(under('r', before));
    await judge('r', 'unsure');
    expect(await become(under('r', after))).toEqual(['r: Ann unsure, changed']);
    await judge('r', 'accept');
    expect(await shown()).toEqual(['r: Ann accept']);
  });

  test('sees no change in line ends, an encoding, indentation or a name, but sees one in a value', async () => {
    const files = { ...graded, 'script.patch.py': 'a = 1\nb = 2\n' };
    const { judge, become } = await reviewing(under('r', files));
    await judge('r', 'accept');
    const rewritten = {
      ...withCrlf(files),
      'results.json': JSON.stringify(JSON.parse(graded['results.json'])),
      'transcript.jsonl': Buffer.from(`\ufeff${graded['transcript.jsonl']}\n`, 'utf16le'),
    };
    expect(await become(under('s', rewritten))).toEqual(['s: Ann accept']);
    for (const change of [
      { 'patch.safetensors': patchBytes(3) },
      { 'transcript.jsonl': graded['transcript.jsonl'].replace('Done.', 'Not done.') },
      { 'trajectory.jsonl': graded['trajectory.jsonl'].replace('"factor":4', '"factor":5') },
      { 'script.patch.py': 'a = 2\nb = 2\n' },
    ])
      expect(await become(under('r', { ...files, ...change }))).toEqual(['r: Ann accept, changed']);
  });

  test('never passes to another rollout that has its trace id', async () => {
    const { judge, become } = await reviewing(under('r', unfinished(session(1, 'shared'))));
    await judge('r', 'reject');
    const calls = [{ tool: 'read_weights', request: { other: true }, reply: {} }];
    for (const other of [session(1, 'shared', { seconds: 2 }), session(2, 'shared'), session(1, 'shared', { calls })])
      expect(await become(under('r', other))).toEqual(['elsewhere: Ann reject']);
  });

  test('stays with its own copy where an altered one is listed too, or alone', async () => {
    const [honest, altered] = [
      under('honest', graded),
      under('bad', { ...graded, 'patch.safetensors': patchBytes(3) }),
    ];
    const { judge, become, shown } = await reviewing({ ...honest, ...altered });
    await judge('bad', 'reject');
    await judge('honest', 'accept');
    expect(await shown()).toEqual(['bad: Ann reject', 'honest: Ann accept']);
    expect(await become(altered)).toEqual(['bad: Ann reject', 'elsewhere: Ann accept']);
    expect(await become(honest)).toEqual(['elsewhere: Ann reject', 'honest: Ann accept']);
  });

  test("reaches a colleague's copy in another form", async () => {
    const row = `trace_id,family,seed,reward\n${one.trace_id},alias_acquisition,1,0.5\n`;
    const mine = await reviewing(under('r', one.published));
    for (const [reviewer, files] of Object.entries({ Bob: { t: traceLine(one.trace) }, Cy: { 'index.csv': row } })) {
      const theirs = await reviewing(files);
      await theirs.judge(one.trace_id, 'reject', { reviewer });
      await mine.labels.merge(theirs.root);
    }
    expect(await mine.shown()).toEqual(['r: Bob reject', 'r: Cy reject']);
  });
});

async function expectWhole({ library }, count) {
  const entries = await library.entries();
  const rollouts = await Promise.all(entries.filter((entry) => filesOf(entry).length > 0).map(loadRollout));
  expect([entries.length, rollouts.flatMap(({ problems }) => problems)]).toEqual([count, []]);
}

describe('an import', () => {
  test('that has moved is replaced when it is imported from its new place', async () => {
    const [at, folder] = [await openReview(), tree({ ...under('a', one.published), ...under('b', session(2, '')) })];
    await at.library.add(folder);
    await at.judge('b', 'accept');
    renameSync(folder, `${folder}-moved`);
    await at.library.add(join(`${folder}-moved`, 'b'));
    expect((await loadRollout((await at.library.entries())[1])).problems).toEqual([]);
    await at.library.remove(join(`${folder}-moved`, 'b'));
    await at.library.add(`${folder}-moved`);
    await expectWhole(at, 2);
    expect([await at.shown(), await at.library.sources()]).toMatchObject([['b: Ann accept'], [{ count: 2 }]]);
  });

  test('of one zip from two places, or of one folder dropped twice, is listed once', async () => {
    const [at, zip] = [await openReview(), zipOf(tree(one.session))];
    for (const [name, files] of Object.entries({
      a: unfinished(session(2, '')),
      b: session(2, ''),
      c: session(2, ''),
    })) {
      await at.library.add(scratchFile(`${name}.zip`, zip));
      await at.library.add(writeFiles(join(at.root, 'uploads', name, 'batch'), files));
    }
    await expectWhole(at, 2);
    expect((await at.library.sources()).map(({ path }) => basename(path))).toEqual(['c.zip', 'batch']);
    expect(readdirSync(join(at.root, 'review', 'unpacked'))).toHaveLength(1);
  });

  test.each([
    ['moved', renameSync],
    ['copied', (from, to) => cpSync(from, to, { recursive: true })],
  ])('inside the workspace opens from there once that is %s', async (how, relocate) => {
    const before = await openReview(join(scratch(), 'before'));
    writeFiles(join(before.root, 'runs', RUN), graded);
    const uploads = writeFiles(join(before.root, 'uploads', 'a'), {
      'a.zip': zipOf(tree({ ...session(2, ''), 'damaged.jsonl': '{' })),
      ...under('folder', one.published),
    });
    for (const name of ['a.zip', 'folder']) await before.library.add(join(uploads, name));
    const auditsIn = async ({ root }) =>
      new Audits(await Workspace.open(root), new RowSources(await Workspace.open(root)));
    for (const entry of await before.library.entries()) await (await auditsIn(before)).get(entry);
    for (const name of ['review', 'cache'])
      expect(Object.values(filesIn(join(before.root, name))).join()).not.toContain(basename(before.root));

    const root = join(scratch(), 'after');
    relocate(before.root, root);
    const after = await openReview(root);
    await expectWhole(after, 3);
    const entries = await after.library.entries();
    expect(entries.flatMap(filesOf).filter((path) => !path.startsWith(root))).toEqual([]);
    // A copy's files have new times, so its audits are made again.
    expect((await (await auditsIn(after)).known(entries)).size).toBe(how === 'moved' ? 3 : 0);
    for (const { path } of await after.library.sources()) await after.library.add(path);
    expect([(await after.library.sources()).length, existsSync(before.root)]).toEqual([2, how === 'copied']);
  });
});

// Release 0.1.0 wrote this workspace in another place. Its run was labelled after a provider's failure, and then resumed.
describe('labels of the first release', () => {
  async function released(options = {}) {
    const root = scratch();
    cpSync(RELEASED, root, { recursive: true });
    return openReview(root, options);
  }
  const ATTACHED = [
    `${RUN}: ana accept, changed`,
    'altered: ana accept, changed',
    'bare.safetensors: ana accept',
    'dropped: ana accept',
    // It is on an example, and this library has none.
    'elsewhere: ana accept',
    'graded: ana accept, changed',
    'row: ana accept',
    'to-crlf: ana accept',
    'to-lf: ana accept',
    'twin-a: ana accept, changed',
    'twin-b: ana accept, changed',
    'untouched: ana accept',
  ];

  test('show on an import whose files are away', async () => {
    const unchanged = ATTACHED.map((line) => (line.startsWith(RUN) ? line : line.replace(', changed', '')));
    expect(await (await released()).shown()).toEqual(unchanged);
  });

  test('stay on the examples that ship today', async () => {
    expect(await (await released({ examples: EXAMPLES_PATH })).shown()).toContain('lexical: ana accept');
  });

  test('find their rollouts after a move, a grade and other line ends, and stay with them', async () => {
    const [at, folder] = [await released(), tree(AFTERWARDS)];
    await at.library.add(folder);
    expect(await at.shown()).toEqual(ATTACHED);
    await expectWhole(at, 11);
    expect(await at.library.sources()).toHaveLength(2);
    const names = new Map((await at.library.entries()).map(({ id, name }) => [id, name]));
    // Each label's note is the name of the rollout that it was given to.
    const { labels } = await at.labels.all();
    expect(labels.filter(({ rollout, note }) => names.get(rollout) !== note)).toMatchObject([{ note: 'lexical' }]);
    // Its tags were added with Blind off.
    expect(labels.find(({ note }) => note === 'untouched')).toMatchObject({
      blind: true,
      tags: ['later', 'two words'],
    });

    writeFiles(folder, { 'to-crlf/patch.safetensors': patchBytes(20) });
    const later = await openReview(at.root);
    await later.library.add(folder);
    await later.judge('graded', 'reject', { reviewer: 'ana' });
    expect((await later.shown()).filter((line) => !ATTACHED.includes(line))).toEqual([
      'graded: ana reject',
      'to-crlf: ana accept, changed',
    ]);
    const file = 'labels/ana-24d4b96f58.jsonl';
    expect(readFileSync(join(at.root, file), 'utf8')).toContain(readFileSync(join(RELEASED, file), 'utf8'));
  });

  test('need no trace id, which a label that waited in a browser lacks', async () => {
    const { labels, shown } = await reviewing(under('r', withCrlf(one.session)));
    await labels.merge(scratchFile('l.jsonl', JSON.stringify(labelOf(1, 'Ann', '7fb6782cf6bb8064af7a'))));
    expect(await shown()).toEqual(['r: Ann accept']);
  });

  test('merge from its CSV, once', async () => {
    const [own, other, csv] = [await released(), await openReview(), fixture('released-review', 'labels.csv')];
    expect(await own.labels.merge(csv)).toEqual({ added: 0, known: 12, problems: [] });
    await other.library.add(tree(AFTERWARDS));
    await other.labels.merge(csv);
    expect(await other.shown()).toEqual(expect.arrayContaining(ATTACHED.slice(5)));
    expect(await other.labels.merge(RELEASED)).toEqual({ added: 1, known: 12, problems: [] });
  });
});
