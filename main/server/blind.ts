// Blind mode. Every call of a blind page to a feature that knows rewards passes through here, and gets no rollout's reward and no other reviewer's label.
import type { z } from 'zod';
import { runsOf } from '../benches/iwibench/hosted';
import type { ListedRun } from '../benches/iwibench/runs';
import { UserError } from '../common/errors';
import type { CallContext, Endpoint, Viewer } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import type { ListedJob } from '../harness/host/jobs';
import { unquoted, withoutGain, withoutQuotes, withoutReward } from '../review/blind';
import type { BytesApi, GuardedApi as Api, GuardedJobKinds, JobOf } from './api-types';

/** These can tell neither. A call that is neither here nor among the veils is a type error, and is refused. */
// prettier-ignore
export const HARMLESS = [
  'status', 'openModel', 'pageIsUp', 'cancelOpening', 'models', 'modelInfo', 'vocabulary', 'settings', 'changeSettings',
  'browse', 'open', 'recentFiles', 'saveScript', 'savePatch', 'exportPatch', 'previewGguf', 'saveTask',
  'draft', 'drafts', 'saveDraft', 'deleteDraft',
  'families', 'tasks', 'task', 'checkItems', 'calibration', 'calibrate', 'reopenRun',
  'cancelJob', 'forgetJob',
  'runScript', 'savedFile', 'recipes', 'expandRecipes',
  'startEpisode', 'unfinishedEpisodes', 'episodeDraft', 'episode', 'priceScript', 'runInEpisode', 'inspectedTokens', 'priceCall', 'callTool',
  'startRollout', 'showRollout', 'stopRollout', 'resumeRollout', 'takeOver',
  'auditRollouts', 'forgetRollouts', 'newReviewer', 'addLabel', 'changedRow', 'weightsAt', 'forkAt',
  'answer', 'tokens', 'pieces', 'nextTokens', 'neurons', 'lens', 'hiddenCells', 'attention',
  'tracePairs', 'traceTokens', 'trace', 'traceOutcome', 'traceCell', 'componentEdit', 'factEdit',
  'prepareSolve', 'solveStatement', 'solve', 'solveTrial',
  'sliceCode', 'sliceEdits', 'editedBlocks', 'copySlice', 'profile', 'neighbours', 'words', 'tile', 'exportSlice',
  'patchOverview', 'compareCheckpoint',
] as const satisfies readonly (keyof Api | keyof BytesApi)[];

/** It stands in for an endpoint, whose own handler is `handle`. */
type Veil<Input, Result, Event> = (
  handle: (context?: Partial<CallContext<Event>>) => Promise<Result>,
  context: CallContext<Event> & { viewer: Viewer },
  input: Input,
) => Promise<Result>;

type Veils = {
  [Name in Exclude<keyof Api, (typeof HARMLESS)[number]>]: Api[Name] extends Endpoint<
    infer Schema,
    infer Result,
    infer Event
  >
    ? Veil<z.output<Schema>, Result, Event>
    : never;
};

class Hidden extends UserError {
  override name = 'Hidden';

  constructor(what: string) {
    super(`${what} To go on, switch Blind off in the Review view.`);
  }
}

const FORK_HIDDEN = "This draft began as a rollout's weights, so blind mode hides its scores.";

/** Whether a draft began as someone else's weights: a fork, a takeover, an opened run or an opened patch. */
const isFork = async (host: Host, origin: string | undefined): Promise<boolean> =>
  origin !== undefined && !(await runsOf(host).madeByHand()).has(origin);

/** A person's own patch is theirs even where it was graded as a file. */
const isOwn = (host: Host, run: ListedRun, ownPatches: ReadonlySet<string>): boolean =>
  run.provenance.mode === 'imported' ? ownPatches.has(run.provenance.patch_sha256) : runsOf(host).isByHand(run);

/** What a blind page may see of a job of each kind, whoever started it. */
const JOB_VEILS: {
  [Kind in keyof GuardedJobKinds]: (job: JobOf<Kind>, host: Host) => Promise<JobOf<Kind>> | JobOf<Kind>;
} = {
  // These hold no more than a run's id and its patch's hash.
  grade: (job) => job,
  startEpisode: (job) => job,
  startRollout: (job) => job,
  calibrate: (job) => job,

  async trials(job, host) {
    if (!job.partial || !(await isFork(host, job.input!.origin))) return job;
    return { ...job, partial: job.partial.map(() => ({ failure: FORK_HIDDEN })) };
  },
  regrade({ result, ...job }) {
    if (result?.verdict === 'not_comparable') return { ...job, result: { ...result, reason: unquoted(result.reason) } };
    return result ? { ...job, result: { ...result, recorded: undefined, regraded: undefined } } : job;
  },
};

