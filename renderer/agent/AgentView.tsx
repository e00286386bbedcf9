import { Bot, Hand, Play, Settings, Square, StepForward } from 'lucide-react';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { TaskHeader } from '../score/TaskHeader';
import { show } from '../state/app';
import { cancelBusy, chooseEditor, isAtWork, resumeRollout, useRollout } from '../state/rollout';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { focusSoon } from '../ui/focus';
import { Empty, ProgressBar } from '../ui/states';
import './agent.css';
import { RolloutFacts } from './RolloutFacts';
import { Transcript } from './Transcript';

function showEditorSettings(): void {
  show('settings');
  focusSoon('editor-model', { toTop: true });
}

function Controls() {
  const { kind, rollout, busy } = useRollout();
  const model = useCall('settings', {}).data?.editor.editor_model;
  return (
    <div className="bar wrap">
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
      <span className="grow" />
      {busy && (
        <>
          <ProgressBar progress={busy} />
          <Button onClick={cancelBusy}>Cancel</Button>
        </>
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

export function AgentView() {
  const rollout = useRollout((state) => state.rollout);
  return (
    <section className="column agent" aria-label="Agent">
      <TaskHeader />
      <Controls />
      {rollout ? (
        <div className="agent-body">
          <Transcript key={rollout.id} rollout={rollout} />
          <RolloutFacts rollout={rollout} />
        </div>
      ) : (
        <Empty icon={Bot} title="Watch an agent play this task">
          It gets the four tools and their budgets, and its patch is graded on the private items. You can stop it at any
          point, and go on from its weights yourself. The built-in editor needs no key.
        </Empty>
      )}
    </section>
  );
}
