// Plays every episode of an experiment that has no score yet.
import { randomHex } from '../../../common/hash';
import { plural } from '../../../common/text';
import type { Work } from '../../../common/work';
import { type Editor, servedSettings } from '../../../episode/editors/editor';
import { labelOf } from '../../../episode/editors/settings';
import type { SpendLimit } from '../../../harness/llm/spend';
import { ResumableJob } from '../../../harness/resumable/job';
import type { Patch } from '../../../patch/patch-file';
import { type Baseline, BASELINES, emptyPatch, randomPatchLike } from '../baselines';
import type { Bench } from '../bench';
import { Rollout } from '../rollout';
import { RunFolder } from '../run-folder';
import { fromPatchFile } from '../submission';
import type { TaskKey } from '../task';
import { saveTrace } from '../trace';
import type { ExperimentFolder } from './folder';
import { replayOnNewWordings } from './new-wordings';
import { hasTranscript, isGraded, type EpisodeOutcome, outcomeOf, waiting } from './outcome';
import type { Slot } from './record';
import type { SelectedTask } from './selection';

export interface ExperimentPlan {
  editor: Editor;
  tasks: readonly SelectedTask[];
  /** For each task. */
  rollouts: number;
  baselines: boolean;
  /** Each patch is also graded in wordings that no episode uses. */
  newWordings: boolean;
  concurrency: number;
  /** In US dollars, over every sitting. */
  maxSpend?: number;
  /** Has a worker play a task into a run folder. */
  elsewhere?(key: TaskKey, run: string, work: Work): Promise<void>;
}

export type Planned = SelectedTask & { rollout: number };

export interface Played {
  /** Of the planned episodes, in order. */
  outcomes: EpisodeOutcome[];
  /** Those and any others that the folder has. */
  all: EpisodeOutcome[];
  /** Whether every planned episode has its score, and any baselines and replays theirs. */
  complete: boolean;
  /** What kept it from finishing: the first of the gravest kind. */
  obstacle: unknown;
}

export const plannedOf = ({ tasks, rollouts }: Pick<ExperimentPlan, 'tasks' | 'rollouts'>): Planned[] =>
  tasks.flatMap((task) => Array.from({ length: rollouts }, (_, rollout) => ({ ...task, rollout })));

export const keyOf = ({ task, rollout }: Pick<Slot, 'task' | 'rollout'>): string => `${task} ${rollout}`;

export class Player {
  private readonly outcomes = new Map<string, EpisodeOutcome>();
  /** What each episode in progress is doing. */
  private readonly doing = new Map<Planned, () => string>();

  constructor(
    private readonly bench: Bench,
    private readonly folder: ExperimentFolder,
    private readonly plan: ExperimentPlan,
    private readonly work: Work & { onEpisode?(outcome: EpisodeOutcome, planned: Planned): void } = {},
  ) {}

  async play(): Promise<Played> {
    const { editor, maxSpend, concurrency, elsewhere } = this.plan;
    for (const slot of this.folder.slots) await this.refresh(slot);
    const paidBefore = [...this.outcomes.values()].flatMap(({ requests }) => requests);
    const job = new ResumableJob({ concurrency, maxSpend, prices: editor.prices, paidBefore }, this.work);
    const planned = plannedOf(this.plan);
    await job.run({
      items: planned,
      isDone: (one) => this.isDone(one),
      perform: ([one]) => this.complete(one!, job.spend),
      label: (active) =>
        elsewhere
          ? `${plural(active.length, 'episode')} in the queue`
          : active.map((one) => `${one.family} ${one.seed} (${this.doing.get(one)?.() ?? 'starting'})`).join(', '),
    });
    return {
      outcomes: planned.map((one) => this.outcomes.get(keyOf(one)) ?? waiting(one)),
      all: this.folder.slots.map((slot) => this.outcomes.get(keyOf(slot))!),
      complete: planned.every((one) => this.isDone(one)),
      obstacle: job.obstacle,
    };
  }

  private isDone(planned: Planned): boolean {
    const outcome = this.outcomes.get(keyOf(planned));
    return (
      outcome?.status === 'scored' &&
      (!this.plan.baselines || BASELINES.every((name) => outcome.baselines[name])) &&
      (!this.plan.newWordings || outcome.new_wordings.status !== 'waiting')
    );
  }

