import { History } from 'lucide-react';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { useShownRuns } from '../state/grading';
import { useJobs } from '../state/jobs';
import { Split } from '../ui/Split';
import { Empty, Failure, Loading } from '../ui/states';
import { RunDetail } from './RunDetail';
import { RunList } from './RunList';
import './runs.css';

export function RunsView() {
  const { run, other } = useShownRuns();
  const finished = useJobs(({ jobs }) => jobs.flatMap(({ id, state }) => (state === 'done' ? id : [])).join());
  const list = useCall('runs', {}, { version: finished });
  const past = useCall('attempts', {});
  const content = () => {
    const failed = [list, past].find(({ error }) => error);
    if (failed) return <Failure message={failed.error!} retry={failed.retry} />;
    if (!list.data || !past.data) return <Loading>Reading the runs</Loading>;
    const [{ runs }, { attempts }] = [list.data, past.data];
    const damaged = [...list.data.damaged, ...past.data.damaged];
    if (runs.length + attempts.length + damaged.length === 0) {
      return (
        <Empty
          icon={History}
          title="No graded runs yet"
          actions={<CommandButton command="score">Go to the task</CommandButton>}
        >
          Submit a patch, and its grade on the private items is kept here, with the text and reason behind every
          verdict. Your attempts at circuits are listed here too.
        </Empty>
      );
    }
    // None opens by itself, since showing a run marks its task as seen.
    const detail = run ? (
      <RunDetail key={run} id={run} other={other} runs={runs} />
    ) : (
      <Empty icon={History} title="Choose a run">
        Opening one shows its task's private items, so later grades of that task are marked as seen.
      </Empty>
    );
    return (
      <Split
        id="runs"
        panes={[
          {
            name: 'the runs',
            size: 260,
            min: 180,
            content: <RunList runs={runs} attempts={attempts} damaged={damaged} current={run} />,
          },
          { name: 'the run', min: 560, content: detail },
        ]}
      />
    );
  };
  return (
    <section className="column" aria-label="Runs">
      {content()}
    </section>
  );
}
