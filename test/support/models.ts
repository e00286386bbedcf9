import { Random } from '../../main/common/random';
import { architectureOf } from '../../main/model/architectures';
import { openFolder } from '../../main/model/open';
import { LocalInference } from '../../main/infer/inference';
import { runScript } from '../../main/script/run';
import { Sandbox } from '../../main/script/sandbox';
import { sizeOf, wholeRegion } from '../../main/tensor/array';
import { encode } from '../../main/tensor/dtype';
import { serializeSafetensors } from '../../main/tensor/safetensors';
import { copyOfTiny, fixture, readJson, scratchFile } from './files';

export const SMALL_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const EMBED = 'model.embed_tokens.weight';
export const UP = 'model.layers.1.mlp.up_proj.weight';

/** Tests on the default model take minutes, so they run only under `npm run test:default-model`. */
export const WITH_DEFAULT_MODEL = process.env.npm_lifecycle_event === 'test:default-model';

/** The two tiers that CI runs have a time limit, so they leave out some repeats. Any other run takes the `more` too. */
export const casesOf = (some, more) =>
  ['test', 'test:slow'].includes(process.env.npm_lifecycle_event) ? some : [...some, ...more];

/** Every architecture, and a second checkpoint where it has ways that one can't show. */
export const TINY_MODELS = [
  'llama',
  'llama-f16',
  'qwen2',
  'qwen3',
  'gemma3-text',
  'gemma3',
  'gpt2',
  'gpt-neox',
  'gemma2',
  'olmo2',
  'phi3',
  'smollm3',
  'mistral',
  'granite',
  'gemma4-text',
  'gemma4',
  'qwen3-5-text',
  'qwen3-5',
];

export async function tiny(name = 'llama') {
  const model = await openFolder(fixture('tiny', name));
  return { model, inference: new LocalInference(model.checkpoint, model.identity) };
}

export async function inSandbox({ model, inference }, script, options = {}) {
  const sandbox = new Sandbox(model, inference, options);
  const [printed, warnings] = [[], []];
  await runScript(script, sandbox, {
    ...options,
    onPrint: (text) => printed.push(text),
    onWarning: (warning) => warnings.push(warning),
  });
  return { sandbox, printed, warnings, writes: sandbox.writes.map(({ write }) => write) };
}

export function valuesOf(weights, name, region?) {
  const tensor = weights.tensor(name);
  return weights.read(tensor, region ?? wholeRegion(tensor.shape));
}

export const largestGap = (a, b) =>
  a.length === b.length ? Array.from(a).reduce((gap, value, i) => Math.max(gap, Math.abs(value - b[i])), 0) : Infinity;

/** A one-layer checkpoint of noise, with an embedding of any size. */
export function tallCheckpoint(vocab_size, hidden_size, config = {}) {
  const folder = copyOfTiny('llama', { vocab_size, hidden_size, num_hidden_layers: 1, ...config });
  const { shapes, output } = architectureOf(readJson(folder, 'config.json'));
  const random = new Random('tall');
  const noise = encode(
    Float32Array.from({ length: 1_000_003 }, () => 0.05 * random.normal()),
    'BF16',
  );
  const tensors = [...shapes]
    .filter(([name]) => name !== output)
    .map(([name, shape]) => ({ name, shape, dtype: 'BF16', bytes: Buffer.alloc(2 * sizeOf(shape), noise) }));
  scratchFile('model.safetensors', serializeSafetensors(tensors, {}), folder);
  return folder;
}

/** The tiny model with one FP32 matrix for its `embed`, so that a script's results can be compared with NumPy's. */
export function withEmbedding({ model }, rows) {
  const tensor = { name: EMBED, aliases: [EMBED], shape: [rows.length, rows[0].length], dtype: 'F32', writable: true };
  const { architecture, tensors } = model.checkpoint;
  const checkpoint = {
    architecture: { ...architecture, output: EMBED },
    tensors: [tensor, ...tensors.filter(({ name }) => name !== EMBED)],
    readRows: (_, first, count) => encode(Float32Array.from(rows.slice(first, first + count).flat()), 'F32'),
  };
  return { model: { ...model, checkpoint } };
}
