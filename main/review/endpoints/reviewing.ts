// All that the host keeps for the Review view.
import { stat } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { jsonDigest } from '../../common/hash';
import type { Work } from '../../common/work';
import type { Host } from '../../harness/host/host';
import type { LoadedModel } from '../../harness/host/loaded-model';
import { buildPatch, type Patch } from '../../patch/patch-file';
import { Audits } from '../audit/audits';
import { EXAMPLES_PATH } from '../audit/examples';
import type { Review } from '../labels/labelled';
import { Labels } from '../labels/labels';
import { reviewOf } from '../labels/report';
import { Library } from '../rollouts/library';
import { loadRollout } from '../rollouts/load';
import { type Entry, filesOf, type Rollout } from '../rollouts/rollout';
import { RowSources } from '../rows/row-sources';
import { rebuild, type Rebuilt, weightsAfter } from '../verify/rebuild';
import type { Regraded } from '../verify/regrade';
import { isFor } from '../verify/verify';

/** Changes whenever one of a rollout's files does. */
async function stampOf(entry: Entry): Promise<string> {
  const found = await Promise.all(filesOf(entry).map((path) => stat(path).catch(() => undefined)));
  return jsonDigest([entry, found.map((one) => [one?.size, one?.mtimeMs])]);
}

const verdictFile = ({ id }: Entry): string[] => ['review', 'regrades', `${jsonDigest(id).slice(0, 32)}.json`];

const storedVerdict = z.object({ stamp: z.string(), verdict: z.custom<Regraded>() });

export class Reviewing {
  readonly library: Library;
  readonly labels: Labels;
  readonly rowSources: RowSources;
  readonly audits: Audits;
  private readonly rollouts = new LRUCache<string, Rollout>({ max: 4 });

  constructor(private readonly host: Host) {
    this.library = new Library(host.workspace, { examples: EXAMPLES_PATH });
    this.labels = new Labels(host.workspace, this.library);
    this.rowSources = new RowSources(host.workspace, []);
    this.audits = new Audits(host.workspace, this.rowSources);
  }

  /** The imports, whose bundled rows it also makes available. */
  async sources() {
    const sources = await this.library.sources();
    this.rowSources.addBundles(sources.flatMap(({ bundles }) => bundles));
    return sources;
  }

  async entry(id: string): Promise<Entry> {
    await this.sources();
    const entry = await this.library.entry(id);
    if (entry) return entry;
    throw new UserError('That rollout is no longer in the list. Import it again.');
  }

  async rollout(id: string): Promise<Rollout> {
    const entry = await this.entry(id);
    const key = await stampOf(entry);
    if (!this.rollouts.has(key)) this.rollouts.set(key, await loadRollout(entry));
    return this.rollouts.get(key)!;
  }

  async keepVerdict(entry: Entry, verdict: Regraded): Promise<void> {
    await this.host.workspace.write({ stamp: await stampOf(entry), verdict }, ...verdictFile(entry));
  }

  /** Of its last regrade, unless one of its files has changed since. */
  async verdictOn(entry: Entry): Promise<Regraded | undefined> {
    const stored = await this.host.workspace.read(storedVerdict, ...verdictFile(entry)).catch(() => undefined);
    return stored?.stamp === (await stampOf(entry)) ? stored.verdict : undefined;
  }

  rowsFor(entry: Entry) {
    return this.rowSources.rowsFor(entry, this.host.current?.model);
  }

  async review(work: Work): Promise<Review> {
    await this.sources();
    return reviewOf(this, work, this.host.current?.model);
  }

  async rebuilt(rollout: Rollout, loaded: LoadedModel, work: Work): Promise<Rebuilt> {
    const { model, target: inference } = loaded;
    if (!isFor(rollout.entry, model))
      throw new UserError(
        `This rollout was made for ${rollout.entry.model_id ?? 'no named model'}. Open that model first.`,
      );
    return loaded.remembered(['rebuilt', await stampOf(rollout.entry)], () =>
      rebuild(rollout, { model, inference, ...work }),
    );
  }

  /** The weights after so many calls, or with null those that were submitted. */
  async patchAt(id: string, call: number | null, work: Work): Promise<{ patch: Patch; rebuilt: Rebuilt }> {
    const loaded = await this.host.loaded();
    const rebuilt = await this.rebuilt(await this.rollout(id), loaded, work);
    const { submitted } = rebuilt;
    if (call === null && typeof submitted === 'string') throw new UserError(`${submitted} Step to a call instead.`);
    const weights = call === null ? (submitted as Patch).weights : weightsAfter(rebuilt, call);
    return { patch: loaded.remember(buildPatch(weights, loaded.model.identity)), rebuilt };
  }
}
