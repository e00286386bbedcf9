import { WandSparkles } from 'lucide-react';
import type { Calibration } from '../../main/benches/iwibench/calibration';
import { CommandButton } from '../commands/CommandButton';
import { useDraft } from '../state/draft';
import { useLiveScore } from '../state/live-score';

export const Eligibility = ({
  calibration: { eligible, reasons },
}: {
  calibration: Pick<Calibration, 'eligible' | 'reasons'>;
}) => (
  <span
    className={`badge ${eligible ? 'good' : 'bad'}`}
    title={eligible ? 'This model can be graded on this task.' : reasons.join(' ')}
  >
    {eligible ? 'Eligible' : 'Not eligible'}
  </span>
);

export function TaskHeader() {
  const { task, calibration } = useLiveScore();
  const own = useDraft(({ draft }) => (draft.useOwn ? draft.own : undefined));
  return (
    <div className="task-header">
      <div className="row">
        <h2 className="clipped">{own ? own.title.trim() || 'Your task' : (task?.title ?? 'Task')}</h2>
        <span className="muted clipped">{own ? 'Your own task' : task?.family}</span>
        {calibration && <Eligibility calibration={calibration} />}
        <span className="grow" />
        <CommandButton command="changeFact" icon={WandSparkles}>
          Change a fact
        </CommandButton>
        <CommandButton command="start" look="quiet">
          Change task
        </CommandButton>
      </div>
      <p className="words">{own ? own.objective : task?.objective}</p>
      {calibration?.eligible === false && (
        <p className="bad">{calibration.reasons.join(' ')} You can explore it, but not submit.</p>
      )}
    </div>
  );
}
