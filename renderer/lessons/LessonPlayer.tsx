import { ArrowLeft, ChevronLeft, ChevronRight, Presentation, RefreshCw } from 'lucide-react';
import { useEffect, useState } from 'react';
import { plural } from '../../main/common/text';
import type { Progress } from '../../main/common/work';
import type { Lesson } from '../../main/lessons/lesson';
import { choose } from '../files/choose';
import { openPath } from '../files/open';
import { call, latestOnly } from '../host/client';
import { useCall } from '../host/use-call';
import { notify } from '../state/app';
import { useIsBrowseOnly } from '../state/browsing';
import { followLesson, type LessonKey, openLesson, rereadLesson, useLesson } from '../state/lesson';
import { Button } from '../ui/Button';
import { Failure, Loading, ProgressBar } from '../ui/states';
import { StepView } from './StepView';

const KEYS: Record<string, number> = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };

const nextSignal = latestOnly();

function useKeys(count: number): void {
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (
        document.querySelector('dialog[open]') ||
        event.defaultPrevented ||
        event.altKey ||
        event.ctrlKey ||
        event.metaKey
      )
        return;
      if (event.key === 'Escape') useLesson.setState({ presenting: false });
      // A presenter's clicker sends the page keys, wherever the cursor is.
      const by =
        event.key.startsWith('Arrow') && (event.target as Element).closest('textarea, input')
          ? undefined
          : KEYS[event.key];
      if (by) useLesson.setState(({ step }) => ({ step: Math.max(0, Math.min(count - 1, step + by)) }));
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [count]);
}

function Saving({ lesson, lessonKey }: { lesson: Lesson; lessonKey: LessonKey }) {
  const [progress, setProgress] = useState<Progress>();
  const canPlay = !useIsBrowseOnly() || 'setup' in lesson.subject;
  const save = async (as: 'html' | 'md'): Promise<void> => {
    const name = `${lesson.title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '-')
      .slice(0, 60)}.${as}`;
    const path = await choose(
      { mode: 'save', title: as === 'html' ? 'Export the lesson as one page' : 'Save a copy to edit', name },
      `.${as}`,
    );
    if (typeof path !== 'string') return;
    setProgress({ label: 'Playing the lesson' });
    const failed = await call(
      'saveLesson',
      { lesson: lessonKey, path, as },
      { signal: nextSignal(), onProgress: setProgress },
    ).finally(() => setProgress(undefined));
    if (as === 'md') {
      await openPath(path);
      return notify(`This is now your copy, ${path}. Edit it in any editor, and the lesson follows.`);
    }
    notify(
      `Saved ${path}${failed > 0 ? `. In ${plural(failed, 'step')} the model did not do what the text expects.` : ''}`,
      { isError: failed > 0 },
    );
  };
  return progress ? (
    <>
      <ProgressBar progress={progress} />
      <Button onClick={nextSignal}>Cancel</Button>
    </>
  ) : (
    <>
      <Button look="quiet" onClick={() => save('md')}>
        Save a copy
      </Button>
      {canPlay && (
        <Button look="quiet" onClick={() => save('html')}>
          Export as HTML
        </Button>
      )}
    </>
  );
}

export function LessonPlayer({ lessonKey }: { lessonKey: LessonKey }) {
  const { step: at, presenting, reads, read } = useLesson();
  const { data: lesson, error, loading, retry } = useCall('lesson', { lesson: lessonKey }, { version: reads });
  const isFollowed = lesson?.version === read?.version;
  useEffect(() => void (lesson && !loading && !isFollowed && followLesson(lesson)), [lesson, loading, isFollowed]);
  useKeys(lesson?.steps.length ?? 1);
  const back = (
    <Button icon={ArrowLeft} look="quiet" onClick={() => openLesson(undefined)}>
      All lessons
    </Button>
  );
  if (error)
    return (
      <div className="column">
        <Failure title="This lesson can't be read" message={error} retry={retry} actions={back} />
      </div>
    );
  if (!lesson || !isFollowed) return <Loading>Reading the lesson</Loading>;
  const { steps } = lesson;
  const go = (step: number): void => useLesson.setState({ step });
  return (
    <section className="column lesson" aria-label="Lesson">
      <div className="bar">
        {back}
        <h2 className="grow clipped">{lesson.title}</h2>
        {'path' in lessonKey && <Button icon={RefreshCw} label="Read the file again" onClick={rereadLesson} />}
        {!presenting && <Saving lesson={lesson} lessonKey={lessonKey} />}
        <Button
          icon={Presentation}
          aria-pressed={presenting}
          onClick={() => useLesson.setState({ presenting: !presenting })}
        >
          Present
        </Button>
      </div>
      <StepView key={`${lesson.version} ${at}`} lessonKey={lessonKey} lesson={lesson} at={at} />
      <nav className="row lesson-steps" aria-label="Steps">
        <Button icon={ChevronLeft} disabled={at === 0} onClick={() => go(at - 1)}>
          Back
        </Button>
        <span className="row tight grow">
          {steps.map(({ kind, title }, i) => (
            <Button
              key={i}
              look="quiet"
              title={title}
              aria-current={i === at ? 'step' : undefined}
              aria-label={`Step ${i + 1}, ${kind}`}
              onClick={() => go(i)}
            >
              {i + 1}
              {steps.length <= 9 && ` ${kind}`}
            </Button>
          ))}
        </span>
        <Button
          icon={ChevronRight}
          look="primary"
          repeats={at + 1 < steps.length}
          onClick={() => (at + 1 < steps.length ? go(at + 1) : openLesson(undefined))}
        >
          {at + 1 < steps.length ? 'Next' : 'Finish'}
        </Button>
      </nav>
    </section>
  );
}
