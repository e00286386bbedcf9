// Several versions of the script, which a job of the host's scores one after another.
import { useMemo } from 'react';
import { create } from 'zustand';
import type { TrialOutcome } from '../../main/benches/iwibench/endpoints/jobs';
import { formatCount } from '../../main/common/text';
import { applyEdit } from '../../main/script/outline';
import { currentDraft, isDraftTask, taskKeyOf, useDraft } from '../state/draft';
import { isOnScreen, shownPatch, useEvaluation } from '../state/evaluation';
import { cancelJob, findJob, type Job, startJob, useJob, useJobs } from '../state/jobs';
import { activeScript, MAX_OUTLINED, useScript } from '../state/script';

type Purpose = Job<'trials'>['input']['purpose'];
type Version = Job<'trials'>['input']['versions'][number];

export type Trial = Version & TrialOutcome & { script: string };

/** A draft has one blame, and a sweep for each line. */
const subjectOf = (purpose: Purpose, line?: number): string => `${useDraft.getState().id} ${purpose} ${line ?? ''}`;

const useChosen = create<{ draft?: string; line?: number }>(() => ({}));

export const chooseSweptLine = (line: number | undefined): void =>
  useChosen.setState({ draft: useDraft.getState().id, line });

/** The line that was chosen in this draft, or else that of its latest sweep. */
export function useSweptLine(): number | undefined {
  const [{ id }, { draft, line }] = [useDraft(), useChosen()];
  const latest = useJobs(({ jobs }) =>
    jobs.find(({ kind, subject }) => kind === 'trials' && subject.startsWith(subjectOf('sweep'))),
  );
  return draft === id ? line : (latest as Job<'trials'> | undefined)?.input.versions[0]!.line;
}

/** It takes the place of one that is under way. The host remembers recent answers, so one that was stopped resumes. */
export async function runTrials(purpose: Purpose, versions: Version[]): Promise<void> {
  const [draft, subject] = [currentDraft(), subjectOf(purpose, versions[0]!.line)];
  const input = {
    purpose,
    versions,
    script: activeScript(),
    patch: shownPatch(),
    task: taskKeyOf(draft),
    folder: draft.folder,
    origin: draft.origin,
  };
  await cancelJob(findJob('trials', subject));
  await startJob('trials', subject, input);
}

/** Those of another task or model are gone. Those of an older script stay, marked `outdated`. */
export function useTrials(purpose: Purpose, line?: number) {
  useDraft();
  useScript();
  useEvaluation();
  const found = useJob('trials', subjectOf(purpose, line));
  const job = found && isDraftTask(found.input.task) ? found : undefined;
  const { input, partial } = job ?? {};
  const trials = useMemo(
    (): Trial[] =>
      input?.versions.map((one, i) => ({ ...one, ...partial?.[i], script: applyEdit(input.script, one.edit) })) ?? [],
    [input, partial],
  );
  return {
    job,
    trials,
    done: partial?.length ?? 0,
    outdated: input !== undefined && !isOnScreen(input.script, input.patch),
  };
}

export const obstacleToTrials = (): string | undefined =>
  currentDraft().script.length > MAX_OUTLINED
    ? `This works on scripts of up to ${formatCount(MAX_OUTLINED)} characters. Use loops, and keep arrays in .npy files.`
    : undefined;
