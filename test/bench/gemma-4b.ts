// A random checkpoint of Gemma 3 4B's shape goes through an edit and an official grade. It needs 9 GB of disk, and Linux to weigh processes.
import { closeSync, copyFileSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Random } from '../../main/common/random';
import { architectureOf } from '../../main/model/architectures';
import { sizeOf } from '../../main/tensor/array';
import { encode } from '../../main/tensor/dtype';
import { CAN_LIST_CHILDREN, childrenOf, launch } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';

const CONFIG = {
  model_type: 'gemma3',
  eos_token_id: [1, 106],
  text_config: {
    hidden_size: 2560,
    intermediate_size: 10_240,
    num_hidden_layers: 34,
    sliding_window: 1024,
    rope_scaling: { rope_type: 'linear', factor: 8 },
  },
};

/** SigLIP: 27 layers of width 1,152, on 64 × 64 patches. */
function visionShapes() {
  const [width, inner] = [1152, 4304];
  const shapes = [['embeddings.position_embedding.weight', [4096, width]]];
  const declare = (module, ...shape) => shapes.push([`${module}.weight`, shape], [`${module}.bias`, shape.slice(0, 1)]);
  declare('embeddings.patch_embedding', width, 3, 14, 14);
  declare('post_layernorm', width);
  for (let layer = 0; layer < 27; layer++) {
    const at = `encoder.layers.${layer}.`;
    for (const part of 'qkv'.split('').concat('out')) declare(`${at}self_attn.${part}_proj`, width, width);
    for (const norm of ['layer_norm1', 'layer_norm2']) declare(at + norm, width);
    declare(`${at}mlp.fc1`, inner, width);
    declare(`${at}mlp.fc2`, width, inner);
  }
  return [
    ...shapes.map(([name, shape]) => [`vision_tower.vision_model.${name}`, shape]),
    ['multi_modal_projector.mm_input_projection_weight', [width, 2560]],
    ['multi_modal_projector.mm_soft_emb_norm.weight', [width]],
  ];
}

function writeCheckpoint(folder) {
  const { shapes, spellings, output } = architectureOf(CONFIG);
  const tensors = [
    ...visionShapes(),
    ...[...shapes].filter(([name]) => name !== output).map(([name, shape]) => [spellings(name)[0], shape]),
  ];
  const random = new Random('4B');
  const noise = encode(
    Float32Array.from({ length: 8_000_009 }, () => 0.02 * random.normal()),
    'BF16',
  );
  const weight_map = {};
  [tensors.slice(0, 640), tensors.slice(640)].forEach((shard, i) => {
    const name = `model-0000${i + 1}-of-00002.safetensors`;
    let size = 0;
    const entries = shard.map(([key, shape]) => [
      key,
      { dtype: 'BF16', shape, data_offsets: [size, (size += 2 * sizeOf(shape))] },
    ]);
    for (const [key] of shard) weight_map[key] = name;
    const json = JSON.stringify(Object.fromEntries(entries));
    const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
    header.writeBigUInt64LE(BigInt(header.length - 8));
    header.write(json, 8);
    const file = openSync(join(folder, name), 'w');
    writeSync(file, header);
    // The noise repeats at a prime length, so no two tensors are equal.
    while (size > 0) size -= writeSync(file, noise, 0, Math.min(size, noise.length));
    closeSync(file);
  });
  scratchFile('model.safetensors.index.json', JSON.stringify({ weight_map }), folder);
  scratchFile('config.json', JSON.stringify(CONFIG), folder);
  // Every row needs a word, or most answers would be empty.
  const tokenizer = readJson(fixture('tiny', 'gemma3', 'tokenizer.json'));
  for (let id = Object.keys(tokenizer.model.vocab).length; id < 262_144; id++) tokenizer.model.vocab[`Ġw${id}`] = id;
  scratchFile('tokenizer.json', JSON.stringify(tokenizer), folder);
  for (const name of ['tokenizer_config.json', 'chat_template.jinja'])
    copyFileSync(fixture('tiny', 'gemma3', name), join(folder, name));
  return tensors;
}

/** Of a process and all below it. Pages of the checkpoint count for each process that has touched them. */
function residentBytes(pid) {
  try {
    return childrenOf(pid).reduce(
      (sum, child) => sum + residentBytes(child),
      1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]),
    );
  } catch {
    return 0;
  }
}

test.skipIf(!CAN_LIST_CHILDREN)("Gemma 3 4B's shape", { timeout: 3_600_000 }, async () => {
  const folder = scratch();
  const tensors = writeCheckpoint(folder);
  expect([tensors.length, Math.round(tensors.reduce((sum, [, shape]) => sum + sizeOf(shape), 0) / 1e7)]).toEqual([
    883, 430,
  ]);
  // Random weights pass no family's calibration, so the task is one that this edit can meet.
  const script =
    'h = residual(chat("silver"), layer=-1, position=-1)\nunembed[" cube"] = 3 * unit(h)\nlayers[33].mlp.down_proj[:, :8] *= 0.5';
  const task = {
    format: 'intraweight.task.v1',
    max_new_tokens: 4,
    targets: [{ prompt: 'silver', check: 'contains', value: 'cube' }],
    controls: [{ prompt: 'Give the number of edges', check: 'lacks', value: 'doctor' }],
  };
  const started = performance.now();
  const { child, ended } = launch(
    [
      'grade',
      '--model',
      folder,
      '--task',
      scratchFile('a.task.json', JSON.stringify(task)),
      '--script',
      scratchFile('a.patch.py', script),
      '--device',
      'cpu',
      '--json',
    ],
    { INTRAWEIGHT_MEMORY_GB: '20' },
  );
  let peak = 0;
  const watch = setInterval(() => (peak = Math.max(peak, residentBytes(child.pid))), 100);
  onTestFinished(() => clearInterval(watch));
  const { code, stdout, stderr } = await ended;
  expect(code, stderr).toBe(0);
  const { reward, provenance, patch } = JSON.parse(stdout);
  console.table([
    {
      'peak GB': Number((peak / 1e9).toFixed(1)),
      'of 20 GB': Number((peak / 20e9).toFixed(2)),
      seconds: Math.round((performance.now() - started) / 1000),
      reward,
      changed: patch.changed_parameters,
      'low memory': provenance.low_memory,
    },
  ]);
  expect([peak < 20e9, reward > 0]).toEqual([true, true]);
});
