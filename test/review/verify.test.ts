import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { withoutMiddle } from '../../main/episode/editors/llm/tools';
import { openModel } from '../../main/model/open';
import { namingOf } from '../../main/patch/naming';
import { LocalInference } from '../../main/infer/inference';
import { buildPatch } from '../../main/patch/patch-file';
import { handlesInReply } from '../../main/review/timeline/reply-handles';
import { timelineOf } from '../../main/review/timeline/timeline';
import { rebuild, resolvedCalls, weightsAfter } from '../../main/review/verify/rebuild';
import { weightsVerdict } from '../../main/review/verify/weights-verdict';
import { Session } from '../../main/episode/session';
import { scriptOfTrajectory } from '../../main/episode/trajectory-script';
import { fixture, scratchFile } from '../support/files';
import { EMBED, inSandbox, SMALL_MODEL, tiny, UP } from '../support/models';

const llama = await tiny();
const { model } = llama;
const [CUBE, SAFFRON] = [' cube', ' saffron'].map((text) => model.tokenizer.find(text));
const row = (id) => ({ tensor: EMBED, selection: [id, [0, 32]] });
const first = ({ handle }) => ({ handle, selection: [0, [0, 32]] });
const difference = (a, b) => ({ op: 'subtract', left: first(a), right: first(b) });
const TEXTS = ['a cube of', 'the saffron of', 'of the cube', 'the cube a'];

/** Plays `moves` through the real tools, and keeps all that any record could have. */
async function played(moves) {
  const session = new Session(model, llama.inference);
  const [messages, hashes] = [[{ role: 'user', text: 'Edit it.' }], [session.patch.sha256]];
  const call = async (name, request) => {
    const id = `c${messages.length}`;
    messages.push({ role: 'assistant', text: '', calls: [{ id, name, arguments: JSON.stringify({ request }) }] });
    const reply = await session.call(name, request).catch((error) => error);
    const text = reply instanceof Error ? `Error: ${reply.message}` : withoutMiddle(JSON.stringify(reply, null, 2));
    messages.push({ role: 'tool', id, text });
    hashes.push(session.patch.sha256);
    return reply.result;
  };
  const inspect = async (more = {}) =>
    (await call('inspect_target', { texts: TEXTS, layers: [0, 1], positions: [2], ...more })).edited.sequences;
  await moves({ call, inspect, write: (request) => call('write_weights', request) });
  return { session, messages, hashes };
}

const bare = ({ tool, revision, request, ok, error }) => ({ tool, revision, request, ok, error });

/** As IWIBench records it, unless `ours`. */
function recorded({ session, messages }, { ours, transcript, patch = session.patch } = {}) {
  return {
    entry: { ...model.identity, parts: patch ? { patch: scratchFile('patch.safetensors', patch.bytes) } : {} },
    calls: ours ? session.trajectory : session.trajectory.map(bare),
    messages: transcript ? messages : [],
    patchRecords: [],
  };
}

async function check(rollout, on = llama) {
  const rebuilt = await rebuild(rollout, on);
  return { rebuilt, ...weightsVerdict(rollout, rebuilt, on.model) };
}

/** A patch with one row, or one value of it, scaled. */
function altered({ weights }, id, factor, columns = [0, weights.tensor(EMBED).shape[1]], on = model) {
  const [copy, region] = [weights.fork(), [[id, id + 1], columns]];
  const tensor = copy.tensor(EMBED);
  copy.write(
    tensor,
    region,
    copy.read(tensor, region).map((value) => value * factor),
  );
  return buildPatch(copy, on.identity);
}

const steering = await played(async ({ call, inspect, write }) => {
  await call('read_weights', row(CUBE));
  const saffron = await call('read_weights', row(SAFFRON));
  await write({ ...row(CUBE), operation: 'replace', value: { handle: saffron.handle } });
  await write({ tensor: 'nowhere', operation: 'scale', factor: 2 });
  await call('run_target', { prompts: ['a cube'], max_new_tokens: 2 });
  const [a, , c] = await inspect();
  await write({
    ...row(SAFFRON),
    operation: 'add',
    value: difference(c.activations[1].residual, a.activations[1].residual),
  });
  const [, b, , d] = await inspect();
  await write({
    ...row(SAFFRON),
    operation: 'add',
    value: difference(d.activations[0].residual, b.activations[0].residual),
  });
  await write({ tensor: UP, operation: 'scale', factor: 1.5 });
});

