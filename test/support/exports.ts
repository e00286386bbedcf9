import { join } from 'node:path';
import { exportPatch } from '../../main/patch/exchange/export';
import { scratch } from './files';
import { inSandbox, tiny } from './models';

export const NAMES = ['llama', 'llama-f16', 'qwen2', 'qwen3', 'gemma3', 'gpt2'];

/** Rows, and rows or columns by the architecture. LoRA holds them exactly. */
export const SPARSE =
  'embed[20] = 2 * embed[21]\nunembed[30] *= -2\nlayers[1].heads[1].o_proj *= -2\nlayers[2].heads[0].v_proj *= 3\n';

export async function exported(name, script, as, rank?) {
  const subject = await tiny(name);
  const { patch } = (await inSandbox(subject, script)).sandbox;
  const result = await exportPatch(subject.model.checkpoint, patch, { as, rank, out: join(scratch(), 'new') });
  return { ...subject, patch, ...result };
}
