// What the page does with each kind of job: where it is shown, and what happens when one that this tab started ends.
import { chooseSweptLine } from '../score/trials';
import { notify, show, useApp, type View } from '../state/app';
import { openDraft } from '../state/draft';
import { episodeStarted, returnTo } from '../state/episode';
import { gradeEnded, openRun } from '../state/grading';
import type { Job } from '../state/jobs';
import { showReviewed } from '../state/review';
import { rolloutEnded, showRollout } from '../state/rollout';
import { chooseSuite } from '../state/side-effects';
import { browseTasks, showScore } from '../state/tasks';

/** Goes to a job's result, or to the view in which it is under way. */
export async function showJob(job: Job): Promise<void> {
  switch (job.kind) {
    case 'grade':
      return job.result ? openRun(job.result.run) : openDraft(job.subject).then(() => showScore('answers'));
    case 'trials':
      await openDraft(job.subject.split(' ')[0]!);
      if (job.input.purpose === 'sweep') chooseSweptLine(job.input.versions[0]!.line);
      return showScore(job.input.purpose);
    case 'startEpisode':
      return job.result ? returnTo(job.result.id) : openDraft(job.subject).then(() => show('score'));
    case 'startRollout': {
      if (job.result) return openRun(job.result.run);
      const id = 'id' in job.input ? job.input.id : job.partial;
      show('agent');
      return id === undefined || job.progress ? undefined : showRollout(id);
    }
    case 'runSideEffects':
      chooseSuite({ suite: job.input.request.suite, [job.input.request.suite]: job.input.request });
      return openDraft(job.subject).then(() => show('sideEffects'));
    case 'calibrate':
      return browseTasks(job.input.family, job.input.seeds[0]!);
    case 'regrade':
      return showReviewed(job.input.id);
  }
}

/** Someone who is still on the job's view sees its end there, and anyone else is told. */
export function jobEnded(job: Job, startedOn: View): unknown {
  const isWatching = useApp.getState().view === startedOn;
  if (job.kind === 'startEpisode') return episodeStarted(job);
  if (job.kind === 'startRollout') return rolloutEnded(job);
  if (job.kind === 'grade' && job.result) return gradeEnded(job, isWatching);
  if (isWatching || job.kind === 'calibrate') return undefined;
  const isError = job.state === 'failed';
  return notify(`${job.title} has ${isError ? 'failed' : 'finished'}.`, {
    isError,
    action: { label: isError ? 'See why' : 'Show it', run: () => showJob(job) },
  });
}