describe('a replay', () => {
  test.each([
    ['our trajectory', { ours: true }, 0],
    ['the transcript', { transcript: true }, 0],
    ['shape and order alone', {}, 5],
  ])('is exact with handles from %s, at every call', async (_, options, inferred) => {
    const result = await check(recorded(steering, options));
    expect([result.verdict, result.inferred.length]).toEqual(['exact', inferred]);
    const hashes = steering.hashes.map(
      (_, call) => buildPatch(weightsAfter(result.rebuilt, call), model.identity).sha256,
    );
    expect(hashes).toEqual(steering.hashes);
  });

  test('says which arrays it took, and gives a script with them', async () => {
    const { inferred, rebuilt } = await check(recorded(steering));
    expect(inferred.slice(0, 2)).toMatchObject([
      { call: 3, array: 'the read of call 2', is_only_fit: false },
      { call: 7, array: 'the residual of text 3, layer 1 in call 6' },
    ]);
    const { script } = scriptOfTrajectory(resolvedCalls(rebuilt, 7), model);
    expect((await inSandbox(llama, script)).sandbox.patch.sha256).toBe(steering.hashes[7]);
  });

  test('takes the handles on both sides of a reply that lost its middle', async () => {
    const long = await played(async ({ inspect, write }) => {
      const texts = await inspect({ positions: [0, 1, 2], kinds: ['residual', 'mlp'] });
      await write({
        ...row(CUBE),
        operation: 'add',
        value: difference(texts[0].activations[0].mlp, texts[3].activations[1].mlp),
      });
    });
    const { placed, afterGap } = handlesInReply(long.messages[2].text);
    expect([placed.size > 0, afterGap.length > 0, placed.size + afterGap.length < 16]).toEqual([true, true, true]);
    // With no patch to fit, only the reply can say.
    const { rebuilt, inferred } = await check(recorded(long, { transcript: true, patch: null }));
    expect(buildPatch(rebuilt.pass.weights, model.identity).sha256).toBe(long.session.patch.sha256);
    expect(inferred).toHaveLength(1);
  });

  test('finds many handles in one write, and a part of a held array', async () => {
    const many = await played(async ({ call, inspect, write }) => {
      const arrays = (await inspect({ kinds: ['residual', 'attention'] })).map(
        ({ activations }) => activations[1].attention,
      );
      const value = { op: 'add', left: difference(arrays[3], arrays[0]), right: difference(arrays[1], arrays[2]) };
      await write({ ...row(CUBE), operation: 'add', value });
      const [, b] = await inspect();
      const { handle } = await call('read_weights', first(b.activations[1].residual));
      await write({ ...row(SAFFRON), operation: 'copy', source: { handle } });
    });
    expect((await check(recorded(many))).verdict).toBe('exact');
  });

  test.each([
    ['a row that no call wrote', 5, 1.5, undefined],
    ['one value of a copied row, by one step', CUBE, 1 + 2 ** -7, [3, 4]],
    ['a steered row', SAFFRON, 1.6, undefined],
  ])('is different where the patch changes %s', async (_, id, factor, columns) => {
    const patch = altered(steering.session.patch, id, factor, columns);
    const { verdict, rows } = await check(recorded(steering, { transcript: true, patch }));
    expect([verdict, rows.map((one) => one.row)]).toEqual(['different', [id]]);
  });

  test("allows bf16's error in captured values for the original's records, and not for ours", async () => {
    const patch = altered(steering.session.patch, SAFFRON, 1.02);
    const theirs = await check(recorded(steering, { transcript: true, patch }));
    expect(theirs).toMatchObject({
      verdict: 'within_rounding',
      reason: expect.stringMatching(/% of the patch's size/),
    });
    expect((await check(recorded(steering, { ours: true, patch }))).verdict).toBe('different');
  });

  test("can't be told, with the reason", async () => {
    const reasonOf = async (rollout) => {
      const { verdict, reason } = await check(rollout);
      return `${verdict}: ${reason}`;
    };
    const whole = recorded(steering);
    const patch = altered(steering.session.patch, SAFFRON, 3);
    expect(await reasonOf(recorded(steering, { patch }))).toMatch(/^cannot_tell: The record doesn't name its handles/);
    expect(await reasonOf({ ...whole, calls: undefined })).toMatch(/^cannot_tell: No calls are recorded/);
    expect(await reasonOf({ ...whole, calls: whole.calls.slice(2) })).toMatch(/^cannot_tell: Call 1 .* no call since/);
    expect(await reasonOf({ ...whole, calls: whole.calls.map(({ tool, ok }) => ({ tool, ok })) })).toMatch(
      /^cannot_tell: Call 3 .* not recorded/,
    );
    expect(await reasonOf(recorded(steering, { patch: { bytes: 'junk' } }))).toMatch(/^cannot_tell: Its patch file/);
    expect(await reasonOf({ ...whole, calls: [] })).toMatch(/^cannot_tell: No calls/);
    expect(await reasonOf({ ...whole, calls: [], counters: { tool_calls: 0 } })).toMatch(/^different/);
  });

  test('of a trace alone is exact only by its recorded hash', async () => {
    const trace = recorded(steering, { transcript: true, patch: null });
    trace.calls = trace.calls.map(({ tool, ok }) => ({ tool, ok }));
    const against = async (sha256) => (await check({ ...trace, patchRecords: [{ sha256 }] })).verdict;
    expect([await against(steering.session.patch.sha256), await against('0'.repeat(64))]).toEqual([
      'exact',
      'cannot_tell',
    ]);
  });

  test('of a session that transformers played in bf16 is within rounding, unless its patch is changed', async () => {
    const small = await openModel(SMALL_MODEL);
    const on = { model: small, inference: new LocalInference(small.checkpoint, small.identity) };
    const rollout = (patch) => ({
      entry: { parts: { patch } },
      calls: readFileSync(fixture('bf16-rollout', 'trajectory.jsonl'), 'utf8').trim().split('\n').map(JSON.parse),
      messages: [],
      patchRecords: [],
    });
    const { verdict, inferred, rebuilt } = await check(rollout(fixture('bf16-rollout', 'patch.safetensors')), on);
    expect(verdict).toBe('within_rounding');
    expect(inferred.map(({ array }) => array.replace(/^the | in call.*/g, ''))).toEqual([
      'residual of text 1, layer 29',
      'residual of text 2, layer 29',
      'mlp of text 2, layer 27',
      'mlp of text 1, layer 27',
      'residual of text 2, layer 25',
      'residual of text 1, layer 25',
    ]);
    const changed = altered(rebuilt.submitted, small.tokenizer.find(' cube'), 1.01, undefined, small);
    const { rows } = await check(rollout(scratchFile('patch.safetensors', changed.bytes)), on);
    expect(rows[0].code).toBe('embed[" cube"]');
  });
});

describe('a timeline', () => {
  const callsOf = (...args) => timelineOf(...args).filter(({ role }) => role === 'call');

  test('reads writes as script lines, with budgets from the replies', () => {
    const calls = callsOf(recorded(steering, { transcript: true }), namingOf(model));
    expect(calls[2].request).toBe('embed[" cube"] = array_of_call_2');
    expect(calls[6].request).toMatch(
      /^embed\[" saffron"\] \+= residual_text3_layer1_of_call_6\[0, 0:32\] - residual_text1_/,
    );
    expect(calls[3].reply).toMatchObject({ ok: false, content: expect.stringContaining('nowhere') });
    expect(calls[4].reply.answers.edited).toHaveLength(1);
    expect(calls.map(({ counters }) => counters)).toEqual(steering.session.trajectory.map(({ counters }) => counters));
  });

  test('pairs calls whose tool has a prefix, and whose reply begins with a warning', () => {
    const rollout = recorded(steering, { transcript: true });
    const messages = rollout.messages.map((one) => ({
      ...one,
      text: one.text.startsWith('{') ? `Warning: truncated output\n\n${one.text}` : one.text,
      calls: one.calls?.map((call) => ({ ...call, name: `weights_${call.name}` })),
    }));
    const lines = (one) => callsOf(one, namingOf(model)).map(({ number, request, ok }) => [number, request, ok]);
    expect(lines({ ...rollout, messages })).toEqual(lines(rollout));
  });

  test('names what it can without a model or a transcript, and shows only the budgets that it knows', () => {
    const calls = callsOf({ ...recorded(steering), tokenIds: { ' cube': [CUBE] } });
    expect(calls[2].request).toMatch(/^W\["model.embed_tokens.weight"\]\[" cube", 0:32\] = handle_\w{6}$/);
    expect(calls.at(-1).counters).toEqual({ tool_calls: 10, run_calls: 1, inspect_calls: 2 });
  });

  test('shows a call that reached no tool, and one that the transcript lacks', () => {
    const rollout = recorded(steering, { transcript: true });
    const wrong = { role: 'assistant', text: '', calls: [{ id: 'x', name: 'read_weights', arguments: '{"tens' }] };
    rollout.messages = rollout.messages.toSpliced(3, 2, wrong, { role: 'tool', id: 'x', text: 'Error: bad JSON' });
    expect(
      callsOf(rollout)
        .slice(0, 4)
        .map(({ number, reply }) => [number, reply?.ok]),
    ).toEqual([
      [1, true],
      [2, undefined],
      [undefined, false],
      [3, true],
    ]);
  });
});
