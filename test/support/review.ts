// One reviewer's workspace, without a host.
import { Workspace } from '../../main/harness/workspace/workspace';
import { Labels } from '../../main/review/labels/labels';
import { Library } from '../../main/review/rollouts/library';
import { scratch } from './files';

export async function openReview(root = scratch(), options = {}) {
  const workspace = await Workspace.open(root);
  const library = new Library(workspace, options);
  const labels = new Labels(workspace, { lastEntries: () => library.entries() });
  return {
    root,
    library,
    labels,
    /** As the page does it, on the rollout of that name. */
    async judge(name, verdict, more = {}) {
      const { id: rollout, trace_id, fingerprint: saw } = (await library.entries()).find((one) => one.name === name);
      const plain = { reviewer: 'Ann', tags: [], note: '', cites: [], blind: false };
      return labels.add({ ...plain, rollout, trace_id, saw, verdict, ...more });
    },
    /** Each label as the name of its rollout, then its reviewer and verdict. */
    async shown() {
      const names = new Map((await library.entries()).map(({ id, name }) => [id, name]));
      const line = ({ rollout, reviewer, verdict, changed }) =>
        `${names.get(rollout) ?? 'elsewhere'}: ${reviewer} ${verdict}${changed ? ', changed' : ''}`;
      return (await labels.all()).labels.map(line).toSorted();
    },
  };
}
