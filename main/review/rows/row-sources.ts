// Finds the pristine rows of a rollout's model. It never downloads.
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { LRUCache } from 'lru-cache';
import { UserError } from '../../common/errors';
import { oneLine } from '../../common/text';
import { hubSettingsWith, readSettings } from '../../harness/workspace/settings';
import type { Workspace } from '../../harness/workspace/workspace';
import { isCommit, RepoCache } from '../../model/hub/cache';
import { isRunnable } from '../../model/hub/snapshot';
import { type OpenModel, openFolder, parseHubReference } from '../../model/open';
import { readSafetensorsHeader } from '../../tensor/safetensors';
import { BundleRows } from './bundle-rows';
import { CheckpointRows } from './checkpoint-rows';
import { keyOf, type ModelRows } from './model-rows';

/** As a rollout's entry has it. */
export interface NamedModel {
  model_id: string | null;
  revision: string | null;
}

interface Source {
  /** Changes when the rows that it gives may. */
  stamp: string;
  load(): Promise<ModelRows | undefined>;
}

export class RowSources {
  /** Checkpoints and bundles that were passed over, and why. */
  readonly problems = new Set<string>();
  private readonly bundles = new Set<string>();
  private readonly headers = new Map<string, { stamp: string; model: string }>();
  private readonly opened = new WeakMap<OpenModel, CheckpointRows>();
  private readonly loaded = new LRUCache<string, Promise<ModelRows | undefined>>({ max: 4 });

  constructor(
    private readonly workspace: Workspace,
    bundles: readonly string[] = [],
    private readonly open?: OpenModel,
  ) {
    this.addBundles(bundles);
  }

  addBundles(paths: readonly string[]): void {
    for (const path of paths) this.bundles.add(path);
  }

  /** From the open model if it is that one, else from the Hub's cache, else from bundles. */
  async rowsFor(model: NamedModel, open?: OpenModel): Promise<ModelRows | undefined> {
    for await (const source of this.sources(model, open)) {
      const rows = await source.load();
      if (rows) return rows;
    }
    return undefined;
  }

  /** Says where its rows would come from, without reading them. */
  async stampFor(model: NamedModel, open?: OpenModel): Promise<string> {
    for await (const { stamp } of this.sources(model, open)) return stamp;
    return 'none';
  }

  private async *sources({ model_id, revision }: NamedModel, open: OpenModel | undefined): AsyncGenerator<Source> {
    if (model_id === null || revision === null) return;
    const key = keyOf({ model_id, revision });
    const model = [open, this.open].find((one) => one && keyOf(one.identity) === key);
    if (model) {
      if (!this.opened.has(model)) this.opened.set(model, new CheckpointRows(model, this.workspace));
      yield { stamp: 'checkpoint', load: async () => this.opened.get(model) };
    }

    const folder = await this.snapshotOf(model_id, revision);
    if (folder) {
      const load = async (): Promise<ModelRows | undefined> => {
        // A snapshot that has been edited is no longer that commit.
        const snapshot = await openFolder(folder, { browse: true });
        return keyOf(snapshot.identity) === key ? new CheckpointRows(snapshot, this.workspace) : undefined;
      };
      yield { stamp: 'checkpoint', load: () => this.once(folder, load) };
    }

    const paths = await this.bundlesOf(key);
    if (paths.length === 0) return;
    const stamp = paths.map((path) => `${basename(path)} ${this.headers.get(path)!.stamp}`).join('\n');
    const load = async (): Promise<ModelRows | undefined> => {
      const rows = new BundleRows({ model_id, revision });
      for (const path of paths) await this.tolerate(rows.add(path));
      return rows.tensors.length > 0 ? rows : undefined;
    };
    yield { stamp, load: () => this.once(`${paths.join()} ${stamp}`, load) };
  }

  private async snapshotOf(id: string, revision: string): Promise<string | undefined> {
    // Both come from someone else's file, and become a path.
    if (!isCommit(revision) || id.includes('@') || !parseHubReference(id)) return undefined;
    const repo = new RepoCache(hubSettingsWith(await readSettings(this.workspace)).cache, id);
    return (await this.tolerate(isRunnable(repo, revision))) ? repo.snapshot(revision) : undefined;
  }

  private async bundlesOf(key: string): Promise<string[]> {
    const paths: string[] = [];
    for (const path of this.bundles) {
      const stats = await stat(path).catch(() => undefined);
      if (!stats) continue;
      const stamp = `${stats.size} ${stats.mtimeMs}`;
      if (this.headers.get(path)?.stamp !== stamp) {
        const { model_id = '', revision = '' } = (await this.tolerate(readSafetensorsHeader(path)))?.metadata ?? {};
        this.headers.set(path, { stamp, model: keyOf({ model_id, revision }) });
      }
      if (this.headers.get(path)!.model === key) paths.push(path);
    }
    return paths.toSorted();
  }

  private once(key: string, load: () => Promise<ModelRows | undefined>): Promise<ModelRows | undefined> {
    if (!this.loaded.has(key)) this.loaded.set(key, this.tolerate(load()));
    return this.loaded.get(key)!;
  }

  private tolerate<T>(job: Promise<T>): Promise<T | undefined> {
    return job.catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      this.problems.add(oneLine(error.message));
      return undefined;
    });
  }
}
