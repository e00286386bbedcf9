import { useState } from 'react';
import { changeDamageTexts, type DamageTexts, useSideEffects } from '../state/side-effects';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';

const FIELDS: [keyof DamageTexts, string, string, number][] = [
  ['text', 'Text', 'Drift and perplexity are then of this text alone.', 6],
  ['prompts', 'Prompts', 'One a line.', 5],
  ['system', 'System prompt', 'Every prompt is then asked under it.', 2],
];

export function OwnTexts({ onClose }: { onClose(): void }) {
  const [texts, setTexts] = useState(useSideEffects.getState().damage);
  const done = (): void => {
    changeDamageTexts(texts);
    onClose();
  };
  return (
    <Dialog label="Your own texts" className="suite-options" onClose={done}>
      <div className="stack">
        <h2>Your own texts</h2>
        <p className="muted">Each takes the place of what ships with Intraweight. Leave it empty to use that.</p>
        {FIELDS.map(([field, name, help, rows], i) => (
          <label key={field} className="stack own-text">
            <span>
              {name} <small className="muted">{help}</small>
            </span>
            <textarea
              aria-label={name}
              rows={rows}
              data-first={i === 0 || undefined}
              value={texts[field]}
              onChange={({ target }) => setTexts({ ...texts, [field]: target.value })}
            />
          </label>
        ))}
        <div className="row end">
          <Button look="primary" onClick={done}>
            Done
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
