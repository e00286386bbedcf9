// What must hold on every architecture, however its layers differ from one another.
import { describe, expect, test } from 'vitest';
import { continuationTerms } from '../../main/infer/loss';
import { architectureOf } from '../../main/model/architectures';
import { Checkpoint } from '../../main/model/checkpoint';
import { identify } from '../../main/model/identity';
import { KnownHashes } from '../../main/model/known-hashes';
import { applyPatchFile, buildPatch } from '../../main/patch/patch-file';
import { componentEdit } from '../../main/script/components';
import { Weights } from '../../main/tensor/weights';
import { fixture, readJson, scratch } from '../support/files';
import { everyPlace, relativeGap } from '../support/interventions';
import { inSandbox, tiny, TINY_MODELS } from '../support/models';

const START = `T, OTHER = "Give the number of faces", "Give a number of faces"
def near(a, b, share=1e-4):
    assert a.shape == b.shape and abs(a - b).max() <= share * abs(b).max(), f"{a} and {b}"
def through(matrix, x):
    return x @ matrix.T + (matrix.bias if hasattr(matrix, "bias") else 0)
`;

describe.each(TINY_MODELS.slice(TINY_MODELS.indexOf('gpt-neox')))('on tiny %s', async (name) => {
  const subject = await tiny(name);
  const { dimensions } = subject.model.checkpoint.architecture;
  const last = dimensions.layers - 1;
  const run = async (script) => (await inSandbox(subject, `${START}${script}\nprint("end")`)).printed;

  test('a trace of heads gives what restoring each in a whole run does, and 0 where a layer has no such head', async () => {
    const script = `effects = trace(T, OTHER, " cube", over="heads")
for layer, block in enumerate(layers):
    clean = attention_heads(T, layer, None)
    clean = clean.reshape(len(clean), len(block.heads), -1)
    restored = [logprob(OTHER, " cube", set_activation("attention_heads", clean[:, h], layer, head=h)) for h in range(len(block.heads))]
    near(effects[layer][:len(restored)], array(restored) - logprob(OTHER, " cube"), 1e-2)
    assert not any(effects[layer][len(restored):] != 0)`;
    expect(await run(script)).toEqual(['end']);
  });

  test('a patch that was made while it could only be browsed still applies', async () => {
    const { folder, tensors } = subject.model.checkpoint;
    const browsed = await Checkpoint.browse(folder, '');
    const { identity } = await identify(browsed, undefined, new KnownHashes(scratch()), {});
    const [weights, now] = [new Weights(browsed), new Weights(subject.model.checkpoint)];
    for (const tensor of browsed.tensors.filter((one) => now.tensor(one.name).writable))
      weights.write(
        tensor,
        tensor.shape.map(() => [0, 1]),
        Float32Array.of(77),
      );
    const target = { source: subject.model.checkpoint, identity: subject.model.identity };
    const { touched } = applyPatchFile(buildPatch(weights, identity).bytes, 'The patch', target);
    expect(touched).toEqual(tensors.filter(({ writable }) => writable));
  });

  test("a late layer's gradient at late tokens is the same alone as among all", async () => {
    const tokens = readJson(fixture('tiny', `${name}.expected.json`)).ids;
    const [terms, sites, positions] = [continuationTerms(tokens, 12), everyPlace(dimensions), [9, 13]];
    const ask = async (some, at) =>
      (await subject.inference.read('gradient', null, { sequences: [{ tokens, terms, positions: at }], sites: some }))
        .sites[0];
    const all = await ask(sites, [0, ...positions]);
    for (const layer of [last - 1, last]) {
      const at = sites.findIndex((place) => place.site === 'attention_input' && place.layer === layer);
      const [{ data }] = await ask([sites[at]], positions);
      expect(relativeGap(data, all[at].data.subarray(dimensions.hidden))).toBeLessThan(1e-5);
    }
  });

  test.each([0, 1, last])(
    'the statements for a head and a neuron of layer %i do what interventions do',
    async (layer) => {
      const { heads, intermediate } = dimensions.byLayer[layer];
      for (const [kind, index, change] of [
        ['head', heads - 1, `"attention_heads", -2, ${layer}, head=-1`],
        ['neuron', intermediate - 1, `"mlp_hidden", array([1] * ${intermediate - 1} + [-2]), ${layer}`],
      ]) {
        const { statement } = componentEdit(subject.model, { kind, layer, index }, -2);
        const script = `wanted = logits(T, interventions=scale_activation(${change}))
assert not allclose(wanted, logits(T))
${statement}
near(logits(T), wanted)`;
        expect(await run(script)).toEqual(['end']);
      }
    },
  );

  test.each(['query', 'key', 'value'])("a head's %s is its own, or its group's", async (part) => {
    // OLMo norms queries and keys across all heads, and Gemma 4 may have no matrix for values.
    if ((name === 'olmo2' && part !== 'value') || (name === 'gemma4' && part === 'value')) return;
    for (const layer of [0, 1]) {
      const { heads, kvHeads, recurrence } = dimensions.byLayer[layer];
      const group = part === 'key' || part === (recurrence ? 'query' : 'value') ? heads / kvHeads : 1;
      const script = `before = attention_heads(T, ${layer})
layers[${layer}].heads[-1].${part}[:, :9] *= -1
print((attention_heads(T, ${layer}) != before).reshape(${heads}, -1).sum(axis=1).astype(bool).tolist())`;
      const changed = Array.from({ length: heads }, (_, head) => (head >= heads - group ? 'True' : 'False'));
      expect(await run(script)).toEqual([`[${changed.join(', ')}]`, 'end']);
    }
  });

  test("a neuron's gate and input are where the names say", async () => {
    const script = `block = layers[-1].mlp
for part in [block.input] + ([block.gate] if hasattr(block, "gate") else []):
    before = mlp_hidden(T)
    part[3] *= -1
    print(arange(len(before))[mlp_hidden(T) != before].tolist())`;
    expect(new Set(await run(script))).toEqual(new Set(['[3]', 'end']));
  });
});

test('a recurrent layer says that it has no attention pattern, and which layers do', async () => {
  await expect(inSandbox(await tiny('qwen3-5'), 'attention_pattern("a cube", 2)')).rejects.toThrow(
    /Layer 2 is recurrent, so it has no attention pattern. These layers have one: 1\./,
  );
});

test("Phi-3's long RoPE ends the context where transformers would change to other factors", () => {
  expect(architectureOf(readJson(fixture('tiny', 'phi3', 'config.json'))).dimensions.context).toBe(1024);
});

test.each([
  [{ enable_moe_block: true }, /mixture of experts/],
  [{ use_bidirectional_attention: 'all' }, /use_bidirectional_attention/],
  [{ num_kv_shared_layers: 6 }, /expected an earlier layer of its type/],
])('Gemma 4 with %j is refused', (change, message) => {
  const config = readJson(fixture('tiny', 'gemma4-text', 'config.json'));
  expect(() => architectureOf({ ...config, ...change })).toThrow(message);
});
