import { Play, Square } from 'lucide-react';
import { Button } from '../ui/Button';
import { ProgressBar } from '../ui/states';

interface Props {
  verb: string;
  state: { running: boolean; outdated: boolean; done: number; trials: unknown[] };
  run(): unknown;
  stop(): void;
}

export function TrialButtons({ verb, state: { running, outdated, done, trials }, run, stop }: Props) {
  if (running) {
    return (
      <>
        <Button icon={Square} onClick={stop}>
          Stop
        </Button>
        <span className="trial-progress">
          <ProgressBar progress={{ label: 'Scoring', done, total: trials.length, unit: 'items' }} />
        </span>
      </>
    );
  }
  return (
    <>
      <Button icon={Play} look="primary" onClick={run}>
        {done < trials.length && !outdated ? 'Resume' : verb}
      </Button>
      {outdated && <span className="caution">The script has changed since.</span>}
    </>
  );
}
