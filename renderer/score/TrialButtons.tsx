import { Play, Square } from 'lucide-react';
import { cancelJob } from '../state/jobs';
import { Button } from '../ui/Button';
import { ProgressBar } from '../ui/states';
import type { useTrials } from './trials';

interface Props {
  verb: string;
  state: ReturnType<typeof useTrials>;
  run(): unknown;
}

export function TrialButtons({ verb, state: { job, outdated, done, trials }, run }: Props) {
  const caution = outdated && <span className="caution">The script has changed since.</span>;
  if (job?.progress) {
    return (
      <>
        <Button icon={Square} onClick={() => cancelJob(job)}>
          Stop
        </Button>
        <span className="trial-progress">
          <ProgressBar progress={job.progress} />
        </span>
        {caution}
      </>
    );
  }
  return (
    <>
      <Button icon={Play} look="primary" onClick={run}>
        {done < trials.length && !outdated ? 'Resume' : verb}
      </Button>
      {job?.error && <span className="bad words">{job.error}</span>}
      {caution}
    </>
  );
}
