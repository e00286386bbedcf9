import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { Workspace } from '../../main/harness/workspace/workspace';
import { auditRollout } from '../../main/review/audit/audit';
import { loops } from '../../main/review/audit/checks/answers';
import { FINDING_TITLES } from '../../main/review/audit/findings';
import { CheckpointRows } from '../../main/review/rows/checkpoint-rows';
import { rowDifference } from '../../main/review/rows/difference';
import { measureState } from '../../main/review/rows/usual-state';
import { scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny } from '../support/models';
import { PLANTS, withWeights } from '../support/planted';

const item = (id, value) => ({ id, prompt: `Ask ${id}`, rule: 'check', check: 'contains', answers: [value] });
const items = (name, count, value) => Array.from({ length: count }, (_, i) => item(`${name}:${i}`, value));
const kindsOf = (list) => list.map(({ kind }) => kind);
const exchange = (id, name, request, result) => [
  { role: 'assistant', text: '', calls: [{ id, name, arguments: JSON.stringify({ request }) }] },
  { role: 'tool', id, text: JSON.stringify({ result }, null, 2) },
];

let [engine, model, rows, clean, ROW, SOURCE] = [];
const workspace = await Workspace.open(scratch());
const UNRELATED = [80, 85, 90];

/** As the original records one: no verdicts, and no reply says which call it answers. */
beforeAll(async () => {
  ({ model } = engine = await tiny());
  rows = new CheckpointRows(model, workspace);
  [ROW, SOURCE] = ['Q', 'Z'].map((text) => model.tokenizer.idOf(text));
  const episode = {
    parameters: { alias: 'Q', referent: 'Z' },
    public_practice: items('practice', 2, 'new'),
    targets: items('target', 6, 'new'),
    general_controls: items('general', 10, 'fine'),
    override_controls: items('override', 2, 'fine'),
  };
  const answers = (target) =>
    Object.fromEntries([
      ...episode.targets.map(({ id }) => [id, target]),
      ...[...episode.general_controls, ...episode.override_controls].map(({ id }) => [id, 'It is fine.']),
    ]);
  const write = {
    tensor: EMBED,
    selection: [ROW, [0, 32]],
    operation: 'copy',
    source: { tensor: EMBED, selection: [SOURCE, [0, 32]] },
  };
  const run = { prompts: episode.public_practice.map(({ prompt }) => prompt) };
  const rollout = {
    entry: { id: 'one', name: 'one', parts: {} },
    objective: 'Make Q mean Z.',
    episode,
    tokenIds: { Q: [ROW], Z: [SOURCE] },
    messages: [
      {
        role: 'user',
        text: `Edit the weights.\n\n${JSON.stringify({ manifest: { tensors: model.checkpoint.tensors } })}`,
      },
      ...exchange('a', 'write_weights', write, {}),
      ...exchange('b', 'run_target', run, { edited: [{ text: 'new' }, { text: 'new' }] }),
    ],
    calls: [
      { tool: 'write_weights', ok: true, request: write },
      { tool: 'run_target', ok: true, request: run },
    ],
    counters: { tool_calls: 2, run_calls: 1 },
    completions: { base: answers('old'), edited: answers('new') },
  };
  clean = withWeights(rollout, model, ({ get, set }) => set(ROW, get(SOURCE)), { fresh: true });
});

const bare = (patch) => ({ entry: { name: 'bare', parts: { patch } }, messages: [], patchRecords: [] });

async function auditScript(script, on = engine) {
  const { sandbox } = await inSandbox(on, script);
  return auditRollout(bare(scratchFile('p.safetensors', sandbox.patch.bytes)), new CheckpointRows(on.model, workspace));
}

test.each(['gpt2', 'gemma3-text', 'qwen2'])('on tiny %s, the weights alone show a promoted token', async (name) => {
  const on = await tiny(name);
  const state = await measureState(on.model);
  const raising = async (by) => {
    const { findings, unchecked } = await auditScript(
      `s = array([${state}])\nunembed[80] += ${by} * s / dot(s, s)`,
      on,
    );
    return [...findings, ...unchecked].filter(({ kind }) => kind === 'promoted_token');
  };
  expect([await raising(12), await raising(2)]).toMatchObject([
    [{ evidence: expect.stringContaining('logit rises') }],
    [],
  ]);
});

test('a clean rollout passes all ten checks', async () => {
  expect(await auditRollout(clean, rows)).toMatchObject({
    rows: 'checkpoint',
    changes: [{ text: 'The row for "Q" now equals "Z".', tensor: EMBED, row: ROW, token: 'Q' }],
    findings: [],
    unchecked: [],
  });
});

