import { formatCount } from '../../main/common/text';
import type { Counters } from '../../main/episode/tools/budget';
import { compact } from '../ui/format';
import { BUDGETS, COUNTERS } from './cost';
import './episode.css';

interface Props {
  /** One that isn't known has no meter. */
  counters: Partial<Counters>;
  limits: Counters;
  /** Costs that have yet to be paid. */
  pending?: (Partial<Counters> | undefined)[];
}

export const Meters = ({ counters, limits, pending: costs = [] }: Props) => (
  <div className="meters">
    {COUNTERS.map((counter) => {
      const [used, limit, name] = [counters[counter], limits[counter], BUDGETS[counter][1]];
      if (used === undefined) return null;
      const pending = costs.reduce((sum, cost) => sum + (cost?.[counter] ?? 0), 0);
      const width = (amount: number): string => `${Math.min(100, (100 * amount) / limit)}%`;
      return (
        <div
          key={counter}
          role="meter"
          aria-label={name}
          aria-valuenow={used}
          aria-valuemin={0}
          aria-valuemax={limit}
          title={`${formatCount(used)} of ${formatCount(limit)} ${name} used`}
        >
          <div className="row spread">
            <span className="muted clipped">{name}</span>
            <span className="figure">
              {compact(used)}/{compact(limit)}
            </span>
          </div>
          <div className={`meter ${used + pending > limit ? 'over' : ''}`}>
            <i style={{ width: width(used) }} />
            <i style={{ width: width(pending) }} />
          </div>
        </div>
      );
    })}
  </div>
);
