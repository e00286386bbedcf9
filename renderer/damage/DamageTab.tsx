// The damage report of the script on screen. It starts by itself, and goes on from what the host has stored.
import { Play, Radar, SlidersHorizontal, Square } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { Progress } from '../../main/common/work';
import type { DamageReport } from '../../main/harness/damage/run';
import { call, delay, type Input } from '../host/client';
import { useApp } from '../state/app';
import { hasMistake, isEmptyPatch, isWaiting, useEvaluation } from '../state/evaluation';
import { type DamageTexts, useSideEffects } from '../state/side-effects';
import { Button } from '../ui/Button';
import { Empty, Failure, Loading, ProgressBar } from '../ui/states';
import { OwnTexts } from './OwnTexts';
import { Report } from './Report';

/** Someone who is still typing shouldn't start a report at each pause. */
const PAUSE_MS = 400;

interface Reading {
  /** What the rest is of. */
  asked?: string;
  report?: DamageReport;
  progress?: Progress;
  isDone?: boolean;
  error?: string;
}

function optionsOf({ text, prompts, system }: DamageTexts) {
  const lines = prompts.split('\n').filter((line) => line.trim() !== '');
  return {
    text: text.trim() === '' ? undefined : text,
    prompts: lines.length > 0 ? lines : undefined,
    system: system.trim() || undefined,
  };
}

function useReport(input: Input<'damageReport'> | undefined) {
  const session = useApp((state) => state.session);
  const asked = input && JSON.stringify([session, input]);
  const [last, setLast] = useState<Reading>({});
  const [stopped, setStopped] = useState<string>();
  const [attempt, setAttempt] = useState(0);
  const isStopped = asked !== undefined && stopped === asked;
  useEffect(() => {
    if (asked === undefined || isStopped) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    const note = (changes: Reading): void =>
      setLast((old) => ({ ...(old.asked === asked && old), asked, error: undefined, ...changes }));
    // The script only suggests what to ask about, so a new comment in it starts nothing.
    const sent = {
      ...(JSON.parse(asked) as [number, Input<'damageReport'>])[1],
      script: useEvaluation.getState().script,
    };
    delay(PAUSE_MS, signal)
      .then(() =>
        call('damageReport', sent, {
          signal,
          onEvent: (report) => note({ report }),
          onProgress: (progress) => note({ progress }),
        }),
      )
      .then(
        (report) => note({ report, isDone: true }),
        (error: Error) => signal.aborted || note({ error: error.message }),
      );
    return () => controller.abort();
  }, [asked, isStopped, attempt]);
  const reading: Reading = last.asked === asked ? last : {};
  return {
    ...reading,
    isRunning: asked !== undefined && !isStopped && !reading.isDone && reading.error === undefined,
    isStopped,
    stop: () => setStopped(asked),
    resume() {
      setLast({ ...reading, error: undefined });
      setStopped(undefined);
      setAttempt(attempt + 1);
    },
  };
}

export function DamageTab({ tabs }: { tabs: ReactNode }) {
  const texts = useSideEffects((state) => state.damage);
  const [isEditing, setEditing] = useState(false);
  const hash = useEvaluation(({ patch }) => patch?.sha256);
  const [isBroken, waits] = [useEvaluation(hasMistake), useEvaluation(isWaiting)];
  const patch = hash === undefined || isEmptyPatch(hash) ? undefined : hash;
  const options = optionsOf(texts);
  const { report, progress, error, isDone, isRunning, isStopped, stop, resume } = useReport(
    patch === undefined ? undefined : { patch, ...options },
  );
  const hasOwn = Object.values(options).some(Boolean);

  const body = () => {
    if (error) return <Failure title="The damage is not known" message={error} retry={resume} />;
    if (report) return <Report report={report} isWhole={Boolean(isDone)} />;
    if (isRunning) return <Loading>Reading the first texts</Loading>;
    return (
      <Empty icon={Radar} title="What else does the edit change?">
        {isStopped
          ? 'The report was stopped before its first result.'
          : 'Write an edit below. The base and the patched model then read ordinary text and answer everyday prompts, and you see the worst differences first.'}
      </Empty>
    );
  };

  return (
    <>
      <div className="bar wrap">
        {tabs}
        <Button icon={SlidersHorizontal} look="quiet" aria-pressed={hasOwn} onClick={() => setEditing(true)}>
          Your own texts
        </Button>
        <div className="row grow end">
          {isRunning && progress && <ProgressBar progress={progress} />}
          {isBroken && <span className="badge bad">The script has a mistake</span>}
          {waits && <span className="badge caution">Run the script first</span>}
        </div>
        {isRunning && (
          <Button icon={Square} onClick={stop}>
            Stop
          </Button>
        )}
        {isStopped && (
          <Button icon={Play} look="primary" onClick={resume}>
            Resume
          </Button>
        )}
      </div>
      {body()}
      {isEditing && <OwnTexts onClose={() => setEditing(false)} />}
    </>
  );
}
