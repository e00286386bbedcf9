// Flags that a command has, but that do nothing beside some of its others. Each feature lists its own.
import type { CommandUnknownOpts, OptionValues } from '@commander-js/extra-typings';

export interface IdleRule {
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

export const PLACEMENT = ['--device', '--low-memory'];
export const TRANSPORT = ['--key-env', '--retries', '--timeout'];
export const PRICES = ['--input-price', '--cached-price', '--cache-write-price', '--output-price'];

export const always = (): boolean => true;
export const isLocal = ({ remote }: OptionValues): boolean => remote === undefined;

export const ANY_COMMAND: IdleRule[] = [
  {
    flags: ['--judge-url', '--judge-api', '--judge-input-price', '--judge-output-price'],
    isIdle: ({ judge }) => judge === false,
    when: 'with --no-judge',
    remedy: 'Leave one out.',
  },
];

/** For commands that ask either our engine or, with `--remote`, a server. */
export const localOrRemote = (commands: string[]): IdleRule[] => [
  {
    commands,
    flags: ['--remote-api', '--effort'],
    isIdle: isLocal,
    when: 'on a local model',
    remedy: 'Name a remote one with --remote, or leave it out.',
  },
  { commands, flags: [...TRANSPORT, ...PRICES], isIdle: isLocal, when: 'on a local model' },
  { commands, flags: PLACEMENT, isIdle: (options) => !isLocal(options), when: 'on a remote model' },
];

export const runsNoModel = (commands: string[]): IdleRule => ({
  commands,
  flags: PLACEMENT,
  isIdle: always,
  when: 'here, since no model runs',
});

/** Those that were typed. A default or a variable is never at fault. */
export function idleFlags(
  rules: readonly IdleRule[],
  name: string,
  command: CommandUnknownOpts,
): ({ flag: string } & Pick<IdleRule, 'when' | 'remedy'>)[] {
  const options = command.opts();
  const typed = command.options
    .filter((option) => !option.negate && options[option.attributeName()] !== false)
    .filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli')
    .map(({ long }) => long!);
  return typed.flatMap((flag) => {
    const rule = rules.find(
      ({ commands, flags, isIdle }) =>
        (commands?.includes(name) ?? true) && flags.includes(flag) && isIdle(options, command.args, name),
    );
    return rule ? { flag, when: rule.when, remedy: rule.remedy } : [];
  });
}
