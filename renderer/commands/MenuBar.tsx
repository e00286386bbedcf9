import * as Menubar from '@radix-ui/react-menubar';
import { Fragment } from 'react';
import { attempt } from '../ui/Button';
import { keysOf } from './bindings';
import { COMMAND_IDS, COMMANDS, isEnabled, runCommand } from './commands';

const MENUS = [...new Set(COMMAND_IDS.map((id) => COMMANDS[id].menu))];

/** Rendered only while its menu is open, so what is enabled is current. */
const Items = ({ menu }: { menu: string }) =>
  COMMAND_IDS.filter((id) => COMMANDS[id].menu === menu).map((id) => (
    <Fragment key={id}>
      {COMMANDS[id].startsGroup && <Menubar.Separator className="menu-line" />}
      <Menubar.Item
        className="menu-item"
        disabled={!isEnabled(id)}
        onSelect={() => setTimeout(() => attempt(() => runCommand(id)))}
      >
        <span className="grow">{COMMANDS[id].label}</span>
        {keysOf(id) && <kbd>{keysOf(id)}</kbd>}
      </Menubar.Item>
    </Fragment>
  ));

/** In a browser. The window has a native one. */
export function MenuBar() {
  return (
    <Menubar.Root className="row tight" aria-label="Menu">
      {MENUS.map((menu) => (
        <Menubar.Menu key={menu}>
          <Menubar.Trigger className="button quiet">{menu}</Menubar.Trigger>
          <Menubar.Portal>
            <Menubar.Content className="menu" sideOffset={4}>
              <Items menu={menu} />
            </Menubar.Content>
          </Menubar.Portal>
        </Menubar.Menu>
      ))}
    </Menubar.Root>
  );
}
