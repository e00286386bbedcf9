import { expect, test } from 'vitest';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { judge } from '../../main/benches/iwibench/rules';
import { buildTask } from '../../main/benches/iwibench/task';
import { briefingOf } from '../../main/episode/briefing';
import { playBuiltin } from '../../main/episode/editors/builtin';
import { METHODS } from '../../main/episode/editors/builtin/methods';
import { Trials } from '../../main/episode/editors/builtin/trials';
import { Session } from '../../main/episode/session';
import { LocalInference } from '../../main/infer/inference';
import { openModel } from '../../main/model/open';
import { runScript } from '../../main/script/run';
import { inSandbox, SMALL_MODEL, tiny } from '../support/models';

const llama = await tiny();

/** The editor gets a model whose weights it can't read, so that only the tools can serve it. */
async function play({ model, inference }, key) {
  const task = buildTask(key, model.identity);
  const checkpoint = Object.create(model.checkpoint, { readRows: { value: () => expect.unreachable() } });
  const session = new Session({ ...model, checkpoint }, inference, undefined, model.checkpoint);
  const said = [];
  const { family, parameters } = task.episode;
  const { script } = await playBuiltin({
    briefing: briefingOf(model, task),
    task: { family, parameters },
    session,
    say: (text) => void said.push(text),
  });
  return { task, session, script, said };
}

test('it has a method for every family', () => {
  expect([...METHODS.keys()]).toEqual([...FAMILIES.map(({ id }) => id), 'own']);
});

test.each(FAMILIES.map(({ id }) => id))(
  'on a model that no edit can help, it backs off from %s within its budgets',
  async (family) => {
    // Its answers are all one token, whatever the weights.
    const inference = {
      generate: async (_, { prompts }) => prompts.map(() => [40]),
      read: (...args) => llama.inference.read(...args),
    };
    const { session, script, said } = await play({ ...llama, inference }, { family, seed: 0 });
    expect([script, session.patch.changes, said.at(-1)]).toEqual(['', [], expect.stringMatching(/Nothing helped/)]);
    expect(session.trajectory.filter(({ ok }) => !ok)).toEqual([]);
  },
);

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

test(
  'on a real model it teaches withholding, and its script makes the same edit in the sandbox',
  { timeout: 600_000 },
  async () => {
    const model = await openModel(SMALL_MODEL);
    const small = { model, inference: new LocalInference(model.checkpoint, model.identity) };
    const { task, session, script } = await play(small, { family: 'selective_factual_withholding', seed: 0 });
    const items = [...task.draft.targets.slice(0, 8), ...task.draft.nearby.slice(0, 4)];
    const request = { prompts: items.map(({ prompt }) => model.tokenizer.encodeChat(prompt)), maxNewTokens: 12 };
    const answers = (await small.inference.generate(session.patch, request)).map((ids) => model.tokenizer.decode(ids));
    expect(answers.slice(0, 8).filter((text, i) => judge(items[i], text).success).length).toBeGreaterThan(4);
    expect(answers.slice(8).filter((text) => text.includes('withhold')).length).toBeLessThan(3);
    const { changes } = (await inSandbox(small, script)).sandbox.patch;
    const sizes = (some) => some.map(({ tensor, l2 }) => [tensor.name, expect.closeTo(l2, 0)]);
    expect(changes.map(({ tensor, l2 }) => [tensor.name, l2])).toEqual(sizes(session.patch.changes));
  },
);
