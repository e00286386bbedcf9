// The commands that start a host, and those of every feature. Each command's code is loaded only when it runs.
import { Command, CommanderError, Option } from '@commander-js/extra-typings';
import { VERSION } from '../common/package';
import { ANY_COMMAND } from '../harness/commands/idle-flags';
import {
  flagGroup,
  queueOption,
  wholeNumber,
  withCommonOptions,
  withJudgeOptions,
  withTaskOptions,
} from '../harness/commands/options';
import type { Feature } from '../harness/feature';
import { FEATURES } from '../server/features';
import { makeStrict } from './strict';

const features: readonly Feature[] = FEATURES;

export const program = new Command('intraweight')
  .description("Edit a language model's weights and grade the edit. With no command, opens the workbench.")
  .version(VERSION)
  .exitOverride()
  .configureOutput({ outputError: () => undefined });

export const RULES = [...ANY_COMMAND, ...features.flatMap((feature) => feature.idleFlags ?? [])];

const withPort = flagGroup((command: Command) =>
  withCommonOptions(command).option(
    '--port <port>',
    'the port, or 0 for a free one (default: 8768, or a free one if that is busy)',
    wholeNumber(0, 65535),
  ),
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
  .description("serve the workbench page, the library's and IWIBench's routes, and OpenAI's Chat Completions")
  .option(
    '--patch <file>',
    "offer this patch to chat clients as the model 'patched'; --model defaults to the one it names",
  )
  .option('--host <address>', 'listen on this address or name, with no TLS; 0.0.0.0 is all (default: 127.0.0.1)')
  .option(
    '--session-hours <n>',
    'a session expires after so many hours without a tool call (default: 24)',
    wholeNumber(1, 87_600),
  )
  .option('--tasks <source>', "also serve these rows of IWIBench's catalogue: a file, a folder or a Hub dataset id")
  .option('--until-input-ends', 'stop when standard input closes, as it does when the program that started it ends')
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

for (const feature of features) feature.addCommands?.(program);

withJudgeOptions(withCommonOptions(program.command('worker')))
  .description('do the jobs of the commands that were given --queue')
  .addOption(queueOption('the Redis that they use, as in redis://host:6379').makeOptionMandatory())
  .option('--concurrency <n>', 'jobs at once; more help where an LLM editor is waited for', wholeNumber(1, 256), 1)
  .option('--lease <seconds>', 'how long it may be silent before its jobs go to others', wholeNumber(1, 3600), 30)
  .option('--editor-url <url>', "the one server that its editor's key is for (default: OPENAI_BASE_URL, or OpenAI)")
  .option('--key-env <name>', 'the variable that holds its key (default: INTRAWEIGHT_EDITOR_KEY, or OPENAI_API_KEY)')
  .action(async (options) => (await import('./worker')).run(options));

withCommonOptions(program.command('doctor'))
  .description('check what this machine can run')
  .addOption(new Option('--install <what>', 'first fetch the libraries that a normal install skips').choices(['cuda']))
  .action(async (options) => (await import('./doctor')).run(options));

makeStrict(program, RULES);
