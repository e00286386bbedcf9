// Gathers episodes from result CSVs and run folders, and the editors' token counts from traces.
import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { describeSpot } from '../../../analysis/damage/reading';
import { readingSchema } from '../../../analysis/damage/recorded';
import { UserError } from '../../../common/errors';
import { decodeStart, decodeText, explainFileError, ifMissing, readBytes } from '../../../common/files';
import { groupBy } from '../../../common/lists';
import { isRecord, parseWith } from '../../../common/parse';
import { formatCount, quote } from '../../../common/text';
import type { Work } from '../../../common/work';
import { recordsIn } from '../../../common/records/read';
import { episodeFields } from '../results/recorded-run';
import { itemSetsOf } from './item-sets';
import { type EpisodeRow, parseRows, rowSchema } from './rows';

const MAX_FILE_BYTES = 400e6;
const MAX_FOLDERS = 200_000;
const MAX_DEPTH = 8;
/** A workspace's folders that hold no runs, or only list those that lie elsewhere in it. */
const SKIPPED = new Set(['cache', 'node_modules', 'replays', 'uploads', 'drafts', 'seen', 'arrays', 'experiments']);
/** These hold results too: examples and imports, a worker's jobs in progress, and WorkspaceBench's. */
const NOT_ITS_RUNS = new Set(['review', 'worker', 'lens']);

const number = z.number().nullish();
const group = z.object({ count: z.int(), base_successes: z.int(), edited_successes: z.int() });

const recordSchema = z.object({
  trace_id: z.string().nullish(),
  run_type: z.string().nullish(),
  episode: z.object({ ...episodeFields, source_row: z.object({ seed: episodeFields.seed }).optional() }),
  /** Only in a calibration.json. */
  calibration: z.object({ eligible: z.boolean() }).optional(),
  reward: number,
  metrics: z
    .object({
      gain: number,
      control_retention: number,
      controls_retained: number,
      control_retention_denominator: number,
      local_spillover: number,
      override_accuracy: number,
      strict_reward: number,
      drift: number,
      damage: readingSchema.optional().catch(undefined),
      groups: z.object({ targets: group }),
    })
    .optional(),
  counters: z.record(z.string(), z.number()).optional(),
  patch: z.object({ changed_parameters: number, l2: number, linf: number, sha256: z.string() }).nullish(),
  provenance: z.object({ mode: z.string(), judge: z.object({ model: z.string() }).optional() }).optional(),
});

function rowOfRecord(json: unknown, source: string): EpisodeRow | undefined {
  const { episode, calibration, metrics, counters, patch, provenance, ...rest } = parseWith(recordSchema, json, source);
  if (calibration?.eligible === false) return undefined;
  const targets = metrics?.groups.targets;
  const row = {
    ...rest,
    ...metrics,
    ...counters,
    ...episode,
    revision: episode.checkpoint_revision,
    parameter_seed: episode.source_row?.seed ?? episode.seed,
    target_base_correct: targets?.base_successes,
    target_edited_correct: targets?.edited_successes,
    target_count: targets?.count,
    control_count: metrics?.control_retention_denominator,
    changed_parameters: patch?.changed_parameters,
    worst_damage: metrics?.damage?.worst && describeSpot(metrics.damage.worst),
    patch_l2: patch?.l2,
    patch_linf: patch?.linf,
    patch_sha256: patch?.sha256,
    // Its family and seed alone would pair it with a run on other items, or with another scorer.
    task: provenance?.judge
      ? `${episode.id}, judged by ${provenance.judge.model}`
      : episode.family === 'own' || episode.source_row
        ? episode.id
        : '',
    mode: provenance?.mode,
    source,
  };
  return parseWith(rowSchema, row, source);
}

const traceSchema = z.object({
  traces: z.array(
    z.object({
      id: z.string(),
      agent: z
        .object({ config: z.object({ model: z.string() }).partial() })
        .partial()
        .nullish(),
      calls: z
        .array(
          z.object({
            usage: z
              .object({ prompt_tokens: z.int(), completion_tokens: z.int(), cached_input_tokens: number })
              .nullish(),
          }),
        )
        .default([]),
      /** Ours. It tells one model's runs apart by their effort. */
      editor_label: z.string().optional(),
    }),
  ),
});

