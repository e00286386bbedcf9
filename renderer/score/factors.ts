// The factors of a sweep. Each is one number that is scored, shown and written into the script alike.

/** To a multiple of 10 ** `place`. */
const roundAt = (value: number, place: number): number => Number(`${Math.round(value / 10 ** place)}e${place}`);

const placeOf = (value: number): number => Math.floor(Math.log10(Math.abs(value)));

/** Evenly spaced, from exactly `from` to exactly `to`. A step such as a third, which never ends, keeps six digits. */
export function factorsOf(from: number, to: number, steps: number): number[] {
  if (from === to) throw new Error(`The first and the last factor are both ${from}; expected two different ones.`);
  const step = (to - from) / (steps - 1);
  const finest = placeOf(Math.max(Math.abs(from), Math.abs(to))) - 14;
  const factors = Array.from({ length: steps }, (_, i) =>
    i === 0 ? from : i === steps - 1 ? to : roundAt(from + roundAt(i * step, placeOf(step) - 5), finest),
  ).map((factor) => Number(factor.toPrecision(15)));
  if (new Set(factors).size < steps || !factors.every(Number.isFinite))
    throw new Error(`There is no room for ${steps} different factors from ${from} to ${to}. Choose other ends.`);
  return factors;
}

/** Some of the factors, with each run of neighbours as its two ends: `0, 1 … 2`. */
export function runsText(all: readonly number[], some: readonly number[]): string {
  const has = (at: number): boolean => some.includes(all[at]!);
  return all
    .map((factor, i) => (!has(i) ? '' : !has(i - 1) ? `, ${factor}` : has(i + 1) ? '' : ` … ${factor}`))
    .join('')
    .slice(2);
}

/** About what a character and a line of a label cover, on axes that run from 0 to 1. */
const [CHARACTER, LINE] = [0.022, 0.08];

/**
 * Puts each label above its point, or else below it. One that fits neither is left to the table.
 * Each runs towards the middle, where there is room for a long one.
 */
export function placeLabels<T extends { gain: number; retention: number; text: string }>(
  labels: readonly T[],
): { label: T; isBelow: boolean; runsLeft: boolean }[] {
  const placed: { label: T; isBelow: boolean; runsLeft: boolean; left: number; right: number; y: number }[] = [];
  for (const label of labels) {
    const width = CHARACTER * (label.text.length + 1);
    const runsLeft = label.retention > 0.5;
    const left = label.retention - (runsLeft ? width : 0);
    const free = [false, true]
      .map((isBelow) => ({
        label,
        isBelow,
        runsLeft,
        left,
        right: left + width,
        y: label.gain + (isBelow ? -LINE : LINE),
      }))
      .find(({ right, y }) => placed.every((it) => it.right <= left || it.left >= right || Math.abs(it.y - y) >= LINE));
    if (free) placed.push(free);
  }
  return placed;
}
