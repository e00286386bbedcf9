// Our exports as transformers and PEFT load them, and PEFT's adapters as we import them.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { importLora } from '../../main/patch/exchange/import-lora';
import { buildPatch } from '../../main/patch/patch-file';
import { wholeRegion } from '../../main/tensor/array';
import { decode } from '../../main/tensor/dtype';
import { parseSafetensors } from '../../main/tensor/safetensors';
import { exported, SPARSE } from '../support/exports';
import { fixture, scratch } from '../support/files';
import { largestGap, tiny, TINY_MODELS } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const prompts = [
  [10, 20, 30, 40],
  [50, 20],
];

async function behaviourOf(inference, patch) {
  const [{ logits }] = await inference.read('capture', patch, {
    sequences: [{ tokens: prompts[0], positions: [3] }],
    layers: [],
    kinds: [],
    logits: true,
  });
  return { tokens: await inference.generate(patch, { prompts, maxNewTokens: 12 }), logits: logits.data };
}

const oracle = (jobs) =>
  JSON.parse(
    execFileSync(PYTHON, [fixture('..', 'oracle', 'exchange.py')], {
      input: JSON.stringify(jobs.map((job) => ({ ...job, prompts }))),
      encoding: 'utf8',
      stdio: 'pipe',
      env: { ...process.env, HF_HUB_OFFLINE: '1' },
    }),
  );

