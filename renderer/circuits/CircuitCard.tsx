// A circuit's score beside the script: live in the sandbox, and in an attempt its meters and then its grade.
import { FileDown } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { Grade, CircuitScore } from '../../main/benches/wspbench/grade';
import { formatDuration } from '../../main/common/text';
import { CommandButton } from '../commands/CommandButton';
import { useCircuit } from '../state/circuit';
import { type Attempt, leaveAttempt, saveAnswer, useCircuitScore } from '../state/circuit-score';
import { useDraft } from '../state/draft';
import { Button } from '../ui/Button';
import { compact, score as rounded } from '../ui/format';
import { Meanings } from '../ui/Meanings';
import './circuits.css';
import { Conditions } from './Conditions';

const HEADLINES: Record<string, [name: string, meaning: string]> = {
  functional_agreement: ['Agreement', 'The share of inputs on which your function gives what the network gives.'],
  before_agreement: ['Before', 'The share of inputs on which you are right about the network before the edit.'],
  after_agreement: ['After', 'The share of inputs on which you are right about the network after the edit.'],
  target_accuracy: ['Accuracy', 'The share of answers that the edited network gets right.'],
  affected_accuracy: ['Affected', 'The same share, on the inputs that were wrong before your edit.'],
  correct_completion: ['Copied', 'The share of inputs that it copies exactly before it stops.'],
  completion_rate: ['Stopped', 'The share of inputs on which it stops at all.'],
  retention_accuracy: ['Retained', 'Of what was right before your edit, the share that still is.'],
  effect_accuracy: ['Within 0.01', 'The share of your forecasts that are that close to the truth.'],
  effect_mae: ['Mean error', 'How far your forecasts are from the truth, on average.'],
};

function Verdicts({ grade }: { grade: Grade }) {
  const { family, provenance } = useCircuit((state) => state.circuit!);
  const isWhole = family === 'causal_forecast' || !provenance.final_rows;
  const columns = Object.entries({
    Final: isWhole ? undefined : grade,
    All: grade.all_inputs,
    'No edit': grade.no_edit,
  }).filter((entry): entry is [string, CircuitScore] => entry[1] !== undefined);
  const titles: Record<string, string> = {
    Final: `The ${provenance.final_rows?.count} inputs that WSPBench grades. The others are for practice.`,
    All: 'Every input.',
    'No edit': 'What the network scores with an empty patch.',
  };
  const headlines = Object.entries(HEADLINES).filter(([key]) => key in grade.metrics);
  const meanings = [
    ['Exact', 'Whether nothing at all is wrong.'] as const,
    ...headlines.map(([, headline]) => headline),
    ...columns.map(([name]) => [name, titles[name]!] as const),
  ];
  return (
    <>
      <table
        className="data compact"
        aria-label="Verdicts"
        title={`Task ${provenance.task_id}\nScorer ${provenance.scorer_version}`}
      >
        <thead>
          <tr>
            <td />
            {columns.map(([name]) => (
              <th key={name} className="figure" title={titles[name]}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr>
            <th scope="row">Exact</th>
            {columns.map(([name, { success }]) => (
              <td key={name} className={success ? 'figure good' : 'figure'}>
                {success ? <strong>Yes</strong> : 'No'}
              </td>
            ))}
          </tr>
          {headlines.map(([key, [name]]) => (
            <tr key={key}>
              <th scope="row">{name}</th>
              {columns.map(([column, { metrics }]) => (
                <td key={column} className="figure">
                  {rounded(metrics[key]!)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <Meanings of={meanings} />
    </>
  );
}

function Budgets({ attempt: { condition, counters, limits, startedAt } }: { attempt: Attempt }) {
  const isLoop = useCircuit(({ circuit }) => circuit?.family === 'loop_repair');
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const left = limits.wall_seconds - (now - Date.parse(startedAt)) / 1000;
  const shown = [
    ['model_turns', 'Turns'],
    ...(condition === 'A' ? [] : [['analysis_calls', 'Analyses']]),
    ...(condition === 'C'
      ? [
          isLoop ? ['episodes', 'Episodes'] : ['example_evaluations', 'Evaluations'],
          ['candidate_patches', 'Patches tried'],
          ['activation_scalars', 'Activations'],
        ]
      : []),
  ] as [keyof typeof counters, string][];
  return (
    <dl className="facts budgets-left" aria-label="Budgets">
      <dt>Time</dt>
      <dd className={left < 60 ? 'bad' : undefined}>
        {left > 0 ? `${formatDuration(Math.ceil(left))} left` : 'Up. An answer now has no credit.'}
      </dd>
      {shown.map(([key, name]) => (
        <div key={key}>
          <dt>{name}</dt>
          <dd>
            {compact(counters[key])} of {compact(limits[key])}
          </dd>
        </div>
      ))}
    </dl>
  );
}

const Result = ({ grade }: { grade: Grade }) =>
  grade.status === 'scored' ? (
    <Verdicts grade={grade} />
  ) : (
    <p className={grade.status === 'invalid' ? 'muted words' : 'bad words'}>
      <strong>{grade.status === 'invalid' ? 'Not scored.' : 'Refused, so it has no credit.'}</strong> {grade.reason}
    </p>
  );

export function CircuitCard() {
  const circuit = useCircuit((state) => state.circuit);
  const { score, attempt, running } = useCircuitScore();
  const inAttempt = useDraft(({ draft }) => draft.circuit?.attempt !== undefined);
  const [isChoosing, setIsChoosing] = useState(false);
  const grade = inAttempt ? attempt?.outcome : score?.grade;
  return (
    <section className="column" aria-label="Circuit's score" aria-busy={running}>
      <div className="bar">
        <h2 className="grow">{inAttempt ? `Condition ${attempt?.condition ?? ''}` : 'Live score'}</h2>
        <Button icon={FileDown} label="Save the answer as WSPBench's JSON" disabled={!circuit} onClick={saveAnswer} />
      </div>
      <div className="scroll circuit-card" tabIndex={0} role="group" aria-label="Figures">
        {circuit && grade ? <Result grade={grade} /> : attempt && <Budgets attempt={attempt} />}
        {attempt?.outcome && !['submitted', 'protocol_violation'].includes(attempt.outcome.stop) && (
          <small className="muted">
            Its {attempt.outcome.stop === 'model_turns' ? 'turns' : 'time'} ran out first.
          </small>
        )}
      </div>
      <div className="row circuit-actions">
        {inAttempt ? (
          <>
            {!attempt?.outcome && (
              <CommandButton command="submitAttempt" look="primary" className="grow">
                Submit
              </CommandButton>
            )}
            <Button className="grow" onClick={leaveAttempt}>
              {attempt?.outcome ? 'Go on in the sandbox' : 'Leave'}
            </Button>
          </>
        ) : (
          <Button className="grow" disabled={!circuit} onClick={() => setIsChoosing(true)}>
            Attempt it as a test…
          </Button>
        )}
      </div>
      {isChoosing && circuit && <Conditions circuit={circuit} onClose={() => setIsChoosing(false)} />}
    </section>
  );
}
