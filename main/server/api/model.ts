import { z } from 'zod';
import { VERSION } from '../../common/package';
import { CAPTURE_KINDS } from '../../engine/architectures/types';
import { fitOf, memoryFor } from '../../engine/execution';
import { SUGGESTED_MODELS } from '../../engine/models';
import type { OpenModel } from '../../engine/open';
import { runtimeInfo } from '../../engine/runtime';
import { hasTokenRows } from '../../patch/describe';
import { FUNCTIONS } from '../../patch/script/functions';
import { recipes } from '../../patch/script/recipes/library';
import { Printer } from '../../patch/script/print';
import { hubSettingsWith, readSettings } from '../../workspace/settings';
import { endpoint, nothing } from './endpoint';

/** All that the page needs to name a model's parts. */
export function infoOf(model: OpenModel) {
  const { architecture, tensors } = model.checkpoint;
  const printer = new Printer(model);
  const layers = Array.from({ length: architecture.dimensions.layers }, (__, layer) => layer);
  return {
    ...model.identity,
    ...architecture.dimensions,
    hasChat: model.tokenizer.chatTemplate !== undefined,
    captureKinds: CAPTURE_KINDS,
    transposed: architecture.transposed ?? false,
    neurons: layers.map((layer) => architecture.neurons(layer)),
    tensors: tensors.map((tensor) => ({
      ...tensor,
      code: printer.name(tensor),
      layer: layers.find((layer) => tensor.name.startsWith(architecture.layerPrefix(layer))),
      tokenRows: hasTokenRows(tensor, model),
    })),
    isCircuit: architecture.hasBareNames ?? false,
    functions: [...FUNCTIONS.values(), ...(architecture.hasBareNames ? [] : recipes().values())].map(
      ({ name, signature, summary, sandboxOnly }) => ({
        name,
        signature,
        summary,
        sandboxOnly,
      }),
    ),
  };
}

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
    const { cachedModels } = await import('../../engine/hub/cached-models');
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

  vocabulary: endpoint(nothing, async (_, { host }) => (await host.loaded()).inspector.vocabulary()),
};
