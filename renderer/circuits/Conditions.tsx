import { plural } from '../../main/common/text';
import type { Circuit } from '../state/circuit';
import { startAttempt } from '../state/circuit-score';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';

const CONDITIONS = {
  A: ['By eye', 'You get the question and the weights, and give one answer. Nothing is run for you.'],
  B: [
    'With linear algebra',
    'You may also make a few calculations on the weights, such as slices, products and singular values.',
  ],
  C: ['With practice', 'You may also run the network on a few practice inputs, and try a few patches on them.'],
};

/** Asks under which access condition an attempt is to start. */
export function Conditions({ circuit, onClose }: { circuit: Circuit; onClose(): void }) {
  return (
    <Dialog label="Attempt it as a test" className="conditions" onClose={onClose}>
      <div className="stack">
        <h2>Attempt it as a test</h2>
        <p>
          An attempt gives you only what WSPBench gives a model, and{' '}
          {plural(Math.round(circuit.seconds / 60), 'minute')} on the clock. The drawing and the live score close until
          you submit. It starts in a new draft, and this one is kept.
        </p>
        <div className="cards">
          {circuit.conditions.map((condition) => (
            <Button key={condition} className="card" onClick={() => (onClose(), startAttempt(condition))}>
              <strong>{CONDITIONS[condition][0]}</strong>
              <span className="badge">Condition {condition}</span>
              <span className="muted">{CONDITIONS[condition][1]}</span>
            </Button>
          ))}
        </div>
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
        </div>
      </div>
    </Dialog>
  );
}
