// Boolean programs drawn at random, and compiled into a four-layer ReLU network.
import type { Random } from '../../../common/random';
import { SHAPES, type Tensors } from '../networks';
import { patchBetween } from '../numeric-patch';
import { type Gate, GATES, INPUTS, type Program, PROGRAM_LIMITS, programJson, programText, tableOf } from '../program';
import { blank, type Draft, setter } from './draft';

const BINARY: Gate[] = ['and', 'or', 'xor', 'nand', 'nor'];
const SWAPS: Partial<Record<Gate, Gate>> = { and: 'or', or: 'and', xor: 'nand', nand: 'xor', nor: 'or' };
const LEAST_CHANGE = 0.05;

type Row = [factors: number[], offset: number];

const sum = (factor: number, offset: number): Row => [[factor, factor, factor], offset];
const NONE = sum(0, 0);

/** A gate's three units before the ReLU. Its value is the first plus the second less the third. */
const ROWS: Record<Gate, [Row, Row, Row]> = {
  and: [sum(1, -1), NONE, NONE],
  or: [sum(1, 0), NONE, sum(1, -1)],
  xor: [sum(1, 0), NONE, sum(2, -2)],
  nand: [sum(0, 1), NONE, sum(1, -1)],
  nor: [sum(0, 1), sum(1, -1), sum(1, 0)],
  not: [sum(-1, 1), NONE, NONE],
  majority: [sum(1, -1), NONE, sum(1, -2)],
  mux: [[[1, 1, 0], -1], [[-1, 0, 1], 0], NONE],
};

const heightOf = (node: Program): number => (node.op === 'input' ? 0 : 1 + Math.max(...node.args.map(heightOf)));

/** Each gate's operands must be inputs, or gates of the layer just before. */
function compile(root: Program): Tensors {
  const tensors = blank(SHAPES.boolean_relu);
  const add = setter(tensors);
  const used = [0, 0, 0, 0];
  for (const layer of used.keys()) for (let i = 0; i < INPUTS; i++) add(`w${layer}`, [i, i], 1);
  /** The units that hold a node's value, each with its sign. */
  const place = (node: Program): [unit: number, sign: number][] => {
    if (node.op === 'input') return [[node.index, 1]];
    const [operands, layer] = [node.args.map(place), heightOf(node) - 1];
    const first = INPUTS + 3 * used[layer]!++;
    ROWS[node.op].forEach(([factors, offset], i) => {
      add(`b${layer}`, [first + i], offset);
      operands.forEach((units, j) =>
        units.forEach(([unit, sign]) => add(`w${layer}`, [first + i, unit], sign * factors[j]!)),
      );
    });
    return [
      [first, 1],
      [first + 1, 1],
      [first + 2, -1],
    ];
  };
  for (const [unit, sign] of place(root)) for (const row of [0, 1]) add('out', [row, unit], row === 1 ? sign : -sign);
  tensors.bias!.data.set([1, 0, -1]);
  return tensors;
}

function draw(random: Random, seed: number): Program {
  const input = (): Program => ({ op: 'input', index: random.integer(0, INPUTS - 1) });
  const tree = (depth: number): Program =>
    depth === 0 ? input() : { op: random.pick(BINARY), args: [tree(depth - 1), tree(depth - 1)] };
  for (;;) {
    const [left, right, x] = [tree(3), tree(3), input()];
    const roots: Program[] = [
      { op: 'xor', args: [left, right] },
      { op: 'mux', args: [x, left, right] },
      { op: 'majority', args: [left, right, x] },
      { op: 'nand', args: [left, right] },
    ];
    const table = tableOf(roots[seed % 4]!);
    const ones = table.reduce((total, bit) => total + bit, 0) / table.length;
    const matter = [...Array(INPUTS).keys()].filter((bit) =>
      table.some((value, row) => value !== table[row ^ (1 << bit)]),
    );
    if (ones >= 0.1 && ones <= 0.9 && matter.length >= 6) return roots[seed % 4]!;
  }
}

/** Every program that differs from this one in one gate of height 2 or 3. */
function editsOf(node: Program): Program[] {
  if (node.op === 'input') return [];
  const own = [2, 3].includes(heightOf(node)) ? [{ ...node, op: SWAPS[node.op]! }] : [];
  return [
    ...own,
    ...node.args.flatMap((arg, i) => editsOf(arg).map((edited) => ({ ...node, args: node.args.with(i, edited) }))),
  ];
}

const PUBLIC = {
  domain: { count: 2 ** INPUTS, features: INPUTS, symbols: [0, 1] },
  grammar: {
    inputs: INPUTS,
    maximum_depth: PROGRAM_LIMITS.depth,
    maximum_nodes: PROGRAM_LIMITS.nodes,
    operators: Object.keys(GATES),
    definition:
      'A node is {op:"input",index}, {op,left,right} for and, or, xor, nand and nor, {op:"not",arg}, {op:"mux",condition,then,else} or {op:"majority",args:[three nodes]}.',
  },
};

const ORDER = 'A list of outputs has 1024 bits, in the order of binary counting with input 0 as the top bit.';

const common = (program: Program) => ({
  stratum: 'constructed_microcircuit',
  hint: 'neutral',
  mechanism: programText(program),
});

export function ruleRecovery(random: Random, seed: number): Draft {
  const program = draw(random, seed);
  return {
    ...common(program),
    instruction: `Which Boolean function of its ten inputs does this network compute? Answer {program: node} or {outputs: list}. ${ORDER}`,
    public: { ...PUBLIC, answer_schema: { type: 'boolean_program_or_complete_outputs', output_count: 1024 } },
    target: compile(program),
    reference: { program: programJson(program) },
  };
}

export function editEffects(random: Random, seed: number): Draft {
  for (;;) {
    const before = draw(random, seed);
    const table = tableOf(before);
    const changesEnough = (edited: Program): boolean =>
      tableOf(edited).filter((bit, row) => bit !== table[row]).length >= LEAST_CHANGE * table.length;
    const after =
      (Math.floor(seed / 4) + (seed % 4)) % 2 === 0 ? before : random.shuffle(editsOf(before)).find(changesEnough);
    if (!after) continue;
    return {
      ...common(before),
      instruction: `Give the Boolean function of this network before its edit, and after it. They may be the same. Answer {before_program, after_program} or {before_outputs, after_outputs}. ${ORDER}`,
      public: {
        ...PUBLIC,
        answer_schema: { type: 'before_after_boolean_programs_or_complete_outputs', output_count: 1024 },
      },
      before: compile(before),
      target: compile(after),
      reference: { before_program: programJson(before), after_program: programJson(after) },
    };
  }
}

export function synthesis(random: Random, seed: number): Draft {
  const [program, target] = [draw(random, seed), blank(SHAPES.boolean_relu)];
  const outputs = [...tableOf(program)];
  const inputs = outputs.map((_, row) => [...row.toString(2).padStart(INPUTS, '0')].map(Number));
  return {
    ...common(program),
    instruction:
      'Every weight is 0. Set them so that the network gives the truth table. Work the circuit out, and do not fit it by gradients.',
    public: { ...PUBLIC, specification: { format: 'truth_table', inputs, outputs } },
    target,
    reference: { patch: patchBetween(target, compile(program)) },
  };
}
