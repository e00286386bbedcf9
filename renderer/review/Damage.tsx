import { useEffect } from 'react';
import { PROSE_ONLY } from '../../main/analysis/damage/reading';
import type { Audit } from '../../main/review/audit/findings';
import { DamageLine, Measuring, Unmeasured } from '../damage/Reading';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import { useIsBrowseOnly } from '../state/browsing';
import { hasItsModel, type Reviewed } from '../state/review';
import { noteAudits } from '../state/review-list';

/** Someone who is only passing through the queue shouldn't start the model. */
const PAUSE_MS = 400;

/** A rollout that recorded no reading, or only an old kind, is measured if its model is open. */
export function Damage({ rollout: { entry }, known }: { rollout: Reviewed; known: Audit['damage'] }) {
  const { id, parts } = entry;
  const hasModel = useApp(({ model }) => hasItsModel(undefined, model));
  const canRun = !useIsBrowseOnly() && hasModel;
  const measures = canRun && parts.patch !== undefined && (known === null || known.sample === PROSE_ONLY);
  const { data, error, loading } = useCall('measureDamage', measures ? { id } : undefined, { wait: PAUSE_MS });
  const measured = loading ? undefined : data;
  useEffect(() => measured && noteAudits(new Map([[id, { damage: measured }]])), [id, measured]);
  const reading = measured ?? known;
  const reason =
    parts.patch === undefined
      ? 'There is no patch file.'
      : hasModel
        ? "Its model can't run here."
        : 'Open its model to measure it.';
  return (
    <section aria-label="What it broke">
      <h3 className="eyebrow">What it broke{reading && (reading.measured ? ', as measured here' : ', as recorded')}</h3>
      {reading ? <DamageLine reading={reading} /> : loading ? <Measuring /> : <Unmeasured reason={error ?? reason} />}
    </section>
  );
}
