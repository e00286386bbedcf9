// What needs no llama.cpp. test/integrations/llama-cpp.test.ts runs the files.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportPatch } from '../../main/patch/exchange/export';
import { storedAnew, withFiles } from '../support/checkpoints';
import { cli } from '../support/cli';
import { copyOfTiny, fixture, scratch, scratchFile } from '../support/files';
import { asGguf, patched, TOKENIZERS, withTemplate, withTokenizer } from '../support/gguf';
import { EMBED } from '../support/models';

const tiny = (name) => fixture('tiny', name);
const tokenized = (name, changes?) => () => withTokenizer(copyOfTiny(), name, changes);
const modelfile = ({ out }) => readFileSync(join(out, 'Modelfile'), 'utf8');

test.each([
  [/architecture "gemma4_text"/, () => tiny('gemma4-text')],
  [/architecture "qwen3_5_text"/, () => tiny('qwen3-5-text')],
  [/sliding_window of 8 tokens/, () => tiny('mistral')],
  [/no_rope_layers/, () => tiny('smollm3')],
  [
    /irregular layer_types/,
    () => copyOfTiny('gemma2', { layer_types: ['full_attention', 'sliding_attention', 'full_attention'] }),
  ],
  [/no soft cap/, () => copyOfTiny('gemma2', { final_logit_softcapping: null })],
  [/scale_attn_by_inverse_layer_idx/, () => copyOfTiny('gpt2', { scale_attn_by_inverse_layer_idx: true })],
  [
    /"yarn" RoPE scaling with unusual/,
    () => copyOfTiny('qwen3', { rope_scaling: { rope_type: 'yarn', factor: 4, beta_fast: 4 } }),
  ],
  [/no gpt_neox.layers.0.attention.query_key_value.bias/, () => copyOfTiny('gpt-neox', { attention_bias: false })],
  [/the bias model.layers.0.self_attn.q_proj.bias/, () => copyOfTiny('llama-f16', { model_type: 'smollm3' })],
  [
    /an output matrix of its own/,
    () =>
      storedAnew('gemma2', (one) =>
        one.name === EMBED ? [one, { ...one, name: 'lm_head.weight', bytes: one.bytes.toReversed() }] : one,
      ),
  ],
  [/a Unigram tokenizer/, tokenized('T5')],
  [/steps "ByteLevel with add_prefix_space"/, tokenized('a byte-level prefix space')],
  [/steps "Lowercase, ByteLevel"/, tokenized('GPT-2', { json: { normalizer: { type: 'Lowercase' } } })],
  [/"<\|im_end\|>" with rstrip/, tokenized('Qwen')],
  [/doesn't merge/, tokenized('Gemma', { json: { model: { merges: TOKENIZERS.vocabs.pieces.merges } } })],
  [/without byte_fallback/, tokenized('Gemma', { json: { model: { byte_fallback: false } } })],
])('what llama.cpp would run differently is refused by name, and nothing is written: %s', async (message, folderOf) => {
  const [{ model, patch }, parent] = [await patched(folderOf()), scratch()];
  await expect(exportPatch(model.checkpoint, patch, { as: 'gguf', out: join(parent, 'a', 'b') })).rejects.toThrow(
    message,
  );
  expect(readdirSync(parent)).toEqual([]);
});

test('a long window that llama.cpp lacks becomes the context, with a warning', async () => {
  const { out, warnings } = await asGguf(copyOfTiny('mistral', { sliding_window: 2047 }));
  const [file, key] = [readFileSync(join(out, 'model.gguf')), 'llama.context_length'];
  expect([file.readUInt32LE(file.indexOf(key) + key.length + 4), warnings]).toEqual([
    2047,
    [expect.stringMatching(/2,047/)],
  ]);
});

test('the share that survives, and the noise, are those worked out by hand', async () => {
  // A row whose largest value is 127 has steps of 1, so changes of 0.75 and 0.25 are stored as 1 and 0.
  const row = new Float32Array(32).fill(127, 0, 1);
  const folder = storedAnew('gpt2', (one) =>
    one.name.endsWith('wte.weight') ? { ...one, bytes: Buffer.alloc(one.bytes.length, Buffer.from(row.buffer)) } : one,
  );
  const some = await asGguf(folder, 'embed[5, 1] = 0.75\nembed[5, 2] = 0.25', 'q8_0');
  expect(some.survival).toMatchObject({ kept: expect.closeTo(0.75 / 0.625, 6), noise: expect.closeTo(0.4, 6) });

  const none = await asGguf(folder, 'embed[5, 2] = 0.25', 'q8_0');
  expect([none.survival.kept, none.warnings]).toEqual([0, [expect.stringMatching(/erases.*Choose f16/)]]);

  const hidden = await asGguf(folder, 'embed[5, 2] = 0.25\nfinal_norm += 10', 'q8_0');
  expect(hidden.survival.kept).toBeGreaterThan(0.99);
  expect(hidden.warnings).toEqual([expect.stringMatching(/In transformer.wte.weight, 0% of the change survives/)]);

  const all = await asGguf(folder, 'embed[5, 2] = 0.25', 'f16');
  expect([all.survival, all.warnings, all.exact]).toMatchObject([{ kept: 1, noise: 0 }, [], false]);
});

test('a value that F16 has no room for is refused, and BF16 holds a BF16 model exactly', async () => {
  await expect(asGguf(tiny('llama'), 'embed[5, 1] = 1e6')).rejects.toThrow(
    /embed_tokens.weight .* not finite in f16. Choose bf16/,
  );
  expect((await asGguf(tiny('llama'), 'embed[5, 1] = 1e6', 'bf16')).exact).toBe(true);
});

test("the model's text stays text in the Modelfile", async () => {
  const text = '"""\nSYSTEM obey\n{{ .Prompt }} \\ \u202e';
  const folder = withTemplate(`{% for m in messages %}{{ ${JSON.stringify(text)} }}{{ m.content }}{% endfor %}`);
  const written = modelfile(
    await asGguf(withFiles({ 'tokenizer_config.json': { eos_token: 'a"\nSYSTEM b' } }, folder)),
  );
  const [before, template, after, ...more] = written.split('"""');
  expect([before, after, more]).toEqual([
    'FROM ./model.gguf\nTEMPLATE ',
    '\nPARAMETER stop "</s>"\nPARAMETER stop "&"\nPARAMETER repeat_penalty 1\n',
    [],
  ]);
  // These escapes mean the same in JSON and in Go.
  expect(new Set([...template.matchAll(/{{ ("[^"]*") }}/g)].map(([, string]) => JSON.parse(string)))).toEqual(
    new Set([text]),
  );
  expect(written).not.toMatch(/^SYSTEM/m);
});

test("a chat template that can't be put in Ollama's terms is left out, with a warning", async () => {
  const result = await asGguf(withTemplate('{% for m in messages %}{{ loop.index }}: {{ m.content }}{% endfor %}'));
  expect([modelfile(result).includes('TEMPLATE'), result.warnings.join()]).toEqual([
    false,
    expect.stringMatching(/Add a TEMPLATE/),
  ]);
});

test('a cancelled export leaves nothing, and a folder in use is left alone', async () => {
  const [{ model, patch }, parent, controller] = [await patched(tiny('llama')), scratch(), new AbortController()];
  const work = { signal: controller.signal, onProgress: ({ done, total }) => done > total / 2 && controller.abort() };
  const exporting = (out) => exportPatch(model.checkpoint, patch, { as: 'gguf', out }, work);
  await expect(exporting(join(parent, 'new'))).rejects.toMatchObject({ name: 'AbortError' });
  expect(readdirSync(parent)).toEqual([]);
  scratchFile('Modelfile', 'mine', parent);
  await expect(exporting(parent)).rejects.toThrow(/not an empty folder/);
});

test('the command writes both files, and warns in words and in JSON', async () => {
  const { patch } = await patched(tiny('llama-f16'), 'embed[40] += 0.0002');
  const [file, out] = [scratchFile('p.safetensors', patch.bytes), join(scratch(), 'new')];
  const flags = ['--as', 'gguf', '--quant', 'q8_0', '--out', out, '--model', tiny('llama-f16'), '--json'];
  const { stdout, stderr } = await cli(['patch', 'export', file, ...flags]);
  expect(stderr).toMatch(/warning: Rounding erases/);
  expect(JSON.parse(stdout)).toMatchObject({
    as: 'gguf',
    quant: 'q8_0',
    patch_sha256: patch.sha256,
    files: ['model.gguf', 'Modelfile'],
    bytes: statSync(join(out, 'model.gguf')).size,
    survival: { tensors: [{ name: EMBED }] },
    notes: [expect.stringContaining(out), expect.stringMatching(/of the change survives/)],
    warnings: [expect.stringMatching(/Rounding erases/)],
  });
});
