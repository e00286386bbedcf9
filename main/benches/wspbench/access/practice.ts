// What the practice tool of condition C shows of a network on a few inputs.
import { forward, type Layer, type Network, PAD, recurrentSteps, sameOutput } from '../networks';
import { type CircuitTask, takesPatch } from '../task';
import type { Operand } from './analysis';

const rowsOf = (layer: Layer): number[][] => Array.from(layer[0]!, (_, row) => layer.map((unit) => unit[row]!));

const matrixOf = (rows: number[][]): Operand => ({ shape: [rows.length, rows[0]!.length], values: rows.flat() });

export interface Observation {
  shown: Record<string, unknown>;
  activations: Record<string, Operand>;
}

function episodes({ tensors }: Network, inputs: number[][], expected: number[][]): Observation {
  const runs = inputs.map((input) => [...recurrentSteps(tensors, [input])]);
  const tokens = runs.map((steps) => steps[0]!.outputs[0]!);
  return {
    shown: {
      generated_tokens: tokens,
      completed: tokens.map((one) => one.at(-1) === PAD),
      steps: tokens.map(({ length }) => length),
      correct: tokens.map((one, i) => sameOutput(one, expected[i]!)),
      expected_tokens: expected,
    },
    // A row for each step of each episode in turn.
    activations: { hidden: matrixOf(runs.flat().flatMap(({ layers }) => rowsOf(layers.hidden!))) },
  };
}

export function observe(task: CircuitTask, network: Network, rows: readonly number[]): Observation {
  const [inputs, expected] = [task.inputs, task.expected].map((all) => rows.map((row) => all[row]!)) as [
    number[][],
    number[][],
  ];
  const observation = network.kind === 'relu_recurrent' && episodes(network, inputs, expected);
  if (observation) return { ...observation, shown: { inputs, ...observation.shown } };
  const {
    outputs,
    layers: { input: _, logits, ...hidden },
  } = forward(network, inputs);
  const baseline = rows.map((row) => task.outputs.target[row]!);
  const changeRate = (head: number): number =>
    outputs.filter((one, i) => one[head] !== baseline[i]![head]).length / rows.length;
  return {
    shown: {
      inputs,
      outputs,
      logits: rowsOf(logits!),
      ...(takesPatch(task.question) && { expected }),
      ...(task.question.family === 'causal_forecast' && {
        baseline_outputs: baseline,
        change_rates: [0, 1].map(changeRate),
      }),
    },
    activations: Object.fromEntries(Object.entries(hidden).map(([name, layer]) => [name, matrixOf(rowsOf(layer))])),
  };
}
