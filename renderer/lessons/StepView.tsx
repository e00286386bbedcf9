import { Check, Play, X } from 'lucide-react';
import { type FormEvent, useState } from 'react';
import { plural } from '../../main/common/text';
import type { Lesson, Step } from '../../main/lessons/lesson';
import type { Played } from '../../main/lessons/player';
import { NetworkDrawing } from '../circuits/NetworkDrawing';
import { useCall } from '../host/use-call';
import { SandboxOnly } from '../shell/gates';
import { openModel, shortName, useApp } from '../state/app';
import { newDraft, useDraft } from '../state/draft';
import { forgetEdits, type LessonKey, useLesson } from '../state/lesson';
import { showScore } from '../state/tasks';
import { AnswerText } from '../ui/AnswerText';
import { Button } from '../ui/Button';
import { Failure, Loading, ProgressBar } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { ProseView } from './ProseView';

const Mark = ({ holds }: { holds: boolean }) =>
  holds ? (
    <Check className="good" size="1.1em" role="img" aria-label="Holds" />
  ) : (
    <X className="bad" size="1.1em" role="img" aria-label="Does not hold" />
  );

function Results({ step, played: { rows, changed, printed } }: { step: Step; played: Played }) {
  const [chosen, setChosen] = useState<number>();
  const at =
    chosen ??
    Math.max(
      0,
      rows.some(({ holds }) => holds === false) ? rows.findIndex(({ holds }) => holds === false) : rows.length - 1,
    );
  const drawing = rows[at]?.drawing;
  const isPatched = changed > 0 || step.kind === 'undo';
  return (
    <>
      {drawing && <NetworkDrawing drawing={drawing} />}
      <div className={drawing ? 'scroll under-drawing' : 'scroll'} tabIndex={0} role="region" aria-label="Results">
        {printed.length > 0 && <pre>{printed.join('\n')}</pre>}
        {rows.length > 0 && (
          <table className="items" aria-label="Answers">
            <thead>
              <tr>
                <th>{drawing ? 'Input' : rows[0]!.isMeasure ? 'Measure' : 'Prompt'}</th>
                <th>
                  <BaseTag />
                </th>
                {isPatched && (
                  <th>
                    <PatchTag hash={undefined} label={`${plural(changed, 'weight')} changed`} />
                  </th>
                )}
                {rows.some(({ expects }) => expects) && <th className="expected">Expected</th>}
              </tr>
            </thead>
            <tbody>
              {rows.map(({ prompt, base, now, expects, holds, isMeasure }, i) => (
                <tr key={i} aria-current={drawing && i === at ? 'true' : undefined}>
                  <td className="words">
                    {drawing ? (
                      <button type="button" className="link" title="Draw this input" onClick={() => setChosen(i)}>
                        {prompt}
                      </button>
                    ) : (
                      prompt
                    )}
                  </td>
                  <td>
                    <AnswerText side="base" answer={{ text: base }} other={isMeasure ? undefined : { text: now }} />
                  </td>
                  {isPatched && (
                    <td>
                      <AnswerText
                        side="patched"
                        answer={{ text: now }}
                        other={isMeasure ? undefined : { text: base }}
                      />
                    </td>
                  )}
                  {rows.some((row) => row.expects) && (
                    <td>
                      {expects && (
                        <span className="answer">
                          <Mark holds={holds!} /> {expects}
                        </span>
                      )}
                    </td>
                  )}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
    </>
  );
}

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
          {picked !== undefined && played && (played.options[i] || i === picked) && (
            <Mark holds={played.options[i] ?? false} />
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

export function StepView({ lessonKey, lesson, at }: { lessonKey: LessonKey; lesson: Lesson; at: number }) {
  const [step, { subject }] = [lesson.steps[at]!, lesson];
  const { applied, picked, asked } = useLesson();
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const canRun = useApp(({ model }) => 'setup' in subject || (model !== undefined && !inEpisode));
  const isWaiting =
    step.kind === 'apply' ? applied[at] === undefined : step.kind === 'predict' && picked[at] === undefined;
  const typed = { ...applied, ...(step.kind === 'apply' && isWaiting && { [at]: '' }) };
  const query = useCall(
    'lessonStep',
    canRun ? { lesson: lessonKey, step: at, typed, asked: asked[at] || undefined } : undefined,
    { version: step },
  );
  const played = query.loading ? undefined : query.data;
  const isDone = played !== undefined && !isWaiting && played.holds;
  const unexpected = played && !isWaiting && !played.holds && !played.mistake;

  const hasStrayed = lesson.steps.some(
    ({ script, solution = script }, i) =>
      i <= at && applied[i] !== undefined && ![script.trim(), solution.trim()].includes(applied[i].trim()),
  );
  const canAsk = canRun && 'model' in subject && step.asks.length > 0 && !(step.kind === 'predict' && isWaiting);

  const results = () => {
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
          <p>Replies are kept as they end, so you can leave and come back.</p>
        </div>
      );
    if (!query.data) return <Loading>Running it</Loading>;
    return (
      <div className="awaited" aria-busy={query.loading}>
        <Results step={step} played={query.data} />
      </div>
    );
  };
  const tryIt = (): Promise<void> =>
    newDraft({ script: played!.script, name: lesson.title }).then(() => showScore('answers'));
  return (
    <div
      className={
        step.asks.length > 0 || step.suite || step.audit || query.data?.printed.length
          ? 'lesson-body split-in-two'
          : 'lesson-body'
      }
    >
      <div className="scroll lesson-text" tabIndex={0} role="region" aria-label="Step">
        <span className="eyebrow">{step.kind}</span>
        <h3>{step.title}</h3>
        {at === 0 && <ProseView parts={lesson.intro} />}
        <ProseView parts={step.text} />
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
        <p role="status" aria-label="Outcome" className={isDone ? 'good' : 'bad words'}>
          {played?.mistake}
          {isDone &&
            step.kind === 'apply' &&
            (played.rows.some(({ expects }) => expects) ? 'Every check holds.' : 'Applied.')}
          {unexpected &&
            (step.kind === 'apply'
              ? 'Not yet: a check fails.'
              : 'That is not what the lesson expects. The edits so far, or the model, differ from its own.')}
        </p>
        {isDone && <ProseView parts={step.after} />}
        {unexpected && hasStrayed && step.solution === undefined && (
          <div className="row">
            <Button onClick={forgetEdits}>Go back to the lesson's edits</Button>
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
