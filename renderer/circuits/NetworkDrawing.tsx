import { type KeyboardEvent, useRef, useState } from 'react';
import type { Drawing } from '../../main/benches/wspbench/drawing';
import { fillAt, inkAt, rampOf } from '../charts/colours';
import { useApp } from '../state/app';
import { useSize } from '../ui/use-size';
import './drawing.css';

type Edge = Drawing['edges'][number];

/** Up to so many units a layer, there is room for every number. */
const ROOMY = 6;
const TOP = 22;

const STEPS: Record<string, [column: number, unit: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function Picture({
  drawing,
  width,
  height,
  chosen,
  choose,
}: {
  drawing: Drawing;
  width: number;
  height: number;
  chosen?: string;
  choose(id: string): void;
}) {
  const ramp = rampOf(
    'diverging',
    useApp((state) => state.dark),
  );
  const { columns, nodes, edges, tallest } = drawing;
  const isRoomy = tallest <= ROOMY;
  const radius = Math.max(2.5, Math.min(isRoomy ? 26 : 7, ((height - TOP) / tallest) * (isRoomy ? 0.26 : 0.42)));
  const margin = radius + 46;
  const xOf = (x: number): number => margin + x * (width - 2 * margin);
  const at = new Map(nodes.map(({ id, x, y }) => [id, [xOf(x), TOP + y * (height - TOP)] as const]));
  const lookOf = ({ from, to, share, carries, isEdited }: Edge): string =>
    [
      share < 0 && 'negative',
      share === 0 && 'removed',
      Math.abs(share) < 0.25 && 'slight',
      isEdited && 'edited',
      carries && 'carries',
      chosen && (to === chosen || from === chosen ? 'chosen' : 'other'),
    ]
      .filter(Boolean)
      .join(' ');
  const paths = new Map<string, string>();
  for (const edge of edges)
    paths.set(lookOf(edge), `${paths.get(lookOf(edge)) ?? ''}M${at.get(edge.from)}L${at.get(edge.to)}`);
  return (
    <svg
      width={width}
      height={height}
      className={isRoomy ? 'roomy' : edges.length > 300 ? 'dense' : undefined}
      aria-hidden
    >
      {columns.map(({ name, weight, x }, c) => (
        <g key={c} className="heading">
          <text x={xOf(x)} y={13}>
            {name}
          </text>
          {weight && width / columns.length > 95 && (
            <text className="tensor" x={xOf((x + columns[c - 1]!.x) / 2)} y={13}>
              {weight}
            </text>
          )}
        </g>
      ))}
      {[...paths].map(([look, d]) => (
        <path key={look} className={look} d={d} />
      ))}
      {isRoomy &&
        edges.map(({ from, to, text, isEdited }) => {
          const [[x1, y1], [x2, y2]] = [at.get(from)!, at.get(to)!];
          return (
            <text
              key={`${from} ${to}`}
              className={isEdited ? 'weight edited' : 'weight'}
              x={x1 + 0.7 * (x2 - x1)}
              y={y1 + 0.7 * (y2 - y1)}
            >
              {text}
            </text>
          );
        })}
      {nodes.map(({ id, x, share, text, label, bias, wins, isEdited }) => {
        const [cx, cy] = at.get(id)!;
        const look = ['unit', share < 0 && 'negative', wins && 'wins', isEdited && 'edited', id === chosen && 'chosen']
          .filter(Boolean)
          .join(' ');
        // Only the ramp's blue half, since amber means edited.
        const shade = 0.5 - 0.34 * Math.max(0, share);
        return (
          <g key={id} className={look} onPointerEnter={() => choose(id)}>
            <circle cx={cx} cy={cy} r={radius} fill={fillAt(ramp, shade)} />
            {isRoomy && (
              <text x={cx} y={cy} style={{ fill: inkAt(ramp, shade) }}>
                {text}
              </text>
            )}
            {isRoomy && bias && (
              <text className="bias" x={cx} y={cy + radius + 11}>
                {bias}
              </text>
            )}
            {label && (
              <text className={x === 0 ? 'label before' : 'label'} x={cx + (x === 0 ? -1 : 1) * (radius + 6)} y={cy}>
                {label}
              </text>
            )}
          </g>
        );
      })}
    </svg>
  );
}

/** Point at a unit, or use the arrow keys, to read how it is computed. */
export function NetworkDrawing({ drawing }: { drawing: Drawing }) {
  const box = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(box);
  const [chosen, setChosen] = useState<string>();
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation();
    const [column, unit] = (chosen ?? '0.0').split('.').map(Number) as [number, number];
    const next = drawing.nodes.filter(({ id }) => id.startsWith(`${column + step[0]}.`));
    setChosen(next[Math.max(0, Math.min(next.length - 1, unit + step[1]))]?.id ?? chosen);
  };
  const formula = drawing.nodes.find(({ id }) => id === chosen)?.formula;
  return (
    <figure className="network">
      <div
        ref={box}
        role="application"
        aria-label="The network. The arrow keys go from unit to unit."
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerLeave={() => setChosen(undefined)}
        onBlur={() => setChosen(undefined)}
      >
        {width > 0 && <Picture drawing={drawing} width={width} height={height} chosen={chosen} choose={setChosen} />}
      </div>
      <figcaption className={formula ? 'mono clipped' : 'muted clipped'} aria-live="polite">
        {formula ?? 'Blue is on, dashed negative, amber edited. Point at a unit.'}
      </figcaption>
    </figure>
  );
}
