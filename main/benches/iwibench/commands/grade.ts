import { UserError } from '../../../common/errors';
import { formatNumber, plural } from '../../../common/text';
import { EpisodeTarget } from '../../../episode/episode-target';
import { Session } from '../../../episode/session';
import { PatchFile, ScriptFile, work } from '../../../harness/commands/context';
import type { CommonOptions, TaskOptions } from '../../../harness/commands/options';
import { table, terminal } from '../../../harness/commands/terminal';
import type { JudgeChoice } from '../../../harness/llm/choose-judge';
import { markSeen } from '../../../harness/workspace/seen';
import { Workspace } from '../../../harness/workspace/workspace';
import type { Target } from '../../../infer/processes/target';
import type { OpenModel } from '../../../model/open';
import { Effects } from '../../../script/effects';
import { Sandbox } from '../../../script/sandbox';
import { Bench } from '../bench';
import { chooseJudge } from '../judge/choose';
import { withModelOrWorkers } from '../queue/open';
import { gradeSummary, type Results } from '../run-folder';
import { fromPatchFile, fromSandbox, fromSession, type Submission } from '../submission';
import { describeScores } from './score-report';
import { namedTask } from './task-key';

type Options = CommonOptions &
  TaskOptions &
  JudgeChoice & { script?: string; patch?: string; mode?: 'sandbox' | 'episode' };

function readInput({ script, patch }: Options): Promise<ScriptFile | PatchFile> {
  if (script !== undefined) return ScriptFile.read(script);
  if (patch !== undefined) return PatchFile.read(patch);
  throw new UserError('Found nothing to grade; expected --script F or --patch F.');
}

async function submissionOf(
  input: ScriptFile | PatchFile,
  { mode }: Options,
  model: OpenModel,
  target: Target,
): Promise<Submission> {
  if (input instanceof PatchFile) return fromPatchFile(input.on(model));
  if (mode !== 'episode') return fromSandbox(await input.runInSandbox(model, target), input.text);
  const session = new Session(model, target);
  // The tools don't say what rounding lost, so each write is made again on weights that are watched.
  const effects = new Effects(model);
  const watched = new Sandbox(model, target, { effects });
  await input.run(
    new EpisodeTarget(session, undefined, (write, statement) => watched.write(write, statement)),
    effects,
  );
  return fromSession(session, input.text);
}

function describe({ metrics, items, patch, provenance, episode }: Results, folder: string): string[] {
  const { judge } = provenance;
  return [
    ...describeScores(metrics, items),
    '',
    ...table([
      ['mode', `${provenance.mode}${provenance.seen ? ', private items seen before' : ''}`],
      ['task', provenance.item_set],
      [
        'model',
        `${provenance.model_id}@${provenance.revision} on ${provenance.provider}${provenance.worker ? ` at ${provenance.worker}` : ''}`,
      ],
      [
        'patch',
        `${patch.sha256.slice(0, 12)}, ${plural(patch.changed_parameters, 'value')}, L2 ${formatNumber(patch.l2)}`,
      ],
      ['scorer', provenance.scorer_version],
      ...(judge ? [['judge', `read ${plural(judge.judged, 'answer')}, and was set aside for ${judge.set_aside}`]] : []),
      ['run', folder],
    ]),
    ...(episode.source_row ? [episode.provenance.items] : []),
  ];
}

export async function run(options: Options): Promise<void> {
  const { key, hubModel, check } = await namedTask(options);
  const input = await readInput(options);
  const workspace = await Workspace.open(options.workspace);
  // A mistake in the judge's flags is found before the work.
  await chooseJudge(workspace, options);
  await withModelOrWorkers({ ...options, hubModel }, async (model, target, workersFor) => {
    check(model);
    const submission = await submissionOf(input, options, model, target);
    const bench = new Bench(model, target, workspace, { ...options, workersFor });
    const task = await bench.calibrate(key, work);
    // The grader needs the memory.
    await target.stop();
    const { results, folder } = await bench.submit(task, submission, work);
    await markSeen(workspace, task.episode.id);
    terminal.result(options.json, gradeSummary(results, folder.path), () => describe(results, folder.path));
  });
}
