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

const MAX_SEEDS = 10_000;

/** `3`, `0-9` with both ends included, or a list of those. */
export function seedList(text: string): number[] {
  const ranges = text
    .split(',')
    .map((part) => /^\s*(\d{1,15})(?:-(\d{1,15}))?\s*$/.exec(part))
    .map((match) => [Number(match?.[1]), Number(match?.[2] ?? match?.[1])] as const);
  if (
    !ranges.every(([from, to]) => from <= to) ||
    ranges.reduce((count, [from, to]) => count + to - from + 1, 0) > MAX_SEEDS
  )
    throw new InvalidArgumentError(`Expected up to ${MAX_SEEDS} seeds, as in 0-9 or 1,4,20-29.`);
  return [...new Set(ranges.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => from + i)))];
}
