import { Fragment } from 'react';
import { Folded } from '../agent/Folded';
import { useReviewer } from '../host/viewer';
import type { Reviewed } from '../state/review';
import { fileName } from '../ui/format';

export function RecordTab({ rollout: { entry, madeBy, unknown } }: { rollout: Reviewed }) {
  const blind = useReviewer((reviewer) => reviewer.blind);
  const facts = {
    Id: entry.id,
    Trace: entry.trace_id,
    Model: entry.model_id && `${entry.model_id}${entry.revision ? `@${entry.revision}` : ''}`,
    Items: madeBy.items,
    Scorer: madeBy.scorer,
    Device: madeBy.provider,
    Mode: madeBy.mode,
    Place: entry.path,
    Files: Object.values(entry.parts)
      .map((part: string | { path: string }) => fileName(typeof part === 'string' ? part : part.path))
      .join(', '),
  };
  return (
    <div className="scroll sections" tabIndex={0} role="region" aria-label="Record">
      <section>
        <dl className="facts">
          {Object.entries(facts).map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd className={value ? undefined : 'muted'}>{value || 'Not recorded'}</dd>
            </Fragment>
          ))}
        </dl>
      </section>
      {unknown.length > 0 && (
        <section>
          <h3 className="eyebrow">Other fields</h3>
          {blind ? (
            <p className="muted">Hidden in blind mode, since they may hold the reward.</p>
          ) : (
            unknown.map(({ file, json }) => <Folded key={file} summary={file} text={json} />)
          )}
        </section>
      )}
    </div>
  );
}
