// A script, a trajectory and a patch file are three views of one edit.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scriptOfPatch } from '../../main/script/from-patch';
import { ScriptInEpisode } from '../../main/episode/script-in-episode';
import { Session } from '../../main/episode/session';
import { parseTrajectory, scriptOfTrajectory } from '../../main/episode/trajectory-script';
import { scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, UP } from '../support/models';

const llama = await tiny();
const open = () => new Session(llama.model, llama.inference);

async function hashOf({ script, arrays }) {
  const folder = scratch();
  for (const [name, bytes] of arrays) scratchFile(name, bytes, folder);
  return (await inSandbox(llama, script, { folder })).sandbox.patch.sha256;
}

const recorded = async ({ trajectory }, change = (entry) => entry) =>
  scriptOfTrajectory(
    await parseTrajectory(trajectory.map((entry) => JSON.stringify(change(entry))).join('\n'), 'it'),
    llama.model,
  );
const withoutHandles = ({ handles: _, ...entry }) => entry;

const factor = fc.integer({ min: -300, max: 300 }).map((n) => n / 97);
const vector = (length) => fc.array(factor, { minLength: length, maxLength: length });
const row = fc.record({ tensor: fc.constantFrom(EMBED, UP), selection: fc.nat(47).map((index) => [index, [0, 32]]) });
const { rowLike } = fc.letrec((tie) => ({
  rowLike: fc.oneof(
    { maxDepth: 2 },
    row,
    fc.record({ values: vector(32) }),
    fc.record({ op: fc.constant('scale'), left: tie('rowLike'), factor }),
    fc.record({ op: fc.constantFrom('add', 'subtract'), left: tie('rowLike'), right: tie('rowLike') }),
  ),
}));
const outer = fc.record({ op: fc.constant('outer'), left: fc.record({ values: vector(48) }), right: rowLike });
const at = (place, fields) => fc.tuple(place, fc.record(fields)).map(([where, rest]) => ({ ...where, ...rest }));
const anywhere = fc.oneof(
  row,
  fc.constantFrom(
    { tensor: UP },
    { tensor: UP, selection: [[0, 48], 3] },
    {
      tensor: EMBED,
      selection: [
        [9, 99],
        [4, 6],
      ],
    },
    { tensor: EMBED, selection: [7, 7] },
    { tensor: 'model.norm.weight' },
  ),
);
const write = fc.oneof(
  at(anywhere, { operation: fc.constant('fill'), value: factor }),
  at(anywhere, { operation: fc.constant('scale'), factor }),
  at(row, { operation: fc.constantFrom('add', 'replace'), value: rowLike }),
  at(row, { operation: fc.constant('copy'), source: row }),
  at(fc.constant({ tensor: UP }), {
    operation: fc.constantFrom('add', 'replace'),
    value: fc.oneof(outer, fc.record({ op: fc.constant('scale'), left: outer, factor })),
  }),
  at(fc.constant({ tensor: UP }), {
    operation: fc.constant('low_rank_add'),
    factor,
    left: fc.constant({
      tensor: EMBED,
      selection: [
        [0, 48],
        [0, 2],
      ],
    }),
    right: fc.record({ values: fc.tuple(vector(32), vector(32)) }),
  }),
);

test('any writes, as a script from their trajectory or from their patch, give the same patch file', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(write, { maxLength: 5 }), async (writes) => {
      const session = open();
      for (const request of writes) await session.call('write_weights', request);
      const scripts = [await recorded(session), await scriptOfPatch(session.patch, llama.model)];
      for (const printed of scripts) expect(await hashOf(printed), printed.script).toBe(session.patch.sha256);
    }),
    { seed: 6, numRuns: 120 },
  );
});

test('a patch reads as the plain statements that made it', async () => {
  const script = 'embed[" cube"] = embed[" the"]\nlayers[1].mlp.down_proj[:, 5] = 0\nfinal_norm[3] = 2.5\n';
  expect((await scriptOfPatch((await inSandbox(llama, script)).sandbox.patch, llama.model)).script).toBe(script);
});

const ROW = { tensor: EMBED, selection: [5, [0, 32]] };

async function inspected(request) {
  const session = open();
  await session.call('run_target', { prompts: ['one\ntwo'], max_new_tokens: 1 });
  await session.call('read_weights', { tensor: 'nothing' }).catch(() => undefined);
  await session.call('read_weights', {
    tensor: EMBED,
    selection: [
      [0, 4],
      [0, 4],
    ],
  });
  const { result } = await session.call('inspect_target', { texts: ['a cube of the'], positions: [1, 2], ...request });
  const { handle } = result.edited.sequences[0].activations[2].residual;
  await session.call('write_weights', {
    ...ROW,
    operation: 'add',
    value: { op: 'scale', factor: 0.1, left: { handle, selection: [1, [0, 32]] } },
  });
  return session;
}

