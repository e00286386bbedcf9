// What holds for every command: it takes --workspace, and drops no flag in silence.
import type { EventEmitter } from 'node:events';
import type { CommandUnknownOpts, Option } from '@commander-js/extra-typings';
import { UserError } from '../common/errors';
import { idleFlags, type IdleRule } from '../harness/commands/idle-flags';
import { isRepeatable, workspaceOption } from '../harness/commands/options';
import { terminal } from '../harness/commands/terminal';

/** Their values are free text. */
const TEXT_FLAGS = new Set(['--system-prompt', '--constraint-filter']);

/** The commands that do something, by their words, such as `patch export`. */
export const leavesOf = (parent: CommandUnknownOpts, words = ''): [name: string, command: CommandUnknownOpts][] =>
  parent.commands.flatMap((command) => {
    const name = words + command.name();
    return command.commands.length > 0 ? leavesOf(command, `${name} `) : [[name, command]];
  });

/** Commander keeps only a flag's last value, and takes whatever follows a flag as its value. */
function watchFlags(command: CommandUnknownOpts): void {
  /** The flag that last set each value. A flag and its `--no-` form set the same one. */
  const setters = new Map<string, Option>();
  for (const option of command.options) {
    const [flag, name] = [option.long!, option.attributeName()];
    (command as CommandUnknownOpts & EventEmitter).prependListener(
      `option:${option.name()}`,
      (value?: string | null) => {
        const earlier = command.getOptionValueSource(name) === 'cli' ? setters.get(name) : undefined;
        if (earlier && earlier !== option)
          throw new UserError(`Found both ${earlier.long} and ${flag}, which contradict each other. Leave one out.`);
        if (earlier && (option.required || option.optional) && !isRepeatable(option))
          throw new UserError(`Found ${flag} twice; it takes one value. Leave one out.`);
        if (!TEXT_FLAGS.has(flag) && (value === '' || command.options.some(({ long }) => long === value)))
          throw new UserError(`Found ${flag} without a value; expected ${option.flags}. Give one, or leave it out.`);
        // A list replaces its default, and is not added to it.
        if (!earlier && isRepeatable(option)) command.setOptionValue(name, undefined);
        setters.set(name, option);
      },
    );
    // Shells and service files unset a variable by emptying it.
    if (option.envVar && process.env[option.envVar] === '') delete process.env[option.envVar];
  }
}

/** Call it once every command and flag has been added. */
export function makeStrict(program: CommandUnknownOpts, rules: readonly IdleRule[]): void {
  for (const [name, command] of leavesOf(program)) {
    if (!command.options.some(({ long }) => long === '--workspace')) command.addOption(workspaceOption());
    watchFlags(command);
    command.hook('preAction', () => {
      const lost = idleFlags(rules, name, command).find(({ remedy }) => remedy !== undefined);
      if (lost) throw new UserError(`Found ${lost.flag}, which has no effect ${lost.when}. ${lost.remedy}`);
    });
    command.hook('postAction', () => {
      for (const { flag, when } of idleFlags(rules, name, command))
        terminal.note(`warning: ${flag} has no effect ${when}.`);
    });
  }
}
