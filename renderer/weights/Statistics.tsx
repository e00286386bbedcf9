import * as Plot from '@observablehq/plot';
import { useMemo } from 'react';
import { formatCount } from '../../main/common/text';
import type { Side } from '../../main/tensor/comparison';
import { Chart, Swatches } from '../charts/Chart';
import { PlotArea } from '../charts/PlotArea';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { figure } from '../ui/format';
import { Awaited } from '../ui/states';
import { PatchTag } from '../ui/tags';
import { SETTLE_MS } from './Readouts';
import { type Slice, useInspector } from './store';

type Profile = Result<'profile'>;

const SIDES: Side[] = ['base', 'patched', 'difference'];
const MEASURES = { mean: 'Mean', std: 'Std', min: 'Min', max: 'Max', l2: 'Norm' } as const;
const NOT_FINITE = { nan: 'NaN', positive: '+Infinity', negative: '−Infinity' } as const;
const FRAME = { height: 96, marginTop: 8, marginBottom: 20, marginLeft: 38, marginRight: 12 };

const colourOf = (side: Side): string => `var(--${side === 'base' ? 'base' : 'patched'}-mark)`;

function histogram(profile: Profile, sides: Side[]) {
  const marks = sides.map((side, i) => {
    const { low, high, counts } = profile[side].histogram;
    const step = (high - low || 1) / counts.length;
    const bins = counts.map((count, bin) => ({ from: low + bin * step, to: low + (bin + 1) * step, count }));
    if (i === 0) return Plot.rectY(bins, { x1: 'from', x2: 'to', y: 'count', fill: colourOf(side), fillOpacity: 0.6 });
    return Plot.line(bins, {
      x: ({ from, to }) => (from + to) / 2,
      y: 'count',
      stroke: colourOf(side),
      curve: 'step',
      strokeWidth: 1.2,
    });
  });
  // The tails are what an edit changes, and a linear scale would hide them.
  const most = Math.max(...profile[sides[0]!].histogram.counts);
  const ticks = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8]
    .filter((tick) => tick <= most)
    .filter((_, i, all) => all.length <= 4 || i % 2 === 0);
  return {
    ...FRAME,
    x: { label: null, ticks: 4 },
    y: {
      type: 'symlog' as const,
      label: null,
      ticks,
      tickFormat: (tick: number) => tick.toLocaleString('en-US', { notation: 'compact' }),
      grid: true,
    },
    marks,
  };
}

/** The patched line goes underneath, so that it shows only where it differs. */
function norms(profile: Profile, sides: Side[], axis: 'rowNorms' | 'columnNorms') {
  const marks = sides
    .toReversed()
    .map((side) =>
      Plot.line(profile[side][axis], { x: 'index', y: 'value', stroke: colourOf(side), strokeWidth: 1.2 }),
    );
  return {
    ...FRAME,
    x: { label: null, ticks: 4, tickFormat: 'd' },
    y: { label: null, ticks: 3, zero: true, grid: true },
    marks,
  };
}

function Figures({ profile, slice }: { profile: Profile; slice: Slice }) {
  const shown = useInspector((state) => state.sides);
  const charts = useMemo(() => {
    const sides: Side[] = shown !== 'both' ? [shown] : profile.isEdited ? ['base', 'patched'] : ['base'];
    const { rowNorms, columnNorms } = profile.base;
    const isMatrix = rowNorms.length > 1 && columnNorms.length > 1;
    const all = [
      profile.size > 1 && { title: 'Histogram', options: histogram(profile, sides) },
      isMatrix && { title: 'Row norms', options: norms(profile, sides, 'rowNorms') },
      isMatrix && { title: 'Column norms', options: norms(profile, sides, 'columnNorms') },
    ];
    return all.flatMap((chart) => (chart ? [{ ...chart, sides }] : []));
  }, [profile, shown]);
  const odd = (Object.keys(NOT_FINITE) as (keyof typeof NOT_FINITE)[]).filter((kind) =>
    SIDES.some((side) => profile[side].notFinite[kind] > 0),
  );
  return (
    <>
      <section aria-label="Statistics">
        <div className="row spread">
          <h3>
            Statistics <span className="muted">of {formatCount(profile.size)}</span>
          </h3>
          <PatchTag hash={slice.patch ?? undefined} label="Patch" />
        </div>
        <table className="data compact">
          <thead>
            <tr>
              <td />
              {['Base', 'Patched', 'Difference'].map((head) => (
                <th key={head} className="figure">
                  {head}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {(Object.keys(MEASURES) as (keyof typeof MEASURES)[]).map((measure) => (
              <tr key={measure}>
                <th scope="row">{MEASURES[measure]}</th>
                {SIDES.map((side) => (
                  <td key={side} className="figure">
                    {profile[side].count > 0 ? figure(profile[side][measure]) : '–'}
                  </td>
                ))}
              </tr>
            ))}
            {odd.map((kind) => (
              <tr key={kind} className="bad">
                <th scope="row">{NOT_FINITE[kind]}</th>
                {SIDES.map((side) => (
                  <td key={side} className="figure">
                    {formatCount(profile[side].notFinite[kind])}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        {odd.length > 0 && <small className="muted">The other figures and the plots are of the finite values.</small>}
      </section>
      {charts.map(({ title, options, sides }) => (
        <Chart
          key={title}
          title={title}
          patch={shown === 'base' ? undefined : slice.patch}
          source={`${slice.tensor}${slice.selection ? JSON.stringify(slice.selection) : ''}${odd.length > 0 ? ' · finite values only' : ''}`}
        >
          <PlotArea label={`${title}: ${sides.join(' and ')}`} options={options} />
          <Swatches entries={sides.map((side) => [side, colourOf(side)])} />
        </Chart>
      ))}
    </>
  );
}

export const Statistics = ({ slice }: { slice: Slice }) => (
  <Awaited query={useCall('profile', slice, { wait: SETTLE_MS })} loading="Reading every value">
    {(profile, input) => <Figures profile={profile} slice={input} />}
  </Awaited>
);
