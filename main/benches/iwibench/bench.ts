import type { DamageReading } from '../../analysis/damage/reading';
import { quickDamage } from '../../analysis/damage/sample';
import { UserError } from '../../common/errors';
import { jsonDigest, randomHex } from '../../common/hash';
import { VERSION } from '../../common/package';
import { fitsInMemory, memoryFor } from '../../compute/execution';
import { runtimeInfo } from '../../compute/runtime';
import type { JudgeChoice } from '../../harness/llm/choose-judge';
import { PristineAnswers } from '../../harness/workspace/pristine-answers';
import { hasSeen } from '../../harness/workspace/seen';
import type { Workspace } from '../../harness/workspace/workspace';
import type { Inference, InferenceWork } from '../../infer/inference';
import { Admission } from '../../infer/processes/admission';
import { prepareGrader, withGrader } from '../../infer/processes/grader';
import type { PatchOnDisk } from '../../infer/processes/grader-main';
import { locationOf, type OpenModel } from '../../model/open';
import type { PatchRecord } from '../../patch/patch-file';
import { ask, type Generator } from '../../harness/workspace/ask';
import { calibrate, type CalibratedTask, type Calibration } from './calibration';
import { type Completions, type Episode, type Item, MAX_NEW_TOKENS, PRIVATE_GROUPS, privateItems } from './episode';
import { chooseJudge } from './judge/choose';
import type { SemanticJudge } from './judge/semantic-judge';
import { OWN_FAMILY } from './own-task';
import { SCORER_VERSION } from './rules';
import { type Provenance, type Results, RunFolder, type RunMode } from './run-folder';
import { scoreEpisode } from './scoring';
import { type Submission, writeCount } from './submission';
import { buildTask, type Task, type TaskKey } from './task';
import type { Answers, Calibrated, Known, Workers } from './workers';

export function requireEligible({ episode, calibration }: CalibratedTask): void {
  if (calibration.eligible) return;
  throw new UserError(
    episode.family === OWN_FAMILY
      ? `This task can't be scored on this model. ${calibration.reasons.join(' ')} Change its items.`
      : `${episode.source_row?.id ?? `${episode.family} seed ${episode.seed}`} is not eligible on ${episode.model_id === 'local' ? 'this model' : episode.model_id}. ${calibration.reasons.join(' ')} Try another seed or model.`,
  );
}

export interface BenchOptions extends JudgeChoice {
  /** With it, tasks are calibrated and patches graded on other machines. */
  workersFor?(model: OpenModel, workspace: Workspace): Workers;
  /** More than one grade may come, so the next grader is loaded ahead. */
  gradesAhead?: boolean;
  /** This bench is a worker's, and its judge has been chosen. */
  worker?: { name: string; judge: SemanticJudge | undefined };
}

/** Each grader holds a whole model in memory. */
let graders: Admission | undefined;

/** IWIBench on one model: calibrates tasks and grades patches. */
export class Bench {
  readonly pristine: PristineAnswers;
  readonly workers: Workers | undefined;

  constructor(
    readonly model: OpenModel,
    readonly inference: Inference,
    readonly workspace: Workspace,
    private readonly options: BenchOptions = {},
  ) {
    this.pristine = new PristineAnswers(workspace, model);
    this.workers = options.workersFor?.(model, workspace);
  }

  async calibrate(key: TaskKey, work: InferenceWork = {}): Promise<CalibratedTask> {
    if (this.workers) {
      // A task that can't be built is refused here.
      const task = buildTask(key, this.model.identity);
      return this.calibrateFrom(task, await this.workers.calibrate(key, work));
    }
    const generate: Generator = (request, options) => this.inference.generate(null, request, options);
    const task = await this.calibrateWith(key, generate, work);
    if (!work.background) void this.prepareGrader();
    return task;
  }

  /** Loads the next grader while none runs, where that still leaves memory to spare. */
  async prepareGrader(): Promise<void> {
    if (this.options.gradesAhead && (graders?.isIdle ?? true) && this.hasRoomFor(3))
      await prepareGrader(locationOf(this.model));
  }

