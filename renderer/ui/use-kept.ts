import { useState } from 'react';

const kept = new Map<string, unknown>();

/** State that is still there when its view comes back. */
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState(kept.has(key) ? (kept.get(key) as T) : initial);
  const set = (next: T): void => {
    kept.set(key, next);
    setValue(next);
  };
  return [value, set];
}
