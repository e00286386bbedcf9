import { useState } from 'react';
import { clip } from '../../main/common/text';
import { useCall } from '../host/use-call';
import { show } from '../state/app';
import { chooseRow, type Circuit, type CircuitKey, loadCircuit, startCircuit, useCircuit } from '../state/circuit';
import { refreshCircuitScore, useCircuitScore } from '../state/circuit-score';
import { useDraft } from '../state/draft';
import { useEvaluation } from '../state/evaluation';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { fileName } from '../ui/format';
import { Split } from '../ui/Split';
import { Failure, Loading } from '../ui/states';
import { AttemptView } from './AttemptView';
import './circuits.css';
import { FAMILIES } from './families';
import { NetworkDrawing } from './NetworkDrawing';
import { Givens, hasGivens, ProgramFields } from './Question';
import { TruthGrid } from './TruthGrid';

const PAD = 3;

/** A click flips a bit, or goes to the next token. Padding fills a string to its end. */
function Input({ circuit: { inputs, kind } }: { circuit: Circuit }) {
  const input = inputs[useCircuit((state) => state.row)]!;
  const change = (at: number): void => {
    const symbols = kind === 'boolean_relu' ? 2 : at === 0 ? PAD : PAD + 1;
    const value = (input[at]! + 1) % symbols;
    const next = input.map((old, i) =>
      i === at || (i > at && value === PAD) ? value : i < at && old === PAD ? 0 : old,
    );
    chooseRow(inputs.findIndex((one) => one.join() === next.join()));
  };
  return (
    <span className="row tight bits" role="group" aria-label="Input">
      {input.map((value, i) => (
        <Button
          key={i}
          className="mono"
          aria-label={`x${i} is ${value}`}
          title={`x${i}`}
          aria-pressed={kind === 'boolean_relu' ? value === 1 : undefined}
          onClick={() => change(i)}
        >
          {String(value)}
        </Button>
      ))}
    </span>
  );
}

function Network({ circuit, task }: { circuit: Circuit; task: CircuitKey }) {
  const { row, step } = useCircuit();
  const patch = useEvaluation((state) => state.patch?.sha256);
  const grid = useCircuitScore(({ score }) => score?.grids[0]);
  const { data, error, retry, loading } = useCall(
    'circuitDrawing',
    patch === undefined ? undefined : { task, patch, row, step },
  );
  const steps = circuit.kind === 'relu_recurrent' ? (data?.output.length ?? 1) : 0;
  return (
    <>
      <div className="bar wrap" aria-busy={loading}>
        <Input circuit={circuit} />
        <span className="grow clipped" role="status" aria-label="Output">
          <span className="muted">gives</span> <code>{data && clip(data.output.join(' '), 24)}</code>
          {grid && grid.given[row] !== grid.against[row] && (
            <span className={grid.states[row] === 'c' ? 'caution' : 'bad'}>
              {grid.title.startsWith('Your')
                ? `, and you say ${grid.given[row]}`
                : `, ${grid.againstName} ${grid.against[row]}`}
            </span>
          )}
        </span>
        {steps > 0 && (
          <label className="row figure">
            Step {Math.min(step, steps - 1)}
            <input
              type="range"
              min={0}
              max={steps - 1}
              value={step}
              onChange={({ target }) => useCircuit.setState({ step: target.valueAsNumber })}
            />
          </label>
        )}
      </div>
      {error ? <Failure message={error} retry={retry} /> : data && <NetworkDrawing drawing={data} />}
    </>
  );
}

function Tables({ circuit }: { circuit: Circuit }) {
  const { score, failure } = useCircuitScore();
  const [chosen, setChosen] = useState<string>();
  if (failure) return <Failure message={failure} retry={refreshCircuitScore} />;
  if (!score) return <Loading>Running the circuit</Loading>;
  const titles = [...score.grids.map(({ title }) => title), ...(hasGivens(circuit) ? [] : ['Notes'])];
  const title = titles.find((one) => one === chosen) ?? titles[0]!;
  const grid = score.grids.find((one) => one.title === title);
  return (
    <>
      <div className="bar">
        <Choice
          label="Table"
          look="tabs"
          value={title}
          options={titles.map((one) => [one, one])}
          onChange={setChosen}
        />
      </div>
      {grid ? <TruthGrid grid={grid} /> : <Givens circuit={circuit} />}
    </>
  );
}

export function CircuitView() {
  const { circuit, error } = useCircuit();
  const task = useDraft(({ draft }) => draft.circuit?.task);
  const inAttempt = useDraft(({ draft }) => draft.circuit?.attempt !== undefined);
  const change = (
    <Button look="quiet" onClick={() => show('circuits')}>
      Change task
    </Button>
  );
  if (error)
    return <Failure title="This circuit can't be opened" message={error} retry={loadCircuit} actions={change} />;
  if (!circuit || !task) return <Loading>Opening the circuit</Loading>;
  const givens = { name: 'what is given', size: 330, min: 240, content: <Givens circuit={circuit} /> };
  const panes = [
    ...(hasGivens(circuit) ? [givens] : []),
    { name: 'the network', min: 380, content: <Network circuit={circuit} task={task} /> },
    { name: 'the truth table', size: 380, min: 240, content: <Tables circuit={circuit} /> },
  ];
  return (
    <section className="column circuit" aria-label="Circuit">
      <div className="task-header">
        <div className="row">
          <h2 className="clipped">{circuit.title}</h2>
          <span className="muted clipped">{'seed' in task ? `Seed ${task.seed}` : fileName(task.folder)}</span>
          <span className="grow" />
          <Button
            look="quiet"
            title="Open this task in a new draft. This one stays under Start."
            onClick={() => startCircuit(task)}
          >
            Start over
          </Button>
          {change}
        </div>
        <p className="words">{FAMILIES[circuit.family].howTo}</p>
      </div>
      <ProgramFields circuit={circuit} />
      <div className="grow circuit-body">
        {inAttempt ? (
          <AttemptView circuit={circuit} />
        ) : (
          <Split key={panes.length} id={`circuit-${panes.length}`} panes={panes} />
        )}
      </div>
    </section>
  );
}
