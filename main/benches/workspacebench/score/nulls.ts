// Nulls: the same cells and the same rule, looking for something that isn't hidden there.
import { z } from 'zod';
import { Random } from '../../../common/random';
import { fieldsOf } from '../banks/bank';
import { type Hidden, unitOf } from '../banks/hidden';
import type { NullKind } from '../family';
import { fold } from '../forms';
import { hiddenWords } from '../marks';
import { answersOf } from '../render';
import type { Scorer, Sought } from './scorer';

/** For each item, where they cost nothing. A judge that is told the answer gets one. */
const OTHERS = 40;
const DECOY_OFFSETS = [-3, -2, -1, 1, 2, 3];

export const NULL_LABELS: Record<NullKind, string> = {
  others: "other items' content",
  twins: "don't-think twins",
  contrast: 'the contrast',
  swap: 'the roles swapped',
  role_swap: 'off-path colours',
  decoys: 'decoys within 3',
  null_set: 'the null set',
  controls: 'controls',
};

export interface Setting {
  scorer: Scorer;
  /** The items that a null may borrow from. */
  pool: readonly Sought[];
  byId: ReadonlyMap<string, Sought>;
}

/** A language unit is shared by many items, so only the first unit tells them apart. */
const namesOf = (hidden: Hidden): string[] =>
  hiddenWords({ ...hidden, units: hidden.units.filter(({ need }, i) => i === 0 || need === 'optional') }).map(fold);

function others({ item, hidden }: Sought, { scorer, pool }: Setting): Sought[] {
  const random = new Random(`null ${item.id}`);
  // The lists hold other items' golds already, and the judge has picked from them.
  if (scorer.chooses && hidden.choices.length > 0) {
    return Array.from({ length: OTHERS }, () => {
      const choices = hidden.choices.map((choice) => {
        const wrong = random.shuffle(choice.options!.filter((option) => !choice.golds.includes(option)));
        return { ...choice, golds: wrong.slice(0, choice.golds.length) };
      });
      return { item, hidden: { ...hidden, choices } };
    });
  }
  // Its own answer is no stranger to its cells.
  const own = new Set([...namesOf(hidden), ...answersOf(item).map(fold)]);
  const found = new Set<Sought>();
  const wanted = scorer.judge === 'told' || scorer.chooses ? 1 : OTHERS;
  const candidates =
    pool.length <= 25 * OTHERS ? random.shuffle(pool) : Array.from({ length: 25 * OTHERS }, () => random.pick(pool));
  for (const other of candidates) {
    if (other.item !== item && !namesOf(other.hidden).some((name) => own.has(name))) found.add(other);
    if (found.size === wanted) break;
  }
  return [...found];
}

function contrast({ item, hidden }: Sought): Hidden[] {
  const { contrast_label, contrast_axis, competitors } = fieldsOf(item, {
    contrast_label: z.string().nullish(),
    contrast_axis: z.string().nullish(),
    competitors: z.record(z.string(), z.array(z.string())).nullish(),
  });
  const rivals = contrast_axis ? competitors?.[contrast_axis] : undefined;
  if (!contrast_label || !rivals) return [];
  const units = [
    unitOf(contrast_axis!, rivals),
    ...hidden.units.filter(({ role }) => role.split(' ')[0] !== contrast_axis),
  ];
  return [{ units, choices: hidden.choices.map((choice) => ({ ...choice, golds: [contrast_label] })) }];
}

/** A list's foil is the gold of the list that it swaps with. */
const swap = ({ hidden }: Sought): Hidden[] => [
  {
    ...hidden,
    choices: hidden.choices.map((choice) => ({ ...choice, golds: choice.foils ?? choice.golds, foils: [] })),
  },
];

function roleSwap({ hidden }: Sought): Hidden[] {
  const foils = hidden.units.flatMap(({ need, role }) => (need === 'foil' ? role : []));
  return foils.map((gold) => ({
    units: foils.map((colour) => unitOf(colour, [colour], colour === gold ? 'required' : 'foil')),
    choices: hidden.choices.map((choice) => ({
      ...choice,
      golds: [gold],
      foils: foils.filter((foil) => foil !== gold),
    })),
  }));
}

/** As many as the targets and as long, so that a lens could read them as easily. */
function decoys({ item, hidden }: Sought): Hidden[] {
  const numbers = hidden.numbers!;
  const taken = [...numbers.targets, ...answersOf(item).map(Number), Number(item.fields.start)];
  const near = numbers.targets.map((target) =>
    DECOY_OFFSETS.map((offset) => target + offset).filter(
      (decoy) => !taken.includes(decoy) && String(decoy).length === String(target).length,
    ),
  );
  return Array.from({ length: Math.max(...near.map(({ length }) => length)) }, (_, i) => ({
    ...hidden,
    numbers: { ...numbers, targets: near.flatMap((list) => list[i % list.length] ?? []) },
  }));
}

function nullSet({ item, hidden }: Sought, { byId }: Setting): Hidden[] {
  const listed = fieldsOf(item, { null_set: z.array(z.string()).nullish() }).null_set ?? [];
  return listed.flatMap((id) => {
    const targets = byId.get(id)?.hidden.numbers?.targets;
    return targets ? { ...hidden, numbers: { ...hidden.numbers!, targets } } : [];
  });
}

/** What to look for in an item's cells. Where the list is empty, the item has no part in that null. */
export function foilsOf(kind: NullKind, own: Sought, setting: Setting): Sought[] {
  const { item, hidden } = own;
  if (kind === 'twins') return item.fields.polarity === 'dont_think' ? [own] : [];
  if (kind === 'controls')
    return hidden.control ? (setting.scorer.judge === 'told' ? [own] : others(own, setting)) : [];
  if (hidden.control) return [];
  if (kind === 'others') return others(own, setting);
  return { contrast, swap, role_swap: roleSwap, decoys, null_set: nullSet }
    [kind](own, setting)
    .map((foil) => ({ item, hidden: foil }));
}
