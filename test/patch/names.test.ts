// The names of weights that hold on every architecture, and the statements that scale a component.
import { describe, expect, test } from 'vitest';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { Session } from '../../main/episode/session';
import { componentEdit } from '../../main/script/components';
import { runScript } from '../../main/script/run';
import { inSandbox, largestGap, tiny, valuesOf } from '../support/models';

const START = `T = "Give the number of faces"
block = layers[1]
def near(a, b, share=1e-4):
    assert a.shape == b.shape, f"{a.shape} and {b.shape}"
    assert abs(a - b).max() <= share * abs(b).max(), f"{a} and {b}"
def through(matrix, x):
    return x @ matrix.T + (matrix.bias if hasattr(matrix, "bias") else 0)
def normed(part, x):
    if not hasattr(part, "bias"): return unit(x) * sqrt(len(x)) * gain(part)
    return unit(x - mean(x)) * sqrt(len(x)) * gain(part) + part.bias
def added(half, x):
    return normed(half.out_norm, x) if hasattr(half, "out_norm") else x
`;

/** The script's own assertions hold, and it runs to its end. */
async function expectToHold(subject, script) {
  expect((await inSandbox(subject, `${START}${script}\nprint("end")`)).printed).toEqual(['end']);
}

describe.each(['llama', 'llama-f16', 'qwen2', 'qwen3', 'gemma3-text', 'gemma3', 'gpt2'])('on tiny %s', async (name) => {
  const subject = await tiny(name);
  const run = (script) => inSandbox(subject, START + script);

  test('a layer can be computed by hand from the names', () =>
    expectToHold(
      subject,
      `
x = residual(T, 0)
near(normed(block.attention.norm, x), attention_input(T, 1), 1e-3)
near(through(block.attention.out, attention_heads(T, 1)), attention(T, 1))
x += added(block.attention, attention(T, 1))
near(normed(block.mlp.norm, x), mlp_input(T, 1), 1e-3)
gelu = lambda x: x * (1 + tanh(0.7978846 * (x + 0.044715 * x ** 3))) / 2
neurons = through(block.mlp.input, mlp_input(T, 1))
act = ${/^(gpt2|gemma)/.test(name) ? 'gelu' : 'silu'}
neurons = act(through(block.mlp.gate, mlp_input(T, 1))) * neurons if hasattr(block.mlp, "gate") else act(neurons)
near(through(block.mlp.out, neurons), mlp(T, 1))
near(x + added(block.mlp, mlp(T, 1)), residual(T, 1), 1e-3)

inputs, mixed = attention_input(T, 1, None), attention_heads(T, 1).reshape(len(block.heads), -1)
for head, pattern, wanted in zip(block.heads, attention_pattern(T, 1), mixed):
    near(pattern[-1] @ through(head.value, inputs), wanted)
near(hstack([head.out for head in block.heads]), block.attention.out, 0)
near(vstack([head.query for head in block.heads]), block.attention.query, 0)
near(block.heads[-1].key, block.attention.key[-mixed.shape[1]:], 0)`,
    ));

  test.each([
    ['attention', undefined, '"attention", F, 1'],
    ['mlp', undefined, '"mlp", F, 1'],
    ['head', 2, '"attention_heads", F, 1, head=2'],
    ['neuron', 5, '"mlp_hidden", where(arange(block.mlp.out.shape[1]) == 5, F, 1), 1'],
  ])('the statement for one %s does what an intervention does', async (kind, index, site) => {
    for (const factor of [0, -2]) {
      const { statement, tensor, region } = componentEdit(subject.model, { kind, layer: 1, index }, factor);
      // Gemma's site lies before a norm, so there the residual is given what the scaled norm would add.
      const script =
        index === undefined && name.startsWith('gemma')
          ? `half = lambda: stack([added(block.${kind}, x) for x in ${kind}(T, 1, None)])
rest = lambda: residual(T, 1, None) - stack([added(block.mlp, x) for x in mlp(T, 1, None)])
before = half()
wanted = ${kind === 'mlp' ? 'residual(T, 1, None)' : 'rest()'} + (F - 1) * before
${statement}
near(${kind === 'mlp' ? 'residual(T, 1, None)' : 'rest()'}, wanted, 0.02)`
          : `wanted = logits(T, interventions=scale_activation(${site}))
assert not allclose(wanted, logits(T))
${statement}
near(logits(T), wanted)`;
      await expectToHold(subject, `F = ${factor}\n${script}`);

      // The region is all of the output weights that belong to it, and no others.
      const out = { head: 'heads[2].out', neuron: 'mlp.out[:, 5]' }[kind] ?? `${kind}.out`;
      const { weights } = (await run(`block.${out} = 77`)).sandbox;
      expect(valuesOf(weights, tensor, region)).toEqual(valuesOf(weights, tensor).filter((value) => value === 77));
    }
  });
});

