// IFBench's commands, and their flags.
import { existsSync } from 'node:fs';
import { type Command, Option } from '@commander-js/extra-typings';
import type { IdleRule } from '../../harness/commands/idle-flags';
import { withJson } from '../../harness/commands/options';
import { rows, suiteIdleFlags, withSuiteOptions } from '../../harness/single-turn/flags';
import { DEFAULTS, IFBENCH_MODES } from './presets';

export function addCommands(program: Command): void {
  const ifbench = program.command('ifbench').description('IFBench: does a model follow precise instructions?');

  withJson(ifbench.command('check'))
    .description('judge responses against constraints, with a reason for each verdict')
    .argument('<file>', 'JSON Lines of {instruction_id, kwargs, response}')
    .action(async (file, options) => (await import('./check-command')).run(file, options));

  withSuiteOptions(
    ifbench
      .command('run')
      .addOption(new Option('--mode <mode>', 'which data set (default: test)').choices(IFBENCH_MODES))
      .option(
        '--data <source>',
        "own for our prompts, a JSON Lines or Parquet file, or a Hub id (default: the mode's on the Hub)",
      )
      .option('--config <name>', "multi_test's config (default: ifbench_constraints)")
      .option('--constraint-filter <text>', 'only rows where an id contains this')
      .option('--system-prompt <text>', 'a leading system message')
      .option('--num-examples <n>', 'only the first so many rows, or -1 for all', (text) =>
        text === '-1' ? -1 : rows(text),
      ),
    '512, or 4096 for an endpoint',
    0,
  )
    .description('score a model, or a patch against its base; run it again to resume')
    .action(async (options) =>
      (await import('../../harness/single-turn/command')).run((await import('./definition')).IFBENCH, options),
    );
}

export const idleFlags: IdleRule[] = [
  {
    commands: ['ifbench run'],
    flags: ['--config'],
    isIdle: ({ data, quick }) => (data === undefined ? quick === true : data === 'own' || existsSync(data as string)),
    when: "on rows that don't come from the Hub",
    remedy: 'Leave it out.',
  },
  ...suiteIdleFlags('ifbench run', DEFAULTS),
];
