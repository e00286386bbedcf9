// The values that a trace puts in place of a run's own: another run's, their mean, or zeros.
import { sum } from '../../common/lists';
import type { Captured } from '../../infer/capture';
import { widthAt } from '../../infer/interventions';
import type { Scored } from '../../infer/loss';
import type { ReadName, RequestOf, ResultOf } from '../../infer/reads';
import type { Dimensions } from '../../model/architectures/types';
import { rowOf } from '../../tensor/array';
import { addScaled } from '../../tensor/low-rank';
import type { Subject, TracedSite, TracePlan } from './plan';
import type { TraceSettings } from './settings';

/** Reads the model under the weights that are being traced, or with `onBase` under the pristine ones. */
export type Ask = <Name extends ReadName>(
  name: Name,
  request: RequestOf<Name>,
  onBase?: boolean,
) => Promise<ResultOf<Name>>;

export interface Donor {
  /** What takes the place of a subject's values at one position, if anything does. */
  at(subject: Subject, site: TracedSite, layer: number, position: number): Float32Array | undefined;
  /** The metric of the run that they come from, if they come from one. */
  metricOf?(subject: Subject): number;
}

export const sitesOf = ({ parts }: TracePlan): TracedSite[] => [...new Set(parts.map(({ site }) => site))];

export class Donors {
  /** Only one group's activations are held at a time. */
  private last: { group: readonly Subject[]; donor: Donor } | undefined;

  constructor(
    private readonly ask: Ask,
    private readonly plan: TracePlan,
    private readonly settings: TraceSettings,
    private readonly dimensions: Dimensions,
  ) {}

  async for(group: readonly Subject[]): Promise<Donor> {
    const { method } = this.settings;
    if (method !== 'patch')
      return (this.last ??= { group, donor: method === 'mean' ? await this.means() : this.zeros() }).donor;
    if (this.last?.group !== group) {
      const captured = await this.capture(group.map(({ donor }) => donor));
      const donor: Donor = {
        at: ({ donor: text, counterparts }, site, layer, position) =>
          counterparts[position]! < 0
            ? undefined
            : rowOf(captured.get(text)!.activations[layer]![site]!, counterparts[position]!),
        metricOf: ({ donor: text }) => sum(captured.get(text)!.values!),
      };
      this.last = { group, donor };
    }
    return this.last.donor;
  }

  private zeros(): Donor {
    return { at: (_, site, layer) => new Float32Array(widthAt(site, layer, this.dimensions)) };
  }

  /** Over the tokens of all the prompts, contrasting ones too. A first token's activations are huge, so it is left alone. */
  private async means(): Promise<Donor> {
    const sums = new Map<string, Float32Array>();
    let count = 0;
    for (const group of this.plan.groups) {
      const texts = group.flatMap(({ text, donor }) =>
        String(text.tokens) === String(donor.tokens) ? [text] : [text, donor],
      );
      for (const { activations } of (await this.capture(texts)).values()) {
        const length = Object.values(activations[0]!)[0]!.shape[0]!;
        for (const [layer, sites] of Object.entries(activations))
          for (const [site, array] of Object.entries(sites)) {
            const key = `${layer} ${site}`;
            if (!sums.has(key)) sums.set(key, new Float32Array(array.shape[1]!));
            for (let position = 1; position < length; position++) addScaled(sums.get(key)!, rowOf(array, position), 1);
          }
        count += length - 1;
      }
    }
    const means = new Map([...sums].map(([key, total]) => [key, total.map((value) => value / count)]));
    return { at: (_, site, layer, position) => (position > 0 ? means.get(`${layer} ${site}`) : undefined) };
  }

  private async capture(texts: readonly Scored[]): Promise<Map<Scored, Captured>> {
    const distinct = [...new Set(texts)];
    const captured = await this.ask('capture', {
      sequences: distinct.map(({ tokens, terms }) => ({ tokens, terms, positions: [...tokens.keys()] })),
      layers: [...Array(this.dimensions.layers).keys()],
      kinds: sitesOf(this.plan),
    });
    return new Map(distinct.map((text, i) => [text, captured[i]!]));
  }
}
