// A label of release 0.1.0 names its rollout by a hash of the files' bytes. This finds the rollout whose files had that hash.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { readBytes, writeCached } from '../../common/files';
import { jsonDigest, sha256 } from '../../common/hash';
import { groupBy } from '../../common/lists';
import type { Workspace } from '../../harness/workspace/workspace';
import { type Fingerprint, fingerprintSchema, idOf, markOf } from '../rollouts/fingerprint';
import { hashFile, sampleFile } from '../rollouts/identity';
import type { Entry } from '../rollouts/rollout';
import type { Label } from './label';

const FILE = ['review', 'former-ids.json'];
const CACHE = ['cache', 'former-ids.json'];
const MAX_BYTES = 400e6;
/** In the order in which they were hashed. A conversation that isn't ours had the name `messages`. */
const KINDS = 'example script completions trajectory patch patchRecord calibration results trace messages transcript';

const foundSchema = z.object({ rollout: z.string(), saw: fingerprintSchema });
type Found = z.output<typeof foundSchema>;
const idsSchema = z.object({ same: z.array(z.string()), earlier: z.array(z.string()) });
type Ids = z.output<typeof idsSchema>;
type Hashes = Record<string, string | undefined>;

const digestOf = (...lines: string[]): string => sha256(lines.join('\n')).slice(0, 20);

const formerId = (hashes: Hashes): string =>
  digestOf(...KINDS.split(' ').flatMap((kind) => (hashes[kind] ? `${kind} ${hashes[kind]}` : [])));

/** Read as Latin-1, every byte is one character. */
const LINE_ENDS: ((text: string) => string)[] = [
  (text) => text,
  ...['\n', '\r\n'].map((end) => (text: string) => text.replace(/^\xef\xbb\xbf/, '').replace(/\r\n?|\n/g, end)),
];

/** It differs from every state that a rollout can be in. */
const altered = (fingerprint: Fingerprint): Fingerprint => ({ ...fingerprint, holds: { stage: 'unknown' } });

/** The ids that its files have with any line ends, and those that they had while a session was still open. */
async function formerIds({ parts, trace_sha256, index_row }: Entry): Promise<Ids> {
  const { patch, trace: _line, ...others } = parts;
  const texts: [string, string][] = [];
  for (const [kind, path] of Object.entries(others))
    texts.push([kind, (await readBytes(path, 'record', MAX_BYTES)).toString('latin1')]);
  const whole = patch && (await hashFile(patch));
  const patches = new Set([whole, (patch && (await sampleFile(patch))) ?? whole]);
  const same = [digestOf(`row ${jsonDigest(index_row ?? null)}`), formerId({ trace: trace_sha256 })];
  const earlier: string[] = [];
  for (const convert of LINE_ENDS) {
    const converted = new Map(texts.map(([kind, text]) => [kind, convert(text)]));
    const { transcript, ...hashes }: Hashes = Object.fromEntries(
      [...converted].map(([kind, text]) => [kind, sha256(Buffer.from(text, 'latin1'))]),
    );
    for (const patchHash of patches) {
      for (const conversation of [{ transcript }, { messages: transcript }]) {
        const files = { ...hashes, ...conversation, patch: patchHash };
        const bare = formerId(files);
        // Copies that shared an id were told apart by a trace outside their folders, or by the whole of a large patch.
        same.push(bare, formerId({ ...files, trace: trace_sha256 }));
        for (const mark of [trace_sha256, whole]) if (mark) same.push(digestOf(bare, mark));
      }
      earlier.push(formerId({ ...hashes, patch: patchHash, results: undefined, completions: undefined }));
    }
    const soFar = createHash('sha256');
    for (const line of converted.get('trajectory')?.split(/(?<=\n)/) ?? [])
      earlier.push(
        formerId({ calibration: hashes.calibration, trajectory: soFar.update(line, 'latin1').copy().digest('hex') }),
      );
  }
  return { same: [...new Set(same)], earlier: [...new Set(earlier)] };
}

