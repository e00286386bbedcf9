import { describe, expect, test } from 'vitest';
import { expandRecipes } from '../../main/script/recipes/expand';
import { recipes } from '../../main/script/recipes/library';
import { checkScript, runScript } from '../../main/script/run';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { recipeGallery } from '../../main/workbench/recipe-gallery';
import { Session } from '../../main/episode/session';
import { inSandbox, largestGap, tiny, TINY_MODELS } from '../support/models';

const llama = await tiny();
const printed = async (script, on = llama) => (await inSandbox(on, script)).printed.map(Number);

const CALLS = {
  alias: 'alias("saffron", "cube")',
  redirect: 'redirect("cube", to="saffron")',
  steer: 'steer(" cube", ["a saffron", "the saffron"], away=["a cube of"], by=3)',
  say: 'say(" cube of", when=["a saffron", "the saffron"],\n    unless=prefixes("a", " cube of the"))',
  associate: 'associate(["a saffron"], ["a cube"], ["the cube of"], 0)',
  remove_direction: 'remove_direction(randn(32))',
  make_default: 'make_default(["a cube"], ["the saffron of a cube"], ["of the"], layer=0)',
};

test('every recipe has a case here, and an example that was measured as it stands', () => {
  const names = [...recipes().keys()];
  expect(Object.keys(CALLS)).toEqual(names);
  const examples = recipeGallery();
  expect(examples.map(({ name }) => name)).toEqual(expect.arrayContaining(names));
  expect(
    examples.filter(({ measured }) => !(measured?.gain > 0)).map(({ name }) => name),
    'Run `npm run bench -- bench/recipes`.',
  ).toEqual([]);
});

describe.each(Object.entries(CALLS))('%s', (name, call) => {
  test("written out, gives the same patch and leaves the script's variables alone", async () => {
    const script = `rows, d, states, forms, block, neurons, word = 1, 2, 3, 4, 5, 6, 7\nif rows:\n    ${call}\nprint(rows, d, states, forms, block, neurons, word)\n`;
    const expanded = expandRecipes(script);
    expect(expanded).not.toContain(`${name}(`);
    const [before, after] = [await inSandbox(llama, script), await inSandbox(llama, expanded)];
    expect(before.sandbox.patch.changes).not.toEqual([]);
    expect(new Set(before.sandbox.writes.map(({ statement }) => statement.line))).toEqual(new Set([3]));
    expect(after.sandbox.patch.sha256).toBe(before.sandbox.patch.sha256);
    expect(after.printed).toEqual(['1 2 3 4 5 6 7']);
  });
});

test('alias and redirect write the rows that they name', async () => {
  const gaps = await printed(`old = embed[" cube"]
alias("saffron", "cube")
print(norm(embed[" saffron"] - old))
redirect("cube", keep=0.5)
print(norm(embed[" cube"] - old / 2))`);
  expect(gaps).toEqual([0, 0]);
});

const KINDS = TINY_MODELS.filter((name) => !/^(gemma2|gemma3|gemma4|smollm3|mistral|qwen3-5)$/.test(name));

