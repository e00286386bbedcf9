import { Fragment, type ReactNode, useEffect } from 'react';
import { Group, Panel, Separator, useDefaultLayout, useGroupRef } from 'react-resizable-panels';

export interface Pane {
  name: string;
  content: ReactNode;
  /** Pixels, or a percentage as text. Without it, the pane takes what is left. */
  size?: number | string;
  min: number;
  /** When this is set, the pane of a pair grows to that percentage. The user can still shrink it. */
  wants?: number;
}

/** Resizable panes, which remember their sizes. */
export function Split({ id, vertical, panes }: { id: string; vertical?: boolean; panes: Pane[] }) {
  const { defaultLayout, onLayoutChanged } = useDefaultLayout({
    id,
    storage: localStorage,
    onlySaveAfterUserInteractions: true,
  });
  const group = useGroupRef();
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
      {panes.map(({ name, content, size, min }, i) => (
        <Fragment key={name}>
          {i > 0 && <Separator className="separator" aria-label={`Resize ${name}`} />}
          <Panel
            id={`${id}-${i}`}
            className="pane"
            defaultSize={size}
            minSize={min}
            groupResizeBehavior={typeof size === 'number' ? 'preserve-pixel-size' : undefined}
          >
            {content}
          </Panel>
        </Fragment>
      ))}
    </Group>
  );
}
