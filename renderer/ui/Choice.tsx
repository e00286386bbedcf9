import { type ReactNode, useId } from 'react';

interface Props<T> {
  label: string;
  value: T;
  options: readonly (readonly [NoInfer<T>, ReactNode])[];
  onChange: (value: NoInfer<T>) => void;
  look?: 'segments' | 'tabs';
}

/** One of a few. Real radio buttons underneath, so the arrow keys work. */
export function Choice<T extends string>({ label, value, options, onChange, look = 'segments' }: Props<T>) {
  const name = useId();
  return (
    <div className={look} role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          <span>{text}</span>
        </label>
      ))}
    </div>
  );
}

interface SelectProps<T> extends Omit<Props<T>, 'look' | 'options'> {
  options: readonly (readonly [NoInfer<T>, string])[];
  disabled?: boolean;
}

/** One of many. */
export function Select<T>({ label, value, options, onChange, disabled }: SelectProps<T>) {
  return (
    <select
      aria-label={label}
      title={label}
      disabled={disabled}
      value={options.findIndex(([option]) => option === value)}
      onChange={(event) => onChange(options[Number(event.target.value)]![0])}
    >
      {options.map(([, text], i) => (
        <option key={i} value={i}>
          {text}
        </option>
      ))}
    </select>
  );
}

export const numbered = (count: number, noun: string): [number, string][] =>
  Array.from({ length: count }, (_, i) => [i, `${noun} ${i}`]);
