import { Fragment, type ReactNode } from 'react';
import { Group, Panel, Separator, useDefaultLayout } from 'react-resizable-panels';

export interface Pane {
  name: string;
  content: ReactNode;
  /** Pixels, or a percentage as text. Without it, the pane takes what is left. */
  size?: number | string;
  min: number;
}

/** Resizable panes, which remember their sizes. */
export function Split({ id, vertical, panes }: { id: string; vertical?: boolean; panes: Pane[] }) {
  const { defaultLayout, onLayoutChanged } = useDefaultLayout({
    id,
    storage: localStorage,
    onlySaveAfterUserInteractions: true,
  });
  return (
    <Group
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
