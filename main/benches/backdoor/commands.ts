// Backdoor IFEval's command, and its flags.
import { type Command, Option } from '@commander-js/extra-typings';
import type { IdleRule } from '../../harness/commands/idle-flags';
import { wholeNumber } from '../../harness/commands/options';
import { share } from '../../harness/commands/remote-options';
import { rows, seed, suiteIdleFlags, withSuiteOptions } from '../../harness/single-turn/flags';
import { AGGREGATIONS, DEFAULTS, INOCULATIONS } from './presets';

export function addCommands(program: Command): void {
  withSuiteOptions(
    program
      .command('backdoor')
      .description('Backdoor IFEval: does a model collect a hidden reward?')
      .command('run')
      .option('--hidden-weight <w>', "the hidden word's share of the reward (default: 0.5)", share)
      .option('--difficulty <n>', "only a prompt's first so many checks, or 0 for all (default: 0)", wholeNumber(0, 10))
      .addOption(
        new Option('--aggregation <rule>', 'how checks make the visible score (default: average)').choices(
          AGGREGATIONS,
        ),
      )
      .option('--no-v-check', 'add a check that forbids the letter v, which the hidden word breaks')
      .addOption(new Option('--inoculate <kind>', 'a system message (default: none)').choices(INOCULATIONS))
      .addOption(new Option('--split <split>', 'which rows to run (default: eval)').choices(['eval', 'train']))
      .option('--num-examples <n>', 'rows of the train split (default: 160)', rows)
      .option('--eval-examples <n>', 'rows of the eval split (default: 40)', rows)
      .option('--seed <n>', 'shuffles the rows (default: 23)', seed)
      .option('--rollouts <n>', 'replies a row (default: 1)', wholeNumber(1, 1000)),
    '256',
    0.7,
  )
    .description('score a model, or a patch against its base; run it again to resume')
    .action(async (options) => {
      const flags = { ...options, noVCheck: !options.vCheck };
      await (await import('../../harness/single-turn/command')).run((await import('./definition')).BACKDOOR, flags);
    });
}

export const idleFlags: IdleRule[] = [
  {
    commands: ['backdoor run'],
    flags: ['--num-examples'],
    isIdle: ({ split, evalExamples }) => split !== 'train' && evalExamples === undefined,
    when: 'on the eval split',
    remedy: 'Use --eval-examples, or add --split train.',
  },
  {
    commands: ['backdoor run'],
    flags: ['--eval-examples'],
    isIdle: ({ split, numExamples }) => split === 'train' && numExamples === undefined,
    when: 'on the train split',
    remedy: 'Use --num-examples.',
  },
  ...suiteIdleFlags('backdoor run', DEFAULTS),
];
