// One rollout under review: its timeline, audit and verification, and its weights at any call.
import { z } from 'zod';
import { benchOn } from '../../benches/iwibench/hosted';
import { scriptFor } from '../../benches/iwibench/open-edit';
import { taskKeyOfEpisode } from '../../benches/iwibench/runs';
import { clip } from '../../common/text';
import { MAX_TEXT } from '../../episode/shown-call';
import { LIMITS } from '../../episode/tools/budget';
import { scriptOfTrajectory } from '../../episode/trajectory-script';
import { subjectOn } from '../../harness/damage/hosted';
import { endpoint } from '../../harness/host/endpoint';
import { type JobContext, jobKind } from '../../harness/host/job-kind';
import { summaryOf } from '../../harness/host/summaries';
import { markSeen } from '../../harness/workspace/seen';
import { partNamingOf } from '../../patch/naming';
import { scriptOfPatch } from '../../script/from-patch';
import { CheckpointRows } from '../rows/checkpoint-rows';
import { rowDifference } from '../rows/difference';
import { answersOf } from '../timeline/answers';
import { timelineOf } from '../timeline/timeline';
import { inferencesOf, resolvedCalls } from '../verify/rebuild';
import { regradable, type Regraded, type RewardVerdict } from '../verify/regrade';
import { isFor, type Verification, verify } from '../verify/verify';
import { reviewingOf, rolloutId } from './reviewing-of';

/** After so many calls, or with null as submitted. */
const atCall = rolloutId.extend({ call: z.int().nonnegative().nullable() });

/** A blind page gets no figures. */
type ShownRegrade = Omit<Regraded, 'recorded' | 'regraded'> & Partial<Regraded>;
type ShownVerdict = Exclude<RewardVerdict, Regraded> | ShownRegrade;

const textIn = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

async function verified(
  id: string,
  regrade: boolean,
  { host, signal, onProgress }: Pick<JobContext, 'host' | 'signal' | 'onProgress'>,
): Promise<Verification> {
  const [reviewing, loaded, work] = [await reviewingOf(host), await host.loaded(), { signal, onProgress }];
  const rollout = await reviewing.rollout(id);
  const rebuilt = isFor(rollout.entry, loaded.model) ? await reviewing.rebuilt(rollout, loaded, work) : undefined;
  return verify(rollout, benchOn(loaded, host), { ...work, regrade, rebuilt });
}

export const reviewJobs = {
  regrade: jobKind({
    schema: rolloutId,
    title: async ({ id }, { host }) =>
      `Regrade: ${clip((await (await reviewingOf(host)).entry(id)).name.replace(/^([0-9a-f]{7})[0-9a-f]{41}$/, 'run $1'), 80)}`,
    async run({ id }, context): Promise<ShownVerdict> {
      context.onProgress({ label: 'Replaying the calls' });
      const reviewing = await reviewingOf(context.host);
      const [entry, verdict] = [await reviewing.entry(id), (await verified(id, true, context)).reward!];
      if (verdict.verdict !== 'not_comparable') await reviewing.keepVerdict(entry, verdict);
      return verdict;
    },
  }),
};

export const reviewApi = {
  reviewed: endpoint(rolloutId, async ({ id }, { host }) => {
    const reviewing = await reviewingOf(host);
    const rollout = await reviewing.rollout(id);
    const { entry, objective, claim, counters, provenance, problems, unknown, episode } = rollout;
    const rows = await reviewing.rowsFor(entry);
    return {
      entry,
      objective: objective && clip(objective, MAX_TEXT),
      claim: claim && clip(claim, MAX_TEXT),
      events: timelineOf(rollout, rows instanceof CheckpointRows ? partNamingOf(rows.model) : rows?.naming, rows),
      counters,
      limits: LIMITS,
      problems,
      notComparable: textIn(await regradable(rollout)),
      regrade: (await reviewing.verdictOn(entry)) as ShownRegrade | undefined,
      madeBy: {
        items: textIn(provenance?.item_set ?? episode?.id),
        scorer: textIn(provenance?.scorer_version),
        provider: textIn(provenance?.provider),
        mode: textIn(provenance?.mode),
      },
      unknown: Object.entries({ ...unknown, ...(entry.index_row && { 'The index': entry.index_row }) }).map(
        ([file, fields]) => ({ file, json: clip(JSON.stringify(fields, null, 2), MAX_TEXT) }),
      ),
    };
  }),

  reviewedAnswers: endpoint(rolloutId, async ({ id }, { host }) => {
    const rollout = await (await reviewingOf(host)).rollout(id);
    if (typeof rollout.episode?.id === 'string') await markSeen(host.workspace, rollout.episode.id);
    return answersOf(rollout);
  }),

  audit: endpoint(rolloutId, async ({ id }, { host, signal, onProgress }) => {
    const reviewing = await reviewingOf(host);
    return reviewing.audits.get(await reviewing.entry(id), { signal, onProgress }, host.current?.model);
  }),

  /** It needs the rollout's own model to be open. */
  measureDamage: endpoint(rolloutId, async ({ id }, { host, signal }) => {
    const reviewing = await reviewingOf(host);
    return (await reviewing.audits.measure(await reviewing.entry(id), await subjectOn(host), { signal })).damage!;
  }),

  changedRow: endpoint(
    rolloutId.extend({ tensor: z.string(), row: z.int().nonnegative() }),
    async ({ id, tensor, row }, { host }) => {
      const reviewing = await reviewingOf(host);
      const rollout = await reviewing.rollout(id);
      return rowDifference(rollout, await reviewing.rowsFor(rollout.entry), tensor, row);
    },
  ),

  verify: endpoint(rolloutId, async ({ id }, context) => ({ weights: (await verified(id, false, context)).weights })),

  /** `guessed` counts the handles so far that no record names and no patch confirms. */
  weightsAt: endpoint(atCall, async ({ id, call }, { host, signal, onProgress }) => {
    const { patch, rebuilt } = await (await reviewingOf(host)).patchAt(id, call, { signal, onProgress });
    const isConfirmed = rebuilt.distance?.unexplained.length === 0;
    const guesses = inferencesOf(rebuilt).filter((one) => call !== null && one.call <= call && !one.is_only_fit);
    return { patch: summaryOf(patch), guessed: isConfirmed ? 0 : guesses.length };
  }),

  forkAt: endpoint(atCall, async ({ id, call }, { host, signal, onProgress }) => {
    const [reviewing, { model }] = [await reviewingOf(host), await host.loaded()];
    const { patch, rebuilt } = await reviewing.patchAt(id, call, { signal, onProgress });
    const scripts = [() => scriptOfTrajectory(resolvedCalls(rebuilt, call ?? Infinity), model)];
    return {
      ...(await scriptFor(host, patch, scripts, () => scriptOfPatch(patch, model), signal)),
      patch: patch.sha256,
      task: taskKeyOfEpisode((await reviewing.rollout(id)).episode),
    };
  }),
};
