// Where the cells that the benchmark reads name an item's hidden content: a line for each set of weights.
import { formatCount, plural } from '../../main/common/text';
import type { Result } from '../host/client';
import type { Query } from '../host/use-call';
import { isEmptyPatch } from '../state/evaluation';
import { Spinner } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import type { BankItem } from './bank';
import { useProbe } from './store';

function Finding({ item, hits }: { item: BankItem; hits: Result<'hiddenCells'>['base'] }) {
  const words = item.parts.flatMap(({ forms }) => forms);
  const name = words.length === 1 ? words[0]! : 'Hidden content';
  const cells = plural(item.positions.length * item.layers.length, 'read cell');
  const [first] = hits;
  if (!first && !item.parts.some(({ inReach }) => inReach)) return `${name} is out of a token lens's reach`;
  if (!first) return `${name}: top 10 at 0 of ${cells}`;
  const { layer, position } = first;
  return (
    <>
      {name}: top 10 at {formatCount(hits.length)} of {cells},{' '}
      <button type="button" title="Show this cell" onClick={() => useProbe.setState({ layer, position })}>
        first at layer {layer}
      </button>
    </>
  );
}

export function Findings({ item, patch, query }: { item: BankItem; patch: string; query: Query<'hiddenCells'> }) {
  const { data, loading, error } = query;
  if (error) {
    return (
      <p className="findings muted" role="alert">
        {error}
      </p>
    );
  }
  const line = (side: 'base' | 'patched') => (
    <p role="status" aria-label={side === 'base' ? 'Base finding' : 'Patched finding'}>
      {side === 'base' ? <BaseTag /> : <PatchTag hash={patch} />}{' '}
      {loading || !data ? <Spinner /> : <Finding item={item} hits={data[side]} />}
    </p>
  );
  return (
    <div className={`findings ${isEmptyPatch(patch) ? '' : 'halves'}`}>
      {line('base')}
      {!isEmptyPatch(patch) && line('patched')}
    </div>
  );
}
