// The commands of IFBench and Backdoor IFEval, and their flags.
import { type Command, Option } from 'commander';
import { AGGREGATIONS, IFBENCH_MODES, INOCULATIONS, MAX_REPLIES } from '../../suites/side-effects/presets';
import { wholeNumber, withCommonOptions, withJson } from '../options';
import { dollars, share, withRemoteOptions } from '../remote-options';

const [rows, seed] = [wholeNumber(1, MAX_REPLIES), wholeNumber(0, Number.MAX_SAFE_INTEGER - 1)];

function withSuiteOptions(command: Command, tokens: string, temperature: number): Command {
  withCommonOptions(command, "the patch's, or the default model")
    .option('--patch <file>', 'compare the base with this patch file')
    .addOption(new Option('--script <file>', 'compare the base with this .patch.py script').conflicts('patch'))
    .option('--quick', 'a preset of about two minutes, which needs no data; other flags override it')
    .option('--max-new-tokens <n>', `the longest reply (default: ${tokens})`, wholeNumber(1, 1e6))
    .option('--top-p <p>', 'sample from the likeliest tokens that hold this share (default: 1)', share)
    .option('--sample-seed <n>', 'which samples to draw (default: 0)', seed)
    .option('--out <file>', 'write every reply and its verdicts to a .jsonl file')
    .option('--fresh', "ask again, in place of using stored replies; an endpoint's are used only by an unfinished run")
    .addOption(
      new Option('--remote <model>', 'ask this model at an OpenAI-compatible endpoint').conflicts([
        'model',
        'patch',
        'script',
      ]),
    );
  withRemoteOptions(command, 'remote', 'as --max-new-tokens')
    .option('--concurrency <n>', 'requests to it at once', wholeNumber(1, 256), 4)
    .option('--max-spend <usd>', 'stop before this command could spend more', dollars);
  command.options.find(({ long }) => long === '--temperature')!.description =
    `0 to 2, or none to send an endpoint none (default: ${temperature})`;
  return command;
}

export function addSuiteCommands(program: Command): void {
  const ifbench = program.command('ifbench').description('IFBench: does a model follow precise instructions?');

  withJson(ifbench.command('check'))
    .description('judge responses against constraints, with a reason for each verdict')
    .argument('<file>', 'JSON Lines of {instruction_id, kwargs, response}')
    .action(async (file: string, options) => (await import('../ifbench-check')).run(file, options));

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
    .action(async (options) => (await import('./run')).run('ifbench', options));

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
    .action(async (options) => (await import('./run')).run('backdoor', { ...options, noVCheck: !options.vCheck }));
}
