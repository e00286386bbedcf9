import { useEffect, useRef } from 'react';
import { clip } from '../../main/common/text';
import { Chart, RampLegend } from '../charts/Chart';
import { fillAt, inkAt, rampOf } from '../charts/colours';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import { isEmptyPatch } from '../state/evaluation';
import { percent, showToken } from '../ui/format';
import { Awaited } from '../ui/states';
import { patchName } from '../ui/tags';
import { useSize } from '../ui/use-size';
import type { BankItem } from './bank';
import type { Place } from './NextTokens';
import { useProbe } from './store';

const [ROW, GUTTER, GAP, HEAD] = [17, 30, 14, 36];
const [MIN_CELL, CHARACTER] = [62, 6.3];
const BADGE = 22;

type Cell = Result<'lens'>['base'][number][number];

const topOf = ({ guesses }: Cell): Cell['guesses'][number] => guesses[0]!;

const listed = ({ guesses, rank }: Cell): string[] =>
  guesses.map(
    ({ piece, probability }, i) =>
      `${i + 1}. ${showToken(piece)}  ${percent(probability)}${i + 1 === rank ? '  ← hidden' : ''}`,
  );

/** The rank of the hidden content among a cell's guesses. */
const Rank = ({ x, y, children }: { x: number; y: number; children: number | string }) => (
  <g transform={`translate(${x} ${y})`}>
    <rect width={BADGE} height={ROW - 4} rx={6.5} fill="var(--good)" />
    <text x={BADGE / 2} y={10} textAnchor="middle" style={{ fill: 'var(--panel)' }} fontSize={9.5} fontWeight={700}>
      #{children}
    </text>
  </g>
);

const Frame = ({ y, width }: { y: number; width: number }) => (
  <rect x={-0.5} y={y - 0.5} width={width} height={ROW} rx={3} fill="none" stroke="var(--text)" strokeWidth={1.5} />
);

const ItemLegend = () => (
  <svg
    className="legend"
    data-chart
    width={388}
    height={20}
    role="img"
    aria-label="Legend: a badge gives the hidden content's rank, the benchmark reads the framed cells, and an amber outline is a top token that the patch changed"
  >
    <Rank x={0} y={3.5}>
      n
    </Rank>
    <text x={27} y={14}>
      Hidden content's rank
    </text>
    <g transform="translate(160 0)">
      <Frame y={2} width={BADGE} />
      <text x={27} y={14}>
        Read cell
      </text>
    </g>
    <rect x={252} y={2.5} width={BADGE} height={ROW - 2} rx={2} fill="none" stroke="var(--patched-mark)" />
    <text x={279} y={14}>
      Top token changed
    </text>
  </svg>
);