test('a handle becomes a capture: by its recorded name, or by being the only array that fits', async () => {
  const [several, one] = [
    await inspected({ layers: [0, 2], kinds: ['mlp', 'residual'] }),
    await inspected({ layers: [2], kinds: ['residual', 'statistics'], compare_base: true }),
  ];
  expect(await hashOf(await recorded(several))).toBe(several.patch.sha256);
  expect(await hashOf(await recorded(one, withoutHandles))).toBe(one.patch.sha256);
  expect((await recorded(one, withoutHandles)).script).toMatch(
    /^# run_target.*\n# read_weights was refused[^]*Only one array[^]*h1 = residual\("a cube of the", layer=2, position=\[1, 2\]\)/,
  );
});

test('where several arrays fit, the script offers them and stops, and does not guess', async () => {
  const session = await inspected({ layers: [0, 2] });
  const printed = await recorded(session, withoutHandles);
  expect(printed.script).toContain('Put one of h1, h2 in place of unknown_array');
  await expect(hashOf(printed)).rejects.toThrow('"unknown_array" is not defined');
  expect(await hashOf({ ...printed, script: printed.script.replace('unknown_array[', 'h2[') })).toBe(
    session.patch.sha256,
  );
});

const FIRST = 'h = residual("a cube", layer=1)\nembed[5] += 0.1 * unit(h)\n';
const MORE = `${FIRST}embed[6] = unit(embed[7]) + h\nprint(generate("hello", 3))\n`;

test("in an episode, a script's price is what running it charges, and running it again charges only what is new", async () => {
  const session = open();
  const script = new ScriptInEpisode(session);
  expect((await script.price(FIRST)).cost.tool_calls).toBe(2);
  expect(session.counters.tool_calls).toBe(0);
  for (const text of [FIRST, FIRST, MORE]) {
    const [before, { cost }] = [session.counters, await script.price(text)];
    await script.run(text, {});
    expect(Object.fromEntries(Object.keys(cost).map((key) => [key, session.counters[key] - before[key]]))).toEqual(
      cost,
    );
  }
  expect([session.counters.tool_calls, session.patch.sha256]).toEqual([
    5,
    (await inSandbox(llama, MORE)).sandbox.patch.sha256,
  ]);
});

test('changing or dropping a write that has been made is refused, and charges nothing', async () => {
  const session = open();
  const script = new ScriptInEpisode(session);
  await script.run(FIRST, {});
  for (const text of [FIRST.replace('0.1', '0.2'), '']) {
    expect((await script.price(text)).error.message).toMatch(/line 2 has been made/);
    await expect(script.run(text, {})).rejects.toThrow(/line 2 has been made/);
  }
  expect(session.counters.tool_calls).toBe(2);
});

test('pricing is free, so it reveals no weight and no activation', async () => {
  const leak = 'assert False, f"{embed[5, 0]} {residual(\'a cube\')[0]}"';
  const numbers = (message) => /"(\S+) (\S+)"/.exec(message).slice(1);
  const real = numbers(await inSandbox(llama, leak).catch((error) => error.message));
  const priced = numbers((await new ScriptInEpisode(open()).price(leak)).error.message);
  expect(priced.filter((value, i) => value === real[i])).toEqual([]);
});

test('a script that would overrun the budget is priced in full, and none of it is run', async () => {
  const session = open();
  const script = new ScriptInEpisode(session);
  const greedy = 'for i in range(300): embed[i] *= 2';
  expect(await script.price(greedy)).toMatchObject({ cost: { tool_calls: 300 }, overruns: true });
  await expect(script.run(greedy, {})).rejects.toThrow('needs 300 of the tool_calls budget, and 128 are left');
  expect(session.counters.tool_calls).toBe(0);
});

test('an overrun is marked on the line where the budget runs out, counting what earlier runs used', async () => {
  const script = new ScriptInEpisode(open());
  const lines = [
    'for i in range(100): embed[i] *= 2',
    'for i in range(28): embed[i] *= 3',
    'embed[0] *= 4',
    'embed[1] *= 5',
  ];
  expect((await script.price(lines.join('\n'))).error).toMatchObject({ line: 3 });
  await script.run(lines[0], {});
  expect((await script.price(lines.join('\n'))).error).toMatchObject({
    line: 3,
    message: expect.stringMatching(/needs 30 .* 28 are left/),
  });
});
