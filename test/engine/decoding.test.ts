import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openFolder } from '../../main/model/open';
import { draw } from '../../main/infer/sampling';
import { LocalInference } from '../../main/infer/inference';
import { withFiles } from '../support/checkpoints';
import { copyOfTiny, fixture, readJson, scratch } from '../support/files';
import { inSandbox } from '../support/models';

const { prompts, maxNewTokens, free, cases, nuclei } = readJson(fixture('decoding.json'));
const request = { prompts, maxNewTokens };
const sampling = (temperature) => ({ temperature, topP: 1, seeds: prompts.map(String) });

async function open({ generation, config = {} }) {
  const folder = copyOfTiny('llama', config);
  rmSync(join(folder, 'generation_config.json'));
  const model = await openFolder(withFiles(generation ? { 'generation_config.json': generation } : {}, folder));
  const start = (mode = {}) => {
    const inference = new LocalInference(model.checkpoint, {
      ...model.identity,
      execution: { provider: 'cpu', ...mode },
    });
    onTestFinished(() => inference.model.close());
    return inference;
  };
  return { model, start, inference: start() };
}

describe.each(Object.entries(cases))('%s', (_, { answers, ...files }) => {
  test("gives transformers' tokens in every way of decoding", async () => {
    const { inference, start } = await open(files);
    const ways = {
      plain: [inference, { plain: true }],
      'with guesses': [inference, {}],
      'with drafts that break the rules': [inference, { pristine: { folder: scratch(), answers: free } }],
      'in the low-memory mode': [start({ lowMemory: true }), {}],
      ...(!files.generation?.typical_p && { sampled: [inference, { sampling: sampling(1e-6) }] }),
    };
    for (const [way, [runner, options]] of Object.entries(ways))
      expect(await runner.generate(null, { ...request, ...options }), way).toEqual(answers);
  });

  test('holds under the shortcuts for edited weights', async () => {
    const subject = await open(files);
    const { inference } = subject;
    const pristine = { folder: scratch(), answers };
    await inference.generate(null, { ...request, pristine });
    // The rows that the rules name are among those edited.
    const rows = [...new Set([1, 5, 7, 30, ...free.flatMap((answer) => answer.slice(0, 3))])];
    for (const script of [
      `embed[[${rows}]] *= 1.5`,
      'embed[100:384] *= 1.1',
      'final_norm[:8] *= 1.2',
      'layers[2].mlp.down_proj *= 1.2',
    ]) {
      const { patch } = (await inSandbox(subject, script)).sandbox;
      expect(await inference.generate(patch, { ...request, pristine }), script).toEqual(
        await inference.generate(patch, { ...request, plain: true }),
      );
    }
  });
});

test.each(nuclei)('a draw keeps to the tokens that transformers leaves under $rules', ({ rules, ids, ...settings }) => {
  const logits = Float32Array.from(readJson(fixture('sampling.json')).logits);
  const drawn = new Set(Array.from({ length: 2000 }, (_, key) => draw(logits, settings, String(key), rules)));
  expect([...drawn].toSorted((a, b) => a - b)).toEqual(ids);
});

test("sampling follows the checkpoint's top_k", async () => {
  const hot = { ...request, sampling: sampling(5) };
  expect(await (await open({ generation: {} })).inference.generate(null, hot)).not.toEqual(free);
  expect(await (await open({ generation: { top_k: 1 } })).inference.generate(null, hot)).toEqual(free);
});

test.each([
  ['num_beams', 4],
  ['stop_strings', ['\n']],
  ['guidance_scale', 1.5],
  ['penalty_alpha', 0.6],
  ['dola_layers', 'high'],
  ['force_words_ids', [[5]]],
  ['token_healing', true],
  ['watermarking_config', { bias: 2 }],
])('%s is refused by name, and the weights can still be edited', async (name, value) => {
  const subject = await open({ generation: { [name]: value } });
  const { patch } = (await inSandbox(subject, 'embed[5] *= 2')).sandbox;
  for (const pristine of [undefined, { folder: scratch() }])
    await expect(subject.inference.generate(patch, { ...request, pristine })).rejects.toThrow(
      `generation_config.json sets ${name}, which is not supported`,
    );
});

test.each(['typical_p', 'epsilon_cutoff', 'eta_cutoff', 'top_h'])('%s is refused only under sampling', async (name) => {
  const { inference } = await open({ generation: { [name]: 0.5 } });
  expect(await inference.generate(null, request)).toEqual(free);
  await expect(inference.generate(null, { ...request, sampling: sampling(1) })).rejects.toThrow(`sets ${name}`);
});

test('a setting of the wrong type is named', () =>
  expect(open({ generation: { suppress_tokens: 'x' } })).rejects.toThrow(/generation_config.json: suppress_tokens/));