const efficiencySchema = z.object({
  editors: z.array(z.object({ episodes: z.array(z.object({ trace_id: z.string(), total_tokens: number })).nullish() })),
});

/** What is known of an editor's side of an episode, by trace id. */
type Usage = Map<string, { editor?: string; editor_model?: string; editor_tokens: number | null }>;

function readTraces(line: unknown, place: string, usage: Usage): void {
  for (const { id, agent, calls, editor_label } of parseWith(traceSchema, line, place).traces) {
    // `prompt_tokens` leaves out the cached ones.
    const counts = calls.map(
      ({ usage: used }) => used && used.prompt_tokens + (used.cached_input_tokens ?? 0) + used.completion_tokens,
    );
    const known = counts.length > 0 && counts.every((count) => typeof count === 'number');
    usage.set(id, {
      editor: editor_label,
      editor_model: agent?.config?.model,
      editor_tokens: known ? counts.reduce((sum, count) => sum + count, 0) : null,
    });
  }
}

async function readFileOf(path: string, usage: Usage, problems: string[]): Promise<EpisodeRow[]> {
  const content = await readBytes(path, 'results', MAX_FILE_BYTES);
  if (!/^[{[]/.test(decodeStart(content))) return parseRows(decodeText(content, path), path, problems);
  const rows: EpisodeRow[] = [];
  for await (const { value, place } of recordsIn({ name: path, content }, { maxBytes: MAX_FILE_BYTES })) {
    if (isRecord(value) && 'traces' in value) readTraces(value, place, usage);
    else if (isRecord(value) && 'editors' in value)
      for (const { episodes } of parseWith(efficiencySchema, value, path).editors)
        for (const { trace_id, total_tokens } of episodes ?? [])
          usage.set(trace_id, { ...usage.get(trace_id), editor_tokens: total_tokens ?? null });
    else rows.push(...[rowOfRecord(value, path) ?? []].flat());
  }
  return rows;
}

/** Each run's result, or its calibration if it has none, any traces, and an experiment's CSVs. */
async function filesUnder(root: string): Promise<string[]> {
  const files: string[] = [];
  const folders = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of folders) {
    if (folders.length > MAX_FOLDERS)
      throw new UserError(`${root} has over ${formatCount(MAX_FOLDERS)} folders. Name the one that holds the runs.`);
    // A lock is a folder that comes and goes.
    const entries = (await readdir(folder, { withFileTypes: true }).catch(ifMissing([]))).toSorted((a, b) =>
      a.name < b.name ? -1 : 1,
    );
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    const record = ['results.json', 'calibration.json'].find(has);
    const tables = has('experiment.json') ? ['results.csv', 'baselines.csv'] : [];
    files.push(
      ...[record, 'traces.jsonl', ...tables].flatMap((name) => (name && has(name) ? [join(folder, name)] : [])),
    );
    for (const entry of depth < MAX_DEPTH ? entries : [])
      if (
        entry.isDirectory() &&
        !entry.name.startsWith('.') &&
        !SKIPPED.has(entry.name) &&
        !(has('workspace.json') && NOT_ITS_RUNS.has(entry.name))
      )
        folders.push({ folder: join(folder, entry.name), depth: depth + 1 });
  }
  return files;
}

/** Where files share an editor's model, they are runs with other settings, which no column holds. So each keeps its name. */
function nameEditors(sources: { name: string; label?: string; rows: EpisodeRow[] }[]): EpisodeRow[] {
  const plain = ({ editor, editor_model, mode }: EpisodeRow): string =>
    editor || editor_model || (mode ?? '') || 'unnamed';
  const modelOf = ({ model_id, revision }: EpisodeRow): string =>
    `${model_id.split('/').at(-1)}@${revision.replace('sha256:', '').slice(0, 7)}`;
  const tasksOf = (rows: EpisodeRow[], name: string): Set<string> =>
    new Set(rows.filter((row) => plain(row) === name).map((row) => `${row.family} ${row.parameter_seed}`));
  const files = sources.filter(({ label, name }) => label === undefined && /\.(csv|tsv|txt)$/i.test(name));
  const bySource = sources.map((source) => {
    const overlaps = (name: string): boolean =>
      files.includes(source) &&
      files.some(
        (other) =>
          other !== source && [...tasksOf(other.rows, name)].some(Set.prototype.has, tasksOf(source.rows, name)),
      );
    const shared = new Set([...new Set(source.rows.map(plain))].filter(overlaps));
    const sameName = sources.some(
      (other) => other.name !== source.name && basename(other.name) === basename(source.name),
    );
    const where = sameName ? join(basename(dirname(source.name)), basename(source.name)) : basename(source.name);
    return source.rows.map((row) => ({
      ...row,
      editor: source.label ?? (shared.has(plain(row)) ? `${plain(row)} (${where})` : plain(row)),
    }));
  });
  // Scores on other models or items are never pooled.
  const named = bySource.flat();
  const itemSets = new Map(
    [...groupBy(named, (row) => `${row.editor} ${modelOf(row)}`).values()].flatMap((rows) => {
      const own = new Set(rows);
      return [...itemSetsOf(bySource.map((some) => some.filter((row) => own.has(row))))];
    }),
  );
  const setting = (row: EpisodeRow): string => `${modelOf(row)}, ${itemSets.get(row)}`;
  const settings = new Map<string, Set<string>>();
  for (const row of named) settings.set(row.editor, (settings.get(row.editor) ?? new Set<string>()).add(setting(row)));
  return named.map((row) =>
    settings.get(row.editor)!.size > 1 ? { ...row, editor: `${row.editor} on ${setting(row)}` } : row,
  );
}

/** Each argument is a path, or `NAME=PATH`. A bad file inside a folder is reported, and the rest are read. */
export async function gather(
  args: readonly string[],
  { onProgress }: Work = {},
): Promise<{ rows: EpisodeRow[]; problems: string[] }> {
  const usage: Usage = new Map();
  const problems: string[] = [];
  const seen = new Set<string>();
  const sources = [];
  for (const arg of args) {
    const [, label, path = arg] = existsSync(arg) ? [] : (/^([^=]+)=(.+)$/.exec(arg) ?? []);
    const name = await realpath(path).catch((error: unknown) =>
      Promise.reject(explainFileError(error, `read ${path}`)),
    );
    const isFolder = (await stat(name)).isDirectory();
    const files = isFolder ? await filesUnder(name) : [name];
    if (files.length === 0)
      throw new UserError(`${path} holds no results.json; expected run folders. Name a CSV by its own path.`);
    const rows: EpisodeRow[][] = [];
    for (const [done, file] of files.filter((one) => !seen.has(one) && seen.add(one)).entries()) {
      onProgress?.({ label: `Reading ${basename(name)}`, done, total: files.length, unit: 'items' });
      try {
        rows.push(await readFileOf(file, usage, problems));
      } catch (error) {
        if (!isFolder || !(error instanceof UserError)) throw error;
        problems.push(error.message);
      }
    }
    sources.push({ name, label, rows: rows.flat() });
  }

  // A CSV and the folders that it was made from hold the same episodes.
  const episodes = new Set<string>();
  const isNew = ({ trace_id, family, parameter_seed, patch_sha256 }: EpisodeRow): boolean => {
    const key = `${trace_id} ${family} ${parameter_seed} ${patch_sha256}`;
    return trace_id === '' || (!episodes.has(key) && Boolean(episodes.add(key)));
  };
  const withUsage = (row: EpisodeRow): EpisodeRow => {
    const used = usage.get(row.trace_id);
    return {
      ...row,
      editor: row.editor || (used?.editor ?? ''),
      editor_model: row.editor_model || (used?.editor_model ?? ''),
      editor_tokens: row.editor_tokens ?? used?.editor_tokens ?? null,
    };
  };
  const rows = nameEditors(sources.map((source) => ({ ...source, rows: source.rows.filter(isNew).map(withUsage) })));
  const spellings = groupBy([...new Set(rows.map(({ editor }) => editor))], (name) =>
    name.normalize('NFKC').toLowerCase().replace(/\.$/, ''),
  );
  for (const names of spellings.values())
    if (names.length > 1)
      problems.push(
        `${names.map((name) => quote(name)).join(' and ')} are counted as different editors. Check that they are.`,
      );
  const repeats = sources.reduce((sum, source) => sum + source.rows.length, 0) - rows.length;
  if (repeats > 0)
    problems.push(`${formatCount(repeats)} of the episodes were given more than once, and each counts once.`);
  return { rows, problems };
}
