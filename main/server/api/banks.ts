// WorkspaceBench's banks, for the probe.
import { z } from 'zod';
import { endpoint } from './endpoint';
import { fullPath } from './files';

export const bankItems = () => import('../bank-items');

const shelfKey = z.object({ folder: fullPath.optional() });
const bankKey = shelfKey.extend({ family: z.string() });
export const itemKey = bankKey.extend({ id: z.string() });

export const banksApi = {
  chooseBanks: endpoint(z.object({ path: fullPath }), ({ path }, { host }) => host.paths.open(path)),

  bankFamilies: endpoint(shelfKey, async ({ folder }, { host }) => (await bankItems()).listFamilies(host, folder)),

  bankItems: endpoint(bankKey, async (key, { host }) => (await bankItems()).listItems(host, key)),

  bankItem: endpoint(itemKey, async (key, { host }) => (await (await bankItems()).openItem(host, key)).describe()),
};
