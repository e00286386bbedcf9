// The rollouts under review: importing, listing, labelling and exporting them.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { isAbort, messageOf, UserError } from '../../common/errors';
import { writeAtomic } from '../../common/files';
import { clip } from '../../common/text';
import { subjectOn } from '../../harness/damage/hosted';
import { type CallContext, endpoint, nothing } from '../../harness/host/endpoint';
import { destination, fullPath } from '../../harness/host/paths';
import type { Audit, FindingKind } from '../audit/findings';
import { blindReview } from '../blind';
import { type Agreement, agreement } from '../labels/agreement';
import { LABEL_LIMITS, newLabelSchema } from '../labels/label';
import type { Merged } from '../labels/labels';
import { newReviewer } from '../labels/reviewer';
import type { Source } from '../rollouts/imports';
import { INDEX_FIELDS } from '../rollouts/index-columns';
import { type Entry, filesOf } from '../rollouts/rollout';
import { reviewingOf } from './reviewing-of';

const ids = z.array(z.string().max(200));

/** What the list shows of an audit. `findings` is null until there is one. */
export interface Glance {
  findings: FindingKind[] | null;
  damage: Audit['damage'];
  /** The first thing that its patch changed, in words. */
  change: string | null;
}

const glanceAt = (audit: Audit | undefined): Glance => ({
  findings: audit ? [...new Set(audit.findings.map(({ kind }) => kind))] : null,
  damage: audit?.damage ?? null,
  change: audit ? clip(audit.changes[0]?.text ?? '', 160) : null,
});

/** When its record was last written. A zip's files have the time of their unpacking, and an example has no time. */
async function timeOf(entry: Entry, source: Source | undefined): Promise<string | null> {
  if (source?.builtin) return null;
  const file = entry.parts.results ?? filesOf(entry)[0];
  const found = file && !source?.unpacked ? await stat(file).catch(() => undefined) : undefined;
  return found?.mtime.toISOString() ?? source?.imported_at ?? null;
}

export const reviewListApi = {
  reviewList: endpoint(nothing, async (_, { host }) => {
    const reviewing = await reviewingOf(host);
    const [sources, entries] = [await reviewing.sources(), await reviewing.library.entries()];
    const audits = await reviewing.audits.known(entries, host.current?.model);
    const origins = await reviewing.library.sourcesByPath();
    const times = await Promise.all(entries.map((entry) => timeOf(entry, origins.get(entry.path))));
    return {
      sources,
      indexFields: INDEX_FIELDS,
      rollouts: entries.map(({ parts, index_row: _row, path, ...entry }, i) => ({
        ...entry,
        /** The path of its import, or empty for a run of this workspace. */
        source: origins.get(path)?.path ?? '',
        time: times[i]!,
        hasPatch: parts.patch !== undefined,
        ...glanceAt(audits.get(entry.id)),
      })),
    };
  }),

  /** Each result is kept, so a cancelled call resumes. A rollout that can't be audited stays without findings. With `measures`, the open model reads each patch's damage. */
  auditRollouts: endpoint(
    z.object({ ids, measures: z.boolean().default(false) }),
    async (input, { host, signal, emit }: CallContext<Glance & { id: string }>) => {
      const reviewing = await reviewingOf(host);
      await reviewing.sources();
      const entries = new Map((await reviewing.library.entries()).map((entry) => [entry.id, entry]));
      const failures: string[] = [];
      for (const entry of input.ids.flatMap((id) => entries.get(id) ?? [])) {
        signal.throwIfAborted();
        try {
          const audit = input.measures
            ? await reviewing.audits.measure(entry, await subjectOn(host), { signal, background: true })
            : await reviewing.audits.get(entry, { signal }, host.current?.model);
          emit({ id: entry.id, ...glanceAt(audit) });
        } catch (error) {
          if (isAbort(error)) throw error;
          failures.push(`${entry.name}: ${messageOf(error)}`);
        }
      }
      return failures;
    },
  ),

  /** The user has picked this path, or is importing it again. Label files in it are merged. */
  importRollouts: endpoint(
    z.object({ path: fullPath, columns: z.partialRecord(z.enum(INDEX_FIELDS), z.string()).optional() }),
    async ({ path, columns }, { host, signal, onProgress }) => {
      const { library, labels } = await reviewingOf(host);
      const real = await host.paths.open(path);
      const before = new Set((await library.entries({ signal, onProgress })).map(({ id }) => id));
      const isKnown = (await library.sources()).some((source) => source.path === real);
      const { labels: files, ...source } = await library.add(real, { columns }, { signal, onProgress });
      const found = await library.idsFrom(source);
      const merged: Merged[] = [];
      for (const file of files)
        merged.push(
          await labels
            .merge(file)
            .catch((error: unknown) =>
              error instanceof UserError ? { added: 0, known: 0, problems: [error.message] } : Promise.reject(error),
            ),
        );
      return { ...source, isKnown, ids: found, added: found.filter((id) => !before.has(id)), merged };
    },
  ),

  forgetRollouts: endpoint(z.object({ path: fullPath }), async ({ path }, { host }) =>
    (await reviewingOf(host)).library.remove(path),
  ),

  /** For a browser that has no reviewer yet. */
  newReviewer: endpoint(nothing, async (_, { host }) =>
    newReviewer(host.workspace, (await (await reviewingOf(host)).labels.all()).labels),
  ),

  labels: endpoint(nothing, async (_, { host }) => {
    const all = await (await reviewingOf(host)).labels.all();
    const agreed = agreement(all.labels) as Agreement | null;
    return { ...all, agreement: agreed, limits: LABEL_LIMITS, folder: host.workspace.path('labels') };
  }),

  /** Once it returns, the label survives a crash. */
  addLabel: endpoint(newLabelSchema, async (label, { host }) => (await reviewingOf(host)).labels.add(label)),

  mergeLabels: endpoint(z.object({ path: fullPath }), async ({ path }, { host }) => {
    const real = await host.paths.open(path);
    // A workspace's folder of labels may be a link out of it.
    if (existsSync(join(real, 'labels'))) await host.paths.require(join(real, 'labels'));
    return (await reviewingOf(host)).labels.merge(real);
  }),

  exportLabels: endpoint(
    z.object({ path: fullPath, format: z.enum(['jsonl', 'csv', 'html']) }),
    async ({ path, format }, { host, viewer, signal, onProgress }) => {
      const to = await destination(path, `.${format}`);
      const review = await (await reviewingOf(host)).review({ signal, onProgress });
      const { exportLabels } = await import('../labels/export');
      await writeAtomic(to, exportLabels(format, viewer?.blind ? blindReview(review, viewer) : review));
    },
  ),

  exportRollouts: endpoint(z.object({ path: fullPath, ids }), async (input, { host, signal, onProgress }) => {
    const [to, reviewing, wanted] = [
      await destination(input.path, '.zip'),
      await reviewingOf(host),
      new Set(input.ids),
    ];
    const entries = (await reviewing.library.entries()).filter(({ id }) => wanted.has(id));
    if (entries.length === 0) throw new UserError('The list is empty. Clear a filter, and export again.');
    const { exportBundle } = await import('../audit/export');
    const sources = (await reviewing.sources()).map(({ path }) => path);
    return (
      await exportBundle(entries, reviewing.rowSources, to, { signal, onProgress, sources, open: host.current?.model })
    ).warnings;
  }),
};