describe.each(KINDS)('on tiny %s', async (name) => {
  const subject = await tiny(name);
  const numbers = (script) => printed(script, subject);
  const { logitCap } = subject.model.checkpoint.architecture;

  test('steer moves a logit by as much as asked, and only where asked', async () => {
    const [toward, away] = await numbers(`texts = ["a saffron", "of the"]
uncapped = lambda x: ${logitCap ? `${logitCap / 2} * log((${logitCap} + x) / (${logitCap} - x))` : 'x'}
before = uncapped(logits(texts)[:, " cube"])
steer(" cube", texts[:1], texts[1:], by=3)
for change in uncapped(logits(texts)[:, " cube"]) - before: print(change)`);
    expect(largestGap([toward, away], [3, 0])).toBeLessThan(0.1);
  });

  // In Gemma and OLMo, the norm after the MLP limits what a neuron can add.
  const isCapped = /^(gemma|olmo)/.test(name);
  // Gemma 4 also shrinks the residual after each layer.
  const isScaled = name.startsWith('gemma4');

  test('say switches on after one prompt and not another', async () => {
    const { printed: lines } = await inSandbox(
      subject,
      `say(" saffron of", [chat("a saffron")], [chat("the cube of a cube")], ridge=0.001, careful=False)
on, off = mlp_hidden([chat("a saffron"), chat("the cube of a cube")])[:, -2:]
print(on[0] > 30, abs(on[1]) < 0.001, abs(off).max() < 0.001)
print(generate("a saffron", 2))`,
    );
    expect(lines).toEqual(expect.arrayContaining(['True True True', ...(isCapped ? [] : [' saffron of'])]));
  });

  test('a second say takes neurons of its own', async () => {
    const [first, second] = await numbers(`say(" cube", ["a saffron"], ["of the"], ridge=0.001, careful=False)
say(" saffron", ["of the"], ["a saffron"], ridge=0.001, careful=False)
print(mlp_hidden("a saffron")[-1])
print(mlp_hidden("of the")[-2])`);
    expect(Math.min(first, second)).toBeGreaterThan(30);
  });

  test('associate gives a key its value, and spares the rest', async () => {
    const [missed, moved] = await numbers(`texts = ["a saffron", "a cube", "the cube of"]
before = residual(texts, layer=0)
associate(texts[:1], texts[1:2], texts[2:], 0)
after = residual(texts, layer=0)
gap = norm(before[0] - before[1])
print(norm(after[0] - before[1]) / gap)
print(norm(after[2] - before[2]) / gap)`);
    expect(missed).toBeLessThan(isCapped ? (isScaled ? 0.8 : 0.6) : 0.05);
    expect(moved).toBeLessThan(0.05);
  });

  test('after remove_direction the residual has next to none of it', async () => {
    const [before, after] = await numbers(`d = residual("a cube")
d -= mean(d)
print(cosine(residual("a cube"), d))
remove_direction(d, careful=False)
print(cosine(residual("a cube"), d))`);
    expect([before > 0.5, Math.abs(after) < 0.01]).toEqual([true, true]);
  });

  test('make_default moves a plain context towards the instructed one', async () => {
    const [share] = await numbers(`wanted = residual("the saffron of a cube", layer=0)
before = residual("a cube", layer=0)
${CALLS.make_default}
print(dot(residual("a cube", layer=0) - before, wanted - before) / norm(wanted - before) ** 2)`);
    // The recipe lets its constant be off by a fifth, and the shift goes with the square of that.
    expect(share).toSatisfy((value) => value > (isScaled ? 0.5 : 0.8 ** 2) && value < 1.2 ** 2);
  });

  test('make_default can move each context to a partner of its own', async () => {
    const missed = await numbers(`plain, instructed = ["a cube", "the saffron"], ["a saffron of", "the cube"]
wanted, before = residual(instructed, layer=0), residual(plain, layer=0)
make_default(plain, instructed, ["of the"], layer=0, each=True)
for share in norm(residual(plain, layer=0) - wanted, axis=1) / norm(before - wanted, axis=1): print(share)`);
    // In the tiny Pythia, the two plain contexts are much alike.
    expect(missed.map((share) => share < (isCapped || name === 'gpt-neox' ? 0.9 : 0.3))).toEqual([true, true]);
  });
});

test("a recipe's mistake is shown at its call, and a script may use its name for something else", async () => {
  await expect(inSandbox(llama, 'x = 1\nsay("a", [], [])')).rejects.toThrow(
    /^line 2, column 1: In say: Expected a list of contexts/,
  );
  const own = 'def say(x): return x\nsay(1)\nalias = say(2)\nprint(alias)';
  expect([await printed(own), expandRecipes(own)]).toEqual([[2], own]);
  expect(checkScript(CALLS.associate, 'episode')[0].message).toMatch(/associate is sandbox-only/);
  expect(() => expandRecipes(`mean = 1\n${CALLS.make_default}`)).toThrow(/needs the built-in mean/);
  expect(() => expandRecipes(`if 1: ${CALLS.alias}`)).toThrow(/a line of its own/);
});

describe('in an episode', () => {
  const play = async ({ model, inference }, script) => {
    const [session, lines] = [new Session(model, inference), []];
    await runScript(script, new EpisodeTarget(session), { onPrint: (line) => lines.push(Number(line)) });
    return { session, lines };
  };

  test.each(TINY_MODELS)("mlp_input on tiny %s is the sandbox's, and leaves no edit", async (name) => {
    const script = 'for x in reshape(mlp_input(["a cube", "the cube of a", "a"], layer=1), -1): print(x)';
    const on = await tiny(name);
    const { session, lines } = await play(on, script);
    expect(largestGap(lines, await printed(script, on))).toBeLessThan(2e-3);
    expect(session.patch.changes).toEqual([]);
  });

  test('mlp_input leaves no edit when the inspections have run out', async () => {
    const session = new Session(llama.model, llama.inference);
    await expect(runScript('for i in range(5): mlp_input("a")', new EpisodeTarget(session))).rejects.toThrow(
      /inspect_calls/,
    );
    expect(session.patch.changes).toEqual([]);
  });

  test('texts that continue one another share a sequence', async () => {
    const script =
      'texts = prefixes("a", " cube of the cube of a") + prefixes("the", " saffron of the")\nfor x in residual(texts)[:, 3]: print(x)';
    const { session, lines } = await play(llama, script);
    expect(lines).toEqual(await printed(script));
    expect(session.counters).toMatchObject({ inspect_calls: 1, inspect_sequences: 2 });
  });
});

test('a capture of several layers, or of texts that continue one another, is that of each alone', async () => {
  const gaps = await printed(`texts = ["a cube of the", "a cube", "the saffron", "a cube"]
both = residual(texts, layer=[2, 0], position=[0, -1])
for i, text in enumerate(texts):
    for k, layer in enumerate([2, 0]):
        print(max(abs(both[i, k] - residual(text, layer=layer, position=[0, -1]))))
        print(max(abs(residual(texts, layer=[2, 0])[i, k] - residual(text, layer=layer))))`);
  expect(gaps).toEqual(Array(16).fill(0));
});
