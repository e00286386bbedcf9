import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export interface HubSettings {
  endpoint: string;
  /** The folder that huggingface_hub also uses. */
  cache: string;
  /** Where the hashes of checkpoints are kept: in the folder that huggingface_hub sets aside for other programs. */
  hashes: string;
  offline: boolean;
  token: string | undefined;
  /** Where the token is set, as it would follow "the token in". */
  tokenSource: string;
  proxy: { httpProxy: string; httpsProxy: string; noProxy: string };
}

const expand = (path: string): string => resolve(path.replace(/^~(?=$|[/\\])/, homedir()));

function readToken(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim() || undefined;
  } catch {
    return undefined;
  }
}

/** Reads the variables that huggingface_hub reads, in its order. */
export function hubSettings(env: NodeJS.ProcessEnv = process.env): HubSettings {
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface'));
  const tokenFile = expand(env.HF_TOKEN_PATH || join(home, 'token'));
  const httpProxy = env.http_proxy || env.HTTP_PROXY || '';
  return {
    endpoint: (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, ''),
    cache: expand(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home, 'hub')),
    hashes: join(expand(env.HF_ASSETS_CACHE || join(home, 'assets')), 'intraweight', 'hashes'),
    offline: /^(1|true|yes|on)$/i.test(env.HF_HUB_OFFLINE ?? ''),
    token: env.HF_TOKEN?.trim() || readToken(tokenFile),
    tokenSource: env.HF_TOKEN?.trim() ? 'HF_TOKEN' : tokenFile,
    proxy: {
      httpProxy,
      httpsProxy: env.https_proxy || env.HTTPS_PROXY || httpProxy,
      noProxy: env.no_proxy || env.NO_PROXY || '',
    },
  };
}
