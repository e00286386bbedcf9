// Which of WorkspaceBench's items the probe shows.
import { choose } from '../files/choose';
import { call, type Input, type Result } from '../host/client';
import { showInspector } from '../state/inspected';
import { type ProbeTab, useProbe } from './store';

export type ItemKey = Input<'bankItem'>;
export type BankItem = Result<'bankItem'> & { key: ItemKey };

export function pickItem(): void {
  useProbe.setState({ picking: true });
  showInspector('probe');
}

export const openItem = (item: ItemKey, tab: ProbeTab = 'lens'): void =>
  useProbe.setState({ item, tab, picking: false, position: undefined, layer: undefined });

export async function chooseBanks(): Promise<void> {
  const path = await choose({ mode: 'folder', title: "Choose a folder of WorkspaceBench's banks" });
  if (Array.isArray(path))
    throw new Error("Banks are read where they lie, and can't be uploaded. Choose a folder on the host.");
  if (path !== undefined) useProbe.setState({ folder: await call('chooseBanks', { path }) });
}
