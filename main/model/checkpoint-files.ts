import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../common/errors';
import { readText } from '../common/files';
import { fileWithin } from '../common/links';
import { parseJson, parseWith } from '../common/parse';
import { formatCount, quote } from '../common/text';
import { readSafetensorsHeader, type StoredTensor } from '../tensor/safetensors';

export const SINGLE_FILE = 'model.safetensors';
export const SHARD_INDEX = 'model.safetensors.index.json';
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
  const isOfACheckpoint = (real: string): boolean =>
    basename(real) === name && [SINGLE_FILE, SHARD_INDEX].some((weights) => existsSync(join(dirname(real), weights)));
  await fileWithin(folder, name, isOfACheckpoint);
}

export const readCheckpointText = (folder: string, name: string): Promise<string> =>
  readText(join(folder, name), 'checkpoint file', MAX_JSON_BYTES);

export const readCheckpointJson = async (folder: string, name: string): Promise<unknown> =>
  parseJson(await readCheckpointText(folder, name), join(folder, name));

export const readOptionalJson = (folder: string, name: string): Promise<unknown> =>
  existsSync(join(folder, name)) ? readCheckpointJson(folder, name) : Promise.resolve({});

/** Which shard holds each tensor. Shards must be plain names, so an index can't point outside its folder. */
export async function readShardIndex(folder: string): Promise<Record<string, string>> {
  const schema = z.object({ weight_map: z.record(z.string(), z.string()) });
  const { weight_map: shards } = parseWith(schema, await readCheckpointJson(folder, SHARD_INDEX), SHARD_INDEX);
  const names = [...new Set(Object.values(shards))];
  if (names.length > MAX_SHARDS)
    throw new UserError(
      `${SHARD_INDEX} names ${formatCount(names.length)} shards; the limit is ${formatCount(MAX_SHARDS)}. Save the model with a larger max_shard_size.`,
    );
  const stray = names.find((name) => !/^[^/\\:\0]+\.safetensors$/.test(name));
  if (stray === undefined) return shards;
  throw new UserError(
    `${SHARD_INDEX} names the shard ${quote(stray)}; expected a .safetensors file in the same folder.`,
  );
}

export interface LocatedTensor extends StoredTensor {
  /** With links resolved: the Hub cache is all links, and the runtime follows none. */
  path: string;
  /** The name of its file in the checkpoint. */
  file: string;
}

/** Finds every stored tensor of a checkpoint, sharded or not. */
export async function locateTensors(folder: string): Promise<{ files: string[]; tensors: Map<string, LocatedTensor> }> {
  const single = existsSync(join(folder, SINGLE_FILE));
  if (!single && !existsSync(join(folder, SHARD_INDEX))) {
    const other = (await readdir(folder)).find((name) => /\.(bin|pt|pth|gguf|onnx|safetensors)$/.test(name));
    throw new UserError(
      `${folder} has ${other ? quote(other) : 'no weights'}; expected ${SINGLE_FILE} or ${SHARD_INDEX}. Save the model with save_pretrained.`,
    );
  }
  const index = single ? {} : await readShardIndex(folder);
  const files = single ? [SINGLE_FILE] : [...new Set(Object.values(index))].toSorted();
  const tensors = new Map<string, LocatedTensor>();
  for (const file of files) {
    if (!single && existsSync(join(folder, file))) await checkLink(folder, file);
    const header = await readSafetensorsHeader(join(folder, file));
    const path = await realpath(join(folder, file));
    for (const [name, tensor] of header.tensors)
      if (single || index[name] === file) tensors.set(name, { ...tensor, path, file });
  }
  const lost = Object.keys(index).find((name) => !tensors.has(name));
  if (lost === undefined) return { files, tensors };
  throw new UserError(
    `${SHARD_INDEX} puts ${quote(lost)} in ${index[lost]}, which lacks it. Fetch the checkpoint again.`,
  );
}

/** The same for one file, or for a folder whose files have any names. A name that two files share gets its file's in front. */
export async function locateAnyTensors(path: string): ReturnType<typeof locateTensors> {
  const isFile = (await stat(path)).isFile();
  const files = isFile
    ? [basename(path)]
    : (await readdir(path)).filter((name) => /\.safetensors$/i.test(name)).toSorted();
  if (!isFile && (files.length === 0 || files.includes(SINGLE_FILE) || existsSync(join(path, SHARD_INDEX))))
    return locateTensors(path);
  const tensors = new Map<string, LocatedTensor>();
  for (const file of files) {
    const real = await realpath(join(isFile ? dirname(path) : path, file));
    for (const [name, tensor] of (await readSafetensorsHeader(real)).tensors)
      tensors.set(tensors.has(name) ? `${file}:${name}` : name, { ...tensor, path: real, file });
  }
  return { files, tensors };
}
