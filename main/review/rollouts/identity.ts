// Makes one entry of the copies of a rollout, and gives each entry an id that no other has.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { UserError } from '../../common/errors';
import { known } from '../../common/fields';
import { readAt, withFile } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { groupBy } from '../../common/lists';
import { pacer } from '../../common/work';
import {
  byProgress,
  type Fingerprint,
  holdTheSame,
  idOf,
  isEarlier,
  Kin,
  markOf,
  shortened,
  together,
} from './fingerprint';
import { type Entry, filesOf } from './rollout';

/** Changing any of these changes fingerprints, which labels store. */
const WHOLE_PATCH_BYTES = 4 << 20;
const SAMPLES = 16;
const SAMPLE_BYTES = 1 << 16;

export const hashFile = (path: string, signal?: AbortSignal): Promise<string> =>
  withFile(path, async (file) => {
    const [hash, { size }] = [createHash('sha256'), await file.stat()];
    for (let position = 0; position < size; position += 1 << 20) {
      signal?.throwIfAborted();
      hash.update(await readAt(file, position, Math.min(1 << 20, size - position)));
    }
    return hash.digest('hex');
  });

/** A hash of a large file's size and of samples from end to end. Nothing for a small one, which is hashed whole. */
export const sampleFile = (path: string): Promise<string | undefined> =>
  withFile(path, async (file) => {
    const { size } = await file.stat();
    if (size <= WHOLE_PATCH_BYTES) return undefined;
    const hash = createHash('sha256').update(String(size));
    for (let i = 0; i < SAMPLES; i++)
      hash.update(await readAt(file, Math.floor((i * (size - SAMPLE_BYTES)) / (SAMPLES - 1)), SAMPLE_BYTES));
    return hash.digest('hex');
  });

/** With the marks that its trace or its row of an index may have brought. */
export function fingerprintOf({ fingerprint, trace_id, family, seed }: Entry): Fingerprint {
  const { only, ...rest } = fingerprint;
  const { start, calls, submitted, holds } = rest;
  const content = submitted ?? holds.patch ?? holds.trace ?? holds.transcript ?? holds.results ?? markOf(holds);
  return {
    ...rest,
    ...known({
      trace: trace_id && markOf(trace_id),
      task: family && seed && markOf([family, seed]),
      only: (trace_id ?? start ?? calls) ? undefined : (only ?? content),
    }),
  };
}

/** Copies may lie in places that say different amounts about them. */
const merged = (entry: Entry, other: Entry): Entry => ({
  ...other,
  ...(known(entry) as Entry),
  reward: entry.parts.trace ? entry.reward : other.parts.trace ? other.reward : (entry.reward ?? other.reward),
  parts: { ...other.parts, ...entry.parts },
  fingerprint: together(entry.fingerprint, other.fingerprint),
});

const isInOnePlace = (a: Entry, b: Entry): boolean =>
  a.path === b.path && a.parts.trace?.offset === b.parts.trace?.offset && filesOf(a).length > 0;

/** The one whose patch is the one that its records name keeps the plain id. */
function giveIds(entries: readonly Entry[]): void {
  const orderOf = ({ fingerprint: { submitted, holds } }: Entry): string =>
    `${Number((holds.patch ?? submitted) !== submitted)} ${jsonDigest(holds)}`;
  for (const [id, sharing] of groupBy(entries, ({ fingerprint }) => idOf(fingerprint))) {
    const ordered = sharing.map((entry) => ({ entry, order: sharing.length > 1 ? orderOf(entry) : '' }));
    for (const [i, { entry }] of ordered.toSorted((a, b) => (a.order < b.order ? -1 : 1)).entries())
      entry.id = i === 0 ? id : jsonDigest(entry.fingerprint).slice(0, 20);
  }
}

/**
 * Copies that hold the same become one entry. A copy whose files are gone, or that was taken before the rollout went
 * on, gives way to any other. One that was altered is listed beside the rest. Of two readings of one place, the later holds.
 */
export async function distinct(entries: readonly Entry[], hashOf: (path: string) => Promise<string>): Promise<Entry[]> {
  const breathe = pacer();
  const copies: (Entry & { order: number; isGone: boolean })[] = [];
  for (const [order, entry] of entries.entries()) {
    const isGone = !existsSync(filesOf(entry)[0] ?? entry.path);
    copies.push({ ...entry, fingerprint: fingerprintOf(entry), order, isGone });
    await breathe();
  }
  copies.sort(
    (a, b) =>
      Number(a.isGone) - Number(b.isGone) ||
      byProgress(a.fingerprint, b.fingerprint) ||
      filesOf(b).length - filesOf(a).length,
  );

  /** A large patch is only sampled until there is another copy to compare it with. */
  async function hashPatch(copy: Entry): Promise<void> {
    const { holds } = copy.fingerprint;
    if (!holds.sample || holds.patch) return;
    const hash = await hashOf(copy.parts.patch!).catch((error: unknown) =>
      error instanceof UserError ? undefined : Promise.reject(error as Error),
    );
    if (hash) copy.fingerprint = { ...copy.fingerprint, holds: { ...holds, patch: shortened(hash) } };
  }

  const [kept, kin] = [[] as typeof copies, new Kin<(typeof copies)[number]>()];
  for (const copy of copies) {
    await breathe();
    const others = kin.of(copy.fingerprint);
    if (others.length > 0) for (const one of [copy, ...others]) await hashPatch(one);
    const twin = others.find((other) => holdTheSame(copy.fingerprint, other.fingerprint));
    const later = others.find(
      (other) => (copy.isGone && !other.isGone) || isEarlier(copy.fingerprint, other.fingerprint),
    );
    const holder = twin ?? later ?? others.find((other) => isInOnePlace(copy, other));
    if (!holder) {
      kept.push(copy);
      kin.add(copy);
      continue;
    }
    const order = Math.min(holder.order, copy.order);
    if (twin && !copy.isGone) Object.assign(twin, merged(twin, copy));
    else if (!twin && !later && copy.order > holder.order) Object.assign(holder, copy);
    holder.order = order;
  }
  const result = kept.toSorted((a, b) => a.order - b.order).map(({ order: _order, isGone: _gone, ...entry }) => entry);
  giveIds(result);
  return result;
}
