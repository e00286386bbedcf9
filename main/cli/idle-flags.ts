// Flags that a command has, but that do nothing beside some of its others.
import { existsSync } from 'node:fs';
import type { Command, OptionValues } from 'commander';
import { isFolder } from '../common/files';
import { DEFAULTS } from '../suites/side-effects/presets';

interface Rule {
  /** Without this, any command that has one of the flags. */
  commands?: string[];
  flags: string[];
  isIdle: (options: OptionValues, args: string[], command: string) => boolean;
  /** Ends the sentence "It has no effect …". */
  when: string;
  /**
   * Flags that ask for another result have this, and are refused. Those that say only how the work is done, such as
   * where or how fast, get a warning, so that one script can give them to many commands.
   */
  remedy?: string;
}

const SUITES = ['ifbench run', 'backdoor run'];
const MAY_ASK_A_SERVER = [...SUITES, 'lens capable', 'lens baseline'];
const PLACEMENT = ['--device', '--low-memory'];
const TRANSPORT = ['--key-env', '--retries', '--timeout'];
const SPENDING = ['--max-spend', '--input-price', '--cached-price', '--cache-write-price', '--output-price'];

const always = (): boolean => true;
const isLocal = ({ remote }: OptionValues): boolean => remote === undefined;
const isBuiltin = ({ editor }: OptionValues): boolean => editor === 'builtin';
const leavesOut =
  (...variants: string[]) =>
  ({ variant }: OptionValues): boolean =>
    variant !== undefined && !variants.some((one) => (variant as string[]).includes(one));

