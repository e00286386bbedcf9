import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { UserError } from '../../../../common/errors';
import { buildDigest } from '../../../../common/package';
import { plural } from '../../../../common/text';
import { chooseEditor } from '../../../../episode/editors/choose';
import type { Editor } from '../../../../episode/editors/editor';
import { labelOf } from '../../../../episode/editors/settings';
import { interruptible } from '../../../../harness/commands/context';
import { terminal } from '../../../../harness/commands/terminal';
import { SpendLimitReached } from '../../../../harness/llm/spend';
import { endCommand } from '../../../../harness/resumable/ending';
import { readSettings } from '../../../../harness/workspace/settings';
import { Workspace } from '../../../../harness/workspace/workspace';
import { checkOutside } from '../../../../patch/output-path';
import { Bench, requireEligible } from '../../bench';
import { earlierExperiment, ExperimentFolder, usualFolder } from '../../experiment/folder';
import { isGraded, type EpisodeOutcome } from '../../experiment/outcome';
import { type ExperimentPlan, Player } from '../../experiment/play';
import { readExperiment } from '../../experiment/record';
import { summariseExperiment, writeExperimentFiles } from '../../experiment/results';
import { type Candidates, type Selection, selectTasks } from '../../experiment/selection';
import { requireRuns } from '../../experiment/whereabouts';
import { chooseJudge } from '../../judge/choose';
import { withModelOrWorkers } from '../../queue/open';
import { SCORER_VERSION } from '../../rules';
import { requireSameItems, versionToGoOnWith } from '../../experiment/same-items';
import { itemVersionOfAll } from '../../task';
import { lastingOptions, optionsOf } from './config';
import { describeEpisode, describeSummary } from './describe';
import { dryRun } from './dry-run';
import type { RunOptions } from './options';
import { namedTasks } from './tasks';

const REMOTE_CONCURRENCY = 4;
const QUEUE_CONCURRENCY = 256;

async function editorOf(options: RunOptions, workspace: Workspace): Promise<Editor> {
  if (options.editor === undefined)
    throw new UserError('No editor was named; expected --editor builtin, --editor MODEL, or a --config that has one.');
  if (options.queue && options.maxSpend !== undefined)
    throw new UserError(
      "Found both --queue and --max-spend, which can't be kept across machines. Set a limit with your provider, or leave out --queue.",
    );
  const sends = !options.dryRun && !options.queue;
  return chooseEditor({ ...options, editor: options.editor }, await readSettings(workspace), { sends });
}

/** The folder of these options, and what it already holds. */
async function placeOf(options: RunOptions, bench: Bench, editor: Editor, scorer: string, candidates: Candidates) {
  const { model, workspace } = bench;
  const { url, model: name, ...sampling } = { url: undefined, ...editor.settings };
  const family_version = itemVersionOfAll([...candidates.families.values()].flat());
  const settings = { editor: name, ...sampling, ...model.identity, family_version, scorer };
  // These only tell runs apart by default. In a named folder, a server may move and tasks may be added.
  const variant = [[...candidates.families], url ?? buildDigest()];
  const path =
    options.out ??
    (await usualFolder(workspace, labelOf(editor.settings), [settings, variant], options.fresh ?? false));
  if (options.out !== undefined) await checkOutside(path, '--out', model.checkpoint);
  const wanted = {
    settings,
    options: lastingOptions(options, workspace),
    workspace: workspace.root,
    hasQueue: Boolean(options.queue),
  };
  const earlier = await earlierExperiment(path, wanted);
  requireSameItems(path, earlier?.episodes ?? [], candidates);
  if (options.resume && !earlier)
    throw new UserError(
      'No earlier run has these options. Name its folder with --resume DIR, or leave out --resume to start one.',
    );
  return { path, wanted, earlier };
}

