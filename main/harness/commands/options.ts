import { type Command, InvalidArgumentError, Option, type OptionValues } from '@commander-js/extra-typings';
import { PROVIDERS } from '../../compute/execution';
import type { Placement } from '../../infer/processes/placement';
import { DEFAULT_MODEL } from '../../model/models';
import { APIS } from '../llm/endpoint';

export interface CommonOptions extends Placement {
  model?: string;
  workspace?: string;
  json?: boolean;
  /** A Redis URL. */
  queue?: string;
}

/** Makes a function that adds some flags to any command, and their types to those of the command's options. */
export const flagGroup =
  <Added extends OptionValues, Arguments extends unknown[], Settings extends unknown[]>(
    add: (command: Command, ...settings: Settings) => Command<Arguments, Added>,
  ) =>
  <Earlier extends unknown[], Options extends OptionValues>(
    command: Command<Earlier, Options>,
    ...settings: Settings
  ) =>
    add(command as never, ...settings) as unknown as Command<[...Earlier, ...Arguments], Options & Added>;

export const wholeNumber =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };

const listParsers = new WeakSet<object>();

/** Marks a flag's parser as one that adds to the flag's earlier values. Any other flag may be given only once. */
export function repeatable<T>(parse: (text: string, earlier?: T[]) => T[]): (text: string, earlier?: T[]) => T[] {
  listParsers.add(parse);
  return parse;
}

export const isRepeatable = ({ variadic, parseArg }: Option): boolean =>
  variadic || (parseArg !== undefined && listParsers.has(parseArg));

export const workspaceOption = () =>
  new Option('--workspace <dir>', 'where runs and caches live (default: ~/.intraweight)').env('INTRAWEIGHT_WORKSPACE');

export const queueOption = (description = 'have workers do the jobs, through Redis at this URL') =>
  new Option('--queue <url>', description).env('INTRAWEIGHT_QUEUE');

export const columnsOption = () =>
  new Option('--columns <field=column>', "name an index's column; repeatable").argParser(
    repeatable<string>((pair, all = []) => [...all, pair]),
  );

export const withJson = flagGroup((command: Command) =>
  command.option('--json', 'print one JSON value on standard output'),
);

export const withCommonOptions = flagGroup((command: Command, modelDefault = DEFAULT_MODEL) =>
  command
    .option('--model <model>', `a Hub id or address, id@revision or a folder (default: ${modelDefault})`)
    .addOption(workspaceOption())
    .addOption(
      new Option('--device <device>', 'what runs the model (default: auto, a hardware GPU if it passes a check)')
        .choices(['auto', ...PROVIDERS])
        .env('INTRAWEIGHT_DEVICE'),
    )
    .option(
      '--low-memory',
      'run on the CPU in about half the memory, more slowly (default: when the model would not fit)',
    )
    .option('--json', 'print one JSON value on standard output'),
);

export interface TaskOptions {
  family?: string;
  task?: string;
  tasks?: string;
  retarget?: boolean;
  seed: number;
}

export const withTaskOptions = flagGroup((command: Command) =>
  command
    .option('--family <family>', 'the task family, such as alias_acquisition')
    .option('--seed <n>', 'which task of the family', wholeNumber(0, Number.MAX_SAFE_INTEGER), 0)
    .addOption(
      new Option('--task <task>', "a catalogue's id, or a task file, in place of --family and --seed").conflicts([
        'family',
        'seed',
      ]),
    )
    .option('--tasks <source>', "where --task's row is: a file, a catalogue's folder or a Hub dataset id")
    .option('--retarget', "use a catalogue's task on another model than the one it was made for"),
);

export const withJudgeOptions = flagGroup((command: Command) =>
  command
    .option(
      '--judge <model>',
      'a remote model that decides whether answers state their facts (key: INTRAWEIGHT_JUDGE_KEY)',
    )
    .option('--no-judge', "leave out the judge in the workspace's settings")
    .option('--judge-url <url>', 'its OpenAI-compatible server (default: OPENAI_BASE_URL, or OpenAI)')
    .addOption(
      new Option(
        '--judge-api <api>',
        'Chat Completions or Responses (default: chat, unless the model needs responses)',
      ).choices(APIS),
    ),
);

const MAX_SEEDS = 10_000;

/** `3`, `0-9` with both ends included, or a list of those. */
export const seedList = repeatable<number>((text, earlier = []) => {
  const ranges = text
    .split(',')
    .map((part) => /^\s*(\d{1,15})(?:-(\d{1,15}))?\s*$/.exec(part))
    .map((match) => [Number(match?.[1]), Number(match?.[2] ?? match?.[1])] as const);
  if (
    !ranges.every(([from, to]) => from <= to) ||
    ranges.reduce((count, [from, to]) => count + to - from + 1, earlier.length) > MAX_SEEDS
  )
    throw new InvalidArgumentError(`Expected up to ${MAX_SEEDS} seeds, as in 0-9 or 1,4,20-29.`);
  const seeds = ranges.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => from + i));
  return [...new Set([...earlier, ...seeds])];
});
