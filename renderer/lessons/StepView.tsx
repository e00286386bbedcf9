import { Play } from 'lucide-react';
import { type FormEvent, useEffect, useRef, useState } from 'react';
import type { Step } from '../../main/lessons/lesson';
import type { Played } from '../../main/lessons/played';
import type { TraceBlock } from '../../main/lessons/trace-block';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { SandboxOnly } from '../shell/gates';
import { openModel, shortName, useApp } from '../state/app';
import { useIsBrowseOnly } from '../state/browsing';
import { newDraft, useDraft } from '../state/draft';
import { forgetEdits, type LessonKey, rereadLesson, useLesson } from '../state/lesson';
import { showScore } from '../state/tasks';
import { openTrace } from '../state/trace';
import { Button } from '../ui/Button';
import { Failure, Loading, ProgressBar } from '../ui/states';
import { ProseView } from './ProseView';
import { Mark, Results } from './Results';

function ScriptBox({ step, at }: { step: Step; at: number }) {
  const text = useLesson(({ typed }) => typed[at]) ?? step.script.trimEnd();
  const type = (next: string): void => useLesson.setState(({ typed }) => ({ typed: { ...typed, [at]: next } }));
  const apply = (next: string): void => useLesson.setState(({ applied }) => ({ applied: { ...applied, [at]: next } }));
  return (
    <>
      <textarea
        aria-label="Script"
        spellCheck={false}
        value={text}
        onChange={({ target }) => type(target.value)}
        onKeyDown={({ key, shiftKey, nativeEvent }) =>
          key === 'Enter' && shiftKey && [nativeEvent.preventDefault(), apply(text)]
        }
      />
      <div className="row">
        <Button icon={Play} look="primary" title="Shift+Enter" onClick={() => apply(text)}>
          Apply
        </Button>
        {step.solution !== undefined && (
          <Button look="quiet" onClick={() => [type(step.solution!), apply(step.solution!)]}>
            Show a solution
          </Button>
        )}
      </div>
    </>
  );
}

function Options({ step, at, played }: { step: Step; at: number; played: Played | undefined }) {
  const picked = useLesson((state) => state.picked[at]);
  return (
    <div className="stack options" role="group" aria-label="Your prediction">
      {step.options.map(({ label }, i) => (
        <Button
          key={i}
          aria-pressed={i === picked}
          onClick={() => useLesson.setState((state) => ({ picked: { ...state.picked, [at]: i } }))}
        >
          {label}
          {picked !== undefined && played?.options[i] !== undefined && (played.options[i] || i === picked) && (
            <Mark holds={played.options[i]} />
          )}
        </Button>
      ))}
    </div>
  );
}

function OwnPrompt({ at }: { at: number }) {
  const [text, setText] = useState(useLesson.getState().asked[at] ?? '');
  const ask = (event: FormEvent): void => {
    event.preventDefault();
    useLesson.setState(({ asked }) => ({ asked: { ...asked, [at]: text.trim() } }));
  };
  return (
    <form className="row own-prompt" onSubmit={ask}>
      <input
        className="grow"
        aria-label="Your own prompt"
        placeholder="Ask something of your own"
        maxLength={2000}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <Button type="submit">Ask</Button>
    </form>
  );
}

function OtherModel({ meant }: { meant: string }) {
  const open = useApp(({ model }) => model?.model_id);
  const id = meant.split('@')[0]!;
  if (open === undefined || open.toLowerCase() === id.toLowerCase()) return null;
  return (
    <div className="banner" role="status">
      <span className="grow">This lesson was written for {shortName(id)}. Another model may do something else.</span>
      <Button onClick={() => openModel(meant)}>Open that model</Button>
    </div>
  );
}

function outcomeOf({ kind, solution }: Step, { holds, hasStrayed, rows }: Played): { text: string; look: string } {
  const strayed = "Your edits are not the lesson's";
  if (kind === 'apply') {
    // Only an exercise asks the learner to meet its checks.
    if (!holds && hasStrayed && solution === undefined)
      return { text: "Your edit is applied. The checks were written for the lesson's own.", look: 'muted' };
    if (!holds) return { text: 'Not yet: a check fails.', look: 'bad' };
    return { text: rows.some(({ expects }) => expects) ? 'Every check holds.' : 'Applied.', look: 'good' };
  }
  if (hasStrayed && kind === 'predict')
    return { text: `${strayed}, so its options are not marked. The answer shows what happened.`, look: 'muted' };
  if (hasStrayed && rows.length > 0)
    return { text: `${strayed}, and these results are of yours.`, look: holds ? 'muted' : 'bad' };
  return { text: holds ? '' : 'That is not what the lesson expects.', look: 'bad' };
}

