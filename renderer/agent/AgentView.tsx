import { Bot, Hand, Play, Settings, Square, StepForward } from 'lucide-react';
import type { Progress } from '../../main/common/work';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { TaskHeader } from '../score/TaskHeader';
import { show, useApp } from '../state/app';
import { useDraft } from '../state/draft';
import { cancelJob, useJob } from '../state/jobs';
import { useLiveScore } from '../state/live-score';
import { cancelTakeOver, chooseEditor, isAtWork, resumeRollout, showRollout, useRollout } from '../state/rollout';
import { attempt, Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { focusSoon } from '../ui/focus';
import { Empty, ProgressBar } from '../ui/states';
import './agent.css';
import { RolloutFacts } from './RolloutFacts';
import { Transcript } from './Transcript';

function showEditorSettings(): void {
  show('settings');
  focusSoon('editor-model', { toTop: true });
}

function Starter() {
  const { kind, rollout } = useRollout();
  const model = useCall('settings', {}).data?.editor.editor_model;
  return (
    <>
      <Choice
        label="Editor"
        value={kind}
        options={[
          ['builtin', 'Built-in editor'],
          [
            'llm',
            <span className="clipped editor-name" key="llm">
              {model || 'An LLM'}
            </span>,
          ],
        ]}
        onChange={chooseEditor}
      />
      {kind === 'llm' && model === '' ? (
        <Button look="primary" onClick={showEditorSettings}>
          Set one up in Settings
        </Button>
      ) : (
        <CommandButton command="startAgent" icon={Play} look={rollout ? 'plain' : 'primary'}>
          {rollout ? 'Start another' : 'Start'}
        </CommandButton>
      )}
      {kind === 'llm' && model && (
        <Button icon={Settings} label="The LLM editor's settings" onClick={showEditorSettings} />
      )}
    </>
  );
}

function Controls({ isGuest }: { isGuest: boolean }) {
  const { rollout, isTakingOver } = useRollout();
  const job = useJob('startRollout');
  // Once the editor is at work, its transcript shows how far it has come.
  const busy = isTakingOver ? { label: 'Turning its calls into a script' } : isAtWork() ? undefined : job?.progress;
  return (
    <div className="bar wrap">
      {isGuest ? (
        <span className="muted">
          An MCP client plays this episode. Its calls show here, and its words in its own window.
        </span>
      ) : (
        <Starter />
      )}
      <span className="grow" />
      {busy && (
        <>
          <ProgressBar progress={busy} />
          <Button onClick={isTakingOver ? cancelTakeOver : () => cancelJob(job)}>Cancel</Button>
        </>
      )}
      {rollout && rollout.all.length > 1 && (
        <span className="rollout-choice">
          <Select
            label="Rollout on show"
            disabled={isAtWork() || busy !== undefined}
            value={rollout.id}
            options={rollout.all.map(({ id, editor, title, started_at }) => [
              id,
              `${new Date(started_at).toLocaleTimeString()} · ${editor} · ${title}`,
            ])}
            onChange={(id) => attempt(() => showRollout(id))}
          />
        </span>
      )}
      {isAtWork() && (
        <CommandButton command="stopAgent" icon={Square}>
          Stop
        </CommandButton>
      )}
      {rollout?.canResume && (
        <Button icon={StepForward} disabled={busy !== undefined} onClick={resumeRollout}>
          Continue
        </Button>
      )}
      {rollout && (
        <CommandButton command="takeOver" icon={Hand} look="primary">
          Take over in the sandbox
        </CommandButton>
      )}
    </div>
  );
}

function BeforeGuest({ error, progress }: { error?: string; progress?: Progress }) {
  if (error)
    return (
      <Empty icon={Bot} title="The episode can't begin">
        {error}
      </Empty>
    );
  if (progress)
    return (
      <Empty icon={Bot} title="Preparing the episode">
        {progress.label}
        {progress.total ? `: ${progress.done} of ${progress.total}` : ''}. The client's calls wait for this.
      </Empty>
    );
  return (
    <Empty icon={Bot} title="Waiting for the MCP client">
      Ask it to play the Intraweight episode, which begins with its first call.
    </Empty>
  );
}

export function AgentView() {
  const rollout = useRollout((state) => state.rollout);
  const guest = useApp((state) => state.status?.guest);
  const task = useLiveScore((state) => state.task);
  const seed = useDraft(({ draft }) => (draft.useOwn ? undefined : draft.task.seed));
  return (
    <section className="column agent" aria-label="Agent">
      {guest ? (
        <div className="task-header">
          <h2 className="clipped">{guest.title}</h2>
          <p className="words">{guest.objective}</p>
        </div>
      ) : (
        <TaskHeader />
      )}
      <Controls isGuest={guest !== undefined} />
      {rollout && !guest && task && (rollout.title !== task.title || rollout.seed !== seed) && (
        <p className="banner words" role="status">
          The rollout below is on another task: {rollout.title}. A new one plays the task above.
        </p>
      )}
      {rollout ? (
        <div className="agent-body">
          <Transcript key={rollout.id} rollout={rollout} />
          <RolloutFacts rollout={rollout} />
        </div>
      ) : guest ? (
        <BeforeGuest {...guest} />
      ) : (
        <Empty icon={Bot} title="Watch an agent play this task">
          It gets the four tools and their budgets, and its patch is graded on the private items. You can stop it at any
          point, and go on from its weights yourself. The built-in editor needs no key.
        </Empty>
      )}
    </section>
  );
}
