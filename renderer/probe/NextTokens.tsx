import * as Plot from '@observablehq/plot';
import { useMemo } from 'react';
import { clip } from '../../main/common/text';
import { Chart, SideSwatches } from '../charts/Chart';
import { PlotArea } from '../charts/PlotArea';
import type { Input, Result } from '../host/client';
import { useCall } from '../host/use-call';
import { percent, showToken } from '../ui/format';
import { Awaited } from '../ui/states';

export type Place = Input<'nextTokens'>;

function Bars({ tokens }: { tokens: Result<'nextTokens'> }) {
  const options = useMemo(() => {
    const bars = (side: 'base' | 'patched', dy: number) => [
      Plot.ruleY(tokens, {
        y: 'id',
        x: side,
        dy,
        stroke: `var(--${side}-mark)`,
        strokeWidth: 9,
        strokeLinecap: 'butt',
      }),
      Plot.text(tokens, {
        y: 'id',
        x: side,
        dy,
        dx: 5,
        text: (token) => percent(token[side]),
        textAnchor: 'start',
        fill: `var(--${side})`,
      }),
    ];
    const names = new Map(tokens.map(({ id, piece }) => [id, clip(showToken(piece), 16)]));
    return {
      height: 28 * tokens.length + 24,
      marginLeft: 112,
      marginRight: 48,
      marginTop: 0,
      marginBottom: 24,
      x: { domain: [0, 1], tickFormat: '.0%', ticks: 5, grid: true, label: null },
      y: { type: 'point' as const, domain: [...names.keys()], label: null },
      marks: [
        Plot.axisY({ tickFormat: (id: number) => names.get(id), tickSize: 0, fontSize: 12, fill: 'var(--text)' }),
        ...bars('base', -5.5),
        ...bars('patched', 5.5),
      ],
    };
  }, [tokens]);
  const summary = tokens.map(
    ({ piece, base, patched }) => `${showToken(piece)}: base ${percent(base)}, patched ${percent(patched)}`,
  );
  return <PlotArea label={summary.join('; ')} options={options} />;
}

export function NextTokens({ place, labels }: { place: Place; labels: string[] }) {
  return (
    <Awaited query={useCall('nextTokens', place, { wait: 60 })} loading="Running the model">
      {(tokens, { patch, position }) => (
        <Chart
          title="Next-token probabilities"
          className="narrow"
          patch={patch}
          source={`after position ${position}`}
          heading={
            <>
              <h3>
                After <code>{labels[position]}</code>
              </h3>
              <SideSwatches patch={patch} />
            </>
          }
        >
          <Bars tokens={tokens} />
        </Chart>
      )}
    </Awaited>
  );
}