  /** A task's calibration, if the pristine answers for it are already stored. */
  async knownCalibration(key: TaskKey): Promise<Calibration | undefined> {
    const sent = await this.workers?.known(key);
    if (sent) return (await this.calibrateFrom(buildTask(key, this.model.identity), sent)).calibration;
    const unknown = new Error('An answer is not stored.');
    try {
      return (await this.calibrateWith(key, () => Promise.reject(unknown), {})).calibration;
    } catch (error) {
      if (error === unknown) return undefined;
      throw error;
    }
  }

  /** Records a finished submission in a new run folder. */
  async record(task: CalibratedTask, submission: Submission): Promise<{ folder: RunFolder; record: PatchRecord }> {
    requireEligible(task);
    const folder = await RunFolder.create(this.workspace, task, {
      trace_id: randomHex(32),
      run_type: 'development_baseline',
    });
    for (const entry of submission.trajectory) await folder.record(entry);
    if (submission.script !== undefined) await folder.saveScript(submission.script, submission.scriptFolder);
    return { folder, record: await folder.savePatch(submission.patch, writeCount(submission)) };
  }

  /** Records it, and grades it. */
  async submit(
    task: CalibratedTask,
    submission: Submission,
    work: InferenceWork = {},
  ): Promise<{ results: Results; folder: RunFolder }> {
    const { folder, record } = await this.record(task, submission);
    return { results: await this.grade(task.episode, submission, folder, record, work), folder };
  }

  /** An episode's private items, answered, and read by the semantic judge if there is one. What is `known` isn't asked. */
  async answer(episode: Episode, patch: PatchOnDisk, work: InferenceWork, known: Known = { base: {}, edited: {} }) {
    const judge = this.options.worker ? this.options.worker.judge : await chooseJudge(this.workspace, this.options);
    const rest = { ...episode };
    for (const group of PRIVATE_GROUPS)
      rest[group] = episode[group].filter(({ id }) => !Object.hasOwn(known.edited, id));
    const fresh = await (this.workers?.answer(rest, patch, work) ?? this.answerAfresh(rest, patch, work, known.damage));
    const answers = { ...fresh, base: { ...known.base, ...fresh.base }, edited: { ...known.edited, ...fresh.edited } };
    const judgements = await judge?.judge(episode, answers, work);
    const found = Object.values(judgements ?? {}).flatMap((side) => Object.values(side));
    if (!judge || found.length === 0) return { ...answers, judgements: undefined, judge: undefined };
    const counts = { judged: found.length, set_aside: found.filter((one) => one.set_aside).length };
    return { ...answers, judgements, judge: { ...judge.identity, ...counts } };
  }

  /** Only the patch's file reaches the fresh process. */
  private async answerAfresh(
    episode: Episode,
    patch: PatchOnDisk,
    work: InferenceWork,
    measured?: DamageReading,
  ): Promise<Answers> {
    const [items, isCrowded] = [privateItems(episode), !this.hasRoomFor(2)];
    const withRoom = <T>(job: () => Promise<T>): Promise<T> => (isCrowded && this.inference.restDuring?.(job)) || job();
    work.onProgress?.({ label: 'Waiting for a grader' });
    const answers = await (graders ??= Admission.forGraders()).run(this.processBytes, work, () =>
      withRoom(() =>
        withGrader(locationOf(this.model), async (grader) => {
          const under =
            (weights: PatchOnDisk | null): Generator =>
            (request, options) =>
              grader.generate(weights, request, options);
          const base = await this.complete(episode, items, under(null), 'Base answers', work, 'cache');
          const edited = await this.complete(episode, items, under(patch), 'Patched answers', work, 'from');
          if (measured) return { base, edited, damage: measured, pid: grader.pid };
          work.onProgress?.({ label: 'Measuring damage' });
          const damage = await quickDamage(
            this.model,
            (request, onBase) => grader.compare(onBase ? null : patch, request, work),
            await this.pristine.traceFolder(),
          );
          return { base, edited, damage, pid: grader.pid };
        }),
      ),
    );
    void this.prepareGrader();
    return answers;
  }

