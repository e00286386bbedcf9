// What every way of solving for an edit works with, and what it gives.
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { readCachedValue, writeCachedValue } from '../../common/cached';
import { jsonDigest } from '../../common/hash';
import type { Progress, Work } from '../../common/work';
import { runtimeInfo } from '../../compute/runtime';
import type { GenerateRequest, Inference } from '../../infer/inference';
import type { LowRank } from '../../infer/interventions';
import { bytesIn } from '../../infer/remembering';
import { partOf } from '../../model/architectures/parts';
import type { OpenModel } from '../../model/open';
import type { Patch } from '../../patch/patch-file';
import type { NdArray } from '../../tensor/array';
import type { Ask } from '../trace/donors';

/** Raise it with any change that gives another edit, so that no stored one is taken for it. */
export const SOLVER_VERSION = 1;

/** For each k, a layer's MLP also writes `values[k]`, times what `readers[k]` reads from its neurons. */
export interface Edit {
  layer: number;
  /** [rank, hidden] */
  values: NdArray;
  /** [rank, neurons] */
  readers: NdArray;
}

/** How a search stands after so many steps, at the best edit that it has found. */
export interface Standing {
  steps: number;
  edits: Edit[];
  /** The probability of the wanted answer, on the example where it is least. */
  probability: number;
}

export interface Solver {
  model: OpenModel;
  /** The weights that the edit is added to. */
  patch: Patch;
  /** Both run under those weights, or with `onBase` under the pristine ones. */
  ask: Ask;
  generate(request: GenerateRequest, onBase?: boolean): Promise<number[][]>;
  /** Called before anything is computed that is not kept already. It may throw to prevent that. */
  beforeComputing?(): void;
  onProgress?(progress: Progress): void;
  onStep?(standing: Standing): Promise<void>;
}

export function solverOn(
  model: OpenModel,
  inference: Inference,
  patch: Patch,
  { signal, onProgress }: Work = {},
): Solver {
  const weights = (onBase?: boolean): Patch | null => (onBase || patch.changes.length === 0 ? null : patch);
  return {
    model,
    patch,
    ask: (name, request, onBase) => inference.read(name, weights(onBase), request, { signal, isPassing: true }),
    generate: (request, onBase) => inference.generate(weights(onBase), request, { signal }),
    onProgress,
  };
}

export function factorsOf({ checkpoint }: OpenModel, { layer, values, readers }: Edit): LowRank {
  const { tensor, isTransposed } = partOf(checkpoint.architecture, layer, 'mlp.out');
  return isTransposed ? { tensor, left: readers, right: values } : { tensor, left: values, right: readers };
}

/** The layer at a share of the model's depth. The last is never chosen, since no later token can read what it writes. */
export function layerAt({ checkpoint }: OpenModel, share: number): number {
  const { layers } = checkpoint.architecture.dimensions;
  return Math.max(0, Math.min(layers - 2, Math.round(share * layers)));
}

/** A workspace that can't be written to only makes the next time slower. */
export const folderOf = async (model: OpenModel): Promise<string | undefined> =>
  model.solvedFolder?.().catch(() => undefined);

const recent = new LRUCache<string, object>({ maxSize: 300e6, sizeCalculation: bytesIn });

const nameOf = ({ identity, content, execution }: OpenModel, key: unknown[]): string =>
  jsonDigest([SOLVER_VERSION, identity, content, runtimeInfo(execution), key]).slice(0, 32);

/** What `compute` gives, once for a model and a key. The caller must not change it. */
export async function kept<T extends object>(solver: Solver, key: unknown[], compute: () => Promise<T>): Promise<T> {
  const name = nameOf(solver.model, key);
  let value = recent.get(name) as T | undefined;
  if (value) return value;
  const folder = await folderOf(solver.model);
  value = folder === undefined ? undefined : await readCachedValue<T>(join(folder, name));
  if (!value) {
    solver.beforeComputing?.();
    value = await compute();
    if (folder !== undefined) await writeCachedValue(join(folder, name), value);
  }
  recent.set(name, value);
  return value;
}

/** A search of at most so many steps. While someone watches it, each step is kept as the result of stopping there. */
export function keptSearch(
  solver: Solver,
  key: unknown[],
  steps: number | undefined,
  run: (solver: Solver) => Promise<Standing>,
): Promise<Standing> {
  const onStep = async (standing: Standing): Promise<void> => {
    solver.onProgress?.({ label: `Solving, step ${standing.steps + 1}` });
    if (solver.onStep) recent.set(nameOf(solver.model, [...key, standing.steps]), standing);
    await solver.onStep?.(standing);
  };
  return kept(solver, [...key, steps], () => run({ ...solver, onStep }));
}