export function StepView({ lessonKey, lesson, at }: { lessonKey: LessonKey; lesson: Result<'lesson'>; at: number }) {
  const [step, { subject }] = [lesson.steps[at]!, lesson];
  const { typed: boxes, applied, picked, asked, reads } = useLesson();
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const isBrowseOnly = useIsBrowseOnly();
  const canRun = useApp(({ model }) => 'setup' in subject || (model !== undefined && !inEpisode && !isBrowseOnly));
  const isWaiting =
    step.kind === 'apply' ? applied[at] === undefined : step.kind === 'predict' && picked[at] === undefined;
  const typed = { ...applied, ...(step.kind === 'apply' && isWaiting && { [at]: '' }) };
  const query = useCall(
    'lessonStep',
    canRun ? { lesson: lessonKey, version: lesson.version, step: at, typed, asked: asked[at] || undefined } : undefined,
    { version: reads },
  );
  const played = query.loading ? undefined : (query.data ?? undefined);
  useEffect(() => void (query.data === null && rereadLesson()), [query.data]);

  // The results are of what was applied, and must not pass for those of what the box holds since.
  const isRetyped = applied[at] !== undefined && (boxes[at] ?? step.script).trim() !== applied[at].trim();
  const isDone = played !== undefined && !isWaiting && !isRetyped && played.holds;
  const outcome = played?.mistake
    ? { text: played.mistake, look: 'bad' }
    : isRetyped
      ? { text: 'The results are of the script as it was last applied.', look: 'muted' }
      : played && !isWaiting
        ? outcomeOf(step, played)
        : undefined;
  // What an exercise starts from is the lesson's own only until its step has been left.
  const hasOwnEdits = lesson.steps.some(
    ({ script, solution = script }, i) =>
      i <= at && applied[i] !== undefined && ![solution.trim(), i === at && script.trim()].includes(applied[i].trim()),
  );
  const isAstray = query.error !== undefined || (played !== undefined && (played.hasStrayed || !played.holds));
  // Until the results are in, it is not known whether the text is true of the learner's edits.
  const isTextHeld = hasOwnEdits && query.loading && !query.data && step.kind !== 'apply' && step.kind !== 'predict';
  // On a projector, what follows a learner's move would otherwise appear below the fold.
  const after = useRef<HTMLDivElement>(null);
  const hasMoved = played !== undefined && !isWaiting && (step.kind === 'apply' || step.kind === 'predict');
  useEffect(() => void (hasMoved && after.current!.scrollIntoView({ block: 'nearest' })), [hasMoved, played]);
  const canAsk = canRun && 'model' in subject && step.asks.length > 0 && !(step.kind === 'predict' && isWaiting);

  const results = () => {
    if (isBrowseOnly && !canRun)
      return (
        <div className="state">
          <p>This lesson's results need a model that can run.</p>
        </div>
      );
    if (query.error) return <Failure message={query.error} retry={query.retry} />;
    if (step.kind === 'predict' && isWaiting)
      return (
        <div className="state">
          <p>Make your prediction to see what happens.</p>
        </div>
      );
    if (query.progress)
      return (
        <div className="state">
          <ProgressBar progress={query.progress} />
          <p>Results are kept as they come, so you can leave and come back.</p>
        </div>
      );
    if (!query.data) return <Loading>Running it</Loading>;
    return (
      <div className="awaited" aria-busy={query.loading}>
        <Results step={step} played={query.data} asked={query.input!.asked} />
      </div>
    );
  };
  const explore = ({ pairs, raw, settings }: TraceBlock): Promise<void> =>
    openTrace({ ...settings, pairs, raw, on: 'base', name: lesson.title });
  const tryIt = (): Promise<void> =>
    newDraft({ script: played!.script, name: lesson.title }).then(() => showScore('answers'));
  return (
    <div
      className={
        step.asks.length > 0 || step.suite || step.audit || step.trace || query.data?.printed.length
          ? 'lesson-body split-in-two'
          : 'lesson-body'
      }
    >
      <div className="scroll lesson-text" tabIndex={0} role="region" aria-label="Step">
        <span className="eyebrow">{step.kind}</span>
        <h3>{step.title}</h3>
        {at === 0 && <ProseView parts={lesson.intro} />}
        {!isTextHeld && <ProseView parts={step.text} fold={query.data?.folds.text} />}
        {step.kind === 'apply' && <ScriptBox step={step} at={at} />}
        {step.kind === 'predict' && (
          <>
            {step.script && <pre>{step.script.trimEnd()}</pre>}
            <p>
              <span className="muted">{'setup' in subject ? 'The input:' : 'The prompt:'}</span> {step.asks[0]!.prompt}
            </p>
            <Options step={step} at={at} played={played} />
          </>
        )}
        <div className="stack" ref={after}>
          <p role="status" aria-label="Outcome" className={`words ${outcome?.look ?? ''}`}>
            {outcome?.text || undefined}
          </p>
          {isDone && <ProseView parts={step.after} fold={played.folds.after} />}
        </div>
        {hasOwnEdits && isAstray && (
          <div className="row">
            <Button onClick={forgetEdits}>Go back to the lesson's edits</Button>
          </div>
        )}
        {step.trace && played?.changed === 0 && (
          <div className="row aside">
            <Button look="quiet" onClick={() => explore(step.trace!)}>
              Explore this in Trace
            </Button>
          </div>
        )}
        {played && played.changed > 0 && 'model' in subject && !isWaiting && (
          <div className="row aside">
            <Button look="quiet" onClick={tryIt}>
              Go on from here in the sandbox
            </Button>
          </div>
        )}
      </div>
      <div className="column lesson-results">
        {'model' in subject && <OtherModel meant={subject.model} />}
        {'setup' in subject ? results() : <SandboxOnly>{results}</SandboxOnly>}
        {canAsk && <OwnPrompt key={at} at={at} />}
      </div>
    </div>
  );
}
