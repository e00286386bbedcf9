import * as Menubar from '@radix-ui/react-menubar';
import { Fragment, useSyncExternalStore } from 'react';
import { attempt } from '../ui/Button';
import { keysOf, subscribeToAll } from './bindings';
import { COMMAND_IDS, COMMANDS, isEnabled, isShown, runCommand } from './commands';
import { menuEntries } from './menu-entries';

/** As text, so that it is equal while the menus are. */
const shownMenus = (): string => [...new Set(COMMAND_IDS.filter(isShown).map((id) => COMMANDS[id].menu))].join();

/** Rendered only while its menu is open, so what is enabled is current. */
const Items = ({ menu }: { menu: string }) =>
  menuEntries()
    .filter(({ id }) => COMMANDS[id].menu === menu)
    .map(({ id, startsGroup }) => (
      <Fragment key={id}>
        {startsGroup && <Menubar.Separator className="menu-line" />}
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
  const menus = useSyncExternalStore(subscribeToAll, shownMenus).split(',');
  return (
    <Menubar.Root className="row tight" aria-label="Menu">
      {menus.map((menu) => (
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
