// Several versions of the script, which a job of the host's scores one after another.
import { useMemo } from 'react';
import type { TrialOutcome } from '../../main/benches/iwibench/endpoints/jobs';
import { formatCount } from '../../main/common/text';
import { applyEdit } from '../../main/script/outline';
import { currentDraft, isDraftTask, taskKeyOf, useDraft } from '../state/draft';
import { cancelJob, findJob, type Job, startJob, useJob } from '../state/jobs';
import { activeScript, MAX_OUTLINED, useScript } from '../state/script';

type Purpose = Job<'trials'>['input']['purpose'];
type Version = Job<'trials'>['input']['versions'][number];

export type Trial = Version & TrialOutcome & { script: string };

const subjectOf = (purpose: Purpose): string => `${useDraft.getState().id} ${purpose}`;

/** It takes the place of one that is under way. The host remembers recent answers, so one that was stopped resumes. */
export async function runTrials(purpose: Purpose, versions: Version[]): Promise<void> {
  const [draft, subject] = [currentDraft(), subjectOf(purpose)];
  const input = {
    purpose,
    versions,
    script: activeScript(),
    task: taskKeyOf(draft),
    folder: draft.folder,
    origin: draft.origin,
  };
  await cancelJob(findJob('trials', subject));
  await startJob('trials', subject, input);
}

/** Those of another task or model are gone. Those of an older script stay, marked `outdated`. */
export function useTrials(purpose: Purpose) {
  useDraft();
  useScript();
  const found = useJob('trials', subjectOf(purpose));
  const job = found && isDraftTask(found.input.task) ? found : undefined;
  const { input, partial } = job ?? {};
  const trials = useMemo(
    (): Trial[] =>
      input?.versions.map((one, i) => ({ ...one, ...partial?.[i], script: applyEdit(input.script, one.edit) })) ?? [],
    [input, partial],
  );
  return { job, trials, done: partial?.length ?? 0, outdated: input !== undefined && input.script !== activeScript() };
}

export const obstacleToTrials = (): string | undefined =>
  currentDraft().script.length > MAX_OUTLINED
    ? `This works on scripts of up to ${formatCount(MAX_OUTLINED)} characters. Use loops, and keep arrays in .npy files.`
    : undefined;
