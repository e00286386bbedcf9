import { ChevronDown, ChevronRight, Link2, Lock, SearchX } from 'lucide-react';
import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import { formatShape, plural } from '../../main/common/text';
import type { TensorEntry } from '../state/app';
import type { PatchSummary } from '../state/evaluation';
import { Empty } from '../ui/states';
import { inspect, useInspector } from './store';

interface Row {
  id: string;
  layer: number | undefined;
  /** Absent on a layer's own row. */
  tensor?: TensorEntry;
}

/** A search shows at most this many tensors. */
const MAX_FOUND = 200;

/** Long names differ at their ends. */
const labelOf = ({ name, code }: TensorEntry): string =>
  code.startsWith('W[')
    ? name.replace(/\.weight$/, '').replace(/^.*\.(?=\d+\.)|^\D*\.(?=\w+\.bias$|(?!bias$)\w+$)/, '')
    : code.replace(/^layers\[\d+\]\.(self_attn\.|mlp\.(?!c_))?/, '');

const Edited = ({ count }: { count: number }) =>
  count > 0 ? (
    <i className="edited-dot" role="img" aria-label="edited" title={`${plural(count, 'value')} edited`} />
  ) : null;

export function TensorTree({
  tensors,
  current,
  patch,
}: {
  tensors: TensorEntry[];
  current: TensorEntry;
  patch: PatchSummary | undefined;
}) {
  const [query, setQuery] = useState('');
  const [toggled, setToggled] = useState<Record<number, boolean>>({});
  const [cursor, setCursor] = useState<{ id: string; since: TensorEntry }>();
  const tree = useRef<HTMLDivElement>(null);

  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const changed = (some: TensorEntry[]): number =>
    some.reduce((sum, { name }) => sum + (patch?.tensors.find((one) => one.name === name)?.changed ?? 0), 0);
  const matches = (tensor: TensorEntry): boolean =>
    words.every((word) =>
      /^\d+$/.test(word)
        ? tensor.layer === Number(word)
        : `${tensor.aliases.join(' ')} ${tensor.code} ${changed([tensor]) ? 'edited' : ''}`
            .toLowerCase()
            .includes(word),
    );
  const found = words.length > 0 ? tensors.filter(matches).slice(0, MAX_FOUND) : tensors;
  const isOpen = (layer: number): boolean => words.length > 0 || (toggled[layer] ?? layer === current.layer);
  const rows = found.flatMap((tensor, i): Row[] => {
    const { layer } = tensor;
    const head = layer !== undefined && found[i - 1]?.layer !== layer ? [{ id: `layer-${layer}`, layer }] : [];
    return [...head, ...(layer === undefined || isOpen(layer) ? [{ id: tensor.name, layer, tensor }] : [])];
  });
  const at = rows.findIndex(({ id }) => id === (cursor?.since === current ? cursor.id : current.name));
  const activeId = rows[at]?.id;
  useEffect(() => void tree.current?.querySelector('.cursor')?.scrollIntoView({ block: 'nearest' }), [activeId]);

  const setOpen = (layer: number, open: boolean): void => setToggled({ ...toggled, [layer]: open });
  const go = (row: Row | undefined): void => {
    if (row?.tensor && (row.tensor !== current || useInspector.getState().showsChanges)) {
      if (current.layer !== undefined) setOpen(current.layer, isOpen(current.layer));
      inspect(row.tensor.name);
    }
    if (row) setCursor({ id: row.id, since: row.tensor ?? current });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const row = rows[at];
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
    const open =
      row?.layer === undefined
        ? undefined
        : { ArrowRight: true, ArrowLeft: false, Enter: row.tensor ? undefined : !isOpen(row.layer) }[event.key];
    if (to === undefined && open === undefined) return;
    event.preventDefault();
    if (to !== undefined) return go(rows[to]);
    setOpen(row!.layer!, open!);
    if (!open) setCursor({ id: `layer-${row!.layer}`, since: current });
  };
  const enterTree = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    go(rows.find(({ tensor }) => tensor));
    tree.current?.focus();
  };

  return (
    <>
      <div className="bar tree-search">
        <input
          id="tensor-search"
          className="grow"
          type="search"
          aria-label="Find a tensor"
          placeholder="Find: down 12, edited"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
          onKeyDown={enterTree}
        />
      </div>
      {rows.length === 0 ? (
        <Empty icon={SearchX} title="No tensor matches" />
      ) : (
        <div
          ref={tree}
          className="scroll tree"
          role="tree"
          aria-label="Tensors"
          tabIndex={0}
          aria-activedescendant={activeId}
          onKeyDown={onKeyDown}
        >
          {rows.map((row, i) => {
            const { id, layer, tensor } = row;
            const shared = { id, role: 'treeitem', className: `list-row ${i === at ? 'cursor' : ''}` };
            if (!tensor) {
              const Arrow = isOpen(layer!) ? ChevronDown : ChevronRight;
              return (
                <div
                  key={id}
                  {...shared}
                  aria-level={1}
                  aria-expanded={isOpen(layer!)}
                  aria-selected={false}
                  onClick={() => [setOpen(layer!, !isOpen(layer!)), go(row)]}
                >
                  <Arrow size={13} aria-hidden />
                  <span>Layer {layer}</span>
                  <Edited count={changed(tensors.filter((one) => one.layer === layer))} />
                </div>
              );
            }
            const { name, shape, aliases, writable, storedAs: dtype = tensor.dtype } = tensor;
            return (
              <div
                key={id}
                {...shared}
                aria-level={layer === undefined ? 1 : 2}
                aria-selected={tensor === current}
                title={`${aliases.join(' = ')}\n${formatShape(shape)} ${dtype}`}
                data-tensor={name}
                onClick={() => go(row)}
              >
                <span className="clipped">{labelOf(tensor)}</span>
                {aliases.length > 1 && <Link2 size={12} role="img" aria-label="tied" />}
                {!writable && <Lock size={12} role="img" aria-label="frozen" />}
                <Edited count={changed([tensor])} />
                <small className="muted figure">
                  {shape.join('×')} {dtype}
                </small>
              </div>
            );
          })}
        </div>
      )}
    </>
  );
}