async function requireTasks(bench: Bench, { tasks, ineligible }: Selection, { families }: Candidates): Promise<void> {
  if (tasks.length > 0) return;
  const [only] = [...families.values()].flat();
  if (only && ineligible.length === 1) requireEligible(await bench.calibrate(only));
  throw new UserError(
    `Found ${plural(ineligible.length, 'task')}, and none is eligible on this model. For the first: ${ineligible[0]!.reasons.join(' ')} Try other seeds or another model.`,
  );
}

export async function run(command: CommandUnknownOpts): Promise<void> {
  const options = await optionsOf(command);
  const workspace = await Workspace.open(options.workspace);
  // A lost workspace is told of first, since its task, its model and its key may have gone with it.
  const resumed = options.out === undefined ? undefined : await readExperiment(options.out);
  if (resumed) requireRuns(options.out!, resumed, workspace.root, Boolean(options.queue));
  const editor = await editorOf(options, workspace);
  const isRemote = editor.settings.kind === 'llm';
  const judge = (await chooseJudge(workspace, options))?.chosen;
  const scorer = SCORER_VERSION + (judge ? `+${judge.rubric}:${judge.model}` : '');
  const named = await namedTasks(options, versionToGoOnWith(resumed?.episodes ?? []));

  await withModelOrWorkers({ ...options, hubModel: named.hubModel }, (model, target, workersFor) =>
    interruptible(async (work) => {
      const bench = new Bench(model, target, workspace, { ...options, workersFor, gradesAhead: true });
      const candidates = named.on(model);
      if (options.newWordings && [...candidates.families.values()].flat().some((key) => 'own' in key))
        throw new UserError(
          "Found --new-wordings with a task of your own, which has no other wordings; expected a family's task. Leave out --new-wordings.",
        );
      const { path, wanted, earlier } = await placeOf(options, bench, editor, scorer, candidates);
      const selection = await selectTasks(bench, candidates, work);
      await requireTasks(bench, selection, candidates);
      const workers = workersFor?.(model, workspace);
      const usual = workers ? QUEUE_CONCURRENCY : isRemote ? REMOTE_CONCURRENCY : 1;
      const { rollouts = 1, baselines = false, newWordings = false, concurrency = usual } = options;
      const { maxSpend, retries, timeout } = options;
      const plan: ExperimentPlan = {
        editor,
        tasks: selection.tasks,
        rollouts,
        baselines,
        newWordings,
        concurrency,
        maxSpend,
      };
      const { apiIsFixed } = editor.remote?.endpoint ?? {};
      if (workers)
        plan.elsewhere = (key, id, job) =>
          workers.play({ key, editor: editor.settings, apiIsFixed, retries, timeout, judge }, id, job);
      if (options.dryRun) {
        const { value, lines } = await dryRun(bench, plan, selection, path, earlier);
        return terminal.result(options.json, value, () => lines);
      }

      const kept = earlier?.episodes.filter((slot) => isGraded(workspace, slot.run)).length;
      if (kept)
        terminal.note(
          `Keeping ${plural(kept, 'scored episode')} of ${path}.${options.out ? '' : ' --fresh starts again.'}`,
        );
      await workspace.writable();
      const { summary, obstacle } = await ExperimentFolder.with(path, wanted, async (folder) => {
        const onEpisode = (outcome: EpisodeOutcome): void => terminal.note(describeEpisode(outcome));
        const played = await new Player(bench, folder, plan, { ...work, onEpisode }).play();
        const experiment = { ...played, plan, selection, model, scorer, folder };
        await writeExperimentFiles(experiment);
        return { summary: summariseExperiment(experiment), obstacle: played.obstacle };
      });

      await endCommand(
        { obstacle, signal: work.signal },
        (stopped) => terminal.result(options.json, { ...summary, stopped }, () => describeSummary(summary, isRemote)),
        `To go on: intraweight run --resume ${JSON.stringify(path)}${workers ? ' --queue URL' : ''}${obstacle instanceof SpendLimitReached ? ' --max-spend USD' : ''}`,
      );
    }),
  );
}
