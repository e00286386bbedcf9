// A network on one input, laid out for drawing: x and y run from 0 to 1.
import { formatNumber } from '../../common/text';
import { forward, type Network, recurrentSteps, type Tensors } from './networks';

interface Column {
  name: string;
  values: number[];
  /** The tensors that lead into it from the column before. */
  weight?: string;
  bias?: string;
  hasRelu?: boolean;
  labels?: string[];
}

const MAX_TERMS = 6;

const oneHotLabels = Array.from({ length: 20 }, (_, unit) => `x${unit >> 2}=${unit & 3}`);

function columnsOf(network: Network, input: number[], step: number): { columns: Column[]; output: number[] } {
  const { kind, tensors } = network;
  const steps = kind === 'relu_recurrent' ? [...recurrentSteps(tensors, [input])] : [forward(network, [input])];
  const at = Math.min(step, steps.length - 1);
  const column = (name: string, more: Partial<Column> = {}, of = at): Column => ({
    name,
    values: steps[of]!.layers[name]!.map(([value]) => value!),
    ...more,
  });
  const hidden = Object.keys(steps[0]!.layers).filter((name) => name.startsWith('hidden'));
  const columns = {
    boolean_relu: () => [
      column('input', { labels: input.map((_, i) => `x${i}`) }),
      ...hidden.map((name, i) => column(name, { weight: `w${i}`, bias: `b${i}`, hasRelu: true })),
      column('logits', { weight: 'out', bias: 'bias' }),
    ],
    dense_shared: () => [
      column('input', { labels: oneHotLabels }),
      column('hidden', { weight: 'w0', bias: 'b0' }),
      column('logits', { weight: 'w1', bias: 'b1' }),
    ],
    attention_pool: () => [
      column('attention', { labels: input.map((token, j) => `x${j}=${token}`) }),
      column('pooled'),
      column('hidden', { weight: 'w0', bias: 'b0', hasRelu: true }),
      column('logits', { weight: 'w1', bias: 'b1' }),
    ],
    relu_recurrent: () => [
      at === 0 ? column('input', { labels: oneHotLabels }) : column('hidden', { name: 'previous' }, at - 1),
      column('hidden', { weight: at === 0 ? 'encoder' : 'r', bias: at === 0 ? 'encoder_bias' : 'rb', hasRelu: true }),
      column('logits', { weight: 'out', bias: 'ob' }),
    ],
  }[kind]();
  return { columns, output: steps[0]!.outputs[0]! };
}

const short = (value: number): string => formatNumber(value, 3).replace('-', '−');

function formulaOf(
  { name, values, weight, bias, hasRelu }: Column,
  unit: number,
  from: Column | undefined,
  tensors: Tensors,
): string {
  const [left, value] = [`${name}[${unit}]`, short(values[unit]!)];
  if (!weight || !from) return `${left} = ${value}`;
  const terms = from.values
    .map((source, j) => ({ j, source, factor: tensors[weight]!.data[unit * from.values.length + j]! }))
    .filter(({ factor }) => factor !== 0);
  const largest = terms
    .toSorted((a, b) => Math.abs(b.factor * b.source) - Math.abs(a.factor * a.source))
    .slice(0, MAX_TERMS);
  const offset = tensors[bias!]!.data[unit]!;
  const parts = [
    ...terms
      .filter((term) => largest.includes(term))
      .map(
        ({ j, factor }) =>
          `${short(factor)}·${from.name === 'input' && from.labels?.[j]?.length === 2 ? from.labels[j] : `${from.name}[${j}]`}`,
      ),
    ...(terms.length > MAX_TERMS ? ['…'] : []),
    ...(offset !== 0 || terms.length === 0 ? [short(offset)] : []),
  ];
  const sum = parts
    .join(' + ')
    .replaceAll('+ −', '− ')
    .replace(/(^|[ −])1·/g, '$1');
  return `${left} = ${hasRelu ? `relu(${sum})` : sum} = ${value}`;
}

/** What differs from `base` is marked as edited. `step` is of a recurrent network. */
export function drawingOf(network: Network, base: Tensors, input: number[], step = 0) {
  const { tensors, kind } = network;
  const { columns, output } = columnsOf(network, input, step);
  const tallest = Math.max(...columns.map(({ values }) => values.length));
  const place = (column: number, unit: number) => {
    const { length } = columns[column]!.values;
    const spacing = Math.min(1 / length, 2.6 / tallest);
    return { x: column / (columns.length - 1), y: 0.5 + (unit - (length - 1) / 2) * spacing };
  };
  const winners =
    kind === 'relu_recurrent' ? [output[Math.min(step, output.length - 1)]] : output.map((one, head) => 3 * head + one);
  const isEdited = (name: string, i: number): boolean => tensors[name]!.data[i] !== base[name]!.data[i];
  const nodes = columns.flatMap((column, c) => {
    const largest = Math.max(1, ...column.values.map(Math.abs));
    const isLast = c === columns.length - 1;
    return column.values.map((value, unit) => ({
      id: `${c}.${unit}`,
      ...place(c, unit),
      value,
      /** From −1 to 1. */
      share: value / largest,
      text: short(value),
      label: isLast
        ? output.length === 2 && kind !== 'relu_recurrent'
          ? `h${Math.floor(unit / 3)}: ${unit % 3}`
          : String(unit)
        : column.labels?.[unit],
      bias:
        column.bias && tensors[column.bias]!.data[unit] !== 0
          ? `${tensors[column.bias]!.data[unit]! > 0 ? '+' : ''}${short(tensors[column.bias]!.data[unit]!)}`
          : undefined,
      wins: isLast && winners.includes(unit),
      isEdited: column.bias !== undefined && isEdited(column.bias, unit),
      formula: formulaOf(column, unit, columns[c - 1], tensors),
    }));
  });
  const edges = columns.flatMap(({ weight }, c) => {
    if (!weight) return [];
    const [sources, { data }] = [columns[c - 1]!.values, tensors[weight]!];
    const largest = Math.max(...data.map(Math.abs)) || 1;
    return [...data].flatMap((value, i) => {
      const [from, to] = [i % sources.length, Math.floor(i / sources.length)];
      if (value === 0 && !isEdited(weight, i)) return [];
      const ends = { from: `${c - 1}.${from}`, to: `${c}.${to}` };
      return {
        ...ends,
        text: short(value),
        share: value / largest,
        carries: value !== 0 && sources[from] !== 0,
        isEdited: isEdited(weight, i),
      };
    });
  });
  return {
    columns: columns.map(({ name, weight }, c) => ({ name, weight, x: place(c, 0).x })),
    nodes,
    edges,
    tallest,
    output,
  };
}

export type Drawing = ReturnType<typeof drawingOf>;
