// Where a behaviour lives: a grid of effects by layer, first estimated from one backward pass, and then measured cell by cell.
import { sum } from '../../common/lists';
import type { Work } from '../../common/work';
import type { Change } from '../../infer/interventions';
import type { OpenModel } from '../../model/open';
import { concatenate, rowOf } from '../../tensor/array';
import { type Ask, Donors, sitesOf } from './donors';
import type { Metric, Pair } from './pairs';
import { type Part, type Subject, TracePlan } from './plan';
import type { TraceSettings } from './settings';

/** Of the neurons, only so many with the largest estimates are measured. */
export const EXACT_NEURONS = 64;
/** Cells are measured about so many tokens' worth at a time. With several groups each turn reads every group again, so it takes more. */
const TURN_TOKENS = { oneGroup: 800, manyGroups: 16_000 };

export interface Trace extends TraceSettings {
  metric: Metric;
  /** The metric of the clean run, and of the corrupt run if there is one. All figures are means over the pairs. */
  clean: number;
  corrupt: number | null;
  /** What the columns are, and a label for each. A token that is not the same in every pair ends in "…". */
  axis: TracePlan['axis'];
  labels: string[];
  /** The columns before this one are 0 throughout, since the two runs don't differ there yet. */
  firstColumn: number;
  /** By layer and column: how much the metric changes, or for `direct` what is contributed to it. */
  effects: number[][];
  /** Which effects are measured. The others are estimates. */
  exact: boolean[][];
  notes: string[];
}

export interface Cell {
  layer: number;
  column: number;
  effect: number;
}

export interface TraceWork extends Work {
  /** Stop at the estimate. */
  estimate?: boolean;
  /** Hears the grid once it is estimated. It is the one that is returned, and goes on changing. */
  onEstimate?(trace: Trace): void;
  /** Hears measured cells, those with the largest estimates first. */
  onCells?(cells: Cell[]): void;
  /** Hears how many tokens are about to go through the whole model, or the equal of that. It may throw to refuse. */
  onCost?(tokens: number): void;
}

const isSame = (a: Float32Array, b: Float32Array): boolean => a.every((value, i) => value === b[i]);

/** What a trace between the base and a patch can't show. `isBlank` says that no traced part differs. */
function unseenBetween({ over }: Pick<Trace, 'over'>, isBlank: boolean): string[] {
  const blank =
    over === 'residual'
      ? 'The two runs have the same activations throughout. The patch changes only the output matrix or the final norm, or nothing that this prompt uses.'
      : 'These parts are the same in both runs. Trace the residual to see whether anything else differs.';
  const [unit, whole] = over === 'neurons' ? ['neuron', 'the MLP'] : ['head', 'attention'];
  const unwritten = `A ${unit} is taken before the weights that it writes by, so an edit of those, such as silencing it, leaves its own cell at 0. That shows in a trace of ${whole}.`;
  return [...(isBlank ? [blank] : []), ...(['heads', 'components', 'neurons'].includes(over) ? [unwritten] : [])];
}

class Tracer {
  private readonly donors: Donors;
  private readonly layers: number;
  /** A subject's own metric, and by layer the first position at which the donor's values differ from its own. */
  private readonly seen = new Map<Subject, { metric: number; differs: number[] }>();

  constructor(
    private readonly ask: Ask,
    { checkpoint }: OpenModel,
    private readonly plan: TracePlan,
    private readonly settings: TraceSettings,
    private readonly work: TraceWork,
  ) {
    this.layers = checkpoint.architecture.dimensions.layers;
    this.donors = new Donors(ask, plan, settings, checkpoint.architecture.dimensions);
  }

