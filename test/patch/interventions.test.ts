// Interventions and gradients, as scripts use them.
import { describe, expect, test, vi } from 'vitest';
import { RememberingInference } from '../../main/infer/remembering';
import { checkScript } from '../../main/script/run';
import { inSandbox, tiny } from '../support/models';

const START = `T = "Give the number of faces"
def near(a, b, share=1e-4):
    a, b = array([a]), array([b])
    assert a.shape == b.shape, f"{a.shape} and {b.shape}"
    assert abs(a - b).max() <= share * abs(b).max(), f"{a} and {b}"
def slope(f):
    return (f(0.01) - f(-0.01)) / 0.02
`;

// In FP32, so that a write is not rounded.
const gpt2 = await tiny('gpt2');
const run = (script, { model, inference } = gpt2) =>
  inSandbox({ model, inference: new RememberingInference(inference) }, START + script);

describe('a script', () => {
  test.each(
    Object.entries({
      'sums a continuation': `
p = [probabilities(c, t) for c, t in zip(prefixes(T, " of a cube"), tokens(" of a cube", True))]
near(logprob(T, " of a cube"), sum(log(p)))
near(logprob([T, "silver"], [" a", " cube"]), [logprob(T, " a"), logprob("silver", " cube")])
near(logprob(T, [" a", " cube"]), [logprob(T, " a"), logprob(T, " cube")])`,
      'silences a head as its weights would': `
off = logits(T, interventions=scale_activation("attention_heads", 0, layer=1, head=2))
near(logits(T, interventions=set_activation("pattern", 0, layer=1, head=2)), off)
assert not allclose(off, logits(T))
layers[1].heads[2].o_proj = 0
near(logits(T), off)`,
      'patches one run into another': `
other = "Give the number of edges"
patch = set_activation("residual", residual(other, 0, None), layer=0)
near(logits(T, interventions=patch), logits(other))
near(mlp(T, 2, interventions=[[patch]]), mlp(other, 2))
near(probabilities(T, " a", interventions=patch), probabilities(other, " a"))`,
      'counts positions from the end of the text, not of the continuation': `
at = lambda p: logprob(T, " of a", add_activation(mlp, ones(32) * arange(32), layer=0, position=p))
assert at(-1) == at(len(tokens(T)) - 1) and at(-1) != at(len(tokens(T)))`,
      'reads a pattern, and keeps its own array apart': `
n = len(tokens(T))
a = attention_pattern(T, 1)
near(a.sum(axis=-1), ones((4, n)))
near(attention_pattern(T, 1, head=3), a[3])
given = attention_pattern(T, 0)
swap = set_activation("pattern", given, layer=1)
given[:] = 0
near(attention_pattern(T, 1, interventions=swap), attention_pattern(T, 0))`,
      'steers an answer, and one layer as several do': `
v = 30 * embed[" cube"]
assert " cube cube" in generate(T, 4, add_activation("residual", v, layer=-1)) and " cube cube" not in generate(T, 4)
near(logits(T, interventions=scale_activation("mlp", 2, range(3))), logits(T, -1, [scale_activation("mlp", 2, i) for i in range(3)]))`,
      'tries low-rank factors before it writes them': `
w = layers[1].mlp.c_proj
a, b = 0.1 * randn(128, 2), randn(2, 32)
tried = logits(T, interventions=low_rank(w, a, b))
assert not allclose(tried, logits(T))
w += a @ b
near(logits(T), tried)`,
      'gets the slope at a site': `
v = unit(randn(32))
g = gradient("mlp", T, " of a", layer=1, position=2)
near(g @ v, slope(lambda h: logprob(T, " of a", add_activation("mlp", h * v, 1, 2))), 0.02)
every = gradient("mlp", [T, T], " of a", layer=range(3), position=None)
assert every.shape == (2, 3, len(tokens(T)), 32)
near(every[1, 1, 2], g)
assert gradient("pattern", T, " of a", 1, None).shape == attention_pattern(T).shape`,
      'gets the slope of a logit difference and of a KL': `
v = unit(randn(32))
def gap(h):
    found = logits(T, interventions=add_activation("residual", h * v, 0, -1))
    return found[" cube"] - found[" a"]
near(gradient(residual, T, " cube", 0, versus=" a") @ v, slope(gap), 0.02)
push = lambda h: add_activation("residual", (3 + h) * v, 0, -1)
p = softmax(logits(T))
kl = lambda h: sum(p * log(p / softmax(logits(T, interventions=push(h)))))
near(gradient("residual", T, layer=0, loss="kl", interventions=push(0)) @ v, slope(kl), 0.02)`,
      'gets the gradient of weights, of their slices and of factors': `
w = layers[1].mlp.c_fc
g = gradient(w, T, " of a")
near(gradient(w[5:9, 3], T, " of a"), g[5:9, 3])
near(gradient(w.T, T, " of a"), g.T)
near(gradient(w[7][2:6], T, " of a"), g[7, 2:6])
near(gradient(embed[" a"], T, " of a"), gradient(embed, T, " of a")[" a"])
near(gradient(w, [T, "silver"], " of a"), g + gradient(w, "silver", " of a"))
u = randn(32)
for _ in range(2):
    left, right = gradient(low_rank(w, u, zeros(128)), T, " of a")
    near(right, u @ g)
    assert left.shape == (32,) and not any(left)
    left += 1
    right += 1
before = logprob(T, " of a")
w += 0.001 * g
near(logprob(T, " of a") - before, 0.001 * sum(g * g, axis=None), 0.1)`,
    }),
  )('%s', async (_, script) => {
    expect((await run(`${script}\nprint("done")`)).printed).toEqual(['done']);
  });

  test.each([
    ['add_activation("mlp", 1, 0)', /does nothing by itself/],
    ['x = add_activation("mpl", 1, 0)', /no site "mpl".*mlp/],
    ['x = add_activation("mlp", 1)', /needs a layer/],
    ['x = add_activation("mlp", 1, [0, -3])', /layer is named twice/],
    ['x = add_activation("pattern", 1, 0, head=4)', /head is 4; expected -4 to 3/],
    ['logits(T, interventions=embed[3])', /interventions is an array/],
    ['logits(T, interventions=add_activation("mlp", ones(31), 0))', /shape \[31\]; expected \[5, 32\]/],
    ['x = low_rank(layers[0].mlp.c_fc, ones(128), ones(32))', /expected \[32, rank\] and \[rank, 128\]/],
    ['x = low_rank(layers[0].mlp.c_fc[:8], ones(8), ones(128))', /a layer's or a head's matrix/],
    ['logits(T, interventions=low_rank(embed, ones(384), ones(32)))', /a matrix of a layer/],
    ['logprob(T, "")', /nothing to score/],
    ['logprob([T, T], [" a", " a", " a"])', /2 texts and 3 continuations/],
    ['gradient(2 * embed[3], T, " a")', /of is an array.*a tensor or a plain slice/],
    ['gradient(embed, T, " a", layer=1)', /leave them out/],
    ['gradient("mlp", T, " of a", 0, versus=" cube")', /two single tokens.*" of", " a"/],
  ])('is stopped by %s', async (script, message) => {
    await expect(run(script)).rejects.toThrow(message);
  });

  test('is taken for a search only while it does nothing but take gradients of the same texts', async () => {
    const searches = async (between) => {
      const read = vi.spyOn(gpt2.inference, 'read');
      await inSandbox(gpt2, `for i in range(15):\n    gradient("mlp", "silver", " a", 1)\n    ${between}`);
      const count = read.mock.calls.filter(([, , { isSearch }]) => isSearch).length;
      read.mockRestore();
      return count;
    };
    for (const [between, count] of [
      ['x = 1', 3],
      ['logits("a")', 0],
      ['generate("a", 1)', 0],
      ['embed[5] *= 2', 0],
    ])
      expect(await searches(between), between).toBe(count);
  });

  test('in an episode has neither gradients nor interventions', () => {
    const calls = [
      'gradient',
      'logprob',
      'attention_pattern',
      'set_activation',
      'add_activation',
      'scale_activation',
      'low_rank',
    ];
    expect(checkScript(calls.map((name) => `${name}()`).join('\n'), 'episode').map(({ message }) => message)).toEqual(
      calls.map((name) => expect.stringContaining(`${name} is sandbox-only`)),
    );
  });
});
