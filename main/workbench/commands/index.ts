// The commands that answer prompts, run scripts and handle patch files.
import { type Command, Option } from '@commander-js/extra-typings';
import { METHODS, OVER } from '../../analysis/trace/settings';
import { type IdleRule, runsNoModel } from '../../harness/commands/idle-flags';
import { wholeNumber, withCommonOptions } from '../../harness/commands/options';
import { amount, share } from '../../harness/commands/remote-options';
import { DEFAULT_QUANT, QUANTS } from '../../patch/exchange/gguf/quants';

export function addCommands(program: Command): void {
  withCommonOptions(program.command('generate'))
    .description('answer prompts, greedily unless you give a temperature')
    .requiredOption(
      '--prompts <file>',
      'a JSON list, JSON Lines, CSV with a prompt column, or one prompt a line; JSON may hold conversations',
    )
    .option('--system <text>', 'the system prompt of every prompt that has none of its own')
    .option('--patch <file>', 'a patch file to apply first')
    .option('--max-new-tokens <n>', 'the longest answer', wholeNumber(1, 32_768), 128)
    .option('--temperature <t>', 'sample at this temperature, up to 2', amount('0 to 2', 2), 0)
    .option('--top-p <p>', 'sample from the likeliest tokens that hold this share', share, 1)
    .option('--seed <n>', 'which samples to draw', wholeNumber(0, Number.MAX_SAFE_INTEGER), 0)
    .option('--raw', 'continue each prompt as it is, without the chat template')
    .action(async (options) => (await import('./generate')).run(options));

  const perPair = (flags: string, description: string) => new Option(flags, description).conflicts('pairs');
  withCommonOptions(program.command('trace'))
    .description('find the layers, positions, heads or neurons that an answer depends on')
    .addOption(perPair('--clean <text>', 'the prompt that gives the answer'))
    .addOption(perPair('--corrupt <text>', 'a contrasting prompt, which does not'))
    .addOption(
      perPair('--noise <words>', 'words of the prompt to blur, in place of a contrasting prompt').conflicts('corrupt'),
    )
    .addOption(perPair('--start <text>', 'how the reply begins, before the answer'))
    .addOption(perPair('--answer <text>', 'the answer whose log-probability is measured'))
    .addOption(perPair('--versus <text>', "a rival: measure the answer's logit less the rival's"))
    .option('--pairs <file>', 'CSV or JSON Lines with those six as columns, to average over')
    .addOption(
      new Option('--over <part>', "what a cell is; components is each layer's heads and its MLP")
        .choices(OVER)
        .default('residual'),
    )
    .addOption(
      new Option(
        '--method <method>',
        'restore a part from the clean run, knock it out, or take its direct contribution',
      )
        .choices(METHODS)
        .default('patch'),
    )
    .option('--window <layers>', 'restore attention or the MLP in so many layers at once', wholeNumber(1, 1024))
    .option('--samples <n>', 'so many draws of noise for each prompt (default: 10)', wholeNumber(1, 100))
    .option('--estimate', 'only estimate the effects, from one backward pass')
    .option('--raw', 'read each prompt as it is, without the chat template')
    .addOption(new Option('--patch <file>', 'trace the model with this patch').conflicts('script'))
    .option('--script <file>', "trace the model with this script's patch")
    .addOption(
      new Option('--between', "restore the base's parts from the patched model, on one prompt").conflicts([
        'corrupt',
        'noise',
      ]),
    )
    .option('--out <dir>', 'also write trace.html, trace.svg and trace.csv there')
    .action(async (options) => (await import('./trace')).run(options));

  withCommonOptions(program.command('damage'), 'the one that the patch names')
    .description('show what else a patch changes: drift, perplexity, and answers that differ or are garbled')
    .addOption(new Option('--patch <file>', 'a patch file').conflicts('script'))
    .option('--script <file>', 'a script, whose patch is checked')
    .option('--text <file>', 'read this text, in place of the shipped ones')
    .option(
      '--prompts <file>',
      'ask these prompts, in place of the shipped ones; as for generate, without conversations',
    )
    .option('--system <text>', 'ask every prompt under this system prompt')
    .action(async (options) => (await import('./damage')).run(options));

  const script = program.command('script').description('run scripts for what they print, draw and save');

  withCommonOptions(script.command('run'))
    .description('run a script, and show its output and figures')
    .argument('<file>', 'a script')
    .option('--out <dir>', 'a folder for the files that it saves, and a page of its output and figures')
    .action(async (file, options) => (await import('./script-run')).run(file, options));

  const patch = program.command('patch').description('build, read, merge, share, export and import patch files');

  withCommonOptions(patch.command('build'))
    .description('run a script and save what it changed as a patch file')
    .argument('<script>', 'a .patch.py script')
    .requiredOption('--out <file>', 'the patch file to write')
    .action(async (file, options) => (await import('./patch-build')).run(file, options));

  withCommonOptions(patch.command('show'), 'the one that the patch names')
    .description('show what a patch changes, by layer and module or by row')
    .argument('<file>', 'a patch file')
    .option('--rows <n>', "list so many of each tensor's most changed rows", wholeNumber(1, 1_000_000))
    .option('--tensor <name>', 'list the rows of only the tensors with this in their name')
    .action(async (file, options) => (await import('./patch-show')).run(file, options));

  withCommonOptions(patch.command('merge'), 'the one that the patches name')
    .description('add up what several patches change, each times a weight')
    .argument('<file[:weight]...>', 'patch files, as in a.safetensors:0.5 b.safetensors:-1; the default weight is 1')
    .requiredOption('--out <file>', 'the patch file to write')
    .action(async (files, options) => (await import('./patch-merge')).run(files, options));

  withCommonOptions(patch.command('compact'), 'the one that the patch names')
    .description('write a small file for sharing, which rebuilds the same patch bit for bit')
    .argument('<file>', 'a patch file')
    .requiredOption('--out <file>', 'the compact file to write')
    .action(async (file, options) => (await import('./patch-compact')).run(file, options, 'compact'));

  withCommonOptions(patch.command('expand'), 'the one that the patch names')
    .description('rebuild the plain patch file from a compact one, and check its hash')
    .argument('<file>', 'a compact patch file')
    .requiredOption('--out <file>', 'the patch file to write')
    .action(async (file, options) => (await import('./patch-compact')).run(file, options, 'plain'));

  withCommonOptions(patch.command('export'), 'the one that the patch names')
    .description('write a checkpoint for transformers, a LoRA adapter for PEFT, or GGUF for llama.cpp and Ollama')
    .argument('<file>', 'a patch file')
    .requiredOption('--out <dir>', 'a new or empty folder')
    .addOption(new Option('--as <kind>', 'what to write').choices(['checkpoint', 'lora', 'gguf']).default('checkpoint'))
    .addOption(
      new Option('--quant <type>', `how a GGUF file stores its matrices (default: ${DEFAULT_QUANT})`).choices(QUANTS),
    )
    .option(
      '--rank <n>',
      "the adapter's highest rank, whatever that loses (default: 32, if it loses little)",
      wholeNumber(1, 1024),
    )
    .action(async (file, options) => (await import('./patch-export')).run(file, options));

  withCommonOptions(patch.command('import'), "the adapter's base, or the default model")
    .description('make a patch from a LoRA adapter, or from how another checkpoint differs from the model')
    .argument('<source>', "an adapter's folder, or a checkpoint's folder or Hub id")
    .requiredOption('--out <file>', 'the patch file to write')
    .action(async (source, options) => (await import('./patch-import')).run(source, options));
}

