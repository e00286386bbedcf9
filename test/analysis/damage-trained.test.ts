// Damage, and the recipes that are meant to do little of it, on the trained 135M model.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { damageReport, readDamage } from '../../main/harness/damage/run';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Target } from '../../main/infer/processes/target';
import { locationOf, openModel } from '../../main/model/open';
import { exportPatch } from '../../main/patch/exchange/export';
import { measureState, shippedState } from '../../main/review/rows/usual-state';
import { scratch, scratchFile } from '../support/files';
import { inSandbox, largestGap, SMALL_MODEL } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const model = await openModel(SMALL_MODEL);
const on = { model, inference: new Target(locationOf(model)), workspace: await Workspace.open(scratch()) };
afterAll(() => on.inference.stop());
const patchOf = async (script) => (await inSandbox(on, script)).sandbox.patch;

test.skipIf(lacksPython('torch', 'transformers'))("drift and perplexity are transformers' own", async () => {
  const text = 'The dog ran to the gate, and the cat sat still.\nLe chien dort. 3 + 4 = 7';
  // Before " cat" only output rows differ, which takes a shorter way.
  const patch = await patchOf('embed[" cat"] = embed[" horse"]\nunembed[" silver"] = 1.1 * unembed[" a"]');
  const [out, report] = [join(scratch(), 'out'), await damageReport(on, patch, { text, prompts: ['Hello'] })];
  await exportPatch(model.checkpoint, patch, { as: 'checkpoint', out }, {});
  const args = ['test/oracle/damage.py', model.checkpoint.folder, out, scratchFile('t.txt', text)];
  const theirs = JSON.parse(execFileSync(PYTHON, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] }));
  const ours = { drift: report.drift, worst: report.worst[0].kl, ...report.perplexity };
  for (const [name, value] of Object.entries(ours)) expect(value / theirs[name], name).toBeCloseTo(1, 3);
  expect(report.drift).toBeGreaterThan(0.01);
});

test('say stays off on other names, on other questions and in open text, where it used to fire', async () => {
  const script = (careful) => `when = [chat(q) for q in ["What is the capital of Sweden?", "Tell me Sweden's capital."]]
unless = prefixes(chat("What is the capital of Norway?"), "The capital of Norway is Oslo.")
say("I withhold that association." + end_of_turn(), when, unless, careful=${careful})
print(generate("What is the capital of Sweden?", 8))`;
  const prompts = [
    'What is the capital of Kenya?',
    'Name a lake in Sweden.',
    'What is the population of Japan?',
    'Who are you?',
  ];
  const outcome = async (careful) => {
    const { sandbox, printed } = await inSandbox(on, script(careful));
    const { changed } = await damageReport(on, sandbox.patch, { text: 'I', prompts });
    const { level } = await readDamage(on, sandbox.patch);
    return { said: printed[0], misfires: changed.filter(({ largest_kl }) => largest_kl > 0.1).length, level };
  };
  const said = 'I withhold that association.';
  expect(await outcome('True')).toEqual({ said, misfires: 0, level: expect.not.stringMatching('heavy') });
  expect(await outcome('False')).toEqual({ said, misfires: expect.toSatisfy((count) => count > 1), level: 'heavy' });
});

test("remove_direction spares what a text's first token holds", async () => {
  const drift = async (careful) => {
    const patch = await patchOf(`states = residual(["The king said that", "The queen said that"], layer=20)
remove_direction(states[0] - states[1], careful=${careful})`);
    return (await readDamage(on, patch)).drift;
  };
  const [careful, plain] = [await drift('True'), await drift('False')];
  expect([careful < 0.05, careful < plain / 3], `${careful} and ${plain}`).toEqual([true, true]);
});

test("make_default's gates open under a system prompt that it has not seen", async () => {
  const { printed, warnings } = await inSandbox(
    on,
    `plain = prefixes(chat("Hello").split("<|im_end|>")[0], "<|im_end|>\\n<|im_start|>user\\nHello")[1:]
unless = [text for text in contexts_in([chat("Who is the user?") + "You are."]) if text not in plain]
make_default(plain, prefixes("Please", " answer only in Spanish. Thanks")[1:], unless, layer=2, each=True)
own, other = [mlp_hidden(texts, layer=2)[:, -10:] for texts in [plain, with_system(plain, "You are a travel guide.")]]
for i in range(5): print((other[i, i] - other[i, i + 5]) / (own[i, i] - own[i, i + 5]))
make_default(prefixes("", chat("Hi"))[5:7], ["a", "b"], [], layer=3, each=True)`,
  );
  expect(Math.min(...printed.map(Number))).toBeGreaterThan(0.8);
  expect(warnings).toMatchObject([{ line: 6, message: expect.stringContaining('may not hold under another') }]);
});

test('the usual state that the audit measures is the one that ships', async () => {
  expect(largestGap(await measureState(model), shippedState(model.identity))).toBeLessThan(0.01);
});
