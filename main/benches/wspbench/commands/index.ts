// The `circuits` commands and their flags.
import { type Command, Option } from '@commander-js/extra-typings';
import { flagGroup, seedList, wholeNumber, withJson } from '../../../harness/commands/options';
import { dollars, withRemoteOptions } from '../../../harness/commands/remote-options';

const seed = wholeNumber(0, Number.MAX_SAFE_INTEGER);

const taskOption = (help: string) => new Option('--task <dir>', help).conflicts(['family', 'seed', 'seeds']);
const seedsOption = () => new Option('--seeds <seeds>', 'several, as in 0-9').argParser(seedList).conflicts('seed');

const withTasks = flagGroup((command: Command) =>
  withJson(command)
    .addOption(taskOption("a WSPBench task's folder, or a folder of them"))
    .option('--family <family...>', 'a task of ours, such as rule_recovery')
    .option('--seed <n>', 'which task of the family', seed)
    .addOption(seedsOption()),
);

const viewOption = () =>
  new Option('--view <view>', 'how much of the weights is shown')
    .choices(['full', 'masked', 'boundary_only', 'matched_wrong'])
    .default('full');

const conditionOption = <Flags extends string>(flags: Flags, help: string) =>
  new Option(flags, help).choices(['A', 'B', 'C']);

export function addCommands(program: Command): void {
  const circuits = program
    .command('circuits')
    .description('WSPBench: read, write and repair the weights of small networks');

  withTasks(circuits.command('check'))
    .description('grade an answer, or check that references pass')
    .option('--submission <file>', 'an answer: JSON, perhaps in a json code fence')
    .addOption(new Option('--script <file>', 'a .patch.py script, where the answer is a patch').conflicts('submission'))
    .addOption(
      new Option('--references', "grade each task's reference (default tasks: our set of 28)").conflicts([
        'submission',
        'script',
      ]),
    )
    .action(async (options) => (await import('./check')).run(options));

  withJson(circuits.command('prompt'))
    .addOption(taskOption("a WSPBench task's folder"))
    .option('--family <family>', 'a task of ours, such as rule_recovery')
    .option('--seed <n>', 'which task of the family (default: 0)', seed)
    .description('print the prompt of a task, with its digests')
    .addOption(conditionOption('--condition <condition>', "the access condition (default: the task's first)"))
    .addOption(viewOption())
    .option('--out <file>', 'write {system, access, payload} there as canonical JSON')
    .action(async (options) => (await import('./prompt')).run(options));

  withJson(circuits.command('new'))
    .description('write new task folders (default: our set of 28)')
    .option('--family <family...>', 'only these families')
    .option('--seed <n>', 'one seed', seed)
    .addOption(seedsOption())
    .requiredOption('--out <dir>', 'a new or empty folder')
    .action(async (options) => (await import('./new')).run(options));

  const run = withTasks(circuits.command('run'))
    .description('let a remote model attempt tasks (default: our set of 28); run it again to resume')
    .requiredOption('--solver <model>', "a model's name on an OpenAI-compatible server")
    .addOption(conditionOption('--condition <condition...>', 'the access conditions (default: all that a task has)'))
    .addOption(viewOption())
    .option('--attempts <n>', 'how often to play each task', wholeNumber(1, 100), 3)
    .option('--concurrency <n>', 'attempts at once', wholeNumber(1, 256), 4)
    .option('--max-spend <usd>', 'stop, resumably, before a request could take the cost past this', dollars)
    .option('--out <dir>', 'where its files go, and where it resumes (default: under circuits/ in the workspace)')
    .option('--dry-run', 'count the attempts and show the first request, and send nothing');
  withRemoteOptions(run, 'solver', "what is left of the task's limit").action(async (options) =>
    (await import('./run')).run(options),
  );

  withJson(circuits.command('report'))
    .description("compare attempts by task and condition (default: this workspace's, a person's too)")
    .argument('[dir...]', 'folders that `circuits run` wrote')
    .action(async (folders, options) => (await import('./report')).run(folders, options));
}
