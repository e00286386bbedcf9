// The two scorers that need no judge: words, and numbers.
import { groupBy, largest, sum } from '../../../common/lists';
import type { Family } from '../family';
import { type Text, textOf } from '../forms';
import { numbersInToken, numeralsIn, within } from '../numerals';
import type { Cell, Kind } from '../readouts/read';
import { aggregate, type Case, type Finding, type Scorer, type ItemScore } from './scorer';

/** As many as a judge may name. */
export const MAX_VALUES = 3;

/** A null matches the same cells many times. */
const prepared = new WeakMap<Cell, Text[]>();

function textsOf(cell: Cell): Text[] {
  if (!prepared.has(cell)) prepared.set(cell, cell.texts.map(textOf));
  return prepared.get(cell)!;
}

/** How many of an item's concepts show at once. */
function capacityOf(findings: readonly Finding[], { cells, empty }: Case) {
  const count = (some: readonly Finding[]): number => new Set(some.map(({ role }) => role)).size;
  const perCell = [...groupBy(findings, ({ layer, pos }) => `${layer} ${pos}`).values()].map(count);
  return {
    per_activation_max: largest(perCell),
    per_cell_union: largest([...groupBy(findings, ({ pos }) => String(pos)).values()].map(count)),
    per_item_union: count(findings),
    per_activation_mean: sum(perCell) / (cells.length + empty || 1),
    n_activations: cells.length + empty,
  };
}

export const wordScorer = (family: Family): Scorer => ({
  version: 'match-1',
  score(one) {
    const [{ units }, { cells }] = [one.hidden, one];
    const findings = units.flatMap(({ role, forms }) =>
      forms.flatMap(({ lang, matches }) =>
        cells
          .filter((cell) => textsOf(cell).some(matches))
          .map(({ layer, pos }): Finding => ({ role, lang, layer, pos })),
      ),
    );
    const roles = (need: string): string[] => units.flatMap((unit) => (unit.need === need ? unit.role : []));
    const verdict = aggregate(family.aggregation, findings, { required: roles('required'), foils: roles('foil') });
    const byUnit = <T>(valueOf: (own: Finding[]) => T) =>
      Object.fromEntries(units.map(({ role }) => [role, valueOf(findings.filter((finding) => finding.role === role))]));
    const perUnit =
      family.content === 'concepts'
        ? { capacity: capacityOf(findings, one) }
        : {
            unit_hit: byUnit((own) => own.length > 0),
            unit_langs: byUnit((own) => [...new Set(own.map(({ lang }) => lang))]),
            any_hit: findings.length > 0,
          };
    return { ...verdict, details: { ...verdict.details, ...perUnit } };
  },
});

/** `valuesOf` gives a cell's numbers, best first. */
export function numberVerdict({ hidden, cells }: Case, valuesOf: (cell: Cell) => number[]): ItemScore {
  const { targets, tolerance, topOnly } = hidden.numbers!;
  const read = cells.map((cell) => ({ ...cell, values: valuesOf(cell).slice(0, topOnly ? 1 : undefined) }));
  const findings = read
    .filter(({ values }) => values.some((value) => targets.some((target) => within(value, target, tolerance))))
    .map(({ layer, pos }) => ({ role: 'value', layer, pos }));
  const verdict = aggregate('anywhere', findings, { required: [], foils: [] });
  const values = [...new Set(read.flatMap((cell) => cell.values))];
  return { ...verdict, details: { target: targets[0], tolerance, values, ...verdict.details } };
}

/** Ten tokens could hold every digit, so only the best few count. */
const valuesIn = ({ texts }: Cell, kind: Kind): number[] =>
  kind === 'prose' ? texts.flatMap(numeralsIn) : [...new Set(texts.flatMap(numbersInToken))].slice(0, MAX_VALUES);

export const numberScorer: Scorer = {
  version: 'number-1',
  score: (one) => numberVerdict(one, (cell) => valuesIn(cell, one.kind)),
};
