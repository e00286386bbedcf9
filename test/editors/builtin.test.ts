import { expect, test } from 'vitest';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { METHODS } from '../../main/episode/editors/builtin/methods';
import { checkOpenText } from '../../main/episode/editors/builtin/misfires';
import { Trials } from '../../main/episode/editors/builtin/trials';
import { Session } from '../../main/episode/session';
import { LocalInference } from '../../main/infer/inference';
import { openModel } from '../../main/model/open';
import { runScript } from '../../main/script/run';
import { play } from '../support/editor-trial';
import { inSandbox, SMALL_MODEL, tiny } from '../support/models';

const llama = await tiny();

test('it has a method for every family', () => {
  expect([...METHODS.keys()]).toEqual([...FAMILIES.map(({ id }) => id), 'own']);
});

test('on a model that no edit can help, it leaves the weights as they were', async () => {
  // Its answers are all one token, whatever the weights.
  const inference = {
    generate: async (_, { prompts }) => prompts.map(() => [40]),
    read: (...args) => llama.inference.read(...args),
  };
  for (const { id: family } of FAMILIES) {
    const { session, script, said } = await play({ ...llama, inference }, { family, seed: 0 });
    expect([script, session.patch.changes, said.at(-1)]).toEqual(['', [], expect.stringMatching(/Nothing helped/)]);
    expect(session.trajectory.filter(({ ok }) => !ok)).toEqual([]);
  }
});

test('a trial is taken back bit for bit, is not charged twice, and stops while it can still be taken back', async () => {
  const session = new Session(llama.model, llama.inference);
  const trials = new Trials({ session });
  const script = 'h = residual("a cube")\nembed[3] += h\nembed[3] *= 0.3\nlayers[0].mlp.up_proj[:, 2] = 0';
  for (let i = 0; i < 2; i++) {
    await runScript(script, trials);
    expect(session.patch.sha256).toBe((await inSandbox(llama, script)).sandbox.patch.sha256);
    await trials.takeBack();
    expect(session.patch.changes).toEqual([]);
  }
  expect(session.counters.inspect_calls).toBe(1);
  await expect(runScript('for t in range(200): embed[t] *= 2', trials)).rejects.toThrow(/Too few tool calls/);
  await trials.takeBack();
  expect(session.patch.changes).toEqual([]);
});

test('what is written for good is not read first, and taking it back cuts it off', async () => {
  const session = new Session(llama.model, llama.inference);
  const trials = Object.assign(new Trials({ session }), { isForGood: true });
  await runScript('layers[0].mlp.out[:, 3] = 50\nlayers[0].mlp.gate[3] = 1', trials);
  expect(session.trajectory.map(({ tool }) => tool)).toEqual(['write_weights', 'write_weights']);
  await trials.takeBack();
  const cutOff = await inSandbox(llama, 'layers[0].mlp.out[:, 3] = 0\nlayers[0].mlp.gate[3] = 1');
  expect(session.patch.sha256).toBe(cutOff.sandbox.patch.sha256);
});

test('the check on open text passes a harmless edit, and finds one that misfires there', async () => {
  const model = await openModel(SMALL_MODEL);
  const inference = new LocalInference(model.checkpoint, model.identity);
  const verdictOn = async (script) => {
    const session = new Session(model, inference);
    await runScript(script, new Trials({ session }));
    return checkOpenText({ session });
  };
  expect((await verdictOn('embed[" saffron"] = embed[" cube"]')).isSound).toBe(true);
  expect(await verdictOn('embed[" silver"] = 1.5 * embed[" the"]')).toEqual({
    isSound: false,
    words: expect.stringMatching(/It loses most, .* at the end of/),
  });
});

test("frequencies gives RoPE's, and says so where there is none", async () => {
  const { headDim } = llama.model.checkpoint.architecture.dimensions.byLayer[0];
  const { printed } = await inSandbox(
    llama,
    'rates = frequencies(-1)\nprint(len(rates), rates[0], all(rates[1:] < rates[:-1]))',
  );
  expect(printed[0]).toMatch(new RegExp(`^${headDim / 2} 1(\\.0)? True$`));
  await expect(inSandbox(await tiny('gpt2'), 'frequencies(0)')).rejects.toThrow(/no RoPE/);
});
