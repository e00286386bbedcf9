import { useEffect, useRef } from 'react';
import type { Figure } from '../../main/common/figures';
import { figureSvg } from '../../main/harness/report/figures';
import { useApp } from '../state/app';
import { useSize } from '../ui/use-size';
import './charts.css';

export function FigurePicture({ figure }: { figure: Exclude<Figure, { kind: 'table' }> }) {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  const dark = useApp((state) => state.dark);
  useEffect(() => {
    if (width === 0) return undefined;
    // Each picture takes a task of its own, so that many of them don't hold up typing.
    const timer = setTimeout(() => {
      const svg = figureSvg(figure, dark ? 'dark' : 'light', Math.min(width, 1100));
      container.current?.replaceChildren(new DOMParser().parseFromString(svg, 'image/svg+xml').documentElement);
    });
    return () => clearTimeout(timer);
  }, [figure, dark, width]);
  return <div className="drawn-body" ref={container} tabIndex={0} />;
}
