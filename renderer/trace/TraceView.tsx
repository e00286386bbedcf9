import { Route } from 'lucide-react';
import { useCall } from '../host/use-call';
import type { ModelInfo } from '../state/app';
import { hasMistake, isEmptyPatch, isWaiting, useEvaluation } from '../state/evaluation';
import {
  changeSettings,
  hasWindow,
  missingIn,
  openTrace,
  requestOf,
  runTrace,
  tracer,
  useTraceInputs,
} from '../state/trace';
import type { Traced, TraceRequest } from '../state/tracer';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { NumberField } from '../ui/NumberField';
import { Split } from '../ui/Split';
import { Spinner } from '../ui/states';
import { metricText } from './cells';
import { examplesFor } from './examples';
import { Form } from './Form';
import { OverChoice, Result } from './Result';

const METHODS = [
  ['patch', 'Patch'],
  ['zero', 'Knock out by zero'],
  ['mean', 'Knock out by mean'],
  ['direct', 'Direct contribution'],
] as const;

function Settings({ layers }: { layers: number }) {
  const inputs = useTraceInputs();
  const { method, over, on, window } = inputs;
  return (
    <div className="bar wrap trace-settings">
      <Select
        label="Method"
        value={method}
        options={METHODS}
        disabled={on === 'between'}
        onChange={(value) => changeSettings({ method: value })}
      />
      <OverChoice method={method} value={over} onChange={(value) => changeSettings({ over: value })} />
      {hasWindow(inputs) && (
        <span className="row muted">
          <NumberField
            label="Layers restored together"
            whole
            min={1}
            max={layers}
            value={window}
            onChange={(value) => changeSettings({ window: value })}
          />
          {window === 1 ? 'layer' : 'layers'} at a time
        </span>
      )}
    </div>
  );
}

function Examples({ model }: { model: ModelInfo }) {
  return (
    <div className="scroll trace-examples">
      <div className="row">
        <Route size={18} className="muted" aria-hidden />
        <h2>Find where a behaviour lives</h2>
      </div>
      <p className="muted">
        A trace shows which layers, heads and neurons carry an answer. Select one to see what it does, and to edit it.
        Type a prompt, or start from an example.
      </p>
      <div className="cards">
        {examplesFor(model).map(({ summary, ...example }) => (
          <Button key={example.name} className="card" onClick={() => openTrace(example)}>
            <strong>{example.name}</strong>
            <span className="muted">{summary}</span>
          </Button>
        ))}
      </div>
    </div>
  );
}

/** What the script, as it now stands, does to the answer that was traced. */
function Outcome({ trace: { pairs, metric, clean }, patch }: { trace: Traced; patch: string }) {
  const { data, error, loading } = useCall('traceOutcome', { patch, pairs, metric }, { wait: 100 });
  if (error) return <span className="bad">{error}</span>;
  if (!data || loading) return <Spinner />;
  return (
    <>
      With it, the {metric} is{' '}
      <strong>{Number.isFinite(data.metric) ? metricText(data.metric) : 'not a number'}</strong>, from{' '}
      {metricText(clean)}, and the model goes on <q>{data.text.trim()}</q>
    </>
  );
}

/** Says so when the picture is no longer of what is on screen. */
function Changes({ request }: { request: TraceRequest }) {
  const inputs = useTraceInputs();
  const patch = useEvaluation((state) => state.patch?.sha256);
  const trace = tracer.use((state) => state.trace);
  const isPending = useEvaluation((state) => state.progress !== undefined || isWaiting(state) || hasMistake(state));
  const isEdited = request.patch !== null && patch !== undefined && patch !== request.patch;
  const isRetyped =
    JSON.stringify({ ...requestOf(inputs, patch), patch: inputs.on === 'base' }) !==
    JSON.stringify({ ...request, patch: request.patch === null });
  const isBesideEdit = request.patch === null && patch !== undefined && !isEmptyPatch(patch);
  if (trace && isPending && request.patch !== null)
    return (
      <p className="banner trace-changes" role="status">
        The script on screen has not run to its end, so this trace may not be of its weights.
      </p>
    );
  if (!trace || !(isEdited || isRetyped || isBesideEdit)) return null;
  return (
    <div className="banner trace-changes" role="status" aria-label="Changes since the trace">
      <p className="grow">
        {isEdited
          ? 'The script has changed since this trace.'
          : isRetyped
            ? 'The inputs have changed since this trace.'
            : 'This trace leaves the script out.'}{' '}
        {(isEdited || (isBesideEdit && !isRetyped)) && <Outcome trace={trace} patch={patch!} />}
      </p>
      {(isEdited || isRetyped) && (
        <Button disabled={missingIn(inputs) !== undefined} onClick={runTrace}>
          Trace again
        </Button>
      )}
    </div>
  );
}

export function TraceView({ model }: { model: ModelInfo }) {
  const request = tracer.use((state) => state.request);
  const result = (
    <>
      <Settings layers={model.layers} />
      {request ? <Result tracer={tracer} retry={runTrace} /> : <Examples model={model} />}
      {request && <Changes request={request} />}
    </>
  );
  return (
    <section className="column" aria-label="Trace">
      <Split
        id="trace"
        panes={[
          { name: 'the prompts', size: 280, min: 260, content: <Form model={model} /> },
          { name: 'the trace', min: 480, content: result },
        ]}
      />
    </section>
  );
}
