import {
  BookOpen,
  ChartNoAxesColumn,
  ChevronDown,
  ChevronLeft,
  ChevronRight,
  ChevronUp,
  CircleAlert,
  Info,
  FileDown,
  FolderOpen,
  Play,
  Redo2,
  Save,
  StepForward,
  TriangleAlert,
  Undo2,
  X,
} from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../main/common/text';
import { CommandButton } from '../commands/CommandButton';
import { costText } from '../episode/cost';
import { changeDraft, useDraft } from '../state/draft';
import { useEpisode } from '../state/episode';
import { cancelRun, evaluate, hasMistake, isWaiting, outputsOf, useEvaluation } from '../state/evaluation';
import { useScript } from '../state/script';
import { useScriptFold } from '../state/script-fold';
import { Button } from '../ui/Button';
import { figure } from '../ui/format';
import { later } from '../ui/later';
import { ProgressBar, Spinner } from '../ui/states';
import { PatchTag } from '../ui/tags';
import './editor.css';
import { loadEditor } from './load';
import { type Problem, useProblems } from './problems';

const ScriptEditor = later(loadEditor, 'Loading the editor');

const Figures = later(async () => (await import('./Figures')).Figures, 'Loading the figures');

const MAX_MESSAGES = 200;

function Stepper() {
  const { step, outline } = useScript();
  if (step === undefined) {
    return (
      <CommandButton command="replay" icon={StepForward} look="quiet" aria-label="Replay">
        <span className="if-roomy">Replay</span>
      </CommandButton>
    );
  }
  return (
    <span className="row tight stepper" role="group" aria-label="Replay">
      <CommandButton command="stepBack" icon={ChevronLeft} />
      <span className="figure">
        Step {step} of {outline.steps.length}
      </span>
      <CommandButton command="stepForward" icon={ChevronRight} />
      <CommandButton command="endReplay" icon={X} />
    </span>
  );
}

function SandboxStatus() {
  const evaluation = useEvaluation();
  const { patch, running } = evaluation;
  return (
    <span className="row" role="status" aria-label="Patch" aria-busy={running}>
      {running && <Spinner />}
      {patch && (
        <>
          {hasMistake(evaluation) || isWaiting(evaluation) ? (
            <span className="muted figure">Showing the last version that ran</span>
          ) : (
            patch.changed_parameters > 0 && (
              <span className="muted figure">
                {plural(patch.changed_parameters, 'value')}
                <span className="if-roomy">
                  {` in ${plural(patch.tensors.length, 'tensor')} · ‖Δ‖ ${figure(patch.l2)}`}
                </span>
              </span>
            )
          )}
          <PatchTag hash={patch.sha256} label="Patch" />
        </>
      )}
    </span>
  );
}

/** A long run's progress, or the offer to start one. */
function HeavyRun() {
  const { progress, waitsAt } = useEvaluation();
  if (!progress && waitsAt === undefined) return null;
  return (
    <div className="row heavy" role="group" aria-label="Run of the script">
      <span className="grow">
        {progress ? (
          <ProgressBar progress={progress} />
        ) : waitsAt ? (
          `This script is too heavy to run as you type. It waits at line ${waitsAt}.`
        ) : (
          'Cancelled. What the model computed is kept for the next run.'
        )}
      </span>
      {progress ? (
        <Button key="cancel" icon={X} onClick={cancelRun}>
          Cancel
        </Button>
      ) : (
        <CommandButton command="run" icon={Play} look="primary">
          Run
        </CommandButton>
      )}
    </div>
  );
}

function EpisodeStatus() {
  const { price, record, busy } = useEpisode();
  return (
    <span className="row">
      <span className="muted script-cost" role="status" aria-label="Cost of the script">
        {record?.submitted
          ? 'Submitted, so nothing more can run'
          : price &&
            (price.cost.tool_calls > 0
              ? `Running it ${price.overruns ? 'would' : 'will'} cost ${costText(price.cost)}`
              : !price.error && 'Nothing new to run')}
      </span>
      {busy && <Spinner />}
      <CommandButton command="run" icon={Play}>
        Run
      </CommandButton>
      <PatchTag
        hash={record?.patch.changed_parameters ? record.patch.sha256 : undefined}
        label={record?.patch.changed_parameters ? 'Patch' : 'No edit yet'}
      />
    </span>
  );
}

