// A trace's picture with what it means, beside its largest cells or the selected one.
import { MousePointerClick, Pause, Play } from 'lucide-react';
import { useMemo, useRef, useState } from 'react';
import { cautionOf, meaningOf, runNames, titleOf } from '../../main/analysis/trace/describe';
import { clip, plural, quote } from '../../main/common/text';
import { heatColour, heatScale } from '../../main/harness/report/heatmap';
import { Chart, RampLegend } from '../charts/Chart';
import { rampOf } from '../charts/colours';
import { shortName, useApp } from '../state/app';
import { isEmptyPatch } from '../state/evaluation';
import { useInspected } from '../state/inspected';
import type { Traced, Tracer, TraceRequest } from '../state/tracer';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { percent, showToken } from '../ui/format';
import { Empty, Failure, ProgressBar } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { useSize } from '../ui/use-size';
import { CellPane } from './CellPane';
import { briefName, effectAt, isExactAt, isSameSpot, largestCells, metricText, signedEffect, traceCsv } from './cells';
import { Grid, rowsOf } from './Grid';
import './trace.css';

/** The chat template's rows are folded away while all their effects are under this share of the largest. */
const NEGLIGIBLE = 0.05;
/** What the lines above and below the grid take. */
const AROUND_GRID = 128;

type Over = TraceRequest['over'];

const OVER_NAMES: Record<Over, string> = {
  residual: 'Residual',
  attention: 'Attention',
  mlp: 'MLP',
  heads: 'Heads',
  components: 'Heads and MLPs',
  neurons: 'Neurons',
};

export function OverChoice({
  method,
  value,
  onChange,
}: {
  method: TraceRequest['method'];
  value: Over;
  onChange(over: Over): void;
}) {
  const unused = method === 'patch' ? 'components' : 'residual';
  const options = (Object.entries(OVER_NAMES) as [Over, string][]).filter(
    ([over]) => over !== unused || over === value,
  );
  return <Choice label="Part traced" value={value} options={options} onChange={onChange} />;
}

function Metrics({ trace }: { trace: Traced }) {
  const { metric, answer, versus, pairs, clean, corrupt } = trace;
  const value = (name: string, of: number) => (
    <span className="figure">
      <span className="muted">{name}</span> <strong>{metricText(of)}</strong>
      {metric === 'log-probability' && pairs.length === 1 && <span className="muted"> ({percent(Math.exp(of))})</span>}
    </span>
  );
  const token = (text: string) => <code>{clip(showToken(text), 30)}</code>;
  return (
    <p className="trace-metrics" role="group" aria-label="Metric">
      <span>
        {pairs.length > 1 ? (
          `Mean ${metric} of ${plural(pairs.length, 'pair')}`
        ) : (
          <>
            {metric[0]!.toUpperCase() + metric.slice(1)} of {token(answer)}
            {versus && <> over {token(versus)}</>}
          </>
        )}
      </span>
      {value(corrupt === null ? 'as it is' : runNames(trace)[0], clean)}
      {corrupt !== null && value(runNames(trace)[1], corrupt)}
    </p>
  );
}

function Ranking({ tracer, trace, count }: { tracer: Tracer; trace: Traced; count: number }) {
  const dark = useApp((state) => state.dark);
  const selected = tracer.use((state) => state.selected);
  const cells = useMemo(() => largestCells(trace, count), [trace, count]);
  const reach = cells[0] ? Math.abs(effectAt(trace, cells[0])) : 1;
  return (
    <div className="trace-ranking" role="group" aria-label="Largest effects">
      {cells.map((spot) => {
        const effect = effectAt(trace, spot);
        return (
          <button
            type="button"
            key={`${spot.layer} ${spot.column}`}
            className="list-row"
            aria-current={isSameSpot(spot, selected)}
            onClick={() => tracer.select(spot)}
          >
            <span className="grow clipped">{briefName(trace, spot)}</span>
            <i
              style={{ width: (56 * Math.abs(effect)) / reach, background: heatColour(Math.sign(effect), 1.6, dark) }}
            />
            <span className="figure" title={isExactAt(trace, spot) ? 'Measured' : 'Estimated'}>
              {!isExactAt(trace, spot) && '≈ '}
              {signedEffect(effect)}
            </span>
          </button>
        );
      })}
      {cells.length === 0 && <p className="muted padded">Every effect is 0. {trace.notes.at(-1)}</p>}
    </div>
  );
}

