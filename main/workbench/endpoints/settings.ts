import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { hubSettings } from '../../model/hub/settings';
import { runtimeInfo } from '../../compute/runtime';
import { changeSettings, placementOf, readSettings, settingsFields } from '../../harness/workspace/settings';
import { endpoint, nothing } from '../../harness/host/endpoint';

export const settingsApi = {
  /** A token never goes back to the page. */
  settings: endpoint(nothing, async (_, { host }) => {
    const settings = await readSettings(host.workspace);
    const { hub_token, hub_endpoint = '', proxy = '', offline = false, threads = 0 } = settings;
    const { judge_model = '', judge_url = '', judge_api = '', judge_key } = settings;
    const { device = 'auto', lowMemory: low_memory = false } = placementOf(settings, host.placement);
    const environment = hubSettings();
    return {
      saved: { hub_endpoint, proxy, offline, threads, device, low_memory, judge_model, judge_url, judge_api },
      editor: {
        editor_model: settings.editor_model ?? '',
        editor_url: settings.editor_url ?? '',
        editor_api: settings.editor_api ?? '',
        editor_effort: settings.editor_effort ?? '',
        editor_manifest: settings.editor_manifest ?? 'full',
        editor_max_output_tokens: settings.editor_max_output_tokens ?? null,
        editor_timeout: settings.editor_timeout ?? null,
        editor_input_price: settings.editor_input_price ?? null,
        editor_cached_price: settings.editor_cached_price ?? null,
        editor_cache_write_price: settings.editor_cache_write_price ?? null,
        editor_output_price: settings.editor_output_price ?? null,
        editor_max_spend: settings.editor_max_spend ?? null,
      },
      hasEditorKey: Boolean(settings.editor_key),
      hasJudgeKey: Boolean(judge_key),
      token: hub_token ? ('settings' as const) : environment.token ? ('environment' as const) : null,
      environment: { endpoint: new URL(environment.endpoint).origin, offline: environment.offline },
      runtime: runtimeInfo(host.current?.model.execution),
      passedOver: host.current?.model.passedOver ?? [],
      cores: availableParallelism(),
      workspace: host.workspace.root,
    };
  }),

  changeSettings: endpoint(z.strictObject(settingsFields).partial(), async (changes, { host, signal }) => {
    const settings = await readSettings(host.workspace);
    const { threads = 0 } = settings;
    // A device that doesn't work is not saved.
    if (changes.device !== undefined || changes.low_memory !== undefined) {
      const { device, lowMemory } = placementOf(settings, host.placement);
      await host.setPlacement(
        { device: changes.device ?? device, lowMemory: changes.low_memory ?? lowMemory },
        { signal },
      );
    }
    await changeSettings(host.workspace, changes);
    if (changes.threads !== undefined && changes.threads !== threads) host.setThreads(changes.threads);
  }),
};
