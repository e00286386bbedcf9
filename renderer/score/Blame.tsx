import { Scale } from 'lucide-react';
import { useEvaluation } from '../state/evaluation';
import { type Score, useLiveScore } from '../state/live-score';
import { useScript } from '../state/script';
import { score, signed } from '../ui/format';
import { Empty } from '../ui/states';
import { PatchTag } from '../ui/tags';
import { TrialButtons } from './TrialButtons';
import { obstacleToTrials, runTrials, useTrials } from './trials';

const MEASURES = ['gain', 'retention', 'reward'] as const;
const MAX_LISTED = 4;

/** What the whole script does to items that it doesn't do without one statement. */
function Flips({ whole, without }: { whole: Score; without: Score }) {
  const items = useLiveScore(({ task }) => task?.items);
  const only = (a: string[], b: string[]): string[] => a.filter((id) => !b.includes(id));
  const lists = [
    { verb: 'breaks', look: 'bad', ids: [...only(whole.broken, without.broken), ...only(without.fixed, whole.fixed)] },
    { verb: 'fixes', look: 'good', ids: [...only(whole.fixed, without.fixed), ...only(without.broken, whole.broken)] },
  ].filter(({ ids }) => ids.length > 0);
  if (lists.length === 0) return <span className="muted">No item depends on it.</span>;
  return lists.map(({ verb, look, ids }) => (
    <details key={verb} open={verb === 'breaks' && ids.length <= MAX_LISTED}>
      <summary>
        <span className={`badge ${look}`}>
          {verb} {ids.length}
        </span>
      </summary>
      {ids.map((id) => (
        <small key={id} className="reason words">
          {items?.find((item) => item.id === id)?.prompt ?? id}
        </small>
      ))}
    </details>
  ));
}

export function Blame() {
  const state = useTrials('blame');
  const effects = useEvaluation((evaluation) => evaluation.effects);
  const entries = useScript(({ outline }) => outline).entries.filter(
    (entry) =>
      entry.kind === 'assignment' && effects.some(({ line, column }) => line === entry.line && column === entry.column),
  );
  if (entries.length === 0) {
    return (
      <Empty icon={Scale} title="Nothing to blame yet">
        {obstacleToTrials() ??
          'Write statements that change the weights. Blame then drops each in turn, to show which earns the gain and which breaks a control.'}
      </Empty>
    );
  }
  const start = (): Promise<void> =>
    runTrials('blame', [
      { text: 'The whole script', edit: { from: 0, to: 0, text: '' } },
      ...entries.map(({ line, text, from, to }) => ({ line, text, edit: { from, to, text: 'pass' } })),
    ]);
  const whole = state.trials[0]?.score;
  return (
    <>
      <div className="row padded">
        <TrialButtons verb="Run blame" state={state} run={start} />
        {!state.job?.progress && (
          <span className="muted">
            Each statement is dropped in turn. Its share is the score with it, minus the score without.
          </span>
        )}
      </div>
      {state.trials.length > 0 && (
        <table className="data blame" aria-label="Blame">
          <thead>
            <tr>
              <th>Statement</th>
              {['Gain', 'Retention', 'Reward'].map((head) => (
                <th key={head} className="figure">
                  {head}
                </th>
              ))}
              <th>Items</th>
              <th>Weights</th>
            </tr>
          </thead>
          <tbody>
            {state.trials.map(({ line, text, score: result, failure }, i) => (
              <tr key={i}>
                <td>
                  {line ? (
                    <code className="words">
                      <span className="muted">{line} </span>
                      {text}
                    </code>
                  ) : (
                    <strong>{text}</strong>
                  )}
                </td>
                {result && whole ? (
                  <>
                    {MEASURES.map((measure) => {
                      const share = whole[measure] - result[measure];
                      return (
                        <td key={measure} className={`figure ${share > 0 ? 'good' : share < 0 ? 'bad' : ''}`}>
                          {line ? signed(share) : score(whole[measure])}
                        </td>
                      );
                    })}
                    <td>
                      {line ? (
                        <Flips whole={whole} without={result} />
                      ) : (
                        `${whole.fixed.length} fixed, ${whole.broken.length} broken`
                      )}
                    </td>
                    <td>
                      <PatchTag hash={result.provenance.patch_sha256} label={line ? 'Without' : 'Patch'} />
                    </td>
                  </>
                ) : (
                  <td colSpan={5} className={failure ? 'bad' : 'muted'}>
                    {failure
                      ? `Not scored. ${failure}`
                      : result
                        ? `Without it, the script scores ${score(result.reward)}.`
                        : 'Waiting'}
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </>
  );
}