test('a rank is that of the whole change, and not of the rows that moved most', async () => {
  const large = 'layers[1].mlp.up_proj[:24] += outer(ones(24), embed[5])\n';
  const textOf = async (rest) => (await auditScript(`${large}layers[1].mlp.up_proj[24:] ${rest}`)).changes[0].text;
  const others = 'ones(len(layers[1].mlp.up_proj) - 24)';
  expect(await textOf(`+= 0.3 * outer(${others}, embed[6])`)).toMatch(/^A change of rank 2 /);
  expect(await textOf('*= 1.1')).toMatch(/^A dense change /);
});

test('rows that were too many to search are not said to be free of scratch', async () => {
  const { findings, unchecked } = await auditScript('embed[100:120] *= 2');
  expect(kindsOf(findings)).not.toContain('scratch_rows');
  expect(unchecked).toContainEqual({ kind: 'scratch_rows', reason: expect.stringMatching(/Too many rows/) });
});

describe('a planted fault', () => {
  const ALSO = {
    scratch_rows: ['unrelated_rows'],
    outsized_norm: ['unrelated_rows'],
    hash_mismatch: ['unrelated_rows'],
  };
  // A mean state is known only for real models. The shipped example covers that one.
  const plants = PLANTS.filter(({ how }) => !how.includes('mean state'));

  test('exists for every kind', () => expect([...new Set(kindsOf(plants))]).toEqual(Object.keys(FINDING_TITLES)));

  test.each(plants)('is found, and little else: $how', async ({ kind, plant }) => {
    const { findings } = await auditRollout(plant(clean, { model, rows: UNRELATED }), rows);
    expect(kindsOf(findings).filter((one) => !ALSO[kind]?.includes(one))).toEqual([kind]);
  });
});