  private slotOf(planned: Planned): Slot | undefined {
    return this.folder.slots.find((slot) => keyOf(slot) === keyOf(planned));
  }

  private async refresh(slot: Slot): Promise<EpisodeOutcome> {
    const outcome = await outcomeOf(this.bench.workspace, slot);
    this.outcomes.set(keyOf(slot), outcome);
    slot.state = outcome.status === 'scored' ? 'scored' : outcome.run_dir ? 'started' : 'queued';
    return outcome;
  }

  private async complete(planned: Planned, spend: SpendLimit | undefined): Promise<void> {
    try {
      if (this.outcomes.get(keyOf(planned))?.status !== 'scored') await this.playEpisode(planned, spend);
      if (this.plan.newWordings) await this.replay(planned);
      for (const name of this.plan.baselines ? BASELINES : []) await this.gradeBaseline(planned, name);
    } finally {
      const slot = this.slotOf(planned);
      if (slot) {
        const outcome = await this.refresh(slot);
        if (outcome.status === 'scored') await this.folder.save();
        this.work.onEpisode?.(outcome, planned);
      }
      this.doing.delete(planned);
    }
  }

  /** It replaces any earlier run folder without a score, which may have been left in a queue or deleted. */
  private async assign(planned: Planned, run: string, state: Slot['state']): Promise<void> {
    const { task, family, seed, rollout } = planned;
    const [earlier, slot] = [this.slotOf(planned), { task, family, seed, rollout, run, state, baselines: {} }];
    if (earlier) Object.assign(earlier, slot);
    else this.folder.slots.push(slot);
    await this.folder.save();
  }

  private async playEpisode(planned: Planned, spend: SpendLimit | undefined): Promise<void> {
    const [{ bench }, { editor, elsewhere }, work] = [this, this.plan, { signal: this.work.signal }];
    const earlier = this.slotOf(planned)?.run;
    if (elsewhere) {
      if (!earlier) await this.assign(planned, randomHex(48), 'queued');
      return elsewhere(planned.key, this.slotOf(planned)!.run, work);
    }
    const rollout =
      earlier && hasTranscript(bench.workspace, earlier)
        ? await Rollout.reopen(bench, planned.key, editor, earlier, work)
        : await Rollout.start(bench, planned.key, editor, work);
    const { session, folder } = rollout.opened;
    if (folder.id !== earlier) await this.assign(planned, folder.id, 'started');
    this.doing.set(planned, () => (session.submitted ? 'grading' : `call ${session.counters.tool_calls}`));
    await rollout.play(work, spend);
  }

  /** Work whose progress shows beside its episode. A patch that wrecks the model takes minutes to grade. */
  private shownAs(planned: Planned, what: string): Work {
    let step = '';
    this.doing.set(planned, () => what + step);
    return {
      signal: this.work.signal,
      onProgress: ({ label, done = 0, total }) => {
        step = `, ${label.toLowerCase()}${total ? ` ${done}/${total}` : ''}`;
      },
    };
  }

  private async replay(planned: Planned): Promise<void> {
    const slot = this.slotOf(planned)!;
    if ((await this.refresh(slot)).new_wordings.status !== 'waiting') return;
    slot.new_wordings = await replayOnNewWordings(this.bench, slot, this.shownAs(planned, 'grading on new wordings'));
    await this.folder.save();
  }

  private async gradeBaseline(planned: Planned, name: Baseline): Promise<void> {
    const [{ bench }, slot] = [this, this.slotOf(planned)!];
    if (isGraded(bench.workspace, slot.baselines[name])) return;
    const work = this.shownAs(planned, `grading the ${name} patch`);
    const patch =
      name === 'empty' ? emptyPatch(bench.model) : randomPatchLike(await this.patchOf(slot), bench.model, keyOf(slot));
    const { results, folder } = await bench.submit(
      await bench.calibrate(planned.key, work),
      fromPatchFile(patch),
      work,
    );
    const { served } = await this.refresh(slot);
    const label = `${name} patch for ${labelOf(servedSettings(this.plan.editor, served))}`;
    await saveTrace(folder, { label, model: `${name} patch`, episode: results.episode, results });
    slot.baselines[name] = folder.id;
    await this.folder.save();
  }

  private async patchOf({ run }: Slot): Promise<Patch> {
    const { folder } = await RunFolder.reopen(this.bench.workspace, run);
    return (await folder.savedPatch(this.bench.model))!;
  }
}