export const RULES: readonly Rule[] = [
  {
    commands: ['generate'],
    flags: ['--top-p', '--seed'],
    isIdle: ({ temperature }) => temperature === 0,
    when: 'on greedy answers',
    remedy: 'Add a --temperature above 0, or leave it out.',
  },
  {
    commands: ['patch export'],
    flags: ['--rank'],
    isIdle: ({ as }) => as !== 'lora',
    when: 'on a checkpoint, which is exact',
    remedy: 'Add --as lora, or leave it out.',
  },
  {
    flags: ['--judge-url', '--judge-api', '--judge-input-price', '--judge-output-price'],
    isIdle: ({ judge }) => judge === false,
    when: 'with --no-judge',
    remedy: 'Leave one out.',
  },
  {
    commands: ['verify'],
    flags: ['--judge', '--judge-url', '--judge-api'],
    isIdle: ({ regrade }) => !regrade,
    when: 'with --no-regrade',
    remedy: 'Leave one out.',
  },
  {
    commands: ['mcp'],
    flags: ['--seed', '--tasks'],
    isIdle: ({ resume, family, task }) => typeof resume === 'string' && (family ?? task) === undefined,
    when: 'on a resumed run, which knows its task',
    remedy: 'Leave it out.',
  },
  {
    commands: ['run'],
    flags: [
      '--editor-url',
      '--editor-api',
      '--effort',
      '--temperature',
      '--manifest',
      '--max-output-tokens',
      '--max-turns',
      '--max-calls',
    ],
    isIdle: isBuiltin,
    when: 'on the built-in editor',
    remedy: "Give --editor a model's name, or leave it out.",
  },
  {
    commands: MAY_ASK_A_SERVER,
    flags: ['--remote-api', '--effort'],
    isIdle: isLocal,
    when: 'on a local model',
    remedy: 'Name a remote one with --remote, or leave it out.',
  },
  {
    commands: SUITES,
    flags: ['--top-p', '--sample-seed'],
    isIdle: ({ temperature }, _, command) =>
      (temperature ?? DEFAULTS[command === 'ifbench run' ? 'ifbench' : 'backdoor'].temperature) === 0,
    when: 'on greedy replies',
    remedy: 'Add a --temperature above 0, or leave it out.',
  },
  {
    commands: SUITES,
    flags: ['--max-output-tokens'],
    isIdle: ({ maxNewTokens }) => maxNewTokens !== undefined,
    when: 'with --max-new-tokens',
    remedy: 'Leave one out.',
  },
  {
    commands: ['ifbench run'],
    flags: ['--config'],
    isIdle: ({ data, quick }) => (data === undefined ? quick === true : data === 'own' || existsSync(data as string)),
    when: "on rows that don't come from the Hub",
    remedy: 'Leave it out.',
  },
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
  {
    commands: ['lens run', 'lens produce'],
    flags: ['--top'],
    isIdle: ({ lens }) => lens !== 'logit',
    when: 'on the prose lens',
    remedy: 'Leave it out.',
  },
  {
    commands: ['lens run', 'lens produce'],
    flags: ['--samples', '--max-new-tokens'],
    isIdle: ({ lens }) => lens !== 'prose',
    when: 'on the logit lens',
    remedy: 'Add --lens prose, or leave it out.',
  },
  {
    flags: ['--base-lens'],
    isIdle: ({ patch, script }) => (patch ?? script) === undefined,
    when: 'without an edit',
    remedy: 'Add --patch or --script, or leave it out.',
  },
  {
    commands: ['lens capable'],
    flags: ['--max-output-tokens'],
    isIdle: isLocal,
    when: 'on a local model',
    remedy: 'Name a remote one with --remote, or leave it out.',
  },
  {
    commands: ['lens baseline'],
    flags: ['--gate', '--layers', '--cells'],
    isIdle: ({ readouts }) => readouts === undefined,
    when: 'without readouts',
    remedy: 'Name them with --readouts, or leave it out.',
  },
  {
    commands: ['lens convert'],
    flags: ['--kind'],
    isIdle: (_, [source]) => existsSync(source!) && !isFolder(source!),
    when: 'on a read.json, which says what it holds',
    remedy: 'Leave it out.',
  },

  {
    commands: ['lens baseline'],
    flags: ['--draws', '--seed'],
    isIdle: leavesOut('uniform', 'blind', 'described'),
    when: "on variants that don't guess",
  },
  {
    commands: ['lens baseline'],
    flags: ['--model', '--remote', ...PLACEMENT],
    isIdle: leavesOut('prompt_only'),
    when: 'without the variant prompt_only',
  },
  {
    commands: ['grade', 'task show', 'mcp'],
    flags: ['--retarget'],
    isIdle: ({ task }) => task === undefined,
    when: "without a catalogue's task",
  },
  { commands: ['run'], flags: [...TRANSPORT, ...SPENDING], isIdle: isBuiltin, when: 'on the built-in editor' },
  { commands: MAY_ASK_A_SERVER, flags: [...TRANSPORT, ...SPENDING], isIdle: isLocal, when: 'on a local model' },
  { commands: SUITES, flags: ['--concurrency'], isIdle: isLocal, when: 'on a local model' },
  { commands: MAY_ASK_A_SERVER, flags: PLACEMENT, isIdle: (options) => !isLocal(options), when: 'on a remote model' },
  {
    commands: ['grade', 'calibrate', 'catalogue', 'run'],
    flags: PLACEMENT,
    isIdle: ({ queue }) => queue !== undefined,
    when: 'on the workers, which take it from their own flags',
  },
  {
    commands: ['patch show', 'patch export', 'patch import', 'task list', 'lens plan'],
    flags: PLACEMENT,
    isIdle: always,
    when: 'here, since no model runs',
  },
  { commands: ['task list'], flags: ['--model'], isIdle: always, when: 'here, since each row names its own' },
  { commands: ['mcp'], flags: ['--json'], isIdle: always, when: "here, since standard output is the client's" },
];

/** Those that were typed. A default or a variable is never at fault. */
export function idleFlags(name: string, command: Command): ({ flag: string } & Pick<Rule, 'when' | 'remedy'>)[] {
  const options = command.opts();
  const typed = command.options
    .filter((option) => !option.negate && options[option.attributeName()] !== false)
    .filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli')
    .map(({ long }) => long!);
  return typed.flatMap((flag) => {
    const rule = RULES.find(
      ({ commands, flags, isIdle }) =>
        (commands?.includes(name) ?? true) && flags.includes(flag) && isIdle(options, command.args, name),
    );
    return rule ? { flag, when: rule.when, remedy: rule.remedy } : [];
  });
}
