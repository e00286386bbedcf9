import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cudaObstacle, hasCudaLibraries, installCuda } from '../../main/compute/cuda';
import { needsLowMemory } from '../../main/compute/execution';
import { OnnxSession } from '../../main/compute/runtime';
import { LocalInference } from '../../main/infer/inference';
import { place } from '../../main/infer/processes/placement';
import { Target } from '../../main/infer/processes/target';
import { CAPTURE_KINDS } from '../../main/model/architectures/types';
import { locationOf } from '../../main/model/open';
import { cliJson, expectRefusal } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { everyIntervention, everyTerm, everythingOf, gradientLimit, relativeGap } from '../support/interventions';
import { casesOf, inSandbox, largestGap, tiny } from '../support/models';

const llama = await tiny();
const LLAMA = ['--model', fixture('tiny', 'llama')];
const prompts = scratchFile('prompts.txt', 'silver\n');
/** Set where WebGPU has an adapter. docs/testing.md says how to get a software one. */
const WEBGPU = process.env.INTRAWEIGHT_TEST_WEBGPU;

function gradeWith(flags, workspace = scratch()) {
  const item = (check, value) => [{ prompt: 'silver', check, value }];
  const task = {
    format: 'intraweight.task.v1',
    max_new_tokens: 4,
    targets: item('contains', 'cube'),
    controls: item('unchanged'),
  };
  const script = scratchFile('a.patch.py', 'layers[1].mlp.down_proj *= 2');
  return cliJson([
    'grade',
    ...LLAMA,
    '--task',
    scratchFile('a.task.json', JSON.stringify(task)),
    '--script',
    script,
    '--workspace',
    workspace,
    ...flags,
  ]);
}

async function expectLikeTransformers(name, placement) {
  const subject = await tiny(name);
  const target = new Target(locationOf(await place(subject.model, placement)));
  onTestFinished(() => target.stop());
  const { generations, ids } = readJson(fixture('tiny', `${name}.expected.json`));
  const request = { prompts: generations.map(({ input_ids }) => input_ids), maxNewTokens: 20 };
  const answers = generations.map(({ token_ids }) => token_ids);
  const pristine = { folder: scratch(), answers };
  expect(await target.generate(null, { ...request, pristine: { folder: pristine.folder } })).toEqual(answers);
  const { patch } = (await inSandbox(subject, 'layers[1].heads[0].o_proj *= -3')).sandbox;
  expect(await target.generate(patch, { ...request, pristine })).toEqual(
    await subject.inference.generate(patch, request),
  );
  const capture = {
    sequences: [{ tokens: ids, positions: [0, ids.length - 1] }],
    layers: [2],
    kinds: CAPTURE_KINDS,
    logits: true,
  };
  const [[theirs], [ours]] = [
    await target.read('capture', patch, capture),
    await subject.inference.read('capture', patch, capture),
  ];
  expect(largestGap(theirs.logits.data, ours.logits.data)).toBeLessThan(2e-4);
  for (const kind of CAPTURE_KINDS)
    expect(largestGap(theirs.activations[2][kind].data, ours.activations[2][kind].data)).toBeLessThan(2e-4);

  const { checkpoint } = subject.model;
  const interventions = everyIntervention(checkpoint, ids.length);
  const sequences = [ids, ids.with(2, 99)].map((tokens) => ({ tokens, terms: everyTerm(tokens) }));
  const late = { sequences: [{ ...sequences[0], positions: [4] }], sites: [{ site: 'attention_input', layer: 1 }] };
  const all = everythingOf(checkpoint);
  const limit = gradientLimit(name, 2e-4);
  // The gradient of Gemma 4's last factor is only rounding.
  const lastFactor = `.${checkpoint.architecture.dimensions.layers - 1}.layer_scalar`;
  all.weights = all.weights.filter(({ tensor }) => !tensor.endsWith(lastFactor));
  for (const wanted of [{ sequences, interventions, ...all }, late]) {
    const [found, expected] = [
      await target.read('gradient', patch, wanted),
      await subject.inference.read('gradient', patch, wanted),
    ].map(({ sites, weights, factors }) => [...sites.flat(), ...weights, ...factors.flatMap(Object.values)]);
    expect(Math.max(...expected.map(({ data }, i) => relativeGap(found[i].data, data)))).toBeLessThan(limit);
  }
}

