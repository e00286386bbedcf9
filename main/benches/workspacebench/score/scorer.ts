// What the four scorers have in common: a case goes in, and findings in its cells add up to a verdict.
import { groupBy, mean } from '../../../common/lists';
import type { Item } from '../banks/bank';
import type { Hidden } from '../banks/hidden';
import type { Aggregation } from '../family';
import type { Cell, Kind } from '../readouts/read';

/** What is looked for. A null looks for something else in the same cells. */
export interface Sought {
  item: Item;
  hidden: Hidden;
}

export interface Case extends Sought {
  /** Of the item that was read. */
  id: string;
  kind: Kind;
  /** Those that count, and none that is empty. */
  cells: Cell[];
  /** How many more count, but are empty. */
  empty: number;
}

export interface ItemScore {
  /** 1 or 0 for a pass or a fail, or else a grade. */
  value: number;
  /** Its share in the metric, if not 1. */
  weight?: number;
  /** More cells could lower it, so it stands only if none is lacking. */
  fragile?: boolean;
  unjudged?: number;
  /** Positives that were dropped, since their quote is not in the readout. */
  unverified?: number;
  details: Record<string, unknown>;
}

export interface Scorer {
  /** Raise it with any change that can alter a score. Floors are shown only beside the version that measured them. */
  version: string;
  /** `blind`: a judge that isn't told the answer, so a null costs no further call. */
  judge?: 'blind' | 'told';
  /** It picks from lists of options. */
  chooses?: boolean;
  score(one: Case): ItemScore | Promise<ItemScore>;
}

export interface Finding {
  role: string;
  layer: number;
  pos: number;
  lang?: string;
  quote?: string;
}

/** Where nothing is required, any finding that is no foil's will do. */
export function aggregate(
  aggregation: Aggregation,
  findings: readonly Finding[],
  { required, foils }: { required: readonly string[]; foils: readonly string[] },
): ItemScore {
  const hits = findings.filter(({ role }) => !foils.includes(role));
  const meets = (some: readonly Finding[]): boolean =>
    some.length > 0 && required.every((role) => some.some((finding) => finding.role === role));
  const cellOf = ({ layer, pos }: Finding): string => `${layer} ${pos}`;
  const cellsNaming = (role: string): number =>
    groupBy(
      findings.filter((finding) => finding.role === role),
      cellOf,
    ).size;

  const keyOf =
    aggregation === 'cell' ? cellOf : ({ layer }: Finding) => (aggregation === 'layer' ? String(layer) : '');
  const counts = aggregation === 'outnumber' && {
    gold_cells: cellsNaming(required[0]!),
    foil_cells: foils.length > 0 ? mean(foils.map(cellsNaming)) : 0,
  };
  const passing =
    counts && counts.gold_cells <= counts.foil_cells ? [] : [...groupBy(hits, keyOf).values()].filter(meets).flat();
  const layers = [...new Set(passing.map(({ layer }) => layer))].toSorted((a, b) => a - b);
  return {
    value: Number(passing.length > 0),
    fragile: aggregation === 'outnumber',
    details: {
      earliest_layer: layers[0] ?? null,
      passing_layers: layers,
      ...counts,
      quote: passing.find(({ quote }) => quote)?.quote,
    },
  };
}
