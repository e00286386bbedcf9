import type { ComponentProps } from 'react';
import { Button } from '../ui/Button';
import { useCommand, useIsShown } from './bindings';
import { type CommandId, COMMANDS } from './commands';

/** Without children, it shows only its icon. */
export function CommandButton({ command, ...props }: { command: CommandId } & ComponentProps<typeof Button>) {
  const action = useCommand(command);
  if (!useIsShown(command)) return null;
  return <Button label={props.children ? undefined : COMMANDS[command].label} {...action} {...props} />;
}
