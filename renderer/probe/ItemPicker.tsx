import { Command } from 'cmdk';
import { FolderOpen, Library } from 'lucide-react';
import { useState } from 'react';
import { formatCount, plural } from '../../main/common/text';
import type { Input } from '../host/client';
import { useCall } from '../host/use-call';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { Empty, Failure, Loading } from '../ui/states';
import { chooseBanks, openItem } from './bank';
import { useProbe } from './store';

const MAX_LISTED = 200;

const close = (): void => useProbe.setState({ picking: false });

function Items({ bank, search }: { bank: Input<'bankItems'>; search: string }) {
  const query = useCall('bankItems', bank);
  if (query.error) return <Failure message={query.error} retry={query.retry} />;
  if (!query.data || query.loading) return <Loading>Reading the bank</Loading>;
  const words = search.toLowerCase().split(/\s+/);
  const found = query.data.filter(({ id, text, hidden }) =>
    words.every((word) => `${id} ${text} ${hidden}`.toLowerCase().includes(word)),
  );
  if (found.length === 0) return <p className="padded muted">None of {plural(query.data.length, 'item')} matches.</p>;
  return (
    <>
      <Command.List label="Items" tabIndex={0}>
        {found.slice(0, MAX_LISTED).map(({ id, text, hidden }) => (
          <Command.Item key={id} value={id} className="menu-item" onSelect={() => openItem({ ...bank, id })}>
            <span className="grow item-start" title={`${id}\n${text}`}>
              {text}
            </span>
            <span className="muted clipped item-hidden">{hidden}</span>
          </Command.Item>
        ))}
      </Command.List>
      {found.length > MAX_LISTED && (
        <p className="padded muted">And {formatCount(found.length - MAX_LISTED)} more. Search to reach them.</p>
      )}
    </>
  );
}

export function ItemPicker() {
  const { folder, family: wanted } = useProbe();
  const [search, setSearch] = useState('');
  const query = useCall('bankFamilies', { folder });
  const families = (!query.loading && query.data) || [];
  const family = (families.find(({ name }) => name === wanted) ?? families[0])?.name;
  const list = () => {
    if (query.error) return <Failure message={query.error} retry={query.retry} />;
    if (query.loading) return <Loading>Looking for banks</Loading>;
    if (family) return <Items bank={{ folder, family }} search={search} />;
    return (
      <Empty icon={Library} title="This folder has no banks">
        A bank is named after its family, as in multihop.json or multihop/items.json.
      </Empty>
    );
  };
  return (
    <Dialog label="WorkspaceBench items" className="item-picker" onClose={close}>
      <div className="row">
        <h2 className="grow">Open a WorkspaceBench item</h2>
        {family && (
          <Select
            label="Family"
            value={family}
            options={families.map(({ name, hidden }) => [name, `${name}: ${hidden}`] as const)}
            onChange={(value) => useProbe.setState({ family: value })}
          />
        )}
      </div>
      <Command label="Find an item" shouldFilter={false} vimBindings={false} loop>
        <Command.Input value={search} onValueChange={setSearch} placeholder="Search by text, hidden content or id" />
        <div className="item-list">{list()}</div>
      </Command>
      <div className="row">
        <span className="grow muted clipped" title={folder}>
          {folder ?? "Intraweight's own banks"}
        </span>
        {folder !== undefined && (
          <Button onClick={() => useProbe.setState({ folder: undefined })}>Use our banks</Button>
        )}
        <Button icon={FolderOpen} onClick={chooseBanks}>
          Choose a folder…
        </Button>
        <Button onClick={close}>Cancel</Button>
      </div>
    </Dialog>
  );
}
