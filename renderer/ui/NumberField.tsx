import { useState } from 'react';

interface Props {
  label: string;
  value: number;
  onChange(value: number): void;
  min?: number;
  max?: number;
  whole?: boolean;
}

/** Lets a number be half typed, and passes on only those that are in range. */
export function NumberField({ label, value, onChange, min = -Infinity, max = Infinity, whole }: Props) {
  const [typed, setTyped] = useState<string>();
  const [before, setBefore] = useState(value);
  const isValid = (text: string): boolean => {
    const number = Number(text);
    return (
      text.trim() !== '' &&
      Number.isFinite(number) &&
      number >= min &&
      number <= max &&
      (!whole || Number.isInteger(number))
    );
  };
  // On the way to 500, the field has passed on 5 and 50. Neither is what was meant.
  const leave = (): void => {
    if (typed !== undefined && !isValid(typed)) {
      const nearest = String(Math.max(min, Math.min(max, Number(typed.trim() || NaN))));
      onChange(isValid(nearest) ? Number(nearest) : before);
    }
    setTyped(undefined);
  };
  return (
    <input
      className="number"
      inputMode="decimal"
      aria-label={label}
      title={Number.isFinite(max) ? `${label}, from ${min} to ${max}` : label}
      aria-invalid={typed !== undefined && !isValid(typed)}
      value={typed ?? value}
      onFocus={() => setBefore(value)}
      onBlur={leave}
      onChange={({ target: { value: text } }) => {
        setTyped(text);
        if (isValid(text)) onChange(Number(text));
      }}
    />
  );
}
