import { Activity, CircleAlert, CircleCheck, CirclePause, CircleSlash, type LucideIcon, X } from 'lucide-react';
import { useState } from 'react';
import { useCommand } from '../commands/bindings';
import { openModel, referenceOf, shortName, useApp } from '../state/app';
import { cancelJob, forgetJob, isOnOpenModel, type Job, useJobs } from '../state/jobs';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { timeAgo } from '../ui/format';
import { Empty, ProgressBar } from '../ui/states';
import './jobs.css';
import { showJob } from './kinds';

const STATES: Record<Job['state'], [text: string, icon: LucideIcon, look: string]> = {
  running: ['Under way', Activity, 'at-work'],
  elsewhere: ['Another host on this workspace has it', Activity, 'at-work'],
  waiting: ['Waiting', CirclePause, 'caution'],
  done: ['Finished', CircleCheck, 'good'],
  failed: ['Failed', CircleAlert, 'bad'],
  cancelled: ['Cancelled', CircleSlash, 'muted'],
};

const close = (): void => useJobs.setState({ listOpen: false });

function Row({ job }: { job: Job }) {
  useApp(({ model }) => model);
  const { title, state, progress, error, model, started_at } = job;
  const [text, Icon, look] = STATES[state];
  const name = shortName(model.model_id, model.folder);
  const isHere = isOnOpenModel(job);
  return (
    <li aria-label={title}>
      <Icon className={look} size={16} aria-hidden />
      <div className="job-text">
        <strong className="clipped" title={title}>
          {title}
        </strong>
        {state === 'running' ? (
          <ProgressBar progress={progress!} />
        ) : (
          <small className="muted words">
            {state === 'waiting' && !isHere
              ? `It goes on when ${name} is open.`
              : `${text} · begun ${timeAgo(started_at)}${isHere ? '' : ` · on ${name}`}`}
          </small>
        )}
        {error && <small className="bad words">{error}</small>}
      </div>
      {isHere || (job.result && 'run' in job.result) ? (
        <Button look="quiet" onClick={() => Promise.all([close(), showJob(job)])}>
          Show
        </Button>
      ) : (
        <Button look="quiet" onClick={() => openModel(referenceOf(model))}>
          Open its model
        </Button>
      )}
      {/* It is one button in both states, so it keeps the focus when the job ends. */}
      <Button
        className="job-end"
        look={progress ? 'plain' : 'quiet'}
        onClick={() => (progress ? cancelJob(job) : forgetJob(job))}
      >
        {progress ? 'Cancel' : 'Clear'}
      </Button>
    </li>
  );
}

function JobList() {
  const jobs = useJobs((state) => state.jobs);
  // Those that had ended when the list was opened come last. One that ends later keeps its place under the pointer.
  const [past] = useState(() => new Set(jobs.flatMap(({ id, progress }) => (progress ? [] : id))));
  const inOrder = jobs.toSorted((a, b) => Number(past.has(a.id)) - Number(past.has(b.id)));
  const ended = jobs.filter(({ progress }) => !progress);
  return (
    <Dialog label="Jobs" className="jobs" onClose={close}>
      <div className="bar">
        <h2 className="grow">Jobs</h2>
        <Button
          look="quiet"
          title="Grades and replies stay. The tables of sweeps, blame and regrades go with their jobs."
          disabled={ended.length === 0}
          onClick={() => Promise.all(ended.map(forgetJob))}
        >
          Clear those that have ended
        </Button>
        <Button icon={X} label="Close" data-first onClick={close} />
      </div>
      {jobs.length === 0 ? (
        <Empty icon={Activity} title="No jobs">
          Grades, sweeps, agents and other long work are listed here. They go on if you close this page, and after a
          restart.
        </Empty>
      ) : (
        <ul>
          {inOrder.map((job) => (
            <Row key={job.id} job={job} />
          ))}
        </ul>
      )}
    </Dialog>
  );
}

/** A failure calls for attention until the same work has been started again. */
const lastingFailures = (jobs: Job[]): Job[] =>
  jobs.filter(
    (job) =>
      job.state === 'failed' && job === jobs.find(({ kind, subject }) => kind === job.kind && subject === job.subject),
  );

/** It has one width whatever it shows, so the bar never moves. */
export function JobsButton() {
  const unfinished = useJobs(({ jobs }) => jobs.filter(({ progress }) => progress).length);
  const failed = useJobs(({ jobs }) => lastingFailures(jobs).length);
  const isOpen = useJobs(({ listOpen }) => listOpen);
  const counts = [
    (unfinished > 0 || failed === 0) && `${unfinished} unfinished`,
    failed > 0 && `${failed} failed`,
  ].filter(Boolean);
  const count = unfinished || failed;
  return (
    <>
      <Button look="quiet" aria-label={`Jobs ${counts.join(', ')}`} aria-haspopup="dialog" {...useCommand('jobs')}>
        Jobs <span className={`job-count figure ${unfinished ? 'some' : failed ? 'failed' : ''}`}>{count}</span>
      </Button>
      {isOpen && <JobList />}
    </>
  );
}
