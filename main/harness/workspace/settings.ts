import { z } from 'zod';
import { writeJson } from '../../common/files';
import { PROVIDERS } from '../../compute/execution';
import { type HubSettings, hubSettings } from '../../model/hub/settings';
import type { Placement } from '../../infer/processes/placement';
import type { Workspace } from './workspace';

const FILE = 'settings.json';

const url = z
  .url({ protocol: /^https?$/, error: 'expected an address that starts with http:// or https://' })
  .or(z.literal(''));

const secret = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]{0,500}$/, 'expected a token without spaces');

const dollars = z.number().min(0).max(1e6).nullable();

const api = z.enum(['chat', 'responses', '']);

/** An empty value leaves the choice to the environment. */
export const settingsFields = {
  hub_token: secret,
  hub_endpoint: url,
  proxy: url,
  offline: z.boolean(),
  /** 0 is one for each core. */
  threads: z.int().min(0).max(256),
  device: z.enum(['auto', ...PROVIDERS]),
  low_memory: z.boolean(),
  /** Empty for no judge. */
  judge_model: z.string().trim().max(200),
  judge_url: url,
  judge_api: api,
  judge_key: secret,
  /** The LLM editor that the workbench offers. Empty for none. */
  editor_model: z.string().trim().max(200),
  editor_url: url,
  editor_api: api,
  editor_key: secret,
  editor_effort: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[\w-]{0,40}$/, 'expected one word, such as low, medium or high'),
  editor_manifest: z.enum(['full', 'compact']),
  editor_max_output_tokens: z.int().min(1).max(1e6).nullable(),
  /** Seconds to wait for a reply. */
  editor_timeout: z.int().min(1).max(86_400).nullable(),
  /** For a million tokens. */
  editor_input_price: dollars,
  editor_cached_price: dollars,
  editor_cache_write_price: dollars,
  editor_output_price: dollars,
  /** For each rollout in the workbench. */
  editor_max_spend: dollars,
};

const schema = z.looseObject(settingsFields).partial();

export type Settings = z.output<typeof schema>;

export const readSettings = async (workspace: Workspace): Promise<Settings> =>
  (await workspace.read(schema, FILE)) ?? {};

/** Only its owner may read the file, since it may hold a token. */
export const changeSettings = (workspace: Workspace, changes: Settings): Promise<void> =>
  workspace.exclusively(FILE, async () =>
    writeJson(await workspace.writable(FILE), { ...(await readSettings(workspace)), ...changes }, 0o600),
  );

/** The environment's Hub settings, overruled by the workspace's. */
export function hubSettingsWith({ hub_token, hub_endpoint, proxy, offline }: Settings): HubSettings {
  const settings = hubSettings({
    ...process.env,
    ...(hub_token && { HF_TOKEN: hub_token }),
    ...(hub_endpoint && { HF_ENDPOINT: hub_endpoint }),
    ...(proxy && { http_proxy: proxy, https_proxy: proxy }),
    ...(offline && { HF_HUB_OFFLINE: '1' }),
  });
  return hub_token?.trim() ? { ...settings, tokenSource: 'Settings' } : settings;
}

/** Child processes that start from now on inherit it. */
export function setThreads(threads: number | undefined): void {
  if (threads !== undefined) process.env.INTRAWEIGHT_THREADS = String(threads);
}

/** A command's flags overrule the settings, also one that they only conflict with. */
export const placementOf = (settings: Settings, { device, lowMemory }: Placement = {}): Placement => ({
  device: device ?? (lowMemory ? undefined : settings.device),
  lowMemory: lowMemory ?? (device && device !== 'auto' && device !== 'cpu' ? false : settings.low_memory),
});
