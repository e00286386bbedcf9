// WorkspaceBench's banks, for the probe.
import { z } from 'zod';
import { endpoint } from '../../harness/host/endpoint';
import { fullPath } from '../../harness/host/paths';

export const bankItems = () => import('./bank-items');

const folderKey = z.object({ folder: fullPath.optional() });
const bankKey = folderKey.extend({ family: z.string() });
export const itemKey = bankKey.extend({ id: z.string() });

export const banksApi = {
  chooseBanks: endpoint(z.object({ path: fullPath }), ({ path }, { host }) => host.paths.open(path)),

  bankFamilies: endpoint(folderKey, async ({ folder }, { host }) => (await bankItems()).listFamilies(host, folder)),

  bankItems: endpoint(bankKey, async (key, { host }) => (await bankItems()).listItems(host, key)),

  bankItem: endpoint(itemKey, async (key, { host }) => (await (await bankItems()).openItem(host, key)).describe()),
};
