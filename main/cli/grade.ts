import { UserError } from '../common/errors';
import { formatNumber, plural } from '../common/text';
import type { OpenModel } from '../engine/open';
import { Effects } from '../patch/script/effects';
import { Sandbox } from '../patch/script/sandbox';
import type { Target } from '../processes/target';
import { Bench } from '../suites/iwibench/bench';
import { EpisodeTarget } from '../suites/iwibench/episode-target';
import { chooseJudge, type JudgeChoice } from '../suites/iwibench/judge/choose';
import type { Results } from '../suites/iwibench/run-folder';
import { Session } from '../suites/iwibench/session';
import { fromPatchFile, fromSandbox, fromSession, type Submission } from '../suites/iwibench/submission';
import { markSeen } from '../workspace/seen';
import { Workspace } from '../workspace/workspace';
import { PatchFile, ScriptFile, withModel, work } from './context';
import type { CommonOptions, TaskOptions } from './options';
import { describeScores } from './score-report';
import { namedTask } from './task-key';
import { table, terminal } from './terminal';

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
  await withModel({ ...options, hubModel }, async (model, target, workersFor) => {
    check(model);
    const submission = await submissionOf(input, options, model, target);
    const bench = new Bench(model, target, workspace, { ...options, workersFor });
    const task = await bench.calibrate(key, work);
    // The grader needs the memory.
    await target.stop();
    const { results, folder } = await bench.submit(task, submission, work);
    await markSeen(workspace, task.episode.id);
    const { reward, metrics, patch, counters, provenance, items } = results;
    const summary = {
      reward,
      metrics,
      patch,
      mode: provenance.mode,
      seen: provenance.seen,
      run_dir: folder.path,
      counters,
      provenance,
      items,
    };
    terminal.result(options.json, summary, () => describe(results, folder.path));
  });
}
