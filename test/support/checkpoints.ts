import { cpSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseSafetensors, serializeSafetensors } from '../../main/tensor/safetensors';
import { copyOfTiny, fixture, readJson, scratch, scratchFile } from './files';

/** Writes files by name, each from text or JSON. */
export function withFiles(files, folder = scratch()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    scratchFile(name, typeof content === 'string' ? content : JSON.stringify(content), folder);
  }
  return folder;
}

/** A checkpoint in test/fixtures/cases, put together in a scratch folder, and what transformers gives for it. */
export function checkpointCase(name) {
  const { weights, files, expected } = readJson(fixture('cases', `${name}.json`));
  const folder = withFiles(files);
  cpSync(fixture('cases', weights), join(folder, 'model.safetensors'));
  return { folder, expected };
}

/** A copy of a tiny checkpoint in which `change` gives the tensors that are stored in place of each. */
export function storedAnew(name, change, config = {}) {
  const folder = copyOfTiny(name, config);
  const file = readFileSync(join(folder, 'model.safetensors'));
  const tensors = [...parseSafetensors(file, name).tensors].flatMap(([key, { dtype, shape, offset, length }]) =>
    change({ name: key, dtype, shape, bytes: file.subarray(offset, offset + length) }),
  );
  scratchFile('model.safetensors', serializeSafetensors(tensors, { format: 'pt' }), folder);
  return folder;
}

/** Other names that transformers loads the tiny checkpoints from: a label, the checkpoint, and what is replaced in each name. */
export const NAMINGS = [
  ['a base model', 'llama', /^model\./, ''],
  ['only the tied head', 'llama', 'model.embed_tokens', 'lm_head'],
  ['a wrapped model', 'llama-f16', /^/, 'model.'],
  ['a base model beside its head', 'llama-f16', /^model\./, ''],
  ["GPT-2's prefix", 'gpt2', /^/, 'transformer.'],
  ["only GPT-2's head", 'gpt2', /^wte/, 'lm_head'],
  ['a multimodal base model', 'gemma3', /^language_model\.model/, 'language_model'],
  ['names as they are in memory', 'gemma3', /^(?:(language_model\.)model\.)?/, 'model.$1'],
  ['a doubled model', 'gemma3', /^language_model/, 'model.language_model'],
  ['only the multimodal head', 'gemma3', 'model.embed_tokens', 'lm_head'],
];

export const renamed = (name, from, to) =>
  storedAnew(name, (tensor) => ({ ...tensor, name: tensor.name.replace(from, to) }));

/** The tiny Llama as torch.save wrote it, with one storage for its tied tensors. `isSharded` puts it behind an index. */
export function pickledLlama(isSharded = false) {
  const folder = copyOfTiny();
  const weights = join(folder, 'model.safetensors');
  const names = [...parseSafetensors(readFileSync(weights), weights).tensors.keys()];
  const file = isSharded ? 'pytorch_model-00001-of-00001.bin' : 'pytorch_model.bin';
  const weight_map = Object.fromEntries(names.map((name) => [name, file]));
  rmSync(weights);
  cpSync(fixture('torch', 'llama.bin'), join(folder, file));
  return withFiles(isSharded ? { 'pytorch_model.bin.index.json': { weight_map } } : {}, folder);
}
