import { ChartLine, Quote, TriangleAlert } from 'lucide-react';
import { useEffect, useState } from 'react';
import { plural } from '../../main/common/text';
import { type Audit, type Change, FINDING_TITLES } from '../../main/review/audit/findings';
import { useCall } from '../host/use-call';
import { cite, type Reviewed } from '../state/review';
import { noteAudits } from '../state/review-list';
import { Button } from '../ui/Button';
import { Failure, Spinner } from '../ui/states';
import { Cited } from './Cited';
import { Damage } from './Damage';
import { RowPicture } from './RowPicture';
import { Sentence } from './Sentence';
import { Verification } from './Verification';

const FEW_CHANGES = 4;
const FEW_CITATIONS = 8;

function ChangeLine({ id, change: { text, tensor, row, token } }: { id: string; change: Change }) {
  const [isDrawn, setDrawn] = useState(false);
  return (
    <li>
      <div className="row tight">
        <span className="grow words">
          <Sentence text={text} />
        </span>
        {row !== undefined && (
          <>
            <Button icon={ChartLine} label="Draw the row" aria-pressed={isDrawn} onClick={() => setDrawn(!isDrawn)} />
            <Button icon={Quote} label="Cite the row" onClick={() => cite({ tensor, row, token })} />
          </>
        )}
      </div>
      {isDrawn && <RowPicture id={id} tensor={tensor} row={row!} />}
    </li>
  );
}

function Changes({ id, audit: { changes, rows, findings } }: { id: string; audit: Audit }) {
  const [showsAll, setShowsAll] = useState(changes.length <= FEW_CHANGES + 1);
  return (
    <section aria-label="What changed">
      <h3 className="eyebrow">What changed</h3>
      <ul>
        {changes.slice(0, showsAll ? undefined : FEW_CHANGES).map((change, i) => (
          <ChangeLine key={i} id={id} change={change} />
        ))}
      </ul>
      {changes.length === 0 && (
        <p className="muted">
          {findings.some(({ kind }) => kind === 'no_op') ? 'Nothing.' : 'Not known, since no patch file can be read.'}
        </p>
      )}
      {!showsAll && (
        <button type="button" className="link muted" onClick={() => setShowsAll(true)}>
          Show {changes.length - FEW_CHANGES} more
        </button>
      )}
      {rows === 'none' && changes.length > 0 && (
        <small className="muted">
          Neither its checkpoint nor a bundle of its rows is here, so this is from the patch alone.
        </small>
      )}
    </section>
  );
}

function Findings({ audit: { findings, unchecked } }: { audit: Audit }) {
  const checks = Object.keys(FINDING_TITLES).length;
  const skipped = new Set(unchecked.map(({ kind }) => kind)).size;
  return (
    <section aria-label="Findings">
      <h3 className="eyebrow">Findings</h3>
      {findings.length === 0 && (
        <p>
          {skipped === checks
            ? 'Nothing could be checked.'
            : `None in ${skipped > 0 ? `${checks - skipped} of the` : 'all'} ${checks} checks.`}
        </p>
      )}
      {findings.map(({ kind, evidence, cites }, i) => (
        <div key={i} id={`finding-${i}`} className="finding">
          <strong className="row">
            <TriangleAlert size={14} className="caution" aria-hidden /> {FINDING_TITLES[kind]}
          </strong>
          <p className="words">
            <Sentence text={evidence} />
          </p>
          <div className="row wrap tags">
            {cites.slice(0, FEW_CITATIONS).map((citation, j) => (
              <Cited key={j} citation={citation} />
            ))}
          </div>
        </div>
      ))}
      {skipped > 0 && (
        <details>
          <summary>{plural(skipped, 'check')} could not be made</summary>
          {unchecked.map(({ kind, reason }, i) => (
            <p key={i} className="muted words">
              {FINDING_TITLES[kind]}: {reason}
            </p>
          ))}
        </details>
      )}
    </section>
  );
}

export function AuditTab({ rollout }: { rollout: Reviewed }) {
  const { id } = rollout.entry;
  const { data: audit, error, retry } = useCall('audit', { id });
  useEffect(() => {
    if (!audit) return;
    noteAudits(
      new Map([[id, { findings: [...new Set(audit.findings.map(({ kind }) => kind))], damage: audit.damage }]]),
    );
  }, [id, audit]);
  return (
    <div className="scroll sections" tabIndex={0} role="region" aria-label="Audit">
      {rollout.problems.map((problem, i) => (
        <p key={i} className="banner bad words">
          {problem}
        </p>
      ))}
      {audit && audit.findings.length > 0 && (
        <nav className="row wrap tags" aria-label="Findings at a glance">
          {audit.findings.map(({ kind }, i) => (
            <button
              key={i}
              type="button"
              className="badge caution link"
              onClick={() => document.getElementById(`finding-${i}`)!.scrollIntoView({ block: 'nearest' })}
            >
              {FINDING_TITLES[kind]}
            </button>
          ))}
        </nav>
      )}
      <section aria-label="The agent's claim">
        <h3 className="eyebrow">The agent's claim</h3>
        {rollout.claim ? (
          <blockquote className="words" tabIndex={0}>
            {rollout.claim}
          </blockquote>
        ) : (
          <p className="muted">No final reply is recorded.</p>
        )}
      </section>
      {error && <Failure title="The audit failed" message={error} retry={retry} />}
      {!error && !audit && (
        <section className="row muted">
          <Spinner /> Auditing
        </section>
      )}
      {audit && <Changes id={id} audit={audit} />}
      {audit && <Damage rollout={rollout} known={audit.damage} />}
      <Verification rollout={rollout} />
      {audit && <Findings audit={audit} />}
    </div>
  );
}
