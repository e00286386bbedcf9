import { WandSparkles, X } from 'lucide-react';
import { levelOf, percentOf, showDrift } from '../../main/analysis/damage/reading';
import { LevelBadge } from '../damage/Reading';
import { useCall } from '../host/use-call';
import {
  changeWishes,
  closeSolve,
  keyOf,
  setWish,
  solve,
  stopSolving,
  toggleKeep,
  useSolve,
  wishesOf,
} from '../state/solve';
import { AnswerText } from '../ui/AnswerText';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { Empty, ProgressBar } from '../ui/states';
import './solve.css';
import { Trial } from './Trial';

const KINDS = [
  ['fact', 'A fact'],
  ['behaviour', 'A behaviour'],
] as const;

function Marked() {
  const { wishes, keep, running } = useSolve();
  return (
    <ul className="marked" aria-label="Marked answers">
      {wishes.map((wish) => (
        <li key={keyOf(wish)} className="row tight">
          <div className="grow">
            <p className="words muted">{wish.prompt}</p>
            <AnswerText side="patched" answer={{ text: wish.to }} other={{ text: wish.from }} />
          </div>
          <Button
            icon={X}
            label="Leave this answer as it is"
            disabled={Boolean(running)}
            onClick={() => [useSolve.setState({ editing: undefined }), setWish({ ...wish, to: wish.from })]}
          />
        </li>
      ))}
      {keep.map((asked) => (
        <li key={keyOf(asked)} className="row tight">
          <p className="grow words muted">
            <span className="badge">keep</span> {asked.prompt}
          </p>
          <Button
            icon={X}
            label="Stop keeping this answer"
            disabled={Boolean(running)}
            onClick={() => toggleKeep(asked)}
          />
        </li>
      ))}
    </ul>
  );
}

function Plan() {
  const state = useSolve();
  const { wishes, failure } = state;
  const { data, error } = useCall('solveStatement', wishesOf(state), { wait: 120 });
  const kind = wishes.length > 1 ? 'behaviour' : (state.kind ?? data?.kind ?? 'fact');
  return (
    <>
      <div className="row">
        {wishes.length === 1 && (
          <Choice
            label="What to change"
            value={kind}
            options={KINDS}
            onChange={(chosen) => changeWishes({ kind: chosen })}
          />
        )}
        <span className="grow" />
        <Button look="primary" icon={WandSparkles} disabled={error !== undefined} onClick={solve}>
          Solve
        </Button>
      </div>
      {kind === 'fact' ? (
        <label className="row">
          <span className="muted">About</span>
          <input
            className="grow"
            spellCheck={false}
            value={state.subject ?? data?.subject ?? ''}
            onChange={({ target }) => changeWishes({ subject: target.value, kind: 'fact' })}
          />
        </label>
      ) : (
        <small className="muted">
          This takes a minute or two. Rewrite the answers to two or three wordings, and it will reach others.
        </small>
      )}
      {(error ?? failure) && (
        <p className="bad words" role="alert">
          {error ?? failure}
        </p>
      )}
      {data && !error && (
        <pre className="words" aria-label="The statement that it adds">
          {data.statement}
        </pre>
      )}
    </>
  );
}

function Running() {
  const { progress, step } = useSolve((state) => state.running!);
  return (
    <>
      <ProgressBar progress={progress} />
      {step && (
        <dl className="facts" aria-label="The best edit so far">
          <dt>Says</dt>
          <dd className="words">{step.answer}</dd>
          <dt>Your answer</dt>
          <dd>{percentOf(step.probability)} likely</dd>
          {step.drift !== undefined && (
            <>
              <dt>Elsewhere</dt>
              <dd>
                <LevelBadge level={levelOf(step.drift)} /> <span className="muted">drift {showDrift(step.drift)}</span>
              </dd>
            </>
          )}
        </dl>
      )}
      <div className="row">
        <Button disabled={!step} onClick={() => stopSolving(true)}>
          Stop at the best so far
        </Button>
        <Button look="quiet" onClick={() => stopSolving(false)}>
          Cancel
        </Button>
      </div>
    </>
  );
}

export function SolvePanel() {
  const { wishes, running, solved } = useSolve();
  return (
    <aside className="column solve" aria-label="Solve">
      <div className="bar">
        <h2 className="grow">Solve</h2>
        <span className="badge" title="It uses gradients and no budget, so it can't be compared with an episode.">
          Sandbox
        </span>
        <Button icon={X} label="Close Solve" onClick={closeSolve} />
      </div>
      <div className="scroll">
        {solved ? (
          <Trial solved={solved} />
        ) : (
          <div className="stack padded">
            <Marked />
            {running ? (
              <Running />
            ) : wishes.length > 0 ? (
              <Plan />
            ) : (
              <Empty icon={WandSparkles} title="Type the answer that you want">
                Rewrite a patched answer where it stands, such as by changing the city. Solve then finds weights that
                give it.
              </Empty>
            )}
          </div>
        )}
      </div>
    </aside>
  );
}