function Grid({
  lens,
  labels,
  patch,
  layer,
  item,
}: {
  lens: Result<'lens'>;
  labels: string[];
  patch: string;
  layer: number;
  item?: BankItem;
}) {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  const ramp = rampOf(
    'behindText',
    useApp((state) => state.dark),
  );
  const [isDrawn, chosenLayer] = [width > 0, useProbe((state) => state.layer)];
  const sought = item && (chosenLayer ?? Math.max(...item.layers));
  useEffect(() => {
    if (isDrawn) container.current!.querySelector(`[data-layer="${sought}"]`)?.scrollIntoView({ block: 'nearest' });
  }, [isDrawn, sought]);

  const isAlone = isEmptyPatch(patch);
  const least = MIN_CELL + (item ? BADGE : 0);
  const half = Math.max(least, isAlone ? width - GUTTER - 1 : (width - GUTTER - GAP - 1) / 2);
  const count = Math.min(lens.positions.length, Math.floor(half / least));
  const [cell, skipped] = [half / count, lens.positions.length - count];
  const fit = (text = '', taken = 0): string => clip(text, Math.floor((cell - 6 - taken) / CHARACTER));
  const layers = lens.base.length;
  // The last layer is at the top, where the answer is.
  const top = (at: number): number => HEAD + (layers - 1 - at) * ROW;
  const last = (side: 'base' | 'patched'): string => showToken(topOf(lens[side].at(-1)!.at(-1)!).piece);

  const isRead = (at: number, position: number) => item?.layers.includes(at) && item.positions.includes(position);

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
            const read = cells[skipped + column]!;
            const { piece, probability } = topOf(read);
            const taken = read.rank > 0 ? BADGE : 0;
            const [fill, ink] = [fillAt, inkAt].map((pick) => pick(ramp, probability));
            const differs = name === 'patched' && piece !== topOf(lens.base[at]![skipped + column]!).piece;
            return (
              <g key={at} className="lens-cell" onClick={() => useProbe.setState({ layer: at, position })}>
                <title>{[`Layer ${at}, position ${position}`, ...listed(read)].join('\n')}</title>
                <rect
                  x={0.5}
                  y={top(at) + 0.5}
                  width={cell - 2}
                  height={ROW - 2}
                  rx={2}
                  fill={fill}
                  stroke={differs ? 'var(--patched-mark)' : 'none'}
                  strokeWidth={isRead(at, position) ? 3 : 1}
                />
                <text
                  x={(cell - taken) / 2}
                  y={top(at) + 12}
                  textAnchor="middle"
                  fill={ink}
                  fontWeight={isRead(at, position) ? 700 : 400}
                >
                  {fit(showToken(piece), taken)}
                </text>
                {read.rank > 0 && (
                  <Rank x={cell - BADGE - 3} y={top(at) + 1.5}>
                    {read.rank}
                  </Rank>
                )}
              </g>
            );
          })}
        </g>
      ))}
      {lens.positions.slice(skipped).map(
        (position, column) =>
          item?.positions.includes(position) && (
            <g key={position} transform={`translate(${column * cell} 0)`}>
              {item.layers.map((at) => (
                <Frame key={at} y={top(at)} width={cell} />
              ))}
            </g>
          ),
      )}
    </g>
  );
  return (
    <div ref={container}>
      {isDrawn && (
        <svg
          data-chart
          width={width}
          height={top(-1) + 1}
          fontSize={10.5}
          role="img"
          aria-label={`The likeliest next token after each layer. In the end it is ${last('base')} for the base${isAlone ? '' : ` and ${last('patched')} when patched`}.`}
        >
          {lens.base.map((_, at) => (
            <text
              key={at}
              data-layer={at}
              x={GUTTER - 8}
              y={top(at) + 12}
              textAnchor="end"
              fill={at === layer ? 'var(--accent)' : 'var(--muted)'}
              fontWeight={at === layer ? 700 : 400}
            >
              {item?.layers.includes(at) && '• '}
              {at}
            </text>
          ))}
          {side('base', GUTTER)}
          {!isAlone && side('patched', GUTTER + half + GAP)}
        </svg>
      )}
    </div>
  );
}

export function Lens({
  place,
  labels,
  layer,
  item,
}: {
  place: Place;
  labels: string[];
  layer: number;
  item?: BankItem;
}) {
  const ramp = rampOf(
    'behindText',
    useApp((state) => state.dark),
  );
  const heading = (
    <>
      <RampLegend ramp={ramp} low="0%" high="100%" />
      {item ? (
        <ItemLegend />
      ) : (
        <small className="muted clipped">
          The likeliest next token after each layer. Outlined where the patch changes it.
        </small>
      )}
    </>
  );
  return (
    <Awaited
      query={useCall('lens', { ...place, item: item?.key }, { wait: 120 })}
      loading="Reading every layer as words"
    >
      {(lens, { patch }) => (
        <Chart
          title="Logit lens"
          className={item && 'item-lens'}
          patch={patch}
          source={item && `${item.key.family} ${item.key.id}`}
          heading={heading}
        >
          <Grid lens={lens} labels={labels} patch={patch} layer={layer} item={item} />
        </Chart>
      )}
    </Awaited>
  );
}
