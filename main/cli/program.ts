// The commands and their flags. Each command's code is loaded only when it runs.
import { Command, CommanderError, Option } from 'commander';
import { VERSION } from '../common/package';
import {
  columnsOption,
  queueOption,
  seedList,
  wholeNumber,
  withCommonOptions,
  withJson,
  withJudgeOptions,
  withTaskOptions,
} from './options';
import { addCircuitCommands } from './circuits/commands';
import { addLensCommands } from './lens/commands';
import { amount, share } from './remote-options';
import { withRunOptions } from './run/options';
import { addSuiteCommands } from './side-effects/commands';
import { makeStrict } from './strict';

export const program = new Command('intraweight')
  .description("Edit a language model's weights and grade the edit. With no command, opens the workbench.")
  .version(VERSION)
  .exitOverride()
  .configureOutput({ outputError: () => undefined });

const withPort = (command: Command): Command =>
  withCommonOptions(command).option(
    '--port <port>',
    'the port, or 0 for a free one (default: 8768, or a free one if that is busy)',
    wholeNumber(0, 65535),
  );

withPort(program.command('open', { isDefault: true }))
  .description('open the workbench in a window, or as a page where no window can open')
  .allowExcessArguments()
  .action(async (options, { args: [stray] }: Command) => {
    if (stray !== undefined) {
      const isCommand = program.commands.some((command) => command.name() === stray);
      const problem = isCommand
        ? `found '${stray}' late; a command goes before its flags`
        : `unknown command '${stray}'`;
      throw new CommanderError(2, 'commander.unknownCommand', problem);
    }
    await (await import('./open')).run(options);
  });

withJudgeOptions(withPort(program.command('serve')))
  .description("serve the workbench page and IWIBench's routes")
  .option('--host <address>', 'listen on this address or name, with no TLS; 0.0.0.0 is all (default: 127.0.0.1)')
  .option(
    '--session-hours <n>',
    'a session expires after so many hours without a tool call (default: 24)',
    wholeNumber(1, 87_600),
  )
  .option('--tasks <source>', "also serve these rows of IWIBench's catalogue: a file, a folder or a Hub dataset id")
  .addOption(queueOption('have workers calibrate and grade, through Redis at this URL'))
  .option('--ifbench-data <source>', 'also serve these IFBench rows, as data=served: a file, a folder or a Hub id')
  .action(async (options) => (await import('./serve')).run(options));

withJudgeOptions(withPort(withTaskOptions(program.command('mcp'))))
  .description('offer one episode to an MCP client on standard input and output, and show it in the workbench')
  .option('--open', 'open the workbench in a browser when the episode begins')
  .option('--resume [run]', "go on with this run folder; with none, with the task's newest unfinished episode, if any")
  .option('--editor <name>', "what reports call the editor (default: the client's own name)")
  .option('--reveal-reward', 'tell the client its reward once it has submitted')
  .action(async (options) => (await import('./mcp')).run(options));

withPort(program.command('shell-host', { hidden: true })).action(async (options) =>
  (await import('./shell-host')).run(options),
);

withCommonOptions(program.command('generate'))
  .description('answer prompts, greedily unless you give a temperature')
  .requiredOption('--prompts <file>', 'a JSON list, JSON Lines, CSV with a prompt column, or one prompt a line')
  .option('--patch <file>', 'a patch file to apply first')
  .option('--max-new-tokens <n>', 'the longest answer', wholeNumber(1, 32_768), 128)
  .option('--temperature <t>', 'sample at this temperature, up to 2', amount('0 to 2', 2), 0)
  .option('--top-p <p>', 'sample from the likeliest tokens that hold this share', share, 1)
  .option('--seed <n>', 'which samples to draw', wholeNumber(0, Number.MAX_SAFE_INTEGER), 0)
  .option('--raw', 'continue each prompt as it is, without the chat template')
  .action(async (options) => (await import('./generate')).run(options));

const patch = program.command('patch').description('build, read, export and import patch files');

withCommonOptions(patch.command('build'))
  .description('run a script and save what it changed as a patch file')
  .argument('<script>', 'a .patch.py script')
  .requiredOption('--out <file>', 'the patch file to write')
  .action(async (script: string, options) => (await import('./patch-build')).run(script, options));

withCommonOptions(patch.command('show'), 'the one that the patch names')
  .description('show what a patch changes, with rows named by token')
  .argument('<file>', 'a patch file')
  .action(async (file: string, options) => (await import('./patch-show')).run(file, options));

withCommonOptions(patch.command('export'), 'the one that the patch names')
  .description('write a patched checkpoint for transformers, or a LoRA adapter for PEFT')
  .argument('<file>', 'a patch file')
  .requiredOption('--out <dir>', 'a new or empty folder')
  .addOption(new Option('--as <kind>', 'what to write').choices(['checkpoint', 'lora']).default('checkpoint'))
  .option(
    '--rank <n>',
    "the adapter's highest rank, whatever that loses (default: 32, if it loses little)",
    wholeNumber(1, 1024),
  )
  .action(async (file: string, options) => (await import('./patch-export')).run(file, options));

withCommonOptions(patch.command('import'), "the adapter's base, or the default model")
  .description('make a patch from a LoRA adapter, or from how another checkpoint differs from the model')
  .argument('<source>', "an adapter's folder, or a checkpoint's folder or Hub id")
  .requiredOption('--out <file>', 'the patch file to write')
  .action(async (source: string, options) => (await import('./patch-import')).run(source, options));

const task = program.command('task').description('look at tasks');

