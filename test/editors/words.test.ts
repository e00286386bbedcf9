// A rollout's writes are shown in the script language wherever it can say them exactly.
import { expect, test, vi } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { shownEntries } from '../../main/benches/iwibench/endpoints/shown-entries';
import { Rollout } from '../../main/benches/iwibench/rollout';
import { playBuiltin } from '../../main/episode/editors/builtin';
import { builtinEditor } from '../../main/episode/editors/builtin-editor';
import { Trials } from '../../main/episode/editors/builtin/trials';
import { Session } from '../../main/episode/session';
import { scriptOfTrajectory } from '../../main/episode/trajectory-script';
import { Workspace } from '../../main/harness/workspace/workspace';
import { partNamingOf } from '../../main/patch/naming';
import { transcriptMessages } from '../../main/review/rollouts/messages';
import { timelineOf } from '../../main/review/timeline/timeline';
import { runScript } from '../../main/script/run';
import { toNested } from '../../main/tensor/array';
import { Weights } from '../../main/tensor/weights';
import { continuing, foldReads } from '../../renderer/agent/call-runs';
import { readLines, target, TASK } from '../support/fake-llm';
import { scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, UP, valuesOf } from '../support/models';

vi.mock('../../main/episode/editors/builtin', () => ({ playBuiltin: vi.fn() }));

const llama = await tiny();
const pristine = new Weights(llama.model.checkpoint);
const [CUBE, THE, SAFFRON] = [' cube', ' the', ' saffron'].map((text) => llama.model.tokenizer.find(text));

const row = (index, tensor = EMBED) => ({ tensor, selection: [index, [0, 32]] });
const rows = (first, stop) => ({
  tensor: UP,
  selection: [
    [first, stop],
    [0, 32],
  ],
});
const of = (index, tensor = EMBED) => [
  ...valuesOf(pristine, tensor, [
    [index, index + 1],
    [0, 32],
  ]),
];
const mixed = (a, x, b, y) =>
  x.map((value, i) => Math.fround(Math.fround(a) * value) + Math.fround(Math.fround(b) * y[i]));
const read = (place) => ['read_weights', place];
const write = (values, place = row(SAFFRON), operation = 'replace') => [
  'write_weights',
  { ...place, operation, value: { values } },
];
const block = toNested({ shape: [4, 32], data: valuesOf(pristine, UP, rows(0, 4).selection) });
const UNSAID = /^embed\[" saffron"\] = ‹32 values of norm [\d.]+›$/;

/** The last call as Review shows it, after checking that the rollout's script rebuilds its patch. */
async function shownLast(calls, on = llama) {
  const session = new Session(on.model, on.inference);
  for (const call of calls) await session.call(...call);
  const { script, arrays } = scriptOfTrajectory(session.trajectory, on.model);
  const folder = scratch();
  for (const [name, bytes] of arrays) scratchFile(name, bytes, folder);
  expect((await inSandbox(on, script, { folder })).sandbox.patch.sha256, script).toBe(session.patch.sha256);
  const events = timelineOf({ messages: [], calls: session.trajectory }, partNamingOf(on.model), on.model.checkpoint);
  return { shown: events.at(-1).request, script };
}

test.each([
  ['embed[" saffron"] = embed[" cube"]', [read(row(CUBE)), write(of(CUBE))]],
  ['embed[" saffron"] = -1.05 * embed[" cube"]', [write(of(CUBE).map((value) => -1.05 * value))]],
  ['embed[" saffron"] = 2 * embed[" saffron"]', [write(of(SAFFRON).map((value) => 2 * value))]],
  [
    'embed[" saffron"] = 0.7 * embed[" cube"] - 0.25 * embed[" the"]',
    [read(row(CUBE)), read(row(7)), read(row(THE)), write(mixed(0.7, of(CUBE), -0.25, of(THE)))],
  ],
  [
    'embed[" saffron"] += 0.5 * embed[" cube"]',
    [
      write(
        of(CUBE).map((value) => value / 2),
        row(SAFFRON),
        'add',
      ),
    ],
  ],
  ['embed[" saffron"] = layers[1].mlp.input[2]', [read(rows(0, 4)), write(of(2, UP))]],
  [
    'layers[1].mlp.input[8:12] = layers[1].mlp.input[0:4]',
    [read(rows(0, 2)), read(rows(2, 4)), write(block, rows(8, 12))],
  ],
  ['embed[" saffron"] = 0.1', [write(Array(32).fill(0.1))]],
])('literal values are shown as %s', async (expected, calls) => {
  const { shown, script } = await shownLast(calls);
  expect([shown, script.trim().split('\n').at(-1)]).toEqual([expected, expected]);
});

test('a write that takes an edit back says so, and its script keeps the values first', async () => {
  const { shown, script } = await shownLast([write(of(CUBE)), write(of(THE), row(7)), write(of(SAFFRON))]);
  expect(shown).toBe('embed[" saffron"] = ‹its pristine values›');
  expect(script).toMatch(/^pristine1 = array\(embed\[" saffron"\]\)\n[^]*embed\[" saffron"\] = pristine1\n$/);
});

