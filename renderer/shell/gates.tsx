// What stands in for a view that needs a model, or the sandbox.
import { Box, Lock, Network } from 'lucide-react';
import { Fragment, type ReactNode } from 'react';
import { CommandButton } from '../commands/CommandButton';
import { call } from '../host/client';
import { type ModelInfo, openModel, refreshStatus, shortName, useApp } from '../state/app';
import { openCircuit, useEditedModel, useIsCircuit } from '../state/circuit';
import { useDraft } from '../state/draft';
import { useEvaluation } from '../state/evaluation';
import { Button } from '../ui/Button';
import { Empty, Failure, Loading, ProgressBar } from '../ui/states';

export const stopOpening = (): Promise<void> => call('cancelOpening', {}).then(refreshStatus);

/** Circuits and their lessons need no model. */
const Meanwhile = () => (
  <>
    <Button look="primary" icon={Network} onClick={() => openCircuit({ family: 'loop_repair', seed: 1 })}>
      Mend a circuit meanwhile
    </Button>
    <CommandButton command="lessons">Take a lesson</CommandButton>
  </>
);

/** A model on its way, or why it didn't come. */
export function ModelArrival({ actions }: { actions?: ReactNode }) {
  const opening = useApp(({ status }) => status?.opening);
  if (!opening) return null;
  const name = shortName(opening.reference);
  if (opening.error) {
    const more = (
      <>
        {actions ?? <Button onClick={stopOpening}>Dismiss</Button>}
        <CommandButton command="settings">Settings</CommandButton>
        <CommandButton command="circuits">Try a circuit</CommandButton>
      </>
    );
    return (
      <Failure
        title={`${name} could not be opened`}
        message={opening.error}
        retry={() => openModel(opening.reference)}
        actions={more}
      />
    );
  }
  return (
    <div className="state">
      <strong>Opening {name}</strong>
      <ProgressBar progress={opening.progress ?? { label: 'Looking for its files' }} />
      <p>A download happens once, and resumes if it is cut off.</p>
      <div className="row">
        <Meanwhile />
        <Button onClick={stopOpening}>Cancel</Button>
      </div>
    </div>
  );
}

export function NeedsModel({ children }: { children(model: ModelInfo): ReactNode }) {
  const model = useApp((state) => state.model);
  const status = useApp((state) => (state.model ? undefined : state.status));
  const choose = <CommandButton command="start">Choose a model</CommandButton>;
  if (model) return <Fragment key={model.revision}>{children(model)}</Fragment>;
  if (status?.opening) return <ModelArrival actions={choose} />;
  if (!status || status.model) return <Loading>Reading the model</Loading>;
  return (
    <Empty icon={Box} title="No model is open" actions={choose}>
      Pick a suggested one, or open a folder of your own.
    </Empty>
  );
}

export function SandboxOnly({ children }: { children(model: ModelInfo): ReactNode }) {
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  if (!inEpisode) return <NeedsModel>{children}</NeedsModel>;
  const actions = (
    <>
      <CommandButton command="score" look="primary">
        Go to the tools
      </CommandButton>
      <CommandButton command="leaveEpisode">Leave the episode</CommandButton>
    </>
  );
  return (
    <Empty icon={Lock} title="Closed during an episode" actions={actions}>
      You see the model only through the four metered tools, as an agent does. That is what makes the scores comparable.
    </Empty>
  );
}

/** For what only a language model can do. */
export function TextOnly({ children }: { children(model: ModelInfo): ReactNode }) {
  if (!useIsCircuit()) return <SandboxOnly>{children}</SandboxOnly>;
  const actions = (
    <>
      <CommandButton command="score" look="primary">
        Show the circuit
      </CommandButton>
      <CommandButton command="newDraft">New draft on the language model</CommandButton>
    </>
  );
  return (
    <Empty icon={Network} title="This draft is a circuit" actions={actions}>
      A circuit reads no text. Its activations are in its drawing.
    </Empty>
  );
}

/** The draft's circuit, or else the language model. */
export function EditedModel({ children }: { children(model: ModelInfo): ReactNode }) {
  const [isCircuit, model] = [useIsCircuit(), useEditedModel()];
  const isReady = useEvaluation(({ patch }) => patch?.isOfCircuit);
  if (!isCircuit) return <SandboxOnly>{children}</SandboxOnly>;
  return model && isReady ? (
    <Fragment key={model.revision}>{children(model)}</Fragment>
  ) : (
    <Loading>Opening the circuit</Loading>
  );
}