function Messages({ problems, inEpisode }: { problems: Problem[]; inEpisode: boolean }) {
  const sandbox = useEvaluation((state) => state.printed);
  const episode = useEpisode((state) => state.printed);
  const failure = useEvaluation((state) => state.failure);
  // The tie is the same for every statement, so it is said once.
  const distinct = problems.filter(
    ({ kind }, i) => kind !== 'tied' || problems.findIndex((other) => other.kind === kind) === i,
  );
  const lines = [
    // It is a fact of the model, and no fault of the statement.
    ...distinct.map((problem) => (problem.kind === 'tied' ? { ...problem, severity: 'note' } : problem)),
    ...(inEpisode ? episode : sandbox).map(({ line, text }) => ({
      line,
      column: 1,
      message: text,
      severity: 'output',
    })),
  ];
  if (lines.length === 0 && !failure) return null;
  const jump = (line: number, column: number): void => {
    useScript.getState().editor?.reveal(line, column);
    useScript.getState().editor?.focus();
  };
  return (
    <div className="messages" role="log" aria-label="Problems and output">
      {failure && (
        <div className="list-row bad">
          <span className="grow">The script could not be run. {failure}</span>
          <Button onClick={() => evaluate()}>Try again</Button>
        </div>
      )}
      {lines.slice(0, MAX_MESSAGES).map(({ line, column, message, severity }, i) => (
        <button type="button" key={i} className={`list-row ${severity}`} onClick={() => jump(line, column)}>
          {severity === 'error' ? (
            <CircleAlert size={13} role="img" aria-label="Error" />
          ) : severity === 'warning' ? (
            <TriangleAlert size={13} role="img" aria-label="Warning" />
          ) : severity === 'note' ? (
            <Info size={13} role="img" aria-label="Note" />
          ) : (
            <ChevronRight size={13} aria-hidden />
          )}
          <span className="muted figure">Line {line}</span>
          <span className={`grow words ${severity === 'output' ? 'mono' : ''}`}>{message}</span>
        </button>
      ))}
      {lines.length > MAX_MESSAGES && (
        <p className="list-row muted">And {plural(lines.length - MAX_MESSAGES, 'more line')}.</p>
      )}
    </div>
  );
}

export function ScriptPane() {
  const name = useDraft(({ draft }) => draft.name);
  const { isFolded } = useScriptFold();
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const problems = useProblems();
  const hasOutputs = useEvaluation(outputsOf) > 0;
  const [wantsFigures, setWantsFigures] = useState(true);
  const showsFigures = hasOutputs && wantsFigures;
  return (
    <section className="column script-pane" aria-label="Script">
      <div className="bar script-bar">
        <CommandButton command="foldScript" icon={isFolded ? ChevronUp : ChevronDown} aria-expanded={!isFolded} />
        <input
          className="script-name"
          aria-label="Name of the draft"
          title="Name this draft, to find it under Start"
          placeholder="Script"
          maxLength={200}
          spellCheck={false}
          value={name ?? ''}
          onChange={({ target }) => changeDraft({ name: target.value || undefined })}
        />
        <span className="row tight">
          <CommandButton command="open" icon={FolderOpen} />
          <CommandButton command="saveScript" icon={Save} />
          <CommandButton command="savePatch" icon={FileDown} />
          <CommandButton command="undo" icon={Undo2} />
          <CommandButton command="redo" icon={Redo2} />
          <CommandButton command="recipes" icon={BookOpen} look="quiet" aria-label="Recipes">
            <span className="if-roomy">Recipes</span>
          </CommandButton>
          {!inEpisode && <Stepper />}
          {hasOutputs && (
            <Button
              icon={ChartNoAxesColumn}
              label="Show figures and files"
              className="figures-switch"
              aria-pressed={wantsFigures}
              onClick={() => setWantsFigures(!wantsFigures)}
            />
          )}
        </span>
        {inEpisode ? <EpisodeStatus /> : <SandboxStatus />}
      </div>

      <div className="script-body">
        <div className="script-main">
          <ScriptEditor problems={problems} isAlone={showsFigures} />
          <Messages problems={problems} inEpisode={inEpisode} />
          <HeavyRun />
        </div>
        {showsFigures && (
          <div className="script-results">
            <Figures />
          </div>
        )}
      </div>
    </section>
  );
}
