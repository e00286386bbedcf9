// Our exports as transformers and PEFT load them, and PEFT's adapters as we import them.
import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { importLora } from '../../main/patch/exchange/import-lora';
import { buildPatch } from '../../main/patch/patch-file';
import { exported, NAMES, SPARSE } from '../support/exports';
import { fixture, scratch } from '../support/files';
import { largestGap, tiny } from '../support/models';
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

describe.skipIf(lacksPython('torch', 'transformers', 'peft'))('against transformers and PEFT', () => {
  test('every architecture gives our tokens from an exported checkpoint, and from an exported adapter', async () => {
    const cases = [];
    for (const name of NAMES)
      cases.push(
        await exported(name, `${SPARSE}final_norm *= 1.5`, 'checkpoint'),
        await exported(name, SPARSE, 'lora'),
      );
    const theirs = oracle(
      cases.map(({ as, out, model }) =>
        as === 'lora' ? { model: model.checkpoint.folder, adapter: out } : { model: out },
      ),
    );
    for (const [i, { inference, patch, exact, as }] of cases.entries()) {
      const [ours, base] = [await behaviourOf(inference, patch), await behaviourOf(inference, null)];
      expect([theirs[i].tokens, exact], `${NAMES[i >> 1]} as ${as}`).toEqual([ours.tokens, true]);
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
    ].map(([name, limit, make]) => ({ name, limit, make, model: fixture('tiny', name), out: scratch() }));
    const theirs = oracle(cases);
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
