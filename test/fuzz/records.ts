import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parseRows, serializeRows } from '../../main/benches/iwibench/report/rows';
import { OWN_BANKS } from '../../main/benches/workspacebench/banks/bank-folder';
import { readReadouts } from '../../main/benches/workspacebench/readouts/read';
import { csvRows } from '../../main/common/csv';
import { csvLine } from '../../main/common/csv-line';
import { jsonLines } from '../../main/common/journal';
import { parseLesson } from '../../main/lessons/lesson';
import { auditRollout } from '../../main/review/audit/audit';
import { loadRollout } from '../../main/review/rollouts/load';
import { scan } from '../../main/review/rollouts/scan';
import { timelineOf } from '../../main/review/timeline/timeline';
import { readJson, scratch, scratchFile } from '../support/files';
import { EMBED } from '../support/models';
import { originalRollout } from '../support/original-rollouts';
import { judged } from '../support/workspacebench';
import { any, damagedJson, damagedJsonLines, damagedText, JSON_WORDS } from './damage';

const folder = scratch();
const saved = (name, text) => scratchFile(name, text, folder);
const damagedLines = (lists) =>
  fc.oneof(
    { arbitrary: damagedJsonLines(lists), weight: 3 },
    { arbitrary: damagedText(lists.map(jsonLines), JSON_WORDS), weight: 1 },
  );

const row = { tensor: EMBED, selection: [5, [0, 4]] };
const calls = [
  { tool: 'read_weights', request: row, reply: { handle: 'h1' } },
  { tool: 'write_weights', request: { ...row, operation: 'add', value: { handle: 'h1' } }, reply: { revision: 1 } },
  { tool: 'run_target', request: { prompts: ['Hi'] }, reply: { edited: [{ text: 'Hello' }] } },
  { tool: 'inspect_target', request: { texts: ['Hi'], layers: [0] }, reply: { edited: [{ handle: 'h2' }] } },
];
const { trace, session } = originalRollout(1, { calls });
const RECORDS = [
  [{ ok: true, traces: [trace] }],
  [trace],
  [JSON.parse(session['results.json'])],
  calls.map(({ tool, request }) => ({ tool, request, ok: true })),
];

export const traces = {
  inputs: damagedLines(any(RECORDS)),
  async read(text) {
    const { entries, problems } = await scan(saved('traces.jsonl', text), { unpackInto: join(folder, 'unpacked') });
    assert(entries.length + problems.length > 0);
    for (const entry of entries) {
      assert(entry.reward === null || (entry.reward >= 0 && entry.reward <= 1));
      const rollout = await loadRollout(entry);
      JSON.stringify([rollout, timelineOf(rollout), await auditRollout(rollout, undefined)]);
      problems.push(...rollout.problems);
    }
    return () => assert.doesNotMatch(problems.join(), /\p{Cc}/u);
  },
};

/** The start of each shipped bank, with cells that hold what its items say. */
const BANKS = readdirSync(OWN_BANKS).map((name) => {
  const bank = readJson(OWN_BANKS, name);
  const items = bank.items.slice(0, 2);
  const cells = (kind) =>
    items.flatMap(({ id, name: title, intermediates = [], cell }) =>
      [0, 1].map((i) => ({
        id: id ?? title,
        layer: (cell?.layer ?? 1) + i,
        pos: cell?.pos ?? -1,
        token: 'of',
        [kind]: [intermediates, '= 12'].flat().map(String),
      })),
    );
  return { family: name.replace('.json', ''), bank: { ...bank, items }, cells };
});

async function score(family, bank, cells) {
  const [bankPath, path] = [saved('bank.json', bank), saved('readouts.jsonl', cells)];
  const { numbers, rows } = await judged(family, bankPath, path, { allowMissing: true });
  for (const { value } of [numbers, ...rows]) assert(value === null || Math.abs(value) <= 1, `A score is ${value}`);
}

const picks = fc.tuple(any(BANKS), any(['tokens', 'samples']));

export const readouts = {
  inputs: picks.chain(([{ family, bank, cells }, kind]) =>
    damagedLines(fc.constant(cells(kind))).map((text) => [family, JSON.stringify(bank), text]),
  ),
  async read([family, bank, text]) {
    const { kind, cells, skipped } = await readReadouts(saved('cells.jsonl', text));
    const rows = [...cells].flatMap(([id, all]) =>
      all.map(({ texts, ...cell }) => ({ id, ...cell, [kind === 'tokens' ? kind : 'samples']: texts })),
    );
    const counted = Object.values(skipped).reduce((total, count) => total + count, rows.length);
    assert.equal(counted, text.split('\n').filter((line) => line.trim()).length);
    await score(family, bank, text);
    const again = await readReadouts(saved('cells.jsonl', jsonLines(rows)));
    // As text, since a position may be -0.
    return () => assert.equal(jsonLines([...again.cells]), jsonLines([...cells]));
  },
};

export const banks = {
  inputs: picks.chain(([{ family, bank, cells }, kind]) =>
    damagedJson(fc.constant(bank)).map((text) => [family, text, jsonLines(cells(kind))]),
  ),
  read: (input) => score(...input),
};

const LESSONS = readdirSync('resources/lessons').map((name) => readFileSync(join('resources/lessons', name), 'utf8'));
const MARKDOWN = [
  ...'#>*_[]()|`<-:!\n',
  '\n> ',
  '\n- ',
  '\n## Undo\n',
  '\n---\n',
  '\n```\n',
  '\n```ask\n',
  ' | pattern | ',
];

export const lessons = {
  inputs: damagedText(any(LESSONS), MARKDOWN),
  read(text) {
    const lesson = parseLesson(text, 'x');
    return () => assert(JSON.parse(JSON.stringify(lesson)).steps.length > 0);
  },
};

const TABLE =
  'family,parameter_seed,reward,editor,tool_calls\nalias_acquisition,1,0.5,"a, b",3\nfactual_update,2,,=c,4\n';

export const csv = {
  inputs: fc.tuple(
    damagedText(any([TABLE, `sep=;\n${TABLE.replaceAll(',', ';')}`, `Results\n\n${TABLE}`]), [...',;\t|"\n', 'reward']),
    fc.string({ unit: any([...'a,;|"\n\t ']) }),
  ),
  read([text, cell]) {
    const [{ fields }] = csvRows(csvLine(['a', 'b']) + csvLine([`x${cell}`, 1]), 'x', { isHeader: () => true });
    assert.equal(fields[0][1], `x${cell}`);
    const rows = parseRows(text, 'x');
    return () => assert.deepEqual(parseRows(serializeRows(rows), 'x'), rows);
  },
};
