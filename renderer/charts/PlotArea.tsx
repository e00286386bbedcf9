import { plot, type PlotOptions } from '@observablehq/plot';
import { useEffect, useRef } from 'react';
import { useSize } from '../ui/use-size';

/** An Observable Plot as wide as its place. `options` must keep its identity until the picture should change. */
export function PlotArea({ label, options }: { label: string; options: PlotOptions & { height: number } }) {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  useEffect(() => {
    if (width === 0) return undefined;
    // Each plot takes a task of its own, so that several of them don't hold up the page together.
    const timer = setTimeout(() => {
      const svg = plot({ width, style: { fontFamily: 'inherit', fontSize: '10.5px', whiteSpace: 'pre' }, ...options });
      // Plot labels its groups without giving them a role.
      for (const node of svg.querySelectorAll('[aria-label]')) node.removeAttribute('aria-label');
      for (const [name, value] of Object.entries({ role: 'img', 'aria-label': label, 'data-chart': '' }))
        svg.setAttribute(name, value);
      container.current?.replaceChildren(svg);
    });
    return () => clearTimeout(timer);
  }, [label, options, width]);
  return <div className="plot" ref={container} style={{ height: options.height }} />;
}
