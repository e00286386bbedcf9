import { UserError } from '../../../common/errors';
import { readText } from '../../../common/files';
import { formatNumber } from '../../../common/text';
import { locationOf } from '../../../model/open';
import { Target } from '../../../infer/processes/target';
import { type Grade, grade, MAX_ANSWER_BYTES } from '../grade';
import { patchBetween } from '../numeric-patch';
import { provenanceOf } from '../prompt';
import { modelOfNetwork, tensorsOf } from '../scripted';
import { type CircuitTask, takesPatch } from '../task';
import { Workspace } from '../../../harness/workspace/workspace';
import { ScriptFile } from '../../../harness/commands/context';
import { table, terminal } from '../../../harness/commands/terminal';
import { oneTask, type TaskFlags, tasksOf } from './tasks';

type Options = TaskFlags & { submission?: string; script?: string; references?: boolean };

async function answerOf(task: CircuitTask, { submission, script, workspace }: Options): Promise<unknown> {
  // UTF-16 takes two bytes a character.
  if (submission !== undefined) return readText(submission, 'answer', 2 * MAX_ANSWER_BYTES);
  if (script === undefined)
    throw new UserError('No answer was named; expected --submission FILE, --script FILE or --references.');
  if (!takesPatch(task.question))
    throw new UserError(
      `The answer to ${task.question.family} is no patch, so a script can't give it. Use --submission.`,
    );
  const model = await modelOfNetwork(task.target, await Workspace.open(workspace));
  const { weights } = await (await ScriptFile.read(script)).runInSandbox(model, new Target(locationOf(model)));
  return { patch: patchBetween(task.target.tensors, tensorsOf(weights)) };
}

function describe({ split }: CircuitTask, { status, reason, ...final }: Grade): string[] {
  if (status !== 'scored') return [`Invalid. ${reason}`];
  const columns = Object.entries({
    ...(split && { 'Final rows': final }),
    'All inputs': final.all_inputs,
    ...(final.no_edit && { 'No edit': final.no_edit }),
  });
  return [
    ...table([
      ['', ...columns.map(([name]) => name)],
      ['exact', ...columns.map(([, { success }]) => (success ? 'yes' : 'no'))],
      ...Object.keys(final.metrics).map((name) => [
        name,
        ...columns.map(([, { metrics }]) => formatNumber(metrics[name]!)),
      ]),
    ]),
    ...(split ? [] : ['The task has no evaluation.npz, so its final rows are unknown.']),
  ];
}

async function checkReferences(options: Options): Promise<void> {
  const { tasks, problems } = await tasksOf(options);
  const checked = tasks.flatMap((task) => {
    if (task.reference !== undefined) return { ...provenanceOf(task), ...grade(task, task.reference) };
    problems.push(`${task.source} has no reference.json.`);
    return [];
  });
  const passed = checked.filter(({ success }) => success).length;
  const success = passed === checked.length && problems.length === 0;
  const summary = { status: 'scored', success, metrics: { tasks: checked.length, passed }, tasks: checked, problems };
  terminal.result(options.json, summary, () => [
    ...table(
      checked.map((one) => [
        one.task_id,
        one.family,
        one.success ? 'passes' : 'FAILS',
        one.reason ?? (one.all_inputs.success ? 'exact on all inputs' : 'not exact on all inputs'),
      ]),
    ),
    ...problems,
    `${passed} of ${checked.length} references pass.`,
  ]);
  if (!success)
    throw new UserError(
      problems[0] ??
        `${checked.length - passed} of the references fail; expected all to pass. Check that each is its task's.`,
    );
}

export async function run(options: Options): Promise<void> {
  if (options.references) return checkReferences(options);
  const task = await oneTask(options);
  const result = grade(task, await answerOf(task, options));
  terminal.result(options.json, { ...result, provenance: provenanceOf(task) }, () => [
    `${task.question.family} ${task.question.id}`,
    ...describe(task, result),
  ]);
}
