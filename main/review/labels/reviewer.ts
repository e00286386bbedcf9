// The name that a browser starts with. The browser keeps it, and the person may change it.
import { userInfo } from 'node:os';
import { z } from 'zod';
import { randomHex } from '../../common/hash';
import { clip } from '../../common/text';
import type { Workspace } from '../../harness/workspace/workspace';
import { type Label, LABEL_LIMITS, reviewerName } from './label';

const FILE = ['review', 'reviewer.json'];

/** Release 0.1.0 kept one reviewer for the whole workspace. `taken` says that a browser has become that reviewer. */
const formerSchema = z.object({ name: reviewerName, blind: z.boolean(), taken: z.boolean().optional() });

export function accountName(): string {
  try {
    return userInfo().username;
  } catch {
    return 'reviewer';
  }
}

/** The first browser goes on as the workspace's one reviewer, if it had one. Any other gets a name that nobody has. */
export function newReviewer(workspace: Workspace, labels: readonly Label[]): Promise<{ name: string; blind: boolean }> {
  const account = accountName();
  return workspace.exclusively('reviewer', async () => {
    const stored = await workspace.read(formerSchema, ...FILE).catch(() => undefined);
    const own = { name: `${clip(account, LABEL_LIMITS.reviewer - 8)}-${randomHex(4)}`, blind: false };
    if (stored?.taken) return own;
    const first = stored ?? (labels.some(({ reviewer }) => reviewer === account) ? { ...own, name: account } : own);
    await workspace.write({ ...first, taken: true }, ...FILE);
    return first;
  });
}
