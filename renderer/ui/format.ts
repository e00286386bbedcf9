import { formatCount, formatNumber } from '../../main/common/text';

export { showToken } from '../../main/common/text';

export const percent = (share: number): string =>
  share > 0 && share < 0.001 ? '<0.1%' : `${(100 * share).toFixed(share < 0.1 && share > 0 ? 1 : 0)}%`;

export const score = (value: number): string => value.toFixed(3);

export const signed = (value: number): string =>
  Math.abs(value) < 5e-4 ? '0' : `${value > 0 ? '+' : '−'}${score(Math.abs(value))}`;

export const figure = (value: number): string => formatNumber(value, 3);

/** Exact while it is short: `960`, `47.2M`. */
export const compact = (count: number): string =>
  count < 100_000
    ? formatCount(count)
    : count.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

export function timeAgo(when: string): string {
  const minutes = (Date.now() - Date.parse(when)) / 60_000;
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(when).toLocaleDateString(undefined, { dateStyle: 'medium' });
}

/** Two things of one day can be told apart by it. It leaves out this year, and today's date. */
export function dateAndTime(when: string): string {
  const [then, now] = [new Date(when), new Date()];
  const year = then.getFullYear() === now.getFullYear() ? undefined : 'numeric';
  const day =
    then.toDateString() === now.toDateString()
      ? 'today'
      : then.toLocaleDateString(undefined, { year, month: 'short', day: 'numeric' });
  return `${day}, ${then.toLocaleTimeString(undefined, { timeStyle: 'short' })}`;
}

export const fileName = (path: string): string => path.split(/[/\\]/).at(-1)!;

/** The least of 1, 2, 5, 10, 20… that is not below `value`. */
export function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return Number(([1, 2, 5, 10].find((step) => step * unit >= value * (1 - 1e-9))! * unit).toPrecision(1));
}

export const DEVICE_NAMES = { cpu: 'CPU', webgpu: 'WebGPU', cuda: 'CUDA', dml: 'DirectML', coreml: 'Core ML' } as const;
