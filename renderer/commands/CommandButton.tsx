import type { ComponentProps } from 'react';
import { Button } from '../ui/Button';
import { useCommand } from './bindings';
import { type CommandId, COMMANDS } from './commands';

/** Without children, it shows only its icon. */
export function CommandButton({ command, ...props }: { command: CommandId } & ComponentProps<typeof Button>) {
  return <Button label={props.children ? undefined : COMMANDS[command].label} {...useCommand(command)} {...props} />;
}
