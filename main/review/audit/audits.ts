// Audits, kept in the workspace's cache for as long as nothing that they rest on changes.
import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { SCORER_VERSION } from '../../benches/iwibench/rules';
import { UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { isRecord, tryJson } from '../../common/parse';
import { pacer, type Work } from '../../common/work';
import { readDamage, type Subject } from '../../harness/damage/run';
import type { Workspace } from '../../harness/workspace/workspace';
import type { InferenceWork } from '../../infer/inference';
import type { OpenModel } from '../../model/open';
import { MAX_PATCH_BYTES, parsePatch } from '../../patch/patch-file';
import { loadRollout } from '../rollouts/load';
import { type Entry, filesOf, type Rollout } from '../rollouts/rollout';
import type { RowSources } from '../rows/row-sources';
import { AUDIT_VERSION, auditRollout } from './audit';
import type { Audit } from './findings';

interface Stored {
  format: 'intraweight.audit.v1';
  stamp: string;
  audit: Audit;
}

const BATCH = 64;

const placeOf = ({ id, fingerprint }: Entry): string[] => [
  'cache',
  'audits',
  `${jsonDigest([id, fingerprint.holds]).slice(0, 32)}.json`,
];

/** It names no folder, so it still holds after a move. */
function stampOf(entry: Entry, rows: string): string {
  const files = filesOf(entry).map((path) => {
    try {
      const { size, mtimeMs, ctimeMs } = statSync(path);
      return [basename(path), size, mtimeMs, ctimeMs];
    } catch {
      return [path];
    }
  });
  return jsonDigest([AUDIT_VERSION, SCORER_VERSION, rows, files, entry.index_row]);
}

export class Audits {
  constructor(
    private readonly workspace: Workspace,
    private readonly rowSources: RowSources,
  ) {}

  /** `loaded` saves reading the rollout again. */
  async get(entry: Entry, work: Work = {}, open?: OpenModel, loaded?: Rollout): Promise<Audit> {
    const stamp = stampOf(entry, await this.rowSources.stampFor(entry, open));
    const known = await this.stored(entry, stamp);
    if (known) return known;
    const audit = await auditRollout(
      loaded ?? (await loadRollout(entry)),
      await this.rowSources.rowsFor(entry, open),
      work,
    );
    return this.keep(entry, stamp, audit);
  }

  /** Reads the damage of a rollout's patch on its model, which must be the open one, and keeps it with the audit. */
  async measure(entry: Entry, on: Subject, work: InferenceWork): Promise<Audit> {
    const { checkpoint, identity } = on.model;
    const [audit, path] = [await this.get(entry, work, on.model), entry.parts.patch];
    if (audit.damage?.measured) return audit;
    if (path === undefined) throw new UserError('It has no patch file, so its damage is not known.');
    const bytes = await readBytes(path, 'patch', MAX_PATCH_BYTES);
    const damage = await readDamage(on, parsePatch(bytes, basename(path), { source: checkpoint, identity }), work);
    const stamp = stampOf(entry, await this.rowSources.stampFor(entry, on.model));
    return this.keep(entry, stamp, { ...audit, damage: { ...damage, measured: true } });
  }

  /** Those that are cached and still hold, by id. */
  async known(entries: readonly Entry[], open?: OpenModel): Promise<Map<string, Audit>> {
    const [audits, rows, breathe] = [new Map<string, Audit>(), new Map<string, Promise<string>>(), pacer()];
    const look = async (entry: Entry): Promise<void> => {
      const model = `${entry.model_id}@${entry.revision}`;
      if (!rows.has(model)) rows.set(model, this.rowSources.stampFor(entry, open));
      const audit = await this.stored(entry, stampOf(entry, await rows.get(model)!));
      if (audit) audits.set(entry.id, audit);
    };
    for (let i = 0; i < entries.length; i += BATCH) {
      await Promise.all(entries.slice(i, i + BATCH).map(look));
      await breathe();
    }
    return audits;
  }

  /** A cache that can't be written only costs time. */
  private async keep(entry: Entry, stamp: string, audit: Audit): Promise<Audit> {
    await this.workspace
      .write({ format: 'intraweight.audit.v1', stamp, audit } satisfies Stored, ...placeOf(entry))
      .catch(() => undefined);
    return audit;
  }

  private async stored(entry: Entry, stamp: string): Promise<Audit | undefined> {
    const json = tryJson(await readFile(this.workspace.path(...placeOf(entry)), 'utf8').catch(() => ''));
    return isRecord(json) && json.stamp === stamp ? (json as unknown as Stored).audit : undefined;
  }
}
