// The selected cell: its effect, the ways to edit it, and what it does on one of the prompts.
import { X } from 'lucide-react';
import { useState } from 'react';
import { clip } from '../../main/common/text';
import { heatmapCsv } from '../../main/harness/report/heatmap';
import { Chart } from '../charts/Chart';
import { rampOf } from '../charts/colours';
import type { Input, Result } from '../host/client';
import { useCall } from '../host/use-call';
import { Matrix } from '../probe/Attention';
import { useApp } from '../state/app';
import { isEmptyPatch } from '../state/evaluation';
import type { Spot, Traced, TraceRequest } from '../state/tracer';
import { Button } from '../ui/Button';
import { numbered, Select } from '../ui/Choice';
import { percent, showToken } from '../ui/format';
import { Awaited } from '../ui/states';
import { briefName, effectAt, isExactAt, metricText, partAt, signedEffect } from './cells';
import { Edits } from './Edits';

const LISTED_PAIRS = 200;

interface ReadingProps {
  reading: Result<'traceCell'>;
  input: Input<'traceCell'>;
}

function Chips({ label, tokens }: { label: string; tokens: { piece: string; note?: string; title?: string }[] }) {
  return (
    <p className="trace-chips" role="group" aria-label={label}>
      <small className="muted">{label}</small>
      {tokens.map(({ piece, note, title }, i) => (
        <span key={i} title={title}>
          <code>{clip(showToken(piece), 20)}</code> {note && <span className="muted">{note}</span>}
        </span>
      ))}
    </p>
  );
}

function Words({ reading: { promoted, suppressed, pieces, position, activation, attention }, input }: ReadingProps) {
  const isEarly = useApp(({ model }) => input.layer < model!.layers / 2);
  const byLogit = (tokens: typeof promoted) =>
    tokens.map(({ piece, value }) => ({ piece, title: signedEffect(value) }));
  const looks = (input.kind === 'head' && attention ? pieces : [])
    .map((piece, at) => ({ piece, weight: attention![position * pieces.length + at]! / 1000 }))
    .filter(({ weight }) => weight >= 0.05)
    .toSorted((a, b) => b.weight - a.weight)
    .slice(0, 3);
  return (
    <section className="trace-words" aria-label="As words">
      <h3 className="words">
        {input.between ? 'What the patch adds' : input.kind === 'residual' ? 'What it holds' : 'What it does'} at{' '}
        <code>{showToken(pieces[position]!)}</code>
      </h3>
      {activation !== undefined && (
        <small className="muted">It is most active there, at {metricText(activation)}.</small>
      )}
      {looks.length > 0 && (
        <Chips label="Attends to" tokens={looks.map(({ piece, weight }) => ({ piece, note: percent(weight) }))} />
      )}
      {promoted.length === 0 ? (
        <p className="muted">{input.between ? 'It adds nothing there.' : 'It writes nothing there.'}</p>
      ) : (
        <>
          <Chips label="Promotes" tokens={byLogit(promoted)} />
          <Chips label="Suppresses" tokens={byLogit(suppressed)} />
          {isEarly && (
            <small className="muted">These words are by the direct path, which says little this early.</small>
          )}
        </>
      )}
    </section>
  );
}

function Pattern({ reading: { attention, pieces, position }, input }: ReadingProps) {
  const { kind, layer, index, own, patch } = input;
  const dark = useApp((state) => state.dark);
  const [pointed, setPointed] = useState('');
  const { length } = pieces;
  const from = position < own ? 0 : own;
  const labels = pieces.slice(from).map(showToken);
  const isHead = kind === 'head';
  const side = patch === null || isEmptyPatch(patch) ? 'base' : 'patched';
  const weights = attention!.filter((_, i) => i % length >= from && (!isHead || i >= from * length));
  const rows = isHead ? labels : numbered(attention!.length / length, 'head').map(([, name]) => name);
  const csv = (): string =>
    heatmapCsv({
      title: 'Attention',
      rows: { name: 'from', labels: rows },
      columns: { name: 'to', labels },
      values: rows.map((_, row) => labels.map((__, column) => weights[row * labels.length + column]! / 1000)),
    });
  return (
    <Chart
      csv={csv}
      heading={<h3 className="clipped">Attention</h3>}
      title={`Attention of ${isHead ? `head ${layer}.${index}` : `layer ${layer}`}`}
      patch={patch}
      source={isHead ? undefined : `from position ${position}`}
    >
      <Matrix
        side={side}
        title={side === 'base' ? 'Base' : 'Patched'}
        weights={weights}
        rows={rows}
        columns={labels}
        ramp={rampOf('sequential', dark)}
        onPoint={setPointed}
      />
      <small className="muted clipped">{pointed || 'Point at a cell to read it.'}</small>
    </Chart>
  );
}

export function CellPane({
  trace,
  request,
  spot,
  onClose,
}: {
  trace: Traced;
  request: TraceRequest;
  spot: Spot;
  onClose(): void;
}) {
  const [chosen, setChosen] = useState(0);
  const { pairs, metric, own, clean, corrupt, between = false } = trace;
  const [part, effect] = [partAt(trace, spot), effectAt(trace, spot)];
  const { place: _, ...pair } = pairs[chosen]!;
  const query = useCall('traceCell', { ...part, pair, metric, own, between, patch: request.patch }, { wait: 120 });
  const share = corrupt === null || clean === corrupt ? undefined : Math.round((100 * effect) / (clean - corrupt));
  const name = briefName(trace, spot);
  return (
    <div className="scroll trace-cell">
      <div>
        <div className="row tight">
          <h2 className="grow words">{name[0]!.toUpperCase() + name.slice(1)}</h2>
          <Button icon={X} label="Back to the largest effects" onClick={onClose} />
        </div>
        <p role="status" aria-label="Effect">
          <strong>{signedEffect(effect)}</strong>{' '}
          <span className={`badge ${isExactAt(trace, spot) ? '' : 'caution'}`}>
            {isExactAt(trace, spot) ? 'measured' : 'estimate'}
          </span>{' '}
          {share !== undefined && <span className="muted">{String(share).replace('-', '−')}% of the gap</span>}
        </p>
      </div>
      <Edits part={part} fact={{ pair, metric, written: request.pairs[chosen]!, raw: request.raw }} />
      {pairs.length > 1 && (
        <Select
          label="Pair shown"
          value={chosen}
          options={request.pairs
            .slice(0, LISTED_PAIRS)
            .map((one, i) => [i, `${i + 1}. ${clip(one.clean, 60)}`] as const)}
          onChange={setChosen}
        />
      )}
      <Awaited query={query} loading="Running the model">
        {(reading, input) => (
          <>
            <Words reading={reading} input={input} />
            {reading.attention && <Pattern reading={reading} input={input} />}
          </>
        )}
      </Awaited>
    </div>
  );
}
