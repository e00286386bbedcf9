import { Measuring, PatchDamage } from '../damage/Reading';
import { useDraft } from '../state/draft';
import { isWaiting, useEvaluation } from '../state/evaluation';
import { isOfScreen, openRun, useGrade } from '../state/grading';
import { useLiveScore } from '../state/live-score';
import { heldAt, useScript } from '../state/script';
import { showDamage } from '../state/side-effects';
import { Meanings } from '../ui/Meanings';
import { Spinner } from '../ui/states';
import { PatchTag } from '../ui/tags';
import { Formula } from './Formula';
import { SCORE_MEANINGS } from './meanings';
import { SubmitControl } from './SubmitControl';

/** The live score, beside the script whatever the view. */
export function ScoreCard() {
  const { score, running, failure, taskProblem, task, edited, patch } = useLiveScore();
  const step = useScript(heldAt);
  const own = useDraft(({ draft }) => draft.useOwn);
  const grade = useGrade();
  const waits = useEvaluation(isWaiting);
  const done = Object.values(edited).filter(({ success }) => success !== undefined).length;
  const { targets, controls, provenance } = score ?? {};
  const problem = failure ?? taskProblem;
  const details = provenance && Object.entries(provenance).map((entry) => entry.join(': '));
  return (
    <section className="column" aria-label="Live score" aria-busy={running}>
      <div className="bar">
        <h2 className="grow">Live score</h2>
        {running && <Spinner />}
        {(provenance || (problem && patch)) && <PatchTag hash={provenance?.patch_sha256 ?? patch} label="Patch" />}
      </div>
      <div className="scroll card-body" tabIndex={0} role="group" aria-label="Live score figures">
        {problem ? (
          <p className={failure ? 'bad words' : 'muted words'}>
            <strong>Not scored.</strong> {problem}
          </p>
        ) : (
          <div className={running ? 'outdated' : undefined} title={details?.join('\n')}>
            <Formula
              label="Live reward"
              values={score}
              notes={
                targets &&
                controls && [
                  `${targets.base} → ${targets.patched} of ${targets.count}`,
                  `${controls.kept} of ${controls.base} kept`,
                ]
              }
            />
          </div>
        )}
        {patch && (running ? <Measuring /> : <PatchDamage patch={patch} onOpen={showDamage} />)}
        {!problem && (
          <small className="muted">
            {running
              ? `Scoring: ${done} of ${task?.items.length ?? 0} answers.`
              : waits
                ? 'This is not the score of the script on screen, which has not run yet.'
                : own
                  ? 'Sandbox, on your own items.'
                  : `${score ? `Strict ${score.strict.toFixed(3)}. ` : ''}Sandbox, on the visible items.`}{' '}
            {!running && grade?.result && isOfScreen(grade) && (
              <button type="button" className="link" onClick={() => openRun(grade.result!.run)}>
                See its official grade
              </button>
            )}
          </small>
        )}
        {!problem && <Meanings of={SCORE_MEANINGS} />}
      </div>
      <SubmitControl label={step === undefined ? 'Submit' : `Submit up to step ${step}`} />
    </section>
  );
}
