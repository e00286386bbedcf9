import { score } from '../ui/format';

interface Props {
  /** The accessible name of the reward. */
  label: string;
  values?: { reward: number; gain: number; retention: number };
  notes?: [gain: string, retention: string];
}

/** reward = gain × retention. Without values there are dashes, and never a 0. */
export function Formula({ label, values, notes }: Props) {
  const term = (name: 'gain' | 'retention', note?: string) => (
    <div>
      <span className="figure">{values ? score(values[name]) : '–'}</span>
      <small>{name}</small>
      {note && <small>{note}</small>}
    </div>
  );
  return (
    <div className="formula">
      <div>
        <span className="figure" role="status" aria-label={label}>
          {values ? score(values.reward) : '–'}
        </span>
        <small>reward</small>
      </div>
      <span>=</span>
      {term('gain', notes?.[0])}
      <span>×</span>
      {term('retention', notes?.[1])}
    </div>
  );
}
