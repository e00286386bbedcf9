import { COMMAND_IDS, type CommandId, COMMANDS, isShown } from './commands';

/** The commands on show. A group whose first command is hidden starts at its next, and no menu starts with a line. */
export function menuEntries(): { id: CommandId; startsGroup: boolean }[] {
  const shown = COMMAND_IDS.filter(isShown);
  return shown.map((id, i) => {
    const previous = shown[i - 1];
    if (!previous || COMMANDS[previous].menu !== COMMANDS[id].menu) return { id, startsGroup: false };
    const since = COMMAND_IDS.slice(COMMAND_IDS.indexOf(previous) + 1, COMMAND_IDS.indexOf(id) + 1);
    return { id, startsGroup: since.some((one) => COMMANDS[one].startsGroup) };
  });
}
