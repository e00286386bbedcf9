// IWIBench's long jobs.
import { z } from 'zod';
import { messageOf } from '../../../common/errors';
import { plural } from '../../../common/text';
import { draftScript, sandboxAfter } from '../../../harness/host/draft-script';
import { patchHash } from '../../../harness/host/endpoint';
import { type JobContext, jobKind } from '../../../harness/host/job-kind';
import { ScriptError } from '../../../script/diagnostic';
import { applyEdit } from '../../../script/outline';
import { familyOf } from '../families';
import { benchOn, runsOf } from '../hosted';
import { liveScore } from '../live-score';
import { RunFolder, runId } from '../run-folder';
import { fromSandbox } from '../submission';
import { buildTask } from '../task';
import { gradeEpisode, startEpisode } from './episode';
import { familyKey, taskKey, titleOf } from './keys';
import { rollout } from './rollout';

/** `origin` is the patch that the draft was made from. */
const onTask = draftScript.extend({ task: taskKey, origin: patchHash.optional() });

/** The official grade of a script or, with `episode`, of a person's episode. Its partial result is its run's id. */
const grade = jobKind({
  schema: onTask.extend({ episode: runId.optional() }),
  pathFields: ['folder'],
  title: ({ task }, { loaded }) => `Grade: ${titleOf(task, loaded.model)}`,
  async run(input, context: JobContext<string>) {
    const { host, loaded, signal, onProgress, partial, keep } = context;
    const work = { signal, onProgress };
    if (input.episode !== undefined) return gradeEpisode(host, input.episode, work);
    onProgress({ label: 'Running the script' });
    const [sandbox, bench] = [await sandboxAfter(input, context), benchOn(loaded, host)];
    const isImported = sandbox.patch.sha256 === input.origin && !(await runsOf(host).madeByHand()).has(input.origin);
    const submission = { ...fromSandbox(sandbox, input.script), ...(isImported && { mode: 'imported' as const }) };
    const task = await bench.calibrate(input.task, work);
    const earlier = partial === undefined ? undefined : await RunFolder.reopen(host.workspace, partial);
    const { folder, record } =
      earlier?.record?.sha256 === sandbox.patch.sha256 ? earlier : await bench.record(task, submission);
    await keep(folder.id);
    const results = (await folder.results()) ?? (await bench.grade(task.episode, submission, folder, record!, work));
    return { run: folder.id, patch: results.patch.sha256 };
  },
});

/** A version of a script either has a score or says why not. */
export interface TrialOutcome {
  score?: Awaited<ReturnType<typeof liveScore>>;
  failure?: string;
}

/** A version is the script after one edit. `line`, `text` and `value` say what the edit does, for the page. */
const version = z.object({
  edit: z.object({ from: z.int().nonnegative(), to: z.int().nonnegative(), text: z.string() }),
  line: z.int().optional(),
  text: z.string().optional(),
  value: z.number().optional(),
});

/** Scores several versions of a script, one after another. Its partial result is their outcomes so far. */
const trials = jobKind({
  schema: onTask.extend({ purpose: z.enum(['sweep', 'blame']), versions: z.array(version).min(1) }),
  pathFields: ['folder'],
  title: ({ purpose, versions, task }, { loaded }) =>
    `${purpose === 'sweep' ? `Sweep of line ${versions[0]!.line}` : 'Blame'}: ${titleOf(task, loaded.model)}`,
  async run({ script, folder, task: key, versions }, context: JobContext<TrialOutcome[]>) {
    const { host, loaded, signal } = context;
    const task = buildTask(key, loaded.model.identity);
    let outcomes = context.partial ?? [];
    for (const { edit } of versions.slice(outcomes.length)) {
      context.onProgress({ label: 'Scoring', done: outcomes.length, total: versions.length, unit: 'items' });
      const outcome = await sandboxAfter({ script: applyEdit(script, edit), folder }, context)
        .then(({ patch }) =>
          liveScore(benchOn(loaded, host), loaded.inference, task, patch, { signal, background: true }),
        )
        .then(
          (score) => ({ score }),
          (error: unknown) => ({
            failure:
              error instanceof ScriptError
                ? `Line ${error.diagnostic.line}: ${error.diagnostic.message}`
                : messageOf(error),
          }),
        );
      signal.throwIfAborted();
      await context.keep((outcomes = [...outcomes, outcome]));
    }
  },
});

/** Finds which of a family's tasks the model can be graded on. Its partial result is how many it has checked. */
const calibrate = jobKind({
  schema: z.object({ family: familyKey.shape.family, seeds: z.array(familyKey.shape.seed).min(1).max(100) }),
  title: ({ family, seeds }) =>
    `Eligibility: ${familyOf(family).title}, ${seeds.length === 1 ? `seed ${seeds[0]}` : plural(seeds.length, 'seed')}`,
  async run({ family, seeds }, { host, loaded, signal, onProgress, partial = 0, keep }: JobContext<number>) {
    for (const seed of seeds.slice(partial)) {
      const label = `Asking the base model about seed ${seed}`;
      onProgress({ label });
      await benchOn(loaded, host).calibrate(
        { family, seed },
        { signal, background: true, onProgress: (progress) => onProgress({ ...progress, label }) },
      );
      await keep(++partial);
    }
  },
});

export const jobs = { grade, trials, calibrate, startEpisode, startRollout: rollout };
