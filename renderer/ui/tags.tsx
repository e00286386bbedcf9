// The marks that say which weights answered.
import { isEmptyPatch } from '../state/evaluation';

export const shortHash = (hash: string): string => hash.slice(0, 7);

export const patchName = (hash: string): string => (isEmptyPatch(hash) ? 'no edit' : shortHash(hash));

export const BaseTag = () => <span className="tag base">Base</span>;

export function PatchTag({ hash, label = 'Patched' }: { hash: string | undefined; label?: string }) {
  return (
    <span className="tag patched" title={hash && `Patch ${hash}`} data-patch={hash}>
      {label} {hash && <code>{patchName(hash)}</code>}
    </span>
  );
}
