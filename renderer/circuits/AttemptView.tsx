// An attempt under an access condition: the same tools and meters as a model gets, and nothing live.
import { Lock } from 'lucide-react';
import { useState } from 'react';
import { tryJson } from '../../main/common/parse';
import { clip, formatCount, formatNumber } from '../../main/common/text';
import type { Grid } from '../../main/benches/wspbench/live';
import { CommandButton } from '../commands/CommandButton';
import { type Circuit, useCircuit } from '../state/circuit';
import { currentAnswer, leaveAttempt, refreshCircuitScore, takeTurn, useCircuitScore } from '../state/circuit-score';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { Split } from '../ui/Split';
import { Empty, Failure, Loading } from '../ui/states';
import { Analysis, type AttemptProps, Practice } from './AttemptForms';
import { Givens } from './Question';
import { TruthGrid } from './TruthGrid';

/** A call's operation and arguments, without its JSON. */
function requestText(json: string): string {
  const request = (tryJson(json) ?? {}) as Record<string, unknown>;
  const { operation, operands, parameters_json: parameters, indices, observation } = request;
  if (Array.isArray(indices))
    return `on inputs ${indices.join(', ')}${observation === 'activations' ? ', with activations' : ''}`;
  if (!Array.isArray(operands)) return '';
  const given = Object.entries((tryJson(String(parameters)) ?? {}) as object).filter(([, value]) => value !== false);
  return `${String(operation)}(${[...operands, ...given.map(([name, value]) => `${name}=${JSON.stringify(value)}`)].join(', ')})`;
}

function resultText(value: unknown, indent = ''): string {
  if (typeof value === 'number') return formatNumber(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (!Array.isArray(value))
    return Object.entries(value)
      .map(([key, item]) => `${indent && `\n${indent}`}${key.replaceAll('_', ' ')}: ${resultText(item, `${indent}  `)}`)
      .join(indent ? '' : '\n');
  return Array.isArray(value[0])
    ? value.map((row) => `\n${indent}${resultText(row)}`).join('')
    : value.map((item) => resultText(item)).join(' ');
}

function Tools(props: AttemptProps) {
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
            Each call takes a turn, and so does Submit. A call with a mistake in it is not made, and costs nothing.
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
                      {clip(requestText(call.arguments), 300)}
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
