import { X } from 'lucide-react';
import { useSyncExternalStore } from 'react';
import { keysOf, subscribeToAll } from '../commands/bindings';
import { CommandButton } from '../commands/CommandButton';
import { isOfScreen, submitObstacle, useGrade } from '../state/grading';
import { forgetJob } from '../state/jobs';
import { Button } from '../ui/Button';
import { ProgressBar } from '../ui/states';

export function SubmitControl({ label = 'Submit' }: { label?: string }) {
  const grade = useGrade();
  const [progress, failure] = [grade?.progress, grade?.error && isOfScreen(grade) && grade.error];
  const obstacle = useSyncExternalStore(subscribeToAll, submitObstacle);
  return (
    <div className="submit">
      {failure && (
        <div className="row failed" role="alert">
          <p className="grow words">
            <strong>No grade.</strong> {failure}
          </p>
          <Button icon={X} label="Dismiss" onClick={() => forgetJob(grade)} />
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
