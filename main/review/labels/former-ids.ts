// A label of release 0.1.0 names its rollout by a hash of the files' bytes. This finds the rollout whose files had that hash.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { jsonDigest, sha256 } from '../../common/hash';
import { groupBy } from '../../common/lists';
import type { Workspace } from '../../workspace/workspace';
import { type Fingerprint, fingerprintSchema, idOf } from '../rollouts/fingerprint';
import { hashFile, sampleFile } from '../rollouts/identity';
import type { Entry } from '../rollouts/rollout';
import type { Label } from './label';

const FILE = ['review', 'former-ids.json'];
const MAX_BYTES = 400e6;
/** In the order in which they were hashed. A conversation that isn't ours had the name `messages`. */
const KINDS = 'example script completions trajectory patch patchRecord calibration results trace messages transcript';

const foundSchema = z.object({ rollout: z.string(), saw: fingerprintSchema });
type Found = z.output<typeof foundSchema>;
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
async function formerIds({ parts, trace_sha256, index_row }: Entry): Promise<{ same: string[]; earlier: string[] }> {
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
  return { same, earlier };
}

export class FormerIds {
  /** What was found is kept in the workspace, so it holds whatever happens to the files afterwards. */
  private found: Map<string, Found> | undefined;
  private readonly searched = new WeakMap<Entry, Map<string, Found>>();

  constructor(private readonly workspace: Workspace) {}

  /** The labels in order, with a fingerprint for each that lacked one and whose rollout is among `entries`. */
  async upgrade(labels: readonly Label[], entries: readonly Entry[]): Promise<Label[]> {
    const listed = new Set(entries.map(({ id }) => id));
    const isFormer = ({ saw, rollout }: Label): boolean => !saw && !listed.has(rollout);
    if (!labels.some(isFormer)) return [...labels];
    const found = (this.found ??= await this.stored());
    const [byTrace, before] = [groupBy(entries, ({ trace_id }) => trace_id ?? ''), found.size];
    const guessed = new Map<string, Found>();
    for (const [trace, some] of groupBy(labels.filter(isFormer), ({ trace_id }) => trace_id ?? '')) {
      const wanted = new Set(some.flatMap(({ rollout }) => (found.has(rollout) ? [] : rollout)));
      const candidates = byTrace.get(trace) ?? [];
      for (const entry of candidates) {
        if (wanted.size === 0) break;
        for (const [id, one] of await this.search(entry)) {
          if (!wanted.delete(id)) continue;
          // While its files are away, a rollout has no fingerprint that would last.
          (entry.fingerprint.holds.former ? guessed : found).set(id, one);
        }
      }
      // Its files have changed in some other way. The trace id is all that is left, and must name one rollout.
      const ids = new Set(candidates.map(({ fingerprint }) => idOf(fingerprint)));
      const only = trace && ids.size === 1 && candidates.find(({ id }) => ids.has(id));
      if (only) for (const id of wanted) guessed.set(id, { rollout: only.id, saw: altered(only.fingerprint) });
    }
    // It can be found again, for as long as the files stay as they are.
    if (found.size > before) await this.workspace.write(Object.fromEntries(found), ...FILE).catch(() => undefined);
    return labels.map((label) =>
      isFormer(label) ? { ...label, ...(found.get(label.rollout) ?? guessed.get(label.rollout)) } : label,
    );
  }

  private async search(entry: Entry): Promise<Map<string, Found>> {
    if (!this.searched.has(entry)) {
      const { id: rollout, fingerprint: saw } = entry;
      const { same, earlier } = await formerIds(entry).catch((error: unknown) =>
        error instanceof UserError ? { same: [], earlier: [] } : Promise.reject(error as Error),
      );
      const states = [
        ...earlier.map((id) => [id, { rollout, saw: altered(saw) }] as const),
        ...[...same, saw.holds.former ?? ''].map((id) => [id, { rollout, saw }] as const),
      ];
      this.searched.set(entry, new Map(states));
    }
    return this.searched.get(entry)!;
  }

  private async stored(): Promise<Map<string, Found>> {
    const stored = await this.workspace.read(z.record(z.string(), foundSchema), ...FILE).catch(() => undefined);
    return new Map(Object.entries(stored ?? {}));
  }
}
