import { useRef } from 'react';
import { clip } from '../../main/common/text';
import { Chart, RampLegend } from '../charts/Chart';
import { fillAt, inkAt, rampOf } from '../charts/colours';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import { percent, showToken } from '../ui/format';
import { Awaited } from '../ui/states';
import { patchName } from '../ui/tags';
import { useSize } from '../ui/use-size';
import type { Place } from './NextTokens';
import { useProbe } from './store';

const [ROW, GUTTER, GAP, HEAD] = [17, 26, 14, 36];
const [MIN_CELL, CHARACTER] = [62, 6.3];

function Grid({
  lens,
  labels,
  patch,
  layer,
}: {
  lens: Result<'lens'>;
  labels: string[];
  patch: string;
  layer: number;
}) {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  const ramp = rampOf(
    'behindText',
    useApp((state) => state.dark),
  );
  const half = Math.max(MIN_CELL, (width - GUTTER - GAP) / 2);
  const count = Math.min(lens.positions.length, Math.floor(half / MIN_CELL));
  const [cell, skipped] = [half / count, lens.positions.length - count];
  const fit = (text = ''): string => clip(text, Math.floor((cell - 6) / CHARACTER));
  const layers = lens.base.length;
  // The last layer is at the top, where the answer is.
  const top = (at: number): number => HEAD + (layers - 1 - at) * ROW;
  const last = (side: 'base' | 'patched'): string => showToken(lens[side].at(-1)!.at(-1)![0]!.piece);

  const side = (name: 'base' | 'patched', left: number) => (
    <g transform={`translate(${left} 0)`}>
      <text y={11} fill={`var(--${name})`} fontWeight={600}>
        {name === 'base' ? 'Base' : `Patched, ${patchName(patch)}`}
      </text>
      {lens.positions.slice(skipped).map((position, column) => (
        <g key={position} transform={`translate(${column * cell} 0)`}>
          <text x={cell / 2} y={HEAD - 7} textAnchor="middle" fill="var(--text)" fontWeight={600}>
            {fit(labels[position])}
          </text>
          {lens[name].map((cells, at) => {
            const guesses = cells[skipped + column]!;
            const [fill, ink] = [fillAt, inkAt].map((pick) => pick(ramp, guesses[0]!.probability));
            const differs = name === 'patched' && guesses[0]!.piece !== lens.base[at]![skipped + column]![0]!.piece;
            return (
              <g key={at} className="lens-cell" onClick={() => useProbe.setState({ layer: at, position })}>
                <title>{`Layer ${at}, position ${position}\n${guesses.map(({ piece, probability }) => `${showToken(piece)}  ${percent(probability)}`).join('\n')}`}</title>
                <rect
                  x={0.5}
                  y={top(at) + 0.5}
                  width={cell - 2}
                  height={ROW - 2}
                  rx={2}
                  fill={fill}
                  stroke={differs ? 'var(--patched-mark)' : 'none'}
                />
                <text x={cell / 2} y={top(at) + 12} textAnchor="middle" fill={ink}>
                  {fit(showToken(guesses[0]!.piece))}
                </text>
              </g>
            );
          })}
        </g>
      ))}
    </g>
  );
  return (
    <div ref={container}>
      {width > 0 && (
        <svg
          data-chart
          width={width}
          height={top(-1)}
          fontSize={10.5}
          role="img"
          aria-label={`The likeliest next token after each layer. In the end it is ${last('base')} for the base and ${last('patched')} when patched.`}
        >
          {lens.base.map((_, at) => (
            <text
              key={at}
              x={GUTTER - 8}
              y={top(at) + 12}
              textAnchor="end"
              fill={at === layer ? 'var(--accent)' : 'var(--muted)'}
              fontWeight={at === layer ? 700 : 400}
            >
              {at}
            </text>
          ))}
          {side('base', GUTTER)}
          {side('patched', GUTTER + half + GAP)}
        </svg>
      )}
    </div>
  );
}

export function Lens({ place, labels, layer }: { place: Place; labels: string[]; layer: number }) {
  const ramp = rampOf(
    'behindText',
    useApp((state) => state.dark),
  );
  const heading = (
    <>
      <RampLegend ramp={ramp} low="0%" high="100%" />
      <small className="muted clipped">
        The likeliest next token after each layer. Outlined where the patch changes it.
      </small>
    </>
  );
  return (
    <Awaited query={useCall('lens', place, { wait: 120 })} loading="Reading every layer as words">
      {(lens, { patch }) => (
        <Chart title="Logit lens" patch={patch} heading={heading}>
          <Grid lens={lens} labels={labels} patch={patch} layer={layer} />
        </Chart>
      )}
    </Awaited>
  );
}