describe('where a checkpoint stores its matrices transposed', async () => {
  const gpt2 = await tiny('gpt2');
  const run = (script) => inSandbox(gpt2, START + script);

  test.each([
    ['X += 0.1 * outer(randn(32), randn(128))', 'low_rank_add'],
    ['X -= randn(32, 3) @ randn(3, 128)', 'low_rank_add'],
    ['X[4:9, 8:20] += outer(randn(5), randn(12))', 'low_rank_add'],
    ['X[:] = Y', 'copy'],
    ['X[:, 2:9] = 2 * Y[:, 10:17] - X[:, :7] + randn(32, 7)', 'replace'],
    ['X -= Y / 2', 'add'],
    ['X[:, 3:5] = randn(32, 2)', 'replace'],
    ['X[:, 3] = Y[:, 4]', 'copy'],
    ['X += randn(128)', 'add'],
    ['X[2] *= 3', 'scale'],
    ['X[:8, :8] = 0', 'fill'],
  ])('%s is one call in an episode, and means what it does on an array', async (statement, operation) => {
    const names = 'X, Y = layers[1].mlp.out, layers[0].mlp.out\n';
    const { writes, sandbox } = await run(names + statement);
    expect(writes.map((write) => write.operation)).toEqual([operation]);
    const onArrays = await run(`${names}X, Y = X.copy(), Y.copy()\n${statement}\nblock.mlp.c_proj = X.T`);
    const [found, wanted] = [sandbox, onArrays.sandbox].map(({ weights }) => valuesOf(weights, writes[0].tensor));
    expect(largestGap(found, wanted)).toBeLessThan(1e-5);

    const session = new Session(gpt2.model, gpt2.inference);
    await runScript(names + statement, new EpisodeTarget(session));
    expect([session.counters.tool_calls, session.patch.sha256]).toEqual([1, sandbox.patch.sha256]);
  });

  test('the two orientations mix, and a part has its share of the bias', () =>
    expectToHold(
      gpt2,
      `
a, stored = block.attention, block.attn.c_proj.copy()
near(2 * a.out - block.attn.c_proj, 2 * stored.T - stored)
a.out = 2 * block.attn.c_proj
near(a.out, 2 * stored, 0)
block.mlp.out[block.mlp.out > 0] = 0
assert block.mlp.c_proj.max() == 0
block.heads[1].key.bias = 7
near(flatnonzero(block.attn.c_attn.bias == 7), arange(40, 48), 0)
near(flatnonzero(a.key.bias == 7), arange(8, 16), 0)
scores = through(block.heads[2].query, attention_input(T, 1)) @ through(block.heads[2].key, attention_input(T, 1, None)).T
near(softmax(scores / sqrt(8)), attention_pattern(T, 1, 2)[-1])`,
    ));

  test.each(['mlp.out', 'attention.key', 'heads[2].out', 'heads[1].value'])('low_rank and gradient follow %s', (name) =>
    expectToHold(
      gpt2,
      `
w = block.${name}
a, b = 0.1 * randn(w.shape[0], 2), randn(2, w.shape[1])
tried = logits(T, interventions=low_rank(w, a, b))
left, right = gradient(low_rank(w, a, b), T, " of")
assert not allclose(tried, logits(T))
w += a @ b
near(logits(T), tried)
g = gradient(w, T, " of")
near(left, g @ b.T, 1e-3)
near(right, a.T @ g, 1e-3)`,
    ),
  );

  test.each([
    ['block.heads[0].out.bias = 0', /block.heads\[0\].out has no bias of its own/],
    ['block.mlp.gate *= 2', /There is no "gate" in .* It has norm, input, out, c_fc, c_proj/],
    ['hasattr(3, "bias")', /expected a layer, a module/],
  ])('%s is refused', (script, message) => expect(run(script)).rejects.toThrow(message));

  test('a component that the model lacks is refused', () => {
    expect(() => componentEdit(gpt2.model, { kind: 'head', layer: 0, index: 4 }, 0)).toThrow(
      /head is 4; expected 0 to 3/,
    );
    expect(() => componentEdit(gpt2.model, { kind: 'mlp', layer: 3 }, 0)).toThrow(/layer is 3/);
  });
});

describe.each(['llama', 'gpt2'])('copy_to_columns on tiny %s', async (name) => {
  const subject = await tiny(name);
  const rows = '[7, 300, 7, -1, 9, 10, 11, 40, 41, 42, 43]';

  test('is the assignment that it stands for, and takes an episode two writes and no read', async () => {
    const script = `copy_to_columns(layers[1].mlp.out, 5, unembed, ${rows})`;
    const plain = await inSandbox(subject, `layers[1].mlp.out[:, 5:16] = unembed[${rows}].T`);
    const session = new Session(subject.model, subject.inference);
    await runScript(script, new EpisodeTarget(session));
    expect(session.patch.sha256).toBe(plain.sandbox.patch.sha256);
    expect(session.counters).toMatchObject({ tool_calls: 2, weight_scalars: 0 });
  });

  test.each([
    ['layers[1].mlp.out, 500, unembed, [1]', /expected 32 rows, and the columns 500 to 500/],
    ['layers[1].mlp.out, 0, unembed, [384]', /A row is 384/],
    ['unembed, 0, unembed, [1]', /expected two tensors/],
    ['layers[1].mlp.out[:, :4], 0, unembed, [1]', /expected a whole matrix/],
  ])('refuses (%s)', (given, message) =>
    expect(inSandbox(subject, `copy_to_columns(${given})`)).rejects.toThrow(message),
  );
});