  /** To first order, an effect is the change to the values times their gradient. */
  async estimate(): Promise<Trace> {
    const { plan, settings, layers, work } = this;
    const { method, between } = settings;
    const places = sitesOf(plan).flatMap((site) => Array.from({ length: layers }, (_, layer) => ({ site, layer })));
    const own = Array.from({ length: layers }, () => plan.parts.map(() => 0));
    let clean = 0;
    for (const [done, group] of plan.groups.entries()) {
      work.onProgress?.({ label: 'Estimating', ...(plan.groups.length > 1 && { done, total: plan.groups.length }) });
      work.onCost?.(4 * sum(group.map(({ text }) => text.tokens.length)));
      const donor = await this.donors.for(group);
      const sequences = group.map((subject) => ({
        ...subject.text,
        positions: [...subject.text.tokens.keys()].slice(this.firstPosition(subject)),
      }));
      const request = { sequences, sites: places, activations: true, isDirect: method === 'direct' };
      const { values, sites, activations } = await this.ask('gradient', request, between);
      for (const [i, subject] of group.entries()) {
        const [metric, differs] = [sum(values[i]!), Array<number>(layers).fill(Infinity)];
        this.seen.set(subject, { metric, differs });
        clean += donor.metricOf?.(subject) ?? metric;
        for (const [j, { site, layer }] of places.entries()) {
          for (const [row, position] of sequences[i]!.positions.entries()) {
            const [gradient, before] = [rowOf(sites[i]![j]!, row), rowOf(activations[i]![j]!, row)];
            const after = donor.at(subject, site, layer, position);
            if (!after || isSame(before, after)) continue;
            differs[layer] = Math.min(differs[layer]!, position);
            for (const [column, part] of plan.parts.entries()) {
              if (part.site !== site || (part.back !== undefined && subject.text.given + part.back !== position))
                continue;
              const [start, stop] = plan.rangeOf(part, layer);
              let effect = 0;
              for (let unit = start; unit < stop; unit++) effect += (after[unit]! - before[unit]!) * gradient[unit]!;
              // What a part contributes is the opposite of what its loss would change.
              own[layer]![column]! += (method === 'direct' ? -effect : effect) / plan.count;
            }
          }
        }
      }
    }

    const effects = own.map((row, layer) =>
      row.map((_, column) => sum(this.windowOf(layer).map((at) => own[at]![column]!))),
    );
    const idle = effects.map((row, layer) => row.map((_, column) => !this.canDiffer(layer, plan.parts[column]!)));
    const firstColumn = plan.parts.findIndex((_, column) => idle.some((row) => !row[column]));
    return {
      ...settings,
      metric: plan.metric,
      clean: clean / plan.count,
      corrupt: method === 'patch' ? sum([...this.seen.values()].map(({ metric }) => metric)) / plan.count : null,
      axis: plan.axis,
      labels: plan.labels,
      firstColumn: Math.max(0, firstColumn),
      effects,
      exact: idle.map((row) => row.map((isIdle) => isIdle || method === 'direct')),
      notes: [...plan.notes, ...(between ? unseenBetween(settings, firstColumn < 0) : [])],
    };
  }

  async measure({ effects, exact }: Trace): Promise<void> {
    const { plan, work, layers } = this;
    const waiting = effects
      .flatMap((row, layer) =>
        row.flatMap((effect, column) => (exact[layer]![column] ? [] : [{ layer, column, effect }])),
      )
      .toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
      .slice(0, plan.axis === 'neuron' ? EXACT_NEURONS : undefined);
    const costOf = ({ layer, column }: Cell, group: readonly Subject[]): number =>
      sum(
        group.map(
          (subject) =>
            subject.text.tokens.length -
            (this.positionsOf(subject, layer, plan.parts[column]!)[0] ?? subject.text.tokens.length),
        ),
      ) *
      (1 - this.windowOf(layer)[0]! / layers);
    work.onCost?.(sum(waiting.flatMap((cell) => plan.groups.map((group) => costOf(cell, group)))));

    const usual = TURN_TOKENS[plan.groups.length > 1 ? 'manyGroups' : 'oneGroup'];
    // The first turns are short, since their cells are the ones that someone is waiting for.
    for (let done = 0, most = usual / 4; done < waiting.length; most = Math.min(2 * most, usual)) {
      work.onProgress?.({ label: 'Measuring', done, total: waiting.length, unit: 'items' });
      const cells: Cell[] = [];
      for (let cost = 0; cost < most && done < waiting.length; cost += costOf(cells.at(-1)!, plan.groups[0]!))
        cells.push({ ...waiting[done++]!, effect: 0 });
      for (const group of plan.groups) await this.addEffects(cells, group);
      for (const { layer, column, effect } of cells) [effects[layer]![column], exact[layer]![column]] = [effect, true];
      work.onCells?.(cells);
    }
  }

