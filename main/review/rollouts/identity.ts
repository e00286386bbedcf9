// A rollout's id is a hash of what it holds, so copies share one and an altered copy has its own.
import { createHash } from 'node:crypto';
import { UserError } from '../../common/errors';
import { sha256 } from '../../common/hash';
import { groupBy } from '../../common/lists';
import { readAt, withFile } from './json-file';
import type { Entry } from './rollout';

/** Changing any of these changes ids, which labels refer to. */
const WHOLE_PATCH_BYTES = 4 << 20;
const SAMPLES = 16;
const SAMPLE_BYTES = 1 << 16;

export const idOf = (digests: readonly string[]): string => sha256(digests.join('\n')).slice(0, 20);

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

/** Copies may lie in places that say different amounts about them. */
function merged([first, ...others]: Entry[]): Entry {
  return others.reduce(
    (entry, other) => ({
      ...other,
      ...entry,
      editor: entry.editor ?? other.editor,
      effort: entry.effort ?? other.effort,
      reward: entry.parts.trace ? entry.reward : other.parts.trace ? other.reward : (entry.reward ?? other.reward),
      parts: { ...other.parts, ...entry.parts },
    }),
    first!,
  );
}

/**
 * One entry for each set of identical copies. An id leaves out most of a large patch, and a trace that lies outside its
 * folder, so copies that share one are compared in those. The patch that its records name keeps the id.
 */
export async function distinct(entries: readonly Entry[], hashOf: (path: string) => Promise<string>): Promise<Entry[]> {
  const result: Entry[] = [];
  for (const [id, copies] of groupBy(entries, (entry) => entry.id)) {
    if (copies.length === 1) {
      result.push(copies[0]!);
      continue;
    }
    const firstTrace = copies.find((copy) => copy.trace_sha256)?.trace_sha256;
    const marks = new Map<Entry, string>();
    for (const copy of copies) {
      const { sampled_patch: recorded, trace_sha256: trace = firstTrace } = copy;
      const patch =
        recorded &&
        (await hashOf(copy.parts.patch!).catch((error: unknown) =>
          error instanceof UserError ? recorded : Promise.reject(error as Error),
        ));
      marks.set(copy, (patch && patch !== recorded ? patch : '') + (trace === firstTrace ? '' : trace));
    }
    const kinds = groupBy(copies, (copy) => marks.get(copy)!);
    for (const [mark, same] of kinds)
      result.push({ ...merged(same), id: mark && kinds.size > 1 ? idOf([id, mark]) : id });
  }
  // An id that was made here may be one that an earlier pass made.
  return [...groupBy(result, (entry) => entry.id).values()].map(merged);
}
