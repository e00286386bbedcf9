import { type PointerEvent, useMemo, useRef, useState } from 'react';
import { clip } from '../../main/common/text';
import { Chart, RampLegend } from '../charts/Chart';
import { pixelAt, type Ramp, rampOf } from '../charts/colours';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import { Choice, numbered, Select } from '../ui/Choice';
import { percent } from '../ui/format';
import { Awaited } from '../ui/states';
import { patchName } from '../ui/tags';
import { useSize } from '../ui/use-size';
import type { Place } from './NextTokens';

const [LEFT, TOP, LABEL] = [74, 74, 9.5];

/** The first token takes much of most heads' attention. A square root keeps the rest visible beside it. */
const shade = (thousandths: number): number => Math.sqrt(thousandths / 1000);

interface MatrixProps {
  title: string;
  side: 'base' | 'patched';
  /** In thousandths, a row after another. */
  weights: number[];
  rows: string[];
  columns: string[];
  ramp: Ramp;
  onPoint(text: string): void;
}

export function Matrix({ title, side, weights, rows, columns, ramp, onPoint }: MatrixProps) {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  const picture = useMemo(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: columns.length, height: rows.length });
    const pixels = Uint32Array.from(weights, (weight) => pixelAt(ramp, shade(weight)));
    canvas.getContext('2d')!.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), columns.length), 0, 0);
    return canvas.toDataURL();
  }, [weights, rows.length, columns.length, ramp]);
  const across = Math.max(0.5, Math.min(24, (width - LEFT) / columns.length));
  const down = rows.length <= 64 ? Math.max(11, Math.min(across, 16)) : across;
  const every = (size: number): number => Math.ceil(LABEL / size);
  const point = ({ currentTarget, clientX, clientY }: PointerEvent): void => {
    const box = currentTarget.getBoundingClientRect();
    const [row, column] = [Math.floor((clientY - box.top) / down), Math.floor((clientX - box.left) / across)];
    if (rows[row] && columns[column])
      onPoint(
        `${rows[row]} → ${columns[column]}: ${percent(weights[row * columns.length + column]! / 1000)} (${side})`,
      );
  };
  return (
    <div ref={container}>
      <svg
        data-chart
        width={width}
        height={TOP + rows.length * down + 2}
        fontSize={LABEL}
        fill="var(--muted)"
        role="img"
        aria-label={`${title}: attention to each of ${columns.length} tokens`}
      >
        <text y={11} fontSize={10.5} fontWeight={600} fill={`var(--${side})`}>
          {title}
        </text>
        {columns.map(
          (label, i) =>
            (columns.length - 1 - i) % every(across + 2) === 0 && (
              <text key={i} transform={`translate(${LEFT + (i + 0.5) * across + 3} ${TOP - 4}) rotate(-90)`}>
                {clip(label, 10)}
              </text>
            ),
        )}
        {rows.map(
          (label, i) =>
            (rows.length - 1 - i) % every(down) === 0 && (
              <text key={i} x={LEFT - 5} y={TOP + (i + 0.5) * down + 3} textAnchor="end">
                {clip(label, 11)}
              </text>
            ),
        )}
        <image
          x={LEFT}
          y={TOP}
          width={columns.length * across}
          height={rows.length * down}
          href={picture}
          preserveAspectRatio="none"
          style={{ imageRendering: 'pixelated' }}
          onPointerMove={point}
          onPointerLeave={() => onPoint('')}
        />
      </svg>
    </div>
  );
}

export function Attention({
  place,
  labels,
  layer,
  heads,
  own,
}: {
  own: number;
  place: Place;
  labels: string[];
  layer: number;
  heads: number;
}) {
  const [view, setView] = useState<'byHead' | 'pattern'>('byHead');
  const [head, setHead] = useState<number>();
  const [framed, setFramed] = useState(false);
  const [pointed, setPointed] = useState('');
  const ramp = rampOf(
    'sequential',
    useApp((state) => state.dark),
  );
  const query = useCall('attention', { ...place, layer, head }, { wait: 60 });
  const heading = (
    <>
      <Choice
        label="Attention shown"
        value={view}
        options={[
          ['byHead', 'From this token'],
          ['pattern', 'Whole pattern'],
        ]}
        onChange={setView}
      />
      {view === 'pattern' && (
        <Select<number | undefined>
          label="Head"
          value={head}
          options={[[undefined, 'Mean of heads'], ...numbered(heads, 'Head')]}
          onChange={setHead}
        />
      )}
      {own > 0 && (
        <label
          className="row figure"
          title="The chat template's opening tokens take much of the attention, and much of the room"
        >
          <input type="checkbox" checked={framed} onChange={(event) => setFramed(event.target.checked)} /> Template
        </label>
      )}
      <RampLegend ramp={ramp} low="0%" high="100%, by square root" />
      <small className="clipped">{pointed}</small>
    </>
  );
  return (
    <Awaited query={query} loading="Running the model">
      {(sides, input) => {
        const length = input.position + 1;
        const from = framed || own >= length ? 0 : own;
        const columns = Array.from({ length: length - from }, (_, i) => labels[from + i] ?? '');
        const cut = (weights: number[]): number[] =>
          weights.filter((_, i) => i % length >= from && (view === 'byHead' || i >= from * length));
        const rows = view === 'pattern' ? columns : numbered(heads, 'head').map(([, name]) => name);
        const what =
          view === 'byHead'
            ? `from position ${input.position}`
            : input.head === undefined
              ? 'mean of heads'
              : `head ${input.head}`;
        return (
          <Chart title={`Attention in layer ${input.layer}`} patch={input.patch} source={what} heading={heading}>
            <div className="halves">
              {(['base', 'patched'] as const).map((side) => (
                <Matrix
                  key={side}
                  side={side}
                  title={side === 'base' ? 'Base' : `Patched, ${patchName(input.patch)}`}
                  weights={cut(sides[side][view])}
                  rows={rows}
                  columns={columns}
                  ramp={ramp}
                  onPoint={setPointed}
                />
              ))}
            </div>
          </Chart>
        );
      }}
    </Awaited>
  );
}