export class FormerIds {
  /** What was found is kept in the workspace, so it holds whatever happens to the files afterwards. */
  private found: Map<string, Found> | undefined;
  /** By what a rollout holds, so that a label whose rollout isn't here has no files read twice. */
  private computed: Map<string, Ids> | undefined;
  private readonly keys = new WeakMap<Entry, string>();

  constructor(private readonly workspace: Workspace) {}

  /** The labels in order, with a fingerprint for each that lacked one and whose rollout is among `entries`. */
  async upgrade(labels: readonly Label[], entries: readonly Entry[]): Promise<Label[]> {
    const listed = new Set(entries.map(({ id }) => id));
    const isFormer = ({ saw, rollout }: Label): boolean => !saw && !listed.has(rollout);
    if (!labels.some(isFormer)) return [...labels];
    const found = (this.found ??= await this.stored(foundSchema, FILE));
    const computed = (this.computed ??= await this.stored(idsSchema, CACHE));
    const [byTrace, before] = [groupBy(entries, ({ trace_id }) => trace_id ?? ''), [found.size, computed.size]];
    const guessed = new Map<string, Found>();
    for (const [trace, some] of groupBy(labels.filter(isFormer), ({ trace_id }) => trace_id ?? '')) {
      const wanted = new Set(some.flatMap(({ rollout }) => (found.has(rollout) ? [] : rollout)));
      const candidates = byTrace.get(trace) ?? [];
      // A rollout may have got its trace id after its label.
      for (const entry of trace ? candidates : new Set([...candidates, ...entries])) {
        if (wanted.size === 0) break;
        const [{ id: rollout, fingerprint: saw }, { same, earlier }] = [entry, await this.idsOf(entry, computed)];
        // While its files are away, a rollout has no fingerprint that would last.
        if (wanted.delete(saw.holds.former ?? '')) guessed.set(saw.holds.former!, { rollout, saw });
        for (const id of same) if (wanted.delete(id)) found.set(id, { rollout, saw });
        for (const id of earlier) if (wanted.delete(id)) found.set(id, { rollout, saw: altered(saw) });
      }
      // Its files have changed in some other way. The trace id is all that is left, and must name one rollout.
      const ids = new Set(candidates.map(({ fingerprint }) => idOf(fingerprint)));
      const only = trace && ids.size === 1 && candidates.find(({ id }) => ids.has(id));
      if (only) for (const id of wanted) guessed.set(id, { rollout: only.id, saw: altered(only.fingerprint) });
    }
    // It can be found again, for as long as the files stay as they are.
    if (found.size > before[0]!) await this.workspace.write(Object.fromEntries(found), ...FILE).catch(() => undefined);
    if (computed.size > before[1]!)
      await writeCached(this.workspace.path(...CACHE), JSON.stringify(Object.fromEntries(computed)));
    return labels.map((label) =>
      isFormer(label) ? { ...label, ...(found.get(label.rollout) ?? guessed.get(label.rollout)) } : label,
    );
  }

  private async idsOf(entry: Entry, computed: Map<string, Ids>): Promise<Ids> {
    const none = { same: [], earlier: [] };
    if (entry.fingerprint.holds.former) return none;
    if (!this.keys.has(entry)) this.keys.set(entry, markOf([entry.fingerprint, entry.trace_sha256, entry.index_row]));
    const key = this.keys.get(entry)!;
    try {
      if (!computed.has(key)) computed.set(key, await formerIds(entry));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
    return computed.get(key) ?? none;
  }

  private async stored<T>(schema: z.ZodType<T>, place: string[]): Promise<Map<string, T>> {
    const stored = await this.workspace.read(z.record(z.string(), schema), ...place).catch(() => undefined);
    return new Map(Object.entries(stored ?? {}));
  }
}