  private async addEffects(cells: readonly Cell[], group: readonly Subject[]): Promise<void> {
    const { plan, settings } = this;
    const donor = await this.donors.for(group);
    const runs = cells.flatMap((cell) =>
      group.flatMap((subject, text) => {
        const part = plan.parts[cell.column]!;
        const { site } = part;
        const changes = this.windowOf(cell.layer).flatMap((layer): Change[] => {
          const positions = this.positionsOf(subject, cell.layer, part).filter((at) =>
            donor.at(subject, site, layer, at),
          );
          const data = concatenate(
            positions.map((at) => donor.at(subject, site, layer, at)!.subarray(...plan.rangeOf(part, layer))),
          );
          const values = { shape: [positions.length, data.length / positions.length], data };
          const unit = part.unit !== undefined && { [site === 'mlp_hidden' ? 'neuron' : 'head']: cell.column };
          return positions.length > 0 ? [{ site, layer, action: 'set', positions, values, ...unit }] : [];
        });
        return changes.length > 0 ? [{ cell, text, changes }] : [];
      }),
    );
    const request = {
      texts: group.map(({ text }) => text),
      runs: runs.map(({ text, changes }) => ({ text, changes })),
    };
    const metrics = await this.ask('branches', request, settings.between);
    runs.forEach(
      ({ cell, text }, i) => (cell.effect += (metrics[i]! - this.seen.get(group[text]!)!.metric) / plan.count),
    );
  }

  /** Nothing before it can have an effect. */
  private firstPosition({ text, donor }: Subject): number {
    const { method, between } = this.settings;
    if (method === 'direct') return text.terms[0]!.position;
    if (method !== 'patch' || between) return 0;
    const differs = text.tokens.findIndex((token, i) => token !== donor.tokens[i]);
    return Math.min(differs < 0 ? text.tokens.length - 1 : differs, ...(text.changes?.[0]?.positions ?? []));
  }

  private windowOf(layer: number): number[] {
    const { window = 1 } = this.settings;
    return Array.from({ length: window }, (_, i) => layer - Math.floor(window / 2) + i).filter(
      (at) => at >= 0 && at < this.layers,
    );
  }

  /** Where a cell changes a subject's values. */
  private positionsOf(subject: Subject, layer: number, { back }: Part): number[] {
    const { differs } = this.seen.get(subject)!;
    const from = Math.min(...this.windowOf(layer).map((at) => differs[at]!));
    return (back === undefined ? [...subject.text.tokens.keys()] : [subject.text.given + back]).filter(
      (position) => position >= from,
    );
  }

  private canDiffer(layer: number, part: Part): boolean {
    if (this.plan.rangeOf(part, layer)[1] === 0) return false;
    return [...this.seen.keys()].some((subject) => this.positionsOf(subject, layer, part).length > 0);
  }
}

export async function trace(
  ask: Ask,
  model: OpenModel,
  pairs: readonly Pair[],
  settings: TraceSettings,
  work: TraceWork = {},
): Promise<Trace> {
  const tracer = new Tracer(ask, model, new TracePlan(model, pairs, settings), settings, work);
  const result = await tracer.estimate();
  work.onEstimate?.(result);
  if (!work.estimate) await tracer.measure(result);
  return result;
}
