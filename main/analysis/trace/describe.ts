// What a trace's figures mean, in words. The page shares it.
import type { Cell, Trace } from './trace';

const PARTS = {
  residual: 'the residual',
  attention: 'attention',
  mlp: 'the MLP',
  heads: 'each head',
  components: 'each head and MLP',
  neurons: 'each neuron',
};

type Described = Pick<Trace, 'over' | 'method' | 'between' | 'window' | 'metric'>;

export function titleOf({ over, method }: Described): string {
  const part = PARTS[over];
  return {
    patch: `Patching ${part}`,
    zero: `Zeroing ${part}`,
    mean: `Averaging out ${part}`,
    direct: `Direct contribution of ${part}`,
  }[method];
}

/** The names of the clean run and of the corrupt one. */
export const runNames = ({ between }: Pick<Trace, 'between'>): [string, string] =>
  between ? ['patched model', 'base model'] : ['clean run', 'corrupt run'];

export function meaningOf(trace: Described): string {
  const { method, metric, window = 1 } = trace;
  const [clean, corrupt] = runNames(trace);
  const part = window > 1 ? `that part, in ${window} layers around its own,` : 'that part';
  if (method === 'patch')
    return `A cell is how much the ${corrupt}'s ${metric} rises when ${part} is taken from the ${clean}.`;
  if (method === 'direct')
    return `A cell is what that part adds to the ${metric} by itself, without passing through later layers.`;
  return `A cell is how much the ${metric} changes when that part is set to ${method === 'zero' ? 'zero' : 'its mean over the prompts'}.`;
}

/** Such as "head 9.6", or "layer 4 at " John"". */
export function cellName({ axis, labels }: Pick<Trace, 'axis' | 'labels'>, layer: number, column: number): string {
  const label = labels[column]!;
  if (axis === 'position') return `layer ${layer} at ${JSON.stringify(label)} (position ${column})`;
  return axis === 'part' || label === 'MLP' ? `${label} ${layer}` : `${axis} ${layer}.${label}`;
}

/** The highest first. */
export const rankedCells = ({ effects }: Pick<Trace, 'effects'>): Cell[] =>
  effects
    .flatMap((row, layer) => row.map((effect, column) => ({ layer, column, effect })))
    .toSorted((a, b) => b.effect - a.effect);

/** Two runs whose metrics are closer than this tell little apart. */
const SMALL_GAP = 0.3;

export function cautionOf(trace: Trace): string | undefined {
  if (trace.corrupt === null) return undefined;
  const [gap, [clean, corrupt]] = [trace.clean - trace.corrupt, runNames(trace)];
  const advice = trace.between
    ? 'Choose an answer that the patch changes.'
    : 'Check the answer, and that the corruption changes it.';
  if (Math.abs(gap) < SMALL_GAP) return `The two runs hardly differ, so these effects say little. ${advice}`;
  return gap < 0
    ? `The ${corrupt} favours the answer more than the ${clean} does, so the parts that matter are the negative ones.`
    : undefined;
}
