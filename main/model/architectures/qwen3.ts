import { parseWith } from '../../common/parse';
import { llamaLike, size } from './llama';
import { qwenConfig, qwenWindow } from './qwen2';
import type { Architecture } from './types';

const qwen3Config = qwenConfig.extend({ head_dim: size.max(4096).default(128) });

/** Llama with normed query and key heads, whose size is not hidden / heads. */
export function qwen3(json: unknown): Architecture {
  const config = parseWith(qwen3Config, json, 'config.json');
  return llamaLike(config, { qkNorm: true, window: qwenWindow(config) });
}
