// One command's share of a run. The run ends when a sitting gets to its end with no failure.
import { join } from 'node:path';
import { sum } from '../../../common/lists';
import { CellCache } from '../../../harness/cell-cache';

export class JudgeRun {
  private readonly caches = new Map<string, Promise<CellCache>>();

  /** `run` is the same whenever the same work is asked for. */
  constructor(
    private readonly run: string,
    private readonly fresh = false,
  ) {}

  cacheIn(folder: string): Promise<CellCache> {
    if (!this.caches.has(folder))
      this.caches.set(folder, CellCache.open(join(folder, 'cells.jsonl'), this.run, this.fresh));
    return this.caches.get(folder)!;
  }

  /** Gives how many remote replies came from earlier sittings. */
  async finish(): Promise<number> {
    const caches = await Promise.all(this.caches.values());
    if (!caches.some(({ hasFailures }) => hasFailures)) for (const cache of caches) await cache.end();
    return sum(caches.map(({ reused }) => reused.size));
  }
}
