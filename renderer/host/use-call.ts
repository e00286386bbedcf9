import { useEffect, useState } from 'react';
import type { Progress } from '../../main/common/work';
import type { Api } from '../../main/server/api-types';
import { useApp } from '../state/app';
import { call, delay, type EventOf, type Input, isCancelled, type Result } from './client';

export interface Query<Name extends keyof Api> {
  /** The last result. While `loading`, it is that of an older input. */
  data?: Result<Name>;
  /** The input that gave `data`. */
  input?: Input<Name>;
  /** The latest event of the call in flight. */
  event?: EventOf<Name>;
  progress?: Progress;
  error?: string;
  loading: boolean;
  retry(): void;
}

interface Options {
  /** Waits for the input to hold still this long. */
  wait?: number;
  /** A change in this asks again. */
  version?: unknown;
}

/** Calls the host whenever the input or the model changes, and cancels the call before. No input, no call. */
export function useCall<Name extends keyof Api>(
  name: Name,
  input: Input<Name> | undefined,
  { wait = 0, version }: Options = {},
): Query<Name> {
  const session = useApp((state) => state.session);
  const [attempt, setAttempt] = useState(0);
  const json = JSON.stringify(input) as string | undefined;
  const key = json && `${session} ${attempt} ${JSON.stringify(version)} ${json}`;
  const [last, setLast] = useState<Pick<Query<Name>, 'data' | 'input' | 'error'> & { key?: string; session?: number }>(
    {},
  );
  const [flight, setFlight] = useState<Pick<Query<Name>, 'event' | 'progress'> & { key?: string }>({});

  useEffect(() => {
    if (json === undefined) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    const sent = JSON.parse(json) as Input<Name>;
    delay(wait, signal)
      .then(() =>
        call(name, sent, {
          signal,
          onEvent: (event) => setFlight({ key, event }),
          onProgress: (progress) => setFlight({ key, progress }),
        }),
      )
      .then(
        (data) => setLast({ key, session, data, input: sent }),
        (error: Error) => (isCancelled(error) && signal.aborted) || setLast({ key, error: error.message }),
      );
    return () => controller.abort();
  }, [name, json, key, wait, session]);

  const loading = key !== undefined && last.key !== key;
  return {
    ...(key !== undefined && last.session === session && { data: last.data, input: last.input }),
    ...(loading && flight.key === key && { event: flight.event, progress: flight.progress }),
    error: last.key === key ? last.error : undefined,
    loading,
    retry: () => setAttempt(attempt + 1),
  };
}
