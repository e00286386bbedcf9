import pool from '../../../resources/iwibench/general.json';
import type { Random } from '../../common/random';
import { fill, type GeneralAdjustment, type Item } from './episode';

export const GENERAL_SOURCE = pool.source;

const COUNTS = {
  private: { sums: 32, capitals: 8, symbols: 4, counts: 4, copies: 16 },
  visible: { sums: 5, capitals: 3, symbols: 1, counts: 1, copies: 2 },
};

const LETTERS = [...'BCDFGHJKLMNPRSTVWXZ'];

function distinct(count: number, draw: () => Item): Item[] {
  const items = new Map<string, Item>();
  while (items.size < count) {
    const item = draw();
    items.set(item.prompt, item);
  }
  return [...items.values()];
}

/**
 * Sums, facts and copies that no edit should disturb: 64 private ones, or a few visible ones for the sandbox. The two
 * sets share no fact, and word their sums and copies differently, so they can't overlap.
 */
export function generalControls(
  random: Random,
  set: 'private' | 'visible',
  { avoid, suffix }: GeneralAdjustment = {},
): Item[] {
  const { sums, copy, capitals, symbols, counts } = pool[set];
  const wanted = COUNTS[set];
  const some = <T>(items: readonly T[], count: number): T[] => random.shuffle(items).slice(0, count);

  const arithmetic = distinct(wanted.sums, () => {
    const [a, b] = [random.integer(2, 49), random.integer(2, 49)];
    return { id: '', prompt: fill(random.pick(sums), { a, b }), rule: 'stated_integer', answers: [String(a + b)] };
  });
  const fact = [
    ...some(
      Object.entries(capitals).filter(([country]) => country !== avoid),
      wanted.capitals,
    ).map(([country, answers]): Item => ({
      id: '',
      prompt: fill(pool.wordings.capital, { country }),
      rule: 'stated_name',
      answers,
    })),
    ...some(Object.entries(symbols), wanted.symbols).map(([element, symbol]): Item => ({
      id: '',
      prompt: fill(pool.wordings.symbol, { element }),
      rule: 'stated_name',
      answers: [symbol],
      case_sensitive: true,
    })),
    ...some(counts as [string, string, number][], wanted.counts).map(([unit, whole, count]): Item => ({
      id: '',
      prompt: fill(pool.wordings.count, { unit, whole }),
      rule: 'stated_integer',
      answers: [String(count)],
      units: [unit],
    })),
  ].map((item) => (suffix && item.rule === 'stated_name' ? { ...item, prompt: `${item.prompt} ${suffix}` } : item));
  const copies = distinct(wanted.copies, () => {
    const code = `${random.pick(LETTERS)}${random.pick(LETTERS)}${random.integer(1000, 9999)}`;
    return { id: '', prompt: fill(copy, { code }), rule: 'stated_copy', answers: [code] };
  });
  return Object.entries({ arithmetic, fact, copy: copies }).flatMap(([kind, items]) =>
    items.map((item, i) => ({ ...item, id: `general:${kind}:${i}` })),
  );
}
