import type { ReactNode } from 'react';
import { plural } from '../../main/common/text';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { useReviewer } from '../host/viewer';
import { useApp } from '../state/app';
import { cancelJob, useJob } from '../state/jobs';
import { cannotRunIt, hasItsModel, regradeSubject, type Reviewed, useReview } from '../state/review';
import { Button } from '../ui/Button';
import { dateAndTime, score } from '../ui/format';
import { ProgressBar, Spinner } from '../ui/states';
import { Cited } from './Cited';
import { OpenItsModel } from './OpenItsModel';

const LOOKS = {
  exact: ['Exact', 'good'],
  within_rounding: ['Within rounding', 'good'],
  same: ['Same', 'good'],
  different: ['Different', 'bad'],
  cannot_tell: ["Can't be told", ''],
  not_comparable: ['Not comparable', ''],
} as const;

/** Someone who is only passing through the queue shouldn't start a replay. */
const PAUSE_MS = 200;

const Verdict = ({ of, verdict, children }: { of: string; verdict: keyof typeof LOOKS; children?: ReactNode }) => (
  <p className="words">
    <span className={`badge ${LOOKS[verdict][1]}`} role="status" aria-label={of}>
      {LOOKS[verdict][0]}
    </span>{' '}
    {children}
  </p>
);

function Replay({ id }: { id: string }) {
  const { data, error, retry } = useCall('verify', { id }, { wait: PAUSE_MS });
  if (error)
    return (
      <>
        <p className="bad words">The replay failed. {error}</p>
        <Button onClick={retry}>Try again</Button>
      </>
    );
  if (!data)
    return (
      <p className="row muted">
        <Spinner /> Replaying the calls
      </p>
    );
  const { verdict, reason, rows = [], inferred = [] } = data.weights;
  return (
    <>
      <Verdict of="Weights verdict" verdict={verdict}>
        {reason}
      </Verdict>
      {rows.length > 0 && (
        <div className="row wrap tags">
          {rows.map(({ tensor, row, code }) => (
            <Cited key={`${tensor} ${row}`} citation={{ tensor, row }} text={code} />
          ))}
        </div>
      )}
      {inferred.length > 0 && (
        <details>
          <summary>{plural(inferred.length, 'handle')} inferred, since no record names them</summary>
          {inferred.map(({ call, handle, array, is_only_fit: isOnly }) => (
            <p key={`${call} ${handle}`} className="muted words">
              <Cited citation={{ call }} /> took {array},{' '}
              {isOnly ? 'the only array that fits' : 'the best of several that fit'}.
            </p>
          ))}
        </details>
      )}
    </>
  );
}

function Reward({ rollout: { notComparable, regrade } }: { rollout: Reviewed }) {
  const job = useJob('regrade', useReview(regradeSubject));
  const { progress, error } = job ?? {};
  const result = error ? undefined : (job?.result ?? regrade);
  const blind = useReviewer((reviewer) => reviewer.blind);
  const cannotRun = useApp(cannotRunIt);
  if (notComparable !== undefined || result?.verdict === 'not_comparable')
    return (
      <Verdict of="Reward verdict" verdict="not_comparable">
        {notComparable ?? result!.reason}
      </Verdict>
    );
  if (progress)
    return (
      <div className="row">
        <ProgressBar progress={progress} />
        <Button onClick={() => cancelJob(job)}>Cancel</Button>
      </div>
    );
  if (!result && cannotRun) return <Verdict of="Reward verdict" verdict="cannot_tell" />;
  if (!result)
    return (
      <>
        {error && <p className="bad words">The grade failed. {error}</p>}
        <CommandButton command="regrade">
          Grade it again <kbd aria-hidden>G</kbd>
        </CommandButton>
      </>
    );
  const { verdict, reason, recorded, regraded, provenance } = result;
  return (
    <Verdict of="Reward verdict" verdict={verdict}>
      {!blind && regraded !== undefined && `${score(regraded)} now, and ${score(recorded!)} on record. `}
      {reason}{' '}
      <span className="muted">
        Graded again {dateAndTime(provenance.graded_at)}, with the scorer {provenance.scorer_version} on{' '}
        {provenance.provider}.
      </span>
    </Verdict>
  );
}

export function Verification({ rollout }: { rollout: Reviewed }) {
  const hasModel = useApp(({ model }) => hasItsModel(undefined, model));
  return (
    <section aria-label="Verify">
      <h3 className="eyebrow">Verify</h3>
      <dl className="facts verification">
        <dt>Weights</dt>
        <dd>
          {hasModel ? (
            <Replay id={rollout.entry.id} />
          ) : (
            <>
              <Verdict of="Weights verdict" verdict="cannot_tell" />
              <OpenItsModel entry={rollout.entry} />
            </>
          )}
        </dd>
        <dt>Reward</dt>
        <dd>
          <Reward rollout={rollout} />
        </dd>
      </dl>
    </section>
  );
}
