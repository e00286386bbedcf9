// The one damage reading that stands beside a reward.
import { ShieldAlert, ShieldCheck } from 'lucide-react';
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

const LOOKS: Record<Level, string> = { none: 'good', slight: 'caution', heavy: 'bad' };
const WORDS: Record<Level, string> = { none: 'No damage', slight: 'Slight damage', heavy: 'Heavy damage' };

export const LevelBadge = ({ level }: { level: Level }) => (
  <span className={`badge ${LOOKS[level]}`}>{WORDS[level]}</span>
);

/** For a narrow row of a list. */
export function DamageBadge({ reading }: { reading: DamageReading }) {
  const { level, sample } = reading;
  const Icon = level === 'none' ? ShieldCheck : ShieldAlert;
  const title = `Damage: ${describeDamage(reading)}\nRead on ${sample}`;
  return (
    <span className={`badge damage-mark ${LOOKS[level]}`} role="img" aria-label={WORDS[level]} title={title}>
      <Icon size={12} aria-hidden /> {level}
    </span>
  );
}

/** `onOpen` leads to the whole report, and makes the line shorter. */
export function DamageLine({ reading, onOpen }: { reading: DamageReading; onOpen?: () => unknown }) {
  const { level, worst, sample } = reading;
  return (
    <div className="damage-line" role="status" aria-label="Damage" title={`Read on a quick sample, ${sample}`}>
      {onOpen ? (
        <button type="button" className="link muted" title="Open the full damage report" onClick={onOpen}>
          <LevelBadge level={level} /> <u>drift {showDrift(reading.drift)} (a sample)</u>
        </button>
      ) : (
        <>
          <LevelBadge level={level} /> <span className="muted">{describeDrift(reading)} (a sample)</span>
        </>
      )}
      {worst && level !== 'none' && (
        <small className="words" title={describeSpot(worst)}>
          {/* A token's own space stays with its quotation mark. */}
          {describeSpot(worst).replaceAll(' " ', ' "\u00a0')}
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
