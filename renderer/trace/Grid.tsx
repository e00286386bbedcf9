// A trace as a picture. Layers run across, so that tokens can be read beside their rows.
import { type KeyboardEvent, useEffect, useId, useRef } from 'react';
import { cellName } from '../../main/analysis/trace/describe';
import { clip } from '../../main/common/text';
import { cellText, heatColour, heatInk } from '../../main/harness/report/heatmap';
import { useApp } from '../state/app';
import type { Spot, Traced } from '../state/tracer';
import { showToken } from '../ui/format';
import { useSize } from '../ui/use-size';
import { effectAt, isExactAt, isSameSpot, largestIn, signedEffect } from './cells';

const TOP = 18;
const CHARACTER = 6.7;
const NEURONS_A_LAYER = 4;

export interface Row {
  label: string;
  /** The two runs read different tokens here. */
  isMarked?: boolean;
  /** One for each layer. */
  spots: Spot[];
}

/** Of the neurons, each layer's largest few are drawn. */
export function rowsOf({ axis, labels, effects, pairs }: Traced, from: number): Row[] {
  if (axis === 'neuron') {
    const largest = effects.map((row) => largestIn(row, NEURONS_A_LAYER));
    return largest[0]!.map((_, rank) => ({
      label: ['largest', '2nd', '3rd', '4th'][rank]!,
      spots: largest.map((columns, layer) => ({ layer, column: columns[rank]! })),
    }));
  }
  const differs = (back: number): boolean =>
    pairs.some(({ clean, corrupt, blurred }) => {
      const at = corrupt.length + back;
      return blurred.includes(at) || (at >= 0 && corrupt[at] !== clean[at] && corrupt[at] !== clean.at(back));
    });
  const rows = labels.map((label, column) => ({
    label: axis === 'position' ? clip(showToken(label), 14) : /^\d/.test(label) ? `head ${label}` : label,
    isMarked: axis === 'position' && differs(column - labels.length),
    spots: effects.map((_, layer) => ({ layer, column })),
  }));
  return rows.slice(from);
}

export const describeCell = (trace: Traced, spot: Spot): string =>
  `${cellName(trace, spot.layer, spot.column)}: ${signedEffect(effectAt(trace, spot))}${isExactAt(trace, spot) ? '' : ', estimated'}`;

interface Props {
  trace: Traced;
  rows: Row[];
  reach: number;
  /** The height that it should keep within, if its labels allow. */
  room: number;
  selected: Spot | undefined;
  onSelect(spot: Spot | undefined): void;
}