/** A model, its adapter's config, and what else the oracle does. With `refused`, a patch can't hold the merge. */
const MERGES = [
  [
    'gpt2',
    { use_dora: true, target_modules: ['c_attn', 'c_fc', 'wpe', 'wte'], use_rslora: true },
    { warns: /changes both/ },
  ],
  ['gpt2', { bias: 'all', lora_bias: true, target_modules: ['c_attn'], modules_to_save: ['ln_f', 'h.1.mlp'] }],
  ['gpt2', { target_modules: ['c_fc'], trainable_token_indices: [30, 20] }, { embeddings: true }],
  ['gpt2', { target_modules: ['c_fc'], trainable_token_indices: { lm_head: [7] } }, { warns: /changes both/ }],
  ['gpt2', { target_modules: ['c_fc'] }, { embeddings: true }],
  ['llama-f16', { use_dora: true, target_modules: ['down_proj', 'embed_tokens', 'lm_head'] }],
  ['llama-f16', { bias: 'lora_only', modules_to_save: ['embed_tokens', 'lm_head'] }],
  ['qwen2', { trainable_token_indices: { embed_tokens: [9, 3], lm_head: [4] } }],
  ['qwen2', { modules_to_save: ['embed_tokens', 'lm_head'] }, { rows: 380, warns: /without the last 4 rows/ }],
  ['llama', { modules_to_save: ['lm_head'], ensure_weight_tying: true }],
  ['gemma3', { target_modules: String.raw`(?i).*LANGUAGE.*\.q_proj`, bias: 'all', trainable_token_indices: [5] }],
  ['llama', { modules_to_save: ['lm_head'] }, { refused: /ties them.*open that checkpoint/ }],
  ['llama', { modules_to_save: ['embed_tokens'] }, { embeddings: true, refused: /ties them/ }],
  ['llama', { modules_to_save: ['embed_tokens', 'lm_head'] }, { refused: /ties them/ }],
  ['qwen2', { trainable_token_indices: [385] }, { rows: 386, refused: /386 rows.*can't add a row/ }],
].map(([name, config, more]) => ({ name, merge: { r: 2, target_modules: ['q_proj'], ...config }, ...more }));

/** Half a step of each dtype, as a share of the value. */
const ROUNDING = { F32: 0, F16: 2 ** -11, BF16: 2 ** -8 };

async function expectMerged({ name, merge, out, warns = /^$/ }) {
  const [{ model }, label] = [await tiny(name), `${name} ${JSON.stringify(merge)}`];
  const { weights, warnings } = await importLora(model.checkpoint, out);
  const file = readFileSync(join(out, 'merged'));
  for (const [key, { offset, length }] of parseSafetensors(file, out).tensors) {
    if (key.includes('vision_tower')) continue;
    const tensor = weights.tensor(key);
    const ours = weights.read(tensor, wholeRegion(tensor.shape));
    const wrong = decode(file.subarray(offset, offset + length), 'F32').filter(
      (value, i) => !(Math.abs(ours[i] - value) <= 2e-6 + ROUNDING[tensor.dtype] * Math.abs(value)),
    );
    expect(wrong.length, `${key} of ${label}`).toBe(0);
  }
  expect(warnings.join(), label).toMatch(warns);
}

const OTHER_EDITS = {
  gemma4: (sparse) => sparse.replace('v_proj', 'k_proj'),
  'gemma4-text': (sparse) => `${sparse}W["model.embed_tokens_per_layer.weight"][20] *= -3\n`,
};

describe.skipIf(lacksPython('torch', 'transformers', 'peft'))('against transformers and PEFT', () => {
  test('every architecture gives our tokens from an exported checkpoint, and from an exported adapter', async () => {
    const cases = [];
    for (const name of TINY_MODELS) {
      const script = (OTHER_EDITS[name] ?? ((sparse) => sparse))(SPARSE);
      cases.push(
        await exported(name, `${script}final_norm *= 1.5`, 'checkpoint'),
        await exported(name, script, 'lora'),
      );
    }
    const theirs = oracle(
      cases.map(({ as, out, model }) =>
        as === 'lora' ? { model: model.checkpoint.folder, adapter: out } : { model: out },
      ),
    );
    for (const [i, { inference, patch, exact, as }] of cases.entries()) {
      const [ours, base] = [await behaviourOf(inference, patch), await behaviourOf(inference, null)];
      expect([theirs[i].tokens, exact], `${TINY_MODELS[i >> 1]} as ${as}`).toEqual([ours.tokens, true]);
      expect(largestGap(theirs[i].logits, ours.logits)).toBeLessThan(2e-4);
      expect(largestGap(base.logits, ours.logits)).toBeGreaterThan(0.1);
    }
  });

  test("PEFT's adapters import as the change that PEFT applies", async () => {
    const cases = [
      ['gpt2', 2e-4, { r: 4, lora_alpha: 16, target_modules: ['c_attn', 'c_proj', 'wpe'], fan_in_fan_out: true }],
      [
        'llama-f16',
        0.02,
        {
          r: 4,
          use_rslora: true,
          target_modules: ['q_proj', 'o_proj', 'down_proj', 'embed_tokens', 'lm_head'],
          rank_pattern: { o_proj: 2 },
          alpha_pattern: { 'layers.1.mlp.down_proj': 1 },
        },
      ],
      ['gemma3', 0.15, { r: 2, lora_alpha: 8, target_modules: ['q_proj', 'up_proj'] }],
      ['llama', 0.15, { r: 2, target_modules: ['embed_tokens'], ensure_weight_tying: true }],
    ].map(([name, limit, make]) => ({
      name,
      limit,
      make,
      pickled: name === 'gpt2',
      model: fixture('tiny', name),
      out: scratch(),
    }));
    const merges = MERGES.map((job) => ({ ...job, model: fixture('tiny', job.name), out: scratch() }));
    const theirs = oracle([...cases, ...merges]);
    for (const job of merges.filter(({ refused }) => !refused)) await expectMerged(job);
    for (const { name, out, refused } of merges.filter((job) => job.refused))
      await expect(importLora((await tiny(name)).model.checkpoint, out)).rejects.toThrow(refused);
    for (const [i, { name, limit, out }] of cases.entries()) {
      const { model, inference } = await tiny(name);
      const { weights, warnings } = await importLora(model.checkpoint, out);
      // What remains is the rounding to each model's dtype.
      expect(
        largestGap((await behaviourOf(inference, buildPatch(weights, model.identity))).logits, theirs[i].logits),
        name,
      ).toBeLessThan(limit);
      expect(largestGap((await behaviourOf(inference, null)).logits, theirs[i].logits)).toBeGreaterThan(0.5);
      expect(warnings.join()).toMatch(name === 'gemma3' ? /frozen/ : /^$/);
    }
  });
});