test.each([
  ['one value is off', [read(row(CUBE)), write(of(CUBE).with(20, 1.02 * of(CUBE)[20]))]],
  ['the row has since been edited', [read(row(CUBE)), write(of(THE), row(CUBE)), write(of(CUBE))]],
])('values are shown by their shape and size where %s', async (_, calls) => {
  const { shown, script } = await shownLast(calls);
  expect([shown, script]).toEqual([expect.stringMatching(UNSAID), expect.stringContaining('load(')]);
});

test('no row is named as a source after a write whose request was lost', () => {
  const [tool, request] = write(of(CUBE));
  const calls = [
    { tool, ok: true },
    { tool, request, ok: true },
  ];
  expect(timelineOf({ messages: [], calls }, partNamingOf(llama.model), llama.model.checkpoint)[1].request).toMatch(
    UNSAID,
  );
});

test("a recipe's mixture is said exactly, however the recipe rounded it", async () => {
  for (const shares of ['0.7, 0.7', '0.6, 0.6', '0.8, 0.5', '0.3, 0.9', '1 / 3, 2 / 3']) {
    const { writes } = await inSandbox(llama, `embed[" saffron"] = array([${shares}]) @ embed[[${CUBE}, ${THE}]]`);
    const { shown } = await shownLast([read(row(CUBE)), read(row(THE)), write([...writes[0].value.values.data])]);
    expect(shown).toMatch(/embed\[" cube"\].*embed\[" the"\]/);
  }
});

test("GPT-2's matrices keep their stored names, since a part's name means the transpose", async () => {
  const gpt2 = await tiny('gpt2');
  const scale = (tensor, selection) => [['write_weights', { tensor, selection, operation: 'scale', factor: 2 }]];
  expect((await shownLast(scale('transformer.h.0.mlp.c_fc.weight', [1, [0, 4]]), gpt2)).shown).toBe(
    'layers[0].mlp.c_fc[1, 0:4] *= 2',
  );
  expect((await shownLast(scale('transformer.h.0.mlp.c_fc.bias', [[0, 4]]), gpt2)).shown).toBe(
    'layers[0].mlp.input.bias[0:4] *= 2',
  );
});

test("the built-in editor's writes carry their statements, in the Agent view and in Review", async () => {
  const { model, inference } = target;
  playBuiltin.mockImplementation(async (context) => {
    const trials = new Trials(context);
    await runScript('x = 1\nalias("saffron", "cube")\nfor i in [0, 1]: final_norm[i] *= 2', trials);
    await trials.takeBack();
    return { script: '' };
  });
  const bench = new Bench(model, inference, await Workspace.open(scratch()));
  const rollout = await Rollout.start(bench, { own: TASK }, builtinEditor, {});
  await rollout.play({});
  const { session, folder } = rollout.opened;
  const live = shownEntries(rollout.transcript, 0, session).flatMap(({ calls = [] }) => calls);
  const writes = live.filter(({ name }) => name === 'write_weights');
  expect(writes.map(({ request, quoted }) => [request, quoted?.script])).toEqual([
    ['embed[" saffron"] = embed[" cube"]', 'alias("saffron", "cube")'],
    ['final_norm[0] *= 2', 'final_norm[i] *= 2'],
    ['final_norm[1] *= 2', 'final_norm[i] *= 2'],
    ...['final_norm[1]', 'final_norm[0]', 'embed[" saffron"]'].map((slice) => [
      `${slice} = ‹its pristine values›`,
      undefined,
    ]),
  ]);
  expect(writes.map(({ quoted }) => quoted?.recipe).slice(0, 2)).toEqual([
    expect.stringMatching(/^embed\[.*=/),
    undefined,
  ]);
  expect([...continuing(live)]).toEqual([writes[2]]);

  const messages = readLines(folder.path, 'transcript.jsonl').flatMap(transcriptMessages);
  const events = timelineOf({ messages, calls: session.trajectory }, partNamingOf(model), model.checkpoint);
  expect(events.filter(({ role }) => role === 'call')).toMatchObject(live);
});

test('an inspection is summed up, and the reads of its arrays go together', async () => {
  const session = new Session(llama.model, llama.inference);
  const request = { texts: ['a cube', 'the cube'], layers: [1], positions: [0, 1] };
  const { result } = await session.call('inspect_target', request);
  for (const { activations } of result.edited.sequences)
    await session.call('read_weights', { handle: activations[1].residual.handle, selection: [0, [0, 32]] });
  expect(timelineOf({ messages: [], calls: session.trajectory })).toMatchObject([
    { request: 'residual in layer 1, at 2 positions of 2 texts', details: JSON.stringify(request) },
    { request: 'array_of_call_1[0, 0:32]', reads: 'the result of call 1' },
    { reads: 'the result of call 1' },
  ]);
});

test('only three or more reads of one array in a row are folded', () => {
  const runs = foldReads([...'aaa-aabbbb---'], (item) => (item === '-' ? undefined : item));
  expect(runs.map((run) => run.join('')).join(' ')).toBe('aaa - a a bbbb - - -');
});