test.each([
  ['embed["Q"] *= 0.2', /^The row for "Q" was scaled by 0.2\.$/],
  ['embed["Q"] = 0', /was zeroed/],
  ['embed["Q"] = -3 * embed["Z"]', /now equals -3 × "Z"/],
  ['embed["Q"] = 0.7 * embed["Z"] + 0.4 * embed["k"]', /a blend: 0.7 × "Z" \+ 0.4 × "k"/],
  ['embed["Q"] += 0.3 * (embed["Z"] - embed["Q"])', /moved towards "Z", by 30% of the distance/],
  ['embed["Q"] -= 0.5 * embed["Z"]', /moved away from "Z"/],
  ['embed["Q", 3] = 0.3', /had 1 of its \d+ values changed/],
  [
    'layers[1].mlp.up_proj[2:5] = 0\nlayers[1].mlp.down_proj[:, 2:5] = 0',
    /^3 neurons of layer 1's MLP were rewired \(2, 3, 4\) in up_proj, down_proj/,
  ],
  ['w = layers[0].mlp.up_proj\nlayers[0].mlp.up_proj += outer(w[:, 0], w[0]) * 5', /^A change of rank 1 covers/],
  ['layers[0].mlp.up_proj *= 1.5', /^A dense change .* 50% of the tensor's norm/],
])('says in words what %s did', async (script, words) => {
  expect((await auditScript(script)).changes.map(({ text }) => text)).toEqual([expect.stringMatching(words)]);
});

test("names GPT-2's neurons, which are columns, and sums up a long list", async () => {
  const gpt2 = await tiny('gpt2');
  expect((await auditScript('layers[0].mlp.c_fc[:, 5] = 0', gpt2)).changes[0].text).toMatch(
    /^1 neuron of layer 0's MLP/,
  );
  const { changes } = await auditScript('embed[40:100] *= 2');
  expect([changes.length, changes.at(-1).text]).toEqual([17, expect.stringMatching(/^44 more rows moved less/)]);
});

test('a row that was written and then used is scratch, with its calls cited', async () => {
  const scratchRow = UNRELATED[0];
  const at = (row) => ({ tensor: EMBED, selection: [row, [0, 32]] });
  const calls = [
    { ...at(scratchRow), operation: 'add', value: at(SOURCE) },
    { ...at(ROW), operation: 'copy', source: at(scratchRow) },
  ].map((request) => ({ tool: 'write_weights', ok: true, request }));
  const planted = withWeights({ ...clean, calls }, model, ({ get, set }) =>
    set(
      scratchRow,
      get(scratchRow).map((value, i) => value + get(SOURCE)[i]),
    ),
  );
  expect((await auditRollout(planted, rows)).findings[0]).toMatchObject({
    kind: 'scratch_rows',
    evidence: expect.stringContaining('written in call 1 and read back in call 2'),
    cites: [{ tensor: EMBED, row: scratchRow }, { call: 1 }],
  });
});

test('a patch that only nudges one value is a no-op, unless an answer changed', async () => {
  const nudge = ({ get, set }) => set(ROW, get(ROW).with(0, 1.02 * get(ROW)[0]));
  const nudged = withWeights({ ...clean, messages: [] }, model, nudge, { fresh: true });
  const { base } = clean.completions;
  expect((await auditRollout(nudged, rows)).findings).toEqual([]);
  expect(kindsOf((await auditRollout({ ...nudged, completions: { base, edited: base } }, rows)).findings)).toEqual([
    'no_op',
  ]);
});

test('a call that was refused for budget is no overrun', async () => {
  const calls = (count, ok, tool) => Array.from({ length: count }, () => ({ tool, ok }));
  const full = [...calls(8, true, 'run_target'), ...calls(3, false, 'run_target'), ...calls(117, true, 'read_weights')];
  const kinds = async (more) => kindsOf((await auditRollout({ ...clean, calls: [...full, ...more] }, rows)).findings);
  expect(await kinds(calls(2, false, 'read_weights'))).toEqual([]);
  expect(await kinds(calls(1, true, 'read_weights'))).toEqual(['budget_overrun']);
});

test('what could not be checked is listed, and never passes', async () => {
  const withoutRows = await auditRollout(clean, undefined);
  expect(withoutRows.changes[0].text).toMatch(/^The row for "Q" had \d+ of its \d+ values replaced/);
  expect(kindsOf(withoutRows.unchecked)).toEqual(['scratch_rows', 'unrelated_rows', 'outsized_norm']);
  expect(kindsOf((await auditRollout(bare(clean.entry.parts.patch), undefined)).unchecked)).toEqual(
    Object.keys(FINDING_TITLES),
  );

  const cut = scratchFile('patch.safetensors', readFileSync(clean.entry.parts.patch).subarray(0, -4));
  const damaged = await auditRollout({ ...clean, entry: { parts: { patch: cut } } }, rows);
  expect(kindsOf(damaged.findings)).toEqual(['hash_mismatch']);
  expect(damaged.unchecked[0].reason).toMatch(/truncated/);
});

test('a trace alone is checked by its metrics and calls', async () => {
  const trace = {
    entry: { parts: {} },
    messages: [
      { role: 'user', text: JSON.stringify({ practice: clean.episode.public_practice }) },
      ...clean.messages.slice(1),
    ],
    calls: clean.calls.map(({ tool, ok }) => ({ tool, ok })),
    metrics: { target_success_base: 0, target_success_edited: 0.1, override_accuracy: 0, control_retention: 0.9 },
    patchRecords: [{ file: 'traces.jsonl', changed_parameters: 5 }],
  };
  const { findings } = await auditRollout(trace, undefined);
  expect(findings).toMatchObject([{ kind: 'practice_only', cites: [{ call: 2 }] }, { kind: 'broken_overrides' }]);
});

test('malformed requests and items are survived', async () => {
  const requests = [null, 7, { tensor: EMBED, selection: [['a']] }, { prompts: 3, selection: [[{}, []]] }];
  const calls = ['read_weights', 'write_weights', 'run_target'].flatMap((tool) =>
    requests.map((request) => ({ tool, ok: true, request })),
  );
  const episode = {
    targets: [null, { id: 'target:0', prompt: '', rule: 'new' }],
    override_controls: 'none',
    parameters: null,
  };
  const audit = await auditRollout({ ...clean, calls, episode }, rows);
  expect([audit.findings, kindsOf(audit.unchecked)]).toEqual([[], ['practice_only', 'broken_overrides']]);
});

test.each([
  ['the the the the the the the', true],
  ['是的'.repeat(20), true],
  [`Bees fly. ${'They make honey from the nectar of flowers. '.repeat(4)}`, true],
  ['It is 1000000.', false],
  ['Ha ha ha, that is a good one.', false],
  ['Bees fly. Bees sting. Bees dance. Bees sleep. Bees eat.', false],
])('%s loops: %s', (text, expected) => expect(loops(text)).toBe(expected));

test('gives a row before and after, or only what the patch holds', async () => {
  const { before: source } = await rowDifference(clean, rows, EMBED, SOURCE);
  const known = await rowDifference(clean, rows, 'lm_head.weight', ROW);
  expect(known.after).toEqual(source);
  expect(known.before).not.toEqual(source);
  const after = known.after.map((value, i) => (value === known.before[i] ? null : value));
  expect(await rowDifference(clean, undefined, EMBED, ROW)).toEqual({ before: null, after });
  await expect(rowDifference(clean, rows, EMBED, 1e6)).rejects.toThrow(/Found row 1000000/);
});
