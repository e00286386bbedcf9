import { X } from 'lucide-react';
import { useSyncExternalStore } from 'react';
import { keysOf, subscribeToAll } from '../commands/bindings';
import { CommandButton } from '../commands/CommandButton';
import { submitObstacle, useGrading } from '../state/grading';
import { Button } from '../ui/Button';
import { ProgressBar } from '../ui/states';

export function SubmitControl({ label = 'Submit' }: { label?: string }) {
  const { progress, failure } = useGrading();
  const obstacle = useSyncExternalStore(subscribeToAll, submitObstacle);
  return (
    <div className="submit">
      {failure && (
        <div className="row failed" role="alert">
          <p className="grow words">
            <strong>No grade.</strong> {failure}
          </p>
          <Button icon={X} label="Dismiss" onClick={() => useGrading.setState({ failure: undefined })} />
        </div>
      )}
      {progress ? (
        <div className="row">
          <span className="grow">
            <ProgressBar progress={progress} />
          </span>
          <CommandButton command="cancel" icon={X} />
        </div>
      ) : (
        <CommandButton
          command="submit"
          look="primary"
          title={obstacle ?? `Grade it in a fresh process (${keysOf('submit')})`}
        >
          {label}
        </CommandButton>
      )}
    </div>
  );
}
