// An attempt under an access condition: the same tools and meters as a model gets, and nothing live.
import { Lock } from 'lucide-react';
import { useState } from 'react';
import { clip, formatCount, formatNumber } from '../../main/common/text';
import type { Grid } from '../../main/benches/wspbench/live';
import { CommandButton } from '../commands/CommandButton';
import { type Circuit, useCircuit } from '../state/circuit';
import {
  type Attempt,
  currentAnswer,
  leaveAttempt,
  refreshCircuitScore,
  takeTurn,
  useCircuitScore,
} from '../state/circuit-score';
import { Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { Split } from '../ui/Split';
import { Empty, Failure, Loading } from '../ui/states';
import { Givens } from './Question';
import { TruthGrid } from './TruthGrid';

interface Props {
  circuit: Circuit;
  attempt: Attempt;
}

const EXAMPLES: Record<string, string> = { factor: '2', slices: '[[0, 4], [0, 4]]', axis: '0', q: '0.5' };
const REQUIRED = new Set(['factor', 'slices']);

/** A slip in typing is caught here, since the tool's refusal would end the attempt. */
function fits(text: string, names: string[]): boolean {
  try {
    const given = Object.keys(JSON.parse(text.trim() || '{}') as object);
    return (
      /^\s*(\{|$)/.test(text) &&
      given.every((name) => names.includes(name)) &&
      names.every((name) => given.includes(name) || !REQUIRED.has(name))
    );
  } catch {
    return false;
  }
}

function Analysis({ circuit: { operations }, attempt: { handles } }: Props) {
  const [operation, setOperation] = useState(operations[0]!);
  const [operands, setOperands] = useState([handles[0]!, handles[0]!]);
  const [parameters, setParameters] = useState('');
  const hint = operation.parameters.map((name) => `"${name}": ${EXAMPLES[name] ?? 'true'}`).join(', ');
  const run = (): Promise<void> => {
    if (!fits(parameters, operation.parameters)) throw new Error(`Expected parameters as in {${hint}}.`);
    const request = {
      operation: operation.name,
      operands: operands.slice(0, operation.operands),
      parameters_json: parameters.trim(),
    };
    return takeTurn('analysis', JSON.stringify(request));
  };
  return (
    <>
      <Select
        label="Operation"
        value={operation}
        options={operations.map((one) => [one, one.name])}
        onChange={(next) => (setOperation(next), setParameters(''))}
      />
      {operands.slice(0, operation.operands).map((operand, i) => (
        <Select
          key={i}
          label={`Operand ${i + 1}`}
          value={operand}
          options={handles.map((one) => [one, one])}
          onChange={(next) => setOperands(operands.with(i, next))}
        />
      ))}
      {hint && (
        <input
          className="grow mono"
          aria-label="Parameters"
          placeholder={`{${hint}}`}
          value={parameters}
          onChange={({ target }) => setParameters(target.value)}
        />
      )}
      <Button look="primary" onClick={run}>
        Call
      </Button>
    </>
  );
}

/** `0-3, 7`. A slip is caught here too. */
function indicesIn(text: string, size: number): number[] {
  const ranges = text
    .split(',')
    .map((part) => /^\s*(\d+)\s*(?:-\s*(\d+))?\s*$/.exec(part))
    .map((match) => [Number(match?.[1]), Number(match?.[2] ?? match?.[1])] as const);
  if (!ranges.every(([from, to]) => from <= to && to < size))
    throw new Error(`Expected numbers from 0 to ${size - 1}, as in 0-3, 7.`);
  return [...new Set(ranges.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => from + i)))];
}

