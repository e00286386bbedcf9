// The graded runs in a workspace.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { z } from 'zod';
import { recordedDamage } from '../../analysis/damage/recorded';
import { UserError } from '../../common/errors';
import { ifMissing } from '../../common/files';
import type { Workspace } from '../../harness/workspace/workspace';
import { FAMILIES } from './families';
import { ITEM_VERSIONS } from './item-versions';
import { OWN_FAMILY, ownTaskSchema } from './own-task';
import { type Results, runId } from './run-folder';
import { buildTask, keyAsOf, type TaskKey } from './task';

const resultsSchema = z.looseObject({
  format: z.literal('intraweight.results.v1'),
  reward: z.number(),
  metrics: z.looseObject({ gain: z.number(), control_retention: z.number() }),
  patch: z.looseObject({ sha256: z.string() }),
  episode: z.looseObject({ family: z.string(), seed: z.number() }),
  provenance: z.looseObject({ graded_at: z.string(), model_id: z.string() }),
  items: z.array(z.looseObject({ id: z.string() })),
});

const episodeSchema = z.object({
  family: z.string(),
  family_version: z.enum(ITEM_VERSIONS),
  seed: z.int().nonnegative(),
  parameters: z.unknown(),
  /** The seed of another catalogue's row names no task of ours. */
  source_row: z.undefined().optional(),
});

/** The task that an episode record describes, if it is one of ours. */
export function taskKeyOfEpisode(record: unknown): TaskKey | undefined {
  const { data: episode } = episodeSchema.safeParse(record);
  if (episode?.family === OWN_FAMILY) {
    const { data: own } = ownTaskSchema.safeParse(episode.parameters);
    return own && { own };
  }
  return FAMILIES.some(({ id }) => id === episode?.family)
    ? keyAsOf(episode!.family, episode!.seed, episode!.family_version)
    : undefined;
}

function summaryOf(id: string, { reward, metrics, patch, episode, provenance }: Results) {
  const key = taskKeyOfEpisode(episode);
  const title =
    key &&
    ('own' in key
      ? key.own.title.trim() || 'Your task'
      : `${buildTask(key, provenance).draft.title}, seed ${key.seed}`);
  const { changed_parameters: changed, l2 } = patch;
  return {
    id,
    title: title ?? episode.id,
    reward,
    strict: metrics.strict_reward,
    gain: metrics.gain,
    retention: metrics.control_retention,
    damage: recordedDamage(metrics),
    changed,
    l2,
    provenance,
  };
}

export type RunSummary = ReturnType<typeof summaryOf>;

/** A row of the list. `reward` is null where it is hidden. */
export type ListedRun = Pick<RunSummary, 'id' | 'title' | 'damage' | 'provenance'> & { reward: number | null };

/** One of these is in the folder of every run that an editor, a baseline or a client of the service played. */
const MARKS_OF_AN_AGENT = ['transcript.jsonl', 'traces.jsonl', 'session.json', 'mcp.json'];

export class Runs {
  /** A graded run never changes. */
  private readonly summaries = new Map<string, ListedRun>();

  constructor(private readonly workspace: Workspace) {}

  /** Newest first. A damaged run is named, and hides no other. */
  async list(): Promise<{ runs: ListedRun[]; damaged: string[] }> {
    const ids = (await readdir(this.workspace.path('runs')).catch(ifMissing([]))).filter(
      (id) => runId.safeParse(id).success,
    );
    const damaged: string[] = [];
    for (const id of ids.filter((one) => !this.summaries.has(one))) {
      try {
        const results = await this.read(id);
        if (!results) continue;
        const { title, reward, damage, provenance } = summaryOf(id, results);
        this.summaries.set(id, { id, title, reward, damage, provenance });
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        damaged.push(error.message);
      }
    }
    const runs = ids.flatMap((id) => this.summaries.get(id) ?? []);
    return { runs: runs.toSorted((a, b) => b.provenance.graded_at.localeCompare(a.provenance.graded_at)), damaged };
  }

  /** Whether a person made its patch here, in the sandbox or in an episode. */
  isByHand({ id, provenance }: ListedRun): boolean {
    return (
      provenance.mode !== 'imported' &&
      !MARKS_OF_AN_AGENT.some((name) => existsSync(this.workspace.path('runs', id, name)))
    );
  }

  /** The hashes of the patches that people have made here by hand. */
  async madeByHand(): Promise<Set<string>> {
    return new Set((await this.list()).runs.flatMap((run) => (this.isByHand(run) ? run.provenance.patch_sha256 : [])));
  }

  async get(id: string): Promise<{ summary: RunSummary; results: Results }> {
    const results = await this.read(id);
    if (results) return { summary: summaryOf(id, results), results };
    throw new UserError(`The run ${id} has no result in this workspace. It may have been deleted.`);
  }

  private async read(id: string): Promise<Results | undefined> {
    return (await this.workspace.read(resultsSchema, 'runs', id, 'results.json')) as Results | undefined;
  }
}
