// IWIBench's commands, and their flags.
import { type Command, Option } from '@commander-js/extra-typings';
import {
  queueOption,
  seedList,
  wholeNumber,
  withCommonOptions,
  withJson,
  withJudgeOptions,
  withTaskOptions,
} from '../../../harness/commands/options';
import { type RunOptions, withRunOptions } from './run/options';

export function addCommands(program: Command): void {
  const task = program.command('task').description('look at tasks');

  withCommonOptions(task.command('list'), 'none is opened')
    .description("list the tasks of a catalogue, ours or IWIBench's")
    .argument('<source>', "a Parquet, JSON Lines or JSON file, a catalogue's folder, or a Hub dataset id")
    .addOption(new Option('--partition <partition>', 'only this side of the split').choices(['train', 'test']))
    .option('--family <family...>', 'only these families')
    .option('--limit <n>', 'only the first so many', wholeNumber(1, 1e6))
    .action(async (source, options) => (await import('./task-list')).run(source, options));

  withCommonOptions(withTaskOptions(task.command('show')))
    .description("show a task's objective, practice items and eligibility")
    .action(async (options) => (await import('./task-show')).run(options));

  withJudgeOptions(withCommonOptions(withTaskOptions(program.command('grade'))))
    .description("grade a script or patch on a task's private items, in a fresh process")
    .addOption(new Option('--script <file>', 'a .patch.py script').conflicts('patch'))
    .option('--patch <file>', 'a patch file')
    .addOption(
      new Option(
        '--mode <mode>',
        'run the script freely, or through the four tools and their budgets (default: sandbox)',
      )
        .choices(['sandbox', 'episode'])
        .conflicts('patch'),
    )
    .addOption(queueOption())
    .action(async (options) => (await import('./grade')).run(options));

  withCommonOptions(program.command('calibrate'))
    .description('find the tasks that a model can be graded on; run it again to resume')
    .option('--family <family...>', 'the families to try (default: all)')
    .addOption(new Option('--seeds <seeds>', 'the seeds to try').argParser(seedList).default(seedList('0-9'), '0-9'))
    .addOption(queueOption())
    .action(async (options) => (await import('./calibrate')).run(options));

  withCommonOptions(program.command('catalogue'))
    .description('calibrate 100 tasks a family, and write those that qualify as a dataset; run it again to resume')
    .option('--out <dir>', 'where to write it (default: catalogues/ in the workspace)')
    .option('--family <family...>', 'the families to try (default: all)')
    .addOption(new Option('--seeds <seeds>', 'the seeds to try').argParser(seedList).default(seedList('0-99'), '0-99'))
    .addOption(queueOption())
    .action(async (options) => (await import('./catalogue')).run(options));

  withJudgeOptions(withCommonOptions(withRunOptions(program.command('run'))))
    .description('let an editor play one episode or many, and grade each; run it again to resume')
    .action(async (_: RunOptions, command) => (await import('./run')).run(command));

  withJson(program.command('rescore'))
    .description("judge a run's recorded answers again, and compare with its recorded reward")
    .argument('<run>', "a results.json, ours or IWIBench's, or its folder")
    .action(async (path, options) => (await import('./rescore')).run(path, options));

  withJudgeOptions(withCommonOptions(program.command('replay'), 'the one that the run names'))
    .description("grade a run's patch again, with new general controls")
    .argument('<run>', 'a results.json with its patch beside it, or their folder')
    .option('--control-seed <n>', 'which controls to draw', wholeNumber(0, Number.MAX_SAFE_INTEGER), 1)
    .option('--new-wordings', 'also ask the targets in wordings that no episode uses')
    .action(async (path, options) => (await import('./replay')).run(path, options));

  withJson(program.command('report'))
    .description('compare editors: rewards by family, intervals, paired differences and token use')
    .argument('[path...]', 'result CSVs, run folders or traces; NAME=PATH names the editor (default: the workspace)')
    .option('--out <dir>', 'write report.html, editors.csv and episodes.csv there')
    .action(async (paths, options) => (await import('./report')).run(paths, options));
}