export function Grid({ trace, rows, reach, room, selected, onSelect }: Props) {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  const dark = useApp((state) => state.dark);
  const id = useId();
  const layers = trace.effects.length;
  const left = Math.max(44, 18 + CHARACTER * Math.max(...rows.map(({ label }) => label.length)));
  const across = Math.max(4, Math.min(56, Math.floor((width - left - 2) / layers)));
  const down = Math.max(12, Math.min(28, across + 6, Math.floor((room - TOP) / rows.length)));
  const write = cellText(reach);
  const hasNumbers = down >= 15 && across >= 5.6 * write(-reach).length + 4;
  const every = [1, 2, 5, 10].find((step) => step * across >= 18) ?? 20;
  const chosen = selected ? rows.findIndex(({ spots }) => isSameSpot(spots[selected.layer], selected)) : -1;

  useEffect(() => {
    if (container.current!.contains(document.activeElement))
      container.current!.querySelector('[aria-selected=true]')?.scrollIntoView({ block: 'nearest' });
  }, [chosen]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const [row, layer] = chosen < 0 ? [rows.length - 1, 0] : [chosen, selected!.layer];
    const step = chosen < 0 ? 0 : 1;
    const to = {
      ArrowUp: [row - step, layer],
      ArrowDown: [row + step, layer],
      ArrowLeft: [row, layer - step],
      ArrowRight: [row, layer + step],
      Home: [row, 0],
      End: [row, layers - 1],
    }[event.key];
    if (event.key === 'Escape') onSelect(undefined);
    if (!to) return;
    event.preventDefault();
    onSelect(rows[to[0]!]?.spots[to[1]!] ?? selected);
  };

  const dots = rows.flatMap(({ spots }, row) =>
    spots.filter((spot) => !isExactAt(trace, spot)).map((spot) => ({ spot, row })),
  );
  const dotsIn = (ink: string): string =>
    dots
      .filter(({ spot }) => heatInk(effectAt(trace, spot), reach, dark) === ink)
      .map(({ spot, row }) => `M${left + (spot.layer + 0.5) * across} ${TOP + (row + 0.5) * down}h0.01`)
      .join('');

  return (
    <div
      ref={container}
      className="trace-grid"
      role="grid"
      aria-label="Effects by layer"
      aria-activedescendant={chosen < 0 ? undefined : `${id}-selected`}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <svg
        data-chart
        role="rowgroup"
        width={left + layers * across + 2}
        height={TOP + rows.length * down + 2}
        fontSize={10.5}
        fill="var(--muted)"
      >
        <g aria-hidden>
          <text x={left - 6} y={TOP - 6} textAnchor="end">
            layer
          </text>
          {trace.effects.map(
            (_, layer) =>
              layer % every === 0 && (
                <text key={layer} x={left + (layer + 0.5) * across} y={TOP - 6} textAnchor="middle">
                  {layer}
                </text>
              ),
          )}
          {rows.map(({ label, isMarked }, row) => (
            <text
              key={row}
              x={left - 6}
              y={TOP + (row + 0.5) * down + 3.5}
              textAnchor="end"
              fill={isMarked || row === chosen ? 'var(--text)' : undefined}
              fontWeight={isMarked ? 700 : undefined}
            >
              {label}
              {isMarked && '*'}
            </text>
          ))}
        </g>
        {rows.map(({ spots }, row) => (
          <g key={row} role="row" shapeRendering="crispEdges">
            {spots.map((spot) => {
              const isSelected = row === chosen && spot.layer === selected!.layer;
              return (
                <rect
                  key={spot.layer}
                  id={isSelected ? `${id}-selected` : undefined}
                  role="gridcell"
                  aria-selected={isSelected}
                  x={left + spot.layer * across}
                  y={TOP + row * down}
                  width={across}
                  height={down}
                  fill={heatColour(effectAt(trace, spot), reach, dark)}
                  onClick={() => onSelect(spot)}
                >
                  <title>{describeCell(trace, spot)}</title>
                </rect>
              );
            })}
          </g>
        ))}
        <g aria-hidden pointerEvents="none">
          {hasNumbers &&
            rows.map(({ spots }, row) =>
              spots.map((spot) => {
                const effect = effectAt(trace, spot);
                return (
                  isExactAt(trace, spot) &&
                  Math.abs(effect) >= 0.1 * reach && (
                    <text
                      key={spot.layer}
                      x={left + (spot.layer + 0.5) * across}
                      y={TOP + (row + 0.5) * down + 3.5}
                      textAnchor="middle"
                      fontSize={10}
                      fill={heatInk(effect, reach, dark)}
                    >
                      {write(effect)}
                    </text>
                  )
                );
              }),
            )}
          {['#000', '#fff'].map((ink) => (
            <path key={ink} d={dotsIn(ink)} stroke={ink} strokeOpacity={0.45} strokeWidth={2.5} strokeLinecap="round" />
          ))}
          <rect
            x={left - 0.5}
            y={TOP - 0.5}
            width={layers * across + 1}
            height={rows.length * down + 1}
            fill="none"
            stroke="var(--border)"
          />
          {chosen >= 0 &&
            (['var(--panel)', 'var(--text)'] as const).map((stroke, i) => (
              <rect
                key={stroke}
                x={left + selected!.layer * across}
                y={TOP + chosen * down}
                width={across}
                height={down}
                rx={1}
                fill="none"
                stroke={stroke}
                strokeWidth={i ? 2 : 4}
              />
            ))}
        </g>
      </svg>
    </div>
  );
}
