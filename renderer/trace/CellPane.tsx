// The selected cell: its effect, the ways to edit it, and what it does on one of the prompts.
import { X } from 'lucide-react';
import { useState } from 'react';
import { cellName } from '../../main/analysis/trace/describe';
import { clip } from '../../main/common/text';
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
import { figure, percent, showToken } from '../ui/format';
import { Awaited } from '../ui/states';
import { effectAt, isExactAt, partAt, signedEffect } from './cells';
import { Edits } from './Edits';

const LISTED_PAIRS = 200;

interface ReadingProps {
  reading: Result<'traceCell'>;
  input: Input<'traceCell'>;
}

function Words({ reading: { promoted, suppressed, pieces, position, activation }, input }: ReadingProps) {
  const list = (label: string, tokens: typeof promoted) => (
    <div role="group" aria-label={label}>
      <small className="muted">{label}</small>
      {tokens.map(({ piece, value }, i) => (
        <div key={i} className="row">
          <code className="grow clipped">{showToken(piece)}</code>
          <small className="muted figure">{figure(value)}</small>
        </div>
      ))}
    </div>
  );
  return (
    <section aria-label="As words">
      <h3 className="words">
        {input.between ? 'What the patch adds' : input.kind === 'residual' ? 'What it holds' : 'What it writes'} at{' '}
        <code>{showToken(pieces[position]!)}</code>
      </h3>
      {activation !== undefined && <small className="muted">It is most active there, at {figure(activation)}.</small>}
      {promoted.length === 0 ? (
        <p className="muted">Nothing at all.</p>
      ) : (
        <div className="trace-words">
          {list('Promotes', promoted)}
          {list('Suppresses', suppressed)}
        </div>
      )}
    </section>
  );
}

function Pattern({ reading: { attention, pieces, position }, input }: ReadingProps) {
  const { kind, layer, index, own, patch } = input;
  const ramp = rampOf(
    'sequential',
    useApp((state) => state.dark),
  );
  const [pointed, setPointed] = useState('');
  const { length } = pieces;
  const from = position < own ? 0 : own;
  const labels = pieces.map(showToken);
  const isHead = kind === 'head';
  const heads = numbered(attention!.length / length, 'head').map(([, name]) => name);
  const looks = labels
    .map((label, at) => ({ label, weight: attention![position * length + at]! }))
    .toSorted((a, b) => b.weight - a.weight)
    .slice(0, 3)
    .filter(({ weight }) => weight >= 10);
  const side = patch === null || isEmptyPatch(patch) ? 'base' : 'patched';
  return (
    <Chart
      title={`Attention of ${isHead ? `head ${layer}.${index}` : `layer ${layer}`}`}
      patch={patch}
      heading={
        <h3 className="clipped">
          Attention from <code>{labels[position]}</code>
        </h3>
      }
    >
      {isHead && (
        <p className="trace-looks">
          {looks.map(({ label, weight }, i) => (
            <span key={i}>
              <code>{label}</code> <span className="muted">{percent(weight / 1000)}</span>
            </span>
          ))}
        </p>
      )}
      <Matrix
        side={side}
        title={side === 'base' ? 'Base' : 'Patched'}
        weights={attention!.filter((_, i) => i % length >= from && (!isHead || i >= from * length))}
        rows={isHead ? labels.slice(from) : heads}
        columns={labels.slice(from)}
        ramp={ramp}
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
  const name = cellName(trace, spot.layer, spot.column);
  return (
    <div className="scroll trace-cell">
      <div>
        <div className="row tight">
          <h2 className="grow words">{name[0]!.toUpperCase() + name.slice(1).replace(/ \(position \d+\)$/, '')}</h2>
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
            {reading.attention && <Pattern reading={reading} input={input} />}
            <Words reading={reading} input={input} />
          </>
        )}
      </Awaited>
    </div>
  );
}
