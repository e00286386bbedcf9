import { z } from 'zod';
import { VERSION } from '../../common/package';
import { fitOf, memoryFor } from '../../compute/execution';
import { runtimeInfo } from '../../compute/runtime';
import { endpoint, nothing } from '../../harness/host/endpoint';
import { infoOf } from '../../harness/host/summaries';
import { hubSettingsWith, readSettings } from '../../harness/workspace/settings';
import { SUGGESTED_MODELS } from '../../model/models';
import { inspectorOf } from '../inspector';

export const modelApi = {
  status: endpoint(nothing, (_, { host }) => ({
    version: VERSION,
    provider: runtimeInfo(host.current?.model.execution).provider,
    lowMemory: host.current?.model.execution?.lowMemory ?? false,
    obstacle: host.current?.model.obstacle,
    /** A file of the open model that is no longer as it was opened. */
    changedFile: host.current?.model.checkpoint.stamps.changed(),
    opening: host.opening,
    guest: host.guest,
    model: host.current && {
      ...host.current.model.identity,
      folder: host.current.model.checkpoint.folder,
      loading: host.current.loading,
    },
  })),

  /** Returns at once. `status` follows the download. */
  openModel: endpoint(z.object({ reference: z.string().trim().max(4096) }), ({ reference }, { host }) => {
    host.open(reference).catch(() => undefined);
  }),

  pageIsUp: endpoint(nothing, (_, { host }) => host.release()),

  cancelOpening: endpoint(nothing, (_, { host }) => host.cancelOpening()),

  models: endpoint(nothing, async (_, { host }) => {
    const { cache } = hubSettingsWith(await readSettings(host.workspace));
    const { cachedModels } = await import('../../model/hub/cached-models');
    const withMemory = <T extends { parameters?: number }>(model: T) => ({
      ...model,
      memory: model.parameters && memoryFor(model.parameters),
      fit: fitOf(model.parameters ?? 0),
    });
    return {
      suggested: SUGGESTED_MODELS.map(withMemory),
      cached: (await cachedModels(cache)).map(withMemory),
      cache,
    };
  }),

  modelInfo: endpoint(nothing, async (_, { host }) => infoOf((await host.loaded()).model)),

  vocabulary: endpoint(nothing, async (_, { host }) => inspectorOf(await host.loaded()).vocabulary()),
};
