import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_MODEL } from '../engine/models';

export interface CommonOptions {
  model?: string;
  workspace?: string;
  json?: boolean;
}

export const wholeNumber =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };

export function withCommonOptions(command: Command, modelDefault = DEFAULT_MODEL): Command {
  return command
    .option('--model <model>', `a Hub id, id@revision or a folder (default: ${modelDefault})`)
    .addOption(
      new Option('--workspace <dir>', 'where runs and caches live (default: ~/.intraweight)').env(
        'INTRAWEIGHT_WORKSPACE',
      ),
    )
    .option('--json', 'print one JSON value on standard output');
}

export interface TaskOptions {
  family?: string;
  task?: string;
  seed: number;
}

export function withTaskOptions(command: Command): Command {
  return command
    .option('--family <family>', 'the task family, such as alias_acquisition')
    .option('--seed <n>', 'which task of the family', wholeNumber(0, Number.MAX_SAFE_INTEGER), 0)
    .addOption(
      new Option('--task <file>', 'a task file of your own, in place of --family and --seed').conflicts('family'),
    );
}
