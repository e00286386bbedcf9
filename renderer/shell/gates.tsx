// What stands in for a view that needs a model, or the sandbox.
import { Box, Lock } from 'lucide-react';
import { Fragment, type ReactNode } from 'react';
import { CommandButton } from '../commands/CommandButton';
import { call } from '../host/client';
import { type ModelInfo, openModel, refreshStatus, shortName, useApp } from '../state/app';
import { useDraft } from '../state/draft';
import { Button } from '../ui/Button';
import { Empty, Failure, Loading, ProgressBar } from '../ui/states';

const stopOpening = (): Promise<void> => call('cancelOpening', {}).then(refreshStatus);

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
      <Button onClick={stopOpening}>Cancel</Button>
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