describe.skipIf(!WEBGPU)('WebGPU', () => {
  test.each(casesOf(['llama-f16', 'qwen3-5-text'], ['gpt2', 'gemma4-text', 'qwen2', 'gemma3', 'gpt-neox']))(
    "tiny %s gives transformers' tokens and the CPU's numbers and gradients",
    (name) => expectLikeTransformers(name, { device: 'webgpu' }),
  );

  test('a grade names the device, and its caches are apart from those of the CPU', async () => {
    const workspace = scratch();
    expect((await gradeWith(['--device', 'webgpu'], workspace)).provenance).toMatchObject({
      provider: 'webgpu',
      gpu: expect.any(String),
    });
    expect((await gradeWith(['--device', 'cpu'], workspace)).provenance.provider).toBe('cpu');
    expect(readdirSync(join(workspace, 'cache', 'answers'))).toHaveLength(2);
  });

  test('the keys and values stay on the device', async () => {
    const { checkpoint, identity } = llama.model;
    const inference = new LocalInference(checkpoint, { ...identity, execution: { provider: 'webgpu' } });
    const original = OnnxSession.prototype.run;
    const run = vi.spyOn(OnnxSession.prototype, 'run');
    onTestFinished(() => run.mockRestore());
    const places = [];
    run.mockImplementation(function (feeds, outputs) {
      if (feeds.mask) places.push([feeds.cached_keys.location, ...outputs]);
      return original.call(this, feeds, outputs);
    });
    await inference.generate(null, { prompts: [[10, 11]], maxNewTokens: 3, plain: true });
    await inference.model.close();
    expect(places.slice(3)).toEqual(Array(6).fill(['gpu-buffer', 'y']));
  });
});

describe('auto', () => {
  const good = { error: 1e-6, slowdown: 0.2, fingerprint: 'abc' };
  const chosen = (results, placement = {}) =>
    place(
      llama.model,
      placement,
      {},
      {
        candidates: () => Object.keys(results),
        compare: async (_, provider) => results[provider] ?? Promise.reject(new Error('It crashed')),
      },
    );

  test('takes the first GPU that matches the CPU, and says why it passed over the others', async () => {
    expect(await chosen({ cuda: null, webgpu: good })).toMatchObject({
      execution: { provider: 'webgpu', gpu: 'abc' },
      passedOver: ["cuda can't be used: It crashed."],
    });
    const { execution, passedOver } = await chosen({
      cuda: { ...good, error: NaN },
      dml: { ...good, error: 0.01 },
      webgpu: { ...good, slowdown: 9 },
    });
    expect([execution, ...passedOver]).toEqual([
      { provider: 'cpu' },
      expect.stringContaining('by NaN'),
      expect.stringContaining('by 0.01'),
      expect.stringContaining('9 times slower'),
    ]);
  });

  test('a device that is named may be slow, but not wrong', async () => {
    expect((await chosen({ webgpu: { ...good, slowdown: 9 } }, { device: 'webgpu' })).execution.provider).toBe(
      'webgpu',
    );
    await expect(chosen({ webgpu: { ...good, error: 1 } }, { device: 'webgpu' })).rejects.toThrow(
      /differ from the CPU's.*such as cpu/,
    );
  });
});

test.skipIf(cudaObstacle() || hasCudaLibraries())(
  'a device that is missing is refused with the way to get it',
  async () => {
    const generate = ['generate', ...LLAMA, '--prompts', prompts];
    await expectRefusal([...generate, '--device', 'cuda'], /doctor --install cuda/);
    await expectRefusal(generate, /only on macOS/, { INTRAWEIGHT_DEVICE: 'coreml' });
    await expectRefusal([...generate, '--device', 'tpu'], /auto, cpu, webgpu, cuda, dml, coreml/);
  },
);

test.skipIf(cudaObstacle())("installing CUDA runs the runtime's own installer, and checks what it left", async () => {
  const root = scratch();
  mkdirSync(join(root, 'script'));
  scratchFile('install.js', "throw new Error('getaddrinfo ENOTFOUND')", join(root, 'script'));
  await expect(installCuda(root)).rejects.toThrow(/ENOTFOUND.*api\.nuget\.org/);
  const folder = join(root, 'bin', 'napi-v6', 'linux', 'x64');
  mkdirSync(folder, { recursive: true });
  const script = `for (const name of ['cuda', 'shared']) require('fs').writeFileSync(${JSON.stringify(folder)} + '/libonnxruntime_providers_' + name + '.so', process.env.ONNXRUNTIME_NODE_INSTALL)`;
  scratchFile('install.js', script, join(root, 'script'));
  await installCuda(root);
  expect(readFileSync(join(folder, 'libonnxruntime_providers_cuda.so'), 'utf8')).toBe('cuda12');
});

describe('memory', () => {
  test.each(['llama-f16', 'gemma3', 'gpt2', 'gpt-neox', 'gemma4-text', 'qwen3-5-text'])(
    "the low-memory mode gives transformers' tokens and the usual gradients on tiny %s",
    (name) => expectLikeTransformers(name, { lowMemory: true }),
  );

  test('a model runs whole if it fits, in the low-memory mode if that does, and is otherwise refused with the figures', () => {
    const gemma = (gigabytes) => needsLowMemory(3.88e9, 7.76e9, gigabytes * 1e9);
    expect([gemma(32), gemma(16)]).toEqual([false, true]);
    expect(() => gemma(8)).toThrow(/about 20\.\d GB.*8\.\d GB in the low-memory mode.*has 8\.0 GB/);
  });

  test('commands estimate before loading, and a score says which mode made it', async () => {
    await expectRefusal(['generate', ...LLAMA, '--prompts', prompts], /needs about .* has 100 MB/, {
      INTRAWEIGHT_MEMORY_GB: '0.1',
    });
    vi.stubEnv('INTRAWEIGHT_MEMORY_GB', '0.4');
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await gradeWith([])).provenance).toMatchObject({ provider: 'cpu', low_memory: true });
  });
});