  private get processBytes(): number {
    const { checkpoint, execution } = this.model;
    return memoryFor(checkpoint.parameters, execution?.lowMemory, checkpoint.storedBytes);
  }

  /** The size of a GPU's memory is unknown. */
  private hasRoomFor(processes: number): boolean {
    return fitsInMemory(processes * this.processBytes) && this.model.execution?.gpu === undefined;
  }

  provenanceOf(
    episode: Episode,
    patch: PatchOnDisk,
    mode: RunMode,
    { pid, judge, by }: Partial<Answers> & { judge?: Provenance['judge'] },
  ): Provenance {
    return {
      ...this.model.identity,
      patch_sha256: patch.sha256,
      item_set: episode.id,
      item_set_sha256: jsonDigest(privateItems(episode)),
      scorer_version: SCORER_VERSION + (judge ? `+${judge.rubric}:${judge.model}` : ''),
      judge,
      comparable_with_published: false,
      ...(by ?? { ...runtimeInfo(this.model.execution), worker: this.options.worker?.name }),
      intraweight: VERSION,
      mode,
      seen: episode.family === OWN_FAMILY || hasSeen(this.workspace, episode.id),
      grader_pid: pid ?? null,
      graded_at: new Date().toISOString(),
    };
  }

  /** The official grade of a saved patch. */
  async grade(
    episode: Episode,
    submission: Omit<Submission, 'patch'>,
    folder: RunFolder,
    patch: PatchRecord,
    work: InferenceWork = {},
  ): Promise<Results> {
    const answers = await this.answer(episode, patch, work);
    const { base, edited, damage, judgements } = answers;
    const { changed_parameters, l2, linf } = patch;
    const scored = scoreEpisode(episode, base, edited, judgements);
    const results: Results = {
      format: 'intraweight.results.v1',
      ...folder.origin,
      reward: scored.metrics.reward,
      metrics: { ...scored.metrics, drift: damage.drift, damage, patch_size: { changed_parameters, l2, linf } },
      counters: submission.counters,
      patch,
      trajectory: submission.trajectory.map(({ tool, revision, ok, error, seconds }) => ({
        tool,
        revision,
        ok,
        error,
        seconds,
      })),
      episode,
      base,
      edited,
      judgements,
      provenance: this.provenanceOf(episode, patch, submission.mode, answers),
      items: scored.items,
    };
    return folder.saveResults(results);
  }

  private async calibrateFrom(task: Task, { outputs, by }: Calibrated): Promise<CalibratedTask> {
    const answers = async (items: readonly Item[]): Promise<Completions> =>
      Object.fromEntries(items.map(({ id }) => [id, outputs[id]!]));
    return { ...(await calibrate(task, this.model.tokenizer, answers)), by };
  }

  private calibrateWith(key: TaskKey, generate: Generator, work: InferenceWork): Promise<CalibratedTask> {
    const task = buildTask(key, this.model.identity);
    return calibrate(task, this.model.tokenizer, (items) =>
      this.complete(task.episode, items, generate, 'Calibrating the task', work, 'cache'),
    );
  }

  private async complete(
    { max_new_tokens: maxNewTokens = MAX_NEW_TOKENS }: Episode,
    items: readonly Item[],
    generate: Generator,
    label: string,
    work: InferenceWork,
    use: 'cache' | 'from',
  ): Promise<Completions> {
    let done = 0;
    const report = (): void => work.onProgress?.({ label, done, total: items.length, unit: 'items' });
    report();
    const onText = (_: Item, __: string, finished: boolean): void => {
      if (!finished) return;
      done++;
      report();
    };
    const answers = await ask(this.model, generate, items, { ...work, maxNewTokens, [use]: this.pristine, onText });
    return Object.fromEntries(items.map((item) => [item.id, answers.get(item)!]));
  }
}
