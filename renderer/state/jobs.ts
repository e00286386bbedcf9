// The host's jobs, as this page follows them. A view finds its own with `useJob`, and keeps no state of its own about it.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import type { ListedJob } from '../../main/harness/host/jobs';
import type { JobKinds, JobOf } from '../../main/server/api-types';
import { call, type Input, randomId } from '../host/client';
import { isBlind, useReviewer } from '../host/viewer';
import { report, useApp, type View } from './app';

export type Kind = keyof JobKinds;

/** It has a `progress` for as long as it has not ended. */
export type Job<K extends Kind = Kind> = K extends Kind
  ? JobOf<K> & { kind: K; input: NonNullable<JobOf<K>['input']> }
  : never;

interface Jobs {
  /** Newest first. */
  jobs: Job[];
  /** These stand in for jobs that the host has yet to list. */
  starting: Job[];
  /** The jobs that this tab started and has not seen end, with the view that it was on. A reload keeps them. */
  awaited: Record<string, View>;
  listOpen: boolean;
}

const AWAITED_KEY = 'intraweight.jobs';
const [BUSY_POLL_MS, IDLE_POLL_MS] = [200, 1500];

const WAITS: Partial<Record<ListedJob['state'], Progress>> = {
  waiting: { label: 'Waiting for its model' },
  elsewhere: { label: 'Another host on this workspace has it' },
};

export const useJobs = create<Jobs>(() => ({
  jobs: [],
  starting: [],
  awaited: JSON.parse(sessionStorage.getItem(AWAITED_KEY) ?? '{}') as Jobs['awaited'],
  listOpen: false,
}));

const { getState, setState } = useJobs;

useJobs.subscribe(
  ({ awaited }, before) => awaited !== before.awaited && sessionStorage.setItem(AWAITED_KEY, JSON.stringify(awaited)),
);

export function isOnOpenModel({ model }: Job): boolean {
  const open = useApp.getState().model;
  return model.model_id === open?.model_id && model.revision === open.revision;
}

/** On the open model: the job of this kind and subject that is under way, or else the latest. */
export function findJob<K extends Kind>(kind: K, subject = ''): Job<K> | undefined {
  const { starting, jobs } = getState();
  const all = [...starting, ...jobs].filter(
    (job) => job.kind === kind && job.subject === subject && isOnOpenModel(job),
  );
  return (all.find(({ progress }) => progress) ?? all[0]) as Job<K> | undefined;
}

export function useJob<K extends Kind>(kind: K, subject = ''): Job<K> | undefined {
  useApp(({ model }) => model);
  return useJobs(() => findJob(kind, subject));
}

let onEnd: (job: Job, startedOn: View) => unknown = () => undefined;
let wasBlind = isBlind();
let timer: ReturnType<typeof setTimeout> | undefined;
let refreshes: Promise<void> = Promise.resolve();

async function fetchJobs(): Promise<void> {
  // Blind mode changes what the host tells of a job.
  const held = new Map(wasBlind === isBlind() ? getState().jobs.map((job) => [job.id, job]) : []);
  const [known, blind] = [Object.fromEntries([...held].map(([id, job]) => [id, job.revision])), isBlind()];
  const jobs = (await call('jobs', { known })).map((listed) => {
    const old = held.get(listed.id);
    const progress = listed.state === 'running' ? listed.progress : WAITS[listed.state];
    const isSame = old?.revision === listed.revision;
    if (isSame && old.state === listed.state && JSON.stringify(old.progress) === JSON.stringify(progress)) return old;
    return { ...(isSame && old), ...listed, progress } as Job;
  });
  if (blind !== isBlind()) return;
  wasBlind = blind;
  const before = getState();
  if (jobs.length !== before.jobs.length || jobs.some((job, i) => job !== before.jobs[i])) setState({ jobs });
  for (const job of jobs.filter(({ id, progress }) => !progress && id in getState().awaited)) {
    const { [job.id]: startedOn, ...awaited } = getState().awaited;
    setState({ awaited });
    if (job.state !== 'cancelled') (async () => onEnd(job, startedOn!))().catch(report);
  }
}

/** Polls, for the reason that `watchHost` gives. That also tells the user when the host is away. */
function refresh(): Promise<void> {
  return (refreshes = refreshes.then(async () => {
    await fetchJobs().catch(() => undefined);
    clearTimeout(timer);
    timer = setTimeout(refresh, getState().jobs.some(({ state }) => state === 'running') ? BUSY_POLL_MS : IDLE_POLL_MS);
  }));
}

/** `whenEnded` hears of each job that this tab started, once it is done or has failed. */
export function followJobs(whenEnded: typeof onEnd): Promise<void> {
  onEnd = whenEnded;
  useReviewer.subscribe(({ blind }, before) => {
    if (blind === before.blind) return;
    setState({ jobs: [] });
    void refresh();
  });
  return refresh();
}

/** The real id of each job in `starting`, once the host has given it. */
const realIds = new Map<string, Promise<string>>();

const dropStandIn = (id: string): void =>
  setState(({ starting }) => ({ starting: starting.filter((job) => job.id !== id) }));

/** `subject` is how its view finds it again, such as a draft's id. It throws if the host refuses the job. */
export async function startJob<K extends Kind>(kind: K, subject: string, input: Input<K>['input']): Promise<void> {
  const { model, view } = useApp.getState();
  const standIn = { id: randomId(), kind, subject, input, model, state: 'running', progress: { label: 'Starting' } };
  const started = call(kind, { subject, input } as Input<K>) as Promise<string>;
  realIds.set(standIn.id, started);
  setState(({ starting }) => ({ starting: [standIn as unknown as Job, ...starting] }));
  try {
    const id = await started;
    const isWanted = getState().starting.some((job) => job.id === standIn.id);
    if (isWanted) setState(({ awaited }) => ({ awaited: { ...awaited, [id]: view } }));
    await refresh();
  } finally {
    dropStandIn(standIn.id);
    realIds.delete(standIn.id);
  }
}

async function end(how: 'cancelJob' | 'forgetJob', job: Job): Promise<void> {
  const started = realIds.get(job.id);
  dropStandIn(job.id);
  const id = started ? await started.catch(() => undefined) : job.id;
  if (id === undefined) return;
  const { [id]: _, ...awaited } = getState().awaited;
  setState({ awaited });
  await call(how, { id });
  await refresh();
}

export const cancelJob = async (job: Job | undefined): Promise<void> => job?.progress && end('cancelJob', job);

/** Takes it off the list, and cancels it if need be. */
export const forgetJob = async (job: Job | undefined): Promise<void> => job && end('forgetJob', job);

/** Whether this tab started it, and is waiting for its end. */
export const isAwaited = ({ id }: Job): boolean => id in getState().awaited || realIds.has(id);
