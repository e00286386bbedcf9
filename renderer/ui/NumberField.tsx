import { useState } from 'react';
import { formatCount } from '../../main/common/text';
import { notify } from '../state/app';
import { numberIn, shownAsFound } from './numbers';
import { refuseThisClick } from './presses';

interface Props {
  label: string;
  value: number;
  onChange(value: number): void;
  min?: number;
  max?: number;
  whole?: boolean;
}

/** The field grows to show a number of up to this many characters. */
const MAX_WIDTH = 12;

/** Lets a number be half typed, and passes on only those that are in range. Anything else is named as a mistake. */
export function NumberField({ label, value, onChange, min = -Infinity, max = Infinity, whole }: Props) {
  const [typed, setTyped] = useState<string>();
  const [before, setBefore] = useState(value);
  const accepted = (text: string): number | undefined => {
    const number = numberIn(text);
    return number !== undefined && number >= min && number <= max && (!whole || Number.isInteger(number))
      ? number
      : undefined;
  };
  const isMistake = typed !== undefined && accepted(typed) === undefined;
  const limits = Number.isFinite(max) ? ` from ${min} to ${whole ? formatCount(max) : max}` : '';
  const finish = (): void => {
    setTyped(undefined);
    if (!isMistake) return;
    const hint = typed.includes(',') ? `, with no commas${whole ? '' : ' and a point for decimals'}` : '';
    notify(
      `${label}: found ${shownAsFound(typed)}; expected a ${whole ? 'whole ' : ''}number${limits}${hint}. It is still ${value}.`,
      { isError: true },
    );
    refuseThisClick();
  };
  const text = typed ?? String(value);
  return (
    <input
      className="number"
      style={{ minWidth: `calc(${Math.min(MAX_WIDTH, text.length)}ch + 12px)` }}
      inputMode="decimal"
      aria-label={label}
      title={limits ? `${label},${limits}` : label}
      aria-invalid={isMistake}
      value={text}
      onFocus={() => setBefore(value)}
      onBlur={finish}
      onKeyDown={(event) => {
        if (event.key !== 'Enter') return;
        if (isMistake) event.preventDefault();
        setBefore(value);
        finish();
      }}
      onChange={({ target }) => {
        setTyped(target.value);
        // On the way to a 500 that is too large, the field has passed on 5 and 50. Neither is what was meant.
        const next = accepted(target.value) ?? before;
        if (next !== value) onChange(next);
      }}
    />
  );
}
