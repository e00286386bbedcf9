import { expect, test } from 'vitest';
import { Effects } from '../../main/script/effects';
import { applyEdit, outlineOf, setFactor, STRENGTHS } from '../../main/script/outline';
import { infoOf } from '../../main/harness/host/summaries';
import { inSandbox, tiny } from '../support/models';

const llama = await tiny();
const hashOf = async (script) => (await inSandbox(llama, script)).sandbox.patch.sha256;

test.each([
  'embed[5] *= 2',
  'embed[5] *= 2  # twice\n',
  'embed[5] += (\n    embed[6] -\n    embed[7]\n)\n',
  'for t in [5, 6]:\n    embed[t] *= 2\n',
  'for t in [5, 6]: embed[t] *= 2\n',
  'def edit(t):\n    embed[t,\n        0] = 9\nedit(5)\n',
  'x = 1; embed[5] *= 2',
])('muting %j leaves no edit, and unmuting gives the same text back', async (script) => {
  const muted = applyEdit(script, outlineOf(script).entries.at(-1).toggle);
  expect(await hashOf(muted)).toBe(await hashOf(''));
  expect(await hashOf(script)).not.toBe(await hashOf(''));
  const entry = outlineOf(muted).entries.at(-1);
  expect([entry.kind, applyEdit(muted, entry.toggle)]).toEqual(['muted', script]);
});

test('a statement that shares its line with a later one has no switch, and a string is never taken for a muted statement', () => {
  expect(outlineOf('embed[1] = 0; embed[2] = 0').entries.map(({ toggle }) => toggle !== undefined)).toEqual([
    false,
    true,
  ]);
  expect(outlineOf('text = """\n# muted: embed[1] = 0\n"""').entries).toEqual([]);
});

test.each([
  ['embed[5] *= 0.2', 0.2, 'embed[5] *= -0.5'],
  ['embed[5] += -2 * embed[6]', -2, 'embed[5] += -0.5 * embed[6]'],
  ['embed[5] -= unit(embed[6]) * 3 / 7', 3, 'embed[5] -= unit(embed[6]) * -0.5 / 7'],
  ['embed[5] = 0', 0, 'embed[5] *= -0.5'],
  ['embed[5] = embed[6]', 1, 'embed[5] += -0.5 * (embed[6] - embed[5])'],
  ['embed[5] = (embed[6] + embed[7])', 1, 'embed[5] += -0.5 * ((embed[6] + embed[7]) - embed[5])'],
  ['embed[5] += embed[6] - 2 * embed[7]', 1, 'embed[5] += -0.5 * (embed[6] - 2 * embed[7])'],
  ['embed[5, :2] = [1, 2]', 1, 'embed[5, :2] += -0.5 * (array([1, 2]) - embed[5, :2])'],
  ['alpha = 0.1\nembed[5] += alpha * embed[6]', 0.1, 'alpha = -0.5\nembed[5] += alpha * embed[6]'],
])('the factor of %j is %d, and setting it to that changes no weight', async (script, value, moved) => {
  const { factor } = outlineOf(script).entries[0];
  expect([factor.value, applyEdit(script, setFactor(factor, -0.5))]).toEqual([value, moved]);
  expect(await hashOf(applyEdit(script, setFactor(factor, value)))).toBe(await hashOf(script));
  expect(outlineOf(moved).entries[0].factor.value).toBe(-0.5);
});

test('steps are the top-level statements, and those above a half-typed line keep their controls', () => {
  const script = 'a = 1\n\nfor t in [1, 2]:\n    embed[t] *= a\n# done\nembed[3] = 0\n';
  expect(outlineOf(script).steps.map(({ line }) => line)).toEqual([1, 3, 6]);
  const broken = outlineOf(`${script}embed[" cu`);
  expect([broken.error.line, broken.entries.map(({ line }) => line)]).toEqual([7, [1, 4, 6]]);
});

async function effectsOf(script, model = llama) {
  const effects = new Effects(model.model);
  const { sandbox } = await inSandbox(model, script, { effects });
  return { effects: effects.list(), changes: sandbox.patch.changes };
}

test("a statement's effect is the net of all the times that it ran", async () => {
  const { effects, changes } = await effectsOf(
    'for i in range(3):\n    layers[0].mlp.up_proj[2:4] *= 2\nfinal_norm[0] = 5',
  );
  expect(effects.map(({ line, changed, l2 }) => [line, changed, l2])).toEqual([
    [2, 64, expect.closeTo(changes[0].l2, 5)],
    [3, 1, expect.closeTo(changes[1].l2, 5)],
  ]);
});

test.each([
  ['llama', 'layers[0].mlp.up_proj *= 1.001', ['rounding']],
  ['llama', 'layers[0].mlp.up_proj *= 1.1', []],
  ['llama', 'layers[0].mlp.up_proj *= 1', ['no-op']],
  ['llama', 'embed[5] = embed[6]', ['tied']],
  ['llama', 'embed[5] = 3 * embed[5]', ['norm', 'tied']],
  ['llama', 'embed[5] *= -1', ['tied']],
  ['llama', 'layers[0].self_attn.q_proj *= 2', []],
  ['qwen3', 'layers[0].heads[1].q_proj *= 2', ['norm']],
  ['qwen3', 'layers[0].self_attn.q_proj[0] *= 2', []],
])('on tiny %s, %j is cautioned as %j', async (name, script, kinds) => {
  expect((await effectsOf(script, await tiny(name))).effects[0].cautions.map(({ kind }) => kind)).toEqual(kinds);
});

test('the caution is true: scaling a head of Qwen3 leaves its logits alone', async () => {
  const script =
    'before = logits("a cube of")\nlayers[0].heads[1].q_proj *= 4\nprint(max(abs(logits("a cube of") - before)) < 1e-3)';
  expect([(await inSandbox(await tiny('qwen3'), script)).printed, (await inSandbox(llama, script)).printed]).toEqual([
    ['True'],
    ['False'],
  ]);
});

test('a space that only looks like one is named', () => {
  expect(outlineOf('embed[5]\u00a0= 0').error).toMatchObject({ column: 9, message: expect.stringContaining('U+00A0') });
});

test.each([
  ['steer("a", ["b"], ["c"])', 10, 'steer("a", ["b"], ["c"], by=2)'],
  ['steer("a", ["b"], ["c"], 7)', 7, 'steer("a", ["b"], ["c"], 2)'],
  ['redirect("a", boost=1.5)', 1.5, 'redirect("a", boost=2)'],
])('the recipe in %j has a factor', (script, value, changed) => {
  const { factor } = outlineOf(script).entries[0];
  expect([factor.value, applyEdit(script, setFactor(factor, 2))]).toEqual([value, changed]);
});

test.each([...STRENGTHS])("a slider starts at the default in %s's signature", (name, [parameter, value, place]) => {
  const { signature } = infoOf(llama.model).functions.find((one) => one.name === name);
  const parameters = /\((.*)\)/s.exec(signature)[1].split(', ');
  expect(place === undefined ? parameters : [parameters[place]]).toContain(`${parameter}=${value}`);
});
