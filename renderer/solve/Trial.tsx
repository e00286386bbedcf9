import type { Wishes } from '../../main/analysis/solve/wishes';
import { PatchDamage } from '../damage/Reading';
import { useCall } from '../host/use-call';
import { probePrompt } from '../probe/store';
import { show } from '../state/app';
import { useEvaluation } from '../state/evaluation';
import { wishesOf } from '../state/solve';
import { AnswerText } from '../ui/AnswerText';
import { Awaited } from '../ui/states';

const GROUPS = [
  ['wording', 'Other wordings', 'taken'],
  ['neighbour', 'Other subjects', 'unchanged'],
  ['subject', 'Other questions on the subject', 'unchanged'],
] as const;

/** How a solved edit fares on prompts that it was not fitted on. */
export function Trial({ solved }: { solved: Wishes & { before: string; after: string } }) {
  const { before, after } = solved;
  const trial = useCall('solveTrial', { ...wishesOf(solved), before, after });
  const isOutdated = useEvaluation(({ patch }) => patch?.sha256 !== after);
  return (
    <div className="stack padded">
      <p role="status">
        {isOutdated
          ? 'The script has changed since. This is how the edit fared when it was solved.'
          : 'The edit is now a statement in the script, where you can mute or scale it.'}
      </p>
      <PatchDamage patch={after} onOpen={isOutdated ? undefined : () => show('sideEffects')} />
      <Awaited query={trial} loading="Trying prompts that it was not fitted on">
        {(rows) =>
          GROUPS.map(([group, title, verb]) => {
            const some = rows.filter((row) => row.group === group);
            return (
              some.length > 0 && (
                <section key={group} className="trial" aria-label={title}>
                  <h3>
                    {title}{' '}
                    <span className="muted">
                      {some.filter(({ success }) => success).length} of {some.length} {verb}
                    </span>
                  </h3>
                  {some.map(({ prompt, raw, system, before: was, after: text, success }) => (
                    <div key={`${system} ${prompt}`}>
                      <button
                        type="button"
                        className="words link muted"
                        title="Open in the probe"
                        onClick={() => probePrompt(prompt, raw, system)}
                      >
                        {prompt}
                      </button>
                      {system !== undefined && <small className="reason">Under the system prompt “{system}”</small>}
                      <AnswerText side="patched" answer={{ text, success }} other={{ text: was }} />
                      {group !== 'wording' && was !== text && <small className="reason">Before: {was}</small>}
                    </div>
                  ))}
                </section>
              )
            );
          })
        }
      </Awaited>
    </div>
  );
}
