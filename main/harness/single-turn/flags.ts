// The flags that the `run` command of every suite has.
import { type Command, Option } from '@commander-js/extra-typings';
import { type IdleRule, isLocal, localOrRemote } from '../commands/idle-flags';
import { flagGroup, wholeNumber, withCommonOptions } from '../commands/options';
import { dollars, share, withRemoteOptions } from '../commands/remote-options';
import { MAX_REPLIES } from './limits';

export const [rows, seed] = [wholeNumber(1, MAX_REPLIES), wholeNumber(0, Number.MAX_SAFE_INTEGER - 1)];

export const withSuiteOptions = flagGroup((command: Command, tokens: string, temperature: number) => {
  const local = withCommonOptions(command, "the patch's, or the default model")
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
  const all = withRemoteOptions(local, 'remote', 'as --max-new-tokens')
    .option('--concurrency <n>', 'requests to it at once', wholeNumber(1, 256), 4)
    .option('--max-spend <usd>', 'stop before this command could spend more', dollars);
  command.options.find(({ long }) => long === '--temperature')!.description =
    `0 to 2, or none to send an endpoint none (default: ${temperature})`;
  return all;
});

export const suiteIdleFlags = (command: string, defaults: { temperature: number }): IdleRule[] => [
  {
    commands: [command],
    flags: ['--top-p', '--sample-seed'],
    isIdle: ({ temperature = defaults.temperature }) => temperature === 0,
    when: 'on greedy replies',
    remedy: 'Add a --temperature above 0, or leave it out.',
  },
  {
    commands: [command],
    flags: ['--max-output-tokens'],
    isIdle: ({ maxNewTokens }) => maxNewTokens !== undefined,
    when: 'with --max-new-tokens',
    remedy: 'Leave one out.',
  },
  { commands: [command], flags: ['--concurrency', '--max-spend'], isIdle: isLocal, when: 'on a local model' },
  ...localOrRemote([command]),
];
