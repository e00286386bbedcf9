import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { build } from 'vite';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { PACKAGE_ROOT } from '../../main/common/package';
import { agreement } from '../../main/review/labels/agreement';
import { exportLabels } from '../../main/review/labels/export';
import { Labels } from '../../main/review/labels/labels';
import { Library } from '../../main/review/rollouts/library';
import { Workspace } from '../../main/harness/workspace/workspace';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { scratch, scratchFile } from '../support/files';
import { filesIn, originalRollout, writeFiles } from '../support/original-rollouts';

const PLAIN = {
  rollout: 'r1',
  trace_id: null,
  reviewer: 'Ann',
  verdict: 'accept',
  tags: [],
  note: '',
  cites: [],
  blind: false,
};

async function store(root = scratch()) {
  const labels = new Labels(await Workspace.open(root));
  const folder = join(root, 'labels');
  return {
    root,
    folder,
    labels,
    add: (fields = {}) => labels.add({ ...PLAIN, ...fields }),
    file: () => join(folder, readdirSync(folder)[0]),
    verdicts: async () =>
      (await labels.all()).labels.map(({ reviewer, verdict }) => `${reviewer} ${verdict}`).toSorted(),
  };
}

afterEach(() => vi.useRealTimers());

describe('storage', () => {
  test('the last label wins though the clock went back, and a cleared one goes unless it has a note', async () => {
    const { root, add, verdicts } = await store();
    await add();
    vi.useFakeTimers({ toFake: ['Date'], now: 0 });
    await (await store(root)).add({ verdict: 'reject' });
    expect(await verdicts()).toEqual(['Ann reject']);
    await add({ verdict: null, note: 'Later.' });
    expect(await verdicts()).toEqual(['Ann null']);
    await add({ verdict: null });
    expect(await verdicts()).toEqual([]);
  });

  test('any name gets a plain file of its own, and limits are kept', async () => {
    const { folder, add, verdicts } = await store();
    for (const reviewer of ['Ann', 'ann', '../..', 'CON', '李', '王', 'Zo\u00eb', ' Zoe\u0308'])
      await add({ reviewer });
    expect(readdirSync(folder)).toEqual(Array(7).fill(expect.stringMatching(/^[a-z]+-[0-9a-f]{10}\.jsonl$/)));
    await expect(add({ note: 'x'.repeat(10_001) })).rejects.toThrow(/note.*10000/);
    await expect(add({ reviewer: ' ' })).rejects.toThrow(/reviewer/);
    expect(await verdicts()).toHaveLength(7);
  });

  test('a line cut anywhere, or a file saved as UTF-16, loses no other label', async () => {
    const { add, file, labels } = await store();
    const line = JSON.stringify(await add({ note: 'café' }));
    const cuts = [1, 2, 30, Buffer.from(line).indexOf('é') + 1, line.length];
    for (const cut of cuts) {
      appendFileSync(file(), Buffer.from(line).subarray(0, cut));
      await add({ rollout: `after ${cut}` });
    }
    writeFileSync(file(), Buffer.from(`\ufeff${readFileSync(file(), 'utf8')}`, 'utf16le'));
    await add({ rollout: 'last' });
    const all = await labels.all();
    expect(all.labels).toHaveLength(cuts.length + 2);
    expect(all.problems[0]).toMatch(/^Line 2 .* cut short/);
  });

  test('every label that two killed processes had confirmed is there', async () => {
    const [{ root, labels, add }, outDir] = [await store(), scratch()];
    const source = (path) => JSON.stringify(join(PACKAGE_ROOT, 'main', path));
    const ssr = scratchFile(
      'writer.ts',
      `import { Labels } from ${source('review/labels/labels')};
      import { Workspace } from ${source('harness/workspace/workspace')};
      const labels = new Labels(await Workspace.open(process.argv[2]));
      for (let i = 0; ; i++)
        console.log((await labels.add({ ...${JSON.stringify(PLAIN)}, rollout: process.pid + '-' + i, note: 'x'.repeat(9000) })).id);`,
    );
    const output = { entryFileNames: 'writer.mjs' };
    await build({
      configFile: false,
      logLevel: 'error',
      ssr: { noExternal: true },
      build: { ssr, outDir, rollupOptions: { output } },
    });
    const confirmed = await Promise.all(
      [20, 30].map(async (count) => {
        const child = spawn(process.execPath, [join(outDir, 'writer.mjs'), root], {
          stdio: ['ignore', 'pipe', 'inherit'],
        });
        let text = '';
        child.stdout.on('data', (more) => (text += more).split('\n').length > count && child.kill('SIGKILL'));
        expect((await once(child, 'close'))[1]).toBe('SIGKILL');
        return text.trim().split('\n');
      }),
    );
    const { id } = await add();
    expect((await labels.all()).labels.map((label) => label.id)).toEqual(
      expect.arrayContaining([...confirmed.flat(), id]),
    );
  });

  test('copying and merging add to what is there, however often and however stale', async () => {
    const [mine, theirs] = [await store(), await store()];
    await mine.add();
    await theirs.add({ reviewer: 'Bob' });
    const stale = scratchFile('old.txt', readFileSync(theirs.file()));
    await theirs.add({ reviewer: 'Bob', verdict: 'reject' });
    await theirs.add({ rollout: 'r2', verdict: 'unsure' });
    const before = filesIn(theirs.folder);
    expect(await mine.labels.merge(theirs.root)).toEqual({ added: 3, known: 0, problems: [] });
    expect(await mine.labels.merge(stale)).toMatchObject({ added: 0, known: 1 });
    cpSync(stale, join(mine.folder, 'team', 'z (copy).jsonl'));
    expect(await mine.verdicts()).toEqual(['Ann accept', 'Ann unsure', 'Bob reject']);
    expect(filesIn(theirs.folder)).toEqual(before);
    await expect(mine.labels.merge(scratchFile('a.csv', 'a,b\n1,2\n'))).rejects.toThrow(/holds no labels/);
  });
});