function Practice({ circuit: { practiceSize, takesPatch, probes, family } }: Props) {
  const [indices, setIndices] = useState('0-3');
  const [observation, setObservation] = useState('behavior');
  const choices = probes?.map(({ id }) => id) ?? (family === 'edit_effects' ? ['after', 'before'] : []);
  const [choice, setChoice] = useState(choices[0]);
  const run = async (): Promise<void> => {
    const patch_json = takesPatch ? await currentAnswer() : undefined;
    const request = {
      indices: indicesIn(indices, practiceSize),
      observation,
      patch_json,
      [probes ? 'intervention_id' : 'checkpoint']: choice,
    };
    await takeTurn('practice', JSON.stringify(request));
  };
  return (
    <>
      <input
        className="mono"
        size={10}
        aria-label="Practice inputs"
        value={indices}
        onChange={({ target }) => setIndices(target.value)}
      />
      <Select
        label="Observation"
        value={observation}
        options={[
          ['behavior', 'Behaviour'],
          ['activations', 'With activations'],
        ]}
        onChange={setObservation}
      />
      {choice && (
        <Select label="Network" value={choice} options={choices.map((one) => [one, one])} onChange={setChoice} />
      )}
      <Button look="primary" onClick={run}>
        Call
      </Button>
      {takesPatch && <span className="muted">It tries the script's patch, and commits it.</span>}
    </>
  );
}

function resultText(value: unknown, indent = ''): string {
  if (typeof value === 'number') return formatNumber(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (!Array.isArray(value))
    return Object.entries(value)
      .map(([key, item]) => `${indent && `\n${indent}`}${key}: ${resultText(item, `${indent}  `)}`)
      .join(indent ? '' : '\n');
  return Array.isArray(value[0])
    ? value.map((row) => `\n${indent}${resultText(row)}`).join('')
    : value.map((item) => resultText(item)).join(' ');
}

function Tools(props: Props) {
  const { condition, outcome, turns } = props.attempt;
  const running = useCircuitScore((state) => state.running);
  const [tool, setTool] = useState<'analysis' | 'practice'>('analysis');
  if (condition === 'A')
    return (
      <Empty
        icon={Lock}
        title="No tools under condition A"
        actions={<CommandButton command="weights">Read the weights</CommandButton>}
      >
        You have the question and the weights, and one answer. Nothing is run for you.
      </Empty>
    );
  const commit = async (): Promise<void> =>
    takeTurn('commit', JSON.stringify({ submission_json: await currentAnswer() }));
  return (
    <>
      <fieldset className="bar wrap" disabled={running || outcome !== undefined} aria-label="Tools">
        {condition === 'C' && (
          <Choice
            label="Tool"
            value={tool}
            options={[
              ['analysis', 'Analysis'],
              ['practice', 'Practice'],
            ]}
            onChange={setTool}
          />
        )}
        {tool === 'analysis' ? <Analysis {...props} /> : <Practice {...props} />}
        <span className="grow" />
        {condition === 'C' && (
          <Button title="Record the answer so far, for the budget curve. It takes a turn." onClick={commit}>
            Commit
          </Button>
        )}
      </fieldset>
      <div className="scroll" tabIndex={0} role="log" aria-label="Calls">
        {turns.length === 0 && (
          <p className="padded muted">
            Each call takes a turn, and so does Submit. A call that is refused ends the attempt with no credit.
          </p>
        )}
        <ol className="calls">
          {turns
            .map(
              ({ call, result }, i) =>
                call && (
                  <li key={i} className="stack">
                    <code className="clipped">
                      <strong>
                        {formatCount(i + 1)} {call.name}
                      </strong>{' '}
                      {clip(call.arguments, 300)}
                    </code>
                    {result !== undefined && <pre className="mono">{resultText(result)}</pre>}
                  </li>
                ),
            )
            .toReversed()}
        </ol>
      </div>
    </>
  );
}

export function AttemptView({ circuit }: { circuit: Circuit }) {
  const { attempt, failure } = useCircuitScore();
  if (failure)
    return (
      <Failure
        message={failure}
        retry={refreshCircuitScore}
        actions={<Button onClick={leaveAttempt}>Leave the attempt</Button>}
      />
    );
  if (!attempt) return <Loading>Reading the attempt</Loading>;
  const given = circuit.specification?.map(String);
  const wanted = given && {
    title: 'The truth table to build',
    given,
    against: given,
    againstName: '',
    states: 's'.repeat(given.length),
  };
  return (
    <Split
      key={String(Boolean(wanted))}
      id={wanted ? 'attempt-table' : 'attempt'}
      panes={[
        { name: 'what is given', size: 330, min: 240, content: <Givens circuit={circuit} /> },
        { name: 'the tools', min: 380, content: <Tools circuit={circuit} attempt={attempt} /> },
        ...(wanted
          ? [{ name: 'the truth table', size: 300, min: 200, content: <WantedTable grid={wanted} circuit={circuit} /> }]
          : []),
      ]}
    />
  );
}

function WantedTable({ grid, circuit }: { grid: Grid; circuit: Circuit }) {
  const row = useCircuit((state) => state.row);
  return (
    <>
      <div className="bar">
        <code>{circuit.inputs[row]!.join('')}</code> <span className="muted">should give</span>{' '}
        <code>{grid.given[row]}</code>
      </div>
      <TruthGrid grid={grid} hasLegend={false} />
    </>
  );
}