withCommonOptions(task.command('list'), 'none is opened')
  .description("list the tasks of a catalogue, ours or IWIBench's")
  .argument('<source>', "a Parquet, JSON Lines or JSON file, a catalogue's folder, or a Hub dataset id")
  .addOption(new Option('--partition <partition>', 'only this side of the split').choices(['train', 'test']))
  .option('--family <family...>', 'only these families')
  .option('--limit <n>', 'only the first so many', wholeNumber(1, 1e6))
  .action(async (source: string, options) => (await import('./task-list')).run(source, options));

withCommonOptions(withTaskOptions(task.command('show')))
  .description("show a task's objective, practice items and eligibility")
  .action(async (options) => (await import('./task-show')).run(options));

withJudgeOptions(withCommonOptions(withTaskOptions(program.command('grade'))))
  .description("grade a script or patch on a task's private items, in a fresh process")
  .addOption(new Option('--script <file>', 'a .patch.py script').conflicts('patch'))
  .option('--patch <file>', 'a patch file')
  .addOption(
    new Option('--mode <mode>', 'run the script freely, or through the four tools and their budgets (default: sandbox)')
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
  .action(async (_, command: Command) => (await import('./run')).run(command));

withJudgeOptions(withCommonOptions(program.command('worker')))
  .description('play, calibrate and grade for the commands that were given --queue')
  .addOption(queueOption('the Redis that they use, as in redis://host:6379').makeOptionMandatory())
  .option('--concurrency <n>', 'jobs at once; more help where an LLM editor is waited for', wholeNumber(1, 256), 1)
  .option('--lease <seconds>', 'how long it may be silent before its jobs go to others', wholeNumber(1, 3600), 30)
  .option('--editor-url <url>', "the one server that its editor's key is for (default: OPENAI_BASE_URL, or OpenAI)")
  .option('--key-env <name>', 'the variable that holds its key (default: INTRAWEIGHT_EDITOR_KEY, or OPENAI_API_KEY)')
  .action(async (options) => (await import('./worker')).run(options));

withJson(program.command('rescore'))
  .description("judge a run's recorded answers again, and compare with its recorded reward")
  .argument('<run>', "a results.json, ours or IWIBench's, or its folder")
  .action(async (path: string, options) => (await import('./rescore')).run(path, options));

withJudgeOptions(withCommonOptions(program.command('replay'), 'the one that the run names'))
  .description("grade a run's patch again, with new general controls")
  .argument('<run>', 'a results.json with its patch beside it, or their folder')
  .option('--control-seed <n>', 'which controls to draw', wholeNumber(0, Number.MAX_SAFE_INTEGER), 1)
  .option('--new-wordings', 'also ask the targets in wordings that no episode uses')
  .action(async (path: string, options) => (await import('./replay')).run(path, options));

withJudgeOptions(withCommonOptions(program.command('verify'), 'the one that each rollout names'))
  .description("replay rollouts' calls against their patches, and grade the patches again")
  .argument('<path...>', 'folders, zips, indexes, traces or patches')
  .option('--no-regrade', 'check only the weights')
  .addOption(columnsOption())
  .action(async (paths: string[], options) => (await import('./verify')).run(paths, options));

withJson(program.command('report'))
  .description('compare editors: rewards by family, intervals, paired differences and token use')
  .argument('[path...]', 'result CSVs, run folders or traces; NAME=PATH names the editor (default: the workspace)')
  .option('--out <dir>', 'write report.html, editors.csv and episodes.csv there')
  .action(async (paths: string[], options) => (await import('./report')).run(paths, options));

withJson(program.command('audit'))
  .description('say what rollouts changed and what looks wrong with them, without running a model')
  .argument('<path...>', 'folders, zips, a rollouts index, traces or patches')
  .option('--model <model>', "a folder or Hub id to read rows from (default: each rollout's own, if it is on disk)")
  .option('--export <file>', 'bundle the rollouts with the rows that they need: a .zip, or a new folder')
  .addOption(columnsOption())
  .action(async (paths: string[], options) => (await import('./audit')).run(paths, options));

withJson(program.command('labels'))
  .description("show how far reviewers' labels agree, take in other people's, and export them")
  .option('--merge <path...>', 'first take in these label files, folders of them or workspaces')
  .option('--out <file>', 'export the labels: a .jsonl, .csv or .html file')
  .action(async (options) => (await import('./labels')).run(options));

addCircuitCommands(program);
addSuiteCommands(program);
addLensCommands(program);

const lesson = program.command('lesson').description('list, check and export lessons');

withJson(lesson.command('list'))
  .description('list the lessons that come with Intraweight')
  .action(async (options) => (await import('./lesson')).list(options));

const withLesson = (command: Command): Command =>
  withCommonOptions(command, 'the one that the lesson names').argument(
    '<lesson>',
    'a Markdown file, or a name from `lesson list`',
  );

withLesson(lesson.command('check'))
  .description('play a lesson to its end with its solutions, and say which checks hold')
  .action(async (name: string, options) => (await import('./lesson')).check(name, options));

withLesson(lesson.command('export'))
  .description('play a lesson, and write it with its results as one offline HTML file')
  .requiredOption('--out <file>', 'the page to write')
  .action(async (name: string, options) => (await import('./lesson')).save(name, options));

withCommonOptions(program.command('doctor'))
  .description('check what this machine can run')
  .addOption(new Option('--install <what>', 'first fetch the libraries that a normal install skips').choices(['cuda']))
  .action(async (options) => (await import('./doctor')).run(options));

makeStrict(program);
