import { formatCount } from '../../main/common/text';
import { SubmitControl } from '../score/SubmitControl';
import { useEpisode } from '../state/episode';
import { compact } from '../ui/format';
import { Loading } from '../ui/states';
import { BUDGETS, COUNTERS } from './cost';
import './episode.css';

/** Each meter shows what is spent, and paler what the pending script and call would add. */
export function BudgetCard() {
  const { record, price, callCost } = useEpisode();
  return (
    <section className="column" aria-label="Budgets">
      <div className="bar">
        <h2 className="script-name">Budgets</h2>
      </div>
      <div className="scroll" tabIndex={0} role="group" aria-label="Budget meters">
        {!record && <Loading>Reading the episode</Loading>}
        <div className="meters">
          {record &&
            COUNTERS.map((counter) => {
              const [used, limit, name] = [record.counters[counter], record.limits[counter], BUDGETS[counter][1]];
              const pending = (price?.cost[counter] ?? 0) + (callCost?.[counter] ?? 0);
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
      </div>
      <SubmitControl
        label={
          record?.submitted
            ? 'Submit'
            : price?.error
              ? 'Submit only what has run'
              : price?.cost.tool_calls
                ? 'Run and submit'
                : 'Submit'
        }
      />
    </section>
  );
}
