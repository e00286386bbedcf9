import {
  BookOpen,
  ChevronLeft,
  ChevronRight,
  CircleAlert,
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
import { plural } from '../../main/common/text';
import { CommandButton } from '../commands/CommandButton';
import { costText } from '../episode/cost';
import { useDraft } from '../state/draft';
import { useEpisode } from '../state/episode';
import { evaluate, hasMistake, useEvaluation } from '../state/evaluation';
import { useScript } from '../state/script';
import { Button } from '../ui/Button';
import { figure } from '../ui/format';
import { later } from '../ui/later';
import { Spinner } from '../ui/states';
import { PatchTag } from '../ui/tags';
import './editor.css';
import { loadEditor } from './load';
import { type Problem, useProblems } from './problems';

const ScriptEditor = later(loadEditor, 'Loading the editor');

const MAX_MESSAGES = 200;

function Stepper() {
  const { step, outline } = useScript();
  if (step === undefined) {
    return (
      <CommandButton command="replay" icon={StepForward} look="quiet">
        Replay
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
          <span className="muted clipped">
            {hasMistake(evaluation)
              ? 'Showing the last version that ran'
              : patch.changed_parameters > 0 &&
                `${plural(patch.changed_parameters, 'value')} in ${plural(patch.tensors.length, 'tensor')} · ‖Δ‖ ${figure(patch.l2)}`}
          </span>
          <PatchTag hash={patch.sha256} label="Patch" />
        </>
      )}
    </span>
  );
}

function EpisodeStatus() {
  const { price, record, busy } = useEpisode();
  return (
    <>
      <span className="muted clipped" role="status" aria-label="Cost of the script">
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
    </>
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
    ...distinct,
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

const SAVING = { saved: 'Draft saved', pending: 'Saving…', failed: 'Not saved yet' };

export function ScriptPane() {
  const name = useDraft(({ draft }) => draft.name);
  const saving = useDraft((state) => (state.revision > 0 || state.saving !== 'saved' ? state.saving : undefined));
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const problems = useProblems();
  return (
    <section className="column" aria-label="Script">
      <div className="bar">
        <h2 className="clipped script-name">{name ?? 'Script'}</h2>
        <span className="row tight">
          <CommandButton command="open" icon={FolderOpen} />
          <CommandButton command="saveScript" icon={Save} />
          <CommandButton command="savePatch" icon={FileDown} />
          <CommandButton command="undo" icon={Undo2} />
          <CommandButton command="redo" icon={Redo2} />
          <CommandButton command="recipes" icon={BookOpen} look="quiet">
            Recipes
          </CommandButton>
          {!inEpisode && <Stepper />}
        </span>
        <small className={`grow clipped ${saving === 'failed' ? 'bad' : 'muted'}`}>{saving && SAVING[saving]}</small>
        {inEpisode ? <EpisodeStatus /> : <SandboxStatus />}
      </div>

      <ScriptEditor problems={problems} />

      <Messages problems={problems} inEpisode={inEpisode} />
    </section>
  );
}