describe('agreement', () => {
  const VERDICTS = { a: 'accept', r: 'reject', u: 'unsure', '-': null };
  const of = (...rows) =>
    agreement(
      rows.flatMap((row, i) =>
        [...row].map((letter, j) => ({ reviewer: `p${i}`, rollout: `r${j}`, verdict: VERDICTS[letter] })),
      ),
    );
  const near = (value) => expect.closeTo(value, 9);

  test("equals scikit-learn's cohen_kappa_score and statsmodels' fleiss_kappa", () => {
    expect(of('aaarruaarraauarr', 'aarrruaauraaaarr', 'araruuaarrauuara')).toMatchObject({
      pairs: [
        { n: 16, raw: 13 / 16, kappa: near(0.6842105263) },
        { kappa: near(0.6049382716) },
        { kappa: near(0.3086419753) },
      ],
      overall: { kappa: near(0.5274261603) },
    });
  });

  test("with missing verdicts, equals irrCAC's fleiss on the rollouts that have two or more", () => {
    const { pairs, overall } = of('aaarruaarr--uarr', 'aarr--aauraaaarr', '-rar-uaar-auu---');
    expect(pairs[0]).toMatchObject({ n: 12, kappa: near(0.5609756098) });
    expect(overall).toEqual({ n: 15, raw: near(0.7555555556), kappa: near(0.6041583367) });
  });

  test('is null with a reason where it is undefined, and lists who disagrees', () => {
    expect(of('aa', 'aa').overall).toMatchObject({
      raw: 1,
      kappa: null,
      reason: expect.stringMatching(/Every verdict is accept/),
    });
    expect(of('a-', '-r').pairs).toMatchObject([{ n: 0, raw: null, kappa: null, reason: expect.any(String) }]);
    expect(of('aa', 'au').disagreements).toEqual([
      {
        rollout: 'r1',
        verdicts: [
          { reviewer: 'p0', verdict: 'accept' },
          { reviewer: 'p1', verdict: 'unsure' },
        ],
      },
    ]);
  });
});

describe('exports', () => {
  const HOSTILE = '=cmd|"<script>alert(1)</script>,\né';

  test('keep hostile text as text, and lose no label', async () => {
    const { add } = await store();
    const labels = [
      await add({ reviewer: '@<script>', note: HOSTILE, tags: [HOSTILE], cites: [{ call: 3 }] }),
      await add({ rollout: '"><script>' }),
    ];
    const entries = [
      { id: 'r1', name: HOSTILE, editor: HOSTILE, family: HOSTILE, seed: null, reward: null, index_row: { a: 1 } },
    ];
    const findings = [{ kind: 'no_op', evidence: HOSTILE, cites: [] }];
    const audits = new Map([['r1', { findings, changes: [{ text: HOSTILE }], unchecked: [] }]]);
    const made = (format) => exportLabels(format, { entries, labels, audits, claims: new Map([['r1', HOSTILE]]) });

    const rows = parse(made('csv'), { bom: true, columns: true });
    expect(rows).toMatchObject([
      { note: `'${HOSTILE}`, reward: '', cites: 'call 3', findings: 'no_op', audited: 'true' },
      { audited: 'false' },
    ]);
    expect(Object.values(rows[0]).filter((cell) => /^[=@]/.test(cell))).toEqual([]);
    expect(made('html')).not.toContain('<script');
    expect(made('html')).toMatch(/no score.*No-op.*&#60;script.*Not imported here.*Not audited/s);
    expect(JSON.parse(made('jsonl').split('\n')[0])).toMatchObject({
      ...labels[0],
      index_row: { a: 1 },
      claim: HOSTILE,
    });
    const other = await store();
    await other.labels.merge(scratchFile('export.jsonl', made('jsonl')));
    expect((await other.labels.all()).labels).toEqual(expect.arrayContaining(labels));
  });

  test('the command merges, shows disagreements and exports, but never over labels', async () => {
    const [mine, theirs] = [await store(), await store()];
    const library = new Library(await Workspace.open(mine.root));
    await library.add(writeFiles(join(scratch(), 'first-try'), originalRollout(1).published));
    const [{ id: rollout }] = await library.entries();
    await mine.add({ rollout });
    await theirs.add({ rollout, reviewer: 'Bob', verdict: 'reject' });
    const [command, out] = [['labels', '--workspace', mine.root], join(scratch(), 'review.html')];
    expect((await cli([...command, '--merge', theirs.file(), '--out', out])).stdout).toMatch(
      /1 new label.*first-try +Ann: accept, Bob: reject/s,
    );
    expect(readFileSync(out, 'utf8')).toContain('Edit 1 is done.');
    expect((await cliJson(command)).agreement.pairs).toMatchObject([{ n: 1, raw: 0 }]);
    await expectRefusal([...command, '--out', mine.file()], /which labels are read from/);
  });
});
