// The mean of what a model's output matrix reads, [hidden]. A row times this is its token's mean logit. The weights alone don't give it.
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import texts from '../../../resources/rollouts/usual-texts.json';
import { writeCached } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { PACKAGE_ROOT } from '../../common/package';
import { tryJson } from '../../common/parse';
import { placementOf, readSettings } from '../../harness/workspace/settings';
import type { Workspace } from '../../harness/workspace/workspace';
import { place } from '../../infer/processes/placement';
import { Target } from '../../infer/processes/target';
import type { ModelIdentity } from '../../model/checkpoint';
import { locationOf, type OpenModel } from '../../model/open';
import { keyOf } from './model-rows';

/** Those of the SmolLM2 models, which need not be at hand. `npm run bench -- bench/usual-states` makes it. */
export const USUAL_STATES_PATH = join(PACKAGE_ROOT, 'resources', 'rollouts', 'usual-states.json');

let shipped: Map<string, number[]> | undefined;

export function shippedState(model: ModelIdentity): number[] | undefined {
  shipped ??= new Map(Object.entries(JSON.parse(readFileSync(USUAL_STATES_PATH, 'utf8')) as Record<string, number[]>));
  return shipped.get(keyOf(model));
}

/** Over every position of six passages, each read as the answer to a prompt. */
export async function measureState(model: OpenModel): Promise<number[]> {
  const { tokenizer, checkpoint } = model;
  const prompt = tokenizer.encodeChat('Write a few lines.');
  const sequences = texts.map((text) => ({
    tokens: [...prompt, ...tokenizer.encodeContinuation(text).slice(0, -1)].slice(
      0,
      checkpoint.architecture.dimensions.context,
    ),
    from: prompt.length - 1,
  }));
  const target = new Target(locationOf(model));
  try {
    return [...(await target.read('meanState', null, { sequences }))];
  } finally {
    await target.stop();
  }
}

/** The model runs once, and the workspace keeps the result. */
export async function usualStateOf(model: OpenModel, workspace: Workspace): Promise<number[]> {
  const path = workspace.path('cache', 'usual-states', `${jsonDigest(model.identity).slice(0, 32)}.json`);
  const schema = z.array(z.number()).length(model.checkpoint.architecture.dimensions.hidden);
  const known =
    shippedState(model.identity) ?? schema.safeParse(tryJson(await readFile(path, 'utf8').catch(() => ''))).data;
  if (known) return known;
  const state = await measureState(await place(model, placementOf(await readSettings(workspace), {}), {}));
  await writeCached(path, JSON.stringify(state));
  return state;
}
