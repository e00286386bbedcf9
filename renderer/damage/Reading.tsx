// The one damage reading that stands beside a reward.
import {
  type DamageReading,
  describeDamage,
  describeDrift,
  describeSpot,
  type Level,
  showDrift,
} from '../../main/analysis/damage/reading';
import { useCall } from '../host/use-call';
import { Spinner } from '../ui/states';
import './damage.css';

export const LOOKS: Record<Level, string> = { none: 'good', slight: 'caution', heavy: 'bad' };
const WORDS: Record<Level, string> = { none: 'No damage', slight: 'Slight damage', heavy: 'Heavy damage' };

export const LevelBadge = ({ level, title }: { level: Level; title?: string }) => (
  <span className={`badge ${LOOKS[level]}`} title={title}>
    {WORDS[level]}
  </span>
);

/** For a row of a list. */
export const DamageBadge = ({ reading }: { reading: DamageReading }) => (
  <LevelBadge level={reading.level} title={`Damage: ${describeDamage(reading)}\nRead on ${reading.sample}`} />
);

/** `onOpen` leads to the whole report, and makes the line shorter. */
export function DamageLine({ reading, onOpen }: { reading: DamageReading; onOpen?: () => unknown }) {
  const { level, worst, sample } = reading;
  return (
    <div className="damage-line" role="status" aria-label="Damage" title={`Read on a quick sample, ${sample}`}>
      <LevelBadge level={level} />{' '}
      {onOpen ? (
        <button type="button" className="link muted" title="Open the damage report" onClick={onOpen}>
          drift {showDrift(reading.drift)}
        </button>
      ) : (
        <span className="muted">{describeDrift(reading)}</span>
      )}
      {worst && level !== 'none' && (
        <small className="words" title={describeSpot(worst)}>
          {describeSpot(worst)}
        </small>
      )}
    </div>
  );
}

export const Measuring = () => (
  <div className="damage-line muted">
    <Spinner /> Measuring the damage
  </div>
);

export const Unmeasured = ({ reason }: { reason: string }) => (
  <small className="damage-line muted words">The damage is not known. {reason}</small>
);

/** Measures a patch that the host holds. */
export function PatchDamage({ patch, onOpen }: { patch: string; onOpen?: () => unknown }) {
  const { data, error, loading } = useCall('damage', { patch });
  if (error) return <Unmeasured reason={error} />;
  return data && !loading ? <DamageLine reading={data} onOpen={onOpen} /> : <Measuring />;
}
