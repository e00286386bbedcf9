// The commands that check rollouts and handle their labels.
import { type Command } from '@commander-js/extra-typings';
import type { IdleRule } from '../../harness/commands/idle-flags';
import { columnsOption, withCommonOptions, withJson, withJudgeOptions } from '../../harness/commands/options';

export function addCommands(program: Command): void {
  withJudgeOptions(withCommonOptions(program.command('verify'), 'the one that each rollout names'))
    .description("replay rollouts' calls against their patches, and grade the patches again")
    .argument('<path...>', 'folders, zips, indexes, traces or patches')
    .option('--no-regrade', 'check only the weights')
    .addOption(columnsOption())
    .action(async (paths, options) => (await import('./verify')).run(paths, options));

  withJson(program.command('audit'))
    .description('say what rollouts changed and what looks wrong with them, without running a model')
    .argument('<path...>', 'folders, zips, a rollouts index, traces or patches')
    .option('--model <model>', "a folder or Hub id to read rows from (default: each rollout's own, if it is on disk)")
    .option('--export <file>', 'bundle the rollouts with the rows that they need: a .zip, or a new folder')
    .addOption(columnsOption())
    .action(async (paths, options) => (await import('./audit')).run(paths, options));

  withJson(program.command('labels'))
    .description("show how far reviewers' labels agree, take in other people's, and export them")
    .option('--merge <path...>', 'first take in these label files, folders of them or workspaces')
    .option('--out <file>', 'export the labels: a .jsonl, .csv or .html file')
    .action(async (options) => (await import('./labels')).run(options));
}

export const idleFlags: IdleRule[] = [
  {
    commands: ['verify'],
    flags: ['--judge', '--judge-url', '--judge-api'],
    isIdle: ({ regrade }) => !regrade,
    when: 'with --no-regrade',
    remedy: 'Leave one out.',
  },
];
