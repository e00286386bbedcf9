import { Command } from 'cmdk';
import { useState } from 'react';
import { formatShape } from '../../main/common/text';
import { useApp } from '../state/app';
import { useEditedModel } from '../state/circuit';
import { attempt } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { inspect } from '../weights/store';
import { keysOf } from './bindings';
import { COMMAND_IDS, COMMANDS, isEnabled, runCommand } from './commands';

const MAX_TENSORS = 8;

const close = (): void => useApp.setState({ paletteOpen: false });

/** After the dialog has gone, so that the job may move the focus. */
function pick(job: () => unknown): void {
  close();
  setTimeout(() => attempt(job));
}

export function Palette() {
  const [query, setQuery] = useState('');
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const named = COMMAND_IDS.filter(
    (id) => id !== 'palette' && isEnabled(id) && matches(`${COMMANDS[id].label} ${COMMANDS[id].menu}`),
  );
  const commands = named.toSorted((a, b) => Number(matches(COMMANDS[b].label)) - Number(matches(COMMANDS[a].label)));
  const all = useEditedModel()?.tensors;
  const tensors =
    words.length > 0 ? (all ?? []).filter(({ name, code }) => matches(`${name} ${code}`)).slice(0, MAX_TENSORS) : [];
  return (
    <Dialog label="Command palette" className="palette" onClose={close}>
      <Command label="Commands and tensors" shouldFilter={false} vimBindings={false} loop>
        <Command.Input value={query} onValueChange={setQuery} placeholder="Type a command or a tensor's name" />
        <Command.List tabIndex={0}>
          {commands.map((id) => (
            <Command.Item key={id} value={id} className="menu-item" onSelect={() => pick(() => runCommand(id))}>
              <span className="muted palette-menu">{COMMANDS[id].menu}</span>
              <span className="grow">{COMMANDS[id].label}</span>
              {keysOf(id) && <kbd>{keysOf(id)}</kbd>}
            </Command.Item>
          ))}
          {tensors.map(({ name, code, shape }) => (
            <Command.Item key={name} value={name} className="menu-item" onSelect={() => pick(() => inspect(name))}>
              <span className="muted palette-menu">Tensor</span>
              <code className="grow">{code}</code>
              <span className="muted">{formatShape(shape)}</span>
            </Command.Item>
          ))}
        </Command.List>
        {commands.length + tensors.length === 0 && <p className="padded muted">No command or tensor matches.</p>}
      </Command>
    </Dialog>
  );
}