export const idleFlags: IdleRule[] = [
  {
    commands: ['generate'],
    flags: ['--top-p', '--seed'],
    isIdle: ({ temperature }) => temperature === 0,
    when: 'on greedy answers',
    remedy: 'Add a --temperature above 0, or leave it out.',
  },
  {
    commands: ['generate'],
    flags: ['--system'],
    isIdle: ({ raw }) => raw === true,
    when: 'without the chat template',
    remedy: 'Leave out --raw, or start each prompt with that text.',
  },
  {
    commands: ['patch export'],
    flags: ['--rank'],
    isIdle: ({ as }) => as !== 'lora',
    when: 'unless an adapter is written',
    remedy: 'Add --as lora, or leave it out.',
  },
  {
    commands: ['patch export'],
    flags: ['--quant'],
    isIdle: ({ as }) => as !== 'gguf',
    when: 'unless a GGUF file is written',
    remedy: 'Add --as gguf, or leave it out.',
  },
  {
    commands: ['trace'],
    flags: ['--samples'],
    isIdle: ({ noise, pairs, method }) => method !== 'patch' || (noise === undefined && pairs === undefined),
    when: 'without noise',
    remedy: 'Patch with --noise, or leave it out.',
  },
  {
    commands: ['trace'],
    flags: ['--noise'],
    isIdle: ({ method }) => method !== 'patch',
    when: 'unless a part is patched',
    remedy: 'Leave out one of --noise and --method.',
  },
  {
    commands: ['trace'],
    flags: ['--corrupt'],
    isIdle: ({ method }) => method === 'zero' || method === 'direct',
    when: 'with this --method, which reads only the clean prompt',
  },
  runsNoModel(['patch show', 'patch merge', 'patch compact', 'patch expand', 'patch export', 'patch import']),
];
