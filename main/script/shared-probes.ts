// A text that another continues needs no run of its own, since later tokens can't affect earlier ones.
import type { Probe } from './target';

/** The probes to run, and for each that was asked for, which of those has it and in which rows. */
interface Carried {
  carriers: Probe[];
  places: { carrier: number; rows: number[] }[];
}

export const apart = (probes: Probe[]): Carried => ({
  carriers: probes,
  places: probes.map(({ positions }, carrier) => ({ carrier, rows: [...positions.keys()] })),
});

export function shared(probes: readonly Probe[]): Carried {
  const keys = probes.map(({ tokens }) => `${tokens.join()},`);
  // In this order, a text that others continue comes straight after one of them.
  const order = [...keys.keys()].toSorted((a, b) => (keys[a]! < keys[b]! ? 1 : keys[a]! > keys[b]! ? -1 : 0));
  const { carriers, places }: Carried = { carriers: [], places: [] };
  order.forEach((i, k) => {
    if (k === 0 || !keys[order[k - 1]!]!.startsWith(keys[i]!)) carriers.push({ ...probes[i]!, positions: [] });
    const { positions } = carriers.at(-1)!;
    places[i] = { carrier: carriers.length - 1, rows: probes[i]!.positions.map((at) => positions.push(at) - 1) };
  });
  return { carriers, places };
}
