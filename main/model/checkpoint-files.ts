import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../common/errors';
import { readText } from '../common/files';
import { fileWithin } from '../common/links';
import { parseJson, parseWith } from '../common/parse';
import { formatCount, quote } from '../common/text';
import type { StoredTensor } from '../tensor/safetensors';
import { locateInFile } from '../tensor/tensor-file';

/** Weights are in one file, or in shards that an index lists. */
export interface WeightFormat {
  single: string;
  index: string;
}

export const SAFETENSORS: WeightFormat = { single: 'model.safetensors', index: 'model.safetensors.index.json' };
export const PYTORCH: WeightFormat = { single: 'pytorch_model.bin', index: 'pytorch_model.bin.index.json' };
/** Where a checkpoint has both, the first is used. */
export const WEIGHT_FORMATS = [SAFETENSORS, PYTORCH];

export const formatIn = (folder: string): WeightFormat | undefined =>
  WEIGHT_FORMATS.find(({ single, index }) => [single, index].some((name) => existsSync(join(folder, name))));

export const REQUIRED_FILES = ['config.json', 'tokenizer.json'];
export const OPTIONAL_FILES = ['generation_config.json', 'tokenizer_config.json', 'chat_template.jinja'];
export const TEMPLATE_FOLDER = 'additional_chat_templates';
export const DEFAULT_TEMPLATE_FILE = `${TEMPLATE_FOLDER}/default.jinja`;
/** Older and rarer places for a tokenizer's settings. Most checkpoints that have them say the same elsewhere. */
export const SIDE_FILES = ['special_tokens_map.json', 'added_tokens.json', 'chat_template.json', DEFAULT_TEMPLATE_FILE];

const MAX_JSON_BYTES = 200e6;
const MAX_SHARDS = 4096;

/** People make a variant of a checkpoint by linking to its files, so such a link may leave the folder. */
export async function checkLink(folder: string, name: string): Promise<void> {
  const isOfACheckpoint = (real: string): boolean => basename(real) === name && formatIn(dirname(real)) !== undefined;
  await fileWithin(folder, name, isOfACheckpoint);
}

export const readCheckpointText = (folder: string, name: string): Promise<string> =>
  readText(join(folder, name), 'checkpoint file', MAX_JSON_BYTES);

export const readCheckpointJson = async (folder: string, name: string): Promise<unknown> =>
  parseJson(await readCheckpointText(folder, name), join(folder, name));

export const readOptionalJson = (folder: string, name: string): Promise<unknown> =>
  existsSync(join(folder, name)) ? readCheckpointJson(folder, name) : Promise.resolve({});

/** Which shard holds each tensor. Shards must be plain names, so an index can't point outside its folder. */
export async function readShardIndex(folder: string, { single, index }: WeightFormat): Promise<Record<string, string>> {
  const schema = z.object({ weight_map: z.record(z.string(), z.string()) });
  const { weight_map: shards } = parseWith(schema, await readCheckpointJson(folder, index), index);
  const names = [...new Set(Object.values(shards))];
  if (names.length > MAX_SHARDS)
    throw new UserError(
      `${index} names ${formatCount(names.length)} shards; the limit is ${formatCount(MAX_SHARDS)}. Save the model with a larger max_shard_size.`,
    );
  const ending = extname(single);
  const stray = names.find((name) => /[/\\:\0]/.test(name) || extname(name) !== ending);
  if (stray === undefined) return shards;
  throw new UserError(`${index} names the shard ${quote(stray)}; expected a ${ending} file in the same folder.`);
}

export interface LocatedTensor extends StoredTensor {
  /** As its file spells it. */
  name: string;
  /** With links resolved: the Hub cache is all links, and the runtime follows none. */
  path: string;
  /** The name of its file in the checkpoint. */
  file: string;
}

async function tensorsIn(folder: string, file: string): Promise<LocatedTensor[]> {
  const tensors = await locateInFile(join(folder, file));
  const path = await realpath(join(folder, file));
  return [...tensors].map(([name, tensor]) => ({ ...tensor, name, path, file }));
}

/** Finds every stored tensor of a checkpoint, sharded or not. */
export async function locateTensors(folder: string): Promise<{ files: string[]; tensors: Map<string, LocatedTensor> }> {
  const format = formatIn(folder);
  if (!format) {
    const other = (await readdir(folder)).find((name) => /\.(bin|pt|pth|gguf|onnx|safetensors)$/.test(name));
    throw new UserError(
      `${folder} has ${other ? quote(other) : 'no weights'}; expected ${SAFETENSORS.single}, ${PYTORCH.single} or the index of their shards. Save the model with save_pretrained.`,
    );
  }
  const single = existsSync(join(folder, format.single));
  const index = single ? {} : await readShardIndex(folder, format);
  const files = single ? [format.single] : [...new Set(Object.values(index))].toSorted();
  const tensors = new Map<string, LocatedTensor>();
  for (const file of files) {
    if (!single && existsSync(join(folder, file))) await checkLink(folder, file);
    for (const tensor of await tensorsIn(folder, file))
      if (single || index[tensor.name] === file) tensors.set(tensor.name, tensor);
  }
  const lost = Object.keys(index).find((name) => !tensors.has(name));
  if (lost === undefined) return { files, tensors };
  throw new UserError(
    `${format.index} puts ${quote(lost)} in ${index[lost]}, which lacks it. Fetch the checkpoint again.`,
  );
}

/** The same for one file, or for a folder whose files have any names. A name that two files share gets its file's in front. */
export async function locateAnyTensors(path: string): ReturnType<typeof locateTensors> {
  const isFile = (await stat(path)).isFile();
  const files = isFile
    ? [basename(path)]
    : (await readdir(path)).filter((name) => /\.safetensors$/i.test(name)).toSorted();
  if (!isFile && (files.length === 0 || formatIn(path) === SAFETENSORS)) return locateTensors(path);
  const tensors = new Map<string, LocatedTensor>();
  for (const file of files)
    for (const tensor of await tensorsIn(isFile ? dirname(path) : path, file))
      tensors.set(tensors.has(tensor.name) ? `${file}:${tensor.name}` : tensor.name, tensor);
  return { files, tensors };
}