function Picture({ tracer, trace, request }: { tracer: Tracer; trace: Traced; request: TraceRequest }) {
  const pane = useRef<HTMLDivElement>(null);
  const { height } = useSize(pane);
  const [dark, model] = [useApp((state) => state.dark), useApp((state) => state.status?.model)];
  const selected = tracer.use((state) => state.selected);
  const [unfolds, setUnfolds] = useState<boolean>();
  const { reach } = useMemo(() => heatScale(trace.effects), [trace]);
  const template = trace.axis === 'position' ? trace.own : 0;
  const isUnfolded =
    unfolds ??
    trace.effects.some((row) => row.slice(0, template).some((effect) => Math.abs(effect) > NEGLIGIBLE * reach));
  const rows = useMemo(() => rowsOf(trace, isUnfolded ? 0 : template), [trace, isUnfolded, template]);
  const hasEstimates = rows.some(({ spots }) => spots.some((spot) => !isExactAt(trace, spot)));
  const patch = request.patch === null || isEmptyPatch(request.patch) ? undefined : request.patch;
  const [title, caution] = [titleOf(trace), cautionOf(trace)];
  const source = [
    trace.between ? 'patched against base' : !patch && 'base',
    request.pairs.length > 1
      ? plural(request.pairs.length, 'pair')
      : `${quote(request.pairs[0]!.clean)} → ${[trace.answer, trace.versus ?? []]
          .flat()
          .map((text) => quote(text, 30))
          .join(' over ')}`,
    `${trace.metric}: ${[trace.clean, trace.corrupt].flatMap((value, i) => (value === null ? [] : `${runNames(trace)[i]} ${metricText(value)}`)).join(', ')}`,
    trace.window! > 1 && `${trace.window} layers at a time`,
    hasEstimates && 'a dot marks an estimate',
  ];
  const heading = (
    <>
      <h3 className="figure">{title}</h3>
      {patch && <PatchTag hash={patch} />}
      {trace.between && <small className="muted">against</small>}
      {(trace.between || !patch) && <BaseTag />}
      <small className="muted clipped trace-model">{model && shortName(model.model_id, model.folder)}</small>
    </>
  );
  return (
    <div ref={pane} className="scroll trace-picture">
      <Chart
        title={title}
        patch={patch}
        source={source.filter(Boolean).join(' · ')}
        heading={heading}
        csv={() => traceCsv(trace)}
      >
        <Metrics trace={trace} />
        {caution && (
          <p className="caution" role="alert">
            {caution}
          </p>
        )}
        <Grid
          trace={trace}
          rows={rows}
          reach={reach}
          room={height - AROUND_GRID}
          selected={selected}
          onSelect={tracer.select}
        />
        <div className="row wrap trace-legend">
          <RampLegend ramp={rampOf('diverging', dark)} low={signedEffect(-reach)} high={signedEffect(reach)} />
          {hasEstimates && <small>• A dot marks an estimate</small>}
          {rows.some(({ isMarked }) => isMarked) && <small>* Corrupted</small>}
          {template > 0 && (
            <label className="row">
              <input type="checkbox" checked={isUnfolded} onChange={(event) => setUnfolds(event.target.checked)} />
              <small>Show the template</small>
            </label>
          )}
        </div>
      </Chart>
      <small className="muted words">{[meaningOf(trace), ...trace.notes].join(' ')}</small>
      {trace.axis === 'neuron' && <Ranking tracer={tracer} trace={trace} count={64} />}
    </div>
  );
}

/** Shown until every cell that will be measured has been. */
function Status({ tracer }: { tracer: Tracer }) {
  const { request, progress, error } = tracer.use();
  return (
    <div className="row trace-status">
      <div className="grow">
        {progress ? (
          <ProgressBar progress={progress} />
        ) : error ? (
          <small className="bad words" role="alert">
            {error}
          </small>
        ) : (
          <small className="muted">Stopped. The cells with a dot are still estimates.</small>
        )}
      </div>
      {progress ? (
        <Button icon={Pause} onClick={tracer.stop}>
          Stop
        </Button>
      ) : (
        <Button icon={Play} onClick={() => tracer.run(request!)}>
          Measure the rest
        </Button>
      )}
    </div>
  );
}

export function Result({ tracer, retry }: { tracer: Tracer; retry(): unknown }) {
  const { request, trace, progress, error, isDone, selected } = tracer.use();
  const { isEditable } = useInspected();
  if (!trace || !request) {
    if (error) return <Failure title="This can't be traced" message={error} retry={retry} />;
    if (!progress)
      return (
        <Empty icon={Pause} title="Stopped before the estimate" actions={<Button onClick={retry}>Go on</Button>} />
      );
    return (
      <div className="state">
        <ProgressBar progress={progress} />
        <Button onClick={tracer.stop}>Stop</Button>
      </div>
    );
  }
  return (
    <div className="trace-result">
      <div className="column">
        <Picture tracer={tracer} trace={trace} request={request} />
        {!isDone && <Status tracer={tracer} />}
      </div>
      <aside className="column" aria-label="Cell">
        {selected ? (
          <CellPane trace={trace} request={request} spot={selected} onClose={() => tracer.select(undefined)} />
        ) : trace.axis === 'neuron' ? (
          <Empty icon={MousePointerClick} title="Select a neuron">
            You see where it is most active, and the words that it promotes.
          </Empty>
        ) : (
          <div className="scroll">
            <div className="padded">
              <h3>Largest effects</h3>
              <small className="muted">Select a cell to see what it does{isEditable && ', and to edit it'}.</small>
            </div>
            <Ranking tracer={tracer} trace={trace} count={12} />
          </div>
        )}
      </aside>
    </div>
  );
}
