import { type ReactNode, useId, useRef } from 'react';
import { useApp } from '../state/app';
import { patchName } from '../ui/tags';
import './charts.css';
import type { Ramp } from './colours';
import { ExportButtons } from './ExportButtons';
import { chartSvg } from './save';

interface Props {
  title: string;
  /** What is drawn: a patch's hash, or a few words. It goes in the saved file. */
  patch?: string | null;
  source?: string;
  /** Takes the title's place on the page. */
  heading?: ReactNode;
  /** With it, the figure saves as CSV too. */
  csv?: () => string;
  className?: string;
  children: ReactNode;
}

/** A figure that saves as PNG or SVG. The pictures in it carry `data-chart`. */
export function Chart({ title, patch, source, heading, csv, className = '', children }: Props) {
  const figure = useRef<HTMLElement>(null);
  const svg = (): string => {
    const { model_id, revision } = useApp.getState().model!;
    const origin = [
      `${model_id}@${revision.replace('sha256:', '').slice(0, 7)}`,
      patch && `patch: ${patchName(patch)}`,
      source,
    ];
    return chartSvg(figure.current!, title, origin.filter(Boolean).join(' · '));
  };
  return (
    <figure className={`chart ${className}`} ref={figure} aria-label={title}>
      <div className="chart-head">
        {heading ?? <h3>{title}</h3>}
        <ExportButtons title={title} svg={svg} csv={csv} />
      </div>
      {children}
    </figure>
  );
}

const CHARACTER_WIDTH = 6.2;

export function Swatches({ entries }: { entries: [label: string, colour: string][] }) {
  const starts = entries.reduce((xs, [label]) => [...xs, xs.at(-1)! + 28 + CHARACTER_WIDTH * label.length], [0]);
  return (
    <svg
      className="legend"
      data-chart
      width={starts.at(-1)}
      height={18}
      role="img"
      aria-label={`Legend: ${entries.map(([label]) => label).join(', ')}`}
    >
      {entries.map(([label, colour], i) => (
        <g key={label} transform={`translate(${starts[i]} 0)`}>
          <rect y={4} width={10} height={10} rx={2} fill={colour} />
          <text x={15} y={13}>
            {label}
          </text>
        </g>
      ))}
    </svg>
  );
}

export const SideSwatches = ({ patch }: { patch: string }) => (
  <Swatches
    entries={[
      ['Base', 'var(--base-mark)'],
      [`Patched, ${patchName(patch)}`, 'var(--patched-mark)'],
    ]}
  />
);

export function RampLegend({ ramp, low, high }: { ramp: Ramp; low: string; high: string }) {
  const id = useId();
  const start = CHARACTER_WIDTH * low.length + 8;
  return (
    <svg
      className="legend"
      data-chart
      width={start + 104 + CHARACTER_WIDTH * high.length}
      height={18}
      role="img"
      aria-label={`Colour scale from ${low} to ${high}`}
    >
      <linearGradient id={id}>
        {ramp.stops.map((stop, i) => (
          <stop key={stop} offset={i / (ramp.stops.length - 1)} stopColor={stop} />
        ))}
      </linearGradient>
      <text x={start - 6} y={13} textAnchor="end">
        {low}
      </text>
      <rect x={start} y={4} width={96} height={10} rx={2} fill={`url(#${id})`} stroke="var(--border)" />
      <text x={start + 102} y={13}>
        {high}
      </text>
    </svg>
  );
}
