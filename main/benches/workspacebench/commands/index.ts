// WorkspaceBench's commands, and their flags.
import { type Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import {
  flagGroup,
  repeatable,
  wholeNumber,
  withCommonOptions,
  withJson,
  withJudgeOptions,
} from '../../../harness/commands/options';
import { dollars, share, withRemoteOptions } from '../../../harness/commands/remote-options';
import { APIS } from '../../../harness/llm/endpoint';
import { type Variant, VARIANTS } from './variants';

const commas = repeatable<string>((text, earlier = []) => [...earlier, ...text.split(',').map((part) => part.trim())]);

const layerList = repeatable<number>((text, earlier = []) =>
  [...new Set([...earlier, ...commas(text).map(wholeNumber(0, 9999))])].toSorted((a, b) => a - b),
);

const variantList = repeatable<Variant>((text, earlier) => {
  const names = commas(text, earlier);
  if (names.every((name): name is Variant => VARIANTS.includes(name as Variant))) return names;
  throw new InvalidArgumentError(`Expected some of ${VARIANTS.join(', ')}.`);
});

const banksOption = () => new Option('--banks <dir>', "a folder with the original's banks, or yours (default: ours)");

const withBanks = flagGroup((command: Command) =>
  command
    .option('--family <families>', 'names from `lens list`, with commas (default: all that are there)', commas)
    .addOption(banksOption())
    .addOption(new Option('--bank <file>', "one family's bank").conflicts('banks'))
    .option('--items <ids>', 'only these items, with commas', commas)
    .option('--limit <n>', 'only the first so many items', wholeNumber(1, 1e6)),
);

const withCells = flagGroup((command: Command) =>
  command
    .option('--layers <layers>', "these layers, from 0, with commas (default: the family's)", layerList)
    .addOption(new Option('--cells <cells>', 'all: a wider site, for chain and arithmetic').choices(['own', 'all'])),
);

const withPlan = flagGroup((command: Command) =>
  withCells(withBanks(command)).option('--keep-space', "leave a prompt's closing space as its last token"),
);

const withJudge = flagGroup((command: Command) =>
  withJudgeOptions(command)
    .option('--concurrency <n>', 'requests to a remote model at once', wholeNumber(1, 256), 8)
    .option('--judge-input-price <usd>', 'for a million tokens; without prices, the spend is unknown', dollars)
    .option('--judge-output-price <usd>', 'for a million tokens', dollars),
);

const withScorer = flagGroup((command: Command) =>
  withJudge(command)
    .addOption(
      new Option('--scorer <scorer>', 'auto matches words where that is sound, and asks the judge elsewhere')
        .choices(['auto', 'match', 'judge'])
        .default('auto'),
    )
    .option('--options <file>', 'frozen lists of options (default: options/<family>.jsonl with the banks)'),
);

const freshOption = () => new Option('--fresh', 'ask remote models again, in place of resuming an unfinished run');

const withReadouts = flagGroup((command: Command) =>
  withScorer(withCells(withBanks(command)))
    .option(
      '--gate <file>',
      "count only the items that passed this capable.json (default: the base model's, for our readouts)",
    )
    .option('--no-gate', 'count every item')
    .option('--allow-missing', 'go on where cells are missing; an item with a gap and no hit is undecided')
    .option('--out <dir>', 'holds a folder for each family (default: beside our readouts, or in the workspace)')
    .addOption(freshOption())
    .option('--dry-run', "print the judge's first question and count its calls, and send none"),
);

const withWeights = flagGroup((command: Command) =>
  withCommonOptions(command, "the patch's, or the default model")
    .option('--patch <file>', 'a patch file to apply')
    .addOption(new Option('--script <file>', 'a .patch.py script to apply').conflicts('patch')),
);

const withLens = flagGroup((command: Command) =>
  withPlan(withWeights(command))
    .addOption(
      new Option('--lens <lens>', 'ranked tokens, or what the model writes of a vector')
        .choices(['logit', 'prose'])
        .default('logit'),
    )
    .option('--base-lens', 'read patched activations through the unpatched weights')
    .option('--top <n>', "the logit lens's tokens a cell", wholeNumber(1, 100), 10)
    .option('--samples <n>', "the prose lens's texts a cell; the first two are greedy", wholeNumber(1, 32), 2)
    .option('--max-new-tokens <n>', 'the longest of them', wholeNumber(1, 256), 8)
    .option('--fresh', 'replace readouts that were made in another way, and ask any judge again'),
);

const remoteOption = () =>
  new Option('--remote <model>', 'ask this model at an OpenAI-compatible endpoint').conflicts('model');

export function addCommands(program: Command): void {
  const lens = program
    .command('lens')
    .description('WorkspaceBench: read what a model was thinking, before and after an edit');

  withJson(lens.command('list'))
    .description('list the families: which banks are there, which need a judge, and what porting takes')
    .addOption(banksOption())
    .action(async (options) => (await import('./list')).run(options));

  withScorer(withLens(lens.command('run')))
    .description('gate, capture, score and report, with the base beside any patch; run it again to resume')
    .option('--no-gate', 'count every item')
    .option('--out <dir>', 'write summary.md and report.html there')
    .action(async (options) => (await import('./run')).run(options));

  const capable = withBanks(withCommonOptions(lens.command('capable')))
    .description('find the items whose task a model can do; run it again to resume')
    .addOption(remoteOption())
    .option('--draws <n>', 'sampled answers an item', wholeNumber(1, 1000), 10)
    .option('--threshold <share>', 'the share that must be right (default: 0.8, or 1 for chain and brew)', share)
    .option('--no-greedy', 'leave out the greedy answer')
    .option('--out <dir>', 'holds a folder for each family (default: in the workspace)')
    .addOption(freshOption())
    .option('--dry-run', 'print the first question and count the calls, and make none');
  withJudge(withRemoteOptions(capable, 'remote', '4096')).action(async (options) =>
    (await import('./capable')).run(options),
  );
  capable.options.find(({ long }) => long === '--temperature')!.description =
    'of the draws: 0 to 2, or none to send an endpoint none (default: 0.7)';

  withPlan(withCommonOptions(lens.command('plan')))
    .description('show the text, positions and layers that a model would be read at')
    .action(async (options) => (await import('./produce')).plan(options));

  withLens(lens.command('produce'))
    .description('capture readouts, of the base or with a patch; run it again to resume')
    .option('--out <dir>', 'where <family>.jsonl goes (default: in the workspace)')
    .action(async (options) => (await import('./produce')).run(options));

  withReadouts(withJson(lens.command('judge')))
    .description('score readouts, and write results.json; run it again to resume')
    .requiredOption('--readouts <path>', 'a JSON Lines file, or a folder of <family>.jsonl')
    .action(async (options) => (await import('./judge')).run(options));

  withReadouts(withCommonOptions(lens.command('baseline'), "for prompt_only: the readouts' own, or the default model"))
    .description("measure floors and each family's nulls")
    .option('--readouts <path>', 'a file or folder, which the nulls need')
    .option('--variant <variants>', `of ${VARIANTS.join(', ')} (default: all that apply)`, variantList)
    .option('--draws <n>', 'guesses an item', wholeNumber(1, 1000), 5)
    .option('--seed <n>', 'which guesses to draw', wholeNumber(0, Number.MAX_SAFE_INTEGER), 0)
    .addOption(remoteOption())
    .option('--remote-url <url>', 'its server (default: OPENAI_BASE_URL, or OpenAI)')
    .addOption(
      new Option(
        '--remote-api <api>',
        'Chat Completions or Responses (default: chat, unless the model needs responses)',
      ).choices(APIS),
    )
    .action(async (options) => (await import('./baseline')).run(options));

  withJson(lens.command('report'))
    .description('draw each score beside its floors, and each patch beside its base')
    .argument('[path...]', "results.json files or folders that hold them (default: the workspace's)")
    .option('--floors <path...>', "more floors: ours, or the original's baselines")
    .option('--no-floors', 'leave floors out')
    .option('--out <dir>', 'write summary.md and report.html there')
    .action(async (paths, options) => (await import('./report')).run(paths, options));

  withJson(lens.command('convert').aliases(['convert-gen-dir', 'convert-read-json']))
    .description('make a readouts file from another layout')
    .argument('<source>', 'a folder of <item>/L036.jsonl, or a read.json')
    .requiredOption('--out <file>', 'the .jsonl file to write')
    .addOption(new Option('--kind <kind>', "what a folder's samples are").choices(['prose', 'tokens']).default('prose'))
    .option('--layers <layers>', 'only these, with commas', layerList)
    .action(async (source, options) => (await import('./convert')).run(source, options));
}