const refusingForks = async (
  handle: () => Promise<string>,
  { host, viewer }: { host: Host; viewer: Viewer },
  { input }: { input: { origin?: string } },
): Promise<string> =>
  (await isFork(host, (input.origin ??= viewer.origin))) ? Promise.reject(new Hidden(FORK_HIDDEN)) : handle();

export const VEILS: Veils = {
  async reviewList(handle) {
    const list = await handle();
    return { ...list, sources: list.sources.map(withoutQuotes), rollouts: list.rollouts.map(withoutReward) };
  },
  async importRollouts(handle, _, { columns }) {
    if (columns) throw new Hidden('Another column could be the reward, so blind mode keeps them as they are.');
    const source = await handle();
    return { ...withoutQuotes(source), merged: source.merged.map(withoutQuotes) };
  },
  async reviewed(handle) {
    const rollout = withoutQuotes(await handle());
    return {
      ...rollout,
      entry: withoutReward(rollout.entry),
      notComparable: rollout.notComparable && unquoted(rollout.notComparable),
      regrade: rollout.regrade && { ...rollout.regrade, recorded: undefined, regraded: undefined },
      unknown: rollout.unknown.map(({ file }) => ({ file, json: '' })),
    };
  },
  // The verdicts add up to the reward.
  reviewedAnswers: async (handle) =>
    (await handle()).map(({ id, group, prompt, expects, base, edited }) => ({
      id,
      group,
      prompt,
      expects,
      base: { text: base.text },
      edited: { text: edited.text },
    })),
  audit: async (handle) => withoutGain(await handle()),
  // Their errors may quote a record. A regrade's verdict comes with the list of jobs.
  verify: (handle) => handle(),
  regrade: (handle) => handle(),
  measureDamage: (handle) => handle(),

  async labels(handle, { viewer }) {
    const all = withoutQuotes(await handle());
    return { ...all, labels: all.labels.filter(({ reviewer }) => reviewer === viewer.name), agreement: null };
  },
  mergeLabels: async (handle) => withoutQuotes(await handle()),
  // It writes a file, from `blindReview`.
  exportLabels: (handle) => handle(),
  exportRollouts: () => Promise.reject(new Hidden("A bundle holds the rollouts' own files, and so their rewards.")),

  async runs(handle, { host }) {
    const [{ runs, damaged }, ownPatches] = [await handle(), await runsOf(host).madeByHand()];
    const shown = runs.map((run) => (isOwn(host, run, ownPatches) ? run : { ...run, reward: null }));
    return { runs: shown, damaged: damaged.map(unquoted) };
  },
  async run(handle, { host }, { id }) {
    if (isOwn(host, (await runsOf(host).get(id)).summary, await runsOf(host).madeByHand())) return handle();
    throw new Hidden('This run is under review, so blind mode hides its grade.');
  },
  async rollout(handle) {
    const live = await handle();
    return live && { ...live, score: undefined };
  },

  /** A fork's answers still arrive, without their verdicts. */
  async score(handle, { host, viewer, emit }) {
    if (!(await isFork(host, viewer.origin))) return handle();
    await handle({ emit: ({ id, side, answer: { text } }) => emit({ id, side, answer: { text } }) });
    throw new Hidden(FORK_HIDDEN);
  },
  grade: refusingForks,
  trials: refusingForks,

  async jobs(handle, { host }) {
    const shown: ListedJob[] = [];
    for (const job of await handle()) {
      const veil = JOB_VEILS[job.kind as keyof GuardedJobKinds] as
        ((one: ListedJob, on: Host) => ListedJob) | undefined;
      shown.push(veil ? { ...(await veil(job, host)), error: job.error && unquoted(job.error) } : job);
    }
    return shown;
  },
};

/** The endpoint, as each viewer may have it. */
export function forViewer<Result, Event>(
  name: string,
  endpoint: Endpoint<z.ZodType, Result, Event>,
): Endpoint<z.ZodType, Result, Event> {
  if ((HARMLESS as readonly string[]).includes(name)) return endpoint;
  const veil = VEILS[name as keyof Veils] as unknown as Veil<unknown, Result, Event> | undefined;
  return {
    schema: endpoint.schema,
    async handle(input, context) {
      const { viewer } = context;
      if (!viewer?.blind) return endpoint.handle(input, context);
      if (!veil) throw new Hidden('Blind mode does not allow this.');
      try {
        return await veil(
          async (changes) => endpoint.handle(input, { ...context, ...changes }),
          { ...context, viewer },
          input,
        );
      } catch (error) {
        if (error instanceof UserError) error.message = unquoted(error.message);
        throw error;
      }
    },
  };
}
