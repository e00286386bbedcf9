import { ChevronsLeft, ChevronsRight } from 'lucide-react';
import { Fragment, type ReactNode, useEffect } from 'react';
import { Group, Panel, Separator, useDefaultLayout, useGroupRef } from 'react-resizable-panels';
import { Button } from './Button';
import type { Fold } from './folds';

export interface Pane {
  name: string;
  content: ReactNode;
  /** Pixels, or a percentage as text. Without it, the pane takes what is left. */
  size?: number | string;
  min: number;
  /** When this is set, the pane of a pair grows to that percentage. The user can still shrink it. */
  wants?: number;
  /** For one pane of a pair. At the side it folds to a strip with its name, and below to its own top bar. */
  fold?: Fold;
}

function SidePane({ pane: { name, content, fold }, isFirst }: { pane: Pane; isFirst: boolean }) {
  const { isFolded, toggle } = fold!;
  return (
    <>
      <Button
        icon={isFolded === isFirst ? ChevronsRight : ChevronsLeft}
        label={`${isFolded ? 'Unfold' : 'Fold'} ${name}`}
        className="fold"
        aria-expanded={!isFolded}
        onClick={toggle}
      >
        {isFolded && name.replace(/^the /, '')}
      </Button>
      {!isFolded && content}
    </>
  );
}

/** Resizable panes, which remember their sizes. */
export function Split({ id, vertical, panes }: { id: string; vertical?: boolean; panes: Pane[] }) {
  const { defaultLayout, onLayoutChanged } = useDefaultLayout({
    id,
    storage: localStorage,
    onlySaveAfterUserInteractions: true,
  });
  const group = useGroupRef();
  const hasFolded = panes.some(({ fold }) => fold?.isFolded);
  const at = panes.findIndex(({ wants }) => wants !== undefined);
  const wanted = panes[at]?.wants;
  useEffect(() => {
    if (wanted !== undefined && group.current!.getLayout()[`${id}-${at}`]! < wanted)
      group.current!.setLayout({
        [`${id}-0`]: at === 0 ? wanted : 100 - wanted,
        [`${id}-1`]: at === 1 ? wanted : 100 - wanted,
      });
  }, [group, id, at, wanted]);
  return (
    <Group
      groupRef={group}
      id={id}
      className="split"
      orientation={vertical ? 'vertical' : 'horizontal'}
      defaultLayout={defaultLayout}
      onLayoutChanged={onLayoutChanged}
    >
      {panes.map(({ name, content, size, min, fold }, i) => (
        <Fragment key={name}>
          {i > 0 && <Separator className="separator" aria-label={`Resize ${name}`} disabled={hasFolded} />}
          <Panel
            id={`${id}-${i}`}
            className="pane"
            data-folded={fold?.isFolded || undefined}
            defaultSize={size}
            minSize={min}
            groupResizeBehavior={typeof size === 'number' ? 'preserve-pixel-size' : undefined}
          >
            {fold && !vertical ? <SidePane pane={panes[i]!} isFirst={i === 0} /> : content}
          </Panel>
        </Fragment>
      ))}
    </Group>
  );
}
